package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"

	"understudy/internal/vfs"
	"understudy/journal/internal/optest"
	"understudy/journal/segment"
)

func failOn(step vfs.Op, err error) vfs.Fault {
	return func(op vfs.Op, _ string) error {
		if op == step {
			return err
		}
		return nil
	}
}

func TestATornTailIsCutAndKept(t *testing.T) {
	f := newFixture(t, 1)
	sound, tail := optest.Segment(1, 3), slices.Concat(optest.Ops(4, 4)[:30], optest.Ops(5, 5), []byte{0xFF, 0xFF})
	f.put(draftName(1), slices.Concat(sound, tail))
	f.powerLoss()

	// With no room for the copy, the segment is left alone and casts no vote.
	f.disk.SetCapacity(f.disk.Used() + 40)
	f.wantListed("")
	if _, err := f.PrepareRecovery(f.next(), 1); !errors.Is(err, syscall.ENOSPC) || len(f.get(draftName(1))) == len(sound) {
		t.Fatalf("on a full disk: %v", err)
	}

	f.disk.SetCapacity(0)
	if p := f.prepare(1); p.Segment != draftOf(1, 3) || f.Status().TornTails != 1 {
		t.Fatalf("got %+v and %+v", p, f.Status())
	}
	f.powerLoss()
	if !bytes.Equal(f.get(draftName(1)), sound) || !bytes.Equal(f.get(fmt.Sprint(draftName(1), ".torn-", len(sound))), tail) {
		t.Fatal("the file and the copy do not add up to the original")
	}
}

func TestAFailedSyncIsNeverCounted(t *testing.T) {
	for _, cutFails := range []bool{false, true} {
		f := newFixture(t, 1)
		f.begin(1, 3)
		f.disk.SetFault(func(op vfs.Op, _ string) error {
			if op == vfs.OpSync || op == vfs.OpTruncate && cutFails {
				return syscall.EIO
			}
			return nil
		})
		if err := f.append(4, 6); !errors.Is(err, syscall.EIO) {
			t.Fatalf("got %v", err)
		}
		f.disk.SetFault(nil)
		f.refused(f.append(4, 6), ClassOutOfSync, "no segment open")
		f.refused(f.FinalizeSegment(f.next(), 1, 6), ClassOutOfSync, "only contains up to txid 3")
		f.write(7, 9)
	}
}

func TestAFailedDirectorySyncLastsUntilRestart(t *testing.T) {
	for _, cause := range []error{syscall.EIO, syscall.ENOSPC} {
		f := newFixture(t, 1)
		f.disk.SetFault(failOn(vfs.OpSyncDir, cause))
		_, err := f.NewEpoch(testIdentity, 2)
		f.disk.SetFault(nil)
		if _, again := f.Promised(); !errors.Is(err, cause) || !errors.Is(again, cause) || f.Status().Fault == nil {
			t.Fatalf("got %v, then %v", err, again)
		}
		f.powerLoss()
		f.takeOver(3)
	}
}

func TestAPurgeFreesADiskTooFullForItsPromise(t *testing.T) {
	f := newFixture(t, 1)
	f.write(1, 600)
	f.write(601, 602)
	f.disk.SetCapacity(f.disk.Used() - 100)
	if err := f.Purge(Request{2, 0, 700}, 601); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
	f.must(f.DoChores())
	f.must(f.StartSegment(Request{2, 1, 700}, 701, optest.Layout))
	f.wantFiles("601-602 inprogress_701")
}

func TestRotAndPowerLossDoNotQuietlyShortenASegment(t *testing.T) {
	for seed := range uint64(16) {
		f := newFixture(t, seed)
		f.begin(1, 1)
		f.must(errors.Join(f.append(2, 100), f.DoChores()))
		f.request.Committed = 100
		f.must(errors.Join(f.append(101, 101), f.DoChores()))
		f.powerLoss()
		f.put(draftName(1), slices.Concat(optest.Segment(1, 49), []byte("rot"), optest.Ops(51, 101)))
		f.takeOver(2)
		if p := f.prepare(1); p.Committed != 100 {
			t.Fatalf("got %+v", p)
		}
		f.refused(f.AcceptRecovery(f.next(), draftOf(1, 49), nil), ClassIllegalState, "already-committed txn 100")
	}
}

