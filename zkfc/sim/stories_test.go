package sim

import (
	"testing"
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/core"
)

// These are the choices that no guarantee settles, each told under many seeds.
func TestStories(t *testing.T) {
	expect := func(w *world, want *host, within time.Duration) {
		w.runFor(within)
		if w.soleActive() != want {
			w.violate("%s is not the sole active after %v", want.name, within)
		}
	}
	failOver := func(to *host) {
		to.request(func(id core.RequestID) core.Event { return core.GracefulFailover{Request: id} }, func(core.Result) {})
	}
	moveBreadcrumb := func(w *world, nameNode, from string) {
		crumb := w.zk.nodes[core.BreadcrumbNode]
		crumb.nameNode, crumb.movedFrom = nameNode, from
		w.zk.nodes[core.BreadcrumbNode] = crumb
	}
	for _, story := range []struct {
		name    string
		methods []method
		tell    func(w *world, active, second, third *host)
	}{
		{"a ready standby goes first", []method{sshfence}, func(w *world, active, second, third *host) {
			second.nn.safeModeUntil = time.Hour
			w.runFor(2 * time.Second)
			active.killNameNode("story")
			expect(w, third, time.Second/2)
		}},
		{"a caught-up standby goes first", []method{sshfence}, func(w *world, active, second, third *host) {
			third.nn.txID = 1_000_000
			w.runFor(2 * time.Second)
			active.killNameNode("story")
			expect(w, third, time.Second/2)
		}},
		{"an unready standby is better than none", []method{sshfence}, func(w *world, active, second, third *host) {
			second.nn.safeModeUntil = time.Hour
			third.stopController(true)
			w.runFor(2 * time.Second)
			active.killNameNode("story")
			expect(w, second, 3*time.Second)
		}},
		{"a lost host costs one session timeout, even with sshfence first", []method{sshfence, shellTrue}, func(w *world, active, second, third *host) {
			third.nn.state = ha.Observer
			w.runFor(2 * time.Second)
			active.powerOff()
			expect(w, second, sessionTimeout+2*tick+time.Second/2)
		}},
		{"a stopped NameNode that nobody could replace is not killed", []method{sshfence}, func(w *world, active, second, third *host) {
			second.stopController(true)
			third.nn.safeModeUntil = time.Hour
			w.runFor(2 * time.Second)
			active.setStopped(true)
			w.runFor(w.healthTimeout * 3 / 2)
			active.setStopped(false)
			expect(w, active, time.Second)
		}},
		{"a controller that keeps pausing still finds a hang", []method{sshfence}, func(w *world, active, second, third *host) {
			third.nn.state, active.nn.paused = ha.Observer, true
			for range 8 {
				w.pauseController(active, 1600*time.Millisecond)
				w.runFor(4 * time.Second)
			}
			expect(w, second, 0)
		}},
		{"an old certificate gets no restarted NameNode killed", []method{sshfence}, func(w *world, active, second, third *host) {
			second.killNameNode("shutdown")
			third.killNameNode("shutdown")
			active.killNameNode("shutdown")
			w.runFor(time.Second)
			for _, h := range w.hosts {
				h.stopController(true)
				h.startNameNode()
			}
			w.runFor(3 * time.Second)
			second.startController()
			if expect(w, second, 2*time.Second); w.fences > 0 {
				w.violate("a NameNode that would have stepped down was fenced")
			}
		}},
		{"a NameNode that has left its old address blocks nothing", []method{sshfence}, func(w *world, active, second, third *host) {
			third.killNameNode("it has moved")
			active.stopController(false)
			moveBreadcrumb(w, active.name, third.name+":rpc")
			if expect(w, second, 2*sessionTimeout); w.fences > 0 {
				w.violate("a NameNode that stepped down was fenced")
			}
		}},
		{"one that is hung at its old address is fenced there", []method{sshfence}, func(w *world, active, second, third *host) {
			third.nn.state, active.nn.paused = ha.Observer, true
			active.stopController(false)
			moveBreadcrumb(w, second.name, active.name+":rpc")
			expect(w, second, 3*sessionTimeout)
		}},
		{"an avoided standby is neither chosen nor waited for", []method{sshfence}, func(w *world, active, second, third *host) {
			second.nn.txID, third.nn.safeModeUntil = 1_000_000, time.Hour
			w.hold(second.name, time.Hour)
			w.runFor(2 * time.Second)
			active.killNameNode("story")
			expect(w, third, time.Second/2)
		}},
		{"an avoided active stays, and nobody can fail over to an avoided standby", []method{sshfence}, func(w *world, active, second, _ *host) {
			w.hold(active.name, time.Hour)
			w.hold(second.name, time.Hour)
			w.runFor(time.Second)
			active.stopController(false)
			w.runFor(time.Second)
			active.startController()
			failOver(second)
			expect(w, active, 2*sessionTimeout)
		}},
		{"a pause holds a failover back until it expires", []method{sshfence}, func(w *world, active, second, third *host) {
			third.nn.state = ha.Observer
			w.hold("", time.Minute)
			w.runFor(time.Second)
			active.killNameNode("story")
			if w.runFor(58 * time.Second); w.promotions != 1 || w.lockHolder() != nil {
				w.violate("a failover during a pause")
			}
			expect(w, second, 3*time.Second/2)
		}},
		{"a pause spares a stopped active, which then resumes", []method{sshfence}, func(w *world, active, _, _ *host) {
			w.hold("", time.Hour)
			w.runFor(time.Second)
			active.setStopped(true)
			w.runFor(time.Minute)
			active.setStopped(false)
			expect(w, active, 3*time.Second)
		}},
		{"a pause lets the last active return, and an operator fail over", []method{sshfence}, func(w *world, active, second, third *host) {
			w.hold("", time.Hour)
			w.runFor(time.Second)
			active.killNameNode("story")
			w.runFor(5 * time.Second)
			active.startNameNode()
			expect(w, active, 10*time.Second)
			failOver(second)
			expect(w, second, 2*time.Second)
			second.killNameNode("story")
			w.runFor(5 * time.Second)
			failOver(third)
			expect(w, third, 2*time.Second)
		}},
		{"credentials that fail cost a live active nothing, and hide no death", []method{sshfence}, func(w *world, active, second, third *host) {
			third.nn.state, active.controller.denied = ha.Observer, true
			expect(w, active, 5*w.healthTimeout)
			active.killNameNode("story")
			expect(w, second, time.Second/2)
		}},
		{"a deposed active whose controller cannot ask it stays out of the election", []method{sshfence}, func(w *world, active, second, third *host) {
			third.nn.safeModeUntil, active.controller.denied = time.Hour, true
			w.runFor(2 * time.Second)
			failOver(second)
			expect(w, second, 5*time.Second)
			second.killNameNode("story")
			expect(w, third, 3*time.Second)
		}},
		{"a NameNode that has just restarted can be failed over to", []method{sshfence}, func(w *world, _, second, _ *host) {
			second.killNameNode("restart")
			w.runFor(100 * time.Millisecond)
			second.startNameNode()
			second.nn.state, second.nn.safeModeUntil = ha.Standby, 0
			failOver(second)
			expect(w, second, 2*time.Second)
		}},
		{"a second controller with the same id takes the lock only once", []method{sshfence}, func(w *world, active, _, _ *host) {
			first := active.controller
			active.controller = nil
			active.startController()
			for range 100 {
				w.runFor(50 * time.Millisecond)
				first.client.tick()
				first.client.changed()
			}
			if expect(w, active, 0); w.zk.nodes[core.LockNode].owner.c == first || w.zk.zxid > 20 {
				w.violate("the two fought over the lock")
			}
		}},
	} {
		t.Run(story.name, func(t *testing.T) {
			for seed := range uint64(50) {
				w := newWorld(seed, nil)
				if *trace {
					w.trace = func(line string) { t.Log(line) }
				}
				w.methods, w.healthTimeout = story.methods, 6*time.Second
				for range 3 {
					w.addHost()
				}
				w.start(true)
				active := w.settle(func() {})
				if story.tell(w, active, w.hosts[(active.id+1)%3], w.hosts[(active.id+2)%3]); w.violation != "" {
					t.Fatalf("seed %d: %s", seed, w.violation)
				}
			}
		})
	}
}
