package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/core"
)

// tick is the grain of ZooKeeper's clock, and the pace of clients' writes.
const tick = 250 * time.Millisecond

var fencings = [][]method{
	{shellTrue}, {sshfence}, {sshfence}, {sshfence, shellTrue}, {powerOff}, {sshfence, powerOff}, {shellFlaky},
}

func newWorld(seed uint64, trace func(string)) *world {
	return &world{rng: rand.New(rand.NewPCG(seed, 1)), trace: trace, zk: zooKeeper{up: true, nodes: map[string]znode{}}}
}

func (w *world) addHost() *host {
	h := &host{w: w, id: len(w.hosts), name: fmt.Sprint("nn", len(w.hosts)), up: true}
	w.hosts = append(w.hosts, h)
	return h
}

// start runs ZooKeeper's clock, every host, and unless idle the clients.
func (w *world) start(idle bool) {
	var beat func()
	beat = func() {
		w.tickZooKeeper()
		for _, h := range w.hosts {
			if !idle {
				h.write()
			}
		}
		w.after(tick, beat)
	}
	beat()
	w.restartAll(nil)
}

// simulate runs one seed, and returns the world as it ended.
func simulate(seed uint64, trace func(string)) *world {
	w := newWorld(seed, trace)
	w.methods = fencings[w.rng.IntN(len(fencings))]
	w.healthTimeout = []time.Duration{2 * time.Second, 6 * time.Second}[w.rng.IntN(2)]
	benign, mixed, idle := w.chance(0.15), w.chance(0.35), w.chance(0.3)
	for range []int{2, 2, 2, 2, 2, 3, 3, 3, 4, 5}[w.rng.IntN(10)] {
		h := w.addHost()
		h.blind, h.java = w.chance(0.15), mixed && !benign && h.id > 0 && w.chance(0.6)
	}
	w.logf("methods %v, health timeout %v, benign %v, idle %v", w.methods, w.healthTimeout, benign, idle)
	w.start(idle)

	if benign {
		w.rideOut()
		return w
	}
	w.faulty, w.jitter, w.firewall = true, w.chance(0.6), w.chance(0.15)
	w.runFor(w.upTo(3 * time.Second))
	for range 1 + w.rng.IntN(8) {
		w.fault(mixed)
		// Half of the faults land within the steps that the last one set off.
		w.runFor(w.upTo([]time.Duration{20 * time.Millisecond, 400 * time.Millisecond, 3 * time.Second, 6 * time.Second}[w.rng.IntN(4)]))
	}
	w.heal()
	return w
}

// restartAll is every host's supervisor.
func (w *world) restartAll(except *host) {
	for _, h := range w.hosts {
		if h != except {
			h.up = true
			h.startNameNode()
			h.startController()
		}
	}
}

// target prefers the lock holder, where faults matter most.
func (w *world) target() *host {
	if holder := w.lockHolder(); holder != nil && w.chance(0.65) {
		return holder
	}
	return w.hosts[w.rng.IntN(len(w.hosts))]
}

func (w *world) during(d time.Duration, what string, set func(on bool)) {
	w.logf("FAULT: %s for %v", what, d)
	set(true)
	w.after(d, func() { set(false) })
}

func (w *world) pauseNameNode(h *host, d time.Duration) {
	w.during(d, h.name+" is paused", func(on bool) {
		h.nn.paused = on && h.nn.running
		h.work()
	})
}

func (w *world) pauseController(h *host, d time.Duration) {
	if c := h.controller; c != nil {
		w.during(d, h.name+"'s controller is paused", func(on bool) {
			if c.paused = on; !on {
				c.resume()
			}
		})
	}
}

func (w *world) isolate(h *host, d time.Duration) {
	w.during(d, h.name+" is cut off", func(on bool) {
		for party := range w.cut {
			if party != h.id {
				w.cut[h.id][party], w.cut[party][h.id] = on, on
			}
		}
	})
}

func (w *world) stopZooKeeper(d time.Duration) {
	w.during(d, "ZooKeeper is down", func(on bool) { w.zk.up = !on })
}

