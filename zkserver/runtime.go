package zkserver

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"understudy/internal/timerslack"
)

// smallHeap is a heap that takes only milliseconds to collect, or to snapshot.
const smallHeap = 32 << 20

// TuneRuntime fits the Go runtime to a process that does nothing but Run, until ctx ends.
//
// On two cores, a second scheduler thread costs more in wake-ups than it gives,
// so a member runs on one. With a large heap it takes both, so that collections
// and snapshots run beside the requests. Setting GOMAXPROCS turns this part off.
func TuneRuntime(ctx context.Context) {
	timerslack.Relax()
	if os.Getenv("GOGC") == "" {
		paceCollector(ctx, 100)
	}
	if runtime.GOMAXPROCS(0) != 2 || os.Getenv("GOMAXPROCS") != "" {
		return
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		switch metrics.Read(live); {
		case live[0].Value.Uint64() > smallHeap:
			runtime.GOMAXPROCS(2)
		case live[0].Value.Uint64() < smallHeap/2:
			runtime.GOMAXPROCS(1)
		}
	}
}

// minGarbage is how much may gather between two collections of a large heap.
const minGarbage = 12 << 20

// paceCollector runs after each collection. Go would let the heap double before
// the next, to pay for scanning it all. The tree needs no scanning, so here the
// allowance follows the part that does.
func paceCollector(ctx context.Context, percent int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64()+samples[2].Value.Uint64()
	allowance := max(minGarbage, 2*scanned, live/16)
	// Each change stops the world, so small ones are not made.
	if next := int(min(100, 100*allowance/max(live, 1))); next*8 < percent*7 || next*7 > percent*8 {
		percent = next
		debug.SetGCPercent(percent)
	}
	if ctx.Err() == nil {
		runtime.AddCleanup(new(*byte), func(percent int) { paceCollector(ctx, percent) }, percent)
	}
}
