package zab

import "fmt"

// follower is the state of a member that has accepted a leader, with a vote or without.
type follower struct {
	leader   *peer
	epoch    uint32
	identity uint64
	awaiting awaiting
	seq      uint64 // the Op that must be done before the next step
	acked    int64
}

// awaiting is what a follower needs next.
type awaiting uint8

const (
	epochStored   awaiting = iota // then it sends ACKEPOCH
	historyStart                  // DIFF or SNAP
	historyEnd                    // NEWLEADER
	historyStored                 // then it sends its first ACK
	proposals
)

func (n *Node) onLeaderInfo(p *peer, m *Message) {
	established := m.Standing == Established
	if m.Round != n.state.Round || m.Epoch < n.state.AcceptedEpoch || m.Epoch == n.state.AcceptedEpoch && !established {
		return // stale, as our state will show the sender
	}
	// A candidate that is ahead may hold a reconfig that gives it, or us, a vote.
	backs := (n.voters.hasVoter(p.id) || p.state.ahead(&n.state)) && (!n.state.Blank || !n.cfg.BlankAbstains)
	if !established && !backs || n.state.Identity.Confirmed && m.Identity != n.state.Identity.ID {
		if !established {
			// Or it would keep its other backers from a candidate that can win.
			n.send(p, Message{Type: MsgDecline, Epoch: m.Epoch, Round: m.Round})
		}
		return
	}
	n.follower = &follower{leader: p, epoch: m.Epoch, identity: m.Identity, acked: -1}
	n.state.Phase, n.state.Leader, n.state.AcceptedEpoch = PhaseFollowing, p.id, m.Epoch
	// A stored promise is what ends being blank, so it must wait for the history.
	if !n.state.Blank || m.Standing == Founder {
		n.state.Blank = false
		n.persist(Op{Kind: OpAcceptEpoch, Epoch: m.Epoch})
	}
	n.follower.seq = n.queued.seq
	n.announce()
}

func (n *Node) stepFollower(m *Message) {
	f := n.follower
	switch {
	case m.Type == MsgPropose && f.awaiting >= historyEnd:
		n.onPropose(m.Txns)
	case m.Type == MsgCommit && f.awaiting >= historyEnd:
		n.commit(m.Zxid)
	case m.Type == MsgPing:
		n.send(f.leader, Message{Type: MsgPong, Round: m.Round})
	case m.Type == MsgSynced && n.role.Serving():
		n.host.Synced()

	case m.Type == MsgDiff && f.awaiting == historyStart && m.Zxid >= n.log.applied():
		f.awaiting = historyEnd
		if n.log.last() > m.Zxid {
			n.log.truncate(m.Zxid)
			n.forgetReconfigs(m.Zxid)
			n.persist(Op{Kind: OpTruncate, Zxid: m.Zxid})
		}
	case m.Type == MsgSnapChunk && f.awaiting == historyStart:
		n.persist(Op{Kind: OpSnapshotChunk, Offset: m.Offset, Data: m.Data})
	case m.Type == MsgSnap && f.awaiting == historyStart && m.Zxid >= n.log.applied():
		f.awaiting = historyEnd
		n.install(m.Zxid)
	case m.Type == MsgDiverged && f.awaiting == historyStart:
		n.host.Fail(fmt.Errorf("this member has applied zxid %#x, which is not in the history of the leader, server %d (it ends at %#x); "+
			"to give up this member's data and take the leader's, move its version-2 directories aside",
			n.log.applied(), f.leader.id, m.Zxid))
	case m.Type == MsgNewLeader && f.awaiting == historyEnd:
		n.onNewLeader()
	case m.Type == MsgUpToDate && f.awaiting == proposals:
		n.setIdentity(Identity{ID: f.identity, Confirmed: true})
		n.setRole(Role{Mode: n.followerMode(), Leader: f.leader.id, Epoch: f.epoch})

	case m.Type == MsgLeaderInfo, m.Type >= MsgAckEpoch: // meant for a part that this member has since left
	default:
		n.drop(f.leader, fmt.Sprintf("it sent a message of type %d out of turn", m.Type))
	}
}

func (n *Node) onPropose(txns []Txn) {
	f, last := n.follower, n.log.last()
	for _, txn := range txns {
		if !Follows(last, txn.Zxid()) || Epoch(txn.Zxid()) > f.epoch {
			n.drop(f.leader, fmt.Sprintf("it proposed zxid %#x after %#x in epoch %d", txn.Zxid(), last, f.epoch))
			return
		}
		last = txn.Zxid()
	}
	n.appendLog(txns)
}

func (n *Node) install(zxid int64) {
	if last := n.log.last(); last != 0 && Epoch(last) == 0 {
		n.host.Warn(fmt.Sprintf("replacing the data that this member wrote as a standalone server (up to zxid %#x) with the leader's", last))
	}
	n.log, n.committed = history{base: zxid}, zxid
	n.forgetReconfigs(0)
	n.installSeq = n.persist(Op{Kind: OpInstall, Zxid: zxid})
	n.scheduleSnapshot()
}

// onNewLeader stores the epoch after the history, never before: an election takes
// currentEpoch as a claim to hold all that its leader inherited.
func (n *Node) onNewLeader() {
	f := n.follower
	n.setIdentity(Identity{ID: f.identity})
	n.state.CurrentEpoch = f.epoch
	f.seq = n.persist(Op{Kind: OpCurrentEpoch, Epoch: f.epoch})
	if n.state.Blank {
		n.state.Blank = false
		f.seq = n.persist(Op{Kind: OpAcceptEpoch, Epoch: f.epoch})
	}
	f.awaiting = historyStored
}

func (n *Node) followerMode() Mode {
	if s, ok := n.voters.inForce().Find(n.cfg.ID); ok && s.Observer {
		return Observer
	}
	return Follower
}

func (n *Node) flushFollower() {
	f := n.follower
	if f.awaiting == epochStored && n.done(f.seq) {
		f.awaiting = historyStart
		n.send(f.leader, Message{Type: MsgAckEpoch, Epoch: f.epoch, Round: n.state.Round, Zxid: n.log.applied(), Ends: n.log.ends()})
	}
	if f.awaiting == historyStored && n.done(f.seq) {
		f.awaiting = proposals
	}
	if f.awaiting == proposals && n.durable.last > f.acked {
		f.acked = n.durable.last
		n.send(f.leader, Message{Type: MsgAck, Zxid: f.acked})
	}
	if n.role.Serving() && n.role.Mode != n.followerMode() {
		n.look() // a reconfig has changed the role, and roles change only by way of Looking
	}
}
