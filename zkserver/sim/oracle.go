package sim

import (
	"bytes"
	"hash/crc32"
	"slices"
	"strings"

	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

// oracle holds the one history. The first member to apply a transaction adds it,
// and may have acknowledged it; every member must agree ever after.
type oracle struct {
	history  []entry
	position map[int64]int // by zxid: how long the history is once it is applied
	proposed map[int64]zab.Txn
	leaders  map[uint32]*process

	tree         *tree.Tree
	emptyState   int64
	cxids        map[int64]int32 // each session's last
	fewestVoters int
}

type entry struct {
	txn    zab.Txn
	state  int64
	events []tree.Event
}

func newOracle() *oracle {
	o := &oracle{
		position: map[int64]int{0: 0}, proposed: map[int64]zab.Txn{}, leaders: map[uint32]*process{},
		tree: tree.New(), cxids: map[int64]int32{},
	}
	o.emptyState = fingerprint(o.tree)
	return o
}

func (o *oracle) last() int64 { return o.tree.Zxid() }

// fingerprint covers nodes, ACLs and sessions.
func fingerprint(t *tree.Tree) int64 {
	sum := t.Digest()
	for n := range t.Nodes() {
		sum += int64(crc32.ChecksumIEEE([]byte(n.Path() + n.ACL().Encoded())))
	}
	for id, s := range t.Sessions() {
		sum += id * (s.Attachment + int64(s.TimeoutMillis))
	}
	return sum
}

func (o *oracle) checkLeader(p *process) {
	epoch := p.role.Epoch
	if other := o.leaders[epoch]; other != nil && epoch > 0 {
		fail("two leaders in one epoch: servers %d and %d in epoch %d", other.id, p.id, epoch)
	}
	o.leaders[epoch] = p
	if rest := o.history[o.position[p.tree.Zxid()]:]; len(rest) > 0 && zab.Epoch(rest[0].txn.Zxid()) <= epoch {
		fail("lost write: server %d leads epoch %d without %#x", p.id, epoch, rest[0].txn.Zxid())
	}
}

func (o *oracle) propose(p *process, txn zab.Txn) {
	zxid := txn.Zxid()
	if most := p.w.settings.MaxCounter; !p.role.Leading() || zab.Epoch(zxid) != p.role.Epoch || most > 0 && zab.Counter(zxid) > most {
		fail("server %d proposed %#x as %v in epoch %d", p.id, zxid, p.role.Mode, p.role.Epoch)
	}
	if o.proposed[zxid] != nil && p.role.Mode != zab.Standalone {
		fail("zxid %#x was proposed twice", zxid)
	}
	o.proposed[zxid] = slices.Clone(txn)
}

// checkDelivery runs before p applies txn.
func (o *oracle) checkDelivery(p *process, txn zab.Txn) {
	if at := o.position[p.tree.Zxid()]; at == len(o.history) {
		o.extend(txn)
	} else if want := o.history[at].txn; !bytes.Equal(txn, want) {
		fail("forked history: after %#x server %d applies %#x where %#x was acknowledged", p.tree.Zxid(), p.id, txn.Zxid(), want.Zxid())
	}
}

func (o *oracle) extend(txn zab.Txn) {
	zxid := txn.Zxid()
	if !bytes.Equal(txn, o.proposed[zxid]) {
		fail("%#x committed, but was never proposed", zxid)
	}
	if !zab.Follows(o.last(), zxid) {
		fail("hole in the history: %#x committed after %#x", zxid, o.last())
	}
	before := o.stats()
	result, err := o.tree.Apply(txn)
	if err != nil {
		fail("the leader prepared a transaction that does not apply: %v", err)
	}
	o.checkClientOrder(result.Header)
	o.checkWatches(before, result.Events)
	for _, owner := range o.tree.EphemeralOwners() {
		if _, live := o.tree.Session(owner); !live {
			fail("orphaned ephemeral: after %#x, session %d is gone but owns %v", zxid, owner, o.tree.Ephemerals(owner))
		}
	}
	o.history = append(o.history, entry{o.proposed[zxid], fingerprint(o.tree), slices.Clone(result.Events)})
	o.position[zxid] = len(o.history)
}

// checkClientOrder shows that a session's writes commit once each, in order, however
// often they are submitted.
func (o *oracle) checkClientOrder(h tree.Header) {
	last := o.cxids[h.Session]
	if h.Op == wire.OpCreateSession && h.Cxid == last || h.Op != wire.OpCreateSession && h.Op != wire.OpCloseSession && h.Cxid != last+1 {
		fail("client order: session %d's write %#x committed after its write %#x", h.Session, h.Cxid, last)
	}
	o.cxids[h.Session] = h.Cxid
}

// stats has a zero Stat for a node that is absent.
func (o *oracle) stats() []wire.Stat {
	stats := make([]wire.Stat, len(paths))
	for i, path := range paths {
		if n := o.tree.Get([]byte(path)); n != nil {
			stats[i] = n.Stat()
		}
	}
	return stats
}

// checkWatches shows that every change has its event, and that it also moves the
// zxid by which a reconnecting client's watches are caught up.
func (o *oracle) checkWatches(before []wire.Stat, events []tree.Event) {
	for i, now := range o.stats() {
		need := func(changed bool, event wire.EventType, zxid int64) {
			fired := slices.ContainsFunc(events, func(e tree.Event) bool { return e.Type == event && e.Path == paths[i] })
			if changed && (!fired || zxid != o.last()) {
				fail("missed watch: %#x changed %s from %+v to %+v", o.last(), paths[i], before[i], now)
			}
		}
		was := before[i]
		same := was.Czxid == now.Czxid
		need(!same && was.Czxid != 0, wire.NodeDeleted, o.last())
		need(!same && now.Czxid != 0, wire.NodeCreated, now.Czxid)
		need(same && was.Version != now.Version, wire.NodeDataChanged, now.Mzxid)
		need(same && was.Cversion != now.Cversion, wire.NodeChildrenChanged, now.Pzxid)
	}
}

func (o *oracle) checkEvents(p *process, result *tree.Result) {
	same := func(a, b tree.Event) bool { return a.Type == b.Type && a.Path == b.Path }
	if want := o.history[o.position[result.Zxid]-1].events; !slices.EqualFunc(result.Events, want, same) {
		fail("missed watch: server %d fires %v for %#x, others %v", p.id, result.Events, result.Zxid, want)
	}
}

func (o *oracle) checkState(p *process) {
	at, known := o.position[p.tree.Zxid()]
	if !known {
		fail("forked history: server %d is at %#x, which never committed", p.id, p.tree.Zxid())
	}
	want := o.emptyState
	if at > 0 {
		want = o.history[at-1].state
	}
	if fingerprint(p.tree) != want {
		fail("different trees: server %d's at %#x is not the others'", p.id, p.tree.Zxid())
	}
}

// checkDisconnect allows timeouts alone: honest members never break the protocol.
func (o *oracle) checkDisconnect(p *process, reason string) {
	if !strings.Contains(reason, "silent") {
		fail("protocol error: server %d dropped a peer because %s", p.id, reason)
	}
}
