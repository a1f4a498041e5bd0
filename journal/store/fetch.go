package store

import (
	"errors"
	"io/fs"

	"go.uber.org/zap"

	"understudy/journal/segment"
)

// Lacking returns those of another member's segments that [Journal.Fetch] would take.
func (j *Journal) Lacking(offered []segment.Info) (lacking []segment.Info, err error) {
	err = j.call(func() error {
		for _, s := range offered {
			if j.lacks(s) {
				lacking = append(lacking, s)
			}
		}
		return nil
	})
	return lacking, err
}

// lacks leaves out what the writer has not yet called committed: that may be on
// its way here, or from a history that this node has just rolled back.
func (j *Journal) lacks(s segment.Info) bool {
	if s.InProgress || s.Start <= 0 || s.Empty() || s.End < j.purgedBelow {
		return false
	}
	if own, found := j.finalizedAt(s.Start); found && own == s {
		return j.damaged[s.Start]
	}
	// Fetching ahead of a slow node's backlog would fail the calls in it.
	return s.End <= j.committed && (!j.following || s.Start < j.newest().Start)
}

// Fetch copies a finalized segment that is missing or damaged here from source.
func (j *Journal) Fetch(s segment.Info, source Source) error {
	var temp string
	var generation int
	wanted := func() (bool, error) {
		if own, found := j.overlap(s); found && own != s {
			return false, j.refuse(ClassIllegalState, "another member has finalized segment %v where this one has %v", s, own)
		}
		return j.lacks(s), nil
	}
	err := j.call(func() error {
		ok, err := wanted()
		if ok {
			temp, generation = j.tempName(), j.generation
		}
		return err
	})
	if temp == "" {
		return err
	}

	defer func() { _ = j.dir.fs.Remove(temp) }()
	if _, err := download(j.dir.fs, temp, s, source); err != nil {
		return err
	}

	return j.call(func() error {
		if ok, err := wanted(); !ok || j.generation != generation {
			return err
		}
		current, mending := j.current(), j.damaged[s.Start]
		if mending {
			err := j.dir.fs.Link(current.file(s.Name()), current.file(s.Name()+suffixCorrupt))
			if ignoreMissing(err) != nil && !errors.Is(err, fs.ErrExist) {
				j.log.Warn("cannot keep a copy of a damaged segment", zap.Error(err))
			}
		}
		if err := current.adopt(temp, s.Name()); err != nil {
			return err
		}
		j.addFinalized(s)
		if mending {
			delete(j.damaged, s.Start)
			j.view.update(func(s *Status) { s.SegmentsMended++ })
			j.log.Warn("mended a damaged segment from another member", zap.Stringer("txids", s), zap.String("copy", s.Name()+suffixCorrupt))
		} else {
			j.view.update(func(s *Status) { s.SegmentsSynced++ })
			j.log.Info("fetched a missing segment", zap.Stringer("txids", s))
		}
		if err := j.setAsideDraftsBefore(s.Start + 1); err != nil {
			return err
		}
		return j.forgetAccepted(s.Start)
	})
}

// MarkDamaged makes [Journal.Lacking] ask for a finalized segment again. It
// stays listed meanwhile: a NameNode that meets the damage turns to another
// member's copy, and if there is none, part of a segment beats none.
func (j *Journal) MarkDamaged(s segment.Info, cause error) error {
	return j.call(func() error {
		if own, found := j.finalizedAt(s.Start); found && own == s && !j.damaged[s.Start] {
			if j.damaged == nil {
				j.damaged = map[int64]bool{}
			}
			j.damaged[s.Start] = true
			j.log.Error("a finalized segment is damaged; looking for a sound copy", zap.String("file", j.current().file(s.Name())), zap.Error(cause))
		}
		return nil
	})
}
