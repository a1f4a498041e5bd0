package drill

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/internal/ipc"
	"understudy/internal/proc"
	"understudy/zkfc/control"
	"understudy/zkfc/history"
	"understudy/zkfc/znodes"
)

const (
	// classRestartFailed marks a final answer to control.Revive. After any other error the call is repeated.
	classRestartFailed = "understudy.RestartFailed"
	// strikeWindow is how long after reading the record we may still act on it.
	strikeWindow = 2 * time.Second
	// coordinatorGrace is added to the coordinator's patience, before we restart the NameNode unasked.
	coordinatorGrace = 5 * time.Second
)

// victim is the side of a controller that gives up its NameNode.
type victim struct {
	*Drills

	// striking admits one strike at a time, and guards latest.
	striking sync.Mutex
	latest   *revival
}

// revival is the restart that we owe our NameNode for one drill.
type revival struct {
	id string
	// process is the one that was struck, or nil if an earlier run of this controller struck it.
	process *proc.Process
	killed  bool
	// repeat says that an earlier run has started the restart command.
	repeat bool
	asked  chan struct{}
	ask    func()

	done chan struct{}
	did  string
	err  error
}

func newRevival(id string, process *proc.Process) *revival {
	r := &revival{id: id, process: process, asked: make(chan struct{}), done: make(chan struct{})}
	r.ask = sync.OnceFunc(func() { close(r.asked) })
	return r
}

func (v *victim) consent(ctx context.Context, _ string, _ control.None) (control.Consent, error) {
	c := control.Consent{Allowed: v.settings.allow, Blackout: v.schedule.Blackout(time.Now()), ReturnTimeout: v.settings.returnTimeout}
	c.Restart, c.NoRestart = v.restartMethod()
	process, err := v.verifiedProcess(ctx)
	if err != nil {
		c.Unverified = err.Error()
		return c, nil
	}
	defer process.Close()
	if c.PID = process.PID; v.settings.restartCommand != "" && sharesOurUnit(process.PID) {
		c.Tied = v.self() + " runs inside its controller's systemd unit, under that unit's limits, and stops with it unless KillMode=process: give it a unit of its own, and use drill-supervised"
	}
	return c, nil
}

func (v *victim) verifiedProcess(ctx context.Context) (*proc.Process, error) {
	process, err := v.FindNameNode(ctx)
	if err != nil {
		return nil, err
	}
	state, err := process.State()
	switch {
	case err != nil:
	case process.PID == 1:
		err = errors.New("it is process 1, which kill -9 from inside its container leaves alive: start it under an init")
	case state != proc.Running:
		err = fmt.Errorf("process %d is %v", process.PID, state)
	default:
		return process, nil
	}
	process.Close()
	return nil, err
}

// mayGo returns nil if our NameNode is the healthy active, under our lock, and no maintenance is in force.
func (v *victim) mayGo(ctx context.Context) error {
	switch state, err := v.State(ctx); {
	case err != nil:
		return err
	case !state.Connected || !state.HoldsLock || !state.Serving || !state.Healthy || state.Doing != "":
		return fmt.Errorf("%s is not a healthy active whose controller holds the lock", v.self())
	case len(state.Holds) > 0:
		return errors.New(state.Holds[0].String())
	}
	return nil
}

// strike trusts its caller, an administrator, with nothing but the drill's id.
func (v *victim) strike(ctx context.Context, caller, id string) (did string, err error) {
	v.striking.Lock()
	defer v.striking.Unlock()
	defer func() {
		if err != nil {
			v.Log.Warn("refused a drill's strike", zap.String("caller", caller), zap.Error(err))
		}
	}()
	if !v.settings.allow {
		return "", errors.New("it does not allow drills: set allow-drills in its settings")
	}
	if _, missing := v.restartMethod(); missing != "" {
		return "", errors.New(missing)
	}
	process, err := v.verifiedProcess(ctx)
	if err != nil {
		return "", fmt.Errorf("it cannot verify its NameNode's process: %w", err)
	}
	drill, err := v.commit(ctx, id)
	if err != nil {
		process.Close()
		return "", err
	}

	// From here on we owe the restart, whatever becomes of the caller.
	owed := newRevival(id, process)
	if owed.killed = drill.Mode == history.DrillKill; owed.killed {
		did = fmt.Sprintf("kill -9 %d", process.PID)
		if err := process.Kill(); err != nil {
			process.Close()
			return "", err
		}
		v.Log.Warn("killed the NameNode for drill "+id, zap.Int("pid", process.PID), zap.String("actor", drill.Actor), zap.String("caller", caller))
	}
	v.owe(ctx, owed, drill.Budget)
	return did, nil
}

