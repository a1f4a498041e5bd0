package core

import (
	"fmt"
	"time"
)

// Cause is why a role changed, or did not.
type Cause string

// The causes.
const (
	Died           Cause = "died"
	Unreachable    Cause = "unreachable"
	Unhealthy      Cause = "unhealthy"
	Slow           Cause = "slow"
	Ceded          Cause = "ceded"
	LeftActive     Cause = "left-active"
	LockLost       Cause = "lock-lost"
	NoActive       Cause = "no-active"
	Replaced       Cause = "replaced"
	ConfirmedByOp  Cause = "confirmed-fenced"
	NoJournal      Cause = "no-journal-majority"
	NotFenced      Cause = "fencing-failed"
	PromotionError Cause = "promotion-failed"
	Maintenance    Cause = "maintenance"
)

var causeText = map[Cause]string{
	Died:           "its process died",
	Unreachable:    "it stopped taking calls",
	Unhealthy:      "it reported itself unhealthy",
	Slow:           "it did not answer in time",
	Ceded:          "a graceful failover was asked for",
	LeftActive:     "something else changed its state",
	LockLost:       "its controller's ZooKeeper session ended",
	NoActive:       "no NameNode was active",
	Replaced:       "another NameNode has been chosen",
	ConfirmedByOp:  "an operator confirmed it fenced",
	NoJournal:      "no majority of JournalNodes answers",
	NotFenced:      "the old active could not be fenced",
	PromotionError: "its promotion failed",
	Maintenance:    "an operator has forbidden it",
}

// Kind is what a Record records.
type Kind string

// The kinds.
const (
	// Promoted is a NameNode made active. Its Cause speaks of From.
	Promoted Kind = "promoted"
	// Resumed is the lock taken again for a NameNode that was active all along.
	Resumed Kind = "resumed"
	// Released is the lock given up or lost by the active's controller.
	Released Kind = "released"
	// Demoted is a NameNode made standby.
	Demoted Kind = "demoted"
	// Blocked is a promotion that was given up.
	Blocked Kind = "blocked"
)

// Record is one role change, or one refusal of it.
type Record struct {
	At       time.Time `json:"at"`
	Kind     Kind      `json:"kind"`
	NameNode string    `json:"namenode"`
	From     string    `json:"from,omitempty"`
	Cause    Cause     `json:"cause,omitempty"`
	Evidence string    `json:"evidence,omitempty"`
	// Actor is who asked for it, if anyone did.
	Actor string `json:"actor,omitempty"`
	// Phases follow one another and end at At.
	Phases []Phase `json:"phases,omitempty"`
	// Repeat marks a refusal for the same cause as the last, with no NameNode active in between.
	Repeat bool `json:"-"`
}

// Phase is one step of a role change.
type Phase struct {
	Name string        `json:"name"`
	Took time.Duration `json:"nanoseconds"`
	// Result is how the step ended, where there is more to say than that it did.
	Result string `json:"result,omitempty"`
}

// Summary returns the record as a sentence.
func (r Record) Summary() string {
	var text string
	switch r.Kind {
	case Promoted:
		text = r.NameNode + " is active"
		if r.From != "" {
			text += " in place of " + r.From
		}
	case Resumed:
		text = r.NameNode + " stays active, and its controller holds the lock again"
	case Released:
		text = r.NameNode + " no longer holds the lock"
	case Demoted:
		text = r.NameNode + " stepped down"
	case Blocked:
		text = r.NameNode + " was not promoted"
	}
	if r.Cause != "" {
		text += ": " + causeText[r.Cause]
	}
	if r.Evidence != "" {
		text += " (" + r.Evidence + ")"
	}
	return text
}

// Timeline returns each phase as a few words.
func Timeline(phases []Phase) []string {
	var parts []string
	for _, phase := range phases {
		part := fmt.Sprintf("%s %v", phase.Name, phase.Took.Round(100*time.Microsecond))
		if phase.Result != "" {
			part += " [" + phase.Result + "]"
		}
		parts = append(parts, part)
	}
	return parts
}

// stopwatch cuts the time since mark into phases.
type stopwatch struct {
	mark   time.Time
	phases []Phase
}

func (s *stopwatch) lap(now time.Time, name, result string) {
	s.phases = append(s.phases, Phase{name, now.Sub(s.mark), result})
	s.mark = now
}

// reason is a Cause with its evidence. The zero value is no reason.
type reason struct {
	cause    Cause
	evidence string
}

func (c *Controller) record(kind Kind, nameNode, from string, why reason, phases []Phase) {
	r := Record{At: c.now, Kind: kind, NameNode: nameNode, From: from, Cause: why.cause, Evidence: why.evidence, Phases: phases}
	if c.handover != nil {
		r.Actor = c.handover.caller
	} else if why.cause == Ceded && nameNode == c.config.Self && kind != Promoted {
		r.Actor = c.cession.caller
	}
	if e := &c.election; kind == Blocked {
		r.Repeat = e.refusal != nil && e.refusal.Cause == r.Cause
		e.refusal = &r
	}
	c.emit(r)
}
