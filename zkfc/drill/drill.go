// Package drill takes the active NameNode away on purpose, and reports how the
// cluster coped.
//
// One controller coordinates a drill, and the active's controller, which alone
// may kill, is its victim. They meet in a record in ZooKeeper, from which any
// other controller can finish a drill whose coordinator is lost.
package drill

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/pause"
	"understudy/internal/proc"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/drill/schedule"
	"understudy/zkfc/history"
	"understudy/zkfc/status"
	"understudy/zkfc/znodes"
)

// Host is what drills need of their controller.
type Host struct {
	Config    *hdfsconf.Controller
	Log       *zap.Logger
	Client    ipc.ClientOptions
	HDFS      hdfs.ClientOptions
	ZooKeeper *znodes.Shared
	History   *history.Log
	// Note records an entry, and does not block.
	Note   func(history.Entry)
	Survey func(ctx context.Context, deep bool) *status.Status
	State  func(context.Context) (core.State, error)
	// FindNameNode returns the process that owns the local NameNode's port, if it is a NameNode.
	FindNameNode func(context.Context) (*proc.Process, error)
}

// Drills is one controller's part in drills.
type Drills struct {
	Host
	settings Settings
	schedule *schedule.Schedule
	store    store
	victim   victim
	// jobs takes work that must outlive the call that asked for it. Nobody reads it once the controller stops.
	jobs chan func(life context.Context)

	mu sync.Mutex
	// seen is the record as last read, and stale why that was a while ago.
	seen  record
	stale error
	next  time.Time
	// current is the drill that we coordinate, if any.
	current *run
}

// New checks the settings. It does no I/O.
func New(host Host, settings Settings) (*Drills, error) {
	if err := settings.validate(); err != nil {
		return nil, err
	}
	slots, err := schedule.Parse(settings.cron, settings.zone, settings.blackouts)
	if err != nil {
		return nil, fmt.Errorf("drill %w", err)
	}
	d := &Drills{
		Host: host, settings: settings, schedule: slots, store: store{host.ZooKeeper},
		jobs: make(chan func(context.Context)), stale: errors.New("ZooKeeper has not been read yet"), next: slots.Next(time.Now()),
	}
	d.victim.Drills = d
	return d, nil
}

func (d *Drills) self() string { return d.Config.Local.ID }

// Serve answers haadmin and the other controllers.
func (d *Drills) Serve(server control.Server) {
	control.Handle(server, control.StartDrill, func(ctx context.Context, caller string, order control.DrillOrder) (history.Drill, error) {
		return d.start(ctx, order, caller, time.Time{})
	})
	control.Handle(server, control.FollowDrill, d.follow)
	control.Handle(server, control.GetDrills, func(ctx context.Context, _ string, _ control.None) (control.Drills, error) {
		d.remember(d.store.read(ctx))
		return d.Describe(), nil
	})
	control.Handle(server, control.AcknowledgeDrill, d.acknowledge)
	control.Handle(server, control.GetConsent, d.victim.consent)
	control.Handle(server, control.Strike, d.victim.strike)
	control.Handle(server, control.Revive, d.victim.revive)
}

// Run keeps the schedule and finishes lost drills until ctx ends. A drill that
// we coordinate is then left on record, for another controller or our next run.
func (d *Drills) Run(ctx context.Context) {
	if _, missing := d.victim.restartMethod(); d.settings.allow && missing != "" {
		d.Log.Warn("drills are allowed, but each will be refused: " + missing)
	}
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { d.watch(ctx) })
	all.Go(func() { d.keepSchedule(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-d.jobs:
			all.Go(func() { job(ctx) })
		}
	}
}

// detach reports whether the job was started before ctx ended.
func (d *Drills) detach(ctx context.Context, job func(life context.Context)) bool {
	select {
	case d.jobs <- job:
		return true
	case <-ctx.Done():
		return false
	}
}

func (d *Drills) remember(r record, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stale = err; err == nil {
		d.seen = r
	}
}

