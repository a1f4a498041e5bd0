package store

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"understudy/journal/internal/optest"
)

func (f *fixture) wantEdits(since int64, maxCount int, last int64) {
	f.t.Helper()
	count, editLog, err := f.JournaledEdits(since, maxCount)
	f.must(err)
	if count != int(last-since+1) || count > 0 && !bytes.Equal(editLog, optest.Segment(since, last)) || count == 0 && editLog != nil {
		f.t.Fatalf("from %d: got %d ops in %x, want up to %d", since, count, editLog, last)
	}
}

func (f *fixture) wantNoEdits(since int64, class, fragment string) {
	f.t.Helper()
	_, _, err := f.JournaledEdits(since, 10)
	f.refused(err, class, fragment)
}

func TestJournaledEdits(t *testing.T) {
	f := newFixture(t, 1)
	f.write(1, 3)
	f.powerLoss()
	f.wantEdits(4, 10, 3)
	f.wantNoEdits(2, ClassCacheMiss, "Cache is empty")
	f.write(4, 6)
	f.begin(7, 9)
	f.wantEdits(5, 100, 9)
	f.wantEdits(5, 3, 7)
	f.wantNoEdits(3, ClassCacheMiss, "Oldest txn ID available")
	f.wantNoEdits(11, ClassNewerTxid, "Highest txn ID available")

	// The ops of a fenced writer are hidden until recovery has decided on them.
	f.takeOver(2)
	f.wantNoEdits(7, ClassCacheMiss, "recovered")
	f.wantListed("1-3 4-6")
	f.must(f.AcceptRecovery(f.next(), draftOf(7, 8), sourceOf(optest.Segment(7, 8))))
	f.must(f.FinalizeSegment(f.next(), 7, 8))
	f.wantEdits(9, 10, 8)

	// A count of 0 from a node that lags would hide committed edits.
	f.request.Committed = 20
	f.must(f.Heartbeat(f.next()))
	f.wantNoEdits(9, ClassNewerTxid, "Highest txn ID available")

	f.Journal = New(f.disk, "j", testRoot, Options{})
	f.wantNoEdits(9, ClassIO, "dfs.ha.tail-edits.in-progress")
}

// A NameNode asks this just before its first segment. With a third member silent, a refusal costs it 20 s.
func TestANodeThatMissedARollAnswersOnceItHasRecovered(t *testing.T) {
	f := newFixture(t, 1)
	f.begin(1, 3)
	f.takeOver(2)
	f.must(f.AcceptRecovery(f.next(), draftOf(7, 8), sourceOf(optest.Segment(7, 8))))
	f.must(f.FinalizeSegment(f.next(), 7, 8))
	f.wantEdits(9, 10, 8)
	f.wantFiles("7-8 inprogress_1.stale")
}

func TestTheCacheServesAnyRunThatItHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := cache{capacity: rapid.Int64Range(1, 20_000).Draw(t, "capacity")}
		next := int64(1)
		for _, count := range rapid.SliceOfN(rapid.IntRange(1, 60), 1, 20).Draw(t, "batches") {
			if count%10 == 0 {
				next += 5
			}
			c.add(Batch{First: next, Count: count, Records: optest.Ops(next, next+int64(count)-1)}, optest.Layout)
			next += int64(count)
			if c.size > c.capacity || c.capacity > 1000 && len(c.chunks) == 0 {
				t.Fatalf("%d chunks of %d bytes", len(c.chunks), c.size)
			}
			if len(c.chunks) == 0 {
				continue
			}
			since, maxCount := rapid.Int64Range(c.chunks[0].first, next-1).Draw(t, "since"), rapid.IntRange(1, 100).Draw(t, "max")
			got, editLog := c.from(since).encode(since, maxCount)
			if want := min(maxCount, int(next-since)); got != want || !bytes.Equal(editLog, optest.Segment(since, since+int64(want)-1)) {
				t.Fatalf("got %d ops from %d, want %d", got, since, want)
			}
		}
	})
}
