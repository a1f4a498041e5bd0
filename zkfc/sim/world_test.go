package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"understudy/zkfc/core"
)

// The timers are shorter than the defaults, so that a run is short, and in the same order.
const (
	sessionTimeout  = 4 * time.Second
	stepDownTimeout = 2 * time.Second
	fenceTimeout    = 5 * time.Second
	promoteTimeout  = 3 * time.Second
	killPromotion   = 12 * time.Second
	killStopped     = 2 * time.Second
)

var origin = time.Unix(1e9, 0)

type method int

const (
	sshfence   method = iota // kills the NameNode, if its host can be reached
	powerOff                 // a shell command that always works
	shellTrue                // a shell command that does nothing, and succeeds
	shellFlaky               // powerOff, but failing while the faults last
)

// The parties to the network besides the hosts, which are numbered from 0.
const (
	maxHosts    = 5
	zooKeeperAt = maxHosts
	journalAt   = maxHosts + 1
)

type event struct {
	at  time.Duration
	seq uint64
	run func()
}

func (e event) before(other event) bool {
	return e.at < other.at || e.at == other.at && e.seq < other.seq
}

type world struct {
	rng   *rand.Rand
	now   time.Duration
	queue []event // a heap
	seq   uint64
	trace func(string)

	hosts         []*host
	methods       []method
	healthTimeout time.Duration
	// cut[a][b] says that nothing gets from a to b. TCP needs both ways.
	cut [maxHosts + 2][maxHosts + 2]bool
	// firewall makes a cut refuse connections instead of dropping them.
	firewall bool
	// jitter lets a few messages take seconds.
	jitter, faulty bool

	zk               zooKeeper
	epoch            int
	journalDownSince time.Duration // zero while a majority is up
	committed        int64

	promotions, records, fences int
	violation                   string
}

type host struct {
	w    *world
	id   int
	name string
	// up is false while it has no power.
	up bool
	// blind says that its controller cannot see the NameNode's process.
	blind      bool
	java       bool
	nn         nameNode
	controller *controller // nil when not running
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		w.trace(fmt.Sprintf("%9.4f ", w.now.Seconds()) + fmt.Sprintf(format, args...))
	}
}

func (w *world) violate(format string, args ...any) {
	if w.violation == "" {
		w.violation = fmt.Sprintf(format, args...)
		w.logf("VIOLATION: %s", w.violation)
	}
}

func (w *world) chance(p float64) bool { return w.rng.Float64() < p }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.rng.Int64N(int64(limit))) + 1
}

func (w *world) latency() time.Duration {
	if w.jitter && w.chance(0.03) {
		return w.upTo(3 * time.Second)
	}
	return w.upTo(2 * time.Millisecond)
}

func (w *world) after(d time.Duration, run func()) {
	w.seq++
	q := append(w.queue, event{w.now + d, w.seq, run})
	for i := len(q) - 1; i > 0 && q[i].before(q[(i-1)/2]); i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
	w.queue = q
}

func (w *world) pop() event {
	q := w.queue
	first := q[0]
	q[0], q = q[len(q)-1], q[:len(q)-1]
	for i := 0; 2*i+1 < len(q); {
		child := 2*i + 1
		if child+1 < len(q) && q[child+1].before(q[child]) {
			child++
		}
		if !q[child].before(q[i]) {
			break
		}
		q[i], q[child], i = q[child], q[i], child
	}
	w.queue = q
	return first
}

func (w *world) runFor(d time.Duration) {
	end := w.now + d
	for len(w.queue) > 0 && w.queue[0].at <= end && w.violation == "" {
		e := w.pop()
		w.now = e.at
		e.run()
	}
	w.now = end
}

func (w *world) alive(party int) bool {
	switch party {
	case zooKeeperAt:
		return w.zk.up
	case journalAt:
		return w.journalDownSince == 0
	}
	return w.hosts[party].up
}

func (w *world) flows(from, to int) bool { return !w.cut[from][to] && w.alive(from) && w.alive(to) }

func (w *world) linked(a, b int) bool { return w.flows(a, b) && w.flows(b, a) }

// send delivers once the way is open, as TCP would, unless wanted turns false while it is blocked.
func (w *world) send(from, to int, wanted func() bool, deliver func()) {
	var try func()
	try = func() {
		if w.flows(from, to) {
			deliver()
		} else if wanted() {
			w.after(w.upTo(time.Second), try)
		}
	}
	w.after(w.latency(), try)
}

func (w *world) host(name string) *host {
	id, _ := strconv.Atoi(name[2:3])
	return w.hosts[id]
}

func (w *world) config(h *host, token string) core.Config {
	config := core.Config{
		Self: h.name, Token: token, Journal: true,
		CheckInterval: time.Second, RetryInterval: time.Second, HealthTimeout: w.healthTimeout,
		StepDownTimeout: stepDownTimeout, PromoteTimeout: promoteTimeout,
		KillPromotionAfter: killPromotion, KillStoppedAfter: killStopped,
	}
	for _, other := range w.hosts {
		peer := core.Peer{NameNode: other.name, Address: other.name + ":rpc", Controller: other.name + ":zkfc"}
		for _, m := range w.methods {
			if m == sshfence {
				peer.Methods = append(peer.Methods, core.Method{Name: "sshfence", SSHAddress: other.name + ":ssh"})
			} else {
				peer.Methods = append(peer.Methods, core.Method{Name: "shell"})
			}
		}
		if other == h {
			config.Methods = peer.Methods
		} else {
			config.Peers = append(config.Peers, peer)
		}
	}
	return config
}
