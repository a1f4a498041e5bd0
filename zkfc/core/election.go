package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/ha"
)

const (
	// deference is the head start given to a better candidate.
	deference = time.Second
	// maxLag is how many edits a standby may trail another and still count as caught up.
	maxLag = 10_000
)

// election is our dealings with ZooKeeper.
type election struct {
	connected   bool
	connectedAt time.Time
	view        View
	holds       []Hold
	// vacantSince is when we saw the lock go; lastLock is the one that went.
	vacantSince time.Time
	lastLock    Lock
	noteSeenAt  time.Time

	write      Call // zero when idle
	writeSince time.Time
	// writeMarker is the marker that exists if the write succeeds.
	writeMarker string
	nextWrite   time.Time

	// A write that began at confirmedAt found confirmedMarker in place. The
	// session cannot expire until a whole timeout after that.
	confirmedMarker string
	confirmedAt     time.Time

	// inherited is the marker, if any, of the first view: the only one that an earlier run can have left.
	inherited  string
	everViewed bool
	// unfenced is the last breadcrumb, by mzxid, whose NameNode we failed to fence.
	unfenced int64
	// explained says that we have recorded why we leave the present vacancy open.
	explained bool
	// refusal is our last Blocked record, while nothing has come of the election since.
	refusal *Record

	// abstainUntil keeps us out of the election, so that another can win.
	abstainUntil time.Time
}

func (c *Controller) ownBreadcrumb() bool {
	b := c.election.view.Breadcrumb
	return b.Exists() && b.NameNode == c.config.Self && b.MovedFrom == ""
}

func (c *Controller) viewed(v Viewed) {
	e := &c.election
	if v.Call != 0 && v.Call == e.write {
		e.write = 0
		if v.Err == "" && e.writeMarker != "" {
			e.confirmedMarker, e.confirmedAt = e.writeMarker, e.writeSince
		}
		// After a lost race the view has changed, and the next step is another.
		if v.Err != "" && v.Connected && v.View == e.view {
			c.warn("a ZooKeeper write failed: %s", v.Err)
			e.nextWrite = c.now.Add(backoff)
		}
	}
	if v.Connected && !e.connected {
		c.say("connected to ZooKeeper")
		e.connectedAt = c.now
		// A certificate that we did not see arrive may be older than its NameNode's restart.
		if p := c.peer(v.View.Note.NameNode); p != nil && v.View.Proof() == KernelProof && v.View.NoteMzxid != e.view.NoteMzxid {
			c.cancel(&p.probe)
			p.probed, p.nextProbe = false, c.now
		}
	} else if !v.Connected && e.connected {
		c.warn("lost ZooKeeper: no role will change here, and automatic failover is unavailable, until it is back")
	}
	if e.connected = v.Connected; !e.connected {
		return
	}
	if !v.View.Lock.Held() && (e.view.Lock.Held() || e.vacantSince.IsZero()) {
		e.vacantSince, e.lastLock, e.explained = c.now, e.view.Lock, false
	}
	if !e.everViewed {
		e.everViewed, e.inherited = true, v.View.Lock.Marker
	}
	if lock := v.View.Lock; lock.Czxid != e.view.Lock.Czxid && lock.NameNode == c.config.Self && !lock.Ours && !c.adoptable(lock) {
		c.warn("another controller holds the lock for %s. If it is still running, stop one of the two", c.config.Self)
	}
	if v.View.NoteMzxid != e.view.NoteMzxid {
		e.noteSeenAt = c.now
	}
	// A promotion of ours that fails rewrites the breadcrumb too.
	if crumb := v.View.Breadcrumb; v.View.Lock.Served || crumb.Mzxid != e.view.Breadcrumb.Mzxid && crumb.NameNode != c.config.Self {
		e.refusal = nil
	}
	e.view, e.holds = v.View, v.Holds
}

func (c *Controller) canWrite() bool {
	e := &c.election
	return e.connected && e.write == 0 && c.due(e.nextWrite)
}

func (c *Controller) write(marker string, ops []Op) {
	e := &c.election
	e.write, e.writeSince, e.writeMarker = c.nextCall(), c.now, marker
	c.emit(Write{e.write, ops})
}

func (c *Controller) elect() {
	lock := c.election.view.Lock
	if c.term != nil && (!lock.Ours || lock.Marker != c.term.marker) {
		c.endTerm()
	}
	if c.term == nil && lock.Ours && lock.Marker != "" {
		c.beginTerm()
	}
	switch {
	case c.term != nil:
		c.lead()
	case !c.canWrite():
	case c.adoptable(lock):
		c.adopt(lock)
	case c.updateCertificate():
	case !lock.Held() && c.mayCompete():
		if stray := c.election.view.StrayMarker; stray != "" {
			// Its owner must not go on believing that it has the lock.
			c.write(c.acquire(op(Delete, stray)))
		} else {
			c.write(c.acquire())
		}
	}
}

func (c *Controller) markerPrefix() string { return MarkerPrefix + c.config.Token + "-" }

// acquire returns the operations that take the lock, after first.
func (c *Controller) acquire(first ...Op) (marker string, ops []Op) {
	marker = fmt.Sprint(c.markerPrefix(), c.nextCall())
	return marker, append(first, op(Create, LockNode), op(Create, marker))
}

