package sim

import (
	"io"
	"slices"
	"time"

	"understudy/zkserver/config"
	"understudy/zkserver/storage"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

// process is one run of a server: it stands where package replica does, as the
// Node's Host.
type process struct {
	*member
	born time.Duration

	node     *zab.Node
	store    *storage.Store
	tree     *tree.Tree
	preparer *tree.Preparer
	role     zab.Role
	client   *client
	replayed []zab.Txn // what a standalone server has committed by starting on it

	links   [maxMembers + 1]*linkEnd // by ID
	dialing [maxMembers + 1]bool
	timerAt time.Duration

	ops         []zab.Op
	diskBusy    bool
	diskStalled time.Duration // until
	pausedUntil time.Duration
}

func (p *process) alive() bool          { return p.process == p }
func (p *process) clock() time.Duration { return p.w.now - p.born }

// after runs do unless the process has died, and no sooner than it is resumed.
func (p *process) after(d time.Duration, do func()) {
	p.w.after(d, func() {
		if wait := p.pausedUntil - p.w.now; p.alive() && wait > 0 {
			p.after(wait+p.w.about(time.Millisecond), do)
		} else if p.alive() {
			do()
		}
	})
}

func (p *process) flush() {
	next := p.node.Flush(p.clock())
	for p.client.submit() {
		next = p.node.Flush(p.clock())
	}
	if p.timerAt == 0 || next < p.timerAt {
		p.timerAt = next
		p.after(next-p.clock(), func() {
			if p.timerAt == next {
				p.timerAt = 0
				p.flush()
			}
		})
	}
	if len(p.ops) > 0 && !p.diskBusy {
		// Ops that come later wait for the next round, as with a real fdatasync.
		ops := p.ops
		p.ops, p.diskBusy = nil, true
		p.after(max(p.w.about(p.w.diskTime), p.diskStalled-p.w.now), func() { p.execute(ops) })
	}
}

// survives ends the process if its disk has failed.
func (p *process) survives(err error) bool {
	if err != nil && !injected(err) {
		fail("server %d cannot write: %v", p.id, err)
	}
	if p.fs.Crashed() {
		p.w.mark("crash at an I/O step")
		p.crash(p.w.chance(0.7))
	}
	return p.alive()
}

func (p *process) execute(ops []zab.Op) {
	outcome, err := p.store.Execute(ops)
	if !p.survives(err) {
		return
	}
	if err != nil {
		p.w.mark("disk error")
		_ = p.store.Close()
		p.crash(false)
		return
	}
	p.diskBusy = false
	if outcome.Install != nil {
		before := p.tree.Zxid()
		outcome.Install()
		if p.tree.Zxid() < before {
			fail("went back in time: server %d installed %#x over %#x", p.id, p.tree.Zxid(), before)
		}
		p.w.oracle.checkState(p)
		p.client.abandon()
		p.w.ambush(p)
	}
	if op := outcome.Save; op != nil {
		p.after(p.w.about(50*time.Millisecond), func() { p.save(op) })
	}
	p.node.Persisted(p.clock(), &ops[len(ops)-1])
	p.flush()
}

func (p *process) save(op *zab.Op) {
	p.w.mark("snapshot")
	p.node.SnapshotDone()
	if p.survives(p.store.SaveSnapshot(op.Zxid, op.Snapshot)) && p.w.chance(0.3) {
		removed, err := p.store.Purge(pick(p.w, 1, 3))
		p.w.marks["purged file"] += removed
		p.survives(err)
	}
}

// recovering is the process as storage sees it. What it applies is judged only if
// recovery succeeds.
type recovering struct{ *process }

func (r recovering) Load(in io.Reader, zxid int64) (install func(), err error) {
	t := tree.New()
	if in != nil {
		t, err = tree.Load(in, zxid)
	}
	return func() { r.tree = t }, err
}

func (r recovering) Apply(txns []zab.Txn) error {
	for _, txn := range txns {
		if _, err := r.tree.Apply(txn); err != nil {
			return err
		}
		if zab.Epoch(txn.Zxid()) == 0 && txn.Zxid() > r.w.oracle.last() {
			r.replayed = append(r.replayed, slices.Clone(txn))
		}
	}
	return nil
}

func (p *process) Send(to int64, m *zab.Message) {
	w := p.w
	if w.trace != nil && m.Type != zab.MsgHeartbeat {
		w.tell(p.id, "-> %d %s", to, describeMessage(m))
	}
	end := p.links[to]
	switch m.Type {
	case zab.MsgSnap:
		w.mark("SNAP")
		end.send(packet{snapshot: m.Snapshot})
	case zab.MsgDiff:
		w.mark("DIFF")
	case zab.MsgAckEpoch, zab.MsgNewLeader:
		w.ambush(p)
	case zab.MsgAck:
		if !p.role.Serving() {
			w.ambush(p)
		}
	}
	end.send(packet{frame: m.Append(nil)})
}

func (p *process) Disconnect(peer int64, reason string) {
	p.w.tell(p.id, "drops %d: %s", peer, reason)
	p.w.oracle.checkDisconnect(p, reason)
	p.hangUp(peer)
}

func (p *process) Persist(op zab.Op) {
	switch op.Kind {
	case zab.OpTruncate:
		p.w.mark("TRUNC")
		p.w.ambush(p)
	case zab.OpCurrentEpoch:
		p.w.ambush(p)
	case zab.OpAppend:
		// A leader that is cut off now is left with a tail that nobody else has.
		if p.role.Leading() && !p.w.calm && p.w.chance(p.w.ambushOdds/2) {
			p.w.after(0, func() { p.w.isolate(p) })
		}
	}
	p.ops = append(p.ops, op)
}

func (p *process) Prepare(dst, request []byte, zxid int64) ([]byte, bool) {
	var r tree.Request
	r.Decode(wire.NewDecoder(request))
	txn, ok := p.preparer.Prepare(dst, r, zxid, p.w.now.Milliseconds())
	if ok {
		p.w.oracle.propose(p, txn)
	}
	return txn, ok
}

func (p *process) reconfig(r wire.ReconfigRequest, zxid int64) ([]byte, wire.Code) {
	next, err := config.ParseMembership(r.NewMembers)
	if err != nil || p.node.CheckReconfig(next) != nil {
		return nil, wire.NewConfigNoQuorum
	}
	next.Version = zxid
	p.w.oracle.fewestVoters = min(p.w.oracle.fewestVoters, next.Voters())
	p.w.ambush(p)
	return []byte(next.String()), wire.OK
}

func (p *process) Apply(txns []zab.Txn) {
	for _, txn := range txns {
		p.w.oracle.checkDelivery(p, txn)
		result, err := p.tree.Apply(txn)
		if err != nil {
			fail("server %d: %v", p.id, err)
		}
		p.w.oracle.checkEvents(p, result)
		p.client.applied(result.Header)
	}
	p.w.oracle.checkState(p)
}

func (p *process) Snapshot() zab.Snapshot { return p.tree.Snapshot() }

func (p *process) RoleChanged(role zab.Role) {
	w := p.w
	w.tell(p.id, "is %v in epoch %d", role.Mode, role.Epoch)
	if role.Serving() && p.role.Serving() {
		fail("server %d changed its role without looking", p.id)
	}
	p.role = role
	if role.Leading() {
		w.mark("election")
		w.oracle.checkLeader(p)
		p.preparer = tree.NewPreparer(p.tree, tree.Options{SkipACL: true, Reconfig: p.reconfig})
		w.ambush(p)
	}
	if role.Serving() {
		p.hasServed = true
		if w.amnesiac == p.member {
			w.mark("caught up after losing files")
			w.amnesiac = nil
		}
	}
	p.client.roleChanged()
}

func (p *process) MembersChanged(members config.Membership) {
	p.w.tell(p.id, "has membership %q", members)
	p.w.mark("reconfig")
}

func (p *process) Synced()          { p.client.synced() }
func (p *process) Warn(text string) { p.w.tell(p.id, "warns: %s", text) }
func (p *process) Fail(err error)   { fail("server %d gave up: %v", p.id, err) }
