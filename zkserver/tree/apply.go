package tree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// ErrDiverged reports a transaction that cannot follow from the tree's state.
var ErrDiverged = errors.New("the transaction does not fit the data before it")

// Result is what one transaction did. The next Apply reuses it.
type Result struct {
	Header
	// Parts has one entry, or one for each part of a multi.
	Parts wire.MultiReply
	// Events lists the changes in the order that watches see them.
	Events []Event
}

// Event is a change that can fire a watch.
type Event struct {
	Type wire.EventType
	Path string
	ACL  *acl.List // of the node at Path
}

// Apply applies one committed transaction, header included, and keeps no
// reference to it. After an error the tree must not be used.
func (t *Tree) Apply(txn []byte) (*Result, error) {
	if len(t.snapshots) > 0 {
		t.changing.Lock()
		defer t.changing.Unlock()
	}
	r := &t.result
	r.Parts, r.Events = r.Parts[:0], r.Events[:0]
	d := wire.NewDecoder(txn)
	r.Decode(d)
	var err error
	switch r.Op {
	case wire.OpCreateSession:
		t.applyCreateSession(r.Header, d)
	case wire.OpCloseSession:
		t.applyCloseSession(r.Header, d)
	case wire.OpMulti:
		err = t.applyMulti(r.Header, d)
	default:
		err = t.applyPart(r.Header, d)
	}
	if err == nil {
		err = d.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("apply %v at zxid %#x: %w", r.Op, r.Zxid, err)
	}
	t.zxid = r.Zxid
	t.renumber()
	return r, nil
}

func (t *Tree) applyMulti(h Header, d *wire.Decoder) error {
	count := d.Count(8)
	failed := false
	for scan, i := *d, 0; i < count; i++ {
		failed = wire.Op(scan.Int32()) == wire.OpError || failed
		scan.Buffer()
	}
	for range count {
		h.Op = wire.Op(d.Int32())
		body := wire.NewDecoder(d.Buffer())
		if failed && h.Op != wire.OpError {
			// Java logs the parts before the culprit as if they had worked.
			t.result.Parts = append(t.result.Parts, wire.MultiResult{Op: wire.OpError})
		} else if err := t.applyPart(h, body); err != nil {
			return err
		}
	}
	return nil
}

// applyPart applies an operation on one node and records its outcome.
func (t *Tree) applyPart(h Header, d *wire.Decoder) error {
	part := wire.MultiResult{Op: h.Op}
	var path []byte
	if h.Op != wire.OpError {
		path = d.Buffer()
	}
	fits := true
	switch h.Op {
	case wire.OpError:
		part.Err = wire.Code(d.Int32())
	case wire.OpCheck:
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		c := decodeCreation(h, d)
		if d.Err() != nil {
			break
		}
		part.Path = string(path)
		if h.Op != wire.OpCreate {
			part.Op = wire.OpCreate2
		}
		part.Stat, fits = t.create(h, part.Path, c)
	case wire.OpDelete, wire.OpDeleteContainer:
		part.Op = wire.OpDelete
		fits = d.Err() != nil || t.delete(h, string(path))
	case wire.OpSetData, wire.OpReconfig:
		data, version := d.Buffer(), d.Int32()
		if len(path) == 0 {
			path = []byte("/")
		}
		at := t.locate(path)
		n := t.node(at.id)
		if fits = n != nil; fits && d.Err() == nil {
			t.setData(h, at.path, n, data, version)
			if part.Stat = n.Stat(); h.Op == wire.OpReconfig {
				part.Data = bytes.Clone(data)
			}
		}
	case wire.OpSetACL:
		list, version := d.RawACLs(), d.Int32()
		n := t.Get(path)
		if fits = n != nil; fits && d.Err() == nil {
			old := n.acl
			n.acl, n.aversion = t.acls.acquire(list).id, version
			t.update(n)
			t.acls.release(old)
			part.Stat = n.Stat()
		}
	default:
		return fmt.Errorf("unknown transaction type %d", h.Op)
	}
	if !fits && !t.fuzzy {
		return fmt.Errorf("%q: %w", path, ErrDiverged)
	}
	t.result.Parts = append(t.result.Parts, part)
	return d.Err()
}

