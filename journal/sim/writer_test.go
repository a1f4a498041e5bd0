package sim

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"

	"understudy/journal/segment"
	"understudy/journal/store"
)

const (
	opStartSegment = 24
	opEdit         = 3
)

// writer models a NameNode's QuorumJournalManager. It runs as a coroutine that
// yields whenever it waits for a quorum.
type writer struct {
	world    *world
	id       int
	channels []*channel
	resume   func() (struct{}, bool)
	stop     func()
	yield    func(struct{}) bool

	epoch     int64 // 0 until a majority has promised it
	committed int64
	next      int64 // the txid to write
	ended     bool
	frozenTo  int  // its calls wait until this event
	finished  bool // ended with all its work done
}

// A channel carries one writer's calls to one node, one at a time.
type channel struct {
	node      *node
	queue     []call
	busy      bool
	serial    int64
	outOfSync bool
}

// A call is built when its turn comes, and returns what to run on the node.
type call struct {
	name  string
	build func(c *channel) (run func() error, err error)
	reply func(c *channel, err error)
}

var errOutOfSync = errors.New("journal disabled until next roll")

func (w *world) startWriter(segments int) *writer {
	wr := &writer{world: w, id: len(w.writers), committed: store.NoTxid}
	for _, n := range w.nodes {
		wr.channels = append(wr.channels, &channel{node: n})
	}
	wr.resume, wr.stop = iter.Pull(func(yield func(struct{}) bool) {
		wr.yield = yield
		wr.finished = wr.takeOver() && wr.write(segments)
		wr.ended = true
		w.tracef("writer %d ends, finished %v", wr.id, wr.finished)
	})
	w.writers = append(w.writers, wr)
	wr.resume()
	return wr
}

// quorum sends a call to every node, and returns the answers that are in when a
// majority has succeeded, or nothing once that cannot happen.
func quorum[T any](wr *writer, name string, build func(c *channel) (func() (T, error), error)) (answers []answer[T]) {
	var all []answer[T]
	failures := 0
	for _, c := range wr.channels {
		var value T
		c.queue = append(c.queue, call{
			name: name,
			build: func(c *channel) (func() error, error) {
				run, err := build(c)
				return func() (err error) { value, err = run(); return err }, err
			},
			reply: func(c *channel, err error) {
				switch {
				case err != nil:
					failures++
					c.outOfSync = c.outOfSync || name == "journal"
				default:
					all = append(all, answer[T]{c.node, value})
					c.outOfSync = c.outOfSync && name != "start"
				}
			},
		})
	}
	for len(all) < wr.world.majority() {
		if failures > len(wr.channels)-wr.world.majority() || !wr.yield(struct{}{}) {
			return nil
		}
	}
	return slices.Clone(all)
}

type answer[T any] struct {
	node  *node
	value T
}

func ask[T any](wr *writer, name string, f func(*node) (T, error)) []answer[T] {
	return quorum(wr, name, func(c *channel) (func() (T, error), error) {
		return func() (T, error) { return f(c.node) }, nil
	})
}

// request is ask for the calls that carry the epoch.
func request[T any](wr *writer, name string, f func(*node, store.Request) (T, error)) []answer[T] {
	return quorum(wr, name, func(c *channel) (func() (T, error), error) {
		r := store.Request{Epoch: wr.epoch, Serial: c.serial, Committed: wr.committed}
		c.serial++
		if c.outOfSync && (name == "journal" || name == "finalize") {
			if c.node.up() == nil && wr.world.chance(0.3) {
				_ = c.node.journal.Heartbeat(r) // the writer ignores the answer too
			}
			return nil, errOutOfSync
		}
		return func() (T, error) {
			value, err := f(c.node, r)
			if err == nil {
				c.node.told = max(c.node.told, r.Epoch)
			}
			return value, err
		}, nil
	})
}

func order(wr *writer, name string, f func(*node, store.Request) error) bool {
	return request(wr, name, func(n *node, r store.Request) (struct{}, error) { return struct{}{}, f(n, r) }) != nil
}

func highest(answers []answer[int64]) int64 {
	return slices.MaxFunc(answers, func(a, b answer[int64]) int { return cmp.Compare(a.value, b.value) }).value
}

