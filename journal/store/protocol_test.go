package store

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"understudy/journal/internal/optest"
	"understudy/journal/segment"
)

func TestEpochRules(t *testing.T) {
	f := newFixture(t, 1)
	newEpoch := func(id Identity, epoch int64) error { _, err := f.NewEpoch(id, epoch); return err }
	f.refused(newEpoch(testIdentity, 1), ClassIO, "Proposed epoch 1 <= last promise 1 ; journal id: j")
	f.refused(newEpoch(Identity{NamespaceID: 8, ClusterID: "CID-test"}, 2), ClassIO, "Incompatible namespaceID")
	f.refused(newEpoch(Identity{NamespaceID: 7, ClusterID: "other"}, 2), ClassIO, "Incompatible clusterID")

	f.begin(1, 3)
	f.must(f.Heartbeat(f.next()))
	f.refused(f.Heartbeat(f.request), ClassOutOfSync, "was not higher than prior highest")
	f.refused(f.Heartbeat(Request{1, 90, 2}), ClassIllegalArgument, "move committed txid backward")

	// Any call from a later epoch is a promise, but only starting a segment makes a writer.
	f.must(f.Heartbeat(Request{5, 0, NoTxid}))
	f.powerLoss()
	f.refused(f.append(4, 4), ClassIO, "is less than the last promised epoch 5")
	f.request.Epoch = 5
	f.refused(f.append(4, 4), ClassIO, "is not the current writer epoch")
}

func TestWriteRules(t *testing.T) {
	f := newFixture(t, 1)
	f.write(1, 3)
	f.must(f.FinalizeSegment(f.next(), 1, 3))
	f.refused(f.FinalizeSegment(f.next(), 1, 4), ClassIllegalArgument, "re-finalize")
	f.refused(f.FinalizeSegment(f.next(), 4, 4), ClassOutOfSync, "No log file to finalize")
	f.refused(f.append(4, 4), ClassOutOfSync, "no segment open")
	f.must(f.append(4, 3)) // an empty batch needs no segment
	f.refused(f.StartSegment(f.next(), 1, -67), ClassIllegalState, "Already have a finalized segment")
	f.refused(f.StartSegment(f.next(), 3, -67), ClassIllegalState, "Already have a finalized segment")
	f.refused(f.StartSegment(f.next(), 4, -47), ClassIO, "older than Hadoop 2.4")
	f.refused(f.StartSegment(f.next(), 0, -67), ClassIllegalArgument, "cannot start")

	f.begin(4, 4)
	f.begin(4, 6) // one op alone may be overwritten
	f.refused(f.append(8, 8), ClassOutOfSync, "Can't write txid 8 expecting nextTxId=7")
	f.refused(f.Append(f.next(), Batch{4, 7, 2, optest.Ops(7, 7)}), ClassIO, "arrived damaged")
	f.refused(f.FinalizeSegment(f.next(), 4, 9), ClassOutOfSync, "only written up to txid 6")
	f.refused(f.FinalizeSegment(f.next(), 4, 9), ClassOutOfSync, "only contains up to txid 6")
	f.refused(f.StartSegment(f.next(), 4, -67), ClassIllegalState, "seems to contain valid transactions")

	f.begin(10, 11)
	f.start = 20
	f.refused(f.append(20, 20), ClassOutOfSync, "Writer out of sync")
	f.wantFiles("1-3 inprogress_4.stale inprogress_10")
	f.wantListed("1-3 10-11 (in progress)")
	if !bytes.Equal(f.get(segment.Info{Start: 1, End: 3}.Name()), optest.Segment(1, 3)) {
		t.Fatal("a finalized segment is not exactly its header and ops")
	}
}

func TestNewEpochSkipsAnEmptySegment(t *testing.T) {
	f := newFixture(t, 1)
	if last := f.takeOver(2); last != NoTxid {
		t.Fatalf("a fresh journal's last segment is %d", last)
	}
	f.write(1, 3)
	f.must(f.StartSegment(f.next(), 4, -67))
	if last := f.takeOver(3); last != 1 {
		t.Fatalf("the last segment is %d", last)
	}
	f.wantFiles("1-3 inprogress_4.empty")
}

