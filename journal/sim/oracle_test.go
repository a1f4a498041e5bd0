package sim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// oracle remembers what the quorum has let anyone rely on.
type oracle struct {
	// chosen holds each op that was acknowledged, finalized or applied by a standby.
	chosen      map[int64][]byte
	ackedUpTo   map[int64]int64 // by epoch
	segmentEnds map[int64]int64 // by start
	epochs      map[int64]bool
	purgedBelow int64
	violation   error // the first
}

func (w *world) violate(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf(format, args...)
		w.tracef("VIOLATION: %v", w.violation)
	}
}

func (w *world) established(epoch int64) {
	if w.epochs[epoch] {
		w.violate("two writers hold epoch %d", epoch)
	}
	w.epochs[epoch] = true
}

func (w *world) choose(txid int64, op []byte, how string) {
	if old, found := w.chosen[txid]; found && !bytes.Equal(old, op) {
		w.violate("lost an acknowledged edit: txid %d was %s with other contents than before", txid, how)
	}
	w.chosen[txid] = op
}

func (w *world) acknowledge(epoch, txid int64, op []byte) {
	w.choose(txid, op, "acknowledged")
	w.ackedUpTo[epoch] = txid
	w.reached["acknowledged op"]++
}

func (w *world) started(epoch, start int64) {
	for _, earlier := range slices.Sorted(maps.Keys(w.ackedUpTo)) {
		if txid := w.ackedUpTo[earlier]; earlier < epoch && txid >= start {
			w.violate("lost an acknowledged edit: epoch %d starts at txid %d, but epoch %d got to %d", epoch, start, earlier, txid)
		}
	}
}

func (w *world) checkPromise(n *node) {
	if s := n.journal.Status(); s.Formatted && s.Promised < max(n.told, n.owed) {
		w.violate("forgot a promise: %v is at epoch %d after answering for %d", n, s.Promised, max(n.told, n.owed))
	}
}

func splitOps(editLog []byte) (ops [][]byte) {
	for rest := editLog[min(len(editLog), segment.HeaderBytes):]; len(rest) > 0; rest = rest[segment.OpSize(rest):] {
		ops = append(ops, rest[:segment.OpSize(rest)])
	}
	return ops
}

// checkFinalized reads a node's copy, unless a fault gets in the way.
func (w *world) checkFinalized(n *node, s segment.Info) {
	if end, found := w.segmentEnds[s.Start]; found && end != s.End {
		w.violate("finalized copies differ: %v has %v, another ends at %d", n, s, end)
	}
	w.segmentEnds[s.Start] = s.End
	data, err := vfs.ReadFile(n.disk, root+"/current/"+s.Name())
	if err != nil {
		if w.healed {
			w.violate("%v cannot read %v: %v", n, s, err)
		}
		return
	}
	c, err := segment.Verify(bytes.NewReader(data), s)
	if err != nil {
		w.violate("a finalized copy is damaged: %v has %v %v", n, s, err)
		return
	}
	for i, op := range splitOps(data[:c.Size]) {
		w.choose(s.Start+int64(i), op, "finalized")
	}
}

func (w *world) checkAllFinalized(n *node) (segments []segment.Info) {
	m, err := n.journal.Manifest(0, false)
	if err != nil && w.healed {
		w.violate("%v does not recover: %v", n, err)
	}
	for _, s := range m.Segments {
		w.checkFinalized(n, s)
	}
	return m.Segments
}

// tail reads as a standby does. What a majority serves alike must last, and a
// node that knows of a later writer must not serve what recovery has dropped.
func (w *world) tail() {
	since := max(1, int64(len(w.chosen))+2-w.rand.Int64N(6))
	votes := map[string]int{}
	for _, n := range w.nodes {
		if n.up() != nil {
			continue
		}
		_, editLog, _ := n.journal.JournaledEdits(since, 4) // a refusal is no vote
		for i, op := range splitOps(editLog) {
			txid := since + int64(i)
			if votes[string(op)]++; votes[string(op)] == w.majority() {
				w.choose(txid, op, "served by a majority")
				w.reached["tailed op"]++
			}
			chosen, found := w.chosen[txid]
			if op[0] == opEdit && found && !bytes.Equal(chosen, op) && int64(binary.BigEndian.Uint64(op[13:])) < n.journal.Status().Promised {
				w.violate("served a dropped edit: txid %d from %v", txid, n)
			}
		}
		w.checkManifest(n)
	}
}

// checkManifest applies a NameNode's own test, and reads the segment in progress.
func (w *world) checkManifest(n *node) {
	m, _ := n.journal.Manifest(0, true) // a refusal lists nothing
	var end int64
	for _, s := range m.Segments {
		if s.Start <= end || s.Empty() {
			w.violate("%v has a bad manifest: %v", n, m.Segments)
		}
		if end = s.End; !s.InProgress {
			continue
		}
		if f, err := n.journal.OpenSegment(s.Start, true); err == nil {
			_, err = segment.Verify(io.NewSectionReader(f, 0, f.Size), s)
			if _, damaged := errors.AsType[*segment.Damage](errors.Join(err, f.Close())); damaged {
				w.violate("%v lists %v but serves it %v", n, s, err)
			}
		}
	}
}

// checkConverged wants every chosen op, unless purged, finalized on every node.
func (w *world) checkConverged() {
	last := slices.Max(slices.Collect(maps.Keys(w.chosen)))
	for _, n := range w.nodes {
		next := max(1, w.purgedBelow)
		for _, s := range w.checkAllFinalized(n) {
			if s.Contains(next) {
				next = s.End + 1
			}
		}
		if next <= last {
			w.violate("lost an acknowledged edit: in the end %v lacks txid %d of %d", n, next, last)
		}
	}
}
