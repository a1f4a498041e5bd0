package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/core"
)

// decider is the shipped core, or the model of Java's controller.
type decider interface {
	Step(time.Time, core.Event) []core.Action
	Wake() time.Time
}

// controller plays the part of package zkfc's sockets and timers.
type controller struct {
	h       *host
	decider decider
	java    bool
	client  client

	// denied says that it cannot authenticate to its NameNode.
	denied       bool
	dead, paused bool
	inbox        []core.Event // what came while it was paused
	wakeAt       time.Duration
	lastReport   time.Duration
	// sawStop says that it has been told that its NameNode is stopped.
	sawStop    bool
	promotedAt time.Duration
	tookLockAt time.Duration
	calls      []core.Call // not yet answered or cancelled
	replies    map[core.RequestID]func(string)
}

func (h *host) startController() {
	if !h.up || h.controller != nil {
		return
	}
	w := h.w
	w.logf("%s's controller starts (Java: %v)", h.name, h.java)
	c := &controller{h: h, java: h.java, promotedAt: w.now, replies: map[core.RequestID]func(string){}}
	c.client.c, h.controller = c, c
	if config := w.config(h, strconv.FormatUint(w.seq, 10)); h.java {
		c.decider = &javaController{config: config, closeSession: c.closeSession}
	} else {
		c.decider = core.New(config, origin.Add(w.now))
	}
	c.deliver(core.Tick{})
}

func (h *host) stopController(clean bool) {
	if c := h.controller; c != nil {
		h.w.logf("%s's controller ends", h.name)
		if clean && !c.java && h.w.lockHolder() != h {
			c.closeSession()
		}
		c.dead, h.controller = true, nil
	}
}

func (c *controller) closeSession() {
	if s := c.client.session; s != nil && c.client.reachable() {
		c.h.w.endSession(s)
	}
	c.client.session, c.client.write = nil, nil
}

func (c *controller) running() bool { return !c.dead && !c.paused }

func (c *controller) resume() {
	inbox := c.inbox
	c.paused, c.inbox = false, nil
	// Its timers may well fire before it reads its sockets.
	c.deliver(core.Tick{})
	for _, e := range inbox {
		c.deliver(e)
	}
}

func (c *controller) deliver(e core.Event) {
	if c.dead {
		return
	}
	if c.paused {
		c.inbox = append(c.inbox, e)
		return
	}
	w := c.h.w
	if changed, ok := e.(core.ProcessChanged); ok {
		c.sawStop = changed.State == core.Stopped
	}
	for _, action := range c.decider.Step(origin.Add(w.now), e) {
		switch a := action.(type) {
		case core.Do:
			c.calls = append(c.calls, a.Call)
			c.perform(a)
		case core.Cancel:
			c.end(a.Call)
		case core.Write:
			if c.client.write != nil {
				w.violate("two writes at once")
			}
			c.client.write = &a
			c.client.work()
		case core.Reply:
			c.replies[a.Request](a.Err)
			delete(c.replies, a.Request)
		case core.Say:
			w.logf("%s says: %s", c.h.name, a.Text)
		case core.Record:
			if a.Kind == core.Promoted {
				w.records++
			}
			if w.trace != nil {
				w.logf("%s records: %s; %s", c.h.name, a.Summary(), core.Timeline(a.Phases))
			}
		}
	}
	if wake := c.decider.Wake().Sub(origin); wake <= w.now {
		w.violate("%s's controller asks to be woken at once", c.h.name)
	} else if c.wakeAt <= w.now || wake < c.wakeAt {
		c.wakeAt = wake
		w.after(wake-w.now, func() {
			if c.wakeAt == wake {
				c.deliver(core.Tick{})
			}
		})
	}
}

func (c *controller) end(call core.Call) bool {
	i := slices.Index(c.calls, call)
	if i >= 0 {
		c.calls = slices.Delete(c.calls, i, i+1)
	}
	return i >= 0
}

// errand is one call on its way.
type errand struct {
	c    *controller
	call core.Call
}

func (e errand) wanted() bool { return !e.c.dead && slices.Contains(e.c.calls, e.call) }

func (e errand) finish(r core.Result) {
	if e.c.end(e.call) {
		r.Call = e.call
		e.c.deliver(r)
	}
}

// visit runs serve at the other party and carries its answer back.
func (e errand) visit(party int, serve func(reply func(core.Result))) {
	w, home := e.c.h.w, e.c.h.id
	if w.firewall && !w.linked(home, party) {
		w.after(w.latency(), func() { e.finish(refused) })
		return
	}
	w.send(home, party, e.wanted, func() {
		serve(func(r core.Result) { w.send(party, home, e.wanted, func() { e.finish(r) }) })
	})
}

var refused = core.Result{Outcome: core.Refused, Detail: "connection refused"}

func (e errand) callNameNode(h *host, call haCall) {
	// A request belongs to a connection, and so to one process.
	process := h.nn.process
	e.visit(h.id, func(reply func(core.Result)) {
		if !h.nn.running || h.nn.process != process {
			reply(refused)
			return
		}
		call.reply = reply
		h.receive(&call)
	})
}

