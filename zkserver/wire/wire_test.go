package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"testing"
)

func records() []Record {
	stat := Stat{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	names := []string{"a", "", "é"}
	return []Record{
		&RequestHeader{1, OpMulti}, &ReplyHeader{1, 2, NoNode}, &stat, &WatcherEvent{NodeDeleted, StateConnected, "/a"},
		&ConnectRequest{0, 1, 2, 3, []byte("pw"), true, true}, &ConnectRequest{Password: []byte{}},
		&ConnectReply{0, 1, 2, []byte("pw"), true, false},
		&CreateRequest{"/a", nil, OpenACL(), Container}, &CreateTTLRequest{"/a", []byte{}, OpenACL(), PersistentTTL, 9},
		&PathRequest{"/a"}, &PathWatchRequest{"/a", true}, &PathVersionRequest{"/a", -1},
		&SetDataRequest{"/a", []byte("x"), 3}, &SetACLRequest{"/a", OpenACL(), 3}, &ReconfigRequest{"j", "", "n", -1},
		&WatchesRequest{"/a", WatcherAny}, &AddWatchRequest{"/a", WatchRecursive}, &AuthRequest{0, "digest", []byte("u:p")},
		&SetWatchesRequest{1, names, names[:1], names[:0]}, &SetWatches2Request{1, names, names[:1], names[:0], names[1:], names[2:]},
		&PathReply{"/a"}, &Create2Reply{"/a", stat}, &DataReply{nil, stat}, &ACLReply{OpenACL(), stat},
		&NamesReply{names}, &Children2Reply{names, stat}, &IntReply{-4}, &WhoAmIReply{[]Identity{{"ip", "::1"}}},
		&MultiReply{
			{Op: OpCreate, Path: "/a"}, {Op: OpCreate2, Path: "/b", Stat: stat}, {Op: OpDelete}, {Op: OpCheck}, {Op: OpSetData, Stat: stat},
			{Op: OpGetData, Data: []byte("x"), Stat: stat}, {Op: OpGetChildren, Children: names}, {Op: OpError, Err: NoAuth},
		},
	}
}

func blank(like Record) Record { return reflect.New(reflect.TypeOf(like).Elem()).Interface().(Record) }

func TestRecordsRoundTripAndRefuseTruncation(t *testing.T) {
	for _, want := range records() {
		encoded, got := want.Append(nil), blank(want)
		d := NewDecoder(encoded)
		if got.Decode(d); d.Err() != nil || d.Len() != 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v came back as %+v (%v, %d bytes left)", want, got, d.Err(), d.Len())
		}
		for size := range len(encoded) - 1 { // the last byte of a handshake is optional
			d := NewDecoder(encoded[:size])
			if blank(want).Decode(d); d.Err() == nil {
				t.Errorf("%T decoded from %d of its %d bytes", want, size, len(encoded))
			}
		}
	}
}

func TestFrameBytes(t *testing.T) {
	frame := AppendFrame(nil, RequestHeader{Xid: 7, Op: OpSetData}, SetDataRequest{Path: "/a", Version: AnyVersion})
	if got, want := hex.EncodeToString(frame), "00000016"+"00000007"+"00000005"+"000000022f61"+"ffffffff"+"ffffffff"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if body, err := ReadFrame(bytes.NewReader(frame), nil, 22); err != nil || !bytes.Equal(body, frame[4:]) {
		t.Errorf("read %x, %v", body, err)
	}
	if _, err := ReadFrame(bytes.NewReader(frame), nil, 21); !errors.Is(err, ErrMalformed) {
		t.Errorf("a frame past the limit gave %v", err)
	}
}

func TestValidPath(t *testing.T) {
	for _, path := range []string{"/", "/a", "/a/b", "/.a", "/a.", "/...", "/a b", "/é", "/\u00a0", "/\uf900", "/\uffef"} {
		if !ValidPath(path) {
			t.Errorf("%q was refused", path)
		}
	}
	for _, path := range []string{"", "a", "//", "/a/", "/a//b", "/.", "/..", "/a/./b", "/a/../b", "/\x00", "/\x1f", "/\x7f",
		"/\u009f", "/\ue000", "/\uf8ff", "/\ufff0", "/😀", "/\xff"} {
		if ValidPath(path) {
			t.Errorf("%q was accepted", path)
		}
	}
}

func FuzzDecode(f *testing.F) {
	all := records()
	for i, r := range all {
		f.Add(uint8(i), r.Append(nil))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		first, d := blank(all[int(which)%len(all)]), NewDecoder(data)
		if first.Decode(d); d.Err() != nil {
			return
		}
		second := blank(first)
		if second.Decode(NewDecoder(first.Append(nil))); !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v", first, second)
		}
	})
}
