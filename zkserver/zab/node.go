package zab

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Node is one member's share of the protocol. Times are readings of any
// monotonic clock that starts near zero when the Node is made.
type Node struct {
	cfg  Config
	host Host
	rand *rand.Rand
	now  time.Duration
	out  Message // reused, so that sending allocates nothing

	state     State // as told to peers
	announced State
	voters    electorate
	role      Role
	peers     []*peer // those with a link, in order of ID

	// At most one is set; with neither, the member is looking.
	leader   *leader
	follower *follower
	election election

	log       history
	committed int64 // applied, unless an install holds that up

	queued, durable diskMark
	diskMoved       time.Duration // when the disk last became busy or finished an Op
	installSeq      uint64        // nothing is applied until this Op is done
	recorded        int64         // the last OpCommitted

	snapshotting   bool
	untilSnapCount int
	untilSnapBytes int64

	nextHeartbeat, nextRecord time.Duration
	peerStarting              bool
}

type peer struct {
	id    int64
	heard time.Duration
	known bool // state has arrived
	state State
	// declined is set if it would not back this member. That holds until one of the
	// two changes its history or its membership.
	declined bool
	learner  learner // meaningful while this member leads
}

// recordInterval is how far the disk's record of what has committed may trail.
const recordInterval = 100 * time.Millisecond

// NewNode returns a member that is looking.
func NewNode(cfg Config, disk Recovered, host Host) *Node {
	if cfg.MaxCounter == 0 {
		cfg.MaxCounter = math.MaxUint32
	}
	n := &Node{
		cfg: cfg, host: host, rand: rand.New(rand.NewPCG(cfg.Seed, uint64(cfg.ID))),
		voters: electorate{cfg.Members},
		log:    history{base: disk.Applied, txns: disk.Tail}, committed: disk.Applied,
	}
	n.cfg.Reconfig = cfg.Reconfig && !n.standalone()
	if n.cfg.Reconfig && disk.Members.Version > cfg.Members.Version {
		n.voters[0] = disk.Members
	}
	n.state = State{
		Blank: disk.Blank, CurrentEpoch: disk.CurrentEpoch, Identity: disk.Identity,
		AcceptedEpoch: max(disk.AcceptedEpoch, disk.CurrentEpoch, Epoch(n.log.last())),
	}
	n.queued.last = n.log.last()
	n.durable = n.queued
	n.noteReconfigs(disk.Tail)
	n.scheduleSnapshot()
	n.untilSnapCount -= disk.SinceSnapshot
	n.look()
	return n
}

func (n *Node) standalone() bool { return len(n.cfg.Members.Servers) == 0 }

func (n *Node) peer(id int64) *peer {
	for _, p := range n.peers {
		if p.id == id {
			return p
		}
	}
	return nil
}

// Connected reports a new link, which replaces any earlier one to that peer.
func (n *Node) Connected(now time.Duration, id int64) {
	n.now = now
	n.Disconnected(id)
	p := &peer{id: id, heard: now}
	at, _ := slices.BinarySearchFunc(n.peers, id, func(p *peer, id int64) int { return cmp.Compare(p.id, id) })
	n.peers = slices.Insert(slices.Clone(n.peers), at, p)
	n.send(p, Message{Type: MsgState, State: n.announced})
	n.sendMembers(p)
}

// Disconnected reports the end of a link.
func (n *Node) Disconnected(id int64) {
	// A new slice lets a loop over the peers drop one.
	n.peers = slices.DeleteFunc(slices.Clone(n.peers), func(p *peer) bool { return p.id == id })
	if n.follower != nil && n.follower.leader.id == id {
		n.look()
	}
}

func (n *Node) drop(p *peer, reason string) {
	n.host.Disconnect(p.id, reason)
	n.Disconnected(p.id)
}

func (n *Node) send(p *peer, m Message) {
	n.out = m
	n.host.Send(p.id, &n.out)
}

