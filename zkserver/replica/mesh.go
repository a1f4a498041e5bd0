package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
	"understudy/zkserver/config"
)

const (
	maxLinks = 256 // an ID is a byte in a session's

	minRedialDelay = 10 * time.Millisecond
	maxRedialDelay = time.Second
	// resolveTries, a second apart, let a new container's name reach DNS.
	resolveTries = 10
)

// mesh keeps one link to every other member, all the time, so that an election
// starts with no connection to make. Either end may dial: a joining member knows
// the others before they know it.
type mesh struct {
	listener   net.Listener
	listenAddr string
	links      []*link
	dialers    map[int64]*dialer
	door       door
}

type dialer struct {
	greeting bool // its hello awaits an answer
	silent   bool // the peer has taken a connection, and not yet answered
	hungUp   bool // the peer closed the last connection unanswered
}

func (m *mesh) link(id int64) *link {
	for _, l := range m.links {
		if l.id == id {
			return l
		}
	}
	return nil
}

func (m *mesh) close() {
	if m.listener != nil {
		_ = m.listener.Close()
	}
	for _, l := range m.links {
		_ = l.conn.Close()
	}
}

// connect makes conn the link to a peer. mu must be held.
func (r *Replica) connect(id int64, conn *channel) *link {
	if old := r.mesh.link(id); old != nil {
		r.disconnect(old, "it has connected again")
	}
	if r.stopped || len(r.mesh.links) >= maxLinks || conn.SetDeadline(time.Time{}) != nil {
		_ = conn.Close()
		return nil
	}
	r.log.Info("connected", zap.Int64("server", id), zap.Stringer("address", conn.RemoteAddr()))
	l := &link{r: r, id: id, conn: conn, gone: make(chan struct{})}
	r.mesh.links = append(slices.Clip(r.mesh.links), l)
	r.reportStarting()
	r.node.Connected(r.now(), id)
	r.workers.Go(l.read)
	r.flush()
	return l
}

// disconnect ends a link, unless that has happened, and tells the Node. mu must be held.
func (r *Replica) disconnect(l *link, reason string) {
	if !r.stopped && r.mesh.link(l.id) == l {
		r.forget(l, reason)
		r.node.Disconnected(l.id)
	}
}

func (r *Replica) forget(l *link, reason string) {
	r.log.Warn("disconnected", zap.Int64("server", l.id), zap.String("reason", reason))
	r.mesh.links = slices.DeleteFunc(slices.Clone(r.mesh.links), func(other *link) bool { return other == l })
	_ = l.conn.Close()
	close(l.gone)
	r.reportStarting()
	r.disk.room.Broadcast() // its reader may be waiting there
}

// dropLaggards bounds what a slow peer can cost. What has yet to commit is in memory
// anyway, and the quorum may depend on that peer.
func (r *Replica) dropLaggards() {
	for _, l := range r.mesh.links {
		if lag := l.lagBytes(); lag > maxLagBytes && lag > maxLagBytes+r.node.UncommittedBytes() {
			r.disconnect(l, fmt.Sprintf("it has fallen %d MiB behind", lag>>20))
			r.inbox.signal()
		}
	}
}

// addrOf returns "" for one that is not a member. mu must be held.
func (r *Replica) addrOf(id int64) (addr string) {
	for _, s := range r.node.Servers(nil) {
		if s.ID == id {
			addr = s.QuorumAddr()
		}
	}
	return addr
}

// startDialers gives every member a dialer. mu must be held.
func (r *Replica) startDialers() {
	for _, s := range r.node.Servers(nil) {
		if s.ID != r.cfg.ID && r.mesh.dialers[s.ID] == nil {
			d := &dialer{}
			r.mesh.dialers[s.ID] = d
			r.workers.Go(func() { r.keepDialing(s.ID, d) })
		}
		if s.ID != r.cfg.ID {
			r.guard.expect(s.Host)
		}
	}
}

func (r *Replica) keepDialing(id int64, d *dialer) {
	var delay time.Duration
	var complaint string
	for pause.For(r.ctx, delay/2+rand.N(delay/2+1)) {
		delay = min(max(2*delay, minRedialDelay), maxRedialDelay)
		r.mu.Lock()
		l, addr := r.mesh.link(id), r.addrOf(id)
		if addr == "" {
			delete(r.mesh.dialers, id)
		}
		if addr == "" || l != nil {
			r.setSilent(d, false)
		}
		r.mu.Unlock()
		if addr == "" {
			return
		}
		if l == nil {
			var err error
			if l, err = r.dial(id, addr, d); err != nil && delay == maxRedialDelay && r.ctx.Err() == nil {
				if text := withoutAddresses(err); text != complaint {
					complaint = text
					r.log.Warn("cannot connect; will keep trying", zap.Int64("server", id), zap.String("address", addr), zap.String("error", text))
				}
			}
		}
		if l != nil {
			since := time.Now()
			select {
			case <-l.gone:
			case <-r.ctx.Done():
			}
			if complaint = ""; time.Since(since) > maxRedialDelay {
				delay = 0
			}
		}
	}
}

