package core

import (
	"time"

	"understudy/internal/ha"
)

// term is one holding of the lock.
type term struct {
	marker string
	timer  stopwatch
	// trigger is why the lock was there for the taking, and from who had it.
	trigger reason
	from    string

	journalChecked bool
	fence          *fence
	// deposed lists the NameNodes dealt with since the breadcrumb was as of deposedAt.
	deposed   []string
	deposedAt int64
	// marking is set once we have tried to write the breadcrumb, promoting once we have sent a Promote.
	marking, promoting bool
	// served says that the NameNode has been active in this term, or in the one
	// that we adopted; recorded, that we have said so.
	served, recorded bool
	// ghost is the old address of a NameNode that was fenced there, and may yet answer.
	ghost ghost

	// failure ends a term that cannot lead to a promotion.
	failure reason
	// leaving is final: it is set when a release is sent, which may take effect at any later time.
	leaving reason
}

func (c *Controller) beginTerm() {
	e := &c.election
	t := &term{marker: e.view.Lock.Marker, served: e.view.Lock.Served, timer: stopwatch{mark: e.vacantSince}, trigger: reason{cause: NoActive}}
	if e.vacantSince.IsZero() {
		t.timer.mark = c.now
	}
	t.timer.lap(c.now, "election", "")
	// The holder's note would name our own request to cede, and not the operator behind it.
	if note, ok := c.partingNote(); ok && (c.handover == nil || note.Cause != Ceded) {
		t.trigger, t.from = reason{note.Cause, note.Evidence}, note.NameNode
	} else if c.handover != nil {
		t.trigger, t.from = reason{Ceded, "by " + c.handover.caller}, c.handover.holder.NameNode
	} else if crumb := e.view.Breadcrumb; crumb.Exists() {
		t.trigger, t.from = reason{cause: LockLost}, crumb.NameNode
	}
	c.term = t
}

func (c *Controller) endTerm() {
	t, e := c.term, &c.election
	c.term = nil
	c.stopFencing(t)
	for _, p := range c.peers {
		c.cancel(&p.pursuit)
	}
	c.cancel(&t.ghost.pursuit)
	why := t.leaving
	if why.cause == "" {
		why.cause = LockLost
	}
	switch why.cause {
	case NoJournal, NotFenced, PromotionError, LeftActive:
		e.abstainUntil = c.now.Add(backoff)
	}
	if why.cause == NotFenced {
		e.unfenced = e.view.Breadcrumb.Mzxid
	}
	if t.served {
		var phases []Phase
		if t.leaving.cause != "" {
			t.timer.lap(c.now, "release", "")
			phases = t.timer.phases
		}
		c.record(Released, c.config.Self, "", why, phases)
	} else {
		c.record(Blocked, c.config.Self, t.from, why, t.timer.phases)
		c.handoverFailed(why)
	}
}

// lease is how long a confirmation of the lock lets us start something
// dangerous. It leaves the rest of the session timeout for that to take effect.
func (c *Controller) lease() time.Time {
	e := &c.election
	if e.confirmedMarker != c.term.marker {
		return time.Time{}
	}
	return e.confirmedAt.Add(e.view.SessionTimeout / 3)
}

// confirmLock reports whether a quorum has lately confirmed our lock, and
// otherwise asks for that. Being connected proves nothing: a server cut off
// from its leader still answers pings and reads.
func (c *Controller) confirmLock() bool {
	if !c.due(c.lease()) {
		return true
	}
	if c.canWrite() {
		c.guardedWrite()
	}
	return false
}

func (c *Controller) guardedWrite(ops ...Op) {
	c.write(c.term.marker, append([]Op{op(Check, c.term.marker), op(Check, LockNode)}, ops...))
}

