package catchup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"understudy/journal/segment"
	"understudy/journal/store"
)

// Join fills a member that has lost, or never had, its journal. The member may
// have cast votes that it no longer knows of, so it stays unformatted until
// none of them can matter. docs/journalnode.md gives the argument.
type Join struct {
	// Others are all the members of the quorum but this one.
	Others  []Member
	Staging *store.Staging
	// Quiet reports whether every newEpoch round that began before the join has
	// ended, one way or the other.
	Quiet func() bool
	// Copied is told of each segment fetched, and how many more are known of.
	Copied func(s segment.Info, bytes int64, left int)

	identity store.Identity
	// No forgotten vote was for a segment that starts above horizon.
	horizon int64
	// closed means that an earlier survey saw a finalized segment reach horizon.
	closed bool
}

// Stage is what a join is waiting for.
type Stage int

// The stages of a join. It may go back to the first two at any time.
const (
	AwaitingMembers  Stage = iota // too few of the others answer
	AwaitingSegments              // a segment could not be fetched
	AwaitingRoll                  // the segment that was open at the start still is
	Confirming                    // it has just been finalized; step again at once
	AwaitingQuiet                 // see [Join.Quiet]
	Joined
)

// Progress is the outcome of one [Join.Step].
type Progress struct {
	Stage    Stage
	Cause    error // for the first two stages
	Identity store.Identity
	Horizon  int64
	Promised int64
}

// witnesses is how many others must answer for one of them to be in every
// majority that this member has been part of.
func (j *Join) witnesses() int {
	members := len(j.Others) + 1
	return members - (members/2 + 1) + 1
}

// Step does all that can be done now. Call it until it reports Joined or fails.
func (j *Join) Step(ctx context.Context) (Progress, error) {
	if len(j.Others) < j.witnesses() {
		return Progress{}, errors.New("the quorum has no other member to copy the journal from")
	}
	// Both must hold before the survey that the commit is based on.
	closed, quiet := j.closed, j.Quiet()

	answers, failures := j.survey(ctx)
	if len(answers) < j.witnesses() {
		cause := fmt.Errorf("%d of the other members must answer, and %d do: %w", j.witnesses(), len(answers), failures)
		return Progress{Stage: AwaitingMembers, Cause: cause}, nil
	}
	var promised, finalized, committed int64
	for _, a := range answers {
		if err := j.agree(a); err != nil {
			return Progress{}, err
		}
		promised, committed = max(promised, a.promised), max(committed, a.manifest.Committed)
		for _, s := range a.manifest.Segments {
			finalized = max(finalized, s.End)
		}
	}
	if j.horizon == 0 {
		j.horizon = max(finalized, committed) + 1
	}
	j.closed = j.closed || finalized >= j.horizon

	p := Progress{Identity: j.identity, Horizon: j.horizon, Promised: promised}
	switch p.Cause = j.copyAll(ctx, answers); {
	case p.Cause != nil:
		p.Stage = AwaitingSegments
	case !j.closed || finalized < j.horizon:
		p.Stage = AwaitingRoll
	case !closed:
		p.Stage = Confirming
	case !quiet:
		p.Stage = AwaitingQuiet
	default:
		p.Stage = Joined
		return p, j.Staging.Commit(j.identity, promised)
	}
	return p, nil
}

type answer struct {
	member   Member
	identity store.Identity
	promised int64
	manifest store.Manifest
}

func (j *Join) survey(ctx context.Context) (answers []answer, failures error) {
	for _, m := range j.Others {
		a := answer{member: m}
		var err error
		if a.promised, err = m.Promised(ctx); err == nil {
			if a.manifest, err = m.Finalized(ctx); err == nil {
				a.identity, err = m.Identity(ctx)
			}
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%v: %w", m, err))
		} else {
			answers = append(answers, a)
		}
	}
	return answers, failures
}

// agree also stops a join that an upgrade, rollback or format has overtaken.
func (j *Join) agree(a answer) error {
	if j.identity == (store.Identity{}) {
		j.identity = a.identity
	}
	j.identity.Layout = cmp.Or(j.identity.Layout, a.identity.Layout)
	if a.identity.Layout = j.identity.Layout; a.identity != j.identity {
		return fmt.Errorf("the members do not hold the same journal: %v has %v, but %v was seen first; "+
			"if an upgrade or format is under way, join after it", a.member, a.identity, j.identity)
	}
	return nil
}

func (j *Join) copyAll(ctx context.Context, answers []answer) error {
	holders := map[segment.Info][]Member{}
	for _, a := range answers {
		for _, s := range a.manifest.Segments {
			if !j.Staging.Has(s) {
				holders[s] = append(holders[s], a.member)
			}
		}
	}
	missing := slices.SortedFunc(maps.Keys(holders), func(a, b segment.Info) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
	})
	err := fetchEach(missing, func(i int, s segment.Info) error {
		size, err := j.copy(ctx, s, holders[s])
		if err == nil {
			j.Copied(s, size, len(missing)-i-1)
		}
		return err
	})
	if _, damaged := errors.AsType[*segment.Damage](err); damaged {
		return fmt.Errorf("%w; if no member has a sound copy, take a checkpoint, then move the file away on each and restart it", err)
	}
	return err
}

func (j *Join) copy(ctx context.Context, s segment.Info, holders []Member) (size int64, failures error) {
	for _, m := range holders {
		size, err := j.Staging.Fetch(s, source(ctx, m, j.identity, s))
		if err == nil {
			return size, nil
		}
		failures = errors.Join(failures, fmt.Errorf("%v: %w", m, err))
	}
	return 0, failures
}
