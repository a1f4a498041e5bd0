package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

var big = strings.Repeat("x", 500_000)

func TestAClientThatDoesNotReadCostsAWindowAndLosesNothing(t *testing.T) {
	const rounds = 100
	b := start(t)
	b.create("/big", []byte(big))
	slow := b.raw(time.Minute)
	for i := range int32(rounds) {
		slow.write(set(2*i+1, "/", ""), get(2*i+2, "/big", false))
	}
	eventually(t, "the server to stop reading", func() bool {
		return b.held.Load() >= int64(b.limits.window) && b.outstanding.Load() == 0
	})
	b.create("/others-carry-on", nil)
	if held := b.held.Load(); held > 5*int64(b.limits.window) {
		t.Errorf("the server holds %d bytes", held)
	}
	for i := range int32(rounds) {
		slow.expect(2*i+1, wire.OK)
		slow.expectData(2*i+2, big)
	}
}

func TestAWatcherThatDoesNotReadIsClosed(t *testing.T) {
	b := start(t)
	path := "/" + big[:100_000]
	b.create(path, nil)
	deaf, writer := b.raw(time.Minute), b.client()
	deaf.write(frame(1, wire.OpAddWatch, wire.AddWatchRequest{Path: "/", Mode: wire.WatchRecursive}))
	deaf.expect(1, wire.OK)
	eventually(t, "the watcher to be closed", func() bool {
		_, err := writer.Set(path, nil, -1)
		must(t, err)
		if held := b.held.Load(); held > 3*int64(b.limits.events) {
			t.Fatalf("the server holds %d bytes", held)
		}
		return b.status().watches == 0
	})
}

func TestAWatcherSurvivesTheEventsOfAHugeTransaction(t *testing.T) {
	const nodes = 100
	b := start(t)
	owner, watcher := b.client(), b.raw(time.Minute)
	for range nodes {
		_, err := owner.Create("/"+big[:100_000], nil, wire.EphemeralSequential)
		must(t, err)
	}
	watcher.write(frame(1, wire.OpAddWatch, wire.AddWatchRequest{Path: "/", Mode: wire.WatchRecursive}))
	watcher.expect(1, wire.OK)
	must(t, owner.Close())
	b.create("/last", nil)
	for range nodes {
		watcher.expect(wire.XidEvent, wire.OK)
	}
	watcher.expectEvent(wire.NodeCreated, "/last")
}

func TestStalledClientsGoFirstWhenTheBudgetIsSpent(t *testing.T) {
	b := start(t, func(s *Server) { s.limits.budget = 4 << 20 })
	healthy := b.client()
	var stalled []*raw
	for i := range int64(20) {
		r := b.raw(time.Minute)
		r.write(set(1, "/", big)[:len(big)])
		stalled = append(stalled, r)
		eventually(t, "the frame to be held within the budget", func() bool {
			held := b.held.Load()
			return held <= b.limits.budget && held/int64(len(big))+b.counts.expelled.Load() > i
		})
	}
	stalled[0].expectClosed()
	_, err := healthy.Set("/", []byte(big), -1)
	must(t, err)
}

func TestFrameSizes(t *testing.T) {
	b := start(t)
	r := b.raw(time.Minute)
	overhead := len(set(1, "/", "")) - lengthBytes
	r.write(set(1, "/", strings.Repeat("x", b.cfg.MaxBuffer-overhead)))
	r.expect(1, wire.OK)

	eventually(t, "its buffers to go", func() bool { return b.held.Load() == 0 })
	r.write(wire.AppendInt32(nil, int32(b.cfg.MaxBuffer)), []byte("only the start"))
	eventually(t, "the start to be read", func() bool { return b.held.Load() > 0 })
	if held := b.held.Load(); held > 1000 {
		t.Errorf("a length alone took %d bytes", held)
	}

	for _, size := range []int32{int32(b.cfg.MaxBuffer) + 1, 1<<31 - 1, -1, 0, 7} {
		for _, r := range []*raw{b.raw(time.Minute), b.socket()} {
			r.write(wire.AppendInt32(nil, size), make([]byte, 7))
			r.expectClosed()
		}
	}
}

