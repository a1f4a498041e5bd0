package tree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

func TestChecksComeInStocksOrder(t *testing.T) {
	l := newLeader(t, Options{})
	l.expect(wire.OK, create("/locked", "", wire.Persistent, anyone(0)))
	l.expect(wire.OK, create("/a", "", wire.Persistent))
	l.expect(wire.OK, create("/a/e", "", wire.Ephemeral))
	invalid := wire.ACL{Perms: 1, Scheme: "none"}
	setACL := func(path string, entry wire.ACL, version int32) Request {
		return request(wire.OpSetACL, wire.SetACLRequest{Path: path, ACL: []wire.ACL{entry}, Version: version})
	}
	before := l.tree.Digest()
	for _, c := range []struct {
		want wire.Code
		r    Request
	}{
		{wire.BadArguments, create("/none/x", "", 7, invalid)},
		{wire.Unimplemented, create("/x", "", wire.PersistentTTL)},
		{wire.BadArguments, create("x", "", 0, invalid)},
		{wire.InvalidACL, create("/none/x", "", 0, invalid)},
		{wire.NoNode, create("/none/.", "", 0)},
		{wire.NoAuth, create("/locked/.", "", 0)},
		{wire.BadArguments, create("/a/", "", 0)},
		{wire.BadArguments, create("//x", "", 0)},
		{wire.NodeExists, create("/", "", 0)},
		{wire.NoChildrenForEphemerals, create("/a/e/x", "", 0)},
		{wire.BadArguments, remove("/zookeeper/quota", -1)},
		{wire.NoAuth, remove("/locked/none", -1)},
		{wire.NoNode, remove("/a/none", 5)},
		{wire.BadVersion, remove("/a", 5)},
		{wire.NotEmpty, remove("/a", 0)},
		{wire.BadArguments, set("/a/", "", -1)},
		{wire.NoAuth, set("/locked", "", 5)},
		{wire.NoAuth, set(ConfigPath, "", -1)},
		{wire.BadVersion, set("/a", "", 5)},
		{wire.BadArguments, setACL("", invalid, 5)},
		{wire.InvalidACL, setACL("/none", invalid, 5)},
		{wire.NoAuth, setACL("/locked", anyone(1), 5)},
		{wire.BadVersion, setACL("/a", anyone(1), 5)},
		{wire.Unimplemented, check("/a", 0)},
		{wire.MarshallingError, request(wire.OpSetData, wire.PathRequest{Path: "/a"})},
		{wire.MarshallingError, multi(set("/a", "x", -1), setACL("/a", anyone(1), -1))},
		{wire.ReconfigDisabled, request(wire.OpReconfig, wire.ReconfigRequest{})},
	} {
		l.expect(c.want, c.r)
	}
	if l.tree.Digest() != before {
		t.Error("a refused write changed the tree")
	}
}

