package core

import (
	"slices"
	"time"

	"understudy/internal/ha"
)

const (
	// knockTimeout bounds one TCP probe, and is also the pause between those of a silent port.
	knockTimeout = time.Second
	// suspicion is how long a probe goes unanswered before we ask whether the host is there at all.
	suspicion = 500 * time.Millisecond
)

// peer is what we know of another NameNode. It is gathered ahead of need, so
// that a failover spends no time on it.
type peer struct {
	Peer

	probe     call
	nextProbe time.Time
	// probed is false until the first probe ends or becomes suspect.
	probed bool
	// last is how the last probe ended; status and txID hold if that was OK.
	last   Outcome
	status ha.Status
	txID   int64
	// askedAt is when the last probe that got an answer began.
	askedAt time.Time

	rpc, controller port
	ssh             []port // one for each method

	pursuit     call
	nextPursuit time.Time
}

// ghost is an address that the configuration has left behind. It is pursued
// only for ghostLife, since it may come to be another cluster's.
type ghost struct {
	address     string
	pursuit     call
	next, until time.Time
}

const ghostLife = 10 * time.Minute

// port is a TCP port that we may be knocking on.
type port struct {
	address string
	knock   call
	next    time.Time
	// heard is the last time that it accepted or refused anything, and open says which.
	heard time.Time
	open  bool
	// silent says that the last knock got neither.
	silent bool
}

func newPeer(config Peer, now time.Time) *peer {
	p := &peer{Peer: config, last: NotSent, rpc: port{address: config.Address, heard: now}, controller: port{address: config.Controller}}
	for _, method := range config.Methods {
		p.ssh = append(p.ssh, port{address: method.SSHAddress})
	}
	return p
}

func (c *Controller) peer(nameNode string) *peer {
	if i := slices.IndexFunc(c.peers, func(p *peer) bool { return p.NameNode == nameNode }); i >= 0 {
		return c.peers[i]
	}
	return nil
}

func (c *Controller) overdue(p *peer) bool {
	return p.probe.busy() && c.due(p.probe.since.Add(suspicion))
}

// seenAs reports whether the peer is answering, and in this state.
func (c *Controller) seenAs(p *peer, state ha.State) bool {
	return p.last == OK && p.status.State == state && !c.overdue(p)
}

func (c *Controller) readyStandby(p *peer) bool { return c.seenAs(p, ha.Standby) && p.status.Ready }

func (c *Controller) watchPeers() {
	for _, p := range c.peers {
		if !p.probe.busy() && c.due(p.nextProbe) {
			c.probe(p)
		}
		if p.NameNode != c.election.view.Breadcrumb.NameNode && !p.rpc.silent && !c.overdue(p) {
			continue
		}
		if !c.overdue(p) && p.last != NotSent && p.last != timedOut {
			continue
		}
		c.knock(&p.rpc, knockTimeout)
		// sshd logs every knock, so leave it alone unless we may soon have to fence.
		if p.rpc.silent && p.NameNode == c.election.view.Breadcrumb.NameNode {
			for i := range p.ssh {
				if p.ssh[i].address != "" {
					c.knock(&p.ssh[i], c.election.view.SessionTimeout/3)
				}
			}
		}
	}
}

func (c *Controller) probe(p *peer) {
	asked := c.now
	// Only a choice between standbys needs their transaction ids.
	c.start(&p.probe, Probe{p.NameNode, len(c.peers) > 1}, c.config.HealthTimeout, func(r Result) {
		p.probed, p.last, p.nextProbe = true, r.Outcome, c.now.Add(c.config.CheckInterval)
		if r.Outcome == OK {
			p.status, p.txID, p.askedAt = r.Status, r.TxID, asked
		}
		if r.Outcome == OK || r.Outcome == Failed || r.Outcome == Refused {
			p.rpc.heard, p.rpc.silent = c.now, false
		}
	})
}

// knock keeps probing a port, resting for pause after each answer.
func (c *Controller) knock(t *port, pause time.Duration) {
	if t.knock.busy() || !c.due(t.next) {
		return
	}
	t.next = c.now.Add(knockTimeout)
	c.start(&t.knock, Knock{t.address}, knockTimeout, func(r Result) {
		wasSilent := t.silent
		t.open, t.silent = r.Outcome == OK, r.Outcome != OK && r.Outcome != Refused
		if t.silent {
			return
		}
		t.heard, t.next = c.now, c.now.Add(pause)
		for _, p := range c.peers {
			// The old connection would wait out TCP's back-off before it noticed the host's return.
			if wasSilent && t == &p.rpc {
				c.cancel(&p.probe)
				p.last, p.nextProbe = Unknown, c.now
			}
		}
	})
}

// knockNow starts a fresh knock, whatever the last one is doing.
func (c *Controller) knockNow(t *port) {
	c.cancel(&t.knock)
	t.next = c.now
	c.knock(t, knockTimeout)
}

// pursue asks any other NameNode that still believes itself active to step
// down. The journal refuses its writes, but until then it serves stale reads.
func (c *Controller) pursue() {
	if g := &c.term.ghost; c.now.Before(g.until) && !g.pursuit.busy() && c.due(g.next) && c.confirmLock() {
		c.start(&g.pursuit, StepDown{g.address}, c.config.StepDownTimeout, func(r Result) {
			if g.next = c.now.Add(backoff); r.Outcome == OK || r.Outcome == Failed || r.Outcome == Refused {
				g.until = time.Time{}
			}
		})
	}
	for _, p := range c.peers {
		if !c.seenAs(p, ha.Active) || p.pursuit.busy() || !c.due(p.nextPursuit) || !c.confirmLock() {
			continue
		}
		c.warn("%s still says that it is active; asking it to step down", p.NameNode)
		c.start(&p.pursuit, StepDown{p.Address}, c.config.StepDownTimeout, func(r Result) {
			p.nextPursuit = c.now.Add(backoff)
			c.disbelieve(p)
			if r.Outcome == OK {
				c.record(Demoted, p.NameNode, "", reason{Replaced, c.config.Self + " is active"}, nil)
			}
		})
	}
}

// disbelieve forgets a peer's state, and any answer on its way, after we have acted to change it.
func (c *Controller) disbelieve(p *peer) {
	if p.last == OK {
		c.cancel(&p.probe)
		p.last, p.nextProbe = Unknown, c.now.Add(c.config.CheckInterval)
	}
}
