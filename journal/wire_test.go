package journal

import (
	"bytes"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "understudy/internal/qjournalpb"
	"understudy/journal/store"
)

// Whatever the generated code reads and writes out again, we must read the same.
func FuzzDecodeJournalCall(f *testing.F) {
	for _, committed := range []int64{store.NoTxid, 0, 77} {
		m := member{jid: &pb.JournalId{Identifier: new("j")}, request: store.Request{Epoch: 3, Committed: committed}}
		wire, _ := proto.Marshal(&pb.JournalRequest{Info: m.info(), FirstTxid: new(uint64(9)), Count: new(uint32(2)), Records: []byte("ops"), SegmentTxid: new(uint64(5))})
		f.Add(wire)
		f.Add(wire[:len(wire)-2])
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		var want pb.JournalRequest
		_, _ = decodeJournalCall(wire) // must not panic
		if proto.Unmarshal(wire, &want) != nil || want.GetCount() >= 1<<31 {
			return
		}
		wire, _ = proto.Marshal(&want)
		got, err := decodeJournalCall(wire)
		request := store.Request{Epoch: int64(want.Info.GetEpoch()), Serial: int64(want.Info.GetSerial()), Committed: store.NoTxid}
		if want.Info.CommittedTxid != nil {
			request.Committed = int64(want.Info.GetCommittedTxid())
		}
		if b := got.batch; err != nil || got.request != request ||
			string(got.journalID) != want.Info.Jid.GetIdentifier() || string(got.nameservice) != want.Info.GetNameservice() ||
			b.Segment != int64(want.GetSegmentTxid()) || b.First != int64(want.GetFirstTxid()) || b.Count != int(want.GetCount()) || !bytes.Equal(b.Records, want.Records) {
			t.Fatalf("got %+v, %v; want %v", got, err, &want)
		}
	})
}

func TestAJournalCallNeedsAllItsFields(t *testing.T) {
	m := member{jid: &pb.JournalId{Identifier: new("j")}}
	wire, _ := proto.Marshal(&pb.JournalRequest{Info: m.info(), FirstTxid: new(uint64), Count: new(uint32), Records: []byte{}, SegmentTxid: new(uint64)})
	for n := range len(wire) + 1 {
		_, err := decodeJournalCall(wire[:n])
		equal(t, err == nil, n == len(wire))
	}
}

func TestPercentilesCoverTheLastWholeWindow(t *testing.T) {
	for micros := uint64(0); micros < 1<<30; micros += micros/50 + 1 {
		if end := bucketEnd(bucketOf(micros)); end <= micros || end > micros+micros/8+1 {
			t.Fatalf("%d falls in a bucket that ends at %d", micros, end)
		}
	}
	var l latencies
	l.add(time.Second)
	l.roll(61 * time.Second)
	for i := range 100 {
		l.add(time.Duration(i/10) * time.Microsecond)
	}
	l.roll(121 * time.Second)
	minute := l.snapshot().last[0]
	equal(t, [...]uint64{minute.count(), minute.percentile(50), minute.percentile(99), l.last[1].count()}, [...]uint64{100, 4, 9, 0})
}