// turnedAway ends a call to the local NameNode with outcome, if we cannot authenticate to it.
func (c *controller) turnedAway(e errand, outcome core.Outcome) bool {
	denied := c.denied && c.h.nn.running
	if w := c.h.w; denied {
		w.after(w.latency(), func() { e.finish(core.Result{Outcome: outcome, Detail: "the ticket has expired"}) })
	}
	return denied
}

func (c *controller) perform(do core.Do) {
	h, w, e := c.h, c.h.w, errand{c, do.Call}
	switch t := do.Task.(type) {
	case core.CheckHealth:
		if c.turnedAway(e, core.Denied) {
			return
		}
		if h.nn.frozen() && w.chance(0.2) { // its accept queue is full
			w.after(w.upTo(100*time.Millisecond), func() { e.finish(core.Result{Outcome: core.NotSent, Detail: "connect timed out"}) })
			return
		}
		e.callNameNode(h, haCall{withSick: true})
	case core.Probe:
		e.callNameNode(w.host(t.NameNode), haCall{})
	case core.Demote:
		if !c.turnedAway(e, core.NotSent) {
			e.callNameNode(h, haCall{to: ha.Standby})
		}
	case core.Promote:
		c.promote(e, t)
	case core.StepDown:
		c.checkHoldsLock("asks " + t.Address + " to step down")
		e.callNameNode(w.host(t.Address), haCall{to: ha.Standby})
	case core.Fence:
		c.checkHoldsLock("fences " + t.NameNode)
		w.fences++
		c.fence(e, w.host(cmp.Or(t.MovedFrom, t.NameNode)), w.methods[t.Method])
	case core.Kill:
		c.checkKill()
		e.visit(h.id, func(reply func(core.Result)) {
			if h.nn.process == t.Process {
				h.killNameNode("killed by its controller")
			}
			reply(core.Result{})
		})
	case core.Knock:
		other := w.host(t.Address)
		e.visit(other.id, func(reply func(core.Result)) {
			if strings.HasSuffix(t.Address, "zkfc") && other.controller == nil || strings.HasSuffix(t.Address, "rpc") && !other.nn.running {
				reply(refused)
			} else {
				reply(core.Result{})
			}
		})
	case core.CheckJournal, core.ReadJournal:
		e.visit(journalAt, func(reply func(core.Result)) { reply(core.Result{TxID: w.committed}) })
	case core.AskToCede:
		other := w.host(t.NameNode)
		e.visit(other.id, func(reply func(core.Result)) {
			other.request(func(id core.RequestID) core.Event { return core.CedeActive{Request: id, For: t.For, Caller: h.name} }, reply)
		})
	default:
		panic(fmt.Sprintf("unknown task %T", t))
	}
}

func (h *host) request(event func(core.RequestID) core.Event, reply func(core.Result)) {
	c := h.controller
	if c == nil {
		reply(refused)
		return
	}
	h.w.seq++
	id := core.RequestID(h.w.seq)
	c.replies[id] = func(failure string) {
		if failure == "" {
			reply(core.Result{})
		} else {
			reply(core.Result{Outcome: core.Failed, Detail: failure})
		}
	}
	c.deliver(event(id))
}

func (c *controller) promote(e errand, t core.Promote) {
	h, w := c.h, c.h.w
	if !h.nn.running || t.Process != 0 && t.Process != h.nn.process {
		w.after(w.latency(), func() { e.finish(core.Result{Outcome: core.NotSent, Detail: "it has exited"}) })
		return
	}
	c.checkPromotion()
	c.promotedAt = w.now
	call := &haCall{to: ha.Active}
	if w.lockHolder() == h {
		call.holding = w.zk.holding
	}
	// The connection may break, which tells the controller nothing and stops nothing.
	breaks, process := w.jitter && w.chance(0.1), h.nn.process
	e.visit(h.id, func(reply func(core.Result)) {
		// Hadoop skips a call whose connection it has seen close.
		if c.dead && w.now-c.promotedAt > time.Second/2 {
			return
		}
		call.reply = reply
		if !h.nn.running || h.nn.process != process {
			call.reply(core.Result{Outcome: core.Unknown, Detail: "connection closed"})
			return
		}
		if h.receive(call); breaks && h.nn.busy == call {
			reply(core.Result{Outcome: core.Unknown, Detail: "connection reset"})
		}
	})
}

func (c *controller) fence(e errand, victim *host, m method) {
	w := c.h.w
	failed := core.Result{Outcome: core.Failed, Detail: "the method failed"}
	w.after(fenceTimeout, func() { e.finish(failed) })
	if m == sshfence {
		e.visit(victim.id, func(reply func(core.Result)) {
			victim.killNameNode("sshfence")
			reply(core.Result{})
		})
		return
	}
	w.after(w.latency(), func() {
		switch {
		case !e.wanted():
		case m == shellFlaky && w.faulty:
			e.finish(failed)
		case m == shellTrue:
			victim.nn.excused = true
			e.finish(core.Result{})
		default:
			victim.powerOff()
			e.finish(core.Result{})
		}
	})
}
