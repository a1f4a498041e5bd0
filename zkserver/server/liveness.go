package server

import (
	"context"
	"sync"
	"time"

	"understudy/internal/pause"
	"understudy/zkserver/expiry"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
)

const (
	// maxReportDelay is how long a follower may sit on contact with a busy client.
	maxReportDelay = 250 * time.Millisecond
	// A timer this late means that the process was paused. Contact made meanwhile
	// is still in the sockets, and gets as long again to be read.
	pauseSlack = 200 * time.Millisecond
	// maxReport is the number of contacts in one request.
	maxReport = 32 << 10
)

// liveness carries contact with clients to the leader, which alone expires sessions.
type liveness struct {
	mu       sync.Mutex
	tracker  *expiry.Tracker         // nil unless leading
	contacts map[int64]time.Duration // not yet reported to the leader

	earlier    signal // the next expiry may have come closer
	unreported signal // contacts is no longer empty
	urgent     signal // one of them cannot wait
}

// touch notes that the client is alive. It needs c.mu.
func (c *conn) touch(now time.Duration) {
	urgent := now-c.contact > c.timeout/2
	c.contact = max(c.contact, now)
	c.server.liveness.touch(c.session, now, urgent)
}

func (l *liveness) touch(session int64, at time.Duration, urgent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tracker != nil {
		l.tracker.Touch(session, at)
		return
	}
	if l.contacts == nil {
		l.contacts = make(map[int64]time.Duration)
		l.unreported.raise()
	}
	l.contacts[session] = at
	if urgent {
		l.urgent.raise()
	}
}

// reportContacts runs on followers. A report gives each contact's age, so its
// delay does not postpone an expiry.
func (s *Server) reportContacts(ctx context.Context) {
	l := &s.liveness
	delay := min(s.cfg.MinSessionTimeout/8, maxReportDelay)
	for pause.Unless(ctx, forever, l.unreported) && pause.Unless(ctx, delay, l.urgent) {
		l.mu.Lock()
		contacts := l.contacts
		l.contacts = nil
		l.mu.Unlock()

		now, left := s.now(), len(contacts)
		var report []byte
		for session, at := range contacts {
			report = wire.AppendInt64(wire.AppendInt64(report, session), int64(now-at))
			if left--; left%maxReport == 0 {
				s.replica.Submit(tree.Request{Op: wire.OpPing, Body: report}.Append(nil))
				report = nil
			}
		}
	}
}

// The methods from here to stopLeading are the replica's goroutine's, while leading.

func (l *liveness) hear(report []byte, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for d := wire.NewDecoder(report); d.Len() > 0; {
		l.tracker.Touch(d.Int64(), now-time.Duration(d.Int64()))
	}
}

func (l *liveness) track(session int64, timeout, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next, scheduled := l.tracker.Next()
	l.tracker.Track(session, timeout, now)
	if !scheduled || now+timeout < next {
		l.earlier.raise()
	}
}

func (l *liveness) forget(session int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tracker.Forget(session)
}

func (l *liveness) overdue(session int64, now time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	deadline, tracked := l.tracker.Deadline(session)
	return tracked && deadline <= now
}

// lead gives every session a fresh timeout, since the old leader's record of
// contact is gone. An owner of nodes that has no session gets none.
func (l *liveness) lead(t *tree.Tree, now time.Duration) {
	tracker := new(expiry.Tracker)
	for _, owner := range t.EphemeralOwners() {
		tracker.Track(owner, 0, now)
	}
	for id, session := range t.Sessions() {
		tracker.Track(id, millis(session.TimeoutMillis), now)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tracker = tracker
	l.earlier.raise()
}

func (l *liveness) stopLeading() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tracker = nil
}

// due returns the sessions to expire, and when to look again.
func (l *liveness) due(now time.Duration) (sessions []int64, next time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tracker != nil {
		sessions = l.tracker.Due(now)
		if next, ok := l.tracker.Next(); ok {
			return sessions, next
		}
	}
	return sessions, now + forever
}

// expireSessions runs on the leader.
func (s *Server) expireSessions(ctx context.Context) {
	for {
		sessions, next := s.liveness.due(s.now())
		for _, session := range sessions {
			s.replica.Submit(tree.Request{Session: session, Op: wire.OpCloseSession}.Append(nil))
		}
		if !pause.Unless(ctx, next-s.now(), s.liveness.earlier) {
			return
		}
		if s.now()-next > pauseSlack && !pause.For(ctx, pauseSlack) {
			return
		}
	}
}
