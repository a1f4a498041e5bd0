package zab

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"understudy/zkserver/config"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
)

// Package sim tests the protocol as a whole.

func txnAt(zxid int64) Txn { return tree.Header{Zxid: zxid, Op: wire.OpError}.Append(nil) }

func historyOf(zxids []int64, base, applied int) *history {
	h := &history{}
	for _, zxid := range zxids {
		h.append([]Txn{txnAt(zxid)})
	}
	h.commit(h.zxidAt(applied))
	h.evict(applied-base, 0)
	return h
}

func TestCommonIsTheLongestSharedPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each epoch's leader extends a prefix of some earlier log.
		logs := [][]int64{nil}
		prefix := func() []int64 {
			log := rapid.SampledFrom(logs).Draw(t, "log")
			return slices.Clone(log[:rapid.IntRange(0, len(log)).Draw(t, "length")])
		}
		for epoch := range uint32(5) {
			log := prefix()
			for counter := range rapid.Uint32Range(0, 3).Draw(t, "proposals") {
				log = append(log, Zxid(epoch+1, counter+1))
			}
			logs = append(logs, log)
		}
		mine, theirs := prefix(), prefix()
		shared := 0
		for shared < min(len(mine), len(theirs)) && mine[shared] == theirs[shared] {
			shared++
		}
		base, applied := rapid.IntRange(0, len(mine)).Draw(t, "base"), rapid.IntRange(0, len(theirs)).Draw(t, "applied")
		leader, learner := historyOf(mine, base, len(mine)), historyOf(theirs, 0, applied)

		got, found := leader.common(learner.applied(), learner.ends())
		switch {
		case applied > shared:
			if found == matchFound || found == matchTooOld && learner.applied() >= leader.base {
				t.Fatalf("a fork went unnoticed: %#x, %v", got, found)
			}
		case shared < base:
			if found != matchTooOld {
				t.Fatalf("got %#x, %v; want a snapshot", got, found)
			}
		case found != matchFound || got != learner.zxidAt(shared):
			t.Fatalf("got %#x, %v; want %#x", got, found, learner.zxidAt(shared))
		}
	})
}

// conversation is what server 2 says as it leads server 1, and then as it follows it.
var conversation = []Message{
	{Type: MsgState, State: State{Phase: PhaseLeading, AcceptedEpoch: 2, CurrentEpoch: 1, Round: 1}},
	{Type: MsgLeaderInfo, Epoch: 2, Round: 1, Identity: 7},
	{Type: MsgSnapChunk, Data: []byte("tree")},
	{Type: MsgSnap, Zxid: Zxid(1, 5)},
	{Type: MsgPropose, Txns: []Txn{txnAt(Zxid(1, 6)), txnAt(Zxid(2, 1))}},
	{Type: MsgNewLeader},
	{Type: MsgCommit, Zxid: Zxid(1, 6)},
	{Type: MsgUpToDate},
	{Type: MsgPing, Round: 1},
	{Type: MsgMembers, Data: []byte("server.1=a:1:2\nserver.2=b:1:2\nversion=5")},
	{Type: MsgState, State: State{AcceptedEpoch: 2, CurrentEpoch: 1, Round: 2}},
	{Type: MsgAckEpoch, Epoch: 3, Round: 2, Zxid: Zxid(1, 5), Ends: []int64{Zxid(1, 7)}},
	{Type: MsgAck, Zxid: Zxid(2, 1)},
	{Type: MsgRequest, Data: []byte("write")},
	{Type: MsgSync},
	{Type: MsgAck, Zxid: Zxid(3, 1)},
	{Type: MsgPong, Round: 1},
	{Type: MsgDecline, Epoch: 3, Round: 2},
}

func FuzzDecode(f *testing.F) {
	for _, m := range conversation {
		f.Add(m.Append(nil)[4:])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var m Message
		if m.Decode(body) != nil {
			return
		}
		var again Message
		if err := again.Decode(m.Append(nil)[4:]); err != nil || !reflect.DeepEqual(m, again) {
			t.Fatalf("%+v reads back as %+v, %v", m, again, err)
		}
	})
}

