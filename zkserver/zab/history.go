package zab

import (
	"slices"
	"sort"
)

// maxCacheBytes caps the cache however large its transactions are.
const maxCacheBytes = 32 << 20

// history is the end of the log: a cache of applied transactions, then all that
// are not yet applied. Ops and messages share its slices, so an element is never
// overwritten.
type history struct {
	base       int64 // the zxid before txns[0]
	txns       []Txn
	cached     int // txns[:cached] are applied
	cacheBytes int
}

// zxidAt returns the zxid after the first i transactions.
func (h *history) zxidAt(i int) int64 {
	if i == 0 {
		return h.base
	}
	return h.txns[i-1].Zxid()
}

func (h *history) last() int64    { return h.zxidAt(len(h.txns)) }
func (h *history) applied() int64 { return h.zxidAt(h.cached) }

// count returns how many of txns are at or below zxid.
func (h *history) count(zxid int64) int {
	// Nearly every call asks about the current epoch, where zxids are consecutive.
	if last := h.last(); Epoch(zxid) == Epoch(last) {
		return max(0, len(h.txns)-int(max(0, last-zxid)))
	}
	return sort.Search(len(h.txns), func(i int) bool { return h.txns[i].Zxid() > zxid })
}

// floor returns the greatest zxid of the history that is at most zxid, which
// must not be below base.
func (h *history) floor(zxid int64) int64 { return h.zxidAt(h.count(zxid)) }

func (h *history) after(zxid int64) []Txn { return h.txns[h.count(zxid):] }

// append returns the history's own copy of the slice.
func (h *history) append(txns []Txn) []Txn {
	h.txns = append(h.txns, txns...)
	return h.txns[len(h.txns)-len(txns):]
}

func (h *history) truncate(zxid int64) { h.txns = slices.Clip(h.txns[:h.count(zxid)]) }

// commit marks all up to zxid as applied, and returns those that were not.
func (h *history) commit(zxid int64) []Txn {
	txns := h.txns[h.cached:max(h.cached, h.count(zxid))]
	h.cached += len(txns)
	for _, txn := range txns {
		h.cacheBytes += len(txn)
	}
	return txns
}

func (h *history) evict(keepCount, keepBytes int) {
	n := 0
	for h.cacheBytes > keepBytes && (h.cached-n > keepCount || h.cacheBytes > maxCacheBytes) {
		h.cacheBytes -= len(h.txns[n])
		n++
	}
	h.base, h.txns, h.cached = h.zxidAt(n), h.txns[n:], h.cached-n
}

// ends returns the last zxid of each epoch among the unapplied transactions.
func (h *history) ends() []int64 {
	var ends []int64
	for i := len(h.txns); i > h.cached; {
		end := h.zxidAt(i)
		ends = append(ends, end)
		i = h.count(Zxid(Epoch(end), 0) - 1)
	}
	return ends
}

// A match is how a learner's log relates to the leader's.
type match uint8

const (
	matchFound    match = iota
	matchTooOld         // all that they share lies before the cache
	matchDiverged       // the learner has applied what the leader lacks
)

// common finds the last zxid that h shares with a log described by its applied
// zxid and its ends, newest first. An epoch has one leader and no gaps, so two
// logs that both reach into an epoch agree up to the shorter one's end there.
func (h *history) common(applied int64, ends []int64) (int64, match) {
	for _, end := range ends {
		if end < h.base {
			return 0, matchTooOld
		}
		if shared := h.floor(end); Epoch(shared) == Epoch(end) && shared >= applied {
			return shared, matchFound
		}
	}
	switch {
	case applied < h.base:
		return 0, matchTooOld
	case h.floor(applied) == applied, Counter(applied) == 0: // Java names a snapshot after an epoch's start
		return applied, matchFound
	}
	return 0, matchDiverged
}
