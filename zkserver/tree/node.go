package tree

import (
	"iter"
	"math"
	"runtime"
	"slices"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// The stored ephemeralOwner also marks containers and TTL nodes.
const (
	containerOwner int64 = math.MinInt64
	ttlOwner       int64 = -1 << 56 // plus the TTL in milliseconds
	maxTTLMillis   int64 = 1<<40 - 1
)

func isTTL(owner int64) bool     { return owner&^maxTTLMillis == ttlOwner }
func isSession(owner int64) bool { return owner != 0 && owner != containerOwner && !isTTL(owner) }

// Node is a znode, unpacked from its record. It and what its methods return hold until the next Apply.
type Node struct {
	tree       *Tree
	id, parent nodeID
	suffix     []byte // what its path adds to its parent's; the root's counts as empty
	state
}

// state is what a snapshot records of a node, beside its path.
type state struct {
	data                []byte
	acl                 int64 // an id in the aclTable
	czxid, mzxid, pzxid int64
	ctime, mtime        int64
	owner               int64
	version, aversion   int32
	creates             int32 // the stored cversion, which counts creates only
}

// family is the children of one node. Most nodes have none, and no family.
type family struct {
	ids         []nodeID // by birth; deleted ones stay until they are half
	size        int
	above       *family // the one that their parent is in
	descendants int     // of their parent
}

func (f *family) count(change int) {
	for f.size += change; f != nil; f = f.above {
		f.descendants += change
	}
}

// Path returns the node's full path.
func (n *Node) Path() string { return n.tree.path(n.id) }

// Data returns the node's value, nil for null.
func (n *Node) Data() []byte { return n.data }

// ACL returns the node's access control list.
func (n *Node) ACL() *acl.List { return n.tree.acls.list(n.acl) }

// NumChildren returns the number of children.
func (n *Node) NumChildren() int {
	if f := n.family(); f != nil {
		return f.size
	}
	return 0
}

func (n *Node) family() *family {
	if !n.tree.arena.isParent[n.id] {
		return nil
	}
	return n.tree.families[n.id]
}

// Stat returns the node's metadata as clients see it.
func (n *Node) Stat() wire.Stat {
	children := int32(n.NumChildren())
	stat := wire.Stat{
		Czxid: n.czxid, Mzxid: n.mzxid, Pzxid: n.pzxid, Ctime: n.ctime, Mtime: n.mtime,
		Version: n.version, Cversion: 2*n.creates - children, Aversion: n.aversion,
		DataLength: int32(len(n.data)), NumChildren: children,
	}
	if isSession(n.owner) {
		stat.EphemeralOwner = n.owner
	}
	return stat
}

// AppendChildren appends the children's names as a jute vector, oldest first.
func (n *Node) AppendChildren(b []byte) []byte {
	f, t := n.family(), n.tree
	if f == nil {
		return wire.AppendInt32(b, 0)
	}
	b = wire.AppendInt32(b, int32(f.size))
	var records [64][]byte
	for ids := range slices.Chunk(f.ids, len(records)) {
		// Siblings lie far apart. This short loop has the CPU fetch many of them at once.
		count, touched := 0, byte(0)
		for _, id := range ids {
			if t.arena.has(id) {
				record := t.arena.record(id)
				records[count], count, touched = record, count+1, touched|record[idBytes]
			}
		}
		runtime.KeepAlive(touched)
		for _, record := range records[:count] {
			suffix, _ := cutSuffix(record)
			b = wire.AppendBuffer(b, suffix[1:])
		}
	}
	return b
}

// Descendants counts the nodes below n.
func (n *Node) Descendants() int {
	if f := n.family(); f != nil {
		return f.descendants
	}
	return 0
}

// usage totals a subtree, its top included.
func (t *Tree) usage(id nodeID) (count, bytes int64) {
	count, bytes = 1, int64(len(t.node(id).data))
	for child := range t.children(id) {
		c, b := t.usage(child)
		count, bytes = count+c, bytes+b
	}
	return count, bytes
}

func (t *Tree) children(id nodeID) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		if f := t.families[id]; f != nil {
			for _, child := range f.ids {
				if t.arena.has(child) && !yield(child) {
					return
				}
			}
		}
	}
}

func (t *Tree) addChild(parent, child nodeID) {
	f := t.families[parent]
	if f == nil {
		grandparent, _, _ := t.head(parent)
		f = &family{above: t.families[grandparent]}
		t.families[parent], t.arena.isParent[parent] = f, true
	}
	f.ids = append(f.ids, child)
	f.count(1)
}

// childRemoved follows a child's removal from the arena.
func (t *Tree) childRemoved(parent nodeID) {
	f := t.families[parent]
	if f.count(-1); f.size == 0 {
		delete(t.families, parent)
		t.arena.isParent[parent] = false
	} else if len(f.ids) > 2*f.size+8 {
		f.ids = slices.AppendSeq(make([]nodeID, 0, f.size), t.children(parent))
	}
}
