package store

import (
	"testing"
)

var upgraded = Identity{Layout: -67, NamespaceID: 7, ClusterID: "CID-test", CTime: 200}

func beforeUpgrade(f *fixture) {
	f.takeOver(4)
	f.write(1, 3)
	f.must(f.PreUpgrade())
}

func afterUpgrade(f *fixture) {
	beforeUpgrade(f)
	f.must(f.Upgrade(upgraded.Layout, upgraded.CTime))
	f.takeOver(5)
	f.write(4, 6)
}

// state is all that the NameNode can learn of an upgrade.
type state struct {
	identity    Identity
	promised    int64
	canRollBack bool
	listed      string
}

func (f *fixture) state() (s state) {
	f.t.Helper()
	var err error
	s.canRollBack, err = f.CanRollBack(testIdentity.Layout)
	f.must(err)
	s.identity, s.promised, s.listed = f.Status().Identity, f.Status().Promised, f.listed()
	return s
}

func TestUpgradeStepsAreAtomic(t *testing.T) {
	midUpgrade := state{upgraded, 5, true, "1-3 4-6"}
	for name, c := range map[string]struct {
		setUp         func(*fixture)
		act           func(*fixture) error
		before, after state
	}{
		"upgrade": {beforeUpgrade, func(f *fixture) error { return f.Upgrade(upgraded.Layout, upgraded.CTime) },
			state{testIdentity, 4, false, "1-3"}, state{upgraded, 4, true, "1-3"}},
		"finalize": {afterUpgrade, (*fixture).FinalizeUpgrade, midUpgrade, state{upgraded, 5, false, "1-3 4-6"}},
		"rollback": {afterUpgrade, (*fixture).Rollback, midUpgrade, state{testIdentity, 4, false, "1-3"}},
	} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, c.setUp, c.act, func(f *fixture, succeeded bool) {
				if got := f.state(); got == c.before && !succeeded {
					f.must(c.act(f))
				}
				if got := f.state(); got != c.after || f.Status().WriterEpoch < 4 {
					t.Fatalf("got %+v, want %+v", got, c.after)
				}
			})
		})
	}
}

func TestUpgradeRules(t *testing.T) {
	f := newFixture(t, 1)
	f.must(f.Rollback()) // with nothing to undo, both do nothing
	f.must(f.FinalizeUpgrade())
	afterUpgrade(f)
	f.refused(f.PreUpgrade(), ClassIllegalState, "Previous directory must not exist")
	_, err := f.CanRollBack(-60)
	f.refused(err, ClassIO, "Cannot rollback to storage version -66")
	f.must(f.Rollback())
	f.takeOver(6)
	f.write(4, 4) // txids, and the committed one, go back
	f.wantListed("1-3 4-4")
}

func TestAFormatLeavesTheOldJournalOrNoneOrTheNew(t *testing.T) {
	other := Identity{Layout: -67, NamespaceID: 9, ClusterID: "CID-é\\ new"}
	atEveryStep(t,
		func(f *fixture) {
			f.write(1, 3)
			f.refused(f.Format(other, false), ClassIO, "current directory is not empty")
			f.refused(f.Format(Identity{}, true), ClassIllegalState, "uninitialized")
		},
		func(f *fixture) error { return f.Format(other, true) },
		func(f *fixture, succeeded bool) {
			if formatted, err := f.IsFormatted(); !formatted && !succeeded {
				f.must(err)
				f.must(f.Format(other, true))
			}
			if got := f.state(); got != (state{identity: other}) && (succeeded || got != state{testIdentity, 1, false, "1-3"}) {
				t.Fatalf("got %+v", got)
			}
		})
}

func TestDiscardSegments(t *testing.T) {
	atEveryStep(t,
		func(f *fixture) {
			f.write(1, 3)
			f.write(4, 6)
			f.begin(7, 8)
			f.refused(f.DiscardSegments(5), ClassIllegalState, "inside segment 4-6")
		},
		func(f *fixture) error { return f.DiscardSegments(4) },
		func(f *fixture, succeeded bool) {
			if !succeeded {
				f.must(f.DiscardSegments(4))
			}
			f.takeOver(2)
			f.wantFiles("1-3 4-6.trash inprogress_7.trash")
			if committed := f.Status().Committed; committed != 3 {
				t.Fatalf("committed is %d", committed)
			}
			f.write(4, 4)
		})
}

func TestDiscardingDoesNotUndoAPurge(t *testing.T) {
	f := newFixture(t, 1)
	f.write(1, 3)
	f.write(4, 6)
	f.must(f.Purge(f.next(), 7))
	f.must(f.DiscardSegments(4))
	f.takeOver(2)
	f.write(4, 4)
	f.must(f.DoChores())
	f.wantFiles("4-4")
}
