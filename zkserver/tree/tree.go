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
// out with no lock at all.
package tree

import (
	"iter"
	"maps"
	"slices"
	"strings"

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
	zxid  int64
	nodes map[string]*Node
	// order lists nodes by birth, hence parents first. Deleted ones stay until
	// they are half of it, and no entry is overwritten: snapshots share it.
	order  []*Node
	births uint64

	acls       aclTable
	sessions   map[int64]Session
	ephemerals map[int64]nodeSet // by owner
	expirable  nodeSet           // containers and TTL nodes
	quotas     map[string]bool   // the paths that have a limits node
	dataBytes  int64

	// fuzzy is set on a tree that came from a Java snapshot, which may already
	// hold parts of the transactions that follow it. The first session that we
	// open comes after all of those, and clears it.
	fuzzy     bool
	snapshots []*Snapshot
	result    Result
}

type nodeSet map[*Node]struct{}

// sortedPaths keeps map order out of results.
func (s nodeSet) sortedPaths() []string {
	paths := make([]string, 0, len(s))
	for n := range s {
		paths = append(paths, n.path)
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
	return &Tree{
		nodes:      make(map[string]*Node),
		acls:       newACLTable(),
		sessions:   make(map[int64]Session),
		ephemerals: make(map[int64]nodeSet),
		expirable:  make(nodeSet),
		quotas:     make(map[string]bool),
	}
}

// addSystemNodes adds those that are missing: 3.4 had no config node.
func (t *Tree) addSystemNodes() {
	for _, path := range []string{"/", systemPath, quotaPath, ConfigPath} {
		if t.nodes[path] != nil {
			continue
		}
		n := &Node{path: path, state: state{data: []byte{}}}
		list := acl.Open
		if path == ConfigPath {
			list = acl.New([]wire.ACL{{Perms: wire.PermRead, Scheme: acl.World, ID: "anyone"}})
			n.aversion = -1
		}
		n.acl = t.acls.acquire([]byte(list.Encoded()))
		t.order = append(t.order, n)
		t.link(n, t.nodes[parentOf(path)])
	}
}

// Zxid returns the last transaction applied.
func (t *Tree) Zxid() int64 { return t.zxid }

// Get returns the node at path, or nil. As in stock, "" is the root too.
func (t *Tree) Get(path []byte) *Node {
	if len(path) == 0 {
		return t.nodes["/"]
	}
	return t.nodes[string(path)]
}

// Len returns the number of nodes.
func (t *Tree) Len() int { return len(t.nodes) }

// DataBytes returns the total size of paths and data.
func (t *Tree) DataBytes() int64 { return t.dataBytes }

// Nodes yields every node, parents first.
func (t *Tree) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, n := range t.order {
			if n.alive() && !yield(n) {
				return
			}
		}
	}
}

// Ephemerals returns the paths that a session owns, sorted.
func (t *Tree) Ephemerals(session int64) []string { return t.ephemerals[session].sortedPaths() }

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
	for n := range t.expirable {
		if n.summary().expired(nowMillis, neverUsedMillis) {
			due[n] = struct{}{}
		}
	}
	return due.sortedPaths()
}

// SetConfig shows the membership that a member starts with in the config node.
// Later memberships arrive as transactions.
func (t *Tree) SetConfig(text []byte, version int64) {
	n := t.nodes[ConfigPath]
	t.replaceData(n, text)
	n.version, n.mzxid = -1, version
}

// link indexes n, which is already in t.order.
func (t *Tree) link(n, parent *Node) {
	t.births++
	n.birth = t.births
	t.nodes[n.path] = n
	t.dataBytes += int64(len(n.path) + len(n.data))
	if parent != nil {
		t.addChild(parent, n)
	}
	switch {
	case isSession(n.owner):
		if t.ephemerals[n.owner] == nil {
			t.ephemerals[n.owner] = make(nodeSet)
		}
		t.ephemerals[n.owner][n] = struct{}{}
	case n.owner != 0:
		t.expirable[n] = struct{}{}
	}
	if subject, ok := quotaSubject(n.path, limitsName); ok {
		t.quotas[subject] = true
	}
}

// unlink removes a childless node.
func (t *Tree) unlink(n, parent *Node) {
	t.preserve(n)
	delete(t.nodes, n.path)
	t.dataBytes -= int64(len(n.path) + len(n.data))
	parent.removeChild(n)
	switch {
	case isSession(n.owner):
		if delete(t.ephemerals[n.owner], n); len(t.ephemerals[n.owner]) == 0 {
			delete(t.ephemerals, n.owner)
		}
	case n.owner != 0:
		delete(t.expirable, n)
	}
	if subject, ok := quotaSubject(n.path, limitsName); ok {
		delete(t.quotas, subject)
	}
	t.acls.release(n.acl)
	n.state = state{}
	if len(t.order) > 2*len(t.nodes)+64 {
		t.order = slices.AppendSeq(make([]*Node, 0, 2*len(t.nodes)), t.Nodes())
	}
}

// replaceData copies data into n, over the old value where nothing else holds that.
func (t *Tree) replaceData(n *Node, data []byte) {
	t.preserve(n)
	t.dataBytes += int64(len(data) - len(n.data))
	if room := cap(n.data); len(t.snapshots) == 0 && len(data) <= room && len(data) > room/2 {
		n.data = append(n.data[:0], data...)
	} else {
		n.data = cloneData(data)
	}
}

// cloneData keeps null and empty distinct, and never pins the caller's buffer.
func cloneData(data []byte) []byte {
	if data == nil {
		return nil
	}
	return append([]byte{}, data...)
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
