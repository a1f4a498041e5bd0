package admin

import (
	"context"
	"fmt"
	"strings"
	"time"

	"understudy/internal/plain"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
)

// drillView prints a report as it grows, each line once.
type drillView struct {
	*session
	begun  bool
	phases int
	// coordinator is the last that we have named.
	coordinator string
	err         error
}

func (v *drillView) line(format string, args ...any) {
	if v.err == nil && !v.has(asJSON) {
		v.err = v.printf("%s\n", strings.TrimRight(plain.Line(fmt.Sprintf(format, args...)), " "))
	}
}

// drillTime keeps three or four digits.
func drillTime(d time.Duration) time.Duration {
	switch {
	case d < 10*time.Millisecond:
		return d.Round(100 * time.Microsecond)
	case d < time.Second:
		return d.Round(time.Millisecond)
	case d < time.Minute:
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

func (v *drillView) progress(d *history.Drill) {
	if !v.begun {
		what := "kill -9 of " + d.Victim
		if d.Mode == history.DrillGraceful {
			what = "graceful failover from " + d.Victim
		}
		v.line("Drill %s: %s, with a budget of %v, coordinated by %s's controller", d.ID, what, d.Budget, d.Coordinator)
		v.begun, v.coordinator = true, d.Coordinator
	}
	// A controller that takes over knows only the phases that had been stored.
	if d.Coordinator != v.coordinator {
		v.line("  %s's controller has taken over", d.Coordinator)
		v.coordinator, v.phases = d.Coordinator, min(v.phases, lostAt(d.Phases))
	}
	for ; v.phases < len(d.Phases); v.phases++ {
		phase := d.Phases[v.phases]
		v.line("  %-10s %8v  %s", phase.Name, drillTime(phase.Took), phase.Result)
	}
}

// lostAt returns the index of the last phase that a coordinator did not live to end.
func lostAt(phases []core.Phase) (index int) {
	for i, phase := range phases {
		if phase.Result == history.CoordinatorLost {
			index = i
		}
	}
	return index
}

func (v *drillView) gates(gates []history.Gate) {
	for _, gate := range gates {
		verdict := "open"
		if !gate.Open {
			verdict = "CLOSED"
		}
		v.line("  %-6s  %-13s  %s", verdict, gate.Name, gate.Detail)
	}
}

func (v *drillView) result(d *history.Drill) error {
	switch {
	case v.has(asJSON):
		return printJSON(v.session, d)
	case v.has(drillDryRun):
		v.gates(d.Gates)
	case d.Result == history.DrillRefused:
		v.gates(d.Closed())
	default:
		v.progress(d)
	}
	if len(d.Promotion) > 0 {
		v.line("Promotion of %s: %s", d.Successor, strings.Join(core.Timeline(d.Promotion), ", "))
	}
	for _, warning := range d.Warnings {
		v.line("Warning: %s", warning)
	}
	switch d.Result {
	case history.DrillReady:
		v.line("READY: a drill would take the active role from %s. Nothing was changed.", d.Victim)
	case history.DrillRefused:
		v.line("REFUSED by %d of %d gates. No role was changed.", len(d.Closed()), len(d.Gates))
	case history.DrillPassed:
		v.line("PASSED: writes paused for %v of the %v allowed, and all %d acknowledged writes were found.", drillTime(d.Outage), d.Budget, d.Verified)
	default:
		for _, failure := range d.Failures {
			v.line("FAILED: %s", failure)
		}
		v.line("Scheduled drills are stopped until `haadmin -drill -acknowledge`.")
	}
	return v.err
}

// drillState is what -drill -schedule says of one controller.
type drillState struct {
	NameNode string `json:"namenode"`
	Error    string `json:"error,omitempty"`
	*control.Drills
}

func (s *session) showSchedule(ctx context.Context, controllers rollCall) error {
	answers := map[string]func() (control.Drills, error){}
	for _, c := range controllers {
		answers[c.nameNode] = start(func() (control.Drills, error) {
			if c.err != nil {
				return control.Drills{}, control.ExplainDrillCall(c.nameNode, c.err)
			}
			return askAboutDrills(ctx, c, drillLookup, control.GetDrills, control.None{})
		})
	}
	view := drillView{session: s}
	var states []drillState
	var shared *control.Drills
	for _, id := range s.nameNodes {
		drills, err := answers[id]()
		if err != nil {
			states = append(states, drillState{NameNode: id, Error: err.Error()})
			view.line("%v", err)
			continue
		}
		states = append(states, drillState{NameNode: id, Drills: &drills})
		view.settings(id, drills)
		if shared == nil || shared.Stale != "" {
			shared = &drills
		}
	}
	if s.has(asJSON) {
		view.err = printJSON(s, states)
	}
	code := view.state(shared)
	if view.err != nil || code == exitOK {
		return view.err
	}
	return &failure{code, ""}
}

func (v *drillView) settings(id string, d control.Drills) {
	allows := "allows drills"
	if !d.Allowed {
		allows = "does not allow drills"
	}
	if d.Schedule == "" {
		v.line("%s's controller %s, and has no schedule", id, allows)
		return
	}
	v.line("%s's controller %s, and has the schedule %q in %s (%s, budget %v)", id, allows, d.Schedule, d.TimeZone, d.Mode, d.Budget)
	if len(d.Blackouts) > 0 {
		v.line("  blackout:  %s", strings.Join(d.Blackouts, ", "))
	}
	if d.Next.IsZero() {
		v.line("  next slot: none")
	} else {
		v.line("  next slot: %s", d.Next.Format("Mon 2006-01-02 15:04:05 -07:00"))
	}
}

// state prints what the controllers share, and returns the exit code.
func (v *drillView) state(d *control.Drills) int {
	if d == nil {
		return exitIncomplete
	}
	if d.Running != nil {
		v.line("Now:  %s", d.Running.Summary())
	}
	if d.Last != nil {
		v.line("Last: %s", d.Last.Summary())
	}
	switch {
	case d.Stale != "":
		v.line("UNKNOWN whether the schedule is stopped: %s", d.Stale)
		return exitIncomplete
	case d.Halted != nil:
		v.line("STOPPED until `haadmin -drill -acknowledge`, because %s", d.Halted.Summary())
		return exitDrillFailed
	}
	return exitOK
}
