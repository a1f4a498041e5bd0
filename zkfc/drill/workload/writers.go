package workload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"understudy/internal/pause"
)

const (
	// dirPace is also the precision of a short outage.
	dirPace  = 10 * time.Millisecond
	filePace = 200 * time.Millisecond
	// fullPace is how long the writers keep that pace. Then they slow down, so that
	// a drill that is stuck neither fills the namespace nor floods a NameNode's log.
	fullPace = 5 * time.Second
	// stopTimeout is ample for a writer to notice that its connections are closed.
	stopTimeout = 2 * time.Second
)

type ack struct {
	entry
	by string
	at time.Time
}

// Writers write to several NameNodes side by side, so that a silent one hides nothing about another.
type Writers struct {
	w       Workload
	files   bool
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	serial  atomic.Int64

	mu    sync.Mutex
	began time.Time
	acks  []ack
	// failures holds the latest of each writer.
	failures map[writer]error
}

type writer struct {
	nameNode string
	files    bool
}

// Writers returns a set without members. They will write directories, and files if asked to.
func (w Workload) Writers(ctx context.Context, files bool) *Writers {
	ws := &Writers{w: w, files: files, failures: map[writer]error{}}
	ws.ctx, ws.stop = context.WithCancel(ctx)
	return ws
}

// Add starts writing to a NameNode, whether or not it is active yet.
func (ws *Writers) Add(nameNode string) {
	ws.hurry()
	ws.running.Go(func() { ws.run(writer{nameNode, false}, dirPace) })
	if ws.files {
		ws.running.Go(func() { ws.run(writer{nameNode, true}, filePace) })
	}
}

// hurry brings all back to full pace.
func (ws *Writers) hurry() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.began = time.Now()
}

// Stop returns once nothing more will be acknowledged. In an encryption zone the library
// calls the KMS with no deadline and no way to hang up, so a writer may be left behind,
// with its connections to HDFS closed.
func (ws *Writers) Stop() {
	ws.stop()
	stopped := make(chan struct{})
	go func() { ws.running.Wait(); close(stopped) }()
	select {
	case <-stopped:
	case <-time.After(stopTimeout):
	}
}

func (ws *Writers) run(who writer, pace time.Duration) {
	rest := func() bool {
		ws.mu.Lock()
		overdue := time.Since(ws.began) - fullPace
		ws.mu.Unlock()
		return pause.For(ws.ctx, max(pace, min(overdue/100, 5*time.Second)))
	}
	for going := true; going; going = rest() {
		err := ws.w.with(ws.ctx, who.nameNode, func(client *hdfs.Client) error {
			for going := true; going; going = rest() {
				e := entry{ws.serial.Add(1), who.files}
				if err := ws.w.write(ws.ctx, client, e); err != nil {
					return err
				}
				ws.mu.Lock()
				ws.acks = append(ws.acks, ack{e, who.nameNode, time.Now()})
				ws.mu.Unlock()
			}
			return nil
		})
		if ws.ctx.Err() == nil {
			ws.mu.Lock()
			ws.failures[who] = err
			ws.mu.Unlock()
		}
	}
}

func (ws *Writers) acked() []ack {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Clip(ws.acks)
}

// Count returns the number of writes acknowledged.
func (ws *Writers) Count() int { return len(ws.acked()) }

// ErrFiles is matched when a NameNode takes directories but no file.
var ErrFiles = errors.New("no file could be written")

// Await returns once the NameNode has acknowledged this many directories, and a file if we write any.
func (ws *Writers) Await(ctx context.Context, nameNode string, dirs int) error {
	ws.hurry()
	for {
		seen := map[bool]int{}
		for _, a := range ws.acked() {
			if a.by == nameNode {
				seen[a.isFile]++
			}
		}
		enoughDirs := seen[false] >= dirs
		if enoughDirs && (seen[true] > 0 || !ws.files) {
			return nil
		}
		if !pause.For(ctx, dirPace) {
			if enoughDirs {
				return errors.Join(ErrFiles, ws.failure(writer{nameNode, true}))
			}
			return ws.failure(writer{nameNode, false})
		}
	}
}

func (ws *Writers) failure(who writer) error {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return cmp.Or(ws.failures[who], errors.New("no answer in time"))
}

// AwaitSuccessor waits for a NameNode other than old to acknowledge a write.
// It returns that one, and the longest pause since old's last; or "" if ctx ends first.
func (ws *Writers) AwaitSuccessor(ctx context.Context, old string) (successor string, outage time.Duration) {
	for {
		if successor, outage = handover(ws.acked(), old); successor != "" || !pause.For(ctx, dirPace) {
			return successor, outage
		}
	}
}

func handover(acks []ack, old string) (successor string, outage time.Duration) {
	i := slices.IndexFunc(acks, func(a ack) bool { return a.by != old })
	if i < 1 {
		return "", 0
	}
	// A successor may take one write and then stall.
	for j := i; j < len(acks); j++ {
		outage = max(outage, acks[j].at.Sub(acks[j-1].at))
	}
	return acks[i].by, outage
}
