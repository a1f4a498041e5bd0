package store

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"go.uber.org/zap"

	"understudy/journal/segment"
)

const slowSync = time.Second

// StartSegment opens a segment at txid for the request's writer.
func (j *Journal) StartSegment(r Request, txid int64, layout int32) error {
	return j.serve(r, func() error {
		if err := j.closeOpen(); err != nil {
			return err
		}
		if err := j.checkStart(txid, layout); err != nil {
			return err
		}
		if j.forgetsCommitted(r, txid-1) {
			return j.refuse(ClassIllegalState, "Can't start a segment at txid %d, since txid %d is committed: "+
				"start the members that are down, which hold those edits", txid, j.committed)
		}
		if err := j.setAsideDraftsBefore(txid); err != nil {
			return err
		}
		if j.writerEpoch != r.Epoch {
			if err := j.current().writeEpoch(writerEpochFile, r.Epoch); err != nil {
				return err
			}
			j.writerEpoch = r.Epoch
		}
		// A recovery of an earlier segment at txid came to nothing.
		if err := j.forgetAccepted(txid); err != nil {
			return err
		}
		if j.draftAt(txid) != nil {
			j.view.resetCache()
		}
		w, err := j.placeEmptySegment(txid, layout)
		if err != nil {
			return err
		}
		if txid > 1 && j.newest().End < txid-1 {
			j.options.OnGap()
		}
		j.open = &draft{Info: draftInfo(txid), size: w.Size(), settled: true, writer: w}
		j.putDraft(j.open)
		j.following = true
		j.options.OnChores()
		j.log.Debug("started a segment", zap.Int64("txid", txid), zap.Int64("epoch", r.Epoch))
		return nil
	})
}

func (j *Journal) checkStart(txid int64, layout int32) error {
	if txid <= 0 {
		return j.refuse(ClassIllegalArgument, "a segment cannot start at txid %d", txid)
	}
	if err := segment.CheckLayout(layout); err != nil {
		return j.refuse(ClassIO, "%v", err)
	}
	if s, found := j.overlap(segment.Info{Start: txid, End: txid}); found {
		return j.refuse(ClassIllegalState, "Already have a finalized segment %v holding txid %d", s, txid)
	}
	for _, d := range j.drafts {
		if d.Start < txid {
			continue
		}
		if err := j.settle(d); err != nil {
			return err
		}
		// A writer sends a segment's first op alone, and it is the same for every
		// writer. Anything after that may have been acknowledged.
		if !d.Empty() && d.End > txid {
			return j.refuse(ClassIllegalState, "The log file %s seems to contain valid transactions, up to %d", d.Name(), d.End)
		}
	}
	return nil
}

// placeEmptySegment renames a new file into place. It never writes into an old
// one, which the previous directory may share.
func (j *Journal) placeEmptySegment(txid int64, layout int32) (w *segment.Writer, err error) {
	name := j.spareName()
	if j.spare != nil && j.spare.Layout() == layout {
		w, j.spare = j.spare, nil
	} else {
		j.dropSpare()
		name = j.tempName()
		if w, err = j.createSegment(name, layout); err != nil {
			return nil, err
		}
	}
	if err := j.current().adopt(name, draftName(txid)); err != nil {
		w.Abandon()
		_ = j.dir.fs.Remove(name)
		return nil, err
	}
	return w, nil
}

func (j *Journal) createSegment(name string, layout int32) (*segment.Writer, error) {
	makeParent(j.dir.fs, name)
	w, err := segment.Create(j.dir.fs, name, layout, j.options.PadBytes)
	if err != nil {
		_ = j.dir.fs.Remove(name)
	}
	return w, err
}

// Batch is a run of framed ops for the segment that starts at txid Segment.
type Batch struct {
	Segment int64
	First   int64
	Count   int
	Records []byte // not kept
}

