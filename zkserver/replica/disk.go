package replica

import (
	"context"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/zkserver/zab"
)

const (
	// maxDiskBacklogBytes is where a member stops reading from its peers.
	maxDiskBacklogBytes = 32 << 20
	slowDisk            = time.Second
)

// disk is the queue of Ops. All that gathers during one fdatasync shares the next.
type disk struct {
	ops, spare []zab.Op
	bytes      int
	busy       bool
	closed     bool
	err        error

	work, room sync.Cond
	saves      chan *zab.Op
}

func (d *disk) init(mu *sync.Mutex) {
	d.work.L, d.room.L = mu, mu
	d.saves = make(chan *zab.Op, 1) // the Node has one snapshot under way at most
}

func (d *disk) add(op zab.Op) {
	d.ops = append(d.ops, op)
	d.bytes += len(op.Data)
	for _, txn := range op.Txns {
		d.bytes += len(txn)
	}
}

func (d *disk) kick() {
	if len(d.ops) > 0 && !d.busy {
		d.work.Signal()
	}
}

func (d *disk) close() {
	d.closed = true
	d.work.Signal()
	d.room.Broadcast()
}

func (d *disk) full() bool { return d.bytes > maxDiskBacklogBytes && !d.closed }

func (r *Replica) runDisk() {
	d := &r.disk
	r.mu.Lock()
	defer r.mu.Unlock()
	for d.err == nil && (!d.closed || len(d.ops) > 0 || d.busy) {
		if len(d.ops) == 0 || d.busy {
			d.work.Wait()
		} else {
			r.persist()
		}
	}
}

// persist carries out the queued Ops. mu must be held, and is released meanwhile.
func (r *Replica) persist() {
	d := &r.disk
	ops := d.ops
	d.ops, d.bytes, d.busy = d.spare, 0, true
	d.room.Broadcast()
	r.mu.Unlock()

	began := r.now()
	outcome, err := r.store.Execute(ops)
	now := r.now()
	if took := now - began; took > slowDisk && outcome.Install == nil {
		r.log.Warn("the disk is slow, and writes wait for it", zap.Duration("took", took))
	}
	for i := range ops {
		if ops[i].Kind == zab.OpMembers && err == nil {
			if err := r.cfg.SaveMembership(ops[i].Members); err != nil {
				r.log.Warn("could not update the configuration file; zkserver has its own record of the membership, but Java would not", zap.Error(err))
			}
		}
	}

	r.mu.Lock()
	if d.busy, d.err = false, err; err != nil {
		r.fail(err)
	}
	if !r.stopped {
		if outcome.Install != nil {
			r.log.Info("installed the leader's snapshot")
			outcome.Install()
			r.sm.MembersChanged(r.node.Members())
		}
		if outcome.Save != nil {
			d.saves <- outcome.Save
		}
		r.node.Persisted(now, &ops[len(ops)-1])
		r.step()
	}
	clear(ops)
	d.spare = ops[:0]
}

// runHousekeeping saves snapshots and purges old files, beside the log's work.
func (r *Replica) runHousekeeping() {
	var purges <-chan time.Time
	if r.cfg.PurgeInterval > 0 {
		ticker := time.NewTicker(r.cfg.PurgeInterval)
		defer ticker.Stop()
		purges = ticker.C
		r.purge()
	}
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-purges:
			r.purge()
		case op := <-r.disk.saves:
			r.save(op)
		}
	}
}

func (r *Replica) save(op *zab.Op) {
	began := time.Now()
	if err := r.store.SaveSnapshot(op.Zxid, abortable{op.Snapshot, r.ctx}); err == nil {
		r.log.Info("saved a snapshot", zxidField("zxid", op.Zxid), zap.Duration("took", time.Since(began)))
	} else if r.ctx.Err() == nil {
		r.log.Error("could not save a snapshot; nothing is lost, but the log to replay at start-up keeps growing", zap.Error(err))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.node.SnapshotDone()
}

func (r *Replica) purge() {
	if removed, err := r.store.Purge(r.cfg.SnapRetainCount); err != nil {
		r.log.Error("could not purge old snapshots and logs", zap.Error(err))
	} else if removed > 0 {
		r.log.Info("purged old snapshots and logs", zap.Int("files", removed))
	}
}

// abortable is a snapshot that does not hold up a stop.
type abortable struct {
	zab.Snapshot
	ctx context.Context
}

func (a abortable) WriteTo(w io.Writer) (int64, error) {
	return a.Snapshot.WriteTo(abortableWriter{w, a.ctx})
}

type abortableWriter struct {
	w   io.Writer
	ctx context.Context
}

func (a abortableWriter) Write(p []byte) (int, error) {
	if err := a.ctx.Err(); err != nil {
		return 0, err
	}
	return a.w.Write(p)
}