func TestAFullDiskDamagesNothingAndAPurgeEndsIt(t *testing.T) {
	for room := int64(0); room < 20_000; room += 997 {
		f := newFixture(t, 1)
		f.write(1, 600)
		f.begin(601, 601)
		f.must(f.DoChores())
		f.disk.SetCapacity(f.disk.Used() + room)
		var err error
		acked := int64(600)
		for ; err == nil; err = f.append(acked+1, acked+1) {
			acked++
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		f.wantListed(fmt.Sprintf("1-600 601-%d (in progress)", acked))
		f.must(f.Purge(f.next(), 601))
		f.must(f.DoChores())
		f.must(f.FinalizeSegment(f.next(), 601, acked))
		f.write(acked+1, acked+5)
	}
}

func TestTakingOverHadoopsLeftovers(t *testing.T) {
	f := newFixture(t, 1)
	padding := bytes.Repeat([]byte{0xFF}, 5000)
	f.put(versionFile, []byte("#Sat Jan 02 10:00:00 UTC 2027\r\nnamespaceID=7\r\nclusterID=CID-test\r\ncTime=100\r\nstorageType=JOURNAL_NODE\r\nlayoutVersion=-66\r\n"))
	f.put(committedFile, nil)
	f.put(segment.Info{Start: 1, End: 4}.Name(), slices.Concat(optest.Segment(1, 4), padding))
	f.put(draftName(1), optest.Segment(1, 2))
	f.put(draftName(5), optest.Segment(5, 5))
	f.put(draftName(5)+".epoch=1", slices.Concat(optest.Segment(5, 8), padding))
	f.put("paxos/5", []byte("\x0a\x0a\x06\x08\x05\x10\x08\x18\x01\x10\x01\nsegmentState {\n  startTxId: 5\n}\n"))
	f.put(draftName(9), padding)
	f.powerLoss()
	if last, p := f.takeOver(2), f.prepare(5); last != 5 || p != (Prepared{draftOf(5, 8), 1, 0, NoTxid}) {
		t.Fatalf("got %d and %+v", last, p)
	}
	f.wantFiles("1-4 inprogress_1.stale inprogress_5 inprogress_9.empty")
}

func TestDamagedMetadataStopsTheJournal(t *testing.T) {
	for name, data := range map[string]string{promisedFile: "", writerEpochFile: "1x", versionFile: "namespaceID=7", "paxos/1": "\x05ab"} {
		f := newFixture(t, 1)
		f.put(name, []byte(data))
		f.powerLoss()
		if _, err := f.Promised(); err == nil || isRefusal(err) || !bytes.Contains([]byte(err.Error()), []byte(testCurrent+name)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOneProcessHoldsAJournal(t *testing.T) {
	f := newFixture(t, 1)
	f.begin(1, 3)
	f.must(f.Heartbeat(f.next()))
	first := f.Journal
	f.reopen()
	if _, err := f.Promised(); !errors.Is(err, vfs.ErrLocked) || !errors.Is(f.Format(testIdentity, true), vfs.ErrLocked) {
		t.Fatalf("got %v", err)
	}
	f.must(first.Close())
	if p := f.prepare(1); p.Segment != draftOf(1, 3) || !bytes.Equal(f.get(committedFile), encodeCommitted(3)) {
		t.Fatalf("got %+v", p)
	}
}

func TestADeletedDirectoryStopsTheWriter(t *testing.T) {
	f := newFixture(t, 1)
	f.begin(1, 3)
	f.must(vfs.RemoveAll(f.disk, testRoot))
	if f.DoChores() == nil {
		t.Fatal("the loss went unnoticed")
	}
	f.refused(f.append(4, 4), ClassNotFormatted, "journalnode join")
}

func FuzzMetadata(f *testing.F) {
	f.Add([]byte("namespaceID=1\nclusterID=a\\u00e9 ${x}\\\\\ncTime=0\nstorageType=JOURNAL_NODE\nlayoutVersion=-67\n"))
	f.Add([]byte("\x0a\x0a\x06\x08\x05\x10\x08\x18\x01\x10\x01\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := directory{vfs.NewMem(1), "/"}
		if id, err := parseIdentity(data); err == nil {
			err = dir.writeIdentity(id)
			if again, readErr := dir.readIdentity(); again != id || errors.Join(err, readErr) != nil {
				t.Fatalf("wrote %q and read %q: %v, %v", id, again, err, readErr)
			}
		}
		if a, ok := parseAccepted(data); ok {
			err := dir.writeAccepted(a)
			if again, readErr := dir.readAccepted(); !slices.Equal(again, []Accepted{a}) || errors.Join(err, readErr) != nil {
				t.Fatalf("wrote %v and read %v: %v, %v", a, again, err, readErr)
			}
		}
	})
}

func TestANewWriterCannotOverwriteWhatRotHasHidden(t *testing.T) {
	f := newFixture(t, 1)
	f.begin(1, 5)
	f.must(errors.Join(f.Heartbeat(f.next()), f.Close()))
	f.put(draftName(1), append([]byte{0}, optest.Segment(1, 5)[1:]...))
	f.powerLoss()
	if last := f.takeOver(2); last != NoTxid {
		t.Fatalf("the last segment is %d", last)
	}
	f.refused(f.StartSegment(f.next(), 1, optest.Layout), ClassIllegalState, "txid 5 is committed")
}
