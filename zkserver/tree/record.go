package tree

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A node's record in the arena is
//
//	parent's id; length, suffix; length + 1 or 0 for null, data; czxid, ctime;
//	a byte that says which of the other fields are not zero, and those
//
// as numbers after the id. The state is last, so that changing it moves no data.
// Records are never stored or sent.

const rootID nodeID = 1

// A number takes a byte for each 7 bits, as a varint does. But its length is the
// lowest set bit of its first byte, so that it is one load or store and no loop.
// A first byte of 0 means that 8 more follow.
const maxNumberBytes = 9

// putNumber may overwrite up to maxNumberBytes.
func putNumber(b []byte, v int64) (size int) {
	size = (bits.Len64(uint64(v)|1) + 6) / 7
	if size < maxNumberBytes {
		binary.LittleEndian.PutUint64(b, uint64(v<<1|1)<<((size-1)&63))
		return size
	}
	b[0] = 0
	binary.LittleEndian.PutUint64(b[1:], uint64(v))
	return maxNumberBytes
}

func number(b []byte) (v int64, size int) {
	word := binary.LittleEndian.Uint64(b)
	if uint8(word) == 0 {
		return int64(binary.LittleEndian.Uint64(b[1:])), maxNumberBytes
	}
	size = bits.TrailingZeros64(word) + 1
	return int64(word << ((64 - 8*size) & 63) >> ((64 - 7*size) & 63)), size
}

// store writes n back. After it, the suffix and data of every Node are stale but for their lengths.
func (t *Tree) store(n *Node) {
	var tail [11 * maxNumberBytes]byte
	present := putNumber(tail[:], n.czxid)
	present += putNumber(tail[present:], n.ctime)
	tailSize := present + 1
	for i, v := range [...]int64{
		n.mzxid - n.czxid, n.mtime - n.ctime, int64(n.version), n.pzxid - n.czxid, int64(n.creates), n.owner, n.acl - openACLID, int64(n.aversion),
	} {
		if v != 0 {
			tailSize += putNumber(tail[tailSize:], v)
			tail[present] |= 1 << i
		}
	}
	var suffixLength, dataLength [maxNumberBytes]byte
	length := int64(len(n.data))
	if n.data != nil {
		length++
	}
	suffixAt := idBytes + putNumber(suffixLength[:], int64(len(n.suffix)))
	suffixEnd := suffixAt + len(n.suffix)
	dataAt := suffixEnd + putNumber(dataLength[:], length)

	fresh := !t.arena.has(n.id)
	record, old := t.arena.resize(n.id, dataAt+len(n.data)+tailSize)
	if fresh || old != (place{}) {
		binary.LittleEndian.PutUint32(record, uint32(n.parent))
		copy(record[idBytes:suffixAt], suffixLength[:])
		copy(record[suffixAt:], n.suffix)
	}
	copy(record[suffixEnd:dataAt], dataLength[:])
	if len(n.data) > 0 && &record[dataAt] != &n.data[0] {
		copy(record[dataAt:], n.data)
	}
	copy(record[dataAt+len(n.data):], tail[:tailSize])
	t.arena.vacate(old)
}

// head returns what places a node in the tree, and the rest of its record.
func (t *Tree) head(id nodeID) (parent nodeID, suffix, rest []byte) {
	record := t.arena.record(id)
	suffix, rest = cutSuffix(record)
	return nodeID(binary.LittleEndian.Uint32(record)), suffix, rest
}

func cutSuffix(record []byte) (suffix, rest []byte) {
	length, size := int64(record[idBytes]>>1), 1
	if record[idBytes]&1 == 0 { // it takes more than a byte
		length, size = number(record[idBytes:])
	}
	rest = record[idBytes+size:]
	return rest[:length], rest[length:]
}

// node returns nil for id 0. It inlines, so that the result can stay on the caller's stack.
func (t *Tree) node(id nodeID) *Node { return t.decode(id, new(Node)) }

