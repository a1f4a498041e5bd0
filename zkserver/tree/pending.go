package tree

import "understudy/zkserver/acl"

// summary is what validation needs to know of a node.
type summary struct {
	path              string // "" if the node does not exist
	acl               *acl.List
	owner, mtime      int64
	version, aversion int32
	creates, children int32
	size              int
}

func (s summary) exists() bool { return s.path != "" }

// expired reports whether the node is a container or TTL node that is due for deletion.
func (s summary) expired(nowMillis, neverUsedMillis int64) bool {
	age := nowMillis - s.mtime
	switch {
	case s.children > 0:
		return false
	case s.owner == containerOwner:
		return s.creates > 0 || neverUsedMillis > 0 && age > neverUsedMillis
	default:
		return isTTL(s.owner) && age > s.owner&maxTTLMillis
	}
}

func (n *Node) summary(path string) summary {
	return summary{
		path: path, acl: n.ACL(), owner: n.owner, mtime: n.mtime, version: n.version, aversion: n.aversion,
		creates: n.creates, children: int32(n.NumChildren()), size: len(n.data),
	}
}

// overlay holds the values that proposed transactions give to some keys, until
// the tree has caught up with them.
type overlay[K comparable, V any] struct {
	latest map[K]*change[K, V]
	// Changes form a list in zxid order, from oldest to newest. Retired ones are reused.
	oldest, newest, free *change[K, V]
}

type change[K comparable, V any] struct {
	key          K
	value        V
	zxid         int64
	older, newer *change[K, V]
	// shadowed is the key's change before this one. It is read only by undo,
	// before anything has been retired under it.
	shadowed *change[K, V]
}

func (o *overlay[K, V]) set(key K, value V, zxid int64) {
	c := o.free
	if c == nil {
		c = new(change[K, V])
	}
	o.free = c.newer
	*c = change[K, V]{key: key, value: value, zxid: zxid, older: o.newest, shadowed: o.latest[key]}
	if o.newest == nil {
		o.oldest = c
	} else {
		o.newest.newer = c
	}
	o.newest = c
	if o.latest == nil {
		o.latest = make(map[K]*change[K, V])
	}
	o.latest[key] = c
}

// retire forgets the changes up to zxid.
func (o *overlay[K, V]) retire(zxid int64) {
	for o.oldest != nil && o.oldest.zxid <= zxid {
		c := o.oldest
		if o.oldest = c.newer; o.oldest == nil {
			o.newest = nil
		} else {
			o.oldest.older = nil
		}
		if o.latest[c.key] == c {
			delete(o.latest, c.key)
		}
		*c = change[K, V]{newer: o.free}
		o.free = c
	}
}

// undo takes back the changes of the newest transaction, zxid.
func (o *overlay[K, V]) undo(zxid int64) {
	for o.newest != nil && o.newest.zxid == zxid {
		c := o.newest
		if o.newest = c.older; o.newest == nil {
			o.oldest = nil
		} else {
			o.newest.newer = nil
		}
		if c.shadowed == nil {
			delete(o.latest, c.key)
		} else {
			o.latest[c.key] = c.shadowed
		}
	}
}

// pendingSession is a session as it will be once all proposals have committed.
type pendingSession struct {
	live       bool
	attachment int64
	// created lists ephemerals that the tree may not have yet. Some may be gone again.
	created []createdNode
}

type createdNode struct {
	path string
	zxid int64
}

// node returns the node at path as it will be once all proposals have committed.
func (p *Preparer) node(path []byte) summary {
	if c := p.nodes.latest[string(path)]; c != nil {
		return c.value
	}
	if l := p.tree.locate(path); l.id != 0 {
		return p.tree.node(l.id).summary(l.path)
	}
	return summary{}
}

func (p *Preparer) session(id int64) pendingSession {
	if c := p.sessions.latest[id]; c != nil {
		return c.value
	}
	s, live := p.tree.sessions[id]
	return pendingSession{live: live, attachment: s.Attachment}
}
