package store

import (
	"cmp"
	"slices"
	"sort"

	"understudy/journal/segment"
)

// index lists the segments in current, so that no call has to read the
// directory. No two have the same start.
type index struct {
	finalized []segment.Info // by start
	drafts    []*draft       // by start; seldom more than one
	accepted  map[int64]Accepted
	damaged   map[int64]bool // starts of finalized segments that failed a scrub
}

// A draft is an in-progress segment.
type draft struct {
	segment.Info
	size int64 // of the header and the ops
	// settled means that End and size are known, and that unless the draft is
	// open its file is durable and has no torn tail.
	settled bool
	// offered means that a recovery has been told End without a fresh scan.
	offered bool
	writer  *segment.Writer // while open
}

func draftInfo(start int64) segment.Info {
	return segment.Info{Start: start, End: start - 1, InProgress: true}
}

func draftName(start int64) string { return draftInfo(start).Name() }

func (x *index) search(start int64) (int, bool) {
	return slices.BinarySearchFunc(x.finalized, start, func(s segment.Info, start int64) int { return cmp.Compare(s.Start, start) })
}

func (x *index) finalizedAt(start int64) (segment.Info, bool) {
	if i, found := x.search(start); found {
		return x.finalized[i], true
	}
	return segment.Info{}, false
}

// finalizedSince returns the finalized segments that contain or follow txid.
func (x *index) finalizedSince(txid int64) []segment.Info {
	return x.finalized[sort.Search(len(x.finalized), func(i int) bool { return x.finalized[i].End >= txid }):]
}

// overlap returns a finalized segment that shares a txid with s.
func (x *index) overlap(s segment.Info) (segment.Info, bool) {
	if later := x.finalizedSince(s.Start); len(later) > 0 && later[0].Start <= s.End {
		return later[0], true
	}
	return segment.Info{}, false
}

func (x *index) addFinalized(s segment.Info) {
	if i, found := x.search(s.Start); !found {
		x.finalized = slices.Insert(x.finalized, i, s)
	}
}

func (x *index) draftAt(start int64) *draft {
	for _, d := range x.drafts {
		if d.Start == start {
			return d
		}
	}
	return nil
}

// putDraft adds d, in place of any draft with the same start.
func (x *index) putDraft(d *draft) {
	x.dropDraft(d.Start)
	x.drafts = append(x.drafts, d)
	slices.SortFunc(x.drafts, func(a, b *draft) int { return cmp.Compare(a.Start, b.Start) })
}

func (x *index) dropDraft(start int64) {
	x.drafts = slices.DeleteFunc(x.drafts, func(d *draft) bool { return d.Start == start })
}

// newest returns the segment with the greatest start, or the zero Info.
func (x *index) newest() (s segment.Info) {
	if n := len(x.finalized); n > 0 {
		s = x.finalized[n-1]
	}
	if n := len(x.drafts); n > 0 && x.drafts[n-1].Start > s.Start {
		s = x.drafts[n-1].Info
	}
	return s
}

// trim forgets the finalized segments that end below txid.
func (x *index) trim(txid int64) {
	kept := x.finalizedSince(txid)
	for _, s := range x.finalized[:len(x.finalized)-len(kept)] {
		delete(x.damaged, s.Start)
	}
	if len(kept) < len(x.finalized) {
		x.finalized = slices.Clone(kept) // lets the old array go
	}
}
