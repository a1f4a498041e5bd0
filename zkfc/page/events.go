package page

import (
	"maps"
	"sync"

	"understudy/zkfc/core"
	"understudy/zkfc/history"
)

// events counts the entries that this controller has made since it started.
type events struct {
	mu sync.Mutex
	tally
}

type tally struct {
	kinds               map[core.Kind]int64
	failovers, refusals map[core.Cause]int64
	drills              map[history.DrillResult]int64
	lastFailover        *history.Entry
}

// zeros makes series exist before their first event, which Prometheus's increase would otherwise miss.
func zeros[K comparable](keys ...K) map[K]int64 {
	counts := map[K]int64{}
	for _, key := range keys {
		counts[key] = 0
	}
	return counts
}

func newEvents() *events {
	return &events{tally: tally{
		kinds: zeros(core.Promoted, core.Resumed, core.Released, core.Demoted, core.Blocked,
			history.Drilled, history.Acknowledged, history.Held, history.Unheld, history.Confirmed),
		failovers: zeros(core.Died, core.Unreachable, core.Unhealthy, core.Slow, core.Ceded, core.LeftActive,
			core.LockLost, core.NoActive, core.ConfirmedByOp),
		refusals: zeros(core.NoJournal, core.NotFenced, core.PromotionError, core.Maintenance),
		drills:   zeros(history.DrillPassed, history.DrillFailed, history.DrillRefused),
	}}
}

func (v *events) observe(e history.Entry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.kinds[e.Kind]++
	switch {
	case e.Kind == core.Promoted && e.From != "":
		v.failovers[e.Cause]++
		v.lastFailover = &e
	case e.Kind == core.Blocked:
		v.refusals[e.Cause]++
	case e.Kind == history.Drilled:
		v.drills[e.Drill.Result]++
	}
}

// snapshot keeps a slow scrape from ever holding the lock that the decision loop takes.
func (v *events) snapshot() tally {
	v.mu.Lock()
	defer v.mu.Unlock()
	return tally{maps.Clone(v.kinds), maps.Clone(v.failovers), maps.Clone(v.refusals), maps.Clone(v.drills), v.lastFailover}
}
