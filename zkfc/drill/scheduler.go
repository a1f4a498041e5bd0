package drill

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
	"understudy/zkfc/control"
	"understudy/zkfc/drill/gates"
	"understudy/zkfc/history"
)

const (
	// slotGrace is how late a slot may be claimed. After that it is missed, and never made up.
	slotGrace = time.Minute
	// standbysFirst delays the active's controller, so that the coordinator is normally on another host.
	standbysFirst = time.Second
	// repeatAfter keeps a tight schedule that meets the same closed gates from crowding all else out of the history.
	repeatAfter = time.Hour
)

var errClaimed = errors.New("the slot has been claimed")

func (d *Drills) keepSchedule(ctx context.Context) {
	if d.settings.cron == "" {
		return
	}
	var refusals refusals
	for slot := d.schedule.Next(time.Now()); ; slot = d.schedule.Next(time.Now()) {
		d.mu.Lock()
		d.next = slot
		d.mu.Unlock()
		if slot.IsZero() {
			d.Log.Warn("drill-schedule has no slot outside drill-blackout")
			return
		}
		// Timers know nothing of a clock that is set, or of a machine that is suspended.
		for time.Now().Before(slot) {
			if !pause.For(ctx, min(time.Until(slot), slotGrace/4)) {
				return
			}
		}
		report, err := d.runSlot(ctx, slot)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errClaimed):
		case err != nil:
			d.Log.Warn("skipping a drill's slot", zap.Time("slot", slot), zap.Error(err))
		case report.Result != history.DrillRefused:
			refusals = refusals[:0]
		case refusals.isNews(&report):
			d.Note(report.Entry())
		default:
			d.Log.Info(report.Summary())
		}
	}
}

func (d *Drills) runSlot(ctx context.Context, slot time.Time) (history.Drill, error) {
	if state, err := d.State(ctx); err != nil || state.HoldsLock {
		pause.For(ctx, standbysFirst)
	}
	if late := time.Since(slot); late > slotGrace {
		return history.Drill{}, fmt.Errorf("it was missed by %v", late.Round(time.Second))
	}
	order := control.DrillOrder{ID: control.NewDrillID(slot)}
	actor := "the schedule of " + d.self() + "'s controller"
	stored, err := d.store.update(ctx, claim(slot))
	switch {
	case errors.Is(err, errClaimed):
		return history.Drill{}, err
	case err != nil:
		r, invalid := d.newRun(order, actor, slot)
		if invalid != nil {
			return history.Drill{}, invalid
		}
		r.refuse(gates.Schedule, fmt.Errorf("the slot could not be claimed: %w", err))
		r.Report.Result, r.Report.Doing, r.Report.Ended = history.DrillRefused, "", time.Now().UTC()
		return r.Report, nil
	case stored.Running != nil:
		return history.Drill{}, fmt.Errorf("drill %s is still running", stored.Running.Report.ID)
	}
	return d.start(ctx, order, actor, slot)
}

// claim returns the change that gives a slot to one controller.
func claim(slot time.Time) func(*record) error {
	return func(stored *record) error {
		switch {
		case stored.Slot.Sub(slot) > time.Hour:
			return fmt.Errorf("the slot at %v has been claimed already: set the controllers' clocks right, then delete the znode UnderstudyDrill", stored.Slot.UTC())
		case !slot.After(stored.Slot):
			return errClaimed
		}
		stored.Slot = slot
		return nil
	}
}

// refusals are the scheduled ones that we have recorded within repeatAfter.
type refusals []refusal

type refusal struct {
	gates string
	at    time.Time
}

// isNews reports whether the refusal is to be recorded, and if so remembers it.
func (rs *refusals) isNews(report *history.Drill) bool {
	this := refusal{at: report.Slot}
	for _, gate := range report.Closed() {
		this.gates += gate.Name + " "
	}
	kept := refusals{this}
	for _, earlier := range *rs {
		if this.at.Sub(earlier.at) >= repeatAfter {
			continue
		}
		if earlier.gates == this.gates {
			return false
		}
		kept = append(kept, earlier)
	}
	*rs = kept
	return true
}
