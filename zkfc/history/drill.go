package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/zkfc/core"
)

// DrillResult is how a drill ended, or that it has not.
type DrillResult string

// The results.
const (
	DrillRunning DrillResult = "running"
	DrillPassed  DrillResult = "passed"
	DrillFailed  DrillResult = "failed"
	// DrillRefused met a closed gate, and changed no role.
	DrillRefused DrillResult = "refused"
	// DrillReady is a dry run that found every gate open. It is never stored.
	DrillReady DrillResult = "ready"
)

// DrillMode is how a drill takes the active away.
type DrillMode string

// The modes.
const (
	DrillKill     DrillMode = "kill"
	DrillGraceful DrillMode = "graceful"
)

// CoordinatorLost is the result of a phase after which another controller took the drill over.
const CoordinatorLost = "the coordinator was lost"

// Gate is one condition for a drill, as it was judged.
type Gate struct {
	Name string `json:"name"`
	Open bool   `json:"open"`
	// Detail is what was seen and, if the gate is closed, the way to open it.
	Detail string `json:"detail"`
}

// Drill is a drill's report.
type Drill struct {
	ID     string      `json:"id"`
	Result DrillResult `json:"result"`
	Mode   DrillMode   `json:"mode"`
	// Slot is set if the schedule began the drill, and Actor is who did.
	Slot  time.Time `json:"slot,omitzero"`
	Actor string    `json:"actor"`
	// These are NameNode ids. Coordinator's controller ran the drill, or finished it.
	Coordinator string `json:"coordinator"`
	Victim      string `json:"victim,omitempty"`
	Successor   string `json:"successor,omitempty"`

	Began time.Time `json:"began"`
	Ended time.Time `json:"ended,omitzero"`
	// Outage is the longest pause in writes from the victim's last acknowledged one on. Zero means not measured.
	Outage time.Duration `json:"outage_nanoseconds"`
	Budget time.Duration `json:"budget_nanoseconds"`
	// Writes were acknowledged, and Verified were found on the successor.
	Writes   int `json:"writes"`
	Verified int `json:"verified"`

	Gates []Gate `json:"gates"`
	// Phases follow one another from Began. Doing names the one in progress.
	Phases []core.Phase `json:"phases,omitempty"`
	Doing  string       `json:"doing,omitempty"`
	// Promotion is the successor's own account of its part of the outage.
	Promotion []core.Phase `json:"promotion,omitempty"`
	// Failures are why it failed. Warnings need attention, but fail nothing.
	Failures []string `json:"failures,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Closed returns the gates that refused.
func (d *Drill) Closed() []Gate {
	return slices.DeleteFunc(slices.Clone(d.Gates), func(g Gate) bool { return g.Open })
}

// Summary returns the report as a sentence.
func (d *Drill) Summary() string {
	head := "drill " + d.ID
	switch d.Result {
	case DrillReady:
		return "every gate is open: a drill would take the active role from " + d.Victim
	case DrillRefused:
		var reasons []string
		for _, gate := range d.Closed() {
			reasons = append(reasons, gate.Name+": "+gate.Detail)
		}
		return head + " was refused (" + strings.Join(reasons, "; ") + ")"
	case DrillFailed:
		return head + " failed: " + strings.Join(d.Failures, "; ")
	case DrillPassed:
		how := "after kill -9"
		if d.Mode == DrillGraceful {
			how = "gracefully"
		}
		return fmt.Sprintf("%s passed: %s took over from %s %s, writes paused for %v of the %v allowed, and all %d were found",
			head, d.Successor, d.Victim, how, d.Outage.Round(time.Millisecond), d.Budget, d.Verified)
	}
	return fmt.Sprintf("%s is running (%s), coordinated by %s's controller", head, d.Doing, d.Coordinator)
}

// Entry returns the history's entry for a drill that has ended.
func (d *Drill) Entry() Entry {
	e := Entry{At: d.Ended, Kind: Drilled, Summary: d.Summary(), Cause: core.Cause(d.Result), Actor: d.Actor, Phases: d.Phases, Drill: d}
	if d.Successor != "" {
		e.NameNode, e.From = d.Successor, d.Victim
	}
	return e
}
