// Package replica runs one member of an ensemble: it gives a zab.Node its
// sockets, disk and clock, and feeds a StateMachine with what commits.
//
// There is no event-loop goroutine, because on a small machine a hand-off costs
// as much as the work. Whichever goroutine has an event takes the lock, steps the
// Node and writes the resulting messages itself.
package replica

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/internal/vfs"
	"understudy/zkserver/config"
	"understudy/zkserver/storage"
	"understudy/zkserver/zab"
)

// cacheBytes of recent history spare a briefly absent member a snapshot.
const cacheBytes = 2 << 20

// Replica is one member of an ensemble, or a standalone server.
type Replica struct {
	cfg   *config.Config
	sm    StateMachine
	log   *zap.Logger
	store *storage.Store
	guard *guard
	start time.Time

	ctx     context.Context // ends when the replica stops
	stop    context.CancelCauseFunc
	workers sync.WaitGroup

	inbox inbox

	// mu guards the Node, every call of sm but Load, and what follows.
	mu      sync.Mutex
	node    *zab.Node
	stopped bool // the Node gets no more events
	role    zab.Role
	syncs   []func() // unanswered, oldest first
	timer   *time.Timer
	timerAt time.Duration
	disk    disk
	mesh    mesh

	statusMu sync.Mutex
	status   zab.Status
}

// Open locks and recovers the data directories, calling sm's Load and Apply,
// and binds the quorum port. The caller must then call Run.
func Open(cfg *config.Config, sm StateMachine, log *zap.Logger) (*Replica, error) {
	return open(cfg, sm, log, vfs.OS)
}

func open(cfg *config.Config, sm StateMachine, log *zap.Logger, fsys vfs.FS) (*Replica, error) {
	for _, dir := range []string{cfg.DataDir, cfg.DataLogDir} {
		if _, err := fsys.Stat(dir); !cfg.AutocreateDataDir && errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s does not exist and datadir.autocreate is false; create it or correct the setting", dir)
		}
	}
	r := &Replica{cfg: cfg, sm: sm, log: log}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	r.inbox.wake = make(chan struct{}, 1)
	r.disk.init(&r.mu)
	r.mesh = mesh{dialers: map[int64]*dialer{}, listenAddr: r.listenAddr(cfg.Members)}
	var err error
	if r.guard, err = openGuard(cfg, log); err != nil {
		return nil, err
	}
	// The port is bound first, so that blank peers can tell that someone is loading data.
	if r.mesh.listener, err = r.listen(r.mesh.listenAddr); err == nil {
		err = r.recover(fsys)
	}
	if err != nil {
		r.mesh.close()
		r.guard.close()
		return nil, err
	}
	return r, nil
}

func (r *Replica) recover(fsys vfs.FS) error {
	cfg, began := r.cfg, time.Now()
	opts := storage.Options{
		FS: fsys, DataDir: cfg.DataDir, DataLogDir: cfg.DataLogDir,
		PreallocBytes: cfg.PreAllocSize, NoSync: !cfg.ForceSync, Compression: cfg.SnapshotCompression,
		TrustEmpty: cfg.TrustEmptySnapshot, Warn: func(text string) { r.log.Warn(text) },
	}
	if cfg.PurgeInterval > 0 {
		opts.RetainWhenFull = cfg.SnapRetainCount
	}
	store, found, err := storage.Open(opts, r.sm)
	if err != nil {
		return err
	}
	r.log.Info("recovered the data", zxidField("applied", found.Applied), zap.Int("uncommitted", len(found.Tail)),
		zap.Uint32("epoch", found.CurrentEpoch), zap.Duration("took", time.Since(began)))

	r.store, r.start = store, time.Now()
	r.node = zab.NewNode(r.nodeConfig(), found, (*host)(r))
	if err := context.Cause(r.ctx); err != nil {
		return errors.Join(err, store.Close())
	}
	members := r.node.Members()
	if members.Version > cfg.Members.Version {
		r.log.Warn("using the membership of the last reconfig, which is newer than the configuration file's; set reconfigEnabled=false to override it",
			zap.Stringer("members", members))
	}
	r.sm.MembersChanged(members)
	r.node.Status(&r.status)
	return nil
}

