//go:build bench

package zk

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// TestFailover times the pause that a follower's client sees when the leader is lost.
func TestFailover(t *testing.T) {
	sideBySide(t, func(r *run) {
		e := r.start(ensemble.Options{Tick: sized(2*time.Second, 400*time.Millisecond)})
		newGenerator(r, e).create("/probe")
		for _, fault := range []struct {
			name   string
			signal syscall.Signal
			trials int
			limit  time.Duration
		}{
			{"kill -9", syscall.SIGKILL, sized(7, 3), 100 * time.Millisecond},
			{"SIGSTOP", syscall.SIGSTOP, sized(3, 1), 5*e.Tick + 100*time.Millisecond},
		} {
			var pauses []time.Duration
			disconnected := 0
			for trial := range fault.trials {
				leader := e.Leader()
				pause, lost := writeThrough(r, e.Followers()[trial%2], func() { leader.Signal(fault.signal) })
				if pauses = append(pauses, pause); lost {
					disconnected++
				}
				leader.Kill()
				leader.Start()
				e.Await()
			}
			what := "Leader's " + fault.name + ": "
			r.add(figure{what: what + "a follower's client writes again, median", unit: "ms", value: millis(stock.Median(pauses)), limit: millis(fault.limit)})
			r.add(figure{what: what + "the same, worst", unit: "ms", value: millis(slices.Max(pauses)), limit: millis(fault.limit)})
			r.add(figure{what: what + "trials in which it was disconnected", unit: fmt.Sprint("of ", fault.trials), value: float64(disconnected), note: true})
		}
	})
}

// writeThrough returns the longest time between two acknowledged writes around
// a fault. The client redials at once, where real ones sleep for up to a second.
func writeThrough(r *run, m *ensemble.Member, fault func()) (pause time.Duration, disconnected bool) {
	o := client.Options{Timeout: 40 * time.Second}
	c := m.Connect(o)
	write := func() {
		for began := time.Now(); time.Since(began) < stock.Patience; time.Sleep(2 * time.Millisecond) {
			if _, err := c.Set("/probe", value, wire.AnyVersion); err == nil {
				return
			}
			disconnected, o.Resume = true, c.Session()
			if next, err := client.Dial(context.Background(), m.Addr, o); err == nil {
				c = next
			}
		}
		r.Fatal("no write has succeeded since the fault")
	}
	// The fault falls at a random point of the heartbeat.
	for end := time.Now().Add(time.Second/2 + rand.N(time.Second)); time.Now().Before(end); {
		write()
	}
	last := time.Now()
	fault()
	for range 200 {
		write()
		pause, last = max(pause, time.Since(last)), time.Now()
	}
	stock.Check(r, c.Close())
	return pause, disconnected
}

// fill takes the number of nodes below the keys from have to want.
func (g *generator) fill(have, want int) {
	const perMulti = 10
	g.sendAll(func(n int) wire.MultiPart {
		var parts wire.MultiRequest
		for i := range perMulti {
			parts = append(parts, createPart(fmt.Sprintf("%s/node-%d", key(n), have+n*perMulti+i)))
		}
		return wire.MultiPart{Op: wire.OpMulti, Body: parts}
	}, (want-have)/perMulti)
}

// TestRestart times a whole ensemble from the start of its processes until each member has served a write.
func TestRestart(t *testing.T) {
	sideBySide(t, func(r *run) {
		e := r.start(ensemble.Options{Settings: []string{"initLimit=60"}})
		g := newGenerator(r, e)
		g.create("/keys")
		g.sendAll(func(n int) wire.MultiPart { return createPart(key(n)) }, keys)
		have := 0
		for _, nodes := range []int{sized(100_000, 10_000), sized(1_000_000, 100_000)} {
			newGenerator(r, e).fill(have, nodes)
			have = nodes
			r.add(figure{what: fmt.Sprintf("Resident memory of a member that has taken %d znodes", nodes), unit: "MB", value: residentMB(e), target: 5})

			var times []time.Duration
			for range sized(3, 1) {
				e.Kill()
				began := time.Now()
				e.Start()
				for _, m := range e.Members {
					_, err := m.Connect(client.Options{}).Set("/keys", value, wire.AnyVersion)
					stock.Check(r, err)
				}
				times = append(times, time.Since(began))
			}
			if got, err := e.Leader().Connect(client.Options{}).Descendants("/keys"); err != nil || int(got) != keys+nodes {
				r.Fatalf("%d nodes came back, want %d (%v)", got, keys+nodes, err)
			}
			r.add(figure{what: fmt.Sprintf("Restart with %d znodes", nodes), unit: "ms", value: millis(stock.Median(times))})
			r.add(figure{what: "Resident memory of a member after it", unit: "MB", value: residentMB(e), target: 5})
		}
	})
}
