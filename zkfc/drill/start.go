package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/control"
	"understudy/zkfc/drill/gates"
	"understudy/zkfc/history"
)

const (
	// askTimeout bounds a question to a controller. A rehearsal takes up to 10 s.
	askTimeout      = 5 * time.Second
	rehearseTimeout = 15 * time.Second
)

// start judges the gates and, if all are open, sets the drill going. It returns the report so far.
func (d *Drills) start(ctx context.Context, order control.DrillOrder, actor string, slot time.Time) (history.Drill, error) {
	r, err := d.newRun(order, actor, slot)
	if err != nil {
		return history.Drill{}, err
	}
	r.facts = gates.Facts{Scheduled: !slot.IsZero(), Scope: clusterScope, Config: d.Config.Local.Config, MaxLag: d.settings.maxLag}
	if order.DryRun {
		r.facts.Busy = d.store.vacant(ctx)
	} else if r.lease, r.facts.Busy = d.lock(ctx, r.id, false); r.lease != nil {
		r.Owner, r.facts.Scope = r.lease.owner, r.lease.scope
	}
	before, err := d.store.idle(ctx)
	r.facts.Busy, r.facts.Halted = cmp.Or(r.facts.Busy, err), before.Halted
	open := r.judge(ctx, true)
	r.lap("")

	if open && !order.DryRun {
		if open = r.enter(ctx); open {
			report := r.Report
			if d.detach(ctx, r.perform) {
				return report, nil
			}
			r.leave()
			return history.Drill{}, ctx.Err()
		}
	}
	r.leave()
	if ctx.Err() != nil {
		return history.Drill{}, ctx.Err() // the gates were closed by the caller's going away
	}
	r.Report.Result, r.Report.Ended = history.DrillRefused, time.Now().UTC()
	if open {
		r.Report.Result = history.DrillReady
	}
	if !order.DryRun && slot.IsZero() {
		d.Note(r.Report.Entry())
	}
	return r.Report, nil
}

func (d *Drills) newRun(order control.DrillOrder, actor string, slot time.Time) (*run, error) {
	r := &run{Drills: d, id: order.ID, mark: time.Now()}
	r.progress = progress{Stage: preparing, Parent: d.settings.dir, Report: history.Drill{
		ID: order.ID, Result: history.DrillRunning, Slot: slot, Actor: actor, Coordinator: d.self(), Began: r.mark.UTC(), Doing: "gates",
		Mode: cmp.Or(order.Mode, history.DrillMode(d.settings.mode)), Budget: cmp.Or(order.Budget, d.settings.budget),
	}}
	if !control.IsDrillID(order.ID) {
		return nil, fmt.Errorf("%q is no drill id", order.ID)
	}
	return r, errors.Join(checkMode("the mode", r.Report.Mode), checkWait("the budget", r.Report.Budget))
}

// judge gathers the facts afresh, and reports whether every gate is open.
func (r *run) judge(ctx context.Context, rehearse bool) bool {
	var (
		all sync.WaitGroup
		mu  sync.Mutex
	)
	r.facts.Controllers = map[string]gates.Controller{}
	for _, nn := range r.Config.Nameservice.NameNodes {
		all.Go(func() {
			c := r.interview(ctx, nn.ID, rehearse)
			mu.Lock()
			defer mu.Unlock()
			r.facts.Controllers[nn.ID] = c
		})
	}
	// The survey reads the results of the rehearsals, so it comes after them.
	all.Wait()
	r.facts.Status = r.Survey(ctx, true)
	r.Report.Gates = gates.Judge(r.facts)
	if active := r.facts.Status.Active(); active != nil && r.Report.Victim == "" {
		r.Report.Victim, r.ReturnTimeout = active.ID, r.facts.Controllers[active.ID].Consent.ReturnTimeout
	}
	return len(r.Report.Closed()) == 0
}

func (d *Drills) interview(ctx context.Context, nameNode string, rehearse bool) (c gates.Controller) {
	report, timeout := control.GetReport, askTimeout
	if rehearse {
		report, timeout = control.Rehearse, rehearseTimeout
	}
	c.Err = d.withController(ctx, nameNode, timeout, func(ctx context.Context, client *ha.ZKFCClient) (err error) {
		if c.Consent, err = control.GetConsent.Call(ctx, client, control.None{}); err == nil {
			c.Report, err = report.Call(ctx, client, control.None{})
		}
		return err
	})
	return c
}

// enter puts the drill on record, and reports whether it may go on.
func (r *run) enter(ctx context.Context) bool {
	r.begin("warm-up")
	entered := r.progress
	_, err := r.store.update(ctx, func(stored *record) error {
		if stored.Running != nil {
			return unfinished(stored.Running, "this nameservice")
		}
		stored.Running = &entered
		return nil
	})
	if err != nil {
		r.Report.Doing = ""
		r.refuse(gates.OneAtATime, err)
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = r
	return true
}
