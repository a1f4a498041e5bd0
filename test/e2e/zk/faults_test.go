package zk

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/wire"
)

// fault breaks an ensemble. Afterwards it is healed, continued and restarted.
type fault struct {
	name string
	// survivable faults leave a quorum, so writes must go on before any repair.
	survivable bool
	inject     func(e *ensemble.Ensemble, leader, follower *ensemble.Member)
}

var faults = []fault{
	{"kill -9 the leader", true, func(_ *ensemble.Ensemble, l, _ *ensemble.Member) { l.Kill() }},
	{"kill -9 a follower", true, func(_ *ensemble.Ensemble, _, f *ensemble.Member) { f.Kill() }},
	{"kill -9 every member", false, func(e *ensemble.Ensemble, _, _ *ensemble.Member) {
		for _, m := range e.Members {
			m.Signal(syscall.SIGKILL)
		}
		e.Kill()
	}},
	{"stop the leader", true, func(_ *ensemble.Ensemble, l, _ *ensemble.Member) { l.Stop() }},
	{"pause the leader", true, func(_ *ensemble.Ensemble, l, _ *ensemble.Member) { l.Signal(syscall.SIGSTOP) }},
	{"pause a follower", true, func(_ *ensemble.Ensemble, _, f *ensemble.Member) { f.Signal(syscall.SIGSTOP) }},
	{"cut off the leader", true, func(e *ensemble.Ensemble, l, _ *ensemble.Member) { e.Partition(l) }},
	{"cut off a follower", true, func(e *ensemble.Ensemble, _, f *ensemble.Member) { e.Partition(f) }},
	{"cut the leader from one follower", true, func(e *ensemble.Ensemble, l, f *ensemble.Member) { e.Sever(l, f) }},
	{"kill -9 a cut-off leader that has unsent proposals", true, func(e *ensemble.Ensemble, l, _ *ensemble.Member) {
		e.Partition(l)
		time.Sleep(e.Tick)
		l.Kill()
	}},
	{"kill -9 the leader while a follower is behind", false, func(e *ensemble.Ensemble, l, f *ensemble.Member) {
		e.Partition(f)
		time.Sleep(e.Tick)
		l.Kill()
	}},
}

// TestFaults breaks real processes under load, and judges them by what the clients saw.
func TestFaults(t *testing.T) {
	e := start(t, ensemble.Options{Voters: 3, Observers: 1, Links: true, Tick: 200 * time.Millisecond, Settings: []string{longSessions, "snapCount=500"}})
	base := seed(t)
	random := rand.New(rand.NewPCG(base, 0))
	h := newHistory(t, connect(e.Leader()))

	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	stop := func() {
		cancel()
		workers.Wait()
	}
	defer stop()
	const clients = 6
	for id := range clients {
		w := &worker{history: h, t: t, id: id, random: rand.New(rand.NewPCG(base, uint64(id+1))), addrs: e.Addrs(), versions: map[string]int32{}}
		workers.Go(func() { w.run(ctx) })
	}
	progress := func(when string) {
		goal := h.acked.Load() + 50
		stock.Eventually(t, stock.Patience, "writes "+when, func() error {
			if h.acked.Load() < goal {
				return errors.New("too few were acknowledged")
			}
			return nil
		})
	}

	for range 2 * *scale {
		for _, i := range random.Perm(len(faults)) {
			f, followers, began := faults[i], e.Followers(), time.Now()
			f.inject(e, e.Leader(), followers[random.IntN(len(followers))])
			if f.survivable {
				progress("after: " + f.name)
			}
			// Some faults end before any timeout, and some after.
			time.Sleep(time.Duration(random.Int64N(int64(6 * e.Tick))))
			e.Heal()
			for _, m := range e.Members {
				m.Signal(syscall.SIGCONT)
			}
			e.Start()
			e.Await()
			progress("after the repair of: " + f.name)
			t.Logf("%6.2fs-%.2fs %s", began.Sub(h.began).Seconds(), time.Since(h.began).Seconds(), f.name)
		}
	}
	stop()

	for _, m := range e.Members {
		for _, path := range registers {
			m.Await("to answer a last read", func() error { return h.read(clients, connect(m), path, true) })
		}
	}
	result, info := h.check()
	t.Logf("%d operations, of which %d acknowledged writes: %s", len(h.ops), h.acked.Load(), result)
	if result != porcupine.Ok {
		page := filepath.Join(stock.CacheDir(t, "histories"), fmt.Sprintf("zk-%d.html", base))
		stock.Check(t, porcupine.VisualizePath(registerModel, info, page))
		t.Errorf("the history is not shown to be linearizable: see %s", page)
	}
	sameEverywhere(t, e)
}

// TestCheckerCanFail gives the checker real histories that break the guarantees.
func TestCheckerCanFail(t *testing.T) {
	demand := func(t *testing.T, h *history, want porcupine.CheckResult) {
		t.Helper()
		if got, _ := h.check(); got != want {
			t.Fatalf("the checker says %s, want %s", got, want)
		}
	}
	t.Run("a stale read", func(t *testing.T) {
		e := start(t, ensemble.Options{Voters: 3, Links: true})
		follower := e.Followers()[0]
		writer, reader := connect(e.Leader()), connect(follower)
		h := newHistory(t, writer)
		stock.Check(t, h.read(1, reader, registers[0], true))
		e.Partition(follower)
		stock.Check(t, h.write(0, writer, registers[0], wire.AnyVersion))
		demand(t, h, porcupine.Ok)
		stock.Check(t, h.read(1, reader, registers[0], false))
		demand(t, h, porcupine.Illegal)
	})
	t.Run("a lost write", func(t *testing.T) {
		e := start(t, ensemble.Options{})
		m, backup := e.Members[0], t.TempDir()
		c := connect(m)
		h := newHistory(t, c)
		stock.Check(t, os.CopyFS(backup, os.DirFS(m.DataDir)))
		stock.Check(t, h.write(0, c, registers[0], wire.AnyVersion))
		demand(t, h, porcupine.Ok)
		m.Kill()
		stock.Check(t, os.RemoveAll(m.DataDir))
		stock.Check(t, os.Rename(backup, m.DataDir))
		m.Start()
		stock.Check(t, h.write(0, connect(m), registers[0], wire.AnyVersion))
		demand(t, h, porcupine.Illegal)
	})
}

// TestWipedMember has a member lose its disk while it holds one of a write's two
// copies. It and the member that missed the write must not form a quorum.
func TestWipedMember(t *testing.T) {
	e := start(t, ensemble.Options{Voters: 3, Tick: 200 * time.Millisecond})
	leader, followers := e.Leader(), e.Followers()
	behind, wiped := followers[0], followers[1]
	create(t, connect(behind), "/old", "")
	behind.Kill()
	create(t, connect(leader), "/acknowledged", "yes")
	e.Kill()
	stock.Check(t, os.RemoveAll(filepath.Join(wiped.DataDir, "version-2")))

	behind.Start()
	wiped.Start()
	behind.AwaitPort(behind.Addr)
	wiped.AwaitPort(wiped.Addr)
	for end := time.Now().Add(15 * e.Tick); time.Now().Before(end); time.Sleep(e.Tick / 4) {
		if s, err := behind.Status(); err == nil {
			t.Fatalf("a member that lacks an acknowledged write serves as %s", s.Mode)
		}
	}
	leader.Start()
	e.Await()
	for _, m := range e.Members {
		if got := get(t, connect(m), "/acknowledged"); got != "yes" {
			t.Errorf("member %d has %q", m.ID, got)
		}
	}
}
