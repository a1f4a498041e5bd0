package tree

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// leader prepares requests, and applies their transactions when told to.
type leader struct {
	t        failer
	tree     *Tree
	preparer *Preparer
	log      [][]byte
	applied  int
	now      int64
}

const me = 0x0100_0000_0000_0001

var testOptions = Options{ExtendedTypes: true}

func newLeader(t failer, options Options) *leader {
	l := &leader{t: t, tree: New(), now: 1000}
	l.preparer = NewPreparer(l.tree, options)
	l.commit(open(me))
	return l
}

func (l *leader) propose(r Request) bool {
	txn, ok := l.preparer.Prepare(nil, r, int64(len(l.log)+1), l.now)
	if ok {
		l.log = append(l.log, txn)
	}
	return ok
}

func (l *leader) applyUpTo(count int) (last *Result) {
	l.t.Helper()
	for ; l.applied < min(count, len(l.log)); l.applied++ {
		last = mustApply(l.t, l.tree, l.log[l.applied])
	}
	return last
}

// commit returns nil if the request made no transaction.
func (l *leader) commit(r Request) *Result {
	l.t.Helper()
	l.propose(r)
	return l.applyUpTo(len(l.log))
}

func (l *leader) expect(want wire.Code, r Request) *Result {
	l.t.Helper()
	result := l.commit(r)
	if got := result.Parts[0].Err; got != want {
		l.t.Fatalf("%v %q: got %v, want %v", r.Op, r.Body, got, want)
	}
	return result
}

func (l *leader) node(path string) *Node { return l.tree.Get([]byte(path)) }

func mustApply(t failer, tree *Tree, txn []byte) *Result {
	t.Helper()
	result, err := tree.Apply(txn)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return result
}

func request(op wire.Op, body wire.Appender) Request {
	return Request{Session: me, Op: op, Body: body.Append(nil)}
}

func open(session int64) Request {
	body := SessionRequest{TimeoutMillis: 4000, Verifier: NewVerifier([]byte("secret"))}
	return Request{Session: session, Op: wire.OpCreateSession, Body: body.Append(nil)}
}

func create(path, data string, mode wire.CreateMode, list ...wire.ACL) Request {
	if list == nil {
		list = wire.OpenACL()
	}
	switch {
	case mode.IsTTL():
		return request(wire.OpCreateTTL, wire.CreateTTLRequest{Path: path, Data: []byte(data), ACL: list, Mode: mode, TTLMillis: 50})
	case mode == wire.Container:
		return request(wire.OpCreateContainer, wire.CreateRequest{Path: path, Data: []byte(data), ACL: list, Mode: mode})
	}
	return request(wire.OpCreate2, wire.CreateRequest{Path: path, Data: []byte(data), ACL: list, Mode: mode})
}

func remove(path string, version int32) Request {
	return request(wire.OpDelete, wire.PathVersionRequest{Path: path, Version: version})
}

func set(path, data string, version int32) Request {
	return request(wire.OpSetData, wire.SetDataRequest{Path: path, Data: []byte(data), Version: version})
}

func check(path string, version int32) Request {
	return request(wire.OpCheck, wire.PathVersionRequest{Path: path, Version: version})
}

func multi(parts ...Request) Request {
	var body []byte
	for _, p := range parts {
		body = append(wire.MultiHeader{Op: p.Op, Err: -1}.Append(body), p.Body...)
	}
	return Request{Session: me, Op: wire.OpMulti, Body: wire.MultiEnd.Append(body)}
}

func anyone(perms wire.Perm) wire.ACL { return wire.ACL{Perms: perms, Scheme: acl.World, ID: "anyone"} }

// anyRequest draws from few names, so that requests collide.
var anyRequest = rapid.Custom(func(t *rapid.T) Request {
	path := func() string {
		return rapid.SampledFrom([]string{"/a", "/a", "/b", "/a/a", "/a/b", "/b/a", "/a/a/a", "/a0000000001"}).Draw(t, "path")
	}
	version := func() int32 { return rapid.SampledFrom([]int32{-1, -1, -1, 0, 1}).Draw(t, "version") }
	data := func() string {
		return strings.Repeat(rapid.SampledFrom([]string{"x", "y"}).Draw(t, "fill"), rapid.IntRange(0, 9).Draw(t, "size"))
	}
	list := func() wire.ACL { return anyone(rapid.SampledFrom([]wire.Perm{31, 31, 30, 29, 27}).Draw(t, "perms")) }
	part := func() Request {
		switch rapid.IntRange(0, 6).Draw(t, "part") {
		case 0, 1, 2:
			return create(path(), data(), wire.CreateMode(max(rapid.IntRange(-4, 6).Draw(t, "mode"), 0)), list())
		case 3, 4:
			return remove(path(), version())
		}
		return set(path(), data(), version())
	}
	session := me + rapid.Int64Range(0, 1).Draw(t, "session")
	var r Request
	switch rapid.IntRange(0, 15).Draw(t, "kind") {
	case 15:
		r.Op = wire.OpCloseSession
	case 14, 13:
		r = open(session)
	case 12:
		r = request(wire.OpSetACL, wire.SetACLRequest{Path: path(), ACL: []wire.ACL{list()}, Version: version()})
	case 11:
		r = request(wire.OpDeleteContainer, wire.PathRequest{Path: path()})
	case 10:
		r = multi(part(), part())
	case 9:
		r = multi(part(), part(), check(path(), version()))
	default:
		r = part()
	}
	r.Session = session
	return r
})

var anyRequests = rapid.SliceOfN(anyRequest, 20, 80)

// describe prints all that a client or a later transaction could tell about a tree.
func describe(t *Tree) string {
	var lines []string
	for n := range t.Nodes() {
		names := wire.NewDecoder(n.AppendChildren(nil)).Strings()
		slices.Sort(names)
		lines = append(lines, fmt.Sprintf("%s %#v %v %+v %x %v %d", n.Path(), n.data, n.ACL().Entries(), n.Stat(), n.owner, names, n.Descendants()))
	}
	for id, s := range t.Sessions() {
		lines = append(lines, fmt.Sprintf("session %x %d", id, s.TimeoutMillis))
	}
	for _, owner := range t.EphemeralOwners() {
		lines = append(lines, fmt.Sprintf("owner %x %v", owner, t.Ephemerals(owner)))
	}
	slices.Sort(lines)
	return fmt.Sprintf("%s\nzxid %d, %d nodes, %d bytes, %d lists, expirable %v, quotas %v",
		strings.Join(lines, "\n"), t.zxid, t.Len(), t.DataBytes(), len(t.acls.byEncoding), t.sortedPaths(t.expirable), t.quotas)
}

func save(t failer, s *Snapshot) []byte {
	t.Helper()
	defer s.Close()
	var file bytes.Buffer
	if size, err := s.WriteTo(&file); err != nil || size != int64(file.Len()) {
		t.Fatalf("wrote %d of %d bytes: %v", size, file.Len(), err)
	}
	return file.Bytes()
}

func load(t failer, file []byte, zxid int64) *Tree {
	t.Helper()
	tree, err := Load(bytes.NewReader(file), zxid)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return tree
}

func sameTree(t failer, got *Tree, want string) {
	t.Helper()
	if got := describe(got); got != want {
		t.Fatalf("got\n%s\n\nwant\n%s", got, want)
	}
}
