package catchup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"

	"understudy/internal/vfs"
	"understudy/journal/pace"
	"understudy/journal/segment"
	"understudy/journal/store"
)

// Scrub reads every finalized segment back from the disk, newest first. It marks
// each damaged one, for [Sync] to mend, and then calls found.
func Scrub(ctx context.Context, j *store.Journal, limit *pace.Limit, found func()) error {
	manifest, err := j.Manifest(0, false)
	for i := len(manifest.Segments) - 1; i >= 0 && err == nil; i-- {
		s := manifest.Segments[i]
		switch err = verify(ctx, j, s, limit); {
		case errors.Is(err, store.ErrNoSegment): // purged meanwhile
			err = nil
		case isDamage(err):
			err = j.MarkDamaged(s, err)
			found()
		}
	}
	return err
}

func verify(ctx context.Context, j *store.Journal, s segment.Info, limit *pace.Limit) error {
	// One that is marked already may be replaced while it is read, and would be marked again.
	if marked, err := j.Lacking([]segment.Info{s}); err != nil || len(marked) > 0 {
		return err
	}
	f, err := j.OpenSegment(s.Start, false)
	if err != nil {
		return err
	}
	defer f.Close()
	vfs.Evict(f.File)
	defer vfs.Evict(f.File)
	_, err = segment.Verify(limit.Reader(ctx, io.NewSectionReader(f, 0, f.Size)), f.Info)
	return err
}

// isDamage tells a fault of one file from one of the whole node.
func isDamage(err error) bool {
	_, ok := errors.AsType[*segment.Damage](err)
	return ok || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EBADMSG)
}
