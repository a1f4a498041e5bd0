package cli

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// batchBytes keeps a multi well below the default jute.maxbuffer.
const batchBytes = 128 << 10

func (s *shell) create(a arguments) error {
	ttl, err := a.number("t", 0, 41)
	if err != nil {
		return err
	}
	var mode wire.CreateMode
	switch sequential := a.has("s"); {
	case a.has("c") && (sequential || a.has("e") || a.has("t")):
		return errors.New("-c cannot be combined with -s, -e or -t")
	case a.has("t") && (a.has("e") || ttl <= 0):
		return errors.New("-t takes a positive number of milliseconds, and cannot be combined with -e")
	case a.has("c"):
		mode = wire.Container
	case a.has("t") && sequential:
		mode = wire.PersistentSequentialTTL
	case a.has("t"):
		mode = wire.PersistentTTL
	case a.has("e") && sequential:
		mode = wire.EphemeralSequential
	case a.has("e"):
		mode = wire.Ephemeral
	case sequential:
		mode = wire.PersistentSequential
	}
	var data []byte
	if len(a.words) > 1 {
		data = []byte(a.words[1])
	}
	acl := wire.OpenACL()
	if len(a.words) > 2 {
		if acl, err = parseACL(a.words[2]); err != nil {
			return err
		}
	}
	if mode.IsSequential() {
		// Under a chroot, "/" must keep its slash so that the counter names a child.
		a.path = s.session.chroot + a.words[0]
	}
	path, err := a.conn.CreateWith(a.path, data, acl, mode, time.Duration(ttl)*time.Millisecond)
	if err == nil {
		s.printf("Created %s\n", s.session.relative(path))
	}
	return err
}

func (s *shell) get(a arguments) error {
	var r wire.DataReply
	if err := s.session.read(a.conn, wire.OpGetData, a.path, a.has("w"), &r); err != nil {
		return err
	}
	switch {
	case r.Data == nil:
		s.printf("null\n")
	case a.has("b"):
		s.printf("%s\n", base64.StdEncoding.EncodeToString(r.Data))
	case a.has("x"):
		s.printf("%s", hex.Dump(r.Data))
	default:
		s.printf("%s\n", r.Data)
	}
	s.statIfAsked(a, r.Stat)
	return nil
}

func (s *shell) set(a arguments) error {
	version, err := a.version()
	if err != nil {
		return err
	}
	data := []byte(a.words[1])
	if a.has("b") {
		if data, err = base64.StdEncoding.DecodeString(a.words[1]); err != nil {
			return fmt.Errorf("-b takes base64: %w", err)
		}
	}
	stat, err := a.conn.Set(a.path, data, version)
	if err == nil {
		s.statIfAsked(a, stat)
	}
	return err
}

func (s *shell) stat(a arguments) error {
	var stat wire.Stat
	err := s.session.read(a.conn, wire.OpExists, a.path, a.has("w"), &stat)
	if err == nil {
		s.showStat(stat)
	}
	return err
}

func (s *shell) statIfAsked(a arguments, stat wire.Stat) {
	if a.has("s") {
		s.showStat(stat)
	}
}

func (s *shell) showStat(st wire.Stat) {
	date := func(millis int64) string { return time.UnixMilli(millis).Format("Mon Jan 02 15:04:05 MST 2006") }
	s.printf("cZxid = %#x\nctime = %s\nmZxid = %#x\nmtime = %s\npZxid = %#x\n",
		uint64(st.Czxid), date(st.Ctime), uint64(st.Mzxid), date(st.Mtime), uint64(st.Pzxid))
	s.printf("cversion = %d\ndataVersion = %d\naclVersion = %d\nephemeralOwner = %#x\ndataLength = %d\nnumChildren = %d\n",
		st.Cversion, st.Version, st.Aversion, uint64(st.EphemeralOwner), st.DataLength, st.NumChildren)
}

func (s *shell) showList(names []string) {
	slices.Sort(names)
	s.printf("[%s]\n", strings.Join(names, ", "))
}

