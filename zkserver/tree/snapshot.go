package tree

import (
	"cmp"
	"hash"
	"hash/adler32"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"understudy/zkserver/wire"
)

// A snapshot is ZooKeeper's, with one more section that Java never reaches:
//
//	"ZKSN", int 2, long dbid (exactID in ours)
//	sessions: int count, (long id, int timeout)...
//	ACLs:     int count, (long id, vector)...
//	nodes:    (path, data, long ACL id, stored Stat)..., ended by the path "/"
//	seal:     long Adler-32 of all bytes so far, string "/"
//	long 0, int 2, long 0 (no digest), seal    unless Java runs without digests
//	long zxid, seal
//	ours:     extensionMagic, int 1, bool fuzzy, (long attachment, Verifier) for each session, seal
const (
	snapshotMagic    = "ZKSN"
	snapshotVersion  = 2
	exactID          = 0x556e_6465_7273_7479 // "Understy": a point-in-time snapshot with our section
	extensionMagic   = "UnderstudySessions"
	extensionVersion = 1
	sealSize         = 8 + 4 + 1

	chunkBytes = 128 << 10
)

// Snapshot is the tree as it was at one zxid. Taking one copies no nodes:
// instead the tree hands over a node's old state before it first changes it.
type Snapshot struct {
	// OmitDigest leaves out the digest section, which a Java server cannot read
	// when it runs with digest.enabled=false.
	OmitDigest bool

	zxid     int64
	fuzzy    bool
	sessions map[int64]Session
	acls     []*sharedACL
	closed   atomic.Bool

	tree *Tree
	// These are under Tree.changing. The nodes from next up to end are still to be written.
	next, end nodeID
	preserved map[nodeID][]byte // as the file is to have them
}

// Snapshot captures the tree. Write the result once, from any goroutine, and close it.
func (t *Tree) Snapshot() *Snapshot {
	s := &Snapshot{
		zxid: t.zxid, fuzzy: t.fuzzy, sessions: maps.Clone(t.sessions), tree: t, next: rootID, end: t.arena.nextID(),
		acls: slices.Collect(maps.Values(t.acls.byEncoding)), preserved: make(map[nodeID][]byte),
	}
	t.dropClosedSnapshots()
	t.snapshots = append(t.snapshots, s)
	return s
}

// preserve must precede every change to a node's record.
func (t *Tree) preserve(id nodeID) {
	if len(t.snapshots) == 0 {
		return
	}
	t.dropClosedSnapshots()
	for _, s := range t.snapshots {
		if id >= s.next && id < s.end && s.preserved[id] == nil {
			n := t.node(id)
			s.preserved[id] = n.appendStored(make([]byte, 0, len(n.data)+storedStatSize+64))
		}
	}
}

func (t *Tree) dropClosedSnapshots() {
	t.snapshots = slices.DeleteFunc(t.snapshots, func(s *Snapshot) bool { return s.closed.Load() })
}

// Zxid returns the last transaction that the snapshot holds.
func (s *Snapshot) Zxid() int64 { return s.zxid }

// Close releases the snapshot. It must not overlap WriteTo.
func (s *Snapshot) Close() error {
	s.closed.Store(true)
	return nil
}

// WriteTo writes the whole snapshot file, uncompressed.
func (s *Snapshot) WriteTo(w io.Writer) (int64, error) {
	out := &sealingWriter{w: w, sum: adler32.New()}
	b := append(make([]byte, 0, chunkBytes+4096), snapshotMagic...)
	b = wire.AppendInt64(wire.AppendInt32(b, snapshotVersion), exactID)

	ids := slices.Sorted(maps.Keys(s.sessions))
	b = wire.AppendInt32(b, int32(len(ids)))
	for _, id := range ids {
		b = wire.AppendInt32(wire.AppendInt64(b, id), s.sessions[id].TimeoutMillis)
	}

	slices.SortFunc(s.acls, func(a, b *sharedACL) int { return cmp.Compare(a.id, b.id) })
	listed := s.acls[1:] // the first is the implicit open list
	b = wire.AppendInt32(b, int32(len(listed)))
	for _, list := range listed {
		b = append(wire.AppendInt64(b, list.id), list.Encoded()...)
	}

	for more := true; more && out.err == nil; {
		b, more = s.appendNodes(b)
		b = out.flush(b)
	}
	b = out.seal(wire.AppendString(b, "/"))
	if !s.OmitDigest {
		b = out.seal(wire.AppendInt64(wire.AppendInt32(wire.AppendInt64(b, 0), 2), 0))
	}
	b = out.seal(wire.AppendInt64(b, s.zxid))

	b = wire.AppendInt32(append(b, extensionMagic...), extensionVersion)
	b = wire.AppendBool(b, s.fuzzy)
	for _, id := range ids {
		session := s.sessions[id]
		b = append(wire.AppendInt64(b, session.Attachment), session.verifier[:]...)
	}
	out.flush(out.seal(b))
	return out.size, out.err
}

// appendNodes encodes about one chunk, which is the longest that a write waits for a snapshot.
func (s *Snapshot) appendNodes(b []byte) (_ []byte, more bool) {
	t := s.tree
	t.changing.Lock()
	defer t.changing.Unlock()
	for stop := min(s.end, s.next+chunkBytes/16); s.next < stop && len(b) < chunkBytes; s.next++ {
		if old, changed := s.preserved[s.next]; changed {
			b = append(b, old...)
			delete(s.preserved, s.next)
		} else if t.arena.has(s.next) {
			b = t.node(s.next).appendStored(b)
		}
	}
	return b, s.next < s.end
}

// appendStored appends the node as a snapshot holds it.
func (n *Node) appendStored(b []byte) []byte {
	b, path := wire.BeginFrame(b)
	b = n.tree.appendPath(b, n.id)
	wire.EndFrame(b, path)
	b = wire.AppendBuffer(b, n.data)
	for _, v := range [...]int64{n.acl, n.czxid, n.mzxid, n.ctime, n.mtime} {
		b = wire.AppendInt64(b, v)
	}
	b = wire.AppendInt32(wire.AppendInt32(wire.AppendInt32(b, n.version), n.creates), n.aversion)
	return wire.AppendInt64(wire.AppendInt64(b, n.owner), n.pzxid)
}

// sealingWriter keeps the running checksum and the first error.
type sealingWriter struct {
	w    io.Writer
	sum  hash.Hash32
	size int64
	err  error
}

// flush writes b and returns it emptied.
func (w *sealingWriter) flush(b []byte) []byte {
	if w.err == nil {
		w.sum.Write(b)
		var n int
		n, w.err = w.w.Write(b)
		w.size += int64(n)
	}
	return b[:0]
}

// seal writes b and returns the seal that follows it.
func (w *sealingWriter) seal(b []byte) []byte {
	b = w.flush(b)
	return wire.AppendString(wire.AppendInt64(b, int64(w.sum.Sum32())), "/")
}
