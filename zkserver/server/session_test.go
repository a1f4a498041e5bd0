package server

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"understudy/zkserver/client"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
)

func TestTimeoutsAreClamped(t *testing.T) {
	b := start(t, func(s *Server) { s.cfg.MinSessionTimeout = 4 * time.Second })
	for asked, want := range map[time.Duration]int32{-time.Second: 4000, 5 * time.Second: 5000, time.Hour: 120_000} {
		if hello := b.raw(asked).hello; hello.TimeoutMillis != want || hello.HasReadOnly {
			t.Errorf("asking for %v gave %+v", asked, hello)
		}
	}
}

func TestResumingNeedsThePasswordAndClosesTheOldConnection(t *testing.T) {
	b := start(t)
	old, other := b.raw(time.Minute), b.raw(time.Minute)
	old.write(create(1, "/mine", wire.Ephemeral))
	old.expect(1, wire.OK)
	for _, wrong := range []client.Session{{ID: old.hello.SessionID, Password: other.hello.Password}, {ID: 42}} {
		if _, err := b.dial(client.Options{Resume: wrong}); !errors.Is(err, wire.SessionExpired) {
			t.Errorf("%+v gave %v", wrong, err)
		}
	}
	old.write(ping)
	old.expect(wire.XidPing, wire.OK)

	session := client.Session{ID: old.hello.SessionID, Password: old.hello.Password}
	resumed, err := b.dial(client.Options{Resume: session})
	must(t, err)
	old.expectClosed()
	if paths, err := resumed.Ephemerals("/"); err != nil || len(paths) != 1 {
		t.Errorf("the session has %v, %v", paths, err)
	}

	session.LastZxid = b.status().zxid + 1
	if _, err := b.dial(client.Options{Resume: session}); err == nil || errors.Is(err, wire.SessionExpired) {
		t.Errorf("a client from the future must be turned away without a verdict, got %v", err)
	}
}

func TestASilentSessionExpiresAndNoSooner(t *testing.T) {
	const timeout = 500 * time.Millisecond
	b := start(t)
	watcher, silent := b.raw(time.Minute), b.raw(timeout)
	contact := time.Now()
	silent.write(create(1, "/lock", wire.Ephemeral))
	silent.expect(1, wire.OK)
	watcher.write(get(1, "/lock", true))
	watcher.expect(1, wire.OK)
	watcher.expectEvent(wire.NodeDeleted, "/lock")
	if took := time.Since(contact); took < timeout {
		t.Errorf("it expired after %v", took)
	}
	silent.expectClosed()
}

func TestContactThatOvertakesAnExpirySavesTheSession(t *testing.T) {
	b := start(t)
	r := b.raw(time.Second)
	b.stall(true)
	b.awaitSubmissions(1)
	r.write(ping)
	r.expect(wire.XidPing, wire.OK)
	b.stall(false)
	r.write(set(1, "/", ""))
	r.expect(1, wire.OK)
}

func TestNodesWithoutASessionGoAtTheNextElection(t *testing.T) {
	b := start(t)
	create := wire.AppendACLs(wire.AppendBuffer(wire.AppendString(nil, "/orphan"), nil), wire.OpenACL())
	b.depose()
	_, err := b.tree.Apply(append(tree.Header{Session: 7, Zxid: b.zxid + 1, Op: wire.OpCreate}.Append(nil), wire.AppendBool(create, true)...))
	must(t, err)
	b.elect()
	eventually(t, "the orphan to go", func() bool { return b.status().ephemerals == 0 })
}

func TestContainersAreSwept(t *testing.T) {
	b := start(t, func(s *Server) { s.cfg.ContainerCheckInterval = time.Millisecond })
	c := b.client()
	_, err := c.Create("/box", nil, wire.Container)
	must(t, err)
	b.create("/box/x", nil)
	must(t, c.Delete("/box/x", -1))
	eventually(t, "the container to go", func() bool {
		_, err := c.Exists("/box", false)
		return errors.Is(err, wire.NoNode)
	})
}

func TestEachWriteHappensOnceAcrossAnElection(t *testing.T) {
	b := start(t)
	r := b.raw(time.Minute)
	b.stall(true)
	r.write(create(1, "/", wire.PersistentSequential), create(2, "/", wire.PersistentSequential), frame(3, wire.OpSync, wire.PathRequest{}))
	b.awaitSubmissions(3)
	b.commit(func() int { return 1 })
	b.depose()
	r.write(create(4, "/", wire.PersistentSequential), ping)
	eventually(t, "the requests to be held", func() bool { return b.outstanding.Load() == 4 })
	if got := b.word("srvr"); got != notServing+"\nReason: the test says so\n" {
		t.Errorf("srvr says %q", got)
	}
	newcomer := b.socket()
	newcomer.write(wire.AppendFrame(nil, wire.ConnectRequest{TimeoutMillis: 60_000}))
	b.elect()

	r.expectData(1, "/0000000000")
	r.expectData(2, "/0000000001")
	r.expect(3, wire.OK)
	r.expectData(4, "/0000000002")
	r.expect(wire.XidPing, wire.OK)
	if newcomer.hello.Decode(newcomer.frame()); newcomer.hello.SessionID == 0 {
		t.Error("a client that came during the election got no session")
	}
}

func TestWithoutALeaderPingsGoUnansweredAndClientsAreLetGo(t *testing.T) {
	b := start(t)
	r := b.raw(2 * time.Second)
	b.depose()
	r.write(ping)
	r.expectClosed()
	if _, err := b.dial(client.Options{Timeout: time.Second}); err == nil || errors.Is(err, wire.SessionExpired) {
		t.Errorf("a new client got %v", err)
	}
}

func TestLoadingASnapshotDropsClientsButNotSessions(t *testing.T) {
	b := start(t)
	r := b.raw(time.Minute)
	b.depose()
	var file bytes.Buffer
	snapshot := b.Snapshot()
	_, err := snapshot.WriteTo(&file)
	must(t, errors.Join(err, snapshot.Close()))
	install, err := b.Load(&file, b.zxid)
	must(t, err)
	install()
	b.elect()
	r.expectClosed()
	_, err = b.dial(client.Options{Resume: client.Session{ID: r.hello.SessionID, Password: r.hello.Password}})
	must(t, err)
}

func TestReadOnlyMode(t *testing.T) {
	t.Parallel()
	b := start(t, func(s *Server) { s.cfg.ReadOnlyMode, s.cfg.TickTime = true, time.Second })
	b.create("/a", []byte("x"))
	b.depose()
	eventually(t, "read-only mode", func() bool { return b.word("isro") == "ro" })
	if _, err := b.dial(client.Options{}); err == nil {
		t.Error("a client that did not opt in was served")
	}
	if _, err := b.dial(client.Options{ReadOnly: true, Resume: client.Session{ID: 42}}); err == nil || errors.Is(err, wire.SessionExpired) {
		t.Errorf("only a leader may call a session expired, got %v", err)
	}
	c, err := b.dial(client.Options{ReadOnly: true})
	must(t, err)
	data, _, err := c.Get("/a", false)
	must(t, err)
	_, err = c.Set("/a", nil, -1)
	if !c.ReadOnly || string(data) != "x" || !errors.Is(err, wire.NotReadOnly) || !errors.Is(c.Sync("/"), wire.NotReadOnly) {
		t.Errorf("read %q; the write gave %v", data, err)
	}
	if got := b.word("srvr"); !strings.Contains(got, "Mode: read-only\n") {
		t.Errorf("srvr says %q", got)
	}
	b.elect()
	<-c.Done()
}