func TestMultiReadIsBounded(t *testing.T) {
	b := start(t)
	b.create("/big", []byte(big))
	parts := make([]wire.MultiPart, 10_000)
	for i := range parts {
		parts[i] = wire.MultiPart{Op: wire.OpGetData, Body: wire.PathWatchRequest{Path: "/big"}}
	}
	c := b.client()
	if _, err := c.MultiRead(parts...); !errors.Is(err, wire.MarshallingError) {
		t.Errorf("a 5 GB answer gave %v", err)
	}
	parts[0].Body = wire.PathWatchRequest{Path: "/none"}
	if reply, err := c.MultiRead(parts[:2]...); err != nil || reply[0].Err != wire.NoNode || string(reply[1].Data) != big {
		t.Errorf("a small one gave %v", err)
	}
}

func TestTheGreediestWatcherGoesWhenWatchesFillTheirBudget(t *testing.T) {
	b := start(t, func(s *Server) { s.limits.watchBytes = 100_000 })
	greedy, modest := b.client(), b.client()
	must(t, greedy.AddWatch("/"+big[:99_000], wire.WatchPersistent))
	must(t, modest.AddWatch("/"+big[:2_000], wire.WatchPersistent))
	<-greedy.Done()
	must(t, modest.CheckWatches("/"+big[:2_000], wire.WatcherPersistent))
}

func TestIdentitiesAreBounded(t *testing.T) {
	c := start(t).client()
	var err error
	for i := 0; i < 1000 && err == nil; i++ {
		err = c.AddAuth(acl.Digest, fmt.Append(nil, "user:", i))
	}
	if !errors.Is(err, wire.AuthFailed) {
		t.Errorf("got %v", err)
	}
}

// A transaction that the replica cannot log would stop each leader that it was sent to.
func TestNoSettingLetsARequestOutgrowTheLog(t *testing.T) {
	b := start(t, func(s *Server) {
		s.cfg.MaxBuffer = 1<<31 - 1
		s.limits = defaultLimits(s.cfg)
	})
	r := b.raw(time.Minute)
	r.write(wire.AppendInt32(nil, zab.MaxTxnSize/2))
	r.expectClosed()

	c := b.client()
	must(t, c.AddAuth(acl.Digest, []byte(big[:15_000]+":password")))
	list := make([]wire.ACL, zab.MaxTxnSize/15_000+1)
	for i := range list {
		list[i] = wire.ACL{Perms: wire.Perm(i), Scheme: acl.Auth}
	}
	if _, err := c.CreateWith("/a", nil, list, 0, 0); !errors.Is(err, wire.InvalidACL) {
		t.Errorf("got %v", err)
	}
}

func TestConnectionLimits(t *testing.T) {
	for name, limit := range map[string]func(*Server){
		"maxClientCnxns": func(s *Server) { s.cfg.MaxClientCnxns = 2 },
		"maxCnxns":       func(s *Server) { s.limits.connections = 2 },
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t, limit)
			first, second := b.raw(time.Minute), b.raw(time.Minute)
			for range 50 {
				b.socket().expectClosed()
			}
			second.write(ping)
			second.expect(wire.XidPing, wire.OK)
			must(t, first.Close())
			eventually(t, "the place to be free", func() bool { return len(b.connections()) == 1 })
			b.raw(time.Minute)
		})
	}
}

func TestASilentHandshakeIsClosed(t *testing.T) {
	b := start(t, func(s *Server) { s.limits.handshake = 50 * time.Millisecond })
	r := b.socket()
	r.write([]byte{0, 0})
	r.expectClosed()
}

func TestOutstandingRequestsAreThrottled(t *testing.T) {
	b := start(t, func(s *Server) { s.cfg.GlobalOutstandingLimit = 10 })
	greedy, modest := b.raw(time.Minute), b.raw(time.Minute)
	b.stall(true)
	greedy.write(bytes.Repeat(set(1, "/", ""), 100))
	b.awaitSubmissions(10)
	modest.write(set(1, "/", ""))
	eventually(t, "one more request, and no others", func() bool { return b.outstanding.Load() == 11 })
	b.stall(false)
	for range 100 {
		greedy.expect(1, wire.OK)
	}
}

func TestAWordMayEndInANewline(t *testing.T) {
	r := start(t).socket()
	r.write([]byte("ruok\n"))
	if answer, err := io.ReadAll(r); string(answer) != "imok" || err != nil {
		t.Errorf("got %q, %v", answer, err)
	}
}
