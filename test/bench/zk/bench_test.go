//go:build bench

// Package zk times three zkserver members beside three of stock ZooKeeper.
package zk

import (
	"flag"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
)

var (
	quick    = flag.Bool("quick", false, "short, small runs: not for quoting")
	oursOnly = flag.Bool("ours", false, "leave stock out")
	seconds  = flag.Float64("seconds", 0, "the length of each timed window (default 3, or 1 with -quick)")
	settings = flag.String("set", "", "further zoo.cfg lines, separated by spaces")
	cases    = flag.String("cases", "", "run only the cases of TestLoad whose names contain this")

	table stock.Table
)

func TestMain(m *testing.M) {
	if addr := os.Getenv(echoVariable); addr != "" {
		echo(addr)
		return
	}
	// The load shares the servers' cores; one thread wastes the least of them.
	runtime.GOMAXPROCS(1)
	code := 0
	failed := stock.Main(func(t stock.T) {
		stock.Binary(t, "zkserver")
		stock.Exclusive(t)
		code = m.Run()
	})
	fmt.Print("\n", &table)
	os.Exit(max(failed, code))
}

func sized[N int | time.Duration](full, short N) N {
	if *quick {
		return short
	}
	return full
}

// figure is one side's half of a row.
type figure struct {
	what, unit string
	value      float64
	higher     bool    // is better
	target     float64 // a ratio, or 0
	limit      float64 // an absolute bound on ours, or 0
	note       bool    // no ratio makes sense
}

// run is one kind's turn at a benchmark.
type run struct {
	*testing.T
	kind    ensemble.Kind
	figures []figure
}

func (r *run) add(f figure) {
	r.Logf("%s: %s: %.4g %s", r.kind, f.what, f.value, f.unit)
	r.figures = append(r.figures, f)
}

func (r *run) start(o ensemble.Options) *ensemble.Ensemble {
	o.Kind, o.Voters, o.FullSpeed = r.kind, 3, true
	o.Settings = append(o.Settings, strings.Fields(*settings)...)
	e := ensemble.Start(r, o)
	r.Logf("%s: the leader is process %d, member %d", r.kind, e.Leader().PID(), e.Leader().ID)
	return e
}

// sideBySide measures stock and then ours, and adds their figures to the table.
func sideBySide(t *testing.T, measure func(*run)) {
	theirs, ours := &run{kind: ensemble.Stock}, &run{kind: ensemble.Ours}
	for _, r := range []*run{theirs, ours} {
		if r == ours || !*oursOnly {
			t.Run(string(r.kind), func(t *testing.T) {
				r.T = t
				measure(r)
			})
		}
	}
	for i, f := range ours.figures {
		other := math.NaN()
		if i < len(theirs.figures) {
			other = theirs.figures[i].value
		}
		switch {
		case f.note || math.IsNaN(other):
			table.Row(f.what, show(f.value, f.unit), show(other, f.unit), "", "")
		case f.limit > 0:
			table.Under(f.what, f.unit, f.value, other, f.limit)
		case f.higher:
			table.Higher(f.what, f.unit, f.value, other, f.target)
		default:
			table.Lower(f.what, f.unit, f.value, other, f.target)
		}
	}
}

func show(value float64, unit string) string {
	if math.IsNaN(value) {
		return ""
	} else if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return strings.TrimSpace(fmt.Sprintf("%.3g %s", value, unit))
}

func micros(d time.Duration) float64 { return d.Seconds() * 1e6 }
func millis(d time.Duration) float64 { return d.Seconds() * 1e3 }

func residentMB(e *ensemble.Ensemble) (mean float64) {
	for _, m := range e.Members {
		mean += m.ResidentMB() / float64(len(e.Members))
	}
	return mean
}
