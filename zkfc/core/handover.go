package core

import (
	"slices"
	"time"

	"understudy/internal/ha"
)

// recheckTimeout is how long a NameNode that we believe unhealthy has to show that it is back.
const recheckTimeout = 500 * time.Millisecond

const noTarget = ". Cannot be failover target"

type handoverStage int

const (
	checkingSelf handoverStage = iota
	checkingJournal
	cedingStandbys
	cedingHolder
	awaitingPromotion
	rejoining
)

// handover is a graceful failover to the local NameNode.
type handover struct {
	requests []RequestID
	caller   string
	holder   Lock
	stage    handoverStage
	// The NameNode has until recheckBy to be found healthy.
	recheckBy, deadline time.Time
	failure             string
	// calls and asked have an entry for each peer.
	calls []call
	asked []bool
}

func (c *Controller) gracefulFailover(e GracefulFailover) {
	lock := c.election.view.Lock
	var refusal string
	switch {
	case c.handover != nil:
		c.handover.requests = append(c.handover.requests, e.Request)
		return
	case c.local.healthy() && c.ineligible() != "":
		refusal = c.ineligible() + noTarget
	case !c.election.connected:
		refusal = c.config.Self + "'s controller cannot reach ZooKeeper"
	case len(c.cession.requests) > 0:
		refusal = "a failover away from " + c.config.Self + " is in progress"
	case !lock.Held() && !c.paused():
		refusal = "No other node is currently active."
	case lock.Held() && lock.NameNode != c.config.Self && c.peer(lock.NameNode) == nil:
		refusal = "the lock is held for " + lock.NameNode + ", which is not in this controller's configuration"
	}
	if refusal != "" {
		c.emit(Reply{e.Request, refusal})
		return
	}
	c.say("%s asks for a graceful failover to %s", e.Caller, c.config.Self)
	h := &handover{requests: []RequestID{e.Request}, caller: e.Caller, holder: lock, calls: make([]call, len(c.peers)), asked: make([]bool, len(c.peers))}
	h.deadline = c.now.Add(2*c.config.StepDownTimeout + c.config.PromoteTimeout)
	if !c.local.healthy() {
		h.recheckBy, c.local.nextCheck = c.now.Add(recheckTimeout), c.now
	}
	c.handover, c.cession.until, c.election.abstainUntil = h, time.Time{}, time.Time{}
}

func (c *Controller) handoverFailed(why reason) {
	if h := c.handover; h != nil && h.failure == "" {
		h.failure = "Failed to become active: " + causeText[why.cause] + " (" + why.evidence + ")"
	}
}

func (c *Controller) serveHandover() {
	h := c.handover
	for h != nil && !slices.ContainsFunc(h.calls, func(k call) bool { return k.busy() }) {
		if h.stage == rejoining {
			for _, request := range h.requests {
				c.emit(Reply{request, h.failure})
			}
			c.handover = nil
			return
		}
		if h.stage == checkingSelf {
			if !c.local.healthy() && !c.due(h.recheckBy) {
				return
			}
			if h.stage++; c.ineligible() != "" {
				h.failure = c.ineligible() + noTarget
			} else if h.holder.NameNode == c.config.Self {
				h.stage = awaitingPromotion
			}
		}
		if c.judgeHandover(h) {
			// Waiting for these lets a failover straight back find everyone in the election.
			h.stage = rejoining
			c.askPeers(h, ha.Rejoin, func(i int) bool { return h.asked[i] })
			continue
		}
		switch h.stage {
		case checkingJournal:
			known, failure := c.checkJournal()
			if !known {
				return
			}
			if failure != "" {
				c.handoverFailed(reason{NoJournal, failure})
				continue
			}
			// The holder goes last, so that no other standby takes the lock meant for us.
			c.askPeers(h, 2*c.config.StepDownTimeout, func(i int) bool { return c.peers[i].NameNode != h.holder.NameNode })
		case cedingStandbys:
			c.askPeers(h, 2*c.config.StepDownTimeout, func(i int) bool { return c.peers[i].NameNode == h.holder.NameNode })
		case awaitingPromotion:
			return
		}
		h.stage++
	}
}

// judgeHandover reports whether the outcome is settled, and sets failure if it is bad.
func (c *Controller) judgeHandover(h *handover) bool {
	lock := c.election.view.Lock
	switch {
	case h.failure != "", c.term != nil && c.term.recorded && c.local.active():
	case c.ineligible() != "":
		h.failure = "Unable to become active: " + c.ineligible()
	case lock.Held() && lock.NameNode != h.holder.NameNode && lock.NameNode != c.config.Self:
		h.failure = "Unable to become active: " + lock.NameNode + " took the lock first"
	case c.due(h.deadline):
		h.failure = "Unable to become active in time; the controller's log says what it is waiting for"
	default:
		return false
	}
	return true
}

func (c *Controller) askPeers(h *handover, d time.Duration, which func(i int) bool) {
	for i, p := range c.peers {
		if !which(i) {
			continue
		}
		isHolder := p.NameNode == h.holder.NameNode
		timeout := 2 * c.config.StepDownTimeout
		if !isHolder {
			// The others must not use up the time for which the first have ceded.
			timeout /= 4
		}
		c.start(&h.calls[i], AskToCede{p.NameNode, d}, timeout, func(r Result) {
			h.asked[i] = r.Outcome != Refused && r.Outcome != NotSent
			switch {
			case r.Outcome == OK:
			case isHolder && d > 0:
				h.failure = p.NameNode + "'s controller did not cede: " + r.Detail
			default:
				// A standby's controller that is down cannot compete either.
				c.warn("cedeActive on %s's controller failed: %s", p.NameNode, r.Detail)
			}
		})
	}
}
