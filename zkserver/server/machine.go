package server

import (
	"io"
	"time"

	"go.uber.org/zap"

	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

// The exported methods here and in role.go are replica.StateMachine's.

// Load reads a snapshot, or makes an empty tree if r is nil. install puts it in service.
func (s *Server) Load(r io.Reader, zxid int64) (install func(), err error) {
	loaded := tree.New()
	if r != nil {
		if loaded, err = tree.Load(r, zxid); err != nil {
			return nil, err
		}
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tree = loaded
		// Their watches and writes cannot be followed across the gap.
		s.dropClients("the server loaded a snapshot")
	}, nil
}

// Snapshot captures the state, for writing out on another goroutine.
func (s *Server) Snapshot() zab.Snapshot {
	snapshot := s.tree.Snapshot()
	snapshot.OmitDigest = s.cfg.NoDigest
	return snapshot
}

// Prepare turns a submitted request into a transaction, appended to dst. It
// returns false for a request that needs none.
func (s *Server) Prepare(dst, request []byte, zxid, nowMillis int64) ([]byte, bool) {
	var r tree.Request
	d := wire.NewDecoder(request)
	if r.Decode(d); d.Err() != nil || s.preparer == nil {
		return dst, false
	}
	switch {
	case r.Op == wire.OpPing:
		s.liveness.hear(r.Body, s.now())
		return dst, false
	case r.Op == wire.OpCloseSession && r.Attachment == 0:
		// Contact may have been queued between the timer and here.
		if !s.liveness.overdue(r.Session, s.now()) {
			return dst, false
		}
		s.liveness.forget(r.Session)
		s.counts.expired.Add(1)
		s.log.Info("session expired", sessionField(r.Session))
	}
	dst, ok := s.preparer.Prepare(dst, r, zxid, nowMillis)
	switch {
	case ok && r.Op == wire.OpCreateSession:
		var session tree.SessionRequest
		session.Decode(wire.NewDecoder(r.Body))
		s.liveness.track(r.Session, millis(session.TimeoutMillis), s.now())
	case ok && r.Op == wire.OpCloseSession:
		s.liveness.forget(r.Session)
	}
	return dst, ok
}

func (s *Server) newPreparer() *tree.Preparer {
	return tree.NewPreparer(s.tree, tree.Options{
		SkipACL: s.cfg.SkipACL, Schemes: s.cfg.Schemes, ExtendedTypes: s.cfg.ExtendedTypes, EnforceQuota: s.cfg.EnforceQuota,
		NeverUsedMillis: s.cfg.ContainerMaxNeverUsed.Milliseconds(), MaxTxnBytes: 2 * s.limits.frame,
		Reconfig:      s.reconfig,
		OverSoftQuota: func(subject string) { s.warn("quota exceeded", zap.String("path", subject)) },
	})
}

// Apply applies committed transactions and answers the clients that wait for
// them. After an error the server must stop.
func (s *Server) Apply(txns []zab.Txn) error {
	now := s.now()
	s.mu.Lock()
	defer s.unlockAndFlush()
	for _, txn := range txns {
		if err := s.apply(txn, now); err != nil {
			s.enter(leaderless)
			s.dropClients("the server's data has diverged")
			return err
		}
	}
	return nil
}

func (s *Server) apply(txn []byte, now time.Duration) error {
	var h tree.Header
	h.Decode(wire.NewDecoder(txn))
	// Between two createSessions, all of a session's transactions but an expiry
	// come from one connection, in the order that it sent them.
	c := s.sessions[h.Session]
	requested := c != nil && h.Op != wire.OpCreateSession && c.reachWrite(h, now)

	result, err := s.tree.Apply(txn)
	if err != nil {
		return err
	}
	for _, event := range result.Events {
		s.fire(h.Zxid, event)
	}
	if requested {
		c.answerWrite(result, now)
		s.markDirty(c)
	}
	switch h.Op {
	case wire.OpCreateSession:
		s.sessionAttached(h)
	case wire.OpCloseSession:
		s.sessionClosed(h.Session)
	}
	return nil
}

// reachWrite reports whether h answers c's oldest write. If so it first answers
// the calls ahead of that, which must not see it. A sync among them is served
// too: the write went through a quorum after it.
func (c *conn) reachWrite(h tree.Header, now time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, calls := 0, c.queue.all(); i < len(calls); i++ {
		k := &calls[i]
		if !k.isWrite {
			continue
		}
		if h.Op == wire.OpCloseSession {
			if k.op != h.Op {
				return false // an expiry
			}
		} else if k.xid != h.Cxid || k.op != h.Op && h.Op != wire.OpError {
			c.expel("one of its writes was lost on the way to the leader")
			return false
		}
		for ; i > 0 && !c.ended(); i-- {
			next := c.queue.pop()
			c.answer(&next, now)
		}
		return true
	}
	return false
}

func (c *conn) answerWrite(result *tree.Result, now time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended() {
		return
	}
	k := c.queue.pop()
	freeBuffer(k.body)
	code := wire.OK
	if result.Op == wire.OpError {
		code = result.Parts[0].Err
	}
	start := c.beginReply(&k, result.Zxid, code)
	switch result.Op {
	case wire.OpCreate:
		c.out = wire.AppendString(c.out, result.Parts[0].Path)
	case wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		c.out = wire.Create2Reply{Path: result.Parts[0].Path, Stat: result.Parts[0].Stat}.Append(c.out)
	case wire.OpSetData, wire.OpSetACL:
		c.out = result.Parts[0].Stat.Append(c.out)
	case wire.OpReconfig:
		c.out = wire.DataReply{Data: result.Parts[0].Data, Stat: result.Parts[0].Stat}.Append(c.out)
	case wire.OpMulti:
		c.out = result.Parts.Append(c.out)
	}
	c.endReply(&k, start, now)
	c.advance(now)
}

func millis(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
