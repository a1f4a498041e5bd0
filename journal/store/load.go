package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// load reads the directory and finishes what a crash interrupted. It needs no
// free space, so a journal on a full disk can still be read and purged.
func (j *Journal) load() error {
	formatted, err := j.recoverRoot()
	if err != nil {
		return err
	}
	if !formatted {
		// Holding no lock lets `journalnode join` fill the directory.
		j.release()
		j.forgetHistory()
		j.fault = nil
		return j.refuse(ClassNotFormatted,
			"Journal %s not formatted: if the other members hold the journal, run `journalnode join` on this host", j.dir.path)
	}

	m, err := j.current().readMetadata()
	if err != nil {
		return err
	}
	if m.Promised != j.promised {
		j.serial = -1
	}
	j.identity, j.promised, j.writerEpoch = m.Identity, m.Promised, m.WriterEpoch
	j.committed, j.savedCommitted = max(j.committed, m.Committed), m.Committed

	if err := j.loadAccepted(); err != nil {
		return err
	}
	if err := j.loadSegments(); err != nil {
		return err
	}
	j.loaded, j.fault = true, nil
	j.log.Info("opened the journal", zap.String("directory", j.dir.path), zap.Int64("promised", j.promised),
		zap.Int("segments", len(j.finalized)+len(j.drafts)), zap.Int64("highest", j.newest().End))
	return nil
}

// recoverRoot locks the journal, completes or undoes an interrupted upgrade,
// finalize or rollback as Hadoop would, and reports whether it is formatted.
func (j *Journal) recoverRoot() (formatted bool, err error) {
	names, err := j.dir.list()
	if err != nil {
		return false, err
	}
	has := func(name string) bool { return slices.Contains(names, name) }
	if formatted, err = j.current().has(versionFile); err != nil || !formatted && !has(previousTmp) && !has(removedTmp) {
		return false, err
	}
	if j.lock == nil {
		if err := j.acquire(); err != nil {
			return false, err
		}
		return j.recoverRoot() // the last holder may have changed anything
	}

	// A process that was killed leaves changes that are visible but not durable.
	if err := vfs.MkdirAll(j.dir.fs, j.dir.path, 0o755); err != nil {
		return false, err
	}
	if err := errors.Join(j.dir.sync(), ignoreMissing(j.current().sync())); err != nil {
		return false, err
	}

	switch {
	case has(finalizedTmp):
		err = j.dir.remove(finalizedTmp)
	case has(previousTmp) && formatted:
		err = j.dir.rename(previousTmp, previousDir)
	case has(previousTmp):
		err = j.restore(previousTmp)
	case has(removedTmp) && formatted:
		err = j.dir.remove(removedTmp)
	case has(removedTmp):
		err = j.restore(removedTmp)
	default:
		return true, nil
	}
	if err != nil {
		return false, fmt.Errorf("recovering from an interrupted upgrade: %w", err)
	}
	j.log.Warn("recovered from an interrupted upgrade, finalize or rollback", zap.Strings("found", names))
	return j.recoverRoot()
}

func (j *Journal) restore(name string) error {
	if err := j.dir.remove(currentDir); err != nil {
		return err
	}
	return j.dir.rename(name, currentDir)
}

func (j *Journal) acquire() (err error) {
	if j.lock, err = j.dir.acquire(lockFile); err != nil {
		return err
	}
	_ = vfs.RemoveAll(j.dir.fs, j.dir.file(scratchDir)) // leftovers only waste space
	return nil
}

func (j *Journal) release() {
	if j.lock != nil {
		j.dir.unlock(lockFile, j.lock)
		j.lock = nil
	}
}

// loadAccepted reads the paxos records, and renames into place any download
// that was voted for.
func (j *Journal) loadAccepted() error {
	current := j.current()
	paxos := current.sub(paxosDir)
	if err := ignoreMissing(paxos.sync()); err != nil {
		return err
	}
	records, err := paxos.readAccepted()
	if err != nil {
		return err
	}
	j.accepted = map[int64]Accepted{}
	for _, a := range records {
		j.accepted[a.Segment.Start] = a
		if err := ignoreMissing(current.rename(a.downloadName(), draftName(a.Segment.Start))); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) loadSegments() error {
	names, err := j.current().list()
	if err != nil {
		return err
	}
	j.finalized, j.drafts = make([]segment.Info, 0, len(names)), nil
	for _, name := range names { // sorted, and so by start
		s, suffix, ok := segment.ParseName(name)
		switch {
		case ok && strings.HasPrefix(suffix, suffixDownload):
			_ = j.dir.fs.Remove(j.current().file(name)) // never voted for, so it only wastes space
		case !ok || suffix != "":
		case s.InProgress:
			j.drafts = append(j.drafts, &draft{Info: s})
		default:
			if other, found := j.overlap(s); found {
				return fmt.Errorf("%s: finalized segments %v and %v overlap: keep the one that the other members have", j.current().path, other, s)
			}
			j.finalized = append(j.finalized, s)
		}
	}
	// Hadoop leaves superseded drafts lying about, even beside their finalized twins.
	if n := len(j.finalized); n > 0 {
		if err := j.setAsideDraftsBefore(j.finalized[n-1].Start + 1); err != nil {
			return err
		}
	}
	j.trim(j.purgedBelow)
	for _, d := range j.drafts {
		if err := j.settle(d); err != nil {
			j.log.Warn("cannot check an in-progress segment yet; it takes no part in recovery until that works", zap.Error(err))
		}
	}
	return nil
}

// unload closes the journal's files, so that the next call loads it afresh.
func (j *Journal) unload() {
	if j.open != nil {
		j.open.writer.Abandon()
		j.open = nil
	}
	j.dropSpare()
	j.loaded, j.following = false, false
	j.view.resetCache()
}

// forgetHistory drops what is remembered across loads, for when txids may be used again.
func (j *Journal) forgetHistory() {
	j.generation++
	j.committed, j.purgedBelow, j.damaged = NoTxid, 0, nil
}

// tempName returns a fresh name among the scratch files.
func (j *Journal) tempName() string {
	j.tempFiles++
	return j.dir.sub(scratchDir).file(fmt.Sprint("download-", j.tempFiles))
}

// makeParent makes the directory of a scratch file, which need not be durable.
func makeParent(fsys vfs.FS, name string) {
	_ = fsys.Mkdir(filepath.Dir(name), 0o700) // creating the file reports any failure that matters
}
