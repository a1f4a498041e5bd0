package tree

import (
	"math"
	"strings"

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

// Node is a znode. What its methods return holds until the next Apply.
type Node struct {
	state
	path     string
	children *family // nil while there are none, as for most nodes
	birth    uint64  // rises along Tree.order
}

// family is the children of one node.
type family struct {
	nodes       []*Node
	above       *family // the one that their parent is in
	descendants int     // of their parent
}

func (f *family) count(change int) {
	for ; f != nil; f = f.above {
		f.descendants += change
	}
}

// state is the part of a node that a snapshot records. Call Tree.preserve
// before changing it.
type state struct {
	data                []byte
	acl                 *sharedACL // nil once deleted
	czxid, mzxid, pzxid int64
	ctime, mtime        int64
	owner               int64
	version, aversion   int32
	creates             int32 // the stored cversion, which counts creates only
	slot                int32 // index among its siblings; here only to fill the padding
}

func (s *state) alive() bool { return s.acl != nil }

// Path returns the node's full path.
func (n *Node) Path() string { return n.path }

// Data returns the node's value, nil for null.
func (n *Node) Data() []byte { return n.data }

// ACL returns the node's access control list.
func (n *Node) ACL() *acl.List { return n.acl.List }

// NumChildren returns the number of children.
func (n *Node) NumChildren() int { return len(n.childNodes()) }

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

// AppendChildren appends the children's names as a jute vector, in no set order.
func (n *Node) AppendChildren(b []byte) []byte {
	prefix := len(strings.TrimSuffix(n.path, "/")) + 1
	b = wire.AppendInt32(b, int32(n.NumChildren()))
	for _, child := range n.childNodes() {
		b = wire.AppendString(b, child.path[prefix:])
	}
	return b
}

// Descendants counts the nodes below n.
func (n *Node) Descendants() int {
	if n.children == nil {
		return 0
	}
	return n.children.descendants
}

// usage totals the subtree, n included.
func (n *Node) usage() (count, bytes int64) {
	count, bytes = 1, int64(len(n.data))
	for _, child := range n.childNodes() {
		c, b := child.usage()
		count, bytes = count+c, bytes+b
	}
	return count, bytes
}

func (n *Node) childNodes() []*Node {
	if n.children == nil {
		return nil
	}
	return n.children.nodes
}

func (t *Tree) addChild(n, child *Node) {
	if n.children == nil {
		n.children = new(family)
		if parent := t.nodes[parentOf(n.path)]; parent != nil {
			n.children.above = parent.children
		}
	}
	child.slot = int32(len(n.children.nodes))
	n.children.nodes = append(n.children.nodes, child)
	n.children.count(1)
}

func (n *Node) removeChild(child *Node) {
	children := n.children.nodes
	last := len(children) - 1
	children[child.slot] = children[last]
	children[child.slot].slot = child.slot
	children[last] = nil
	n.children.nodes = children[:last]
	n.children.count(-1)
	if last == 0 {
		n.children = nil
	}
}