// lead takes the next step towards an active NameNode, or towards giving up the lock.
func (c *Controller) lead() {
	t, l, v := c.term, &c.local, c.election.view
	if why := c.reasonToLeave(); why.cause != "" {
		c.leave(why)
		return
	}
	if !l.known || l.transition.busy() || l.promotionOpen {
		return
	}
	if l.active() && c.ownBreadcrumb() {
		c.serve()
		return
	}
	if l.active() && v.Breadcrumb.Exists() {
		return // it may have been deposed, so demoteIfReplaced has it start afresh
	}
	if t.promoting {
		t.failure = reason{PromotionError, "the NameNode is " + l.status.State.String()}
		c.leave(t.failure)
		return
	}

	if !l.active() && !t.journalChecked {
		known, failure := c.checkJournal()
		if failure != "" {
			t.failure = reason{NoJournal, failure}
			c.leave(t.failure)
		}
		if !known || failure != "" {
			return
		}
		if t.journalChecked = true; c.config.Journal {
			t.timer.lap(c.now, "journal check", "")
		}
	}
	if !c.depose() {
		return
	}
	// The breadcrumb is rewritten even if it is ours: that voids any proof about an earlier run.
	if !c.ownBreadcrumb() || !t.marking || v.Breadcrumb.Mzxid < v.Lock.Czxid {
		if c.canWrite() {
			t.marking = true
			if v.Breadcrumb.Exists() {
				c.guardedWrite(v.AtBreadcrumb(Set))
			} else {
				c.guardedWrite(op(Create, BreadcrumbNode))
			}
		}
		return
	}
	if c.confirmLock() {
		c.promote()
	}
}

func (c *Controller) promote() {
	t, l := c.term, &c.local
	t.timer.lap(c.now, "breadcrumb", "")
	t.promoting, l.promotionOpen, l.answers, l.promotionSince = true, true, 0, c.now
	c.transit(Promote{l.process, c.lease()}, ha.Active, 0, func(r Result) {
		// Giving up on a promotion does not stop it, so an unknown one stays open.
		l.promotionOpen = r.Outcome == Unknown
		if r.Outcome == OK {
			c.promoted(t)
		} else if r.Outcome != Unknown {
			t.timer.lap(c.now, "promotion", r.Detail)
			t.failure = reason{PromotionError, r.Detail}
		}
	})
}

func (c *Controller) promoted(t *term) {
	t.served, t.recorded = true, true
	t.timer.lap(c.now, "promotion", "")
	c.record(Promoted, c.config.Self, t.from, t.trigger, t.timer.phases)
	if t.trigger.cause == Slow {
		c.watch.dampedUntil = c.now.Add(dampingPeriod)
	}
}

func (c *Controller) serve() {
	t, v := c.term, c.election.view
	if !t.recorded && t.promoting {
		c.promoted(t)
	} else if !t.recorded {
		t.served, t.recorded = true, true
		c.record(Resumed, c.config.Self, "", reason{}, nil)
	}
	// An operator's word about a NameNode that is serving after all must not excuse a later fence.
	if v.Note.Breadcrumb == v.Breadcrumb.Mzxid && c.canWrite() {
		c.guardedWrite(v.AtBreadcrumb(Set))
	}
	if !v.Lock.Served && c.canWrite() {
		c.guardedWrite(op(Set, t.marker))
	}
	c.pursue()
}

func (c *Controller) reasonToLeave() reason {
	t, l := c.term, &c.local
	switch {
	case t.leaving.cause != "":
		return t.leaving
	case l.trouble.cause != "":
		return l.trouble
	case t.failure.cause != "":
		return t.failure
	case c.ceding():
		return reason{Ceded, "by " + c.cession.caller}
	case l.status.State == ha.Observer, t.served && l.known && !l.active():
		return reason{LeftActive, "it is " + l.status.State.String()}
	}
	return reason{}
}

// leave releases the lock, with a note for the next holder.
func (c *Controller) leave(why reason) {
	t, l, v := c.term, &c.local, c.election.view
	c.stopFencing(t)
	// A promotion that may still happen must not happen under another's lock.
	if l.promotionOpen || !c.canWrite() {
		return
	}
	if t.leaving.cause == "" {
		if why.cause == Ceded && !c.demoteToCede() {
			return
		}
		t.leaving = why
		if t.served {
			t.timer = stopwatch{mark: c.now}
		}
	}
	ops := []Op{op(Delete, t.marker), op(Delete, LockNode)}
	if c.ownBreadcrumb() {
		ops = append(ops, v.PutNote(c.note(why)))
		if why.cause == Ceded && c.cession.demoted {
			ops = append(ops, v.AtBreadcrumb(Delete))
		}
	}
	c.write("", ops)
}
