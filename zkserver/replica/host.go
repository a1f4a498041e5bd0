package replica

import (
	"time"

	"go.uber.org/zap"

	"understudy/zkserver/config"
	"understudy/zkserver/zab"
)

// host is the Replica as its Node sees it. The lock is held in every method. A
// failure can come in the middle of a step, so each callback checks for one.
type host Replica

func (h *host) Send(to int64, m *zab.Message) {
	l := h.mesh.link(to)
	if m.Type == zab.MsgSnap {
		h.log.Info("sending a snapshot", zap.Int64("server", to), zxidField("zxid", m.Zxid))
		l.queueSnapshot(m.Snapshot)
	}
	l.out = m.Append(l.out)
}

func (h *host) Disconnect(peer int64, reason string) {
	(*Replica)(h).forget(h.mesh.link(peer), reason)
}

func (h *host) Persist(op zab.Op) {
	if !h.stopped {
		h.disk.add(op)
	}
}

func (h *host) Prepare(dst, request []byte, zxid int64) ([]byte, bool) {
	if h.stopped {
		return nil, false
	}
	return h.sm.Prepare(dst, request, zxid, time.Now().UnixMilli())
}

func (h *host) Apply(txns []zab.Txn) {
	if !h.stopped {
		if err := h.sm.Apply(txns); err != nil {
			h.Fail(err)
		}
	}
}

func (h *host) Snapshot() zab.Snapshot { return h.sm.Snapshot() }

func (h *host) RoleChanged(role zab.Role) {
	if h.stopped {
		return
	}
	if role.Serving() {
		h.log.Info("in service", zap.Stringer("mode", role.Mode), zap.Int64("leader", role.Leader), zap.Uint32("epoch", role.Epoch))
	} else {
		h.log.Info("looking for a leader")
	}
	h.role, h.syncs = role, nil
	h.inbox.reset(role.Serving())
	h.statusMu.Lock()
	h.node.Status(&h.status)
	h.statusMu.Unlock()
	h.sm.RoleChanged(role)
}

func (h *host) MembersChanged(members config.Membership) {
	if !h.stopped {
		h.log.Info("the membership has changed", zap.Stringer("members", members))
		h.sm.MembersChanged(members)
		(*Replica)(h).startDialers()
		(*Replica)(h).moveListener()
	}
}

func (h *host) Synced() {
	if !h.stopped && len(h.syncs) > 0 {
		done := h.syncs[0]
		h.syncs[0], h.syncs = nil, h.syncs[1:]
		done()
	}
}

func (h *host) Warn(text string) { h.log.Warn(text) }
func (h *host) Fail(err error)   { (*Replica)(h).fail(err) }
