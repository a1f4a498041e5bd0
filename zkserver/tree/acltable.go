package tree

import (
	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// openACLID is the id that snapshots give acl.Open without listing it.
const openACLID = -1

// sharedACL is one distinct list, with the id that snapshots know it by.
type sharedACL struct {
	*acl.List
	id    int64
	nodes int
}

// aclTable stores each distinct list once, for as long as a node uses it.
type aclTable struct {
	byEncoding map[string]*sharedACL
	byID       map[int64]*sharedACL // but for the open list
	lastID     int64
}

func newACLTable() aclTable {
	open := &sharedACL{List: acl.Open, id: openACLID}
	return aclTable{byEncoding: map[string]*sharedACL{acl.Open.Encoded(): open}, byID: map[int64]*sharedACL{}}
}

func (t *aclTable) acquire(encoded []byte) *sharedACL {
	shared := t.byEncoding[string(encoded)]
	if shared == nil {
		list := acl.New(wire.NewDecoder(encoded).ACLs())
		// Null strings re-encode as empty ones, so look again.
		if shared = t.byEncoding[list.Encoded()]; shared == nil {
			t.lastID++
			shared = &sharedACL{List: list, id: t.lastID}
			t.byEncoding[list.Encoded()], t.byID[shared.id] = shared, shared
		}
	}
	shared.nodes++
	return shared
}

func (t *aclTable) list(id int64) *acl.List {
	if id == openACLID {
		return acl.Open
	}
	return t.byID[id].List
}

func (t *aclTable) release(id int64) {
	if id == openACLID {
		return
	}
	shared := t.byID[id]
	if shared.nodes--; shared.nodes == 0 {
		delete(t.byEncoding, shared.Encoded())
		delete(t.byID, id)
	}
}
