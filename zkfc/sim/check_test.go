package sim

import (
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/core"
)

// Java's controller is not ours to judge, so the checks of conduct pass over it.

func (c *controller) checkHoldsLock(deed string) {
	w := c.h.w
	w.logf("%s's controller %s", c.h.name, deed)
	if !c.java && w.lockHolder() != c.h {
		w.violate("acted without the lock: %s's controller %s", c.h.name, deed)
	}
}

// checkPromotion is guarantee 2.
func (c *controller) checkPromotion() {
	w := c.h.w
	if c.java {
		return
	}
	c.checkHoldsLock("promotes")
	if w.zk.nodes[core.BreadcrumbNode].nameNode != c.h.name {
		w.violate("promoted without a breadcrumb: %s", c.h.name)
	}
	for _, other := range w.hosts {
		if other != c.h && other.nn.mayBeActive() && !other.nn.excused {
			w.violate("promoted without a fence: %s, beside %s", c.h.name, other.name)
		}
	}
	if w.journalDownSince != 0 && w.journalDownSince < c.tookLockAt-core.JournalTimeout-3*time.Second {
		w.violate("promoted without a journal: %s", c.h.name)
	}
}

func (c *controller) checkKill() {
	if w := c.h.w; !c.sawStop && w.now-c.promotedAt < killPromotion {
		w.violate("killed for no reason: %s", c.h.name)
	}
}

// checkWrite judges a multi of session s, which is nil for an operator's.
func (w *world) checkWrite(s *session, before, after map[string]znode) {
	oldLock, newLock := before[core.LockNode], after[core.LockNode]
	if s != nil && newLock.czxid != oldLock.czxid && newLock.czxid != 0 {
		s.c.tookLockAt = w.now
	}
	if s == nil || s.c.java {
		return
	}
	c := s.c
	if oldLock.czxid != 0 && newLock.czxid != oldLock.czxid {
		if owner := oldLock.owner.c; owner.java || owner.h != c.h {
			w.violate("took another's lock: %s's controller, from %s's", c.h.name, owner.h.name)
		}
		// Past the deadline, one that cannot see the process has no way to end the promotion.
		nn := &c.h.nn
		underWay := nn.busy != nil && nn.busy.to == ha.Active && nn.busy.holding == w.zk.holding
		if newLock.czxid == 0 && underWay && w.now-c.promotedAt < killPromotion {
			w.violate("released the lock during a promotion: %s", c.h.name)
		}
	}
	if before[core.BreadcrumbNode].mzxid != after[core.BreadcrumbNode].mzxid && w.lockHolder() != c.h {
		w.violate("acted without the lock: %s's controller changed the breadcrumb", c.h.name)
	}
	note := after[core.NoteNode].note
	if nn := &c.h.nn; note != before[core.NoteNode].note && note.Proof == core.KernelProof && nn.mayBeActive() && !nn.excused {
		w.violate("certified a live NameNode dead: %s", c.h.name)
	}
}

// soleActive returns the one NameNode that is active, if it has the journal and the lock.
func (w *world) soleActive() *host {
	var active *host
	for _, h := range w.hosts {
		if h.nn.mayBeActive() {
			if active != nil {
				return nil
			}
			active = h
		}
	}
	if active == nil || active.nn.state != ha.Active || active.nn.busy != nil || active.nn.epoch != w.epoch || active.nn.frozen() || w.lockHolder() != active {
		return nil
	}
	return active
}

// settle is guarantee 3: it returns the NameNode that becomes the sole active and stays so.
func (w *world) settle(each func()) *host {
	const step, steady, limit = 500 * time.Millisecond, 3 * time.Second, 2 * time.Minute
	var active *host
	for start, since := w.now, w.now; w.violation == ""; w.runFor(step) {
		each()
		if now := w.soleActive(); now != active || now == nil {
			active, since = now, w.now
		}
		if w.now-since >= steady {
			return active
		}
		if w.now-start > limit {
			w.violate("no sole active after healing")
		}
	}
	return nil
}
