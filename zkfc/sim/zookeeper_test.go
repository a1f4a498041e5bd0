package sim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"understudy/zkfc/core"
)

// ownLock is no znode: a check of it passes if the session owns the lock.
const ownLock = "(own lock)"

type znode struct {
	czxid, mzxid int64
	version      int32
	owner        *session // if ephemeral
	nameNode     string
	movedFrom    string
	note         core.Note
}

type session struct {
	c       *controller
	heard   time.Duration
	expired bool
}

type zooKeeper struct {
	up       bool
	zxid     int64
	nodes    map[string]znode
	sessions []*session
	// holding names the present lock, and stays the same when it is adopted.
	holding int64
	holds   []core.Hold
}

func (w *world) lockHolder() *host {
	if lock, held := w.zk.nodes[core.LockNode]; held {
		return lock.owner.c.h
	}
	return nil
}

func (w *world) view(s *session) core.View {
	nodes := w.zk.nodes
	lock, crumb, note := nodes[core.LockNode], nodes[core.BreadcrumbNode], nodes[core.NoteNode]
	view := core.View{
		SessionTimeout: sessionTimeout,
		Lock:           core.Lock{Czxid: lock.czxid, NameNode: lock.nameNode, Ours: lock.czxid != 0 && lock.owner == s},
		Breadcrumb:     core.Breadcrumb{Mzxid: crumb.mzxid, Version: crumb.version, NameNode: crumb.nameNode, MovedFrom: crumb.movedFrom},
		Note:           note.note, NoteMzxid: note.mzxid,
	}
	for name, node := range nodes {
		if node.czxid == lock.czxid && strings.HasPrefix(name, core.MarkerPrefix) {
			view.Lock.Marker, view.Lock.Served = name, node.version > 0
		} else if strings.HasPrefix(name, core.MarkerPrefix) {
			view.StrayMarker = max(view.StrayMarker, name)
		}
	}
	return view
}

// multi returns why it failed, if it did.
func (w *world) multi(s *session, nameNode string, ops ...core.Op) string {
	zk := &w.zk
	zk.zxid++
	nodes, changed := maps.Clone(zk.nodes), false
	for _, op := range ops {
		node, exists := nodes[op.Node]
		switch {
		case op.Node == ownLock && nodes[core.LockNode].owner == s:
			continue
		case op.Kind == core.Create && exists:
			return "node exists"
		case op.Kind != core.Create && !exists:
			return "no node"
		case op.Kind != core.Create && op.Version != core.AnyVersion && op.Version != node.version:
			return "bad version"
		case op.Kind == core.Check:
			continue
		case op.Kind == core.Delete:
			delete(nodes, op.Node)
		default:
			if node.version++; op.Kind == core.Create {
				node = znode{czxid: zk.zxid}
			}
			if op.Node == core.LockNode || strings.HasPrefix(op.Node, core.MarkerPrefix) {
				node.owner = s
			}
			node.mzxid, node.nameNode, node.note, node.movedFrom = zk.zxid, nameNode, op.Note, ""
			nodes[op.Node] = node
		}
		changed = true
	}
	if changed {
		w.logf("ZooKeeper: %s writes %v", nameNode, ops)
		w.checkWrite(s, zk.nodes, nodes)
		w.commit(nodes)
	}
	return ""
}

func (w *world) commit(nodes map[string]znode) {
	if lock, held := nodes[core.LockNode]; !held {
		w.zk.holding = 0
	} else if w.zk.holding == 0 {
		w.zk.holding = lock.czxid
	}
	w.zk.nodes = nodes
	for _, h := range w.hosts {
		if c := h.controller; c != nil {
			c.client.changed()
		}
	}
}

// hold is `haadmin -maintenance`: for a NameNode, or with "" a pause.
func (w *world) hold(nameNode string, d time.Duration) {
	if w.zk.up {
		w.logf("maintenance of %q for %v", nameNode, d)
		w.zk.holds = append(slices.Clone(w.zk.holds), core.Hold{NameNode: nameNode, Since: origin.Add(w.now), Until: origin.Add(w.now + d)})
		w.commit(w.zk.nodes)
	}
}

