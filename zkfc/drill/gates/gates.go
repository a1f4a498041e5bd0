// Package gates decides whether a drill may go ahead. It does no I/O. A gate is
// open only on evidence: one that cannot be judged is closed.
package gates

import (
	"errors"
	"fmt"

	"understudy/hdfsconf"
	"understudy/internal/plain"
	"understudy/zkfc/control"
	"understudy/zkfc/history"
	"understudy/zkfc/status"
)

// Facts are all that the gates look at.
type Facts struct {
	// Status is from a deep survey.
	Status *status.Status
	// Controllers has an entry for each NameNode.
	Controllers map[string]Controller
	// Busy is why this may not be the only drill, and Scope among which nameservices it is.
	Busy  error
	Scope string
	// Scheduled says that nobody is watching. Halted is the failed drill that has stopped the schedule.
	Scheduled bool
	Halted    *history.Drill
	// Config says how often a checkpoint is due. MaxLag is in edits.
	Config *hdfsconf.Config
	MaxLag int64
}

// Controller is what one said of itself, or why it did not.
type Controller struct {
	Report  control.Report
	Consent control.Consent
	Err     error
}

// The gates that the coordinator also closes by itself.
const (
	OneAtATime = "one-at-a-time"
	Schedule   = "schedule"
	Consent    = "consent"
	Writes     = "writes"
)

// A gate returns what it saw, or why it is closed.
type gate struct {
	name  string
	judge func(Facts) (string, error)
}

var table = []gate{
	{OneAtATime, oneAtATime},
	{Schedule, schedule},
	{"maintenance", maintenance},
	{"upgrade", upgrade},
	{"active", active},
	{"standby", standby},
	{"lag", lag},
	{"datanodes", dataNodes},
	{"blocks", blocks},
	{"checkpoint", checkpoint},
	{"journal", journal},
	{"ensemble", ensemble},
	{"controllers", controllers},
	{"fencing", fencing},
	{"credentials", credentials},
	{Consent, consent},
	{"process", process},
	{"restart", restart},
	{"verdict", verdict},
}

// Judge returns every gate's verdict.
func Judge(f Facts) (verdicts []history.Gate) {
	for _, g := range table {
		if g.name != Schedule || f.Scheduled {
			seen, err := g.judge(f)
			verdicts = append(verdicts, Verdict(g.name, seen, err))
		}
	}
	return verdicts
}

// Verdict returns a gate that is open unless there is an error.
func Verdict(name, seen string, err error) history.Gate {
	if err != nil {
		seen = err.Error()
	}
	return history.Gate{Name: name, Open: err == nil, Detail: plain.Line(seen)}
}

func unjudged(format string, args ...any) error {
	return fmt.Errorf("cannot be judged: "+format, args...)
}

func oneAtATime(f Facts) (string, error) { return "no other drill is running in " + f.Scope, f.Busy }

func schedule(f Facts) (string, error) {
	if f.Halted != nil {
		return "", fmt.Errorf("drill %s failed, which stops the schedule: see to it, then run `haadmin -drill -acknowledge`", f.Halted.ID)
	}
	id, victim, err := f.victim()
	if err == nil && victim.Consent.Blackout != "" {
		err = fmt.Errorf("today is in the drill-blackout %s of %s's controller", victim.Consent.Blackout, id)
	}
	return "not stopped, and in no blackout", err
}

// verdict closes on whatever else `haadmin -status` knows of.
func verdict(f Facts) (string, error) {
	if v := f.Status.Verdict; v.CanFailOver != status.Yes {
		return "", errors.New("`haadmin -status` does not promise a failover: " + v.Summary)
	}
	return "`haadmin -status` says that a failover would work", nil
}
