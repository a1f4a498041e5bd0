// Package catchup brings a journal level with the other members of its quorum:
// it fetches the segments that it missed, finds damaged ones to fetch again, and
// fills a member that has nothing.
//
// Like package store it has no goroutines or timers. The caller repeats its steps.
package catchup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"understudy/journal/segment"
	"understudy/journal/store"
)

// Member is another JournalNode's copy of one journal. No method changes anything there.
type Member interface {
	fmt.Stringer
	// Identity fails if the journal is not formatted. Its Layout is 0 if the
	// member does not tell.
	Identity(ctx context.Context) (store.Identity, error)
	Promised(ctx context.Context) (int64, error)
	// Finalized lists the finalized segments.
	Finalized(ctx context.Context) (store.Manifest, error)
	// Open reads a finalized segment, if the member's journal has that identity.
	Open(ctx context.Context, id store.Identity, start int64) (io.ReadCloser, error)
}

// Sync fetches each finalized segment that j lacks, or has damaged, from the
// first of members that has a sound copy. It reports every failure, but goes on.
func Sync(ctx context.Context, j *store.Journal, members []Member) error {
	id, err := j.Identity()
	if err != nil {
		return err
	}
	var errs []error
	for _, m := range members {
		if err := syncFrom(ctx, j, id, m); err != nil {
			errs = append(errs, fmt.Errorf("%v: %w", m, err))
		}
	}
	return errors.Join(errs...)
}

func syncFrom(ctx context.Context, j *store.Journal, id store.Identity, m Member) error {
	manifest, err := m.Finalized(ctx)
	if err != nil {
		return err
	}
	lacking, err := j.Lacking(manifest.Segments)
	if err != nil {
		return err
	}
	slices.Reverse(lacking) // standbys need the newest first
	return fetchEach(lacking, func(_ int, s segment.Info) error { return j.Fetch(s, source(ctx, m, id, s)) })
}

// fetchEach goes on past a segment that fails, and returns the first failure. It
// gives up when several in a row suggest that a member or the disk is at fault.
func fetchEach(segments []segment.Info, fetch func(i int, s segment.Info) error) (first error) {
	const patience = 5
	inARow := 0
	for i, s := range segments {
		err := fetch(i, s)
		first = cmp.Or(first, err)
		if _, damaged := errors.AsType[*segment.Damage](err); err == nil || damaged {
			inARow = 0
		} else if inARow++; inARow == patience {
			break
		}
	}
	return first
}

func source(ctx context.Context, m Member, id store.Identity, s segment.Info) store.Source {
	return func() (io.ReadCloser, error) { return m.Open(ctx, id, s.Start) }
}