func (s *shell) ls(a arguments) error {
	var r wire.Children2Reply
	if err := s.session.read(a.conn, wire.OpGetChildren2, a.path, a.has("w"), &r); err != nil {
		return err
	}
	if !a.has("R") {
		s.showList(r.Names)
		s.statIfAsked(a, r.Stat)
		return nil
	}
	paths, err := s.subtree(a.conn, a.path, a.has("w"))
	var b strings.Builder
	for _, path := range paths {
		b.WriteString(s.session.relative(path) + "\n")
	}
	s.printf("%s", &b)
	return err
}

// subtree lists root and all below it in zkCli's order: a node's children
// together, then what is below each. It reads a level at a time, pipelined,
// and goes on past a node that it may not list.
func (s *shell) subtree(conn *client.Conn, root string, watch bool) ([]string, error) {
	children := map[string][]string{}
	var errs []error
	for level := []string{root}; len(level) > 0; {
		var next []string
		for batch := range slices.Chunk(level, 512) {
			done := make(chan error, len(batch))
			lists := make([]wire.Children2Reply, len(batch))
			for i, path := range batch {
				s.session.goRead(conn, wire.OpGetChildren2, path, watch, &lists[i], func(err error) {
					if errors.Is(err, wire.NoNode) && path != root {
						err = nil // deleted meanwhile
					}
					done <- explain(err, s.session.relative(path))
				})
			}
			for range batch {
				errs = append(errs, <-done)
			}
			if conn.Err() != nil {
				return nil, wire.ConnectionLoss
			}
			for i, path := range batch {
				slices.Sort(lists[i].Names)
				for _, name := range lists[i].Names {
					children[path] = append(children[path], client.Join(path, name))
				}
				next = append(next, children[path]...)
			}
		}
		level = next
	}
	paths := []string{root}
	var visit func(string)
	visit = func(path string) {
		paths = append(paths, children[path]...)
		for _, child := range children[path] {
			visit(child)
		}
	}
	visit(root)
	return paths, errors.Join(errs...)
}

func (s *shell) delete(a arguments) error {
	version, err := a.version()
	if err != nil {
		return err
	}
	return a.conn.Delete(a.path, version)
}

func (s *shell) deleteAll(a arguments) error {
	size, err := a.number("b", 1000, 32)
	if err != nil {
		return err
	}
	if a.path == "/" || a.path == "/zookeeper" {
		return fmt.Errorf("%s cannot be deleted, so nothing below it was; name the nodes that you mean", a.path)
	}
	paths, err := s.subtree(a.conn, a.path, false)
	if err != nil {
		return err
	}
	slices.Reverse(paths)
	for len(paths) > 0 {
		var parts []wire.MultiPart
		for bytes := 0; len(parts) < min(len(paths), max(1, int(size))) && bytes < batchBytes; {
			path := paths[len(parts)]
			parts = append(parts, wire.MultiPart{Op: wire.OpDelete, Body: wire.PathVersionRequest{Path: path, Version: wire.AnyVersion}})
			bytes += len(path) + 17
		}
		results, err := a.conn.Multi(parts...)
		culprit := slices.IndexFunc(results, func(r wire.MultiResult) bool { return r.Err != wire.OK })
		switch {
		case err == nil:
			paths = paths[len(parts):]
		case culprit < 0:
			return err
		case errors.Is(err, wire.NoNode):
			paths = slices.Delete(paths, culprit, culprit+1)
		default:
			return fmt.Errorf("%w\n%d nodes are left", explain(err, s.session.relative(paths[culprit])), len(paths))
		}
	}
	return nil
}

func (s *shell) descendants(a arguments) error {
	n, err := a.conn.Descendants(a.path)
	if err == nil {
		s.printf("%d\n", n)
	}
	return err
}

func (s *shell) ephemerals(a arguments) error {
	if a.path == "" {
		a.path = s.session.absolute("/")
	}
	paths, err := a.conn.Ephemerals(a.path)
	if err != nil {
		return err
	}
	for i, path := range paths {
		paths[i] = s.session.relative(path)
	}
	s.showList(paths)
	return nil
}
