package core

import (
	"time"

	"understudy/internal/ha"
)

// cession is our side of another controller's graceful failover.
type cession struct {
	// requests wait for the lock to be released; until holds afterwards.
	requests []RequestID
	duration time.Duration
	deadline time.Time
	until    time.Time
	caller   string
	// tried says that we have asked the NameNode to step down, and demoted that it has.
	tried, demoted bool
}

func (c *Controller) ceding() bool { return len(c.cession.requests) > 0 || !c.due(c.cession.until) }

func (c *Controller) cedeActive(e CedeActive) {
	s := &c.cession
	switch {
	case e.For <= 0:
		s.until, s.duration = time.Time{}, 0
		c.emit(Reply{Request: e.Request})
	case c.handover != nil:
		// Two failovers that each made the other cede would leave nobody to win.
		c.emit(Reply{e.Request, "a failover to " + c.config.Self + " is in progress"})
	case c.term != nil && !c.election.connected:
		c.emit(Reply{e.Request, c.config.Self + "'s controller cannot reach ZooKeeper, so it cannot hand the lock over"})
	default:
		c.say("%s asks us to stay out of the election for %v", e.Caller, e.For)
		if len(s.requests) == 0 {
			s.tried, s.demoted = false, false
		}
		s.requests, s.duration, s.caller = append(s.requests, e.Request), e.For, e.Caller
		s.deadline = c.now.Add(2 * c.config.StepDownTimeout)
	}
}

// demoteToCede reports whether the one try at a demotion is over. If it
// failed the breadcrumb stays, and the next holder fences.
func (c *Controller) demoteToCede() bool {
	s, l := &c.cession, &c.local
	if !s.tried && !l.transition.busy() && l.status.State != ha.Observer {
		s.tried = true
		c.demote(reason{Ceded, "by " + s.caller}, func(r Result) { s.demoted = r.Outcome == OK })
	}
	return !l.transition.busy()
}

func (c *Controller) serveCession() {
	s := &c.cession
	if len(s.requests) == 0 {
		return
	}
	var failure string
	// A write in flight may be about to win us the lock.
	if c.term == nil && c.election.write == 0 {
		s.until = c.now.Add(s.duration)
	} else if c.due(s.deadline) {
		failure = c.config.Self + "'s controller could not give up the lock in time"
	} else {
		return
	}
	for _, request := range s.requests {
		c.emit(Reply{request, failure})
	}
	s.requests = nil
}