func (r *Replica) nodeConfig() zab.Config {
	c := r.cfg
	nc := zab.Config{
		ID: c.ID, Members: c.Members, Reconfig: c.ReconfigEnabled, BlankAbstains: !c.AutocreateDB && !c.Standalone(),
		// More often than stock's half tick, so that a pause just short of syncLimit is ridden out.
		Heartbeat:   min(c.TickTime/2, 500*time.Millisecond),
		SyncTimeout: time.Duration(c.SyncLimit) * c.TickTime,
		InitTimeout: time.Duration(c.InitLimit) * c.TickTime,
		SnapCount:   c.SnapCount, SnapBytes: c.SnapSizeLimit,
		CacheCount: c.CommitLogCount, CacheBytes: cacheBytes,
		Seed: rand.Uint64(),
	}
	if c.Standalone() { // it needs no limits and has nobody to catch up
		nc.Heartbeat, nc.SyncTimeout, nc.InitTimeout, nc.CacheCount, nc.CacheBytes = time.Hour, time.Hour, time.Hour, 0, 0
	}
	return nc
}

var errStopped = errors.New("the replica is stopping")

// Run takes part in the ensemble, takes snapshots and purges old files until ctx
// ends (it returns nil) or storage fails. No callback runs after it returns.
func (r *Replica) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { r.stop(errStopped) })()
	r.mu.Lock()
	r.timer = time.AfterFunc(0, r.onTimer)
	if l := r.mesh.listener; l != nil {
		r.workers.Go(func() { r.accept(l) })
		r.moveListener()
	}
	r.workers.Go(r.runDisk)
	r.workers.Go(r.runHousekeeping)
	r.mu.Unlock()

	context.AfterFunc(r.ctx, r.inbox.signal)
	for r.ctx.Err() == nil {
		<-r.inbox.wake
		r.mu.Lock()
		r.flush()
		r.mu.Unlock()
	}

	r.mu.Lock()
	if r.stopped {
		r.withdraw()
	} else {
		r.node.RecordCommitted()
	}
	r.stopped = true
	r.timer.Stop()
	r.mesh.close()
	r.disk.close()
	r.mu.Unlock()
	r.workers.Wait()
	r.guard.close()

	err := context.Cause(r.ctx)
	if errors.Is(err, errStopped) {
		err = r.disk.err
	}
	return errors.Join(err, r.store.Close())
}

// fail stops the replica. mu must be held.
func (r *Replica) fail(err error) {
	r.stopped = true
	r.stop(err)
}

// withdraw takes a failed member out of service at once. Closing its files can hang
// on a dying disk, while the others expire its clients' sessions.
func (r *Replica) withdraw() {
	cause := context.Cause(r.ctx)
	r.log.Error("stopping", zap.Error(cause))
	r.statusMu.Lock()
	r.status.Role, r.status.Peers, r.status.Waiting = zab.Role{}, nil, "it is stopping: "+cause.Error()
	r.statusMu.Unlock()
	if r.role.Serving() {
		r.inbox.reset(false)
		r.sm.RoleChanged(zab.Role{})
	}
}

func (r *Replica) now() time.Duration { return time.Since(r.start) }

func (r *Replica) onTimer() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.timerAt = 0
		r.startDialers()
		for _, l := range r.mesh.links {
			// A leader is not silent just because loading its snapshot keeps us from reading.
			if l.waiting && !r.role.Serving() {
				r.node.Step(r.now(), l.id, &zab.Message{Type: zab.MsgHeartbeat})
			}
		}
		r.flush()
	}
}

// flush lets the Node act on the events so far, and starts what it asks for. mu must be held.
func (r *Replica) flush() {
	r.step()
	r.disk.kick()
}

// step is flush without waking the disk.
func (r *Replica) step() {
	if r.stopped {
		return
	}
	r.drainInbox()
	now := r.now()
	next := r.node.Flush(now)
	if r.stopped { // what was decided since the failure stays here
		return
	}
	for _, l := range r.mesh.links {
		l.flush()
	}
	r.dropLaggards()
	if next < r.timerAt || r.timerAt == 0 {
		r.timerAt = next
		r.timer.Reset(next - now)
	}
	r.statusMu.Lock()
	r.node.Status(&r.status)
	r.statusMu.Unlock()
}

// Status describes the member as of its last step. It never blocks.
func (r *Replica) Status() zab.Status {
	r.statusMu.Lock()
	defer r.statusMu.Unlock()
	status := r.status
	status.Peers = slices.Clone(status.Peers)
	return status
}

// CheckReconfig, to be called inside Prepare alone, returns
// zab.ErrReconfigInProgress if another change has not yet committed, or
// zab.ErrNoQuorum if a majority of next's voters is not in step.
func (r *Replica) CheckReconfig(next config.Membership) error { return r.node.CheckReconfig(next) }

func zxidField(key string, zxid int64) zap.Field { return zap.String(key, fmt.Sprintf("%#x", zxid)) }

// closeOnStop closes conn if the replica stops before the returned function is called.
func (r *Replica) closeOnStop(conn net.Conn) func() bool {
	return context.AfterFunc(r.ctx, func() { _ = conn.Close() })
}
