package zk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

var registers = []string{"/reg/0", "/reg/1", "/reg/2"}

// register is a node's state. Each write has a value of its own.
type register struct {
	value   string
	version int32
}

// access is one operation and its outcome.
type access struct {
	path   string
	write  bool
	value  string // written or read
	expect int32  // of a write: the version that it demands, or -1

	err     wire.Code // OK, BadVersion, or ConnectionLoss if the outcome is unknown
	version int32
}

func (r register) step(a access) (bool, register) {
	switch {
	case !a.write:
		return r == register{a.value, a.version}, r
	case a.expect != wire.AnyVersion && a.expect != r.version:
		return a.err != wire.OK, r
	}
	// A write of unknown outcome never returns, so the checker may also put it after everything else.
	next := register{a.value, r.version + 1}
	return a.err == wire.ConnectionLoss || a.err == wire.OK && a.version == next.version, next
}

var registerModel = porcupine.Model{
	Partition: func(ops []porcupine.Operation) [][]porcupine.Operation {
		byPath := map[string][]porcupine.Operation{}
		for _, op := range ops {
			path := op.Input.(access).path
			byPath[path] = append(byPath[path], op)
		}
		return slices.Collect(maps.Values(byPath))
	},
	Init:              func() any { return register{} },
	Step:              func(state, input, _ any) (bool, any) { return state.(register).step(input.(access)) },
	DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%+v", input) },
}

// history records what clients saw.
type history struct {
	began  time.Time
	values atomic.Int64
	acked  atomic.Int64

	mu  sync.Mutex
	ops []porcupine.Operation
}

func newHistory(t *testing.T, c *client.Conn) *history {
	create(t, c, "/reg", "")
	for _, path := range registers {
		create(t, c, path, "")
	}
	return &history{began: time.Now()}
}

func (h *history) now() int64 { return int64(time.Since(h.began)) }

func (h *history) record(who int, called int64, a access) {
	op := porcupine.Operation{ClientId: who, Input: a, Call: called, Return: h.now()}
	if a.err == wire.ConnectionLoss {
		op.Return = math.MaxInt64
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ops = append(h.ops, op)
}

func (h *history) write(who int, c *client.Conn, path string, expect int32) error {
	a := access{path: path, write: true, value: fmt.Sprint(h.values.Add(1)), expect: expect}
	called := h.now()
	stat, err := c.Set(path, []byte(a.value), expect)
	switch a.version = stat.Version; {
	case err == nil:
		h.acked.Add(1)
	case errors.Is(err, wire.BadVersion):
		a.err, err = wire.BadVersion, nil
	default:
		a.err = wire.ConnectionLoss
	}
	h.record(who, called, a)
	return err
}

// read records a read as linearizable, which it is only after a sync.
func (h *history) read(who int, c *client.Conn, path string, sync bool) error {
	called := h.now()
	if sync {
		if err := c.Sync(path); err != nil {
			return err
		}
	}
	data, stat, err := c.Get(path, false)
	if err == nil {
		h.record(who, called, access{path: path, value: string(data), version: stat.Version})
	}
	return err
}

func (h *history) check() (porcupine.CheckResult, porcupine.LinearizationInfo) {
	return porcupine.CheckOperationsVerbose(registerModel, h.ops, stock.Patience)
}

// worker is one session's traffic. Besides feeding the history, it checks what
// ZooKeeper promises of reads without sync: a session never goes back in time,
// and hears of each change exactly once before it can read it.
type worker struct {
	*history
	t      *testing.T
	id     int
	random *rand.Rand
	addrs  []string

	session  client.Session
	versions map[string]int32 // the latest that the session has read
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		events := map[string]int32{}
		dialing, cancel := context.WithTimeout(ctx, time.Second)
		c, err := client.Dial(dialing, w.addrs[w.random.IntN(len(w.addrs))], client.Options{
			Timeout: longSession, Resume: w.session,
			OnEvent: func(_ int64, event wire.WatcherEvent) { events[event.Path]++ },
		})
		cancel()
		if errors.Is(err, wire.SessionExpired) {
			w.t.Errorf("client %d's session was lost", w.id)
			return
		} else if err != nil {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		w.use(ctx, c, events)
		c.Drop()
		w.session = c.Session()
	}
}

// use works on one connection until it fails, hangs, or chance moves the session on.
func (w *worker) use(ctx context.Context, c *client.Conn, events map[string]int32) {
	const patience = 3 * time.Second
	hung := time.AfterFunc(patience, c.Drop)
	defer hung.Stop()
	unheard := map[string]int32{} // changes from before the watch
	err := c.AddWatch("/reg", wire.WatchRecursive)
	for err == nil && ctx.Err() == nil && w.random.IntN(500) > 0 {
		hung.Reset(patience)
		switch path := registers[w.random.IntN(len(registers))]; w.random.IntN(4) {
		case 0:
			err = w.write(w.id, c, path, wire.AnyVersion)
		case 1:
			if err = w.peek(c, path, events, unheard); err == nil {
				err = w.write(w.id, c, path, w.versions[path])
			}
		case 2:
			// Stock's sync does not ask a quorum, so its reads can be stale.
			if *subject != "stock" {
				err = w.read(w.id, c, path, true)
			}
		default:
			err = w.peek(c, path, events, unheard)
		}
		time.Sleep(time.Duration(w.random.IntN(4)) * time.Millisecond)
	}
	if err != nil && !errors.Is(err, wire.ConnectionLoss) && !errors.Is(err, wire.SessionMoved) {
		w.t.Errorf("client %d got %v", w.id, err)
	}
}

func (w *worker) peek(c *client.Conn, path string, events, unheard map[string]int32) error {
	result := make(chan error, 1)
	c.Go(wire.OpExists, wire.PathWatchRequest{Path: path}, func(r client.Reply) {
		var stat wire.Stat
		err := r.Decode(&stat)
		defer func() { result <- err }()
		if err != nil {
			return
		}
		if stat.Version < w.versions[path] {
			w.t.Errorf("client %d read version %d of %s after version %d", w.id, stat.Version, path, w.versions[path])
		}
		w.versions[path] = stat.Version
		if before, ok := unheard[path]; ok && before+events[path] != stat.Version {
			w.t.Errorf("client %d read version %d of %s, but its watch had told it of %d", w.id, stat.Version, path, before+events[path])
		}
		unheard[path] = stat.Version - events[path]
	})
	return <-result
}
