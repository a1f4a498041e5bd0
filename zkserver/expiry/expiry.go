// Package expiry is the leader's record of when each session is due to expire.
// It reads no clock: times are offsets from any fixed start. A Tracker is not
// safe for concurrent use.
package expiry

import (
	"container/heap"
	"time"
)

// retry is how soon an overdue session is reported again, if it is still tracked.
const retry = 100 * time.Millisecond

// Tracker holds exact deadlines. The zero value is empty.
type Tracker struct {
	sessions map[int64]*session
	checks   schedule
}

type session struct {
	id                int64
	timeout, deadline time.Duration
	// check is when to look at the session next. Contact moves only the
	// deadline, so that it costs no work in the heap.
	check time.Duration
	index int
}

// Track gives a session a new timeout, counted from now.
func (t *Tracker) Track(id int64, timeout, now time.Duration) {
	t.Forget(id)
	if t.sessions == nil {
		t.sessions = make(map[int64]*session)
	}
	s := &session{id: id, timeout: timeout, deadline: now + timeout, check: now + timeout}
	t.sessions[id] = s
	heap.Push(&t.checks, s)
}

// Touch records contact with a session's client at a time, which may be in the past.
func (t *Tracker) Touch(id int64, at time.Duration) {
	if s := t.sessions[id]; s != nil {
		s.deadline = max(s.deadline, at+s.timeout)
	}
}

// Forget stops tracking a session.
func (t *Tracker) Forget(id int64) {
	if s := t.sessions[id]; s != nil {
		heap.Remove(&t.checks, s.index)
		delete(t.sessions, id)
	}
}

// Deadline returns when a session expires unless there is contact.
func (t *Tracker) Deadline(id int64) (time.Duration, bool) {
	if s := t.sessions[id]; s != nil {
		return s.deadline, true
	}
	return 0, false
}

// Next returns the earliest time at which Due can have anything to report.
func (t *Tracker) Next() (time.Duration, bool) {
	if len(t.checks) == 0 {
		return 0, false
	}
	return t.checks[0].check, true
}

// Due returns the sessions whose deadlines have passed. They stay tracked
// until Forget, and contact can still save them.
func (t *Tracker) Due(now time.Duration) (ids []int64) {
	for len(t.checks) > 0 && t.checks[0].check <= now {
		s := t.checks[0]
		if s.check = s.deadline; s.deadline <= now {
			ids = append(ids, s.id)
			s.check = now + retry
		}
		heap.Fix(&t.checks, 0)
	}
	return ids
}

// schedule is a heap.Interface, earliest check first.
type schedule []*session

func (h schedule) Len() int           { return len(h) }
func (h schedule) Less(i, j int) bool { return h[i].check < h[j].check }

func (h schedule) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *schedule) Push(x any) {
	s := x.(*session)
	s.index = len(*h)
	*h = append(*h, s)
}

func (h *schedule) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return s
}