// Step takes one message from a peer.
func (n *Node) Step(now time.Duration, from int64, m *Message) {
	n.now = now
	p := n.peer(from)
	if p == nil {
		return
	}
	p.heard = now
	switch {
	case m.Type == MsgState:
		n.onState(p, m.State)
	case m.Type == MsgHeartbeat, !p.known, n.foreign(p):
	case m.Type == MsgMembers:
		n.onMembers(p, m.Data)
	case n.leader != nil:
		n.stepLeader(p, m)
	case n.follower != nil && n.follower.leader == p:
		n.stepFollower(m)
	case n.follower == nil && m.Type == MsgLeaderInfo:
		n.onLeaderInfo(p, m)
	}
}

func (n *Node) onState(p *peer, s State) {
	wasForeign := p.known && n.foreign(p)
	p.declined = p.declined && s.Round == p.state.Round
	p.known, p.state = true, s
	if n.foreign(p) && !wasForeign {
		n.host.Warn(fmt.Sprintf("ignoring server %d: its data belongs to another ensemble, or one of the two has run standalone "+
			"(its ensemble is %x, epoch %d; this member's %x, epoch %d); stop the one with the wrong data and move its version-2 directories aside",
			p.id, s.Identity.ID, s.CurrentEpoch, n.state.Identity.ID, n.state.CurrentEpoch))
	}
	if s.Round != p.learner.round || s.Phase == PhaseLeading || s.Phase == PhaseFollowing && s.Leader != n.cfg.ID {
		p.learner = learner{}
	}
	if n.follower != nil && n.follower.leader == p && s.Phase != PhaseLeading {
		n.look()
	}
}

// announce tells every peer of a change of state, ahead of what follows from it.
func (n *Node) announce() {
	if n.state != n.announced {
		n.announced = n.state
		for _, p := range n.peers {
			n.send(p, Message{Type: MsgState, State: n.state})
		}
	}
}

func (n *Node) setRole(role Role) {
	if role != n.role {
		n.role = role
		n.host.RoleChanged(role)
	}
}

// Submit sends a request to the leader's Prepare, or drops it if the role is Looking.
func (n *Node) Submit(request []byte) {
	if n.role.Leading() {
		n.propose(request)
	} else if n.role.Serving() {
		n.send(n.follower.leader, Message{Type: MsgRequest, Data: request})
	}
}

// Sync asks for a call of the Host's Synced, or does nothing if the role is Looking.
func (n *Node) Sync() {
	if n.role.Leading() {
		n.addBarrier(nil)
	} else if n.role.Serving() {
		n.send(n.follower.leader, Message{Type: MsgSync})
	}
}

// Flush acts on the events so far and on the time. It returns when to call it next.
func (n *Node) Flush(now time.Duration) time.Duration {
	n.now = now
	next := n.keepLinks()
	if n.follower != nil {
		n.flushFollower()
	}
	if n.leader != nil {
		n.flushLeader()
	}
	if n.follower == nil && n.leader == nil {
		next = min(next, n.elect())
	}
	n.announce()
	if n.log.applied() > n.recorded {
		if now >= n.nextRecord {
			n.RecordCommitted()
		} else {
			next = min(next, n.nextRecord)
		}
	}
	return next
}

// keepLinks sends heartbeats and drops silent peers. It returns its next deadline.
func (n *Node) keepLinks() time.Duration {
	if n.now >= n.nextHeartbeat {
		n.nextHeartbeat = n.now + n.cfg.Heartbeat
		for _, p := range n.peers {
			n.send(p, Message{Type: MsgHeartbeat})
		}
	}
	next := n.nextHeartbeat
	for _, p := range n.peers {
		if deadline := p.heard + n.cfg.SyncTimeout; n.now >= deadline {
			n.drop(p, fmt.Sprintf("it was silent for %v", n.cfg.SyncTimeout))
		} else {
			next = min(next, deadline)
		}
	}
	return next
}

// RecordCommitted notes on disk how much of the log has committed. Flush calls it
// now and then; a member that is stopping should too.
func (n *Node) RecordCommitted() {
	n.recorded, n.nextRecord = n.log.applied(), n.now+recordInterval
	n.persist(Op{Kind: OpCommitted, Zxid: n.recorded})
}

