//go:build bench

package zk

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

const (
	connections = 12
	inFlight    = 16 // on each
	sampleEvery = 64 // calls, for latency
)

// workload gives the nth request of a load.
type workload func(n int) wire.MultiPart

// generator keeps a fixed number of calls in flight, spread evenly over the members.
type generator struct {
	r     *run
	e     *ensemble.Ensemble
	conns []*client.Conn
}

func newGenerator(r *run, e *ensemble.Ensemble) *generator {
	return generatorWith(r, e, client.Options{Timeout: 40 * time.Second})
}

func generatorWith(r *run, e *ensemble.Ensemble, o client.Options) *generator {
	g := &generator{r: r, e: e}
	for i := range connections {
		g.conns = append(g.conns, e.Members[i%len(e.Members)].Connect(o))
	}
	return g
}

// window is what one stretch of load achieved.
type window struct {
	perSecond          float64
	serverCPU, loadCPU time.Duration // for each call
	p99                time.Duration
	calls              int
}

// drive sends requests until it has sent count of them or limit has passed, and
// waits for the replies. Any error fails the benchmark.
func (g *generator) drive(next workload, depth, count int, limit time.Duration) window {
	var (
		issued, done atomic.Int64
		stop         atomic.Bool
		failure      atomic.Int32
		slots        sync.WaitGroup
	)
	latencies := make([][]time.Duration, len(g.conns)*depth)
	began, serverCPU, loadCPU := time.Now(), g.serverCPU(), ownCPU()
	defer time.AfterFunc(limit, func() { stop.Store(true) }).Stop()
	for slot := range latencies {
		var sent time.Time
		var op wire.Op
		var answered func(client.Reply)
		send := func() {
			n := int(issued.Add(1)) - 1
			if n >= count || stop.Load() {
				slots.Done()
				return
			}
			if sent = (time.Time{}); n%sampleEvery == 0 {
				sent = time.Now()
			}
			request := next(n)
			op = request.Op
			g.conns[slot%len(g.conns)].Go(op, request.Body, answered)
		}
		answered = func(r client.Reply) {
			// A failed multi says so in its first part.
			if r.Err == wire.OK && op == wire.OpMulti && wire.Op(wire.NewDecoder(r.Body).Int32()) == wire.OpError {
				r.Err = wire.RuntimeInconsistency
			}
			if r.Err != wire.OK {
				failure.Store(int32(r.Err))
				stop.Store(true)
			}
			if !sent.IsZero() {
				latencies[slot] = append(latencies[slot], time.Since(sent))
			}
			done.Add(1)
			send()
		}
		slots.Add(1)
		send()
	}
	slots.Wait()
	if code := wire.Code(failure.Load()); code != wire.OK {
		g.r.Fatalf("a call failed: %v", code)
	}
	calls := time.Duration(done.Load())
	return window{
		perSecond: float64(calls) / time.Since(began).Seconds(),
		serverCPU: (g.serverCPU() - serverCPU) / calls,
		loadCPU:   (ownCPU() - loadCPU) / calls,
		p99:       stock.Percentile(slices.Concat(latencies...), 99),
		calls:     int(calls),
	}
}

// sendAll sends exactly count requests.
func (g *generator) sendAll(next workload, count int) window {
	w := g.drive(next, inFlight, count, time.Hour)
	for _, c := range g.conns {
		stock.Check(g.r, c.Sync("/"))
	}
	return w
}

// sustain returns the window of median throughput.
func (g *generator) sustain(next workload, depth int) window {
	windows := make([]window, sized(3, 1))
	for i := range windows {
		windows[i] = g.drive(next, depth, 1<<62, windowLength())
	}
	slices.SortFunc(windows, func(a, b window) int { return cmp.Compare(a.perSecond, b.perSecond) })
	return windows[len(windows)/2]
}

func windowLength() time.Duration {
	return cmp.Or(time.Duration(*seconds*float64(time.Second)), sized(3*time.Second, time.Second))
}

func (g *generator) serverCPU() (total time.Duration) {
	for _, m := range g.e.Members {
		total += m.CPU()
	}
	return total
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
