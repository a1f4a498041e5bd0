package drill

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
	"understudy/zkfc/history"
	"understudy/zkfc/znodes"
)

// The record is read this often, and more so during a drill.
const (
	idleInterval    = 2 * time.Second
	runningInterval = 500 * time.Millisecond
)

// watch keeps our copy of the record fresh, and takes over a drill that has lost its coordinator.
func (d *Drills) watch(ctx context.Context) {
	for interval := time.Duration(0); pause.For(ctx, interval); {
		seen, err := ask(ctx, d.store, readRecord)
		d.remember(seen, err)
		if interval = idleInterval; seen.Running == nil {
			continue
		}
		interval = runningInterval
		if d.coordinating() == nil {
			if err := d.adopt(ctx, seen.Running.Report.ID); err != nil {
				d.Log.Debug("did not take over a drill", zap.Error(err))
			}
		}
	}
}

var errEnded = errors.New("it has ended")

// adopt takes the drill over if its lock is free.
func (d *Drills) adopt(ctx context.Context, id string) error {
	holder, err := ask(ctx, d.store, func(s *znodes.Session) (string, error) { return s.DrillLockHolder(znodes.NameserviceLock) })
	if err != nil || holder != "" {
		return err
	}
	// A drill that ends frees the lock too, and taking it then could turn the next away.
	if now, err := d.store.read(ctx); err != nil || now.Running == nil {
		return cmp.Or(err, errEnded)
	}
	lease, err := d.lock(ctx, id, true)
	if err != nil {
		return err
	}
	stored, err := d.store.update(ctx, func(stored *record) error {
		if stored.Running == nil || stored.Running.Report.ID != id {
			return errEnded
		}
		stored.Running.Owner, stored.Running.Stage = lease.owner, later(stored.Running.Stage, calledOff)
		return nil
	})
	if err != nil {
		lease.Close()
		return err
	}
	r := &run{Drills: d, progress: *stored.Running, id: id, lease: lease}
	r.inherit(time.Now())
	d.mu.Lock()
	d.current = r
	d.mu.Unlock()
	d.Log.Warn("finishing drill "+id+", which has lost its coordinator", zap.String("stage", string(r.Stage)))
	if !d.detach(ctx, r.finish) {
		r.leave()
	}
	return nil
}

// inherit makes another's report ours. The list of its acknowledged writes died with it.
func (r *run) inherit(now time.Time) {
	r.mark = r.Report.Began
	for _, phase := range r.Report.Phases {
		r.mark = r.mark.Add(phase.Took)
	}
	if r.mark.After(now) {
		r.mark = now
	}
	lost, doing := r.Report.Coordinator, r.Report.Doing
	r.lap(history.CoordinatorLost)
	switch r.Stage {
	case measured, revived:
		r.warn("%s's controller, which coordinated, was lost during the %s, and the drill was finished from its record", lost, doing)
	case struck:
		r.fail("%s's controller, which coordinated, was lost before it had verified the writes", lost)
	default:
		r.fail("%s's controller, which coordinated, was lost before the strike: nothing was killed", lost)
	}
	r.Report.Coordinator = r.self()
	r.begin("take-over")
}

func (r *run) finish(life context.Context) {
	r.conduct(life, func(ctx context.Context) {
		if r.Stage != calledOff {
			r.recover(ctx)
		}
		r.cleanUp(ctx)
	})
}
