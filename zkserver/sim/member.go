package sim

import (
	"errors"
	"syscall"
	"time"

	"understudy/internal/vfs"
	"understudy/zkserver/config"
	"understudy/zkserver/storage"
	"understudy/zkserver/zab"
)

const (
	dataDir    = "/data"
	maxMembers = 8
)

// member is a host: what outlives a process.
type member struct {
	w       *world
	id      int64
	members config.Membership // its zoo.cfg
	fs      *vfs.Mem
	process *process // nil while it is down

	cut       [maxMembers + 1]bool // packets to that ID are lost
	hasServed bool
	damaged   bool // it may refuse to start
	// repairs undo damage that recovery had no need to read. A later one might, and
	// refuse at a time when the ensemble cannot spare the member.
	repairs []func()
}

func (w *world) addMember(members config.Membership) {
	m := &member{w: w, id: int64(len(w.members) + 1), members: members}
	m.newDisk()
	w.members = append(w.members, m)
}

func (m *member) newDisk() { m.fs, m.damaged, m.repairs = vfs.NewMem(m.w.rand.Uint64()), false, nil }

func injected(err error) bool {
	return errors.Is(err, vfs.ErrCrashed) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENOSPC)
}

func (m *member) start() {
	if m.process != nil {
		return
	}
	w := m.w
	if !w.calm && w.chance(0.1) {
		m.fs.SetFault(vfs.FailAt(1+w.rand.IntN(16), vfs.ErrCrashed))
	}
	p := &process{member: m, born: w.now}
	store, found, err := storage.Open(storage.Options{
		FS: m.fs, DataDir: dataDir, DataLogDir: w.logDir, PreallocBytes: 1500, Compression: w.compression, Warn: p.Warn,
	}, recovering{p})
	switch {
	case injected(err):
		w.mark("crash during recovery")
		m.reboot(w.chance(0.5))
		return
	case errors.Is(err, storage.ErrDamaged) && m.damaged:
		w.tell(m.id, "refuses to start, and is wiped: %v", err)
		w.mark("damage refused")
		m.newDisk()
		m.start()
		return
	case err != nil:
		fail("server %d cannot restart: %v", m.id, err)
	}
	if m.damaged {
		w.mark("damage survived")
		m.fs.SetFault(nil)
		for _, repair := range m.repairs {
			repair()
		}
		m.repairs = nil
	}
	m.process, m.damaged, p.store = p, false, store
	w.tell(m.id, "starts with epochs %d/%d, applied %#x, tail %d, blank %v",
		found.AcceptedEpoch, found.CurrentEpoch, found.Applied, len(found.Tail), found.Blank)
	for _, txn := range p.replayed {
		w.oracle.extend(txn)
	}
	w.oracle.checkState(p)

	settings := w.settings
	settings.ID, settings.Members, settings.Seed = m.id, m.members, w.rand.Uint64()
	p.node = zab.NewNode(settings, found, p)
	p.client = &client{p: p}
	p.after(w.about(w.thinkTime), p.client.think)
	for _, other := range w.members {
		if other != m {
			p.dialSoon(other)
		}
	}
	p.flush()
}

// crash ends the process. A host that loses power closes no connection.
func (m *member) crash(powerLoss bool) {
	if p := m.process; p != nil {
		m.w.tell(m.id, "crashes; power loss: %v", powerLoss)
		m.process = nil
		for _, end := range p.links {
			if end != nil {
				end.close(!powerLoss)
			}
		}
	}
	m.reboot(powerLoss)
}

func (m *member) reboot(powerLoss bool) {
	if powerLoss {
		m.fs.PowerLoss()
	} else {
		m.fs.Restart()
	}
	m.fs.SetCapacity(0)
	m.w.after(m.w.about(pick(m.w, 5*time.Millisecond, 100*time.Millisecond, 600*time.Millisecond)), m.start)
}
