// Package sim runs the shipped ZAB, storage and tree code as a whole ensemble on a
// simulated clock, network and disks. One seed decides the ensemble, its load and
// its faults. Safety is checked at every step, and progress once the faults end.
package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"understudy/zkserver/config"
	"understudy/zkserver/zab"
)

const (
	chaosTime = 5 * time.Second
	// settleTime bounds recovery after the last fault has been healed.
	settleTime = 20 * time.Second
	maxEvents  = 2_000_000

	heartbeat   = 150 * time.Millisecond
	syncTimeout = 500 * time.Millisecond
	initTimeout = 1500 * time.Millisecond
)

// Marks counts the rare things that a run reached, by name.
type Marks map[string]int

// world is one run.
type world struct {
	rand  *rand.Rand
	trace io.Writer
	marks Marks

	now    time.Duration
	events eventQueue
	serial int
	calm   bool // the faults have ended

	// Each seed has its own mix, since some bugs hide when everything happens at once.
	settings           zab.Config
	compression        string
	logDir             string
	netDelay, diskTime time.Duration
	thinkTime          time.Duration
	faultGap           time.Duration
	faults             []func()
	ambushOdds         float64

	members []*member
	oracle  *oracle
	// amnesiac is the member whose files were harmed, until it has caught up. ZAB
	// survives the loss of a minority's disks, so there is one at a time.
	amnesiac *member
	sessions int64
}

// violation is the panic that ends a run.
type violation string

func fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

// Run simulates one seed, adding to marks. It tells the story to trace, if that is not nil.
func Run(seed uint64, marks Marks, trace io.Writer) (err error) {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0x5eed)), marks: marks, trace: trace}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("seed %d at %v: %s", seed, w.now, r)
		default:
			err = fmt.Errorf("seed %d at %v: panic: %v\n%s", seed, w.now, r, debug.Stack())
		}
	}()
	w.build()
	w.after(w.about(w.faultGap), w.injectFault)
	w.runUntil(chaosTime, func() bool { return false })
	w.heal()
	if !w.runUntil(chaosTime+settleTime, w.settled) {
		fail("no progress after the faults ended: %s", w.describe())
	}
	// Whatever the ensemble now shows must also be on its disks.
	w.blackout()
	w.heal()
	if !w.runUntil(w.now+settleTime, w.settled) {
		fail("no progress after a power loss: %s", w.describe())
	}
	marks["transactions"] += len(w.oracle.history)
	return nil
}

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// about returns a duration with a long tail.
func (w *world) about(mean time.Duration) time.Duration {
	if w.chance(0.03) && !w.calm {
		mean *= 10
	}
	return min(time.Duration(w.rand.ExpFloat64()*float64(mean)), 3*time.Second)
}

func (w *world) build() {
	const ms = time.Millisecond
	w.oracle = newOracle()
	w.netDelay, w.diskTime = pick(w, ms/10, ms, 8*ms), pick(w, ms/10, 2*ms, 15*ms)
	w.thinkTime, w.faultGap = pick(w, 100*ms, 250*ms, 900*ms), pick(w, 100*ms, 250*ms, 600*ms)
	w.ambushOdds = pick(w, 0, 0.05, 0.15, 0.3)
	w.logDir = pick(w, dataDir, "/log")
	if w.chance(0.03) {
		w.compression = pick(w, "gz", "snappy")
	}
	w.settings = zab.Config{
		Heartbeat: heartbeat, SyncTimeout: syncTimeout, InitTimeout: initTimeout,
		SnapCount: pick(w, 8, 30, 1000), CacheCount: pick(w, 0, 5, 1000), MaxCounter: pick[uint32](w, 0, 0, 0, 25),
	}

	voters := pick(w, 0, 1, 2, 3, 3, 3, 3, 3, 3, 3, 4, 5, 5)
	observers := min(voters, pick(w, 0, 0, 1, 2))
	w.settings.Reconfig = voters > 0 && w.chance(0.25)
	var initial config.Membership
	for i := range voters + observers {
		initial = initial.With(server(int64(i+1), i >= voters))
	}
	w.oracle.fewestVoters = voters
	for range max(1, len(initial.Servers)) {
		w.addMember(initial)
	}
	if w.settings.Reconfig && len(w.members) < 6 {
		// As with stock, a joiner starts with the membership plus itself.
		w.addMember(initial.With(server(int64(len(w.members)+1), w.chance(0.5))))
	}
	for _, m := range w.members {
		w.after(w.about(pick(w, ms, ms, ms, 500*ms)), m.start)
	}
	w.chooseFaults()
}

func server(id int64, observer bool) config.Server {
	return config.Server{ID: id, Host: fmt.Sprint("zk", id), QuorumPort: 2888, ElectionPort: 3888, Observer: observer}
}

// settled reports whether every member serves, holds the whole history, and has
// had a write answered since the faults ended.
func (w *world) settled() bool {
	for _, m := range w.members {
		if p := m.process; p == nil || !p.role.Serving() || !p.client.satisfied() || p.tree.Zxid() != w.oracle.last() {
			return false
		}
	}
	return true
}

func (w *world) describe() (text string) {
	for _, m := range w.members {
		if p := m.process; p == nil {
			text += fmt.Sprintf("\n\tserver %d is down", m.id)
		} else {
			var s zab.Status
			p.node.Status(&s)
			text += fmt.Sprintf("\n\tserver %d: %v, epoch %d, applied %#x of %#x, %d unanswered; %s",
				m.id, s.Mode, s.Epoch, s.Applied, s.Logged, len(p.client.unanswered), s.Waiting)
		}
	}
	return text
}

func (w *world) mark(name string) { w.marks[name]++ }

func (w *world) tell(who int64, format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%12v %d: %s\n", w.now.Round(time.Microsecond), who, fmt.Sprintf(format, args...))
	}
}

func (w *world) after(d time.Duration, do func()) {
	w.serial++
	heap.Push(&w.events, &event{w.now + d, w.serial, do})
}

func (w *world) runUntil(end time.Duration, done func() bool) bool {
	for len(w.events) > 0 && w.events[0].at <= end {
		e := heap.Pop(&w.events).(*event)
		w.now = e.at
		if e.do(); done() {
			return true
		}
		if w.serial > maxEvents {
			fail("the members are spinning: %s", w.describe())
		}
	}
	w.now = end
	return false
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(*event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *eventQueue) Pop() any {
	e := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return e
}
