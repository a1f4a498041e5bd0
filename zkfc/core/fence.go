package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/ha"
)

const (
	// lastTry is all the time given to a port that has been silent for a whole session timeout.
	lastTry = 80 * time.Millisecond
	// certifiedSSHTimeout bounds an sshfence whose failure a death certificate would excuse.
	certifiedSSHTimeout = time.Second
)

// fence is our progress in making sure of one old active.
type fence struct {
	victim string
	peer   *peer // nil if it is our own NameNode, or one no longer configured
	// movedFrom is an earlier address of it, for as long as that is the one to deal with.
	movedFrom string
	asked     bool
	method    int // the next or present one, once asked
	sshFailed bool
	failures  []string
	done      bool

	step call
	// port is the one that the step needs, if its silence may cut the step short.
	port *port
}

// depose reports whether every NameNode that may be active has stepped down,
// is proven dead or has been fenced; and otherwise works on that.
func (c *Controller) depose() bool {
	t, crumb := c.term, c.election.view.Breadcrumb
	if t.deposedAt != crumb.Mzxid && (!t.marking || !c.ownBreadcrumb()) {
		c.stopFencing(t)
		t.deposed, t.deposedAt = nil, crumb.Mzxid
	}
	for {
		if t.fence == nil {
			if t.fence = c.nextVictim(); t.fence == nil {
				return true
			}
		}
		if !c.advance(t.fence) {
			return false
		}
		t.deposed = append(t.deposed, t.fence.victim)
		if t.fence.peer != nil {
			c.disbelieve(t.fence.peer)
		}
		c.stopFencing(t)
	}
}

func (c *Controller) stopFencing(t *term) {
	if t.fence != nil {
		c.cancel(&t.fence.step)
		t.fence = nil
	}
}

func (c *Controller) nextVictim() *fence {
	t, crumb := c.term, c.election.view.Breadcrumb
	if crumb.Exists() && !c.ownBreadcrumb() && !slices.Contains(t.deposed, crumb.NameNode) {
		p := c.peer(crumb.NameNode)
		return &fence{victim: crumb.NameNode, peer: p, movedFrom: crumb.MovedFrom, asked: p == nil && crumb.MovedFrom == ""}
	}
	// One promoted by hand, or before -formatZK, is in no breadcrumb.
	for _, p := range c.peers {
		if !t.marking && c.seenAs(p, ha.Active) && !slices.Contains(t.deposed, p.NameNode) {
			return &fence{victim: p.NameNode, peer: p}
		}
	}
	return nil
}

func (c *Controller) proof(f *fence) Proof {
	e := &c.election
	if e.view.Breadcrumb.NameNode != f.victim {
		return ""
	}
	// It has been restarted since its certificate, and can be asked like any other.
	if e.view.Proof() == KernelProof && f.peer != nil && !f.peer.askedAt.Before(e.noteSeenAt) {
		return ""
	}
	return e.view.Proof()
}

// advance reports whether the victim has been dealt with.
func (c *Controller) advance(f *fence) bool {
	t, e, proof := c.term, &c.election, c.proof(f)
	switch {
	case f.done:
		return true
	case proof == OperatorProof:
		t.timer.lap(c.now, "fence", "confirmed: "+e.view.Note.Evidence)
		return true
	case proof == KernelProof && (f.sshFailed || f.peer == nil):
		t.timer.lap(c.now, "fence", "the death certificate stands in")
		return true
	case proof == KernelProof && !f.asked:
		c.cancel(&f.step)
		f.asked, f.movedFrom = true, ""
	}

	confirmed := c.confirmLock()
	if f.step.busy() {
		switch {
		case c.due(e.confirmedAt.Add(e.view.SessionTimeout)):
			// The lock may be another's by now, and the victim the rightful active.
			c.cancel(&f.step)
		case proof == KernelProof && f.port != nil && c.due(f.step.since.Add(certifiedSSHTimeout)):
			c.timeOut(&f.step, fmt.Sprintf("not done in %v", certifiedSSHTimeout))
		case f.port != nil && e.unfenced != e.view.Breadcrumb.Mzxid && c.due(c.giveUpAt(f)):
			// Once haste has failed, every step gets its full time.
			c.timeOut(&f.step, fmt.Sprintf("%s has been silent for over %v", f.port.address, e.view.SessionTimeout))
		}
		return false
	}
	if !confirmed {
		return false
	}

	switch {
	case f.movedFrom != "" && !f.asked:
		c.askAtOldAddress(f)
	case f.movedFrom == "" && f.victim == c.config.Self:
		return true // it has moved here, and is a standby
	case !f.asked:
		c.attempt(f, "step-down", StepDown{f.peer.Address}, c.config.StepDownTimeout, &f.peer.rpc, func(Result) { f.asked = true })
	case f.method < len(c.methods(f)):
		c.runMethod(f)
	default:
		t.failure = reason{NotFenced, fmt.Sprintf("%s. Once you are sure that %s is down, run `haadmin -confirmFenced %[2]s`",
			strings.Join(f.failures, "; "), f.victim)}
		c.leave(t.failure)
	}
	return false
}

func (c *Controller) methods(f *fence) []Method {
	switch {
	case f.peer != nil:
		return f.peer.Methods
	case f.movedFrom != "":
		return c.config.Methods
	}
	return nil // the breadcrumb cannot be read
}

// askAtOldAddress begins with where the NameNode was when it was promoted. If
// nothing listens there it has moved, and is asked where it is now. If there
// is silence it may be hung, and that address is the one to fence.
func (c *Controller) askAtOldAddress(f *fence) {
	t := c.term
	c.attempt(f, "step-down at "+f.movedFrom, StepDown{f.movedFrom}, c.config.StepDownTimeout, nil, func(r Result) {
		if r.Outcome == Refused && (f.peer != nil || f.victim == c.config.Self) {
			f.movedFrom = ""
			return
		}
		f.asked, t.ghost = true, ghost{address: f.movedFrom, until: c.now.Add(ghostLife)}
	})
}

func (c *Controller) giveUpAt(f *fence) time.Time {
	// Other ports are knocked on only once the RPC port has fallen silent.
	heard := later(f.port.heard, f.peer.rpc.heard)
	return later(f.step.since.Add(lastTry), heard.Add(c.election.view.SessionTimeout))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// attempt runs one step against the victim. If it fails, next moves on to the following one.
func (c *Controller) attempt(f *fence, name string, task Task, timeout time.Duration, t *port, next func(Result)) {
	if f.port = t; t != nil && f.peer.rpc.silent {
		c.knockNow(t)
	}
	timer := &c.term.timer
	c.start(&f.step, task, timeout, func(r Result) {
		timer.lap(c.now, name, r.Detail)
		if f.done = r.Outcome == OK; !f.done {
			f.failures = append(f.failures, name+": "+r.Detail)
			next(r)
		}
	})
}

func (c *Controller) runMethod(f *fence) {
	method := c.methods(f)[f.method]
	var ssh *port
	if method.SSHAddress != "" && f.movedFrom == "" {
		ssh = &f.peer.ssh[f.method]
	}
	c.attempt(f, method.Name, Fence{f.victim, f.method, f.movedFrom}, 0, ssh, func(Result) {
		f.method++
		f.sshFailed = f.sshFailed || ssh != nil
	})
}
