package store

import (
	"errors"
	"slices"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// ErrNoSegment is returned by [Journal.OpenSegment].
var ErrNoSegment = errors.New("no such segment")

// Manifest lists a journal's segments in order.
type Manifest struct {
	Segments  []segment.Info
	Committed int64
}

// Manifest returns the segments that contain or follow since.
func (j *Journal) Manifest(since int64, inProgressOK bool) (m Manifest, err error) {
	err = j.call(func() error {
		m = Manifest{slices.Clone(j.finalizedSince(since)), j.committed}
		s := j.newest()
		_, overlaps := j.overlap(s)
		if inProgressOK && s.InProgress && !s.Empty() && s.End >= since && !overlaps && !j.inDoubt() {
			m.Segments = append(m.Segments, s)
		}
		return nil
	})
	return m, err
}

// inDoubt reports whether a draft may hold ops that recovery drops or has
// dropped. Their txids get used again, so no reader may see them.
func (j *Journal) inDoubt() bool {
	for _, d := range j.drafts {
		if !d.settled || !d.Empty() && j.promised > j.writerEpoch {
			return true
		}
	}
	return false
}

// SegmentFile is a segment opened for reading. Its first Size bytes do not change.
type SegmentFile struct {
	vfs.File
	Info segment.Info
	Size int64
}

// OpenSegment opens the segment at start. The caller closes it.
func (j *Journal) OpenSegment(start int64, inProgressOK bool) (SegmentFile, error) {
	var f SegmentFile
	var openErr error
	err := j.call(func() error {
		var found bool
		if f.Info, found = j.finalizedAt(start); !found {
			d := j.draftAt(start)
			if d == nil || !inProgressOK {
				openErr = ErrNoSegment
				return nil
			}
			if err := j.settle(d); err != nil {
				return err
			}
			f.Info, f.Size = d.Info, d.size
		}
		// One unreadable file is no reason to drop the writer.
		if f.File, openErr = vfs.Open(j.dir.fs, j.current().file(f.Info.Name())); openErr == nil && found {
			if f.Size, openErr = f.File.Size(); openErr != nil {
				_ = f.Close()
			}
		}
		return nil
	})
	return f, errors.Join(err, openErr)
}

// JournaledEdits returns a segment header and up to maxCount ops from since on.
//
// A NameNode takes the count as a vote on what is durable, so a node that knows
// that it lags fails the call instead of answering low.
func (j *Journal) JournaledEdits(since int64, maxCount int) (count int, editLog []byte, err error) {
	if j.options.CacheBytes == 0 {
		return 0, nil, j.refuse(ClassIO, "The journal edits cache is not enabled: set dfs.ha.tail-edits.in-progress on the JournalNodes")
	}
	if !j.Status().Formatted {
		if _, err := j.Identity(); err != nil {
			return 0, nil, err
		}
	}
	run, err := j.cachedRun(since)
	if err != nil {
		return 0, nil, err
	}
	count, editLog = run.encode(since, maxCount)
	j.view.update(func(s *Status) {
		s.TxnsServed += int64(count)
		s.BytesServed += int64(len(editLog))
	})
	return count, editLog, nil
}

func (j *Journal) cachedRun(since int64) (run, error) {
	v := &j.view
	v.mu.Lock()
	defer v.mu.Unlock()
	s := &v.status
	switch {
	case v.inDoubt || !s.Formatted:
		return run{}, j.refuse(ClassCacheMiss, "Cache is empty until the last writer's segment is recovered")
	case since > s.Highest+1 || since > s.Highest && s.Committed > s.Highest:
		s.EmptyResponses++
		return run{}, j.refuse(ClassNewerTxid, "Highest txn ID available in the journal is %d, but requested txns starting at %d", s.Highest, since)
	case since > s.Highest:
		s.EmptyResponses++
		return run{}, nil
	case len(v.cache.chunks) == 0 || since >= v.cache.next:
		s.CacheMisses++
		return run{}, j.refuse(ClassCacheMiss, "Cache is empty from txn ID %d on", since)
	case since < v.cache.chunks[0].first:
		oldest := v.cache.chunks[0].first
		s.CacheMisses++
		s.CacheMissTxns += oldest - since
		return run{}, j.refuse(ClassCacheMiss, "Oldest txn ID available in the cache is %d, but requested txns starting at %d; "+
			"if this recurs, raise dfs.journalnode.edit-cache-size.bytes", oldest, since)
	}
	return v.cache.from(since), nil
}