// Append adds a batch to the open segment. On return the batch is durable here,
// unless the writer has already seen it durable on a majority: such an answer
// counts towards nothing, and skipping its sync lets a slow node catch up.
func (j *Journal) Append(r Request, b Batch) error {
	return j.serve(r, func() error {
		if r.Epoch != j.writerEpoch {
			return j.refuse(ClassIO, "IPC's epoch %d is not the current writer epoch %d", r.Epoch, j.writerEpoch)
		}
		if b.Count == 0 {
			return nil
		}
		err := j.checkBatch(b)
		if j.following = err == nil; err != nil {
			return err
		}
		d, last := j.open, b.First+int64(b.Count)-1
		lagging := last <= j.committed

		began := time.Now()
		err = d.writer.Append(b.Records)
		if err == nil && !lagging {
			err = d.writer.Sync()
		}
		if err != nil {
			if failed, ok := errors.AsType[*fs.PathError](err); ok {
				failed.Path = j.current().file(d.Name()) // not the name that it was created under
			}
			return fmt.Errorf("txids %d-%d: %w", b.First, last, err)
		}
		took := time.Since(began)

		d.End, d.size = last, d.writer.Size()
		j.view.addBatch(b, d.writer.Layout(), lagging, began)
		j.options.OnSync(took)
		if took > slowSync {
			j.log.Warn("the disk is slow", zap.Int64("first", b.First), zap.Int64("last", last), zap.Duration("sync", took))
		}
		return nil
	})
}

func (j *Journal) checkBatch(b Batch) error {
	d := j.open
	switch {
	case d == nil:
		return j.refuse(ClassOutOfSync, "Can't write, no segment open; writing resumes at the next roll")
	case d.Start != b.Segment:
		if err := j.closeOpen(); err != nil {
			return err
		}
		return j.refuse(ClassOutOfSync, "Writer out of sync: it thinks it is writing segment %d but current segment is %d", b.Segment, d.Start)
	case b.First != d.End+1:
		return j.refuse(ClassOutOfSync, "Can't write txid %d expecting nextTxId=%d", b.First, d.End+1)
	}
	// Acknowledging ops that a later scan would cut off is losing them.
	if err := segment.CheckBatch(b.Records, b.First, b.Count); err != nil {
		return j.refuse(ClassIO, "the batch arrived damaged: %v", err)
	}
	return nil
}

// FinalizeSegment fixes for good that the segment at start ends at end.
func (j *Journal) FinalizeSegment(r Request, start, end int64) error {
	return j.serve(r, func() error {
		if s, found := j.finalizedAt(start); found {
			if s.End != end {
				return j.refuse(ClassIllegalArgument, "Trying to re-finalize already finalized log %v with different endTxId %d", s, end)
			}
			return j.forgetAccepted(start)
		}
		d := j.draftAt(start)
		if d == nil {
			return j.refuse(ClassOutOfSync, "No log file to finalize at transaction ID %d", start)
		}
		holds := "the log on disk only contains"
		if d == j.open {
			holds = "only written"
			if err := j.closeOpen(); err != nil {
				return err
			}
		}
		if err := j.settle(d); err != nil {
			return err
		}
		if d.Empty() || d.End != end {
			return j.refuse(ClassOutOfSync, "Trying to finalize in-progress log segment %d to end at txid %d but %s up to txid %d", start, end, holds, d.End)
		}
		s := segment.Info{Start: start, End: end}
		if other, found := j.overlap(s); found {
			return j.refuse(ClassIllegalState, "Already have a finalized segment %v that overlaps %v", other, s)
		}
		if err := j.current().rename(d.Name(), s.Name()); err != nil {
			return err
		}
		j.dropDraft(start)
		j.addFinalized(s)
		j.log.Info("finalized a segment", zap.Stringer("txids", s))
		// A draft from before a missed roll would keep readers refused until the next segment starts.
		if err := j.setAsideDraftsBefore(start); err != nil {
			return err
		}
		return j.forgetAccepted(start)
	})
}
