// Package tree is ZooKeeper's replicated state: znodes and sessions. It opens
// no file and reads no clock, so equal histories give equal trees.
//
// A write takes two steps. On the leader, a Preparer checks a Request against
// the tree and the transactions still in flight, and turns it into a
// transaction in ZooKeeper's log format. Every member then passes committed
// transactions to Apply.
//
// One goroutine at a time may call Apply, SetConfig, Snapshot or a Preparer.
// Readers need excluding only from Apply and SetConfig. A Snapshot is written
// out with no lock of the caller's.
package tree

import (
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// The nodes that every tree has.
const (
	systemPath = "/zookeeper"
	quotaPath  = "/zookeeper/quota"
	ConfigPath = "/zookeeper/config"
)

// Tree is the state after one zxid.
type Tree struct {
	// changing keeps a snapshot's writer out while nodes change.
	changing sync.Mutex

	zxid     int64
	arena    arena
	index    index // of all but the root
	families map[nodeID]*family
	count    int
	recent   map[string]located // see locate

	acls       aclTable
	sessions   map[int64]Session
	ephemerals map[int64]nodeSet // by owner
	expirable  nodeSet           // containers and TTL nodes
	quotas     map[string]bool   // the paths that have a limits node
	dataBytes  int64

	// fuzzy is set on a tree that came from a Java snapshot, which may already
	// hold parts of the transactions that follow it. The first session that we
	// open comes after all of those, and clears it.
	fuzzy      bool
	snapshots  []*Snapshot
	result     Result
	pathBuffer []byte // link's
}

type nodeSet map[nodeID]struct{}

// sortedPaths keeps map order out of results.
func (t *Tree) sortedPaths(s nodeSet) []string {
	paths := make([]string, 0, len(s))
	for id := range s {
		paths = append(paths, t.path(id))
	}
	slices.Sort(paths)
	return paths
}

// New returns the tree of a new ensemble.
func New() *Tree {
	t := newBare()
	t.addSystemNodes()
	return t
}

func newBare() *Tree {
	t := &Tree{
		index:      index{seed: maphash.MakeSeed()},
		recent:     make(map[string]located),
		families:   make(map[nodeID]*family),
		acls:       newACLTable(),
		sessions:   make(map[int64]Session),
		ephemerals: make(map[int64]nodeSet),
		expirable:  make(nodeSet),
		quotas:     make(map[string]bool),
	}
	t.arena.newID() // 0
	return t
}

// addSystemNodes adds those that are missing: 3.4 had no config node.
func (t *Tree) addSystemNodes() {
	for _, path := range []string{"/", systemPath, quotaPath, ConfigPath} {
		if t.findText(path) != 0 {
			continue
		}
		n := &Node{parent: t.findText(parentOf(path)), state: state{data: []byte{}}}
		list := acl.Open
		if path == ConfigPath {
			list = acl.New([]wire.ACL{{Perms: wire.PermRead, Scheme: acl.World, ID: "anyone"}})
			n.aversion = -1
		}
		n.acl = t.acls.acquire([]byte(list.Encoded())).id
		t.link(path, n)
	}
}

// Zxid returns the last transaction applied.
func (t *Tree) Zxid() int64 { return t.zxid }

// Get returns the node at path, or nil. As in stock, "" is the root too.
func (t *Tree) Get(path []byte) *Node { return t.get(path, new(Node)) }

func (t *Tree) get(path []byte, n *Node) *Node {
	if len(path) == 0 {
		return t.decode(rootID, n)
	}
	return t.decode(t.find(path), n)
}

// Len returns the number of nodes.
func (t *Tree) Len() int { return t.count }

// DataBytes returns the total size of paths and data.
func (t *Tree) DataBytes() int64 { return t.dataBytes }

// Nodes yields every node, parents first. Each holds until the next.
func (t *Tree) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		n := new(Node)
		for id := rootID; id < t.arena.nextID(); id++ {
			if *n = (Node{}); t.arena.has(id) && !yield(t.decode(id, n)) {
				return
			}
		}
	}
}

