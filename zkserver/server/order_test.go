package server

import (
	"crypto"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"understudy/zkserver/acl"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

func TestAReadSeesTheWritesBeforeItAndNoneAfter(t *testing.T) {
	b := start(t)
	b.create("/a", []byte("0"))
	r := b.raw(time.Minute)
	b.stall(true)
	r.write(get(1, "/a", false), set(2, "/a", "1"), get(3, "/a", false), frame(4, wire.OpSync, wire.PathRequest{Path: "/a"}),
		ping, get(5, "/a", false), set(6, "/a", "2"), set(7, "/none", ""), get(8, "/a", false))
	b.awaitSubmissions(4) // all are in flight together
	b.stall(false)
	r.expectData(1, "0")
	r.expect(2, wire.OK)
	r.expectData(3, "1")
	r.expectData(4, "/a")
	r.expect(wire.XidPing, wire.OK)
	r.expectData(5, "1")
	r.expect(6, wire.OK)
	r.expect(7, wire.NoNode)
	r.expectData(8, "2")
}

func TestSyncWaitsForTheQuorum(t *testing.T) {
	b := start(t)
	b.create("/a", []byte("old"))
	writer, reader := b.raw(time.Minute), b.raw(time.Minute)
	b.stall(true)
	writer.write(set(1, "/a", "new"))
	b.awaitSubmissions(1)
	reader.write(frame(1, wire.OpSync, wire.PathRequest{Path: "/"}), get(2, "/a", false))
	b.awaitSubmissions(2)
	b.stall(false)
	reader.expect(1, wire.OK)
	reader.expectData(2, "new")
}

func TestAnEventComesBetweenTheRepliesAroundIt(t *testing.T) {
	b := start(t)
	b.create("/a", nil)
	r := b.raw(time.Minute)
	r.write(set(1, "/a", "1"), get(2, "/a", true), frame(3, wire.OpGetChildren, wire.PathWatchRequest{Path: "/", Watch: true}),
		frame(4, wire.OpAddWatch, wire.AddWatchRequest{Path: "/", Mode: wire.WatchRecursive}),
		frame(5, wire.OpDelete, wire.PathVersionRequest{Path: "/a", Version: -1}), create(6, "/a", 0),
		frame(7, wire.OpRemoveWatches, wire.WatchesRequest{Path: "/", Type: wire.WatcherAny}), set(8, "/a", "2"),
		frame(9, wire.OpCheckWatches, wire.WatchesRequest{Path: "/", Type: wire.WatcherRecursive}))
	for xid := range int32(4) {
		r.expect(xid+1, wire.OK)
	}
	r.expectEvent(wire.NodeDeleted, "/a") // once, for two watches
	r.expectEvent(wire.NodeChildrenChanged, "/")
	r.expect(5, wire.OK)
	r.expectEvent(wire.NodeCreated, "/a")
	r.expect(6, wire.OK)
	r.expect(7, wire.OK)
	r.expect(8, wire.OK)
	r.expect(9, wire.NoWatcher)
}

func TestEveryWatcherHearsWhenThereAreMany(t *testing.T) {
	b := start(t, func(s *Server) { s.cfg.MaxClientCnxns = 0 })
	b.create("/a", nil)
	var watchers []*raw
	for range 2 * inlineFlushes {
		r := b.raw(time.Minute)
		r.write(get(1, "/a", true))
		r.expect(1, wire.OK)
		watchers = append(watchers, r)
	}
	watchers[0].write(set(2, "/a", "x"))
	for _, r := range watchers {
		r.expectEvent(wire.NodeDataChanged, "/a")
	}
}

func TestSetWatchesCatchesUp(t *testing.T) {
	b := start(t)
	b.create("/same", nil)
	seen := b.status().zxid
	b.create("/new", nil)
	r := b.raw(time.Minute)
	r.write(frame(wire.XidSetWatches, wire.OpSetWatches, wire.SetWatchesRequest{
		RelativeZxid: seen, Data: []string{"/same", "/new", "/gone"}, Exist: []string{"/new", "/later"}, Child: []string{"/", "/same"},
	}), create(1, "/later", 0))
	r.expectEvent(wire.NodeDataChanged, "/new")
	r.expectEvent(wire.NodeDeleted, "/gone")
	r.expectEvent(wire.NodeCreated, "/new")
	r.expectEvent(wire.NodeChildrenChanged, "/")
	r.expect(wire.XidSetWatches, wire.OK)
	r.expectEvent(wire.NodeCreated, "/later")
	r.expect(1, wire.OK)
}

func TestIdentitiesGuardReadsAndEvents(t *testing.T) {
	b := start(t, func(s *Server) { s.cfg.SuperDigest = acl.DigestID(crypto.SHA1, []byte("root:pw")) })
	stranger, owner, root := b.raw(time.Minute), b.client(), b.client()
	stranger.write(frame(1, wire.OpAddWatch, wire.AddWatchRequest{Path: "/secret"}))
	stranger.expect(1, wire.OK)
	must(t, errors.Join(owner.AddAuth(acl.Digest, []byte("ann:pw")), root.AddAuth(acl.Digest, []byte("root:pw"))))
	_, err := owner.CreateWith("/secret", []byte("x"), []wire.ACL{{Perms: wire.PermRead, Scheme: acl.Auth}}, 0, 0)
	must(t, err)

	stranger.write(frame(1, wire.OpSetWatches, wire.SetWatchesRequest{Data: []string{"/secret"}, Exist: []string{"/secret"}}))
	stranger.expect(1, wire.OK) // and no event before it

	// An identity counts only for the requests after it, even while they are queued.
	auth := frame(wire.XidAuth, wire.OpAuth, wire.AuthRequest{Scheme: acl.Digest, Auth: []byte("ann:pw")})
	stranger.write(set(2, "/secret", ""), get(3, "/secret", false), auth, get(4, "/secret", false))
	stranger.expect(2, wire.NoAuth)
	stranger.expect(3, wire.NoAuth)
	stranger.expect(wire.XidAuth, wire.OK)
	stranger.expectData(4, "x")

	seenByOwner, _, err := owner.GetACL("/secret")
	must(t, err)
	seenByRoot, _, err := root.GetACL("/secret")
	must(t, err)
	users, err := owner.WhoAmI()
	must(t, err)
	if seenByOwner[0].ID != "ann:x" || seenByRoot[0].ID != acl.DigestID(crypto.SHA1, []byte("ann:pw")) || fmt.Sprint(users) != "[{ip 127.0.0.1} {digest ann}]" {
		t.Errorf("the owner sees %v and is %v; root sees %v", seenByOwner, users, seenByRoot)
	}
}

func TestSomeRequestsEndTheConnection(t *testing.T) {
	b := start(t)
	for code, request := range map[wire.Code][]byte{
		wire.AuthFailed:    frame(2, wire.OpAuth, wire.AuthRequest{Scheme: acl.Super}),
		wire.Unimplemented: frame(2, wire.OpDeleteContainer, wire.PathRequest{Path: "/"}),
		wire.OK:            frame(2, wire.OpCloseSession),
	} {
		r := b.raw(time.Minute)
		r.write(set(1, "/", ""), request, create(3, "/late", 0))
		r.expect(1, wire.OK)
		r.expect(2, code)
		r.expectClosed()
	}
	if _, err := b.client().Exists("/late", false); !errors.Is(err, wire.NoNode) {
		t.Errorf("a request after the last one ran: %v", err)
	}
}

func TestFramesMayArriveInAnyPieces(t *testing.T) {
	b := start(t)
	b.create("/a", nil)
	r := b.raw(time.Minute)
	stream := slices.Concat(set(1, "/a", "value"), ping, get(2, "/a", false))
	for size := 1; size < len(stream); size++ {
		for piece := range slices.Chunk(stream, size) {
			r.write(piece)
			time.Sleep(20 * time.Microsecond) // only to make it likely that each is read alone
		}
		r.expect(1, wire.OK)
		r.expect(wire.XidPing, wire.OK)
		r.expectData(2, "value")
	}
}

func TestALongPipelineKeepsItsOrder(t *testing.T) {
	const calls = 5000
	b := start(t)
	b.create("/a", nil)
	c := b.client()
	done := make(chan struct{})
	for i := range calls {
		c.Go(wire.OpSetData, wire.SetDataRequest{Path: "/a", Data: fmt.Append(nil, i), Version: int32(i)}, func(client.Reply) {})
		c.Go(wire.OpGetData, wire.PathWatchRequest{Path: "/a"}, func(reply client.Reply) {
			if got := wire.NewDecoder(reply.Body).Text(); got != fmt.Sprint(i) && !t.Failed() {
				t.Errorf("read %d got %q, %v", i, got, reply.Err)
			}
			if i == calls-1 {
				close(done)
			}
		})
	}
	<-done
}

// Whatever a session sends, the server must stay up and leave nothing behind.
func FuzzRequests(f *testing.F) {
	for _, seed := range [][]byte{
		get(1, "/", true), set(1, "/", "x"), create(1, "/a", wire.EphemeralSequential), ping,
		frame(1, wire.OpMultiRead, wire.MultiRequest{{Op: wire.OpGetData, Body: wire.PathWatchRequest{Path: "/"}}}),
		frame(1, wire.OpSetWatches2, wire.SetWatches2Request{Data: []string{"/"}, Recursive: []string{""}}),
		frame(1, wire.OpAuth, wire.AuthRequest{Scheme: acl.Digest, Auth: []byte("a:b")}),
		frame(1, wire.OpReconfig, wire.ReconfigRequest{Joining: "server.1=a:1:2;3"}),
	} {
		f.Add(seed[lengthBytes:], seed[lengthBytes:])
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		b := start(t)
		_, _ = b.raw(time.Minute).Write(slices.Concat(wire.AppendBuffer(nil, first), wire.AppendBuffer(nil, second)))
		must(t, b.client().Sync("/"))
	})
}
