//go:build bench

package zk

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

const keys = 1000

var value = randomBytes(100)

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // never fails
	return b
}

func key(n int) string { return fmt.Sprintf("/keys/k%04d", n%keys) }

func createPart(path string) wire.MultiPart {
	return wire.MultiPart{Op: wire.OpCreate, Body: wire.CreateRequest{Path: path, Data: value, ACL: wire.OpenACL()}}
}

func setPart(path string, data []byte) wire.MultiPart {
	return wire.MultiPart{Op: wire.OpSetData, Body: wire.SetDataRequest{Path: path, Data: data, Version: wire.AnyVersion}}
}

func getPart(path string) wire.MultiPart {
	return wire.MultiPart{Op: wire.OpGetData, Body: wire.PathWatchRequest{Path: path}}
}

// cycle prepares the requests beforehand, so that making them costs the load nothing.
func cycle(length int, next workload) workload {
	requests := make([]wire.MultiPart, length)
	for n := range requests {
		requests[n] = next(n)
	}
	return func(n int) wire.MultiPart { return requests[n%length] }
}

var (
	writes = cycle(keys, func(n int) wire.MultiPart { return setPart(key(n), value) })
	// Which calls write is scrambled, so that no connection is all reads.
	mixed = cycle(10*keys, func(n int) wire.MultiPart {
		if n*7919%10007%10 == 0 {
			return setPart(key(n), value)
		}
		return getPart(key(n))
	})
)

func (g *generator) create(paths ...string) {
	for _, path := range paths {
		g.sendAll(func(int) wire.MultiPart { return createPart(path) }, 1)
	}
}

// TestLoad runs its cases in turn on one warm ensemble.
func TestLoad(t *testing.T) {
	sideBySide(t, func(r *run) {
		g := newGenerator(r, r.start(ensemble.Options{Settings: []string{"initLimit=60"}}))
		g.create("/keys")
		g.sendAll(func(n int) wire.MultiPart { return createPart(key(n)) }, keys)
		g.warmUp()

		for _, c := range []struct {
			name string
			run  func(*generator)
		}{
			{"writes", func(g *generator) { g.headline("Writes", writes) }},
			{"mixed", func(g *generator) { g.headline("90% reads", mixed) }},
			{"memory", func(g *generator) {
				r.add(figure{what: "Resident memory of a member after that load", unit: "MB", value: residentMB(g.e), target: 5})
			}},
			{"latency", (*generator).singleWriter},
			{"multi", (*generator).multis},
			{"large", (*generator).largeValues},
			{"creates", (*generator).creates},
			{"children", (*generator).wideParent},
			{"watchers", (*generator).watchers},
		} {
			if strings.Contains(c.name, *cases) {
				c.run(g)
			}
		}
	})
}

func (g *generator) warmUp() {
	// The JIT compiler needs this long; ours gets the same unless it runs alone.
	warmUp := sized(15*time.Second, 3*time.Second)
	if *oursOnly {
		warmUp = time.Second / 2
	}
	g.drive(writes, inFlight, 1<<62, warmUp)
	g.drive(mixed, inFlight, 1<<62, warmUp/2)
}

func (g *generator) headline(what string, next workload) {
	w := g.sustain(next, inFlight)
	g.r.add(figure{what: what, unit: "/s", value: w.perSecond, higher: true, target: 3})
	g.r.add(figure{what: what + ": server CPU for each", unit: "µs", value: micros(w.serverCPU), target: 5})
	g.r.add(figure{what: what + ": load generator's CPU for each", unit: "µs", value: micros(w.loadCPU), note: true})
	g.r.add(figure{what: what + ": 99th percentile latency", unit: "ms", value: millis(w.p99)})
}

func (g *generator) rate(what string, w window) {
	g.r.add(figure{what: what, unit: "/s", value: w.perSecond, higher: true})
}

// medianTime returns the median time of calls to f.
func medianTime(calls int, f func()) time.Duration {
	times := make([]time.Duration, calls)
	for i := range times {
		began := time.Now()
		f()
		times[i] = time.Since(began)
	}
	return stock.Median(times)
}

func (g *generator) singleWriter() {
	calls := sized(5000, 1000)
	roundTrip, flush := measureFloor(g.r, calls)
	g.r.add(figure{what: "Loopback round trip", unit: "µs", value: micros(roundTrip), note: true})
	g.r.add(figure{what: "fdatasync", unit: "µs", value: micros(flush), note: true})
	for _, at := range []struct {
		name   string
		member *ensemble.Member
		trips  time.Duration // the client's, propose and ack, and for a follower forward and commit
	}{{"the leader", g.e.Leader(), 2}, {"a follower", g.e.Followers()[0], 3}} {
		c := at.member.Connect(client.Options{})
		latency := medianTime(calls, func() {
			_, err := c.Set(key(0), value, wire.AnyVersion)
			stock.Check(g.r, err)
		})
		what := "One writer on " + at.name
		g.r.add(figure{what: what, unit: "µs", value: micros(latency)})
		g.r.add(figure{what: what + ", above the floor", unit: "µs", value: micros(latency - at.trips*roundTrip - flush), target: 2})
	}
}

