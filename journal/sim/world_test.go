package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"

	"understudy/internal/vfs"
	"understudy/journal/catchup"
	"understudy/journal/segment"
	"understudy/journal/store"
)

// world is one run. Everything in it follows from the seed.
type world struct {
	oracle
	rand    *rand.Rand
	nodes   []*node
	writers []*writer
	late    []func() // calls that their writers have given up on, still under way
	join    *join

	// Each run has its own weather.
	dropRate, faultRate, takeOverRate, wipeRate float64
	speeds                                      []float64 // by node

	event      int
	ioSteps    int
	blackoutAt int // every node loses power at this I/O step
	blackout   bool
	depth      int // of interleave
	healed     bool

	trace   []string
	tracing bool
	reached map[string]int
}

type join struct {
	*catchup.Join // nil until started
	node          *node
}

func newWorld(seed uint64) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 1)), reached: map[string]int{}}
	w.oracle = oracle{chosen: map[int64][]byte{}, ackedUpTo: map[int64]int64{}, segmentEnds: map[int64]int64{}, epochs: map[int64]bool{}}
	for i := range pick(w, 3, 3, 3, 5) {
		n := &node{world: w, id: i}
		n.newDisk()
		if err := n.journal.Format(identity, false); err != nil {
			w.violate("format: %v", err)
		}
		w.nodes = append(w.nodes, n)
	}
	w.ioSteps = 0
	w.dropRate, w.faultRate = pick(w, 0, 0.02, 0.1), pick(w, 0.005, 0.02, 0.06)
	w.takeOverRate, w.wipeRate = pick(w, 0.003, 0.02, 0.05), pick(w, 0, 0, 0.01)
	w.changeSpeeds()
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }
func (w *world) chance(p float64) bool     { return w.rand.Float64() < p }
func (w *world) majority() int             { return len(w.nodes)/2 + 1 }

func (w *world) tracef(format string, args ...any) {
	if w.tracing {
		w.trace = append(w.trace, fmt.Sprintf(format, args...))
	}
}

func (w *world) changeSpeeds() {
	w.speeds = nil
	for range w.nodes {
		w.speeds = append(w.speeds, pick(w, 1, 1, 0.5, 0.05))
	}
}

func (w *world) ioStep(op vfs.Op) error {
	if op.Mutates() && !w.healed {
		w.ioSteps++
		w.blackout = w.blackout || w.ioSteps == w.blackoutAt
	}
	if w.blackout {
		return vfs.ErrCrashed
	}
	return nil
}

// run has its faults, then heals everything and demands convergence.
func (w *world) run(events int) error {
	for range events {
		if w.step(); w.violation != nil {
			break
		}
	}
	if w.violation == nil {
		w.heal()
	}
	for _, wr := range w.writers {
		wr.stop()
	}
	return w.violation
}

func (w *world) step() {
	w.event++
	n := pick(w, w.nodes...)
	switch {
	case w.chance(w.takeOverRate) || !slices.ContainsFunc(w.writers, func(wr *writer) bool { return !wr.ended && wr.frozenTo <= w.event }):
		w.startWriter(1 + w.rand.IntN(8))
	case w.chance(w.faultRate):
		w.injectFault(n)
	case w.chance(w.wipeRate) && w.join == nil:
		w.wipe(n)
	case w.chance(0.1):
		w.background(n)
	default:
		w.deliver()
	}
	if w.blackout {
		w.blackout = false
		w.loseAllPower()
	}
	if n.disk.Crashed() && w.chance(0.3) {
		n.restart(w.chance(0.6))
	}
	w.checkPromise(n)
}

func (w *world) wipe(n *node) {
	w.tracef("%v is wiped", n)
	n.newDisk()
	w.join = &join{node: n}
}

func (w *world) loseAllPower() {
	w.reached["blackout"]++
	for _, n := range w.nodes {
		n.restart(true)
	}
}

func (w *world) injectFault(n *node) {
	switch w.rand.IntN(10) {
	case 0:
		w.loseAllPower()
	case 1, 2:
		n.restart(w.chance(0.5))
	case 3, 4, 5:
		n.fault = vfs.FailAt(1+w.rand.IntN(8), vfs.ErrCrashed)
	case 6:
		n.fault = vfs.FailAt(1+w.rand.IntN(8), pick(w, syscall.EIO, syscall.ENOSPC))
	case 7:
		w.tracef("%v fills up", n)
		n.disk.SetCapacity(1 + n.disk.Used() + w.rand.Int64N(10_000))
	case 8:
		w.tracef("%v is cut off", n)
		n.cutOff = true
	case 9:
		pick(w, w.writers...).stop()
	}
}

func (w *world) background(n *node) {
	switch w.rand.IntN(8) {
	case 0:
		n.cutOff = false
		n.disk.SetCapacity(0)
	case 1:
		_ = n.journal.DoChores() // faults fail it
	case 2:
		_ = catchup.Sync(context.Background(), n.journal, w.othersOf(n)) // likewise
		w.checkAllFinalized(n)
	case 3:
		w.tail()
	case 4:
		if len(w.late) > 0 {
			i := w.rand.IntN(len(w.late))
			deliver := w.late[i]
			w.late = slices.Delete(w.late, i, i+1)
			deliver()
		}
	case 5:
		if w.chance(0.3) {
			w.changeSpeeds()
		}
	default:
		w.stepJoin()
	}
}