func (wr *writer) takeOver() bool {
	promises := ask(wr, "state", func(n *node) (int64, error) { return n.journal.Promised() })
	if promises == nil {
		return false
	}
	epoch := highest(promises) + 1
	if wr.world.healed {
		// Failed writers can leave one node's promise far ahead. As with Hadoop's,
		// it stays out until a writer hears from it, which in the end one does.
		for _, n := range wr.world.nodes {
			promised, _ := n.journal.Promised() // 0 until it has joined
			epoch = max(epoch, promised+1)
		}
	}
	lastSegments := ask(wr, "newEpoch", func(n *node) (int64, error) {
		last, err := n.journal.NewEpoch(identity, epoch)
		if err == nil {
			n.told = max(n.told, epoch)
		}
		return last, err
	})
	if lastSegments == nil {
		return false
	}
	wr.epoch = epoch
	wr.world.established(epoch)
	for _, a := range lastSegments {
		a.node.owed = max(a.node.owed, epoch)
		wr.world.checkPromise(a.node)
	}
	if last := highest(lastSegments); last != store.NoTxid && !wr.recover(last) {
		return false
	}
	ends := ask(wr, "manifest", func(n *node) (end int64, err error) {
		m, err := n.journal.Manifest(0, false)
		for _, s := range m.Segments {
			end = s.End
		}
		return end, err
	})
	if ends != nil {
		wr.next = highest(ends) + 1
	}
	return ends != nil
}

func rank(p store.Prepared) []int64 {
	switch {
	case p.Segment.Start == 0:
		return []int64{0}
	case !p.Segment.InProgress:
		return []int64{2}
	}
	return []int64{1, max(p.AcceptedInEpoch, p.WriterEpoch), p.Segment.End}
}

func (wr *writer) recover(start int64) bool {
	w := wr.world
	prepared := request(wr, "prepare", func(n *node, r store.Request) (store.Prepared, error) { return n.journal.PrepareRecovery(r, start) })
	if prepared == nil {
		return false
	}
	best := slices.MaxFunc(prepared, func(a, b answer[store.Prepared]) int { return slices.Compare(rank(a.value), rank(b.value)) })
	chosen := best.value.Segment
	if chosen.Start == 0 {
		return true
	}
	for _, p := range prepared {
		if p.value.Committed > chosen.End {
			w.violate("lost an acknowledged edit: recovery chose %v, but %v has seen %d committed", chosen, p.node, p.value.Committed)
		}
	}
	w.tracef("writer %d chooses %v from %v", wr.id, chosen, best.node)
	return order(wr, "accept", func(n *node, r store.Request) error {
		return n.journal.AcceptRecovery(r, chosen, func() (io.ReadCloser, error) {
			w.reached["recovery download"]++
			return best.node.download(start, true)
		})
	}) && wr.finalize(start, chosen.End)
}

func (wr *writer) finalize(start, end int64) bool {
	return order(wr, "finalize", func(n *node, r store.Request) error {
		err := n.journal.FinalizeSegment(r, start, end)
		if err == nil {
			wr.world.checkFinalized(n, segment.Info{Start: start, End: end})
		}
		return err
	})
}

func (wr *writer) write(segments int) bool {
	w := wr.world
	for range segments {
		start := wr.next
		if !order(wr, "start", func(n *node, r store.Request) error { return n.journal.StartSegment(r, start, identity.Layout) }) {
			return false
		}
		w.started(wr.epoch, start)
		// As with a NameNode, the op that opens a segment goes alone, and says nothing of its writer.
		ok := wr.send(start, [][]byte{segment.AppendOp(nil, opStartSegment, start, nil)})
		for batches := w.rand.IntN(6); ok && batches > 0; batches-- {
			ops := make([][]byte, 1+w.rand.IntN(3))
			for i := range ops {
				body := binary.BigEndian.AppendUint64(nil, uint64(wr.epoch))
				ops[i] = segment.AppendOp(nil, opEdit, wr.next+int64(i), append(body, make([]byte, w.rand.IntN(pick(w, 300, 300, 3000)))...))
			}
			ok = wr.send(start, ops)
		}
		if !ok || !wr.finalize(start, wr.next-1) {
			return false
		}
		if keep := start - w.rand.Int64N(30); keep > 0 && w.chance(0.1) {
			w.purgedBelow = max(w.purgedBelow, keep)
			order(wr, "purge", func(n *node, r store.Request) error { return n.journal.Purge(r, keep) })
		}
	}
	return true
}

func (wr *writer) send(start int64, ops [][]byte) bool {
	batch := store.Batch{Segment: start, First: wr.next, Count: len(ops), Records: slices.Concat(ops...)}
	if !order(wr, "journal", func(n *node, r store.Request) error { return n.journal.Append(r, batch) }) {
		return false
	}
	for _, op := range ops {
		wr.world.acknowledge(wr.epoch, wr.next, op)
		wr.next++
	}
	wr.committed = wr.next - 1
	return true
}