// recorder is a Host with an instant disk.
type recorder struct {
	ops     []Op
	applied []int64
	modes   []Mode
	failed  bool
}

func (r *recorder) Send(int64, *Message)             {}
func (r *recorder) Disconnect(int64, string)         {}
func (r *recorder) Persist(op Op)                    { r.ops = append(r.ops, op) }
func (r *recorder) Snapshot() Snapshot               { return nil }
func (r *recorder) RoleChanged(role Role)            { r.modes = append(r.modes, role.Mode) }
func (r *recorder) MembersChanged(config.Membership) {}
func (r *recorder) Synced()                          {}
func (r *recorder) Warn(string)                      {}
func (r *recorder) Fail(error)                       { r.failed = true }

func (r *recorder) Prepare(dst, _ []byte, zxid int64) ([]byte, bool) {
	return append(dst, txnAt(zxid)...), true
}

func (r *recorder) Apply(txns []Txn) {
	for _, txn := range txns {
		r.applied = append(r.applied, txn.Zxid())
	}
}

// hear feeds server 1 a stream of frames from server 2.
func hear(stream io.Reader) *recorder {
	r := &recorder{}
	members, _ := config.ParseMembership("server.1=a:1:2\nserver.2=b:1:2\nserver.3=c:1:2")
	cfg := Config{ID: 1, Members: members, Reconfig: true, Heartbeat: time.Second, SyncTimeout: time.Hour, InitTimeout: time.Hour, SnapCount: 100}
	n := NewNode(cfg, Recovered{AcceptedEpoch: 1, CurrentEpoch: 1}, r)
	n.Connected(0, 2)
	for now := time.Second; !r.failed; now += time.Second {
		var m Message
		if body, err := wire.ReadFrame(stream, nil, 1<<10); err != nil || m.Decode(body) != nil {
			break
		}
		n.Step(now, 2, &m)
		for n.Flush(now); len(r.ops) > 0 && !r.failed; n.Flush(now) {
			last := r.ops[len(r.ops)-1]
			r.ops = nil
			n.Persisted(now, &last)
		}
	}
	return r
}

func conversationBytes() (b []byte) {
	for _, m := range conversation {
		b = m.Append(b)
	}
	return b
}

func TestFollowThenLead(t *testing.T) {
	r := hear(bytes.NewReader(conversationBytes()))
	if want := []Mode{Follower, Looking, Leader}; !slices.Equal(r.modes, want) {
		t.Errorf("modes %v, want %v", r.modes, want)
	}
	if want := []int64{Zxid(1, 6), Zxid(2, 1), Zxid(3, 1)}; !slices.Equal(r.applied, want) {
		t.Errorf("applied %x, want %x", r.applied, want)
	}
}

func TestBlankMemberDoesNotLeadASoundMajority(t *testing.T) {
	r := &recorder{}
	members, _ := config.ParseMembership("server.1=a:1:2\nserver.2=b:1:2\nserver.3=c:1:2")
	n := NewNode(Config{ID: 1, Members: members, SyncTimeout: time.Hour}, Recovered{Blank: true, CurrentEpoch: 5}, r)
	for id := int64(2); id <= 3; id++ {
		n.Connected(0, id)
		n.Step(0, id, &Message{Type: MsgState, State: State{AcceptedEpoch: 5, CurrentEpoch: 4, Last: Zxid(4, 9)}})
	}
	n.Flush(0)
	if n.Flush(time.Minute); len(r.ops) > 0 {
		t.Fatalf("it stood for election: %+v", r.ops)
	}
}

// Nothing that a peer says makes a member panic, or apply out of order.
func FuzzStep(f *testing.F) {
	f.Add(conversationBytes())
	f.Fuzz(func(t *testing.T, stream []byte) {
		if r := hear(bytes.NewReader(stream)); !slices.IsSorted(r.applied) {
			t.Fatalf("applied %x", r.applied)
		}
	})
}