func TestAnAcceptedRecoveryIsAtomic(t *testing.T) {
	atEveryStep(t,
		func(f *fixture) { f.begin(1, 3); f.takeOver(2) },
		func(f *fixture) error {
			return f.AcceptRecovery(f.next(), draftOf(1, 5), sourceOf(optest.Segment(1, 9)))
		},
		func(f *fixture, succeeded bool) {
			f.takeOver(3)
			p := f.prepare(1)
			old, voted := p.Segment == draftOf(1, 3) && p.AcceptedInEpoch == 0, p.Segment == draftOf(1, 5) && p.AcceptedInEpoch == 2
			if !voted && (succeeded || !old) {
				t.Fatalf("succeeded %v, and then %+v", succeeded, p)
			}
			f.must(f.FinalizeSegment(f.next(), 1, p.Segment.End))
			if p := f.prepare(1); p.Segment.InProgress || p.AcceptedInEpoch != 0 {
				t.Fatalf("after finalizing: %+v", p)
			}
		})
}

func TestAcceptRecoveryRefuses(t *testing.T) {
	f := newFixture(t, 1)
	f.write(1, 3)
	f.begin(4, 8)
	f.must(f.Heartbeat(f.next()))
	f.takeOver(2)
	accept := func(want segment.Info, data []byte) error { return f.AcceptRecovery(f.next(), want, sourceOf(data)) }
	f.refused(accept(draftOf(4, 3), nil), ClassIllegalArgument, "bad recovery state")
	f.refused(accept(draftOf(1, 2), nil), ClassIllegalState, "Already have a finalized segment")
	f.refused(accept(draftOf(4, 6), nil), ClassIllegalState, "would discard already-committed txn 8")
	if _, ok := errors.AsType[*segment.Damage](accept(draftOf(4, 12), optest.Segment(4, 11))); !ok {
		t.Fatal("a short download was not refused")
	}
	overtaken := f.AcceptRecovery(f.next(), draftOf(4, 12), func() (io.ReadCloser, error) {
		f.takeOver(3)
		return sourceOf(optest.Segment(4, 12))()
	})
	f.refused(overtaken, ClassIO, "less than the last promised epoch")
	if p := f.prepare(4); p != (Prepared{draftOf(4, 8), 0, 1, 8}) {
		t.Fatalf("got %+v", p)
	}
}

func TestASecondRecoveryNoticesRot(t *testing.T) {
	f := newFixture(t, 1)
	f.begin(1, 5)
	f.takeOver(2)
	chosen := f.prepare(1).Segment
	f.must(f.AcceptRecovery(f.next(), chosen, nil))
	f.put(draftName(1), optest.Segment(1, 4))
	f.takeOver(3)
	_, err := f.PrepareRecovery(f.next(), 1)
	f.refused(err, ClassIO, "the disk no longer holds it")
	f.must(f.AcceptRecovery(f.next(), draftOf(1, 5), sourceOf(optest.Segment(1, 5))))
	f.must(f.FinalizeSegment(f.next(), 1, 5))
}

func TestPurge(t *testing.T) {
	f := newFixture(t, 1)
	f.write(1, 3)
	f.begin(4, 5)
	f.write(7, 9)
	f.begin(10, 12)
	f.powerLoss()
	f.must(f.Purge(f.next(), 8))
	f.wantListed("7-9 10-12 (in progress)")
	f.must(f.DoChores())
	f.wantFiles("7-9 inprogress_10")
	if lacking, _ := f.Lacking([]segment.Info{{Start: 1, End: 3}, {Start: 4, End: 6}}); lacking != nil {
		t.Fatalf("wants purged segments %v back", lacking)
	}
}

func TestFetch(t *testing.T) {
	f := newFixture(t, 1)
	f.begin(1, 2)
	offered := []segment.Info{{Start: 1, End: 5}, {Start: 6, End: 9}}
	f.request.Committed = 7
	f.must(f.append(3, 3))
	if lacking, _ := f.Lacking(offered); lacking != nil {
		t.Fatalf("lacks %v, which the writer is still sending", lacking)
	}
	f.must(f.Heartbeat(Request{1, 50, 7}))
	if lacking, _ := f.Lacking(offered); !slices.Equal(lacking, offered[:1]) {
		t.Fatalf("lacks %v, with 7 committed", lacking)
	}
	f.must(f.Fetch(offered[0], sourceOf(append(optest.Segment(1, 5), "a torn tail"...))))
	f.powerLoss()
	f.wantFiles("1-5 inprogress_1.stale")
	f.refused(f.Fetch(segment.Info{Start: 1, End: 4}, nil), ClassIllegalState, "where this one has 1-5")

	// A download that a rollback overtakes is dropped.
	f.must(f.Heartbeat(Request{1, 51, 9}))
	f.must(f.Fetch(offered[1], func() (io.ReadCloser, error) {
		f.must(f.DiscardSegments(6))
		f.must(f.Heartbeat(Request{1, 52, 9}))
		return sourceOf(optest.Segment(6, 9))()
	}))
	f.wantListed("1-5")
}
