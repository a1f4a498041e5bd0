package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// ErrFormatted is returned when a journal that is to join has an identity already.
var ErrFormatted = errors.New("the journal is formatted already")

// Staging collects a joining member's files beside its journal, which stays
// unformatted, and so casts no vote, until Commit.
type Staging struct {
	root     directory
	dir      directory
	lock     vfs.File
	segments index
	layout   int32 // of the newest segment
}

// NewStaging starts afresh on the journal under root. A JournalNode may be running on it.
func NewStaging(fsys vfs.FS, root string, perm fs.FileMode) (_ *Staging, err error) {
	s := &Staging{root: newDirectory(fsys, root)}
	s.dir = s.root.sub(joinDir)
	if err := s.checkVacant(); err != nil {
		return nil, err
	}
	if err := vfs.MkdirAll(fsys, root, 0o755); err != nil {
		return nil, err
	}
	if s.lock, err = s.root.acquire(joinLockFile); err != nil {
		return nil, err
	}
	if err = s.root.remove(joinDir); err == nil {
		err = s.dir.create(perm)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Staging) checkVacant() error {
	current := s.root.sub(currentDir)
	for _, dir := range []directory{current, s.root.sub(previousTmp), s.root.sub(removedTmp)} {
		if found, err := dir.has(versionFile); err != nil {
			return err
		} else if found {
			return fmt.Errorf("%s: %w", s.root.path, ErrFormatted)
		}
	}
	names, err := current.list()
	if len(names) > 0 {
		return fmt.Errorf("%s has files but no %s: move it away first", current.path, versionFile)
	}
	return err
}

// Has reports whether a finalized segment has been fetched.
func (s *Staging) Has(want segment.Info) bool {
	own, found := s.segments.finalizedAt(want.Start)
	return found && own == want
}

// Fetch copies a finalized segment from source, and returns its size.
func (s *Staging) Fetch(want segment.Info, source Source) (int64, error) {
	if own, found := s.segments.overlap(want); found {
		return 0, fmt.Errorf("the members disagree: one has finalized segment %v, another %v", own, want)
	}
	c, err := download(s.dir.fs, s.dir.file(want.Name()), want, source)
	if err != nil {
		return 0, err
	}
	if s.segments.addFinalized(want); s.segments.newest() == want {
		s.layout = c.Layout
	}
	return c.Size, nil
}

// Commit turns the staged files into the journal, which votes from then on. If
// id has no layout, it gets the newest segment's.
func (s *Staging) Commit(id Identity, promised int64) error {
	id.Layout = cmp.Or(id.Layout, s.layout)
	if err := vfs.MkdirAll(s.dir.fs, s.dir.file(paxosDir), 0o755); err != nil {
		return err
	}
	// No writer has started a segment here, so the writer epoch is 0.
	if err := s.dir.writeMetadata(metadata{Identity: id, Promised: promised, Committed: s.segments.newest().End}); err != nil {
		return err
	}
	if err := s.checkVacant(); err != nil {
		return err
	}
	// Neither step can replace a directory that a format has filled meanwhile.
	if err := ignoreMissing(s.dir.fs.Remove(s.root.file(currentDir))); err != nil {
		return err
	}
	return s.root.rename(joinDir, currentDir)
}

// Close deletes what has not been committed.
func (s *Staging) Close() {
	_ = vfs.RemoveAll(s.dir.fs, s.dir.path)
	s.root.unlock(joinLockFile, s.lock)
}
