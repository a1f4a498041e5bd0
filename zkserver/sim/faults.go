package sim

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"understudy/internal/vfs"
	"understudy/zkserver/zab"
)

func (w *world) chooseFaults() {
	onVictim := func(fault func(*process)) func() {
		return func() {
			if p := w.victim(); p != nil {
				fault(p)
			}
		}
	}
	w.faults = []func(){onVictim(w.crash)}
	for _, fault := range []func(){
		w.blackout, w.partition, w.partition, onVictim(w.isolate), onVictim(w.resetLink), onVictim(w.pause), onVictim(w.stallDisk),
		onVictim(w.crashAtStep), onVictim(w.failDisk), onVictim(w.harmFiles),
	} {
		if w.chance(0.5) {
			w.faults = append(w.faults, fault)
		}
	}
}

func (w *world) injectFault() {
	if !w.calm {
		pick(w, w.faults...)()
		w.after(w.about(w.faultGap), w.injectFault)
	}
}

// victim favours leaders.
func (w *world) victim() *process {
	for _, m := range w.members {
		if m.process != nil && m.process.role.Leading() && w.chance(0.3) {
			return m.process
		}
	}
	return pick(w, w.members...).process
}

// ambush strikes just after a delicate step, which random timing would seldom hit.
func (w *world) ambush(p *process) {
	if w.calm || !w.chance(w.ambushOdds) {
		return
	}
	w.mark("fault during synchronisation")
	fault := pick(w, w.crash, w.crashAtStep, w.isolate, w.stallDisk, func(*process) { w.blackout() })
	w.after(w.about(pick(w, 0, w.netDelay, w.diskTime, 4*(w.netDelay+w.diskTime))), func() {
		if p.alive() && !w.calm {
			fault(p)
		}
	})
}

func (w *world) outage() time.Duration {
	return w.about(pick(w, syncTimeout/5, syncTimeout, 2*syncTimeout))
}

func (w *world) crash(p *process) { p.crash(w.chance(0.6)) }

func (w *world) blackout() {
	w.mark("power loss everywhere")
	for _, m := range w.members {
		m.crash(true)
	}
}

func (w *world) crashAtStep(p *process) { p.fs.SetFault(vfs.FailAt(1+w.rand.IntN(12), vfs.ErrCrashed)) }

func (w *world) failDisk(p *process) {
	if w.chance(0.5) {
		p.fs.SetCapacity(p.fs.Used() + w.rand.Int64N(2000))
	} else {
		p.fs.SetFault(vfs.FailAt(1+w.rand.IntN(12), syscall.EIO))
	}
}

func (w *world) stallDisk(p *process) { p.diskStalled = w.now + w.outage() }

func (w *world) pause(p *process) {
	w.tell(p.id, "is paused")
	p.pausedUntil = w.now + w.outage()
}

func (w *world) resetLink(p *process) {
	if end := p.links[pick(w, w.members...).id]; end != nil && p.pausedUntil <= w.now {
		peer := end.peer.owner.id
		p.hangUp(peer)
		p.node.Disconnected(peer)
		p.flush()
	}
}

func (w *world) isolate(p *process) {
	w.tell(p.id, "is isolated")
	w.cutLinks(func(a, b *member) bool { return a == p.member || b == p.member })
}

// partition splits the members in two, or cuts links at random, each way apart.
func (w *world) partition() {
	sides, clean := w.rand.Uint32(), w.chance(0.6)
	w.tell(0, "partition")
	w.cutLinks(func(a, b *member) bool {
		if clean {
			return sides>>a.id&1 != sides>>b.id&1
		}
		return w.chance(0.25)
	})
}

func (w *world) cutLinks(cut func(from, to *member) bool) {
	if w.calm {
		return
	}
	w.mark("partition")
	var cuts []*bool
	for _, a := range w.members {
		for _, b := range w.members {
			if cut(a, b) {
				a.cut[b.id] = true
				cuts = append(cuts, &a.cut[b.id])
			}
		}
	}
	w.after(w.outage(), func() {
		for _, cut := range cuts {
			*cut = false
		}
		w.reconnect()
	})
}

// harmFiles wipes a member, or stops it and damages some of its files.
func (w *world) harmFiles(p *process) {
	neverServed := func(m *member) bool { return !m.hasServed }
	if w.amnesiac != nil || w.oracle.fewestVoters < 2 || slices.ContainsFunc(w.members, neverServed) {
		return
	}
	w.amnesiac = p.member
	var s zab.Status
	p.node.Status(&s)
	// The loss of a log's end shows only as far as that was recorded as committed.
	if s.Logged != s.Applied || p.diskBusy || w.chance(0.3) {
		w.tell(p.id, "is wiped")
		p.crash(false)
		p.newDisk()
		return
	}
	p.fs.SetFault(nil)
	p.fs.SetCapacity(0)
	p.node.RecordCommitted()
	_, err := p.store.Execute(p.ops)
	must(err)
	must(p.store.Close())
	p.crash(false)
	p.damaged = true
	w.damage(p.member, filepath.Join(pick(w, dataDir, w.logDir), "version-2"))
}

func (w *world) damage(m *member, dir string) {
	names, err := m.fs.ReadDir(dir)
	must(err)
	prefix, all := pick(w, "log.", "log.", "snapshot.", "snapshot.", "currentEpoch", "acceptedEpoch"), w.chance(0.2)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	if len(names) > 1 && !all {
		names = []string{pick(w, names...)}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		data, err := vfs.ReadFile(m.fs, path)
		must(err)
		how := w.rand.IntN(4)
		w.tell(m.id, "suffers damage %d to %s", how, path)
		if how == 0 || len(data) < 16 {
			must(m.fs.Remove(path))
			continue
		}
		original := slices.Clone(data)
		m.repairs = append(m.repairs, func() {
			if now, err := vfs.ReadFile(m.fs, path); err == nil && bytes.Equal(now, data) {
				must(vfs.WriteFile(m.fs, path, original, os.ModePerm))
			}
		})
		switch at := w.rand.IntN(len(data)); how {
		case 1:
			data[at] ^= 1 << w.rand.IntN(8)
		case 2:
			data = data[:at]
		case 3:
			clear(data[at&^511 : min(len(data), at&^511+512)])
		}
		must(vfs.WriteFile(m.fs, path, data, os.ModePerm))
	}
	must(m.fs.SyncDir(dir))
}

func must(err error) {
	if err != nil {
		fail("the simulator's own I/O failed: %v", err)
	}
}

// heal ends every fault.
func (w *world) heal() {
	w.tell(0, "all faults end")
	w.calm = true
	for _, m := range w.members {
		m.cut = [maxMembers + 1]bool{}
		m.fs.SetFault(nil)
		m.fs.SetCapacity(0)
		m.start()
	}
	w.reconnect()
}