func (w *world) fault(mixed bool) {
	h, d := w.target(), w.upTo(3*sessionTimeout)
	later := func(run func()) {
		w.after(d, func() {
			if w.faulty {
				run()
			}
		})
	}
	switch w.rng.IntN(18) {
	case 0, 1:
		h.killNameNode("FAULT")
		d /= 3
		later(h.startNameNode)
	case 2:
		w.pauseNameNode(h, d)
	case 3:
		w.during(d, h.name+" is stopped", h.setStopped)
	case 4:
		w.during(d, h.name+" is sick", func(on bool) { h.nn.sick = on })
	case 5:
		h.stopController(w.chance(0.5))
		h.java = mixed && w.chance(0.4)
		d /= 2
		later(h.startController)
	case 6:
		w.pauseController(h, d)
	case 7:
		h.powerOff()
		if w.chance(0.5) {
			w.confirmFenced()
			d /= 4
		}
		later(func() { w.restartAll(nil) })
	case 8:
		w.isolate(h, d)
	case 9:
		w.during(d, h.name+" is cut from ZooKeeper", func(on bool) { w.cut[h.id][zooKeeperAt] = on })
	case 10:
		if other := w.target(); other != h {
			w.during(d, "nothing gets from "+h.name+" to "+other.name, func(on bool) { w.cut[h.id][other.id] = on })
		}
	case 11:
		w.stopZooKeeper(d)
	case 12:
		w.during(2*d, "the journal is down", func(on bool) {
			if !on {
				w.journalDownSince = 0
			} else if w.journalDownSince == 0 {
				w.journalDownSince = w.now
			}
		})
	case 13, 14:
		to := w.hosts[w.rng.IntN(len(w.hosts))]
		w.logf("FAULT: a graceful failover to %s", to.name)
		to.request(func(id core.RequestID) core.Event { return core.GracefulFailover{Request: id} }, func(r core.Result) {
			w.logf("the failover to %s ends: %q", to.name, r.Detail)
		})
	case 15:
		to := []ha.State{ha.Standby, ha.Active}[w.rng.IntN(2)]
		w.logf("FAULT: %s is made %v by hand", h.name, to)
		if h.nn.running {
			h.receive(&haCall{to: to, reply: func(core.Result) {}})
		}
	case 16:
		if h.id >= 2 && h.nn.running && !h.nn.mayBeActive() {
			w.logf("FAULT: %s is made an observer", h.name)
			h.nn.state = ha.Observer
		}
	case 17:
		w.hold([]string{"", w.hosts[w.rng.IntN(len(w.hosts))].name}[w.rng.IntN(2)], 3*d)
	}
}

// confirmFenced is an operator who vouches for a host that has no power.
func (w *world) confirmFenced() {
	view := w.view(nil)
	if crumb := view.Breadcrumb; w.zk.up && crumb.Exists() && !w.host(crumb.NameNode).up && view.Proof() != core.OperatorProof {
		w.multi(nil, "an operator", view.AtBreadcrumb(core.Check),
			view.PutNote(core.Note{NameNode: crumb.NameNode, Breadcrumb: crumb.Mzxid, Cause: core.ConfirmedByOp, Proof: core.OperatorProof}))
	}
}

// heal ends the faults, but may leave one host broken for good.
func (w *world) heal() {
	w.logf("HEALING")
	w.faulty, w.jitter = false, false
	var lost *host
	// Java's controller needs a method that works on a lost host; ours can be told.
	ours := !slices.ContainsFunc(w.hosts, func(h *host) bool { return h.java })
	if w.chance(0.5) && (ours || !slices.Equal(w.methods, []method{sshfence})) {
		lost = w.target()
	}
	breakage := w.rng.IntN(3)
	if lost != nil && breakage == 2 && !ours {
		breakage = 0 // only ours pursues an active that has no controller
	}
	start := w.now
	active := w.settle(func() {
		w.restartAll(lost)
		if lost != nil {
			switch breakage {
			case 0:
				lost.powerOff()
			case 1:
				lost.nn.paused = lost.nn.running
				// Fencing may be all that ends it.
				if w.now-start > 30*time.Second {
					lost.killNameNode("the hang ends")
				}
			case 2:
				lost.stopController(false)
			}
			w.confirmFenced()
		}
		// The standbys have even an idle active roll its edits now and then. One
		// that is deposed may not wait for that, unless nobody else can reach it.
		if holder := w.lockHolder(); holder != nil && w.now-start > 20*time.Second {
			holder.write()
		}
	})
	if active != nil {
		w.logf("%s is the sole active", active.name)
	}
}

// rideOut is guarantee 4: these faults, one at a time, must change nothing.
func (w *world) rideOut() {
	active := w.settle(func() {})
	if active == nil {
		return
	}
	process := active.nn.process
	for range 1 + w.rng.IntN(4) {
		h, d := w.target(), w.upTo(sessionTimeout*2/3)
		switch w.rng.IntN(7) {
		case 0:
			d = w.upTo(w.healthTimeout * 9 / 10)
			w.pauseNameNode(h, d)
		case 1:
			w.isolate(h, d)
		case 2:
			d *= 5
			w.stopZooKeeper(d)
		case 3:
			h.stopController(w.chance(0.5))
			w.after(d, h.startController)
		case 4:
			w.pauseController(h, d)
		case 5:
			d = w.upTo(killStopped * 9 / 10)
			w.during(d, h.name+" is stopped", h.setStopped)
		case 6:
			// The whole machine stands still, as in a migration, with a health check in flight.
			d = min(d, w.healthTimeout)
			w.pauseNameNode(h, time.Second+d)
			w.runFor(time.Second)
			w.pauseController(h, d)
		}
		w.runFor(d + 2*time.Second)
	}
	if w.promotions != 1 || w.soleActive() != active || active.nn.process != process {
		w.violate("a false failover")
	}
	if w.records != 1 {
		w.violate("%d records of one promotion", w.records)
	}
}
