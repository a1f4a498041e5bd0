package core

import (
	"time"

	"understudy/internal/ha"
)

// local is what we know of our own NameNode.
type local struct {
	// known is false until the first check ends.
	known bool
	// answers counts the checks answered since we started, or since our last Promote.
	answers int
	// trouble is why the NameNode may not be active: nothing, if it is healthy.
	trouble reason
	// status is its last answer, or what our last transition made it.
	status ha.Status

	txID int64

	check     call
	nextCheck time.Time
	// askingSince is when the present check began, or the first of a run that could not be sent.
	askingSince time.Time
	unsent      bool
	// rechecking is set during the second try after a broken connection.
	rechecking bool
	// denied says that the last check failed on credentials, and was excused. That keeps a lock, but wins none.
	denied bool

	// transition is our Promote or Demote. No check runs beside it: the NameNode
	// would block the check, and its answer could be out of date.
	transition call
	nextDemote time.Time
	// promotionOpen lasts from a Promote until we know that it is over, one way or the other.
	promotionOpen  bool
	promotionSince time.Time

	// process gave the last answer, and no later one has had a Promote from us.
	process      ProcessID
	stopped      bool
	stoppedSince time.Time
}

func (l *local) healthy() bool { return l.known && l.trouble.cause == "" }
func (l *local) dead() bool    { return l.trouble.cause == Died }
func (l *local) active() bool  { return l.status.State == ha.Active }

// settled reports whether no earlier promotion can still be under way. A
// transition blocks checks, but one check can overtake a promotion that is still queued.
func (l *local) settled() bool { return l.answers >= 2 || l.answers == 1 && l.active() }

func (c *Controller) setTrouble(trouble reason) {
	l := &c.local
	if l.known && l.trouble.cause == trouble.cause {
		return
	}
	switch {
	case trouble.cause == "":
		c.say("the NameNode is healthy, and %v", l.status.State)
	case !l.known && trouble.cause == Unreachable:
		c.say("waiting for the NameNode: %s", trouble.evidence)
	default:
		c.warn("the NameNode is out of the election: %s (%s)", causeText[trouble.cause], trouble.evidence)
	}
	if trouble.cause == Slow || trouble.cause == Unhealthy {
		c.emit(DumpStacks{})
	}
	l.known, l.trouble = true, trouble
}

func (c *Controller) monitorHealth() {
	l := &c.local
	if l.check.busy() && c.due(l.askingSince.Add(c.healthTimeout())) {
		c.timeOut(&l.check, "silent for "+c.now.Sub(l.askingSince).Round(time.Millisecond).String())
	}
	if !l.check.busy() && !l.transition.busy() && c.due(l.nextCheck) {
		if !l.unsent {
			l.askingSince, c.watch.excused = c.now, false
		}
		c.start(&l.check, CheckHealth{len(c.peers) > 1}, 0, c.checked)
	}
}

