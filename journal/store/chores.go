package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"understudy/journal/segment"
)

// Purge drops the segments that end below minTxid. The files go in the next
// [Journal.DoChores]: a NameNode's edits queue up behind this call.
func (j *Journal) Purge(r Request, minTxid int64) error {
	// This comes before the request's own effects: on a full disk a new epoch
	// cannot be promised until the purge has made room.
	err := j.call(func() error {
		if err := j.checkEpoch(r.Epoch); err != nil {
			return err
		}
		// The floor never passes the segments here, so it cannot catch one to come.
		j.purgedBelow = max(j.purgedBelow, min(minTxid, max(j.newest().End, j.committed, r.Committed)+1))
		j.trim(j.purgedBelow)
		j.sweepDue = true
		return nil
	})
	if err != nil {
		return err
	}
	defer j.options.OnChores()
	return j.serve(r, func() error {
		for _, d := range slices.Clone(j.drafts) {
			if d != j.open && d.settled && d.Start < minTxid && d.End < minTxid {
				if err := j.setAside(d, suffixStale); err != nil {
					return err
				}
				j.sweepDue = true
			}
		}
		for _, start := range slices.Sorted(maps.Keys(j.accepted)) {
			if start < minTxid && j.draftAt(start) == nil {
				if err := j.forgetAccepted(start); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// DoChores does the work that no call waits for: it deletes purged files, saves
// the committed txid and prepares the next segment's file. Call it about once a
// second, and after Options.OnChores.
func (j *Journal) DoChores() error {
	j.chores.Lock()
	defer j.chores.Unlock()

	var sweepBelow int64
	var spareLayout int32
	committed := NoTxid
	err := j.call(func() error {
		// Writing on into a deleted directory would acknowledge edits that no one can read.
		if _, err := j.dir.fs.Stat(j.current().file(versionFile)); err != nil {
			return fmt.Errorf("the journal's directory is gone or unreadable: %w", err)
		}
		if j.sweepDue {
			sweepBelow, j.sweepDue = j.purgedBelow, false
		}
		if j.committed != j.savedCommitted {
			committed = j.committed
		}
		if j.open != nil && j.spare == nil {
			spareLayout = j.open.writer.Layout()
		}
		return nil
	})
	if err != nil {
		return err
	}

	var errs [3]error
	if sweepBelow > 0 {
		errs[0] = j.sweep(sweepBelow)
	}
	if committed != NoTxid {
		errs[1] = j.current().raiseCommitted(committed)
	}
	var spare *segment.Writer
	if spareLayout != 0 {
		spare, errs[2] = j.createSegment(j.spareName(), spareLayout)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.trim(sweepBelow)
	j.sweepDue = j.sweepDue || errs[0] != nil
	if committed != NoTxid && errs[1] == nil {
		j.savedCommitted = committed
	}
	if spare != nil {
		if j.spare = spare; !j.loaded {
			j.dropSpare()
		}
	}
	return errors.Join(errs[:]...)
}

// sweep deletes what Hadoop's purge would, and the copies that we keep of damage.
func (j *Journal) sweep(below int64) error {
	current := j.current()
	names, err := current.list()
	deleted := 0
	for _, name := range names {
		if purges(name, below) {
			if err = ignoreMissing(j.dir.fs.Remove(current.file(name))); err != nil {
				break
			}
			deleted++
		}
	}
	if deleted > 0 {
		j.log.Info("purged old segments", zap.Int64("below", below), zap.Int("files", deleted))
	}
	return err
}

func purges(name string, below int64) bool {
	s, suffix, ok := segment.ParseName(name)
	if s.InProgress { // a draft, or a download about to become one, is only touched under the lock
		return ok && s.Start < below && suffix != "" && !strings.HasPrefix(suffix, suffixDownload)
	}
	return ok && s.End < below && suffix != suffixTrash
}

func (j *Journal) saveCommitted() error {
	if j.committed == j.savedCommitted {
		return nil
	}
	j.savedCommitted = j.committed
	return j.current().raiseCommitted(j.committed)
}

func (j *Journal) spareName() string { return j.dir.sub(scratchDir).file("spare") }

func (j *Journal) dropSpare() {
	if j.spare != nil {
		j.spare.Abandon()
		j.spare = nil
		_ = j.dir.fs.Remove(j.spareName())
	}
}
