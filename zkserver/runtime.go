package zkserver

import (
	"context"
	"os"
	"runtime"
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