func (w *world) endSession(s *session) {
	s.expired = true
	before := len(w.zk.nodes)
	maps.DeleteFunc(w.zk.nodes, func(_ string, node znode) bool { return node.owner == s })
	if len(w.zk.nodes) != before {
		w.logf("ZooKeeper: the session of %s's controller ends", s.c.h.name)
		w.zk.zxid++
		w.commit(w.zk.nodes)
	}
}

// tickZooKeeper stands for pings, expiry, and clients finding out that they are cut off.
func (w *world) tickZooKeeper() {
	live := w.zk.sessions[:0]
	for _, s := range w.zk.sessions {
		if !w.zk.up || s.c.running() && s.c.client.session == s && w.linked(s.c.h.id, zooKeeperAt) {
			s.heard = w.now // a new leader grants every session a fresh timeout
		} else if w.now-s.heard > sessionTimeout+tick {
			w.endSession(s)
		}
		if !s.expired {
			live = append(live, s)
		}
	}
	w.zk.sessions = live
	for _, h := range w.hosts {
		if c := h.controller; c != nil && c.running() {
			c.client.tick()
		}
	}
}

// client is go-zookeeper under the controller's keeper: one write or read at a
// time, and a new session in silence when the old one has expired.
type client struct {
	c         *controller
	session   *session
	connected bool
	// noticeAt is when it finds out that its link is down. A server that has
	// lost its leader answers pings for a while, so that may be after expiry.
	noticeAt    time.Duration
	write       *core.Write
	dirty, busy bool
}

func (k *client) reachable() bool { return k.c.h.w.linked(k.c.h.id, zooKeeperAt) }

func (k *client) tick() {
	w := k.c.h.w
	switch {
	case k.reachable():
		if k.session == nil || k.session.expired {
			k.session = &session{c: k.c, heard: w.now}
			w.zk.sessions = append(w.zk.sessions, k.session)
			k.dirty = true
		}
		k.dirty = k.dirty || !k.connected
		k.connected, k.noticeAt = true, 0
		k.work()
	case k.noticeAt == 0:
		k.noticeAt = w.now + w.upTo(2*sessionTimeout)
	case k.connected && w.now > k.noticeAt:
		k.connected = false
		k.c.deliver(core.Viewed{})
	}
}

func (k *client) changed() {
	k.dirty = true
	k.work()
}

func (k *client) work() {
	if k.busy || k.write == nil && !k.dirty {
		return
	}
	w, write := k.c.h.w, k.write
	k.busy, k.write = true, nil
	var viewed core.Viewed
	k.whenUsable(func() {
		if write != nil {
			viewed.Call = write.Call
			if w.jitter && w.chance(0.05) {
				// The connection breaks. The write may have been lost, or be applied now or a little later.
				viewed.Err = "connection closed"
				s := k.session
				w.after(time.Duration(w.rng.IntN(2))*w.latency(), func() {
					if !s.expired && w.zk.up && w.chance(0.7) {
						w.multi(s, k.c.h.name, write.Ops...)
					}
				})
			} else {
				viewed.Err = w.multi(k.session, k.c.h.name, write.Ops...)
				k.session.heard = w.now
			}
		}
		k.whenUsable(func() {
			viewed.Connected, viewed.View, viewed.Holds, k.dirty = true, w.view(k.session), w.zk.holds, false
			w.after(w.latency(), func() {
				k.busy = false
				k.c.deliver(viewed)
				k.work()
			})
		})
	})
}

func (k *client) whenUsable(run func()) {
	w := k.c.h.w
	var try func()
	try = func() {
		switch {
		case k.c.dead:
		case k.c.running() && k.reachable() && k.session != nil && !k.session.expired:
			run()
		default:
			w.after(tick, try)
		}
	}
	w.after(w.latency(), try)
}
