package core

import (
	"fmt"
	"slices"
	"time"
)

// dampingPeriod is how long after replacing a slow active we are slow to be replaced for the same.
const dampingPeriod = 10 * time.Minute

// watch is the state of our suspicion of the local NameNode while it holds the lock.
type watch struct {
	read     call
	nextRead time.Time
	// committed is the journal's last committed transaction as of readAt, and
	// roseAt the last reading at which it had risen.
	committed      int64
	readAt, roseAt time.Time

	kill     call
	nextKill time.Time
	// unkillable is a process that we failed to signal.
	unkillable ProcessID
	// killedFor begins the evidence of a death that we caused.
	killedFor string

	dampedUntil time.Time
	// excused says that the present silence has been given a second timeout.
	excused bool
}

// surveyInterval fits several looks into one health timeout.
func (c *Controller) surveyInterval() time.Duration {
	return min(time.Second, c.config.HealthTimeout/8)
}

// watchActive gathers evidence while the lock holder is silent, and kills it
// where that is the only way to be sure of it.
func (c *Controller) watchActive() {
	l, w := &c.local, &c.watch
	if l.promotionOpen && c.due(l.promotionSince.Add(c.config.KillPromotionAfter)) &&
		!c.kill(fmt.Sprintf("its promotion had not ended after %v", c.config.KillPromotionAfter)) {
		// Its successor's fence is all that is left.
		c.cancel(&l.transition)
		l.promotionOpen = false
		c.setTrouble(reason{Slow, "its promotion has not ended, and its process cannot be killed from here"})
	}

	silent := l.check.busy() && c.term != nil && c.due(l.askingSince.Add(c.surveyInterval()))
	if c.term == nil || !c.ownBreadcrumb() || !silent && !l.stopped {
		c.cancel(&w.read)
		w.readAt, w.roseAt = time.Time{}, time.Time{}
		return
	}
	c.survey()

	// The lock is kept confirmed, so that the kill need not wait for that.
	if l.stopped && c.config.KillStoppedAfter > 0 && c.confirmLock() && c.due(c.killStoppedAt()) && c.hasSuccessor() &&
		(!c.config.Journal || c.recent(w.readAt)) && l.process != w.unkillable {
		c.kill(fmt.Sprintf("it was stopped by a signal for %v", c.now.Sub(l.stoppedSince).Round(time.Second)))
	}
}

// killStoppedAt is early if the health timeout is about to replace the NameNode
// anyway: its successor would wait in vain for it to step down.
func (c *Controller) killStoppedAt() time.Time {
	l, timeout := &c.local, c.config.HealthTimeout
	at := l.stoppedSince.Add(c.config.KillStoppedAfter)
	if early := later(l.askingSince.Add(timeout), l.stoppedSince.Add(timeout/2)); l.check.busy() && early.Before(at) {
		return early
	}
	return at
}

func (c *Controller) recent(t time.Time) bool {
	return c.now.Sub(t) < c.surveyInterval()+2*knockTimeout
}

func (c *Controller) survey() {
	w := &c.watch
	for _, p := range c.peers {
		if c.readyStandby(p) {
			c.knock(&p.controller, c.surveyInterval())
		}
	}
	if !c.config.Journal || w.read.busy() || !c.due(w.nextRead) {
		return
	}
	c.start(&w.read, ReadJournal{}, JournalTimeout, func(r Result) {
		w.nextRead = c.now.Add(c.surveyInterval())
		if r.Outcome != OK {
			return
		}
		if !w.readAt.IsZero() && r.TxID > w.committed {
			w.roseAt = c.now
		}
		w.committed, w.readAt = r.TxID, c.now
	})
}

// hasSuccessor reports whether a ready standby has a controller to promote it.
func (c *Controller) hasSuccessor() bool {
	return slices.ContainsFunc(c.peers, func(p *peer) bool {
		return c.candidate(p) && p.controller.open && c.recent(p.controller.heard)
	})
}

// healthTimeout returns how long the present check may take: twice the
// configured time where a failover would do more harm than waiting.
func (c *Controller) healthTimeout() time.Duration {
	l, w, timeout := &c.local, &c.watch, c.config.HealthTimeout
	if !w.excused && c.term != nil && c.term.served && l.trouble.cause == "" && c.due(l.askingSince.Add(timeout)) {
		var excuse string
		switch {
		case c.now.Sub(w.roseAt) < timeout/2:
			excuse = "its commits still reach the journal"
		case !c.hasSuccessor():
			excuse = "no standby is ready to take over"
		case c.now.Before(w.dampedUntil):
			excuse = "it has just replaced a slow NameNode itself"
		}
		if excuse != "" {
			c.warn("the NameNode has been silent for %v, but %s; waiting as long again", timeout, excuse)
			w.excused = true
		}
	}
	if w.excused {
		return 2 * timeout
	}
	return timeout
}

// kill reports whether the NameNode's death can be expected.
func (c *Controller) kill(why string) bool {
	w, process := &c.watch, c.local.process
	if process == 0 || process == w.unkillable {
		return false
	}
	if !w.kill.busy() && c.due(w.nextKill) {
		c.warn("killing the NameNode: %s", why)
		w.killedFor, w.nextKill = "killed because "+why+"; ", c.now.Add(backoff)
		c.start(&w.kill, Kill{process}, 0, func(r Result) {
			if r.Outcome != OK {
				c.warn("cannot kill the NameNode: %s", r.Detail)
				w.unkillable, w.killedFor = process, ""
			}
		})
	}
	return true
}
