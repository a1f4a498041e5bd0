package sim

import (
	"fmt"
	"time"

	"understudy/zkserver/zab"
)

// linkEnd is one process's end of a TCP connection. Packets are delayed, or held
// up by a partition, but never lost or reordered while both ends are open.
type linkEnd struct {
	owner   *process
	peer    *linkEnd
	closed  bool
	outbox  []packet
	pumping bool
}

// A packet is a frame, a snapshot to be written out when its turn comes, or else
// the end of the stream.
type packet struct {
	frame    []byte
	snapshot zab.Snapshot
}

func (p *process) dialSoon(other *member) {
	if p.dialing[other.id] {
		return
	}
	p.dialing[other.id] = true
	p.after(p.w.about(pick(p.w, 2*time.Millisecond, 100*time.Millisecond)), func() {
		p.dialing[other.id] = false
		q := other.process
		// Whatever stops a dial starts another when it ends: a restart or a healing.
		if p.links[other.id] != nil || q == nil || p.cut[other.id] || other.cut[p.id] {
			return
		}
		if q.pausedUntil > p.w.now {
			p.after(q.pausedUntil-p.w.now, func() { p.dialSoon(other) })
			return
		}
		if old := q.links[p.id]; old != nil {
			old.close(true)
		}
		a, b := &linkEnd{owner: p}, &linkEnd{owner: q}
		a.peer, b.peer, p.links[q.id], q.links[p.id] = b, a, a, b
		p.node.Connected(p.clock(), q.id)
		q.node.Connected(q.clock(), p.id)
		p.flush()
		q.flush()
	})
}

func (p *process) hangUp(peer int64) {
	p.links[peer].close(true)
	p.links[peer] = nil
	p.dialSoon(p.w.members[peer-1])
}

// close loses any part of what has not yet arrived.
func (e *linkEnd) close(politely bool) {
	e.outbox = e.outbox[:e.owner.w.rand.IntN(len(e.outbox)+1)]
	if politely {
		e.send(packet{})
	}
	e.closed = true
}

func (e *linkEnd) send(p packet) {
	e.outbox = append(e.outbox, p)
	e.pump()
}

func (e *linkEnd) pump() {
	if len(e.outbox) > 0 && !e.pumping {
		e.pumping = true
		e.peer.owner.after(e.owner.w.about(e.owner.w.netDelay), e.deliver)
	}
}

// deliver passes on some or all of what is waiting, as one read would.
func (e *linkEnd) deliver() {
	from, to, w := e.owner, e.peer.owner, e.owner.w
	if e.pumping = false; from.cut[to.id] {
		return
	}
	count := len(e.outbox)
	if count > 1 && w.chance(0.4) {
		count = 1 + w.rand.IntN(count)
	}
	for ; count > 0 && !e.peer.closed; count-- {
		p := e.outbox[0]
		e.outbox = e.outbox[1:]
		switch {
		case p.snapshot != nil:
			e.expand(p.snapshot)
		case p.frame != nil:
			var m zab.Message
			if err := m.Decode(p.frame[4:]); err != nil {
				fail("server %d cannot read server %d: %v", to.id, from.id, err)
			}
			to.node.Step(to.clock(), from.id, &m)
		default:
			to.hangUp(from.id)
			to.node.Disconnected(from.id)
		}
	}
	if e.peer.closed {
		e.outbox = nil
	}
	e.pump()
	to.flush()
}

func (e *linkEnd) expand(snapshot zab.Snapshot) {
	var chunks []packet
	_ = zab.StreamSnapshot(snapshot, func(m *zab.Message) error { // cannot fail: nor does this
		chunks = append(chunks, packet{frame: m.Append(nil)})
		return nil
	})
	_ = snapshot.Close()
	e.outbox = append(chunks, e.outbox...)
}

// reconnect restarts whatever a partition held up.
func (w *world) reconnect() {
	for _, m := range w.members {
		for _, other := range w.members {
			if p := m.process; p != nil && other != m {
				if end := p.links[other.id]; end != nil {
					end.peer.pump()
				} else {
					p.dialSoon(other)
				}
			}
		}
	}
}

var messageNames = [...]string{
	zab.MsgMembers: "MEMBERS", zab.MsgLeaderInfo: "LEADERINFO", zab.MsgDiff: "DIFF", zab.MsgSnap: "SNAP", zab.MsgDiverged: "DIVERGED",
	zab.MsgNewLeader: "NEWLEADER", zab.MsgUpToDate: "UPTODATE", zab.MsgCommit: "COMMIT", zab.MsgPing: "PING", zab.MsgSynced: "SYNCED",
	zab.MsgAckEpoch: "ACKEPOCH", zab.MsgAck: "ACK", zab.MsgPong: "PONG", zab.MsgRequest: "REQUEST", zab.MsgSync: "SYNC",
	zab.MsgDecline: "DECLINE",
}

func describeMessage(m *zab.Message) string {
	switch m.Type {
	case zab.MsgState:
		return fmt.Sprintf("STATE %+v", m.State)
	case zab.MsgPropose:
		return fmt.Sprintf("PROPOSE %#x to %#x", m.Txns[0].Zxid(), m.Txns[len(m.Txns)-1].Zxid())
	}
	return fmt.Sprintf("%s epoch %d round %d zxid %#x", messageNames[m.Type], m.Epoch, m.Round, m.Zxid)
}
