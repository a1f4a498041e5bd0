package sim

import (
	"slices"
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/core"
)

// nameNode is Hadoop's NameNode as the fact sheet has it: all HA calls share
// one monitor, a caller's timeout cancels nothing, and the last to be promoted owns the journal.
type nameNode struct {
	process core.ProcessID // counts its starts
	running bool
	state   ha.State
	epoch   int
	txID    int64
	// safeModeUntil is when a fresh standby becomes ready.
	safeModeUntil time.Duration

	sick, stopped, paused bool
	// busy is the call that holds the monitor, and waiting those that want it.
	busy    *haCall
	waiting []*haCall
	// excused says that it may be active beside another: it was "fenced" by a
	// command that did nothing, or its promotion outlived the lock. The journal alone stops it.
	excused bool
}

type haCall struct {
	to       ha.State // Initializing for a question
	withSick bool
	// holding is the lock under which a promotion was sent.
	holding int64
	reply   func(core.Result)
}

func (h *host) startNameNode() {
	if h.up && !h.nn.running {
		h.w.logf("%s starts", h.name)
		h.nn = nameNode{process: h.nn.process + 1, running: true, state: ha.Standby, safeModeUntil: h.w.now + h.w.upTo(2*time.Second)}
	}
}

func (h *host) killNameNode(why string) {
	nn := h.nn
	if !nn.running {
		return
	}
	h.w.logf("%s dies: %s", h.name, why)
	h.nn = nameNode{process: nn.process}
	h.tellController(core.ProcessChanged{Process: nn.process, State: core.Dead, Detail: why})
	h.tellController(core.LinkClosed{})
	if nn.busy != nil {
		nn.waiting = append(nn.waiting, nn.busy)
	}
	for _, call := range nn.waiting {
		call.reply(core.Result{Outcome: core.Unknown, Detail: "connection closed"})
	}
}

func (h *host) tellController(e core.Event) {
	if _, seen := e.(core.ProcessChanged); seen && h.blind {
		return
	}
	if c := h.controller; c != nil {
		// One goroutine reports on the process, so its reports keep their order.
		c.lastReport = max(c.lastReport, h.w.now+h.w.latency())
		h.w.after(c.lastReport-h.w.now, func() { c.deliver(e) })
	}
}

func (h *host) setStopped(stopped bool) {
	if h.nn.running && h.nn.stopped != stopped {
		h.nn.stopped = stopped
		state := core.Running
		if stopped {
			state = core.Stopped
		}
		h.tellController(core.ProcessChanged{Process: h.nn.process, State: state})
		h.work()
	}
}

func (nn *nameNode) frozen() bool { return nn.stopped || nn.paused }

// mayBeActive includes a promotion under way, which serves as soon as it ends.
func (nn *nameNode) mayBeActive() bool {
	return nn.state == ha.Active || nn.busy != nil && nn.busy.to == ha.Active
}

func (h *host) receive(call *haCall) {
	h.nn.waiting = append(h.nn.waiting, call)
	h.work()
}

func (h *host) work() {
	w, nn := h.w, &h.nn
	for nn.busy == nil && len(nn.waiting) > 0 && !nn.frozen() {
		// Java's monitors are not fair.
		i := w.rng.IntN(len(nn.waiting))
		call := nn.waiting[i]
		nn.waiting = slices.Delete(nn.waiting, i, i+1)
		switch {
		case call.to == ha.Initializing || call.to == nn.state:
			result := core.Result{TxID: nn.txID, Status: ha.Status{State: nn.state, Ready: nn.state != ha.Observer && w.now > nn.safeModeUntil}}
			if call.withSick && nn.sick {
				result.Outcome, result.Detail = core.Sick, "no space"
			}
			if !h.blind {
				result.Process = nn.process
			}
			call.reply(result)
		case nn.state == ha.Observer:
			call.reply(core.Result{Outcome: core.Failed, Detail: "an observer"})
		default:
			h.beginTransition(call)
		}
	}
}

func (h *host) beginTransition(call *haCall) {
	w, nn := h.w, &h.nn
	nn.busy = call
	if call.to == ha.Active {
		nn.excused = call.holding == 0 || call.holding != w.zk.holding
	}
	took := w.upTo(300 * time.Millisecond)
	if w.jitter && w.chance(0.15) {
		took = w.upTo(killPromotion * 5 / 4)
	}
	var finish func()
	finish = func() {
		switch {
		case nn.busy != call:
		case nn.frozen():
			w.after(w.upTo(time.Second), finish)
		case !w.linked(h.id, journalAt):
			h.killNameNode("no journal majority")
		case call.to == ha.Standby && nn.epoch != w.epoch:
			h.killNameNode("deposed")
		default:
			if call.to == ha.Active {
				w.epoch++
				w.promotions++
				nn.epoch = w.epoch
			}
			w.logf("%s is %v", h.name, call.to)
			nn.state, nn.busy = call.to, nil
			call.reply(core.Result{})
			h.work()
		}
	}
	w.after(took, finish)
}

// write is a client's write, which is how a deposed active finds out.
func (h *host) write() {
	switch w, nn := h.w, &h.nn; {
	case nn.state != ha.Active || nn.frozen() || nn.busy != nil || !w.linked(h.id, journalAt):
	case nn.epoch != w.epoch:
		h.killNameNode("deposed")
	default:
		w.committed++
	}
}

func (h *host) powerOff() {
	if h.up {
		h.w.logf("%s loses power", h.name)
		h.up = false
		h.stopController(false)
		h.killNameNode("power")
	}
}