// Ephemerals returns the paths that a session owns, sorted.
func (t *Tree) Ephemerals(session int64) []string { return t.sortedPaths(t.ephemerals[session]) }

// EphemeralCount returns the number of ephemeral nodes.
func (t *Tree) EphemeralCount() (count int) {
	for _, set := range t.ephemerals {
		count += len(set)
	}
	return count
}

// EphemeralOwners returns the sessions that own a node, sorted. Data that Java
// wrote can name sessions that no longer exist; closing them clears their nodes.
func (t *Tree) EphemeralOwners() []int64 { return slices.Sorted(maps.Keys(t.ephemerals)) }

// Expired returns the containers and TTL nodes that are due for deletion, sorted.
func (t *Tree) Expired(nowMillis, neverUsedMillis int64) []string {
	due := make(nodeSet)
	for id := range t.expirable {
		if t.node(id).summary("").expired(nowMillis, neverUsedMillis) {
			due[id] = struct{}{}
		}
	}
	return t.sortedPaths(due)
}

// SetConfig shows the membership that a member starts with in the config node.
// Later memberships arrive as transactions.
func (t *Tree) SetConfig(text []byte, version int64) {
	t.changing.Lock()
	defer t.changing.Unlock()
	n := t.node(t.findText(ConfigPath))
	n.version, n.mzxid = -1, version
	t.replaceData(n, text)
}

// link adds n, of which the parent and state are set, at a path that is free.
func (t *Tree) link(path string, n *Node) {
	n.tree, n.id = t, t.arena.newID()
	if n.id != rootID {
		t.pathBuffer = append(t.pathBuffer[:0], path...)
		if n.suffix = t.pathBuffer; n.parent != rootID {
			n.suffix = n.suffix[len(parentOf(path)):]
		}
		t.index.add(t.pathBuffer, n.id)
		t.addChild(n.parent, n.id)
	}
	t.store(n)
	t.count++
	t.dataBytes += int64(len(path) + len(n.data))
	switch {
	case isSession(n.owner):
		if t.ephemerals[n.owner] == nil {
			t.ephemerals[n.owner] = make(nodeSet)
		}
		t.ephemerals[n.owner][n.id] = struct{}{}
	case n.owner != 0:
		t.expirable[n.id] = struct{}{}
	}
	if subject, ok := quotaSubject(path, limitsName); ok {
		t.quotas[subject] = true
	}
}

// unlink removes a childless node.
func (t *Tree) unlink(path string, n *Node) {
	t.preserve(n.id)
	t.index.remove([]byte(path), n.id)
	delete(t.recent, path)
	t.arena.remove(n.id)
	t.childRemoved(n.parent)
	t.count--
	t.dataBytes -= int64(len(path) + len(n.data))
	switch {
	case isSession(n.owner):
		if delete(t.ephemerals[n.owner], n.id); len(t.ephemerals[n.owner]) == 0 {
			delete(t.ephemerals, n.owner)
		}
	case n.owner != 0:
		delete(t.expirable, n.id)
	}
	if subject, ok := quotaSubject(path, limitsName); ok {
		delete(t.quotas, subject)
	}
	t.acls.release(n.acl)
}

// update stores the changes to n, which was unpacked since any node last changed.
func (t *Tree) update(n *Node) {
	t.preserve(n.id)
	t.store(n)
}

// replaceData is update with a new value.
func (t *Tree) replaceData(n *Node, data []byte) {
	t.dataBytes += int64(len(data) - len(n.data))
	n.data = data
	t.update(n)
}

// parentOf returns "" for the root.
func parentOf(path string) string {
	slash := strings.LastIndexByte(path, '/')
	if slash == 0 && len(path) > 1 {
		return "/"
	}
	return path[:max(slash, 0)]
}

func reserved(path string) bool {
	return path == "/" || path == systemPath || path == quotaPath || path == ConfigPath
}
