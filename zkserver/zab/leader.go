package zab

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// leader is the state of a member from its candidacy on. This file takes it
// through discovery and synchronisation, and broadcast.go from there.
type leader struct {
	epoch     uint32
	identity  uint64
	franchise franchise
	vote      State         // this member's when it stood
	deadline  time.Duration // to be established by

	// promised is set once a quorum has accepted the epoch, which makes this the
	// epoch's only leader and its log the history.
	promised    bool
	established bool
	epochSeq    uint64 // the Op that stores acceptedEpoch, or once promised currentEpoch

	broadcast
}

// stage is how far the leader has brought a peer.
type stage uint8

const (
	stranger stage = iota
	offered        // it was sent LEADERINFO
	joined         // it has accepted the epoch
	syncing        // it was sent the history and NEWLEADER, and gets every proposal
	synced         // it has made those durable
	upToDate       // it was told to serve clients
)

type learner struct {
	stage stage
	round uint64 // the peer's, when it was offered the epoch

	applied int64 // with ends, its log when it joined
	ends    []int64
	// vetting is the ping that must be confirmed before a blank peer is synchronised.
	// It may have promised a later epoch to another and forgotten.
	vetting int64
	// syncPoint is the last proposal made before it joined. Any of them may be
	// its own request, so it must apply them all before it serves.
	syncPoint int64

	acked, toldCommit int64
	pong, toldPing    int64
}

// lead makes this member a candidate.
func (n *Node) lead(f franchise) {
	l := &leader{franchise: f, vote: n.state, deadline: n.now + n.cfg.InitTimeout}
	n.leader, n.state.Phase = l, PhaseLeading
	if last := n.log.last(); n.standalone() && n.state.CurrentEpoch == 0 && Counter(last) < n.cfg.MaxCounter {
		// Like stock's, a server that has never been in an ensemble just counts on.
		l.epoch, l.promised = Epoch(last), true
		n.establish()
		return
	}

	l.epoch = n.state.AcceptedEpoch
	for _, p := range n.peers {
		if !n.foreign(p) {
			l.epoch = max(l.epoch, p.state.AcceptedEpoch)
		}
	}
	if l.epoch++; l.epoch > maxEpoch {
		n.host.Fail(errors.New("the ensemble has used its last epoch"))
		return
	}
	if n.standalone() {
		n.branch()
	}
	l.identity = n.candidateIdentity()
	if f == founding && n.state.Blank && !n.voters.unanimous(n.inSight) {
		n.host.Warn("starting a new ensemble without having heard from every voter; if an absent one holds data, it will refuse to join")
	}
	if f == everyone {
		n.host.Warn("most voters have empty data directories, so this member's history, the longest that any voter has, " +
			"becomes the ensemble's; writes that only the emptied members held are lost")
	}
	n.state.AcceptedEpoch, n.state.Blank = l.epoch, false
	l.epochSeq = n.persist(Op{Kind: OpAcceptEpoch, Epoch: l.epoch})
	n.announce()
	n.flushLeader()
}

func (n *Node) stepLeader(p *peer, m *Message) {
	l, r := n.leader, &p.learner
	switch {
	case m.Type == MsgAckEpoch && r.stage == offered && m.Epoch == l.epoch && m.Round == r.round:
		r.stage, r.applied, r.ends = joined, m.Zxid, m.Ends
		if p.state.Blank && l.established {
			r.vetting = l.wantPing()
		}
	case m.Type == MsgDecline && r.stage == offered && m.Epoch == l.epoch && m.Round == r.round:
		r.stage, p.declined = stranger, true
	case m.Type == MsgAck && r.stage >= syncing:
		r.stage, r.acked = max(r.stage, synced), m.Zxid
	case m.Type == MsgPong && r.stage >= syncing:
		r.pong = int64(m.Round)
	case m.Type == MsgRequest && r.stage == upToDate:
		n.propose(m.Data)
	case m.Type == MsgSync && r.stage == upToDate:
		n.addBarrier(p)
	}
}

// reachedStage tests members, the leader itself counting as having reached any.
func (n *Node) reachedStage(s stage) func(int64) bool {
	return func(id int64) bool {
		p := n.peer(id)
		return id == n.cfg.ID || p != nil && p.learner.stage >= s
	}
}

func (n *Node) flushLeader() {
	l := n.leader
	if l.established {
		n.flushBroadcast()
	}
	if reason, quit := n.mustResign(); quit {
		if reason != "" {
			n.host.Warn(fmt.Sprintf("giving up the leadership of epoch %d: %s", l.epoch, reason))
		}
		n.look()
		return
	}
	if !l.promised && n.done(l.epochSeq) && n.carries(l.franchise, n.reachedStage(joined)) {
		l.promised = true
		n.setIdentity(Identity{ID: l.identity})
		n.state.CurrentEpoch = l.epoch
		l.epochSeq = n.persist(Op{Kind: OpCurrentEpoch, Epoch: l.epoch})
	}
	if l.promised && !l.established && n.done(l.epochSeq) && n.voters.quorum(n.reachedStage(synced)) {
		n.setIdentity(Identity{ID: l.identity, Confirmed: true})
		n.establish()
	}
	for _, p := range n.peers {
		n.advanceLearner(p)
	}
}

