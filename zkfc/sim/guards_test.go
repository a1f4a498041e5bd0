package sim

import (
	"testing"

	"understudy/test/mutate"
)

// Each case takes one guard out of the shipped core, and the simulation must notice.
func TestGuardsAreNeeded(t *testing.T) {
	edit := func(file, old, replacement string) []mutate.Edit {
		return []mutate.Edit{{File: "zkfc/core/" + file, Old: old, New: replacement}}
	}
	for _, c := range []struct {
		name, violation string
		edits           []mutate.Edit
	}{
		{"the breadcrumb is written without checking the marker", "acted without the lock",
			edit("term.go", "op(Check, c.term.marker), op(Check, LockNode)", "op(Check, LockNode)")},
		{"the lock is released without checking the marker", "took another's lock",
			edit("term.go", "op(Delete, t.marker), op(Delete, LockNode)", "op(Delete, LockNode)")},
		{"an old confirmation of the lock is trusted", "acted without the lock", append(
			edit("term.go", "e.view.SessionTimeout / 3", "time.Hour"),
			edit("fence.go", "e.confirmedAt.Add(e.view.SessionTimeout)", "e.confirmedAt.Add(time.Hour)")...)},
		{"an unmarked lock is adopted", "took another's lock", append(
			edit("election.go", `lock.NameNode == c.config.Self && lock.Marker != "" &&`, "lock.NameNode == c.config.Self &&"),
			edit("election.go", "op(Delete, lock.Marker), op(Delete, LockNode)", "op(Delete, LockNode)")...)},
		{"a proof outlives its breadcrumb", "promoted without a fence",
			edit("view.go", "v.Note.Breadcrumb == v.Breadcrumb.Mzxid && ", "")},
		{"a refused connection counts as a step-down", "promoted without a fence",
			edit("fence.go", "f.done = r.Outcome == OK;", "f.done = r.Outcome == OK || r.Outcome == Refused;")},
		{"a silent NameNode is certified dead", "certified a live NameNode dead",
			edit("election.go", "if c.local.dead() {", "if !c.local.healthy() {")},
		{"the lock is released while a promotion may still happen", "released the lock during a promotion",
			edit("term.go", "if l.promotionOpen || !c.canWrite() {", "if _ = l; !c.canWrite() {")},
		{"a restart forgets the promotion under way", "released the lock during a promotion",
			edit("election.go", "!l.settled() && c.ownBreadcrumb()", "l.answers < 0")},
		{"a connection that times out counts as a death", "a false failover",
			edit("local.go", "	case NotSent:\n", "	case -1:\n")},
		{"the NameNode's state is not compared with the lock", "no sole active",
			edit("term.go", "if why := c.reasonToLeave(); why.cause != \"\" {", "if why := c.reasonToLeave(); why.cause == LeftActive {\nreturn\n} else if why.cause != \"\" {")},
		{"an idle journal is taken for proof of a hang", "a false failover",
			edit("watch.go", "	if w.excused {", "	if !w.readAt.IsZero() && w.roseAt.IsZero() {\nreturn timeout / 2\n}\nif w.excused {")},
		{"the controller's own pause counts against its NameNode", "a false failover",
			edit("controller.go", "	discount(&c.local.askingSince)\n", "")},
		{"the journal is not asked before a promotion", "promoted without a journal",
			edit("journal.go", "if !c.config.Journal {", "if c.config.Journal {")},
		{"a deposed active is not pursued", "no sole active",
			edit("term.go", "	c.pursue()\n", "")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			mutate.Test(t, c.violation, []string{".", "-run", "TestSeeds", "-seeds", "30000"}, c.edits...)
		})
	}
}