// decode fills in n, which must be zero.
func (t *Tree) decode(id nodeID, n *Node) *Node {
	if id == 0 {
		return nil
	}
	var rest []byte
	n.tree, n.id = t, id
	n.parent, n.suffix, rest = t.head(id)
	length, at := number(rest)
	if end := at + int(length) - 1; length > 0 {
		n.data, at = rest[at:end:end], end
	}
	var size int
	n.czxid, size = number(rest[at:])
	at += size
	n.ctime, size = number(rest[at:])
	at += size
	var other [8]int64
	for present, at := rest[at], at+1; present != 0; present &= present - 1 {
		other[bits.TrailingZeros8(present)&7], size = number(rest[at:])
		at += size
	}
	n.mzxid, n.mtime, n.version = n.czxid+other[0], n.ctime+other[1], int32(other[2])
	n.pzxid, n.creates = n.czxid+other[3], int32(other[4])
	n.owner, n.acl, n.aversion = other[5], openACLID+other[6], int32(other[7])
	return n
}

// find returns the id of the node at path, or 0.
func (t *Tree) find(path []byte) nodeID {
	if string(path) == "/" && t.count > 0 {
		return rootID
	}
	for id := range t.index.candidates(path) {
		if t.isAt(id, path) {
			return id
		}
	}
	return 0
}

func (t *Tree) findText(path string) nodeID { return t.find([]byte(path)) }

// located is a node's id, or 0, with its path.
type located struct {
	id   nodeID
	path string
}

const maxRecent, maxRecentPath = 4096, 256

// locate is find for writes, which need the path as a string. They keep coming
// back to the same nodes, so it remembers some. Readers must not call it.
func (t *Tree) locate(path []byte) located {
	l, known := t.recent[string(path)]
	if known {
		return l
	}
	if l.id = t.find(path); l.id == 0 {
		return l
	}
	if l.path = string(path); len(path) <= maxRecentPath {
		if len(t.recent) == maxRecent {
			clear(t.recent)
		}
		t.recent[l.path] = l
	}
	return l
}

func (t *Tree) isAt(id nodeID, path []byte) bool {
	for id != rootID {
		var suffix []byte
		var matches bool
		id, suffix, _ = t.head(id)
		if path, matches = bytes.CutSuffix(path, suffix); !matches {
			return false
		}
	}
	return len(path) == 0
}

// appendPath appends nothing for the root.
func (t *Tree) appendPath(b []byte, id nodeID) []byte {
	if id == rootID {
		return b
	}
	parent, suffix, _ := t.head(id)
	return append(t.appendPath(b, parent), suffix...)
}

func (t *Tree) path(id nodeID) string {
	if id == rootID {
		return "/"
	}
	return string(t.appendPath(make([]byte, 0, 128), id))
}

// renumber takes back the ids of deleted nodes, once they are most of the ids.
// An open snapshot goes by the ids, and so puts it off.
func (t *Tree) renumber() {
	if int(t.arena.nextID()) < 4*t.count+64 {
		return
	}
	if t.dropClosedSnapshots(); len(t.snapshots) > 0 {
		return
	}
	renamed := t.arena.renumber(t.count)
	for id := rootID; id < t.arena.nextID(); id++ {
		record := t.arena.record(id)
		binary.LittleEndian.PutUint32(record, uint32(renamed[binary.LittleEndian.Uint32(record)]))
	}
	t.index.renumber(renamed)
	clear(t.recent)
	t.families = rekeyed(t.families, renamed)
	for _, f := range t.families {
		kept := f.ids[:0]
		for _, id := range f.ids {
			if renamed[id] != 0 {
				kept = append(kept, renamed[id])
			}
		}
		f.ids = kept
	}
	t.expirable = rekeyed(t.expirable, renamed)
	for owner, owned := range t.ephemerals {
		t.ephemerals[owner] = rekeyed(owned, renamed)
	}
}

func rekeyed[V any](old map[nodeID]V, renamed []nodeID) map[nodeID]V {
	m := make(map[nodeID]V, len(old))
	for id, v := range old {
		m[renamed[id]] = v
	}
	return m
}