// creation is the body of the four create transactions, after the path.
type creation struct {
	data, acl     []byte
	owner         int64
	parentCreates int32 // -1 if the log is too old to say
}

func decodeCreation(h Header, d *wire.Decoder) creation {
	c := creation{data: d.Buffer(), acl: d.RawACLs(), parentCreates: -1}
	switch h.Op {
	case wire.OpCreateContainer:
		c.parentCreates, c.owner = d.Int32(), containerOwner
	case wire.OpCreateTTL:
		c.parentCreates, c.owner = d.Int32(), ttlOwner|d.Int64()&maxTTLMillis
	default:
		if d.Bool() {
			c.owner = h.Session
		}
		if d.Len() > 0 {
			c.parentCreates = d.Int32()
		}
	}
	return c
}

// create reports whether the transaction fits the tree.
func (t *Tree) create(h Header, path string, c creation) (_ wire.Stat, fits bool) {
	parentID := t.findText(parentOf(path))
	if parentID == 0 {
		return wire.Stat{}, false
	}
	if early := t.findText(path); early != 0 {
		if !t.fuzzy || reserved(path) {
			return wire.Stat{}, false
		}
		// The snapshot caught this node later on. The log rebuilds all of it.
		t.removeSubtree(path, early)
	}
	n := &Node{parent: parentID, state: state{
		data: c.data, acl: t.acls.acquire(c.acl).id, owner: c.owner,
		czxid: h.Zxid, mzxid: h.Zxid, pzxid: h.Zxid, ctime: h.TimeMillis, mtime: h.TimeMillis,
	}}
	t.link(path, n)

	parent := t.node(parentID)
	if c.parentCreates == -1 {
		parent.creates++
	} else if c.parentCreates-parent.creates > 0 { // the counter may wrap
		parent.creates = c.parentCreates
	}
	parent.pzxid = max(parent.pzxid, h.Zxid)
	t.update(parent)

	if subject, ok := quotaSubject(path, statsName); ok {
		t.recount(subject)
		n = t.node(n.id)
	}
	t.charge(path, 1, len(n.data))
	t.result.Events = append(t.result.Events,
		Event{wire.NodeCreated, path, n.ACL()}, Event{wire.NodeChildrenChanged, parentOf(path), parent.ACL()})
	return n.Stat(), true
}

// delete reports whether the transaction fits the tree.
func (t *Tree) delete(h Header, path string) bool {
	parent := t.node(t.findText(parentOf(path)))
	if parent == nil || reserved(path) {
		return false
	}
	parent.pzxid = max(parent.pzxid, h.Zxid)
	t.update(parent)
	n := t.node(t.findText(path))
	if n == nil {
		return false
	}
	t.result.Events = append(t.result.Events,
		Event{wire.NodeDeleted, path, n.ACL()}, Event{wire.NodeChildrenChanged, parentOf(path), parent.ACL()})
	// A fuzzy snapshot can hold children of a later node at this path.
	childless := n.family() == nil
	t.removeSubtree(path, n.id)
	return childless
}

func (t *Tree) removeSubtree(path string, id nodeID) {
	if t.arena.isParent[id] {
		for _, child := range slices.Collect(t.children(id)) {
			t.removeSubtree(t.path(child), child)
		}
	}
	n := t.node(id)
	t.unlink(path, n)
	t.charge(path, -1, -len(n.data))
}

func (t *Tree) setData(h Header, path string, n *Node, data []byte, version int32) {
	growth := len(data) - len(n.data)
	n.version, n.mzxid, n.mtime = version, h.Zxid, h.TimeMillis
	t.replaceData(n, data)
	t.charge(path, 0, growth)
	t.result.Events = append(t.result.Events, Event{wire.NodeDataChanged, path, n.ACL()})
}