// commit moves the drill from armed to struck, if it is ours to strike now.
func (v *victim) commit(ctx context.Context, id string) (*history.Drill, error) {
	if err := v.mayGo(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	holder, err := v.store.lockHolder(ctx, znodes.NameserviceLock)
	if err != nil {
		return nil, err
	}
	stored, err := v.store.update(ctx, markStruck(id, v.self(), holder, v.schedule.Blackout(began)))
	if err == nil {
		err = v.mayGo(ctx)
	}
	if took := time.Since(began); err == nil && took > strikeWindow {
		err = fmt.Errorf("it took %v to commit to the drill, so its facts are stale", took.Round(time.Millisecond))
	}
	if err != nil {
		return nil, err
	}
	return &stored.Running.Report, nil
}

func markStruck(id, self, lockHolder, blackout string) func(*record) error {
	return func(stored *record) error {
		switch p := stored.Running; {
		case p == nil || p.Report.ID != id || p.Report.Victim != self:
			return fmt.Errorf("no drill %.30q with %s as its victim is on record", id, self)
		case p.Stage != armed:
			return fmt.Errorf("drill %s is at the stage %q", id, p.Stage)
		case lockHolder == "" || lockHolder != p.Owner:
			return fmt.Errorf("the coordinator of drill %s has lost the drill lock", id)
		case blackout != "" && !p.Report.Slot.IsZero():
			return fmt.Errorf("today is in its drill-blackout %s", blackout)
		}
		stored.Running.Stage = struck
		return nil
	}
}

// owe sees to it that the NameNode is restarted when the coordinator asks, or has had time to.
func (v *victim) owe(ctx context.Context, r *revival, budget time.Duration) {
	job := func(life context.Context) {
		defer close(r.done)
		if r.process != nil {
			defer r.process.Close()
		}
		// What we killed we restart even unasked, and before we stop: no later run of this controller may come.
		wait, due := maxWait, r.killed
		if r.killed {
			wait = patience(budget) + coordinatorGrace
		}
		select {
		case <-r.asked:
			due = true
		case <-time.After(wait):
		case <-life.Done():
		}
		if !due {
			r.err = errors.New("nobody asked in time")
		} else if r.did, r.err = v.restart(life, r); r.err != nil {
			v.Log.Error("the NameNode was not restarted after drill "+r.id, zap.Error(r.err))
		}
		// Our next run may do better.
		if r.err != nil && life.Err() == nil {
			r.err = ipc.Errorf(classRestartFailed, "%v", r.err)
		}
	}
	v.latest = r
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if !v.detach(starting, job) {
		job(starting)
	}
}

func (v *victim) revive(ctx context.Context, _, id string) (string, error) {
	r, err := v.revivalOf(ctx, id)
	if err != nil {
		return "", err
	}
	r.ask()
	select {
	case <-r.done:
		return r.did, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// revivalOf turns to the record if we have restarted since the strike.
func (v *victim) revivalOf(ctx context.Context, id string) (*revival, error) {
	v.striking.Lock()
	defer v.striking.Unlock()
	if v.latest != nil && v.latest.id == id {
		return v.latest, nil
	}
	stored, err := v.store.read(ctx)
	if err != nil {
		return nil, err
	}
	p := stored.Running
	if p == nil || p.Report.ID != id || p.Report.Victim != v.self() || p.Stage != struck && p.Stage != measured {
		return nil, ipc.Errorf(classRestartFailed, "no drill %.30q that has struck %s is on record", id, v.self())
	}
	owed := newRevival(id, nil)
	owed.repeat = stored.Restarted == id
	v.owe(ctx, owed, p.Report.Budget)
	return v.latest, nil
}
