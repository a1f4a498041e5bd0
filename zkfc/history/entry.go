// Package history is a nameservice's record of role changes, refusals, drills and
// operators' orders. It is kept in ZooKeeper, so it outlives any one host.
package history

import (
	"time"

	"understudy/zkfc/core"
)

// Format is the version of a stored Entry. Fields may be added within one.
const Format = 1

// The kinds of entry, besides core's.
const (
	// Drilled has a Drill.
	Drilled core.Kind = "drill"
	// Acknowledged is an operator's word that a failed drill has been seen to.
	Acknowledged core.Kind = "drill-acknowledged"
	// Held and Unheld begin and end maintenance.
	Held   core.Kind = "maintenance-began"
	Unheld core.Kind = "maintenance-ended"
	// Confirmed is `haadmin -confirmFenced`.
	Confirmed core.Kind = "confirmed-fenced"
)

// Entry is one thing that happened.
type Entry struct {
	Format int `json:"format"`
	// ID is unique, and sorts as At does. Log.Add sets it.
	ID   string    `json:"id"`
	At   time.Time `json:"at"`
	Kind core.Kind `json:"kind"`
	// Summary is the whole entry as a sentence.
	Summary  string `json:"summary"`
	NameNode string `json:"namenode,omitempty"`
	From     string `json:"from,omitempty"`
	// Cause is the trigger.
	Cause    core.Cause `json:"cause,omitempty"`
	Evidence string     `json:"evidence,omitempty"`
	// Actor is who asked for it, or else the controller that decided on it.
	Actor string `json:"actor"`
	// Phases follow one another and end at At.
	Phases []core.Phase `json:"phases,omitempty"`
	Drill  *Drill       `json:"drill,omitempty"`
}

// Of returns the entry for one of the core's records.
func Of(r core.Record) Entry {
	return Entry{
		At: r.At, Kind: r.Kind, Summary: r.Summary(), NameNode: r.NameNode, From: r.From,
		Cause: r.Cause, Evidence: r.Evidence, Actor: r.Actor, Phases: r.Phases,
	}
}

// Took is the sum of the phases.
func (e Entry) Took() (total time.Duration) {
	for _, phase := range e.Phases {
		total += phase.Took
	}
	return total
}

// Listing is the latest entries, oldest first.
type Listing struct {
	Entries []Entry `json:"entries"`
	// Incomplete is why some may be missing, if they may.
	Incomplete string `json:"incomplete,omitempty"`
}
