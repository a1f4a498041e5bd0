package zab

import (
	"fmt"
	"slices"
)

const (
	// window is how many batches may await a quorum before small ones are held back.
	// Each costs every member an fdatasync and several packets whatever its size, so
	// under load fewer and larger batches are faster.
	window = 1
	// fullBatchBytes is the size of a batch that is worth sending regardless.
	fullBatchBytes = 128 << 10
	// maxBacklogBytes is how far commits may run ahead of the leader's own disk.
	maxBacklogBytes = 32 << 20

	arenaBytes = 32 << 10
)

// broadcast is the state of an established leader.
type broadcast struct {
	proposed   int64 // the last zxid given out
	batch      []Txn // prepared, but not yet logged or sent
	batchBytes int
	arena      []byte  // spare room for the next transaction
	inFlight   []int64 // the last zxid of each uncommitted batch

	barriers []barrier
	// Pings are numbered; confirmed is the last that a quorum has answered.
	wanted, pinged, confirmed int64
}

// A barrier is a sync that waits for proof that this leader was still the leader
// after the sync reached it.
type barrier struct {
	from  *peer  // nil for the leader's own
	round uint64 // from's
	zxid  int64  // the last proposal before it
	ping  int64
}

// wantPing returns the number of a ping that has yet to be sent.
func (b *broadcast) wantPing() int64 {
	b.wanted = b.pinged + 1
	return b.wanted
}

func (n *Node) propose(request []byte) {
	l := n.leader
	if Counter(l.proposed) >= n.cfg.MaxCounter {
		n.host.Warn(fmt.Sprintf("epoch %d has used all its zxids; starting another", l.epoch))
		if len(l.batch) > 0 {
			n.sendBatch() // or a standalone server would find those zxids unused, and never move on
		}
		n.look()
		return
	}
	if cap(l.arena) < 512 {
		l.arena = make([]byte, 0, arenaBytes)
	}
	txn, ok := n.host.Prepare(l.arena, request, l.proposed+1)
	if !ok {
		return
	}
	if len(txn) < TxnHeaderSize || len(txn) > MaxTxnSize || Txn(txn).Zxid() != l.proposed+1 {
		n.host.Fail(fmt.Errorf("the %d bytes prepared for zxid %#x are no transaction that can be logged", len(txn), l.proposed+1))
		return
	}
	l.proposed++
	l.arena = txn[len(txn):]
	l.batch = append(l.batch, slices.Clip(txn))
	l.batchBytes += len(txn)
	// The next Prepare must find a reconfig among the voters.
	if l.batchBytes >= fullBatchBytes || n.cfg.Reconfig && isReconfig(txn) {
		n.sendBatch()
	}
}

func (n *Node) sendBatch() {
	l := n.leader
	txns := n.appendLog(l.batch)
	clear(l.batch)
	l.batch, l.batchBytes = l.batch[:0], 0
	l.inFlight = append(l.inFlight, l.proposed)
	for _, p := range n.peers {
		if p.learner.stage >= syncing {
			n.sendTxns(p, txns)
		}
	}
}

func (n *Node) addBarrier(from *peer) {
	l := n.leader
	b := barrier{from: from, zxid: n.lastProposal(), ping: l.wantPing()}
	if from != nil {
		b.round = from.learner.round
	}
	l.barriers = append(l.barriers, b)
}

func (n *Node) lastProposal() int64 {
	if len(n.leader.batch) > 0 {
		return n.leader.proposed
	}
	return n.log.last()
}

func (n *Node) flushBroadcast() {
	l := n.leader
	if l.confirmed < l.wanted {
		n.confirm()
	}
	n.advanceCommit()
	for _, p := range n.peers {
		n.tellCommit(p)
	}
	l.inFlight = slices.DeleteFunc(l.inFlight, func(zxid int64) bool { return zxid <= n.committed })
	if len(l.batch) > 0 && len(l.inFlight) < window {
		n.sendBatch()
	}
}

// confirm sends the ping that is wanted, and counts the answers to earlier ones.
func (n *Node) confirm() {
	l := n.leader
	l.pinged = l.wanted
	for _, p := range n.peers {
		if r := &p.learner; r.stage >= synced && r.toldPing < l.pinged && n.voters.hasVoter(p.id) {
			r.toldPing = l.pinged
			n.send(p, Message{Type: MsgPing, Round: uint64(l.pinged)})
		}
	}
	l.confirmed = max(l.confirmed, n.quorumReached(l.pinged, l.pinged, func(r *learner) int64 { return r.pong }))
}

// quorumReached is electorate.reached over the leader's own value and its learners'.
func (n *Node) quorumReached(most, own int64, value func(*learner) int64) int64 {
	return n.voters.reached(most, func(id int64) int64 {
		if id == n.cfg.ID {
			return own
		}
		if p := n.peer(id); p != nil {
			return value(&p.learner)
		}
		return 0
	})
}

// advanceCommit commits what a quorum holds, answering each barrier at its place.
func (n *Node) advanceCommit() {
	l := n.leader
	most := n.log.last()
	if n.standalone() || n.queued.bytes-n.durable.bytes > maxBacklogBytes {
		most = n.durable.last
	}
	target := max(n.committed, n.quorumReached(most, n.durable.last, func(r *learner) int64 { return r.acked }))

	answered := 0
	for _, b := range l.barriers {
		// A quorum for a later proposal proves as much as one for the ping.
		if target < b.zxid || target == b.zxid && l.confirmed < b.ping {
			break
		}
		answered++
		n.commit(b.zxid)
		if b.from == nil {
			n.host.Synced()
		} else if r := &b.from.learner; n.peer(b.from.id) == b.from && r.stage == upToDate && r.round == b.round {
			n.tellCommit(b.from)
			n.send(b.from, Message{Type: MsgSynced})
		}
	}
	l.barriers = slices.Delete(l.barriers, 0, answered)
	n.commit(target)
}

func (n *Node) tellCommit(p *peer) {
	if r := &p.learner; r.stage >= syncing && r.toldCommit < n.committed {
		r.toldCommit = n.committed
		n.send(p, Message{Type: MsgCommit, Zxid: n.committed})
	}
}