// mustResign gives no reason where a candidate has merely lost.
func (n *Node) mustResign() (reason string, quit bool) {
	l := n.leader
	if !l.established {
		if n.now >= l.deadline {
			return fmt.Sprintf("no majority caught up within initLimit (%v)", n.cfg.InitTimeout), true
		}
		hopeful := n.selfOr(l.franchise, func(p *peer) bool { return p.learner.stage >= offered || n.mayOffer(p) })
		if l.promised {
			return "", !n.voters.quorum(hopeful)
		}
		return "", !n.carries(l.franchise, hopeful)
	}
	switch {
	case n.standalone():
		return "", false
	case !n.voters.hasVoter(n.cfg.ID):
		return "this member is no longer a voter", true
	case !n.voters.quorum(n.reachedStage(syncing)):
		return "a majority of the voters no longer follows", true
	case !n.diskIdle() && n.now-n.diskMoved >= n.cfg.SyncTimeout && len(n.peers) > 0:
		return fmt.Sprintf("the disk has not finished a write in %v", n.cfg.SyncTimeout), true
	}
	for _, p := range n.peers {
		if n.looking(p) && p.state.AcceptedEpoch > l.epoch {
			// It can never join this epoch; the next will be above its promise.
			return fmt.Sprintf("server %d has accepted epoch %d", p.id, p.state.AcceptedEpoch), true
		}
	}
	return "", false
}

// mayOffer reports whether to send p LEADERINFO. Until the leader is established
// it asks only those whose promise would count; the rest wait.
func (n *Node) mayOffer(p *peer) bool {
	l := n.leader
	if l.established {
		return n.looking(p) && p.state.AcceptedEpoch <= l.epoch
	}
	return n.wouldBack(p, &l.vote, l.franchise) && p.state.AcceptedEpoch < l.epoch
}

func (n *Node) advanceLearner(p *peer) {
	l, r := n.leader, &p.learner
	switch {
	case r.stage == stranger && n.mayOffer(p):
		*r = learner{stage: offered, round: p.state.Round}
		standing := Candidate
		if l.established {
			standing = Established
		} else if l.franchise == founding && n.log.last() == 0 {
			standing = Founder
		}
		n.send(p, Message{Type: MsgLeaderInfo, Epoch: l.epoch, Round: r.round, Identity: l.identity, Standing: standing})
	case r.stage == joined && l.promised && r.vetting <= l.confirmed:
		n.synchronise(p)
	case r.stage == synced && l.established && n.committed >= r.syncPoint:
		r.stage = upToDate
		n.tellCommit(p)
		n.send(p, Message{Type: MsgUpToDate})
	}
}

// synchronise sends a learner what it lacks of the history, then NEWLEADER.
func (n *Node) synchronise(p *peer) {
	r := &p.learner
	from, found := n.log.common(r.applied, r.ends)
	applied := n.log.applied()
	switch {
	case found == matchDiverged:
		n.send(p, Message{Type: MsgDiverged, Zxid: n.log.last()})
		r.stage = offered // and there it stays
		return
	// Zxids say nothing about a log that no leader wrote, such as a standalone
	// server's. Either way the snapshot covers all that the learner shares with us,
	// so a crash after installing it loses nothing that the learner acknowledged.
	case found == matchTooOld, p.state.CurrentEpoch == 0 && from <= applied:
		from = applied
		n.send(p, Message{Type: MsgSnap, Zxid: from, Snapshot: n.host.Snapshot()})
	default:
		n.send(p, Message{Type: MsgDiff, Zxid: from})
	}
	n.sendTxns(p, n.log.after(from))
	n.send(p, Message{Type: MsgNewLeader})
	r.stage, r.ends, r.syncPoint = syncing, nil, n.lastProposal()
}

func (n *Node) sendTxns(p *peer, txns []Txn) {
	for len(txns) > 0 {
		size := 0
		end := 1 + slices.IndexFunc(txns, func(txn Txn) bool { size += 4 + len(txn); return size >= proposalBytes })
		if end == 0 {
			end = len(txns)
		}
		n.send(p, Message{Type: MsgPropose, Txns: txns[:end]})
		txns = txns[end:]
	}
}

// establish commits the inherited history, which a quorum now holds under this epoch.
func (n *Node) establish() {
	l := n.leader
	l.established = true
	l.proposed = max(n.log.last(), Zxid(l.epoch, 0))
	n.commit(n.log.last())
	n.announce()
	mode := Leader
	if n.standalone() {
		mode = Standalone
	}
	n.setRole(Role{Mode: mode, Leader: n.cfg.ID, Epoch: l.epoch})
}