// persist queues op and returns its number.
func (n *Node) persist(op Op) uint64 {
	if n.diskIdle() {
		n.diskMoved = n.now
	}
	n.queued.seq++
	n.queued.last = n.log.last()
	for _, txn := range op.Txns {
		n.queued.bytes += int64(len(txn))
	}
	op.mark = n.queued
	n.host.Persist(op)
	return op.mark.seq
}

// Persisted reports that op and all before it are done.
func (n *Node) Persisted(now time.Duration, op *Op) {
	n.now, n.diskMoved, n.durable = now, now, op.mark
	n.apply()
}

func (n *Node) diskIdle() bool       { return n.durable.seq == n.queued.seq }
func (n *Node) done(seq uint64) bool { return n.durable.seq >= seq }

func (n *Node) appendLog(txns []Txn) []Txn {
	txns = n.log.append(txns)
	n.persist(Op{Kind: OpAppend, Txns: txns})
	n.noteReconfigs(txns)
	return txns
}

func (n *Node) commit(zxid int64) {
	n.committed = max(n.committed, min(zxid, n.log.last()))
	n.apply()
}

func (n *Node) apply() {
	if !n.done(n.installSeq) {
		return
	}
	txns := n.log.commit(n.committed)
	if len(txns) == 0 {
		return
	}
	n.commitReconfigs(n.committed)
	n.host.Apply(txns)
	n.log.evict(n.cfg.CacheCount, n.cfg.CacheBytes)

	n.untilSnapCount -= len(txns)
	for _, txn := range txns {
		n.untilSnapBytes -= int64(len(txn))
	}
	if !n.snapshotting && (n.untilSnapCount <= 0 || n.untilSnapBytes <= 0) {
		n.snapshotting = true
		n.scheduleSnapshot()
		n.persist(Op{Kind: OpSnapshot, Zxid: n.log.applied(), Snapshot: n.host.Snapshot()})
	}
}

// scheduleSnapshot picks the moment at random, so that members take turns.
func (n *Node) scheduleSnapshot() {
	share := (1 + n.rand.Float64()) / 2
	n.untilSnapCount, n.untilSnapBytes = int(share*float64(n.cfg.SnapCount)), math.MaxInt64
	if n.cfg.SnapBytes > 0 {
		n.untilSnapBytes = int64(share * float64(n.cfg.SnapBytes))
	}
}

// SnapshotDone reports that the snapshot of the last OpSnapshot is saved, or has failed.
func (n *Node) SnapshotDone() { n.snapshotting = false }

// Status fills in s, reusing its Peers.
func (n *Node) Status(s *Status) {
	*s = Status{
		Role: n.role, ID: n.cfg.ID, Logged: n.log.last(), Applied: n.log.applied(),
		Members: n.voters.inForce(), Waiting: n.waiting(), Peers: s.Peers[:0],
	}
	if n.leader != nil {
		s.PendingSyncs = len(n.leader.barriers)
	}
	for _, p := range n.peers {
		l := &p.learner
		status := PeerStatus{ID: p.id, Voter: votes(s.Members, p.id), Learner: l.stage >= joined, Synced: l.stage >= synced}
		if status.Synced {
			status.Lag = max(0, s.Logged-max(l.acked, Zxid(Epoch(s.Logged), 0)))
		}
		s.Peers = append(s.Peers, status)
	}
}

func (n *Node) waiting() string {
	switch {
	case n.role.Serving():
		return ""
	case n.leader != nil:
		return "it is a candidate, and a majority does not yet hold its history"
	case n.follower != nil:
		return "it is catching up with the leader"
	}
	return n.election.waiting
}

// UncommittedBytes returns the size of the proposals that await a quorum.
func (n *Node) UncommittedBytes() (size int) {
	for _, txn := range n.log.txns[n.log.cached:] {
		size += len(txn)
	}
	return size
}
