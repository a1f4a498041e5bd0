package drill

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
	"understudy/internal/plain"
	"understudy/zkfc/core"
	"understudy/zkfc/drill/gates"
	"understudy/zkfc/drill/workload"
	"understudy/zkfc/history"
)

// errTakenOver means that we lost the drill lock, and another controller has the drill now.
var errTakenOver = errors.New("another controller has taken the drill over")

// run is the coordinator's side of one drill. One goroutine has it at a time.
// The report's lists are replaced or appended to, never edited, so that a plain copy may be shared.
type run struct {
	*Drills
	progress
	id    string
	lease *lease
	facts gates.Facts
	// mark is when the phase in progress began.
	mark time.Time
	// shown is a copy of the report that others may read.
	shown atomic.Pointer[history.Drill]
	// abandon ends the context of the steps.
	abandon context.CancelCauseFunc
}

func (r *run) workload() workload.Workload { return workload.Workload{Dir: r.dir(), Options: r.HDFS} }

// address returns where a NameNode serves clients.
func (r *run) address(nameNode string) string {
	return r.Config.Nameservice.NameNode(nameNode).RPC.String()
}

func (r *run) begin(phase string) {
	r.Report.Doing = phase
	r.shown.Store(new(r.Report))
}

// lap ends the phase in progress.
func (r *run) lap(result string) {
	now := time.Now()
	r.Report.Phases = append(r.Report.Phases, core.Phase{Name: r.Report.Doing, Took: now.Sub(r.mark), Result: plain.Line(result)})
	r.Report.Doing, r.mark = "", now
}

func oneLine(format string, args ...any) string {
	return plain.Line(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", ": "))
}

func (r *run) fail(format string, args ...any) {
	r.Report.Failures = append(r.Report.Failures, oneLine(format, args...))
}

func (r *run) warn(format string, args ...any) {
	r.Report.Warnings = append(r.Report.Warnings, oneLine(format, args...))
}

// refuse closes a gate for a reason that the facts did not show.
func (r *run) refuse(name string, why error) {
	others := slices.DeleteFunc(slices.Clone(r.Report.Gates), func(g history.Gate) bool { return g.Name == name })
	r.Report.Gates = append(others, gates.Verdict(name, "", errors.New(oneLine("%v", why))))
}

// save stores our progress. A stage that the victim's controller has set stands, unless ours is later.
func (r *run) save(ctx context.Context) error {
	ours := r.progress
	stored, err := r.store.update(ctx, func(stored *record) error {
		if stored.Running == nil || stored.Running.Owner != ours.Owner {
			return errTakenOver
		}
		next := ours
		next.Stage = later(ours.Stage, stored.Running.Stage)
		stored.Running = &next
		return nil
	})
	if err == nil {
		r.Stage = stored.Running.Stage
	} else if errors.Is(err, errTakenOver) {
		r.abandon(err)
	}
	return err
}

// advance begins a phase, and stores that if it can: the victim must be seen to even without ZooKeeper.
func (r *run) advance(ctx context.Context, phase string) {
	r.begin(phase)
	if err := r.save(ctx); err != nil && ctx.Err() == nil {
		r.Log.Warn("cannot store the drill's progress", zap.String("drill", r.id), zap.Error(err))
	}
}

// conduct runs steps and stores the result, unless the controller stops or the drill is taken over first.
func (r *run) conduct(life context.Context, steps func(context.Context)) {
	ctx, abandon := context.WithCancelCause(life)
	defer abandon(nil)
	r.abandon = abandon
	// Drills are rare, and the runtime would keep their garbage resident for minutes.
	defer debug.FreeOSMemory()
	defer r.leave()
	steps(ctx)

	report := r.Report
	report.Doing, report.Ended = "", time.Now().UTC()
	switch {
	case len(report.Failures) > 0:
		report.Result = history.DrillFailed
	case len(report.Closed()) > 0:
		report.Result = history.DrillRefused
	default:
		report.Result = history.DrillPassed
	}
	for ctx.Err() == nil {
		stored, err := r.store.update(ctx, conclude(&report, r.Owner))
		if err == nil {
			r.lease.Close() // first, so that whoever hears of the result can begin another drill
			r.remember(stored, nil)
			r.Note(report.Entry())
			return
		}
		if errors.Is(err, errTakenOver) {
			abandon(err)
		} else if ctx.Err() == nil {
			r.Log.Warn("cannot store the drill's result, and will keep trying", zap.String("result", report.Summary()), zap.Error(err))
		}
		pause.For(ctx, zooKeeperTimeout)
	}
	r.Log.Warn("leaving a drill for another controller to finish", zap.String("drill", r.id), zap.Error(context.Cause(ctx)))
}

// conclude returns the change that ends a drill. It may be repeated when its reply is lost.
func conclude(report *history.Drill, owner string) func(*record) error {
	return func(stored *record) error {
		running, last := stored.Running, stored.Last
		switch {
		case running != nil && running.Owner == owner:
			stored.Running = nil
		case last != nil && last.ID == report.ID && last.Ended.Equal(report.Ended), running == nil && report.Result == history.DrillRefused:
			return nil
		default:
			return errTakenOver
		}
		if report.Result != history.DrillRefused {
			stored.Last = report
		}
		if report.Result == history.DrillFailed {
			stored.Halted = report
		}
		return nil
	}
}

// leave gives up the locks, if we have them.
func (r *run) leave() {
	if r.lease != nil {
		r.lease.Close()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == r {
		r.current = nil
	}
}
