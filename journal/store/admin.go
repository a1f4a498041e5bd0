package store

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"go.uber.org/zap"

	"understudy/internal/vfs"
)

// rearrange runs f, which may move or replace the current directory, and then
// loads whatever f has left.
func (j *Journal) rearrange(f func() error) error {
	j.chores.Lock()
	defer j.chores.Unlock()
	return j.call(func() error {
		if err := errors.Join(j.closeOpen(), j.saveCommitted()); err != nil {
			return err
		}
		if j.sweepDue { // or the purged files would come back with the load
			if err := j.sweep(j.purgedBelow); err != nil {
				return err
			}
		}
		if err := f(); err != nil {
			return err
		}
		j.unload()
		return j.load()
	})
}

// Format gives the journal an identity. With force it destroys what is there.
func (j *Journal) Format(id Identity, force bool) error {
	if id.NamespaceID == 0 {
		return j.refuse(ClassIllegalState, "can't format with uninitialized namespace info %v", id)
	}
	j.chores.Lock()
	defer j.chores.Unlock()
	return j.locked(func() error {
		current := j.current()
		if _, err := j.recoverRoot(); err != nil {
			return err
		}
		names, err := current.list()
		if err != nil {
			return err
		}
		if !force && slices.ContainsFunc(names, func(name string) bool { return name != versionFile+vfs.TempSuffix }) {
			return j.refuse(ClassIO, "Can't format the storage directory because the current directory is not empty: %s; "+
				"format with -force to destroy it", current.path)
		}
		if err := vfs.MkdirAll(j.dir.fs, j.dir.path, 0o755); err != nil {
			return err
		}
		if j.lock == nil {
			if err := j.acquire(); err != nil {
				return err
			}
		}
		j.unload()
		j.forgetHistory()
		// Half a journal must not pass for a whole one.
		if err := current.remove(versionFile); err != nil {
			return err
		}
		if err := j.dir.remove(currentDir); err != nil {
			return err
		}
		if err := current.create(j.options.Perm); err != nil {
			return err
		}
		if err := current.writeIdentity(id); err != nil {
			return err
		}
		if err := vfs.MkdirAll(j.dir.fs, current.file(paxosDir), 0o755); err != nil {
			return err
		}
		j.log.Info("formatted the journal", zap.Stringer("identity", id))
		return j.load()
	})
}

// PreUpgrade checks that [Journal.Upgrade] can work. Hadoop moves the directory
// aside already here; leaving it all to Upgrade means that a NameNode that dies
// between the two leaves nothing to clean up.
func (j *Journal) PreUpgrade() error {
	return j.call(func() error {
		if err := j.checkUpgrade(); err != nil {
			return err
		}
		probe := j.tempName()
		makeParent(j.dir.fs, probe)
		if err := j.dir.fs.Link(j.current().file(versionFile), probe); err != nil {
			return j.refuse(ClassIO, "an upgrade needs hard links: %v", err)
		}
		return j.dir.fs.Remove(probe)
	})
}

func (j *Journal) checkUpgrade() error {
	found, err := j.dir.has(previousDir)
	if found {
		return j.refuse(ClassIllegalState, "Previous directory must not exist for preupgrade: finalize or roll back the last upgrade first")
	}
	return err
}

// Upgrade keeps the journal as it is in previous, and goes on with a new layout
// and creation time.
func (j *Journal) Upgrade(layout int32, ctime int64) error {
	return j.rearrange(func() error {
		if err := j.checkUpgrade(); err != nil {
			return err
		}
		old, current := j.dir.sub(previousTmp), j.current()
		if err := j.dir.rename(currentDir, previousTmp); err != nil {
			return err
		}
		if err := current.create(j.options.Perm); err != nil {
			return err
		}
		if err := linkAll(old, current, "edits"); err != nil {
			return err
		}
		if err := linkAll(old.sub(paxosDir), current.sub(paxosDir), ""); err != nil {
			return err
		}
		id := j.identity
		id.Layout, id.CTime = layout, ctime
		if err := current.writeMetadata(metadata{id, j.promised, j.writerEpoch, j.committed}); err != nil {
			return err
		}
		j.log.Info("upgraded the journal", zap.Stringer("from", j.identity), zap.Stringer("to", id))
		return j.dir.rename(previousTmp, previousDir)
	})
}

// linkAll durably hard-links the files whose names have prefix.
func linkAll(from, to directory, prefix string) error {
	names, err := from.list()
	if err != nil {
		return err
	}
	if err := vfs.MkdirAll(to.fs, to.path, 0o755); err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && !strings.HasSuffix(name, vfs.TempSuffix) {
			if err := to.fs.Link(from.file(name), to.file(name)); err != nil {
				return err
			}
		}
	}
	return to.sync()
}

// FinalizeUpgrade deletes what [Journal.Upgrade] kept. The writer carries on meanwhile.
func (j *Journal) FinalizeUpgrade() error {
	j.chores.Lock()
	defer j.chores.Unlock()
	err := j.call(func() error { return ignoreMissing(j.dir.rename(previousDir, finalizedTmp)) })
	if IsNotFormatted(err) {
		return nil
	} else if err != nil {
		return err
	}
	return j.dir.remove(finalizedTmp)
}

// CanRollBack reports whether there is an upgrade to undo.
func (j *Journal) CanRollBack(targetLayout int32) (can bool, err error) {
	err = j.call(func() error {
		id, err := j.dir.sub(previousDir).readIdentity()
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return j.refuse(ClassIO, "%v", err)
		case id.Layout != targetLayout:
			return j.refuse(ClassIO, "Cannot rollback to storage version %d with a NameNode that uses version %d: "+
				"roll back with the earlier Hadoop", id.Layout, targetLayout)
		}
		can = true
		return nil
	})
	return can, err
}

// Rollback returns to what [Journal.Upgrade] kept, promise included. Hadoop's does
// the same, and a member whose promise stayed ahead of theirs would be shut out.
func (j *Journal) Rollback() error {
	return j.rearrange(func() error {
		if found, err := j.dir.sub(previousDir).has(versionFile); !found {
			return err
		}
		j.forgetHistory()
		if err := j.dir.rename(currentDir, removedTmp); err != nil {
			return err
		}
		if err := j.dir.rename(previousDir, currentDir); err != nil {
			return err
		}
		j.log.Info("rolled the journal back")
		return j.dir.remove(removedTmp)
	})
}

// DiscardSegments sets aside every segment from start on, to undo a rolling upgrade.
func (j *Journal) DiscardSegments(start int64) error {
	return j.rearrange(func() error {
		doomed := j.finalizedSince(start)
		if len(doomed) > 0 && doomed[0].Start < start {
			return j.refuse(ClassIllegalState, "cannot discard from txid %d, which is inside segment %v", start, doomed[0])
		}
		j.forgetHistory()
		if err := j.current().writeCommitted(start - 1); err != nil {
			return err
		}
		for _, d := range slices.Clone(j.drafts) {
			suffix := suffixTrash
			if d.Start < start {
				// The segment before start is finalized on a majority. This copy may run past it.
				if d.End < start {
					continue
				}
				suffix = suffixStale
			}
			if err := j.setAside(d, suffix); err != nil {
				return err
			}
		}
		for _, s := range slices.Backward(doomed) {
			if err := j.forgetAccepted(s.Start); err != nil {
				return err
			}
			if err := j.current().rename(s.Name(), s.Name()+suffixTrash); err != nil {
				return err
			}
		}
		j.log.Info("discarded segments", zap.Int64("from", start), zap.Int("finalized", len(doomed)))
		return nil
	})
}
