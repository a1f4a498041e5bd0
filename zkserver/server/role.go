package server

import (
	"context"
	"time"

	"understudy/internal/pause"
	"understudy/zkserver/zab"
)

// phase is what clients get from the server.
type phase int

const (
	// leaderless holds every call, pings too. A client whose session the
	// majority may be expiring must not be told that all is well.
	leaderless phase = iota
	serving
	readOnly
)

const (
	maxHold     = 5 * time.Second
	outageCheck = 20 * time.Millisecond
)

// RoleChanged follows the replica into an election, or out of one.
func (s *Server) RoleChanged(role zab.Role) {
	s.mu.Lock()
	defer s.unlockAndFlush()
	s.role, s.preparer = role, nil
	s.liveness.stopLeading()
	if !role.Serving() {
		if s.phase == serving {
			s.enter(leaderless)
		}
		return
	}

	s.epoch = role.Epoch
	s.showMembers()
	if role.Leading() {
		s.preparer = s.newPreparer()
		s.liveness.lead(s.tree, s.now())
	}
	if s.phase == readOnly || !s.takesClients() {
		s.dropClients("the server's role has changed")
	}
	s.enter(serving)
	s.resume()
}

func (s *Server) takesClients() bool { return s.role.Mode != zab.Leader || s.cfg.LeaderServes }

func (s *Server) enter(next phase) {
	if s.phase == serving {
		s.lostAt = s.now()
	}
	s.phase = next
	close(s.term)
	s.term = make(chan struct{})
}

// resume picks up the calls that an election held. A write that is still
// unanswered is in nobody's history and never will be, so sending it again
// makes it happen exactly once.
func (s *Server) resume() {
	now := s.now()
	for _, c := range s.sessions {
		c.mu.Lock()
		s.liveness.touch(c.session, c.contact, true) // the last report may have been lost
		var writes [][]byte
		withSync := false
		for _, k := range c.queue.all() {
			if k.isWrite {
				writes = append(writes, k.body)
			}
			withSync = withSync || k.sync > c.syncsDone
		}
		c.submit(writes, withSync)
		if c.queue.len() > 0 {
			c.advance(now)
			s.markDirty(c)
		}
		c.mu.Unlock()
	}
	for _, c := range s.joining {
		s.replica.Submit(c.join.request)
	}
}

// dropClients closes every connection that has a session, or is getting one.
func (s *Server) dropClients(reason string) {
	for _, c := range s.sessions {
		c.abort(reason)
	}
	for _, c := range s.joining {
		s.abandonJoin(c, reason)
	}
	clear(s.sessions)
}

// hold is how long a client is kept waiting for a leader. It leaves most of the
// session's timeout for reaching another member.
func hold(timeout time.Duration) time.Duration { return min(timeout/4, maxHold) }

// boundOutage lets clients go when an election takes too long, and then starts
// read-only mode if that is enabled.
func (s *Server) boundOutage(ctx context.Context) {
	for {
		term, waiting := s.checkOutage()
		wait := forever
		if waiting {
			wait = outageCheck
		}
		if !pause.Unless(ctx, wait, term) {
			return
		}
	}
}

// checkOutage reports whether time alone can give it more to do.
func (s *Server) checkOutage() (term <-chan struct{}, waiting bool) {
	const reason = "the server has no leader"
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	outage := now - s.lostAt
	switch s.phase {
	case serving:
		return s.term, false
	case readOnly:
		for _, c := range s.sessions {
			c.mu.Lock()
			if now-c.contact > c.timeout {
				c.close("it has been silent for its session's timeout")
			}
			c.mu.Unlock()
		}
		return s.term, true
	}
	for _, c := range s.sessions {
		if outage > hold(c.timeout) {
			c.abort(reason)
		}
	}
	for _, c := range s.joining {
		if outage > hold(c.timeout) {
			s.abandonJoin(c, reason)
		}
	}
	if s.cfg.ReadOnlyMode && outage > max(2*time.Second, s.cfg.TickTime) {
		s.dropClients(reason)
		s.enter(readOnly)
		s.log.Warn("no quorum: serving only read-only clients")
	}
	return s.term, s.cfg.ReadOnlyMode || len(s.sessions)+len(s.joining) > 0
}