func (w *world) othersOf(n *node) (others []catchup.Member) {
	for _, other := range w.nodes {
		if other != n {
			others = append(others, other)
		}
	}
	return others
}

func (w *world) stepJoin() {
	j := w.join
	if j == nil {
		return
	}
	if j.Join == nil {
		staging, err := store.NewStaging(j.node.disk, root, 0o700)
		if errors.Is(err, store.ErrFormatted) { // an earlier attempt got that far
			if _, err = j.node.journal.Identity(); err == nil {
				w.join = nil
			}
			return
		} else if err != nil {
			return
		}
		earlier := slices.Clone(w.writers)
		j.Join = &catchup.Join{Others: w.othersOf(j.node), Staging: staging, Copied: func(segment.Info, int64, int) {}, Quiet: func() bool {
			return !slices.ContainsFunc(earlier, func(wr *writer) bool { return wr.epoch == 0 && !wr.ended })
		}}
	}
	p, err := j.Step(context.Background())
	w.tracef("%v joins: %+v, %v", j.node, p, err)
	if err != nil || p.Stage == catchup.Joined {
		j.Staging.Close()
		j.Join = nil
	}
	if err == nil && p.Stage == catchup.Joined {
		w.reached["join"]++
		w.join = nil
	}
}

// interleave delivers a few calls in the middle of a download.
func (w *world) interleave() {
	if w.depth++; w.depth < 3 && !w.healed {
		for range pick(w, 0, 0, 2, 12) {
			w.deliver()
		}
	}
	w.depth--
}

// deliver takes the next call of one channel to its node. It reports whether there was any.
func (w *world) deliver() bool {
	var wr *writer
	var c *channel
	total := 0.0
	for _, candidate := range w.writers {
		for i, channel := range candidate.channels {
			if len(channel.queue) > 0 && !channel.busy && candidate.frozenTo <= w.event {
				if total += w.speeds[i]; w.chance(w.speeds[i] / total) {
					wr, c = candidate, channel
				}
			}
		}
	}
	if c == nil {
		return false
	}
	call := c.queue[0]
	c.queue, c.busy = c.queue[1:], true
	run, err := call.build(c)
	if err == nil {
		err = w.carry(c.node, func() error {
			err := run()
			w.tracef("writer %d (epoch %d) %s on %v: %v", wr.id, wr.epoch, call.name, c.node, err)
			w.checkPromise(c.node)
			return err
		})
	}
	c.busy = false
	call.reply(c, err)
	// The worst moment for a wipe: the node's promise is all that a stalled writer has.
	if call.name == "newEpoch" && err == nil && w.join == nil && w.depth == 0 && !w.healed && w.chance(5*w.wipeRate) {
		wr.frozenTo = w.event + w.rand.IntN(400)
		w.wipe(c.node)
	}
	if wr.ended && !w.healed && w.chance(0.3) {
		c.queue = nil // its process has exited
	}
	wr.resume()
	return true
}

// carry is the network: it may lose a request, delay it past its caller's patience, or lose the reply.
func (w *world) carry(n *node, run func() error) error {
	arrive := func() error {
		if err := n.up(); err != nil {
			return err
		}
		return run()
	}
	if !w.chance(w.dropRate) {
		return arrive()
	}
	switch w.rand.IntN(3) {
	case 0:
		w.late = append(w.late, func() { _ = arrive() })
	case 1:
		_ = arrive()
	}
	return errUnreachable
}

func (w *world) heal() {
	w.tracef("healing")
	w.healed, w.dropRate = true, 0
	for _, wr := range w.writers {
		wr.stop()
		for _, c := range wr.channels {
			c.queue = nil
		}
	}
	for _, n := range w.nodes {
		s := n.journal.Status()
		w.reached["torn tail"] += int(s.TornTails)
		w.reached["lagging batch"] += int(s.LaggingBatches)
		w.reached["synced segment"] += int(s.SegmentsSynced)
		n.cutOff = false
		n.disk.SetCapacity(0)
		n.restart(true)
	}
	// A join needs a roll after it began; the last writer then reaches every node.
	for range 3 {
		w.stepJoin()
		wr := w.startWriter(1)
		for w.deliver() {
		}
		if !wr.finished {
			w.violate("no progress: a writer failed with every node healthy")
		}
		w.stepJoin()
	}
	if w.join != nil {
		w.violate("no progress: %v has not joined", w.join.node)
	}
	for _, n := range w.nodes {
		if err := catchup.Sync(context.Background(), n.journal, w.othersOf(n)); err != nil {
			w.violate("no progress: %v cannot sync: %v", n, err)
		}
	}
	if w.violation == nil {
		w.checkConverged()
	}
}
