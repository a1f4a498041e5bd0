package sim

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 300, "how many seeds to run")
	soak      = flag.Duration("soak", 0, "run fresh seeds for this long instead")
)

const events = 800

// check runs a world, and if it fails, runs it again to show how.
func check(t *testing.T, seed uint64, events, blackoutAt int) *world {
	t.Helper()
	w := newWorld(seed)
	w.blackoutAt = blackoutAt
	if w.run(events) == nil {
		return w
	}
	w = newWorld(seed)
	w.blackoutAt, w.tracing = blackoutAt, true
	err := w.run(events)
	if !testing.Verbose() {
		w.trace = w.trace[max(0, len(w.trace)-40):]
	}
	t.Fatalf("seed %d, blackout at step %d: %v\n%s", seed, blackoutAt, err, strings.Join(w.trace, "\n"))
	return nil
}

func TestRandomFaults(t *testing.T) {
	seed, more := *firstSeed, func(seed uint64) bool { return seed < *firstSeed+*seeds }
	if *soak > 0 {
		deadline := time.Now().Add(*soak)
		seed, more = uint64(deadline.UnixNano()), func(uint64) bool { return time.Now().Before(deadline) }
	}
	reached := map[string]int{}
	for ; more(seed); seed++ {
		reached["seed"]++
		for what, n := range check(t, seed, events, 0).reached {
			reached[what] += n
		}
	}
	t.Log(reached)
	if reached["seed"] < 100 {
		return
	}
	for _, what := range []string{"acknowledged op", "tailed op", "recovery download", "torn tail", "lagging batch", "synced segment", "blackout", "join"} {
		if reached[what] == 0 {
			t.Errorf("no run reached a %s", what)
		}
	}
}

// Each seed's run is repeated once for each of its I/O steps, with every node losing power just there.
func TestPowerLossAtEveryStep(t *testing.T) {
	const events = 250
	runs := 0
	for seed := *firstSeed; seed < *firstSeed+max(1, *seeds/150); seed++ {
		for step := range check(t, seed, events, 0).ioSteps {
			check(t, seed, events, step+1)
			runs++
		}
	}
	if t.Log(runs, "runs"); runs == 0 {
		t.Error("no run did any I/O")
	}
}

// Too rare to leave to chance: a stalled writer holds only the promise of a node
// that is then wiped, while the old writer rolls on.
func TestAWipeDuringATakeover(t *testing.T) {
	w := newWorld(1)
	w.dropRate, w.wipeRate = 0, 0
	old := w.startWriter(1000)
	for old.committed < 10 {
		w.deliver()
	}
	old.frozenTo = 1
	next := w.startWriter(1)
	for next.channels[0].queue == nil || next.channels[0].queue[len(next.channels[0].queue)-1].name != "newEpoch" {
		w.deliver()
	}
	for _, c := range next.channels[1:] {
		c.busy = true
	}
	for w.deliver() {
	}
	w.wipe(w.nodes[0])

	old.frozenTo = 0
	for range 200 {
		w.deliver()
		w.stepJoin()
	}
	old.frozenTo = 1
	for _, c := range next.channels {
		c.busy = false
	}
	for w.deliver() {
	}
	old.frozenTo = 0
	if err := w.run(0); err != nil || next.epoch != 2 || w.reached["join"] != 1 {
		t.Fatalf("the stalled writer got epoch %d, and %d joined: %v", next.epoch, w.reached["join"], err)
	}
}

// A member that lags knows neither what is open nor what is finalized.
func TestAWipeWhileOnlyALaggardAnswers(t *testing.T) {
	w := newWorld(1)
	w.dropRate, w.wipeRate = 0, 0
	wr := w.startWriter(1000)
	laggard := wr.channels[2]
	for wr.committed < 100 {
		laggard.busy = wr.committed > 10
		w.deliver()
	}
	w.wipe(w.nodes[0])
	w.nodes[1].cutOff = true
	for _, c := range wr.channels {
		c.busy = true
	}
	w.stepJoin()
	for laggard.busy = false; w.join != nil && w.deliver(); {
		w.stepJoin()
	}
	if w.join == nil {
		t.Fatal("joined on the word of one member")
	}
	if err := w.run(0); err != nil {
		t.Fatal(err)
	}
}

func TestASeedAlwaysRunsTheSame(t *testing.T) {
	for seed := range uint64(10) {
		var traces [2][]string
		for i := range traces {
			w := newWorld(seed)
			w.tracing = true
			if err := w.run(events); err != nil {
				t.Fatal(err)
			}
			traces[i] = w.trace
		}
		if !slices.Equal(traces[0], traces[1]) {
			t.Fatalf("seed %d ran in two ways", seed)
		}
	}
}
