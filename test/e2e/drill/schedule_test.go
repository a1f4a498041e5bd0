package drill_test

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
	"understudy/zkfc/history"
)

const everyOtherSecond = supervised + "drill-schedule: '*/2 * * * * *'\ndrill-time-zone: Pacific/Auckland\n"

// awaitRefusedSlot waits for the gate "schedule" to refuse a slot for this reason.
func (r *rig) awaitRefusedSlot(since time.Time, reason string) {
	r.t.Helper()
	r.await("a slot to be refused", func() error {
		for _, d := range r.drills(since, history.DrillRefused) {
			if gate, closed := closedGate(d, "schedule"); closed && strings.Contains(gate.Detail, reason) {
				return nil
			}
		}
		return errors.New("none was, for " + reason)
	})
	if ran := r.drills(since, history.DrillPassed, history.DrillFailed); len(ran) > 0 {
		r.t.Errorf("meanwhile %s", ran[0].Summary())
	}
}

// reconfigure changes both controllers' settings while no drill runs, and returns when that was.
func (r *rig) reconfigure(lines string) time.Time {
	r.t.Helper()
	defer r.holdClusterLock()()
	r.configure(lines)
	return time.Now()
}

func (r *rig) schedule() {
	r.scenario("schedule: the victim's blackout", func() {
		active, standby := r.Pair()
		zone, err := time.LoadLocation("Pacific/Auckland")
		stock.Check(r.t, err)
		began := time.Now().In(zone)
		today := began.Format(time.DateOnly) + ".." + began.Add(time.Hour).Format(time.DateOnly)
		r.configure(everyOtherSecond+"drill-blackout:\n  - 2020-02-29\n  - "+today, active)
		r.configure(everyOtherSecond, standby)
		r.awaitRefusedSlot(began, today)
		r.contains(r.haadmin(passed, "-drill", "-schedule"), "blackout:  2020-02-29, "+today, "Pacific/Auckland", "next slot: ")
		r.reconfigure(supervised)
	})

	r.scenario("schedule: three drills unattended and return by supervisor", func() {
		load := r.StartLoad()
		began := r.reconfigure(everyOtherSecond)
		drills := r.awaitDrills(began, 3, history.DrillPassed)
		for _, z := range r.Controllers {
			r.t.Logf("%s has %.1f MB resident", z.Name, z.ResidentMB())
		}
		r.reconfigure(supervised)
		for i, d := range drills {
			if d.Slot.IsZero() || d.Mode != history.DrillKill || d.Outage <= 0 || d.Writes < 50 || d.Verified != d.Writes || len(d.Promotion) == 0 {
				r.t.Errorf("drill %d: %+v", i, d)
			}
			if i > 0 && (d.Victim != drills[i-1].Successor || d.Began.Before(drills[i-1].Ended) || !d.Slot.After(drills[i-1].Slot)) {
				r.t.Errorf("drill %d does not follow the one before: %+v", i, d)
			}
			r.contains(fmt.Sprint(d.Phases), "kill -9", "left to its supervisor", d.Victim+" is a ready standby")
		}
		kills := 0
		for _, z := range r.Controllers {
			kills += strings.Count(z.Log(), "killed the NameNode for drill")
		}
		if ran := len(r.drills(began, history.DrillPassed)); kills != ran {
			r.t.Errorf("%d kills for %d drills", kills, ran)
		}
		load.Stop()
		r.t.Logf("a bystander's %d writes are intact", load.Verify())
		r.expectTidy()
		r.contains(r.haadmin(0, "-history"), drills[0].ID)
	})

	r.scenario("schedule: a failure stops it until it is acknowledged", func() {
		graceful := everyOtherSecond + "drill-mode: graceful\n"
		bad := r.awaitDrills(r.reconfigure(graceful+"drill-budget: 1ms"), 1, history.DrillFailed)[0]
		r.contains(bad.Summary(), "over the budget of 1ms")
		r.awaitRefusedSlot(bad.Ended, bad.ID)
		// The stop outlasts the controllers.
		r.awaitRefusedSlot(r.reconfigure(graceful), bad.ID)
		r.contains(r.haadmin(failed, "-drill", "-schedule"), "STOPPED", bad.ID)
		if ran := r.drills(bad.Ended, history.DrillPassed, history.DrillFailed); len(ran) > 0 {
			r.t.Errorf("before the acknowledgement, %s", ran[0].Summary())
		}

		r.contains(r.haadmin(0, "-drill", "-acknowledge"), bad.ID, "resumes")
		r.awaitDrills(bad.Ended, 1, history.DrillPassed)
		r.reconfigure(supervised)
		r.contains(r.haadmin(0, "-drill", "-acknowledge"), "No failed drill")
		r.expectTidy()
		r.AwaitActive().ExpectState(cluster.Active)
	})
}
