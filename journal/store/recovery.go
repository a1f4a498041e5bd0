package store

import (
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// Prepared is this node's evidence for the recovery of a segment.
type Prepared struct {
	// Segment is the zero Info if this node has no op of it.
	Segment segment.Info
	// AcceptedInEpoch is 0 unless Segment comes from an earlier recovery.
	AcceptedInEpoch int64
	WriterEpoch     int64
	Committed       int64
}

// A Source opens another member's copy of a segment.
type Source func() (io.ReadCloser, error)

// PrepareRecovery is the first phase of Paxos for the segment at start.
func (j *Journal) PrepareRecovery(r Request, start int64) (p Prepared, err error) {
	err = j.serve(r, func() error {
		if err := j.closeOpen(); err != nil {
			return err
		}
		p.WriterEpoch, p.Committed = j.writerEpoch, j.committed
		if s, found := j.finalizedAt(start); found {
			p.Segment = s
			return nil
		}
		// Knowing the end from memory is what makes recovery fast. But if one
		// recovery has failed already, a rotten copy here may be why.
		if d := j.draftAt(start); d != nil {
			d.settled, d.offered = d.settled && !d.offered, true
		}
		a, voted := j.accepted[start]
		d, err := j.settledDraft(start)
		switch {
		case err != nil:
			return err
		case voted && (d == nil || d.End != a.Segment.End):
			return j.refuse(ClassIO, "segment %v was accepted in epoch %d, but the disk no longer holds it", a.Segment, a.Epoch)
		case voted:
			p.Segment, p.AcceptedInEpoch = a.Segment, a.Epoch
		case d != nil:
			p.Segment = d.Info
		}
		return nil
	})
	return p, err
}

// settledDraft returns the draft at start if it holds an op. An empty one is set aside.
func (j *Journal) settledDraft(start int64) (*draft, error) {
	d := j.draftAt(start)
	if d == nil {
		return nil, nil
	}
	if err := j.settle(d); err != nil {
		return nil, err
	}
	if _, voted := j.accepted[start]; d.Empty() && !voted {
		return nil, j.setAside(d, suffixEmpty)
	}
	return d, nil
}

// AcceptRecovery is the second phase of Paxos: a vote that the segment is want.
// If the copy here differs, it is replaced from source, with the journal
// unlocked so that a source that hangs cannot hold up a newer writer.
func (j *Journal) AcceptRecovery(r Request, want segment.Info, source Source) error {
	vote := Accepted{want, r.Epoch}
	var temp string
	var generation int
	err := j.serve(r, func() error {
		if err := j.closeOpen(); err != nil {
			return err
		}
		done, err := j.acceptLocal(r, vote)
		if err == nil && !done {
			temp, generation = j.tempName(), j.generation
		}
		return err
	})
	if temp == "" {
		return err
	}

	j.log.Info("downloading a segment for recovery", zap.Stringer("txids", want))
	defer func() { _ = j.dir.fs.Remove(temp) }()
	contents, err := download(j.dir.fs, temp, want, source)
	if err != nil {
		return err
	}

	return j.call(func() error {
		if err := j.checkEpoch(r.Epoch); err != nil {
			return err
		}
		if j.generation != generation || j.serial != r.Serial {
			return j.refuse(ClassOutOfSync, "the journal moved on while segment %v was downloaded", want)
		}
		if done, err := j.acceptLocal(r, vote); done || err != nil {
			return err
		}
		// The vote is the commit point: before it the old copy stands, and after
		// it the next load completes the rename.
		if err := j.current().adopt(temp, vote.downloadName()); err != nil {
			return err
		}
		if err := j.vote(vote); err != nil {
			return err
		}
		j.view.resetCache()
		j.putDraft(&draft{Info: segment.Info{Start: want.Start, End: want.End, InProgress: true}, size: contents.Size, settled: true})
		return j.current().rename(vote.downloadName(), draftName(want.Start))
	})
}

// acceptLocal votes if the copy here is the one wanted, and refuses if that
// copy must not be replaced.
func (j *Journal) acceptLocal(r Request, vote Accepted) (done bool, err error) {
	want := vote.Segment
	if want.Start <= 0 || want.Empty() {
		return false, j.refuse(ClassIllegalArgument, "bad recovery state for segment %v", want)
	}
	if s, found := j.overlap(want); found {
		if s.Start != want.Start || s.End != want.End {
			return false, j.refuse(ClassIllegalState, "Already have a finalized segment %v, so cannot accept %v", s, want)
		}
		return true, nil // which outranks any vote
	}
	if old := j.accepted[want.Start]; old.Epoch > vote.Epoch {
		return false, j.refuse(ClassIllegalState, "segment %v was accepted in the later epoch %d", old.Segment, old.Epoch)
	}
	if j.forgetsCommitted(r, want.End) {
		return false, j.refuse(ClassIllegalState, "Cannot accept segment %v: would discard already-committed txn %d", want, j.committed)
	}
	d, err := j.settledDraft(want.Start)
	if d == nil || d.End != want.End {
		return false, err
	}
	return true, j.vote(vote)
}

// forgetsCommitted reports whether a writer that has committed nothing yet takes
// the log to end before a committed txid. Only damage can mislead it so, and
// going along would outrank the sound copies on the members that it did not hear.
func (j *Journal) forgetsCommitted(r Request, end int64) bool {
	return r.Committed == NoTxid && end < j.committed
}

func (j *Journal) vote(a Accepted) error {
	paxos := j.current().sub(paxosDir)
	if found, err := j.current().has(paxosDir); err != nil {
		return err
	} else if !found {
		if err := vfs.MkdirAll(j.dir.fs, paxos.path, 0o755); err != nil {
			return err
		}
	}
	if err := paxos.writeAccepted(a); err != nil {
		return err
	}
	j.accepted[a.Segment.Start] = a
	j.log.Info("accepted a recovery", zap.Stringer("txids", a.Segment), zap.Int64("epoch", a.Epoch))
	return nil
}

// download leaves exactly want's ops, verified and synced, in a new file.
func download(fsys vfs.FS, name string, want segment.Info, source Source) (c segment.Contents, err error) {
	defer func() {
		if err != nil {
			_ = fsys.Remove(name)
			err = fmt.Errorf("downloading segment %v: %w", want, err)
		}
	}()
	body, err := source()
	if err != nil {
		return c, err
	}
	defer body.Close()
	makeParent(fsys, name)
	f, err := vfs.Create(fsys, name, filePerm)
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()

	copied := &copyingReader{from: body, to: io.NewOffsetWriter(f, 0)}
	c, err = segment.Verify(copied, want)
	if copied.err != nil {
		return c, copied.err
	} else if err != nil {
		return c, err
	}
	if err := f.Truncate(c.Size); err != nil {
		return c, err
	}
	return c, f.Sync()
}

// copyingReader is [io.TeeReader], but keeps a write error: a buffered reader
// that has all it needs would never report one.
type copyingReader struct {
	from io.Reader
	to   io.Writer
	err  error
}

func (c *copyingReader) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	if n > 0 && c.err == nil {
		_, c.err = c.to.Write(p[:n])
	}
	if c.err != nil {
		return 0, c.err
	}
	return n, err
}
