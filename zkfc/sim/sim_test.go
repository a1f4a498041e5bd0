package sim

import (
	"flag"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	first = flag.Uint64("first", 0, "the first seed")
	seeds = flag.Uint64("seeds", 5000, "how many seeds")
	trace = flag.Bool("steps", false, "log every step")
)

func TestSeeds(t *testing.T) {
	var log func(string)
	if *trace {
		log = func(line string) { t.Log(line) }
	}
	var (
		next, promotions atomic.Uint64
		wg               sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := next.Add(1) - 1; i < *seeds && !t.Failed(); i = next.Add(1) - 1 {
				w := simulate(*first+i, log)
				if w.violation != "" {
					t.Errorf("seed %d: %s", *first+i, w.violation)
				}
				promotions.Add(uint64(w.promotions))
			}
		})
	}
	wg.Wait()
	t.Logf("%d seeds, %d promotions", *seeds, promotions.Load())
}

func TestASeedRepeatsItself(t *testing.T) {
	for seed := range uint64(50) {
		var runs [2][]string
		for i := range runs {
			simulate(seed, func(line string) { runs[i] = append(runs[i], line) })
		}
		if !slices.Equal(runs[0], runs[1]) {
			t.Fatalf("seed %d ran in two ways", seed)
		}
	}
}