// adoptable reports whether the lock was made by an earlier session of ours, or by an
// earlier run of this controller, whose port we now hold. A live Java
// controller's lock has the same bytes and no marker: it is never taken.
func (c *Controller) adoptable(lock Lock) bool {
	return lock.NameNode == c.config.Self && lock.Marker != "" &&
		(lock.Marker == c.election.inherited || strings.HasPrefix(lock.Marker, c.markerPrefix()))
}

func (c *Controller) adopt(lock Lock) {
	c.say("adopting the lock that this controller held before")
	marker, ops := c.acquire(op(Delete, lock.Marker), op(Delete, LockNode))
	if l := &c.local; lock.Served {
		ops = append(ops, op(Set, marker))
	} else if !l.settled() && c.ownBreadcrumb() {
		// The earlier run may have left a promotion under way.
		l.promotionOpen, l.promotionSince = true, c.now
	}
	c.write(marker, ops)
}

// updateCertificate certifies a death that came after we gave up the lock, and
// withdraws the certificate of a NameNode that runs again.
func (c *Controller) updateCertificate() bool {
	v, l := c.election.view, &c.local
	switch {
	case !c.ownBreadcrumb():
		return false
	case l.dead() && v.Proof() == "":
		c.write("", []Op{v.AtBreadcrumb(Check), v.PutNote(c.note(l.trouble))})
	case l.healthy() && v.Proof() == KernelProof:
		withdrawn := v.Note
		withdrawn.Proof = ""
		c.write("", []Op{v.AtBreadcrumb(Check), v.PutNote(withdrawn)})
	default:
		return false
	}
	return true
}

func (c *Controller) note(why reason) Note {
	note := Note{NameNode: c.config.Self, Breadcrumb: c.election.view.Breadcrumb.Mzxid, Cause: why.cause, Evidence: why.evidence}
	if c.local.dead() {
		note.Cause, note.Evidence, note.Proof = Died, c.local.trouble.evidence, KernelProof
	}
	return note
}

// ineligible says why the local NameNode cannot be made active, if it cannot.
func (c *Controller) ineligible() string {
	switch l := &c.local; {
	case !l.healthy():
		return c.config.Self + " is not currently healthy"
	case l.status.State == ha.Observer:
		return c.config.Self + " is in observer state"
	}
	if hold, avoided := c.hold(c.config.Self); avoided && !c.local.active() {
		return hold.String()
	}
	return ""
}

func (c *Controller) mayCompete() bool {
	e, l := &c.election, &c.local
	if !l.healthy() || l.denied || l.status.State == ha.Observer || l.transition.busy() || c.ceding() || !c.due(e.abstainUntil) {
		return false
	}
	if l.active() && c.ownBreadcrumb() {
		return true
	}
	if hold, held := c.heldBack(); held {
		// It is a refusal only if nobody else takes the lock.
		if !e.explained && c.due(e.vacantSince.Add(3*deference)) {
			e.explained = true
			c.record(Blocked, c.config.Self, e.view.Breadcrumb.NameNode, reason{Maintenance, hold.String()}, nil)
		}
		return false
	}
	if slices.ContainsFunc(c.peers, func(p *peer) bool { return !p.probed && !c.overdue(p) }) {
		return false
	}
	if c.handover == nil && !c.due(c.turn()) {
		return false
	}
	// The check runs beside the taking of the lock, unless the last one failed.
	if _, failure := c.checkJournal(); failure != "" && !e.explained {
		e.explained = true
		c.record(Blocked, c.config.Self, e.view.Breadcrumb.NameNode, reason{NoJournal, failure}, nil)
	}
	return c.journal.failure == ""
}

// turn returns when we may try for a vacant lock, leaving better candidates time to go first.
func (c *Controller) turn() time.Time {
	e, ready := &c.election, c.local.status.Ready
	var wait time.Duration
	for _, p := range c.peers {
		switch {
		case c.seenAs(p, ha.Active) && !c.gaveUp(p):
			// Its controller may be finding its way back to ZooKeeper, as we just did.
			wait = max(wait, e.connectedAt.Add(e.view.SessionTimeout).Sub(e.vacantSince))
			if !ready {
				wait = max(wait, e.view.SessionTimeout)
			}
		case c.candidate(p) && !ready:
			wait = max(wait, 2*deference)
		case c.candidate(p) && p.txID-c.local.txID > maxLag:
			wait = max(wait, deference)
		}
	}
	return e.vacantSince.Add(wait)
}

// gaveUp reports whether the peer's controller let the lock go on purpose.
func (c *Controller) gaveUp(p *peer) bool {
	note, ok := c.partingNote()
	return ok && note.NameNode == p.NameNode
}

// partingNote returns the note that explains the present vacancy, if there is one.
func (c *Controller) partingNote() (Note, bool) {
	e := &c.election
	v := e.view
	if v.Breadcrumb.Exists() {
		// Our own failed attempts come and go without changing why the active left.
		sameHolding := e.lastLock.NameNode != v.Note.NameNode || v.NoteMzxid > e.lastLock.Czxid
		return v.Note, v.Note.Breadcrumb == v.Breadcrumb.Mzxid && sameHolding
	}
	return v.Note, e.lastLock.Held() && v.NoteMzxid > e.lastLock.Czxid
}
