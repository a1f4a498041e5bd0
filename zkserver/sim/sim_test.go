package sim

import (
	"bytes"
	"flag"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

var (
	first = flag.Uint64("first", 0, "the first seed")
	seeds = flag.Uint64("seeds", 1000, "how many seeds to run")
	// A bug that is put back must be caught breaking an invariant, not just stalling.
	safetyOnly = flag.Bool("safety-only", false, "ignore seeds that make no progress")
	trace      = flag.Bool("story", false, "tell each run's story")
)

// wanted is what any thousand seeds must reach for a clean run to mean something.
var wanted = []string{
	"election", "DIFF", "TRUNC", "SNAP", "snapshot", "purged file", "reconfig", "sync", "partition", "disk error",
	"power loss everywhere", "crash at an I/O step", "crash during recovery", "fault during synchronisation",
	"write in flight across an election", "damage refused", "damage survived", "caught up after losing files",
}

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1600)) // the live heap is tiny
	var story io.Writer
	if *trace {
		story = os.Stdout
	}
	marks := Marks{}
	for seed := *first; seed < *first+*seeds; seed++ {
		if err := Run(seed, marks, story); err != nil && (!*safetyOnly || !strings.Contains(err.Error(), "no progress")) {
			t.Fatalf("%v\nreplay it with: go test ./zkserver/sim -run TestSeeds -first %d -seeds 1 -story", err, seed)
		}
	}
	t.Logf("%d seeds were clean", *seeds)
	for _, name := range slices.Sorted(maps.Keys(marks)) {
		t.Logf("%10d %s", marks[name], name)
	}
	for _, name := range wanted {
		if marks[name] == 0 && *seeds >= 1000 {
			t.Errorf("no seed reached %q", name)
		}
	}
}

func TestASeedTellsOneStory(t *testing.T) {
	for seed := range uint64(20) {
		var once, again bytes.Buffer
		_, _ = Run(seed, Marks{}, &once), Run(seed, Marks{}, &again)
		if once.Len() == 0 || !bytes.Equal(once.Bytes(), again.Bytes()) {
			t.Fatalf("seed %d ran differently the second time", seed)
		}
	}
}
