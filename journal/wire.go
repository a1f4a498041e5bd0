package journal

import (
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	pb "understudy/internal/qjournalpb"
	"understudy/journal/store"
)

// This file handles two messages by hand: the one that every commit waits for,
// and the one whose size grows with the journal.

var errBadJournalCall = errors.New("bad request for journal: it is malformed or lacks a required field")

// journalCall is a [pb.JournalRequest] whose bytes still lie in the read buffer.
type journalCall struct {
	journalID   []byte
	nameservice []byte
	request     store.Request
	batch       store.Batch
}

// fields holds the last value of each of a message's first few fields.
type fields struct {
	numbers [7]int64
	bytes   [7][]byte
	// Bit n is set if field n came with that wire type.
	hasNumber, hasBytes uint8
}

func (f *fields) decode(wire []byte) bool {
	for len(wire) > 0 {
		number, kind, n := protowire.ConsumeTag(wire)
		if n < 0 {
			return false
		}
		wire = wire[n:]
		switch wanted := int(number) < len(f.numbers); {
		case wanted && kind == protowire.VarintType:
			var value uint64
			value, n = protowire.ConsumeVarint(wire)
			f.numbers[number] = int64(value)
			f.hasNumber |= 1 << number
		case wanted && kind == protowire.BytesType:
			f.bytes[number], n = protowire.ConsumeBytes(wire)
			f.hasBytes |= 1 << number
		default:
			n = protowire.ConsumeFieldValue(number, kind, wire)
		}
		if n < 0 {
			return false
		}
		wire = wire[n:]
	}
	return true
}

func (f *fields) has(numbers, bytes uint8) bool {
	return f.hasNumber&numbers == numbers && f.hasBytes&bytes == bytes
}

func decodeJournalCall(wire []byte) (journalCall, error) {
	var call, info, jid fields
	ok := call.decode(wire) && call.has(1<<2|1<<3|1<<5, 1<<1|1<<4) &&
		info.decode(call.bytes[1]) && info.has(1<<2|1<<3, 1<<1) &&
		jid.decode(info.bytes[1]) && jid.has(0, 1<<1)
	count := uint32(call.numbers[3])
	if !ok || count > math.MaxInt32 {
		return journalCall{}, errBadJournalCall
	}
	if !info.has(1<<4, 0) {
		info.numbers[4] = store.NoTxid
	}
	return journalCall{
		journalID:   jid.bytes[1],
		nameservice: info.bytes[5],
		request:     store.Request{Epoch: info.numbers[2], Serial: info.numbers[3], Committed: info.numbers[4]},
		batch:       store.Batch{Segment: call.numbers[5], First: call.numbers[2], Count: int(count), Records: call.bytes[4]},
	}, nil
}

// encodeManifest carries the entries as ready-made bytes, at a tenth of the
// memory of a message for each.
func encodeManifest(m store.Manifest) *pb.Manifest {
	var entries, entry []byte
	for _, s := range m.Segments {
		entry = entry[:0]
		for i, value := range [...]uint64{uint64(s.Start), uint64(s.End), protowire.EncodeBool(s.InProgress)} {
			entry = protowire.AppendVarint(protowire.AppendTag(entry, protowire.Number(i+1), protowire.VarintType), value)
		}
		entries = protowire.AppendBytes(protowire.AppendTag(entries, 1, protowire.BytesType), entry)
	}
	manifest := &pb.Manifest{CommittedTxid: new(uint64(m.Committed))}
	manifest.ProtoReflect().SetUnknown(entries)
	return manifest
}