// withoutAddresses drops the local port, which would make every failure look new.
func withoutAddresses(err error) string {
	text := err.Error()
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Addr != nil {
		return strings.Replace(text, op.Error(), op.Err.Error(), 1)
	} else if errors.Is(err, io.EOF) {
		return strings.TrimSuffix(text, io.EOF.Error()) + "it closed the connection; is it a Java server, or does its log say why?"
	}
	return text
}

// dial resolves addr afresh. It returns no link and no error if one came up meanwhile.
func (r *Replica) dial(id int64, addr string, d *dialer) (*link, error) {
	conn, err := (&net.Dialer{Timeout: r.cfg.CnxTimeout}).DialContext(r.ctx, "tcp", addr)
	r.mu.Lock()
	defer r.mu.Unlock()
	needed := func() bool { return err == nil && r.mesh.link(id) == nil }
	reached := needed()
	var c *channel
	if reached {
		r.setSilent(d, true)
		r.mu.Unlock()
		c, err = r.enter(conn, id, addr)
		r.mu.Lock()
	}
	// Authentication may wait for a KDC, and until it is over the peer's own dial is welcome.
	greeted := reached && needed()
	if greeted {
		d.greeting = true
		r.mu.Unlock()
		err = r.greet(c, id)
		r.mu.Lock()
		d.greeting = false
	}
	// A peer hangs up once when its own dial is to be the one kept, and that may not be here yet.
	hungUp := reached && errors.Is(err, io.EOF)
	defer r.setSilent(d, reached && errors.Is(err, os.ErrDeadlineExceeded) || hungUp && !d.hungUp)
	d.hungUp = hungUp
	if greeted && err == nil {
		return r.connect(id, c), nil
	}
	if conn != nil {
		_ = conn.Close()
	}
	return nil, err
}

// setSilent needs mu.
func (r *Replica) setSilent(d *dialer, silent bool) {
	d.silent = silent
	r.reportStarting()
}

// reportStarting tells the Node whether a peer is there whose data it knows nothing of. It needs mu.
func (r *Replica) reportStarting() {
	starting := slices.ContainsFunc(r.mesh.links, func(l *link) bool { return !l.heard })
	for _, d := range r.mesh.dialers {
		starting = starting || d.silent
	}
	r.node.SetPeerStarting(starting)
	r.inbox.signal()
}

func (r *Replica) enter(conn net.Conn, id int64, addr string) (*channel, error) {
	defer r.closeOnStop(conn)()
	c, err := r.beginHandshake(conn)
	if err != nil {
		return nil, err
	}
	// The socket's deadline comes first, so that a silent peer is known for one.
	ctx, cancel := context.WithTimeout(r.ctx, 2*r.handshakeLimit())
	defer cancel()
	host, _, _ := net.SplitHostPort(addr)
	return c, r.guard.enter(ctx, c, id, host)
}

func (r *Replica) greet(conn net.Conn, id int64) error {
	defer r.closeOnStop(conn)()
	if err := writeHello(conn, r.cfg.ID, id); err != nil {
		return err
	}
	h, err := readHello(conn)
	if err == nil && h.from != id {
		return fmt.Errorf("server %d answers there; check its myid and the server lines", h.from)
	} else if err != nil {
		return err
	}
	return h.check(r.cfg.ID)
}

func (r *Replica) handshakeLimit() time.Duration { return max(r.cfg.CnxTimeout, time.Second) }

func (r *Replica) beginHandshake(conn net.Conn) (*channel, error) {
	if err := conn.SetDeadline(time.Now().Add(r.handshakeLimit())); err != nil {
		return nil, err
	}
	return newChannel(conn)
}

// listenAddr is "" for a standalone server. A member that a reconfig has removed
// keeps its configured address.
func (r *Replica) listenAddr(members config.Membership) string {
	self, ok := members.Find(r.cfg.ID)
	if !ok {
		if self, ok = r.cfg.Members.Find(r.cfg.ID); !ok {
			return ""
		}
	}
	if r.cfg.QuorumListenOnAllIPs {
		return ":" + strconv.Itoa(self.QuorumPort)
	}
	return self.QuorumAddr()
}

func (r *Replica) listen(addr string) (net.Listener, error) {
	if addr == "" {
		return nil, nil
	}
	for try := 1; ; try++ {
		l, err := net.Listen("tcp", addr)
		if err == nil {
			return l, nil
		}
		if _, unresolved := errors.AsType[*net.DNSError](err); !unresolved || try == resolveTries || !pause.For(r.ctx, time.Second) {
			return nil, fmt.Errorf("bind the quorum address of server.%d (if it is not this host's own, set quorumListenOnAllIPs=true): %w", r.cfg.ID, err)
		}
	}
}

// moveListener follows a reconfig of this member's own address. mu must be held.
func (r *Replica) moveListener() {
	addr := r.listenAddr(r.node.Members())
	if addr == r.mesh.listenAddr {
		return
	}
	r.mesh.listenAddr = addr
	_ = r.mesh.listener.Close()
	r.workers.Go(func() {
		l, err := r.listen(addr)
		if err != nil {
			r.log.Error("this member can dial its peers, but they cannot dial it", zap.Error(err))
			return
		}
		r.mu.Lock()
		wanted := !r.stopped && r.mesh.listenAddr == addr
		if wanted {
			r.mesh.listener = l
		}
		r.mu.Unlock()
		if wanted {
			r.accept(l)
		} else {
			_ = l.Close()
		}
	})
}