func (g *generator) multis() {
	next := cycle(keys/10, func(n int) wire.MultiPart {
		var parts wire.MultiRequest
		for i := range 10 {
			parts = append(parts, setPart(key(10*n+i), value))
		}
		return wire.MultiPart{Op: wire.OpMulti, Body: parts}
	})
	g.drive(next, inFlight, 1<<62, windowLength())
	g.rate("Multis of 10 writes", g.sustain(next, inFlight))
}

func (g *generator) largeValues() {
	const nodes = 24
	path := func(n int) string { return fmt.Sprint("/large/", n) }
	g.create("/large")
	g.sendAll(func(n int) wire.MultiPart { return createPart(path(n)) }, nodes)
	large := randomBytes(100_000)
	// A count, not a time, bounds what this leaves on the disk.
	put := cycle(nodes, func(n int) wire.MultiPart { return setPart(path(n), large) })
	g.drive(put, 2, sized(1000, 200), time.Hour)
	g.rate("Writes of 100 KB", g.drive(put, 2, sized(4000, 500), time.Hour))
	g.rate("Reads of 100 KB", g.sustain(cycle(nodes, func(n int) wire.MultiPart { return getPart(path(n)) }), 2))
}

func (g *generator) creates() {
	count := sized(100_000, 20_000)
	path := func(n int) string { return fmt.Sprintf("%s/node-%d", key(n), n) }
	remove := func(n int) wire.MultiPart {
		return wire.MultiPart{Op: wire.OpDelete, Body: wire.PathVersionRequest{Path: path(n), Version: wire.AnyVersion}}
	}
	// The first pass warms up.
	for _, timed := range []bool{false, true} {
		created := g.sendAll(func(n int) wire.MultiPart { return createPart(path(n)) }, count)
		if deleted := g.sendAll(remove, count); timed {
			g.rate("Creates", created)
			g.rate("Deletes", deleted)
		}
	}
}

func (g *generator) wideParent() {
	count := sized(100_000, 20_000)
	g.create("/wide")
	g.rate(fmt.Sprintf("Creates of %d children of one parent", count), g.sendAll(func(n int) wire.MultiPart { return createPart(fmt.Sprint("/wide/child-", n)) }, count))
	c := g.conns[0]
	var times []time.Duration
	for i := range sized(41, 5) {
		// A change before each listing keeps it out of any cache.
		_, err := c.Create("/wide/extra-", nil, wire.PersistentSequential)
		stock.Check(g.r, err)
		names := make(chan int)
		began := time.Now()
		c.Go(wire.OpGetChildren, wire.PathWatchRequest{Path: "/wide"}, func(r client.Reply) { names <- int(wire.NewDecoder(r.Body).Int32()) })
		if got := <-names; got != count+i+1 {
			g.r.Fatalf("listed %d children, want %d", got, count+i+1)
		}
		times = append(times, time.Since(began))
	}
	g.r.add(figure{what: "Listing them", unit: "ms", value: millis(stock.Median(times))})
}

func (g *generator) watchers() {
	conns := make([]*client.Conn, sized(10_000, 1000))
	var heard sync.WaitGroup
	began := time.Now()
	for i := range conns {
		conns[i] = g.e.Members[i%3].Connect(client.Options{Timeout: 40 * time.Second, OnEvent: func(int64, wire.WatcherEvent) { heard.Done() }})
	}
	g.r.add(figure{what: "Sessions opened, one at a time", unit: "/s", value: float64(len(conns)) / time.Since(began).Seconds(), higher: true})
	var times []time.Duration
	for range sized(7, 3) {
		var armed sync.WaitGroup
		armed.Add(len(conns))
		heard.Add(len(conns))
		for _, c := range conns {
			c.Go(wire.OpExists, wire.PathWatchRequest{Path: key(0), Watch: true}, func(client.Reply) { armed.Done() })
		}
		armed.Wait()
		began := time.Now()
		_, err := g.conns[0].Set(key(0), value, wire.AnyVersion)
		stock.Check(g.r, err)
		heard.Wait()
		times = append(times, time.Since(began))
	}
	g.r.add(figure{what: fmt.Sprintf("One write reaches %d watching sessions", len(conns)), unit: "ms", value: millis(stock.Median(times))})
}
