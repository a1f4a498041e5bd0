package store

import (
	"sync"
	"time"
)

// Status is a journal's state after its last call, and its counts since start-up.
type Status struct {
	// Formatted is false, too, while the directory cannot be loaded.
	Formatted bool
	// Fault is the storage error that keeps the directory from being loaded.
	Fault    error
	Identity Identity

	Promised    int64
	WriterEpoch int64
	Highest     int64
	Committed   int64
	Writing     bool // a segment is open
	Segments    int
	Damaged     int // finalized segments that wait to be mended
	CacheBytes  int64
	LastWrite   time.Time

	Batches, LaggingBatches, Txns, Bytes int64
	TxnsServed, BytesServed              int64
	EmptyResponses                       int64
	CacheMisses, CacheMissTxns           int64
	SegmentsSynced, SegmentsMended       int64
	TornTails, StorageErrors             int64
}

// Lag returns how many committed txids this node is behind.
func (s Status) Lag() int64 { return max(0, s.Committed-s.Highest) }

// Status never waits for the disk.
func (j *Journal) Status() Status {
	j.view.mu.Lock()
	defer j.view.mu.Unlock()
	s := j.view.status
	s.CacheBytes = j.view.cache.size
	return s
}

// Touch returns once no call holds the journal.
func (j *Journal) Touch() {
	j.mu.Lock()
	defer j.mu.Unlock()
}

// view is what monitoring and tailing read, without waiting behind a sync.
type view struct {
	mu      sync.Mutex
	status  Status
	inDoubt bool
	cache   cache
}

func (v *view) update(change func(*Status)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change(&v.status)
}

func (v *view) resetCache() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cache.reset()
}

func (v *view) addBatch(b Batch, layout int32, lagging bool, at time.Time) {
	v.update(func(s *Status) {
		v.cache.add(b, layout)
		s.LastWrite = at
		s.Batches++
		s.Txns += int64(b.Count)
		s.Bytes += int64(len(b.Records))
		if lagging {
			s.LaggingBatches++
		}
	})
}

// publish brings the view up to date at the end of a call.
func (j *Journal) publish() {
	j.view.update(func(s *Status) {
		j.view.inDoubt = j.inDoubt()
		s.Formatted, s.Fault, s.Identity = j.loaded, j.fault, j.identity
		s.Promised, s.WriterEpoch = j.promised, j.writerEpoch
		s.Highest, s.Committed = j.newest().End, j.committed
		s.Writing = j.open != nil
		s.Segments, s.Damaged = len(j.finalized)+len(j.drafts), len(j.damaged)
	})
}