func TestStatsAndSequences(t *testing.T) {
	l := newLeader(t, Options{})
	if got := l.node("/").Stat(); got != (wire.Stat{Cversion: -1, NumChildren: 1}) {
		t.Errorf("a fresh root has %+v", got)
	}
	l.expect(wire.OK, create("/q", "", wire.Persistent)) // zxid 2
	l.expect(wire.OK, create("/q/plain", "", wire.Persistent))
	l.expect(wire.OK, remove("/q/plain", 0))
	part := l.expect(wire.OK, create("/q/", "abc", wire.EphemeralSequential)).Parts[0]
	want := wire.Stat{Czxid: 5, Mzxid: 5, Pzxid: 5, Ctime: 1000, Mtime: 1000, EphemeralOwner: me, DataLength: 3}
	if part.Path != "/q/0000000001" || part.Stat != want {
		t.Errorf("created %+v", part)
	}
	l.now = 2000
	want = wire.Stat{Czxid: 2, Mzxid: 6, Pzxid: 5, Ctime: 1000, Mtime: 2000, Version: 1, Cversion: 3, NumChildren: 1, DataLength: 1}
	if got := l.expect(wire.OK, set("/q", "x", 0)).Parts[0].Stat; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	worn := l.node("/q")
	worn.creates = 1<<31 - 1
	l.tree.update(worn)
	for _, want := range []string{"/q/2147483647", "/q/-2147483648", "/q/-2147483647"} {
		if got := l.expect(wire.OK, create("/q/", "", wire.PersistentSequential)).Parts[0].Path; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNullAndEmptyDataStayDistinct(t *testing.T) {
	l := newLeader(t, Options{})
	l.expect(wire.OK, create("/a", "abc", wire.Persistent))
	for _, data := range [][]byte{nil, {}, nil, []byte("x"), {}} {
		l.expect(wire.OK, request(wire.OpSetData, wire.SetDataRequest{Path: "/a", Data: data, Version: -1}))
		got := load(t, save(t, l.tree.Snapshot()), l.tree.zxid).Get([]byte("/a")).Data()
		if (got == nil) != (data == nil) || !bytes.Equal(got, data) {
			t.Errorf("stored %#v, read %#v", data, got)
		}
	}
}

func TestFailedMultiNamesItsCulpritAndLeavesNothing(t *testing.T) {
	l := newLeader(t, Options{})
	l.propose(multi(create("/a", "", 0), check("/a", 1), set("/a", "", -1)))
	l.propose(create("/a", "", 0))
	var codes []wire.Code
	for _, part := range l.applyUpTo(2).Parts {
		codes = append(codes, part.Err)
	}
	if want := []wire.Code{wire.OK, wire.BadVersion, wire.RuntimeInconsistency}; !slices.Equal(codes, want) {
		t.Errorf("got %v, want %v", codes, want)
	}
	if err := l.applyUpTo(3).Parts[0].Err; err != wire.OK {
		t.Errorf("the next create got %v", err)
	}
}

func TestSessionsMoveAndClose(t *testing.T) {
	l := newLeader(t, Options{})
	from := func(attachment int64, r Request) Request {
		r.Attachment = attachment
		return r
	}
	resume := request(wire.OpCreateSession, SessionRequest{TimeoutMillis: 9000, Resume: true})
	for i, step := range []struct {
		r    Request
		want bool
	}{
		{from(1, create("/a", "", wire.Ephemeral)), true},
		{open(me), false},
		{resume, true},
		{from(1, create("/b", "", wire.Ephemeral)), false},
		{from(1, Request{Session: me, Op: wire.OpCloseSession}), false},
		{from(3, Request{Session: me, Op: wire.OpCloseSession}), true},
		{create("/c", "", wire.Ephemeral), false},
		{resume, false},
	} {
		if got := l.propose(step.r); got != step.want {
			t.Fatalf("step %d made a transaction: %v", i, got)
		}
	}
	if events := l.applyUpTo(4).Events; len(events) != 2 || events[0].Type != wire.NodeDeleted || events[1].Path != "/" {
		t.Errorf("closing gave %+v", events)
	}
	if l.tree.SessionCount() != 0 || l.tree.EphemeralCount() != 0 {
		t.Errorf("left %s", describe(l.tree))
	}
}

func TestContainersAndTTLNodesExpire(t *testing.T) {
	l := newLeader(t, testOptions)
	for _, r := range []Request{
		create("/unused", "", wire.Container), create("/used", "", wire.Container), create("/ttl", "", wire.PersistentTTL),
		create("/used/x", "", 0), remove("/used/x", -1), create("/parent", "", wire.PersistentTTL), create("/parent/x", "", 0),
	} {
		l.expect(wire.OK, r)
	}
	for _, c := range []struct {
		now, neverUsed int64
		want           string
	}{{1050, 0, "/used"}, {1051, 0, "/ttl /used"}, {1051, 10, "/ttl /unused /used"}} {
		if got := strings.Join(l.tree.Expired(c.now, c.neverUsed), " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	l.now = 1051
	sweep := func(path string) bool {
		return l.propose(request(wire.OpDeleteContainer, wire.PathRequest{Path: path}))
	}
	l.propose(set("/ttl", "fresh", -1))
	if sweep("/ttl") || sweep("/parent/x") || sweep("/none") || !sweep("/used") || sweep("/used") {
		t.Error("the sweep must delete /used, once, and nothing else")
	}
}

func TestQuotas(t *testing.T) {
	var warned []string
	l := newLeader(t, Options{EnforceQuota: true, OverSoftQuota: func(subject string) { warned = append(warned, subject) }})
	const stats = "/zookeeper/quota/q/zookeeper_stats"
	for _, r := range []Request{
		create("/q", "12", 0), create("/zookeeper/quota/q", "", 0),
		create("/zookeeper/quota/q/zookeeper_limits", "count=2,bytes=-1=;byteHardLimit=10;countHardLimit=3", 0),
		create(stats, "count=0,bytes=0", 0), create("/q/a", "345", 0), create("/q/a/b", "", 0), create("/qq", "outside of it", 0),
	} {
		l.expect(wire.OK, r)
	}
	l.expect(wire.QuotaExceeded, create("/q/c", "", 0))
	l.expect(wire.QuotaExceeded, set("/q", "12345678", -1))
	l.expect(wire.OK, set("/q", "1234567", -1))
	l.expect(wire.OK, remove("/q/a/b", -1))
	if n := l.node(stats); string(n.Data()) != "count=2,bytes=10" || n.Stat().Version != 0 || !slices.Equal(warned, []string{"/q"}) {
		t.Errorf("stats are %s at version %d, with warnings %v", n.Data(), n.Stat().Version, warned)
	}
	l.expect(wire.OK, remove("/zookeeper/quota/q/zookeeper_limits", -1))
	l.expect(wire.OK, set("/q", "no limit any more", -1))
}

func TestTheAuthSchemeCannotInflateATransaction(t *testing.T) {
	l := newLeader(t, Options{MaxTxnBytes: 2000})
	part := create("/a", "", wire.PersistentSequential, wire.ACL{Perms: 31, Scheme: acl.Auth})
	r := multi(part, part, part)
	r.Identities = r.Identities.With(acl.Digest, strings.Repeat("u", 900)+":hash")
	l.expect(wire.BadArguments, r)
}

func TestApplyRefusesAHistoryWithAHole(t *testing.T) {
	l := newLeader(t, Options{})
	for _, r := range []Request{create("/a", "", 0), create("/a/b", "", 0), set("/a", "", -1), remove("/a/b", -1)} {
		l.expect(wire.OK, r)
	}
	for _, txn := range l.log[2:] {
		if _, err := New().Apply(txn); !errors.Is(err, ErrDiverged) {
			t.Errorf("got %v", err)
		}
	}
}

// However far commits lag behind proposals, the leader must decide the same.
func TestPipeliningChangesNoTransaction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		serial, pipelined := newLeader(t, testOptions), newLeader(t, testOptions)
		for i, r := range anyRequests.Draw(t, "requests") {
			serial.now, pipelined.now = serial.now+20, pipelined.now+20
			serial.commit(r)
			pipelined.propose(r)
			pipelined.applyUpTo(len(pipelined.log) - rapid.IntRange(0, 30).Draw(t, "lag"))
			if !slices.EqualFunc(serial.log, pipelined.log, bytes.Equal) {
				t.Fatalf("request %d became\n%q, not\n%q", i, pipelined.log[len(pipelined.log)-1], serial.log[len(serial.log)-1])
			}
			for n := range serial.tree.Nodes() {
				if count, _ := serial.tree.usage(n.id); n.Descendants() != int(count)-1 {
					t.Fatalf("%s counts %d of its %d descendants", n.Path(), n.Descendants(), count-1)
				}
			}
			for _, owner := range serial.tree.EphemeralOwners() {
				if _, live := serial.tree.Session(owner); !live {
					t.Fatalf("session %x left nodes behind", owner)
				}
			}
		}
		pipelined.applyUpTo(len(pipelined.log))
		pipelined.propose(Request{})
		if p := pipelined.preparer; len(p.nodes.latest)+len(p.sessions.latest) != 0 {
			t.Fatalf("pending state outlived its transactions")
		}
	})
}

// Whatever bytes a client sends, the transaction must apply and survive a snapshot.
func FuzzPrepare(f *testing.F) {
	for seed := range 40 {
		r := anyRequest.Example(seed)
		f.Add(int32(r.Op), r.Body)
	}
	f.Add(int32(wire.OpCreate), create("/zookeeper/quota/a/zookeeper_stats", "", 0).Body)
	f.Fuzz(func(t *testing.T, op int32, body []byte) {
		l := newLeader(t, Options{ExtendedTypes: true, EnforceQuota: true})
		for _, path := range []string{"/a", "/a/a", "/zookeeper/quota/a", "/zookeeper/quota/a/zookeeper_limits"} {
			l.expect(wire.OK, create(path, "count=1,bytes=5", 0))
		}
		r := Request{Session: me, Op: wire.Op(op), Body: body}
		l.propose(r)
		l.commit(r)
		sameTree(t, load(t, save(t, l.tree.Snapshot()), l.tree.zxid), describe(l.tree))
	})
}

func FuzzApply(f *testing.F) {
	l := newLeader(f, testOptions)
	for _, r := range anyRequests.Example(1) {
		l.commit(r)
	}
	for _, txn := range l.log {
		f.Add(txn, false)
	}
	file := save(f, l.tree.Snapshot())
	f.Fuzz(func(t *testing.T, txn []byte, fuzzy bool) {
		tree := load(t, file, l.tree.zxid)
		tree.fuzzy = fuzzy
		if _, err := tree.Apply(txn); err == nil {
			sameTree(t, load(t, save(t, tree.Snapshot()), tree.zxid), describe(tree))
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	l := newLeader(b, Options{})
	var requests []Request
	for i := range 1000 {
		path := fmt.Sprint("/node-", i)
		l.expect(wire.OK, create(path, "", 0))
		requests = append(requests, set(path, strings.Repeat("x", 100), -1))
	}
	var txn []byte
	for i := 0; b.Loop(); i++ {
		txn, _ = l.preparer.Prepare(txn[:0], requests[i%len(requests)], l.tree.zxid+1, 0)
		if _, err := l.tree.Apply(txn); err != nil {
			b.Fatal(err)
		}
	}
}
