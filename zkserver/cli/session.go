package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

const (
	dialTimeout    = 3 * time.Second
	reconnectPause = 250 * time.Millisecond
)

// watchKind is one of the lists of setWatches2.
type watchKind int

const (
	dataWatch watchKind = iota
	existWatch
	childWatch
	persistentWatch
	recursiveWatch
	watchKinds
)

// session follows a ZooKeeper session from server to server, bringing its
// identities and watches along.
type session struct {
	addrs   []string
	chroot  string
	options client.Options
	note    func(string)
	stop    context.CancelFunc
	stopped chan struct{}

	dialing sync.Mutex // held while conn is replaced
	ctx     context.Context
	conn    *client.Conn

	mu      sync.Mutex
	auths   []wire.AuthRequest
	watches [watchKinds]map[string]bool
}

// parseServers reads a connect string, in which the port is optional.
func parseServers(text string) (addrs []string, chroot string, err error) {
	hosts, chroot, _ := strings.Cut(text, "/")
	if chroot != "" {
		if chroot = "/" + chroot; !wire.ValidPath(chroot) {
			return nil, "", fmt.Errorf("the chroot in %q is not a path", text)
		}
	}
	for addr := range strings.FieldsSeq(strings.ReplaceAll(hosts, ",", " ")) {
		if _, _, err := net.SplitHostPort(addr); err != nil {
			addr = net.JoinHostPort(strings.Trim(addr, "[]"), "2181")
		}
		addrs = append(addrs, addr)
	}
	if len(addrs) == 0 {
		return nil, "", fmt.Errorf("%q names no server; give host:port[,host:port...]", text)
	}
	return addrs, chroot, nil
}

func openSession(ctx context.Context, servers string, o client.Options, note func(string)) (*session, error) {
	addrs, chroot, err := parseServers(servers)
	if err != nil {
		return nil, err
	}
	s := &session{addrs: addrs, chroot: chroot, options: o, note: note, stopped: make(chan struct{})}
	s.forgetWatches()
	s.options.OnEvent = func(zxid int64, event wire.WatcherEvent) {
		s.fired(event)
		event.Path = s.relative(event.Path)
		o.OnEvent(zxid, event)
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	conn, err := s.connection()
	if err != nil {
		s.stop()
		return nil, err
	}
	go s.follow(conn)
	return s, nil
}

// follow reconnects while the user is idle, so that the session lives on.
func (s *session) follow(conn *client.Conn) {
	defer close(s.stopped)
	for {
		select {
		case <-conn.Done():
		case <-s.ctx.Done():
			return
		}
		if next, err := s.connection(); err == nil {
			conn = next
			continue
		}
		select {
		case <-time.After(reconnectPause):
		case <-s.ctx.Done():
			return
		}
	}
}

// connection returns a live connection, trying each server once if there is none.
func (s *session) connection() (*client.Conn, error) {
	s.dialing.Lock()
	defer s.dialing.Unlock()
	if s.conn != nil && s.conn.Err() == nil {
		return s.conn, nil
	}
	var errs []error
	for _, addr := range s.addrs {
		err := s.dial(addr)
		if errors.Is(err, wire.SessionExpired) {
			s.note("The session has expired, and its ephemeral nodes and watches with it. Opening a new one.")
			s.conn = nil
			s.forgetWatches()
			err = s.dial(addr)
		}
		if err == nil {
			return s.conn, nil
		}
		errs = append(errs, err)
	}
	return nil, fmt.Errorf("no server gave a session; name one with -server, or ask `zkserver status`:\n%w", errors.Join(errs...))
}

func (s *session) dial(addr string) error {
	o := s.options
	if s.conn != nil {
		<-s.conn.Done()
		o.Resume = s.conn.Session()
	}
	ctx := s.ctx
	if len(s.addrs) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dialTimeout)
		defer cancel()
	}
	conn, err := client.Dial(ctx, addr, o)
	if err != nil {
		return err
	}
	if err := s.restore(conn, o.Resume.LastZxid); err != nil {
		conn.Drop()
		return fmt.Errorf("%s: %w", addr, err)
	}
	if s.conn != nil {
		s.note("Reconnected to " + addr + ".")
	}
	s.conn = conn
	return nil
}

func (s *session) restore(conn *client.Conn, seen int64) error {
	s.mu.Lock()
	auths := slices.Clone(s.auths)
	var lists [watchKinds][]string
	for kind, paths := range s.watches {
		lists[kind] = slices.Collect(maps.Keys(paths))
	}
	s.mu.Unlock()
	for _, auth := range auths {
		if err := conn.AddAuth(auth.Scheme, auth.Auth); err != nil {
			return err
		}
	}
	// In batches, as a request may not exceed jute.maxbuffer.
	for kind, paths := range lists {
		for batch := range slices.Chunk(paths, 256) {
			var one [watchKinds][]string
			one[kind] = batch
			if err := conn.SetWatches(wire.SetWatches2Request{
				RelativeZxid: seen, Data: one[dataWatch], Exist: one[existWatch], Child: one[childWatch],
				Persistent: one[persistentWatch], Recursive: one[recursiveWatch],
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) close() {
	s.stop()
	<-s.stopped
	if s.conn != nil {
		_ = s.conn.Close() // a session that cannot be closed will expire
	}
}

func (s *session) addAuth(auth wire.AuthRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.auths = append(s.auths, auth)
}

func (s *session) read(conn *client.Conn, op wire.Op, path string, watch bool, reply wire.Record) error {
	result := make(chan error, 1)
	s.goRead(conn, op, path, watch, reply, func(err error) { result <- err })
	return <-result
}

// goRead starts a read that may set a watch. It records the watch on the reading
// goroutine, so that the event that ends it cannot come first.
func (s *session) goRead(conn *client.Conn, op wire.Op, path string, watch bool, reply wire.Record, done func(error)) {
	conn.Go(op, wire.PathWatchRequest{Path: path, Watch: watch}, func(r client.Reply) {
		switch {
		case !watch:
		case r.Err == wire.OK && op == wire.OpGetChildren2:
			s.watch(childWatch, path)
		case r.Err == wire.OK:
			s.watch(dataWatch, path)
		case r.Err == wire.NoNode && op == wire.OpExists:
			s.watch(existWatch, path)
		}
		done(r.Decode(reply))
	})
}

func (s *session) watch(kind watchKind, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches[kind][path] = true
}

func (s *session) unwatch(path string, kinds ...watchKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range kinds {
		delete(s.watches[kind], path)
	}
}

func (s *session) fired(event wire.WatcherEvent) {
	if event.Type != wire.NodeChildrenChanged {
		s.unwatch(event.Path, dataWatch, existWatch)
	}
	if event.Type == wire.NodeChildrenChanged || event.Type == wire.NodeDeleted {
		s.unwatch(event.Path, childWatch)
	}
}

func (s *session) forgetWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind := range s.watches {
		s.watches[kind] = map[string]bool{}
	}
}

func (s *session) absolute(path string) string {
	if path == "/" && s.chroot != "" {
		return s.chroot
	}
	return s.chroot + path
}

func (s *session) relative(path string) string {
	if path == s.chroot {
		return "/"
	}
	if rest, ok := strings.CutPrefix(path, s.chroot+"/"); ok {
		return "/" + rest
	}
	return path
}