// Describe does no I/O.
func (d *Drills) Describe() control.Drills {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.settings
	report := control.Drills{
		Allowed: s.allow, Schedule: s.cron, TimeZone: s.zone, Blackouts: s.blackouts, Next: d.next,
		Mode: history.DrillMode(s.mode), Budget: s.budget, Last: d.seen.Last, Halted: d.seen.Halted,
	}
	if d.current != nil {
		report.Running = d.current.shown.Load()
	} else if d.seen.Running != nil {
		report.Running = &d.seen.Running.Report
	}
	if d.stale != nil {
		report.Stale = d.stale.Error()
	}
	return report
}

func (d *Drills) coordinating() *run {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.current
}

func (d *Drills) follow(ctx context.Context, _ string, id string) (*history.Drill, error) {
	if r := d.coordinating(); r != nil && r.id == id {
		return r.shown.Load(), nil
	}
	record, err := d.store.read(ctx)
	if record.Running != nil && record.Running.Report.ID == id {
		return &record.Running.Report, nil
	}
	if record.Last != nil && record.Last.ID == id {
		return record.Last, nil
	}
	for _, entry := range d.recentHistory(ctx) {
		if entry.Drill != nil && entry.Drill.ID == id {
			return entry.Drill, nil
		}
	}
	return nil, err
}

func (d *Drills) recentHistory(ctx context.Context) []history.Entry {
	ctx, cancel := context.WithTimeout(ctx, zooKeeperTimeout)
	defer cancel()
	return d.History.Read(ctx, 20).Entries
}

var errNotHalted = errors.New("the schedule is not stopped")

func (d *Drills) acknowledge(ctx context.Context, caller string, _ control.None) (*history.Drill, error) {
	before, err := d.store.read(ctx)
	if err != nil || before.Halted == nil {
		return nil, err
	}
	after, err := d.store.update(ctx, func(r *record) error {
		switch {
		case r.Halted == nil:
			return errNotHalted
		case r.Halted.ID != before.Halted.ID:
			return fmt.Errorf("drill %s has just failed too: see to that first", r.Halted.ID)
		}
		r.Halted = nil
		return nil
	})
	if errors.Is(err, errNotHalted) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	d.remember(after, nil)
	d.Note(history.Entry{
		Kind: history.Acknowledged, Actor: caller, Evidence: before.Halted.Summary(),
		Summary: "the failure of drill " + before.Halted.ID + " was acknowledged, so the schedule resumes",
	})
	return before.Halted, nil
}

// call asks a NameNode's controller, which may be this one, on a connection of its own.
func call[Request, Reply any](ctx context.Context, d *Drills, nameNode string, timeout time.Duration, method control.Method[Request, Reply], request Request) (reply Reply, err error) {
	err = d.withController(ctx, nameNode, timeout, func(ctx context.Context, client *ha.ZKFCClient) (err error) {
		reply, err = method.Call(ctx, client, request)
		return err
	})
	return reply, err
}

func (d *Drills) withController(ctx context.Context, nameNode string, timeout time.Duration, use func(context.Context, *ha.ZKFCClient) error) error {
	nn := d.Config.Nameservice.NameNode(nameNode)
	if nn == nil {
		return fmt.Errorf("%s is not in this controller's configuration", nameNode)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client := ha.NewZKFCClient(nn.ZKFC.String(), d.Client)
	defer client.Close()
	return use(ctx, client)
}

// retry calls try, ever less often, until it succeeds or ctx ends. It returns the last error that was not ctx's doing.
func retry(ctx context.Context, try func(context.Context) error) (last error) {
	for began := time.Now(); ; {
		err := try(ctx)
		if err == nil || last == nil || ctx.Err() == nil {
			last = err
		}
		if err == nil || !pause.For(ctx, min(100*time.Millisecond+time.Since(began)/50, 5*time.Second)) {
			return last
		}
	}
}

func retryFor(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return retry(ctx, try)
}