func (c *Controller) checked(r Result) {
	l := &c.local
	l.nextCheck = c.now.Add(c.config.CheckInterval)
	rechecked, retried, denied := l.rechecking, l.unsent, l.denied
	l.rechecking, l.unsent, l.denied = false, false, false
	switch r.Outcome {
	case OK, Sick:
		if l.healthy() && r.Status.State != l.status.State {
			c.say("the NameNode is now %v", r.Status.State)
		}
		l.status, l.txID = r.Status, r.TxID
		l.answers++
		l.promotionOpen = l.promotionOpen && !l.settled()
		l.process, l.stopped = r.Process, l.stopped && r.Process == l.process
		if r.Outcome == Sick {
			c.setTrouble(reason{Unhealthy, r.Detail})
		} else if r.Status.State == ha.Initializing {
			c.setTrouble(reason{Unreachable, "it is starting"})
		} else {
			c.setTrouble(reason{})
		}
		return
	case Unknown:
		// A live NameNode may close a connection. A dead one refuses the next.
		if !rechecked {
			l.rechecking, l.nextCheck = true, c.now
			return
		}
	case NotSent:
		// A paused NameNode with a full accept queue looks like this, so it counts as silence.
		if l.trouble.cause == "" && !c.due(l.askingSince.Add(c.config.HealthTimeout)) {
			if !retried {
				c.warn("cannot check the NameNode's health, and will keep trying: %s", r.Detail)
			}
			l.unsent, l.nextCheck = true, c.now.Add(c.config.RetryInterval/20)
			return
		}
	case Denied:
		// The fault is ours or the KDC's, and the kernel vouches for the process that we knew to be active.
		// Without the lock, a peer may have made it step down, and we would never learn of that.
		if l.healthy() && l.active() && l.process != 0 && c.election.view.Lock.NameNode == c.config.Self {
			if !denied {
				c.warn("cannot authenticate to the NameNode, which keeps the lock while its process lives: %s", r.Detail)
			}
			l.denied = true
			return
		}
	case Refused:
		l.promotionOpen = false
	}
	l.nextCheck = c.now.Add(c.config.RetryInterval)
	switch {
	case l.dead():
	case r.Outcome == timedOut:
		c.setTrouble(reason{Slow, r.Detail})
	default:
		c.setTrouble(reason{Unreachable, r.Detail})
	}
}

func (c *Controller) linkClosed() {
	if c.local.healthy() {
		c.local.nextCheck = c.now
	}
}

func (c *Controller) processChanged(e ProcessChanged) {
	l := &c.local
	if e.Process != l.process {
		return
	}
	l.stopped, l.stoppedSince = e.State == Stopped, c.now
	if e.State != Dead {
		return
	}
	// Answers still on their way are the dead process's.
	c.cancel(&l.check)
	if l.transition.busy() {
		c.timeOut(&l.transition, e.Detail)
	}
	l.status, l.promotionOpen, l.process = ha.Status{}, false, 0
	l.nextCheck = c.now.Add(c.config.RetryInterval)
	c.setTrouble(reason{Died, c.watch.killedFor + e.Detail})
	c.watch.killedFor = ""
}

// transit runs a Promote or a Demote.
func (c *Controller) transit(task Task, to ha.State, timeout time.Duration, then func(Result)) {
	l := &c.local
	c.cancel(&l.check)
	l.unsent = false
	c.start(&l.transition, task, timeout, func(r Result) {
		l.nextCheck = c.now
		if r.Outcome == OK {
			l.status = ha.Status{State: to, Ready: true}
		}
		then(r)
	})
}

func (c *Controller) demote(why reason, then func(Result)) {
	timer, wasActive := stopwatch{mark: c.now}, c.local.active()
	c.transit(Demote{}, ha.Standby, c.config.StepDownTimeout, func(r Result) {
		if r.Outcome != OK {
			c.warn("the NameNode did not step down: %s", r.Detail)
			c.local.nextDemote = c.now.Add(backoff)
		} else if wasActive {
			timer.lap(c.now, "step-down", "")
			c.record(Demoted, c.config.Self, "", why, timer.phases)
		}
		then(r)
	})
}

// demoteIfReplaced stops a deposed active from serving stale reads. An active
// that has merely lost the lock is left alone: the winner may yet give up.
func (c *Controller) demoteIfReplaced() {
	l, v := &c.local, c.election.view
	if !l.active() || l.transition.busy() || !c.election.connected || c.ownBreadcrumb() {
		return
	}
	// A check must follow each try, or a NameNode that has gone would be asked for ever.
	if cause := l.trouble.cause; cause != "" && cause != Unhealthy || !c.due(l.nextDemote) {
		return
	}
	switch {
	case v.Breadcrumb.Exists():
		c.demote(reason{Replaced, "the breadcrumb names " + v.Breadcrumb.NameNode}, func(Result) {})
	case v.Lock.Held() && v.Lock.NameNode != c.config.Self:
		c.demote(reason{Replaced, v.Lock.NameNode + " holds the lock"}, func(Result) {})
	}
}
