package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash"
	"hash/adler32"
	"io"
	"maps"
	"slices"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// ErrCorrupt reports a snapshot that is damaged or incomplete.
var ErrCorrupt = errors.New("corrupt snapshot")

// storedStatSize covers a node's ACL id and its Stat as snapshots hold it.
const storedStatSize = 8 + 60

// Load reads an uncompressed snapshot, ours or Java's, to its end. zxid is the
// one in the file's name.
func Load(r io.Reader, zxid int64) (*Tree, error) {
	l := &loader{tree: newBare(), in: sealedReader{r: r, sum: adler32.New()}}
	l.tree.zxid = zxid
	err := l.load()
	if l.in.err != nil {
		return nil, fmt.Errorf("read snapshot: %w", l.in.err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return l.tree, nil
}

type loader struct {
	tree     *Tree
	in       sealedReader
	sessions []int64 // in the file's order
	acls     map[int64]*sharedACL
}

func (l *loader) load() error {
	t := l.tree
	header := wire.NewDecoder(l.in.next(16))
	if string(header.Bytes(4)) != snapshotMagic || header.Int32() != snapshotVersion {
		return errors.New("it does not start as a version 2 snapshot")
	}
	fromJava := header.Int64() != exactID
	t.fuzzy = fromJava

	for n := l.in.int32(); n > 0 && !l.in.short; n-- {
		d := wire.NewDecoder(l.in.next(12))
		id := d.Int64()
		l.sessions = append(l.sessions, id)
		t.sessions[id] = Session{TimeoutMillis: d.Int32(), verifier: javaVerifier(id)}
	}
	l.readACLs()
	if err := l.readNodes(); err != nil {
		return err
	}
	if err := l.in.checkSeal(); err != nil {
		return err
	}
	if !fromJava {
		if err := l.readExtension(); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, l.in.r); err != nil {
		return err
	}
	t.addSystemNodes()
	for _, list := range l.acls {
		t.acls.release(list.id)
	}
	if fromJava {
		for _, subject := range slices.Sorted(maps.Keys(t.quotas)) {
			t.recount(subject)
		}
	}
	return nil
}

func (l *loader) readACLs() {
	table := &l.tree.acls
	l.acls = map[int64]*sharedACL{openACLID: table.acquire([]byte(acl.Open.Encoded()))}
	for n := l.in.int32(); n > 0 && !l.in.short; n-- {
		id := wire.NewDecoder(l.in.next(8)).Int64()
		var entries []wire.ACL
		for n := l.in.int32(); n > 0 && !l.in.short; n-- {
			entries = append(entries, wire.ACL{
				Perms: wire.Perm(l.in.int32()), Scheme: string(l.in.buffer()), ID: string(l.in.buffer()),
			})
		}
		if l.acls[id] == nil {
			l.acls[id] = table.acquire(wire.AppendACLs(nil, entries))
		}
	}
}

func (l *loader) readNodes() error {
	t := l.tree
	var parent nodeID
	var parentPath string
	for {
		path := string(l.in.buffer())
		if path == "/" || l.in.short {
			return nil
		}
		path = cmp.Or(path, "/")
		size := int(l.in.int32())
		l.in.short = l.in.short || size < -1
		d := wire.NewDecoder(l.in.next(max(size, 0) + storedStatSize))
		if l.in.short {
			return nil
		}
		if parentOf(path) != parentPath {
			parentPath = parentOf(path)
			parent = t.findText(parentPath)
		}
		switch {
		case t.findText(path) != 0:
			return fmt.Errorf("node %.200q is listed twice", path)
		case parent == 0 && path != "/":
			return fmt.Errorf("node %.200q has no parent", path)
		}
		n := &Node{parent: parent}
		if size != -1 {
			n.data = d.Bytes(size)
		}
		n.acl = l.acl(d.Int64()).id
		n.czxid, n.mzxid, n.ctime, n.mtime = d.Int64(), d.Int64(), d.Int64(), d.Int64()
		n.version, n.creates, n.aversion = d.Int32(), d.Int32(), d.Int32()
		n.owner, n.pzxid = d.Int64(), d.Int64()
		t.link(path, n)
	}
}

// acl returns the list with an id. Java saves the table before the nodes, so a
// node can name a list that is missing. The log then repairs the node; until it
// does, nobody but the super user gets in.
func (l *loader) acl(id int64) *sharedACL {
	list := l.acls[id]
	if list == nil {
		list = l.tree.acls.acquire(wire.AppendACLs(nil, []wire.ACL{{Scheme: acl.World, ID: "anyone"}}))
		l.acls[id] = list
	}
	list.nodes++
	return list
}

func (l *loader) readExtension() error {
	const digestSize, zxidSize = 20, 8
	// The last zxid comes either at once or after a digest.
	if ahead := l.in.peek(zxidSize + sealSize + len(extensionMagic)); !bytes.HasSuffix(ahead, []byte(extensionMagic)) {
		l.in.next(digestSize + sealSize)
	}
	l.in.next(zxidSize + sealSize)
	if string(l.in.next(len(extensionMagic))) != extensionMagic {
		return errors.New("its session section is missing")
	}
	if version := l.in.int32(); version != extensionVersion {
		return fmt.Errorf("its session section has version %d, and this release reads only %d", version, extensionVersion)
	}
	l.tree.fuzzy = wire.NewDecoder(l.in.next(1)).Bool()
	for _, id := range l.sessions {
		session := l.tree.sessions[id]
		session.Attachment = wire.NewDecoder(l.in.next(8)).Int64()
		copy(session.verifier[:], l.in.next(len(session.verifier)))
		l.tree.sessions[id] = session
	}
	return l.in.checkSeal()
}

// sealedReader reads jute from a stream and checksums it in large pieces. It
// allocates for bytes that have arrived, never for a length that is only claimed.
type sealedReader struct {
	r     io.Reader
	sum   hash.Hash32 // covers all before buf
	buf   []byte
	pos   int
	short bool  // the input ended early or held a negative length
	err   error // from r
}

// peek returns the next n bytes, which hold until the next call, or nil.
func (s *sealedReader) peek(n int) []byte {
	for len(s.buf)-s.pos < n && !s.short {
		s.discardRead()
		s.buf = slices.Grow(s.buf, chunkBytes)
		got, err := s.r.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+got]
		if err != nil && !errors.Is(err, io.EOF) {
			s.err = err
		}
		s.short = err != nil && len(s.buf) < n
	}
	if s.short = s.short || n < 0; s.short {
		return nil
	}
	return s.buf[s.pos : s.pos+n]
}

func (s *sealedReader) discardRead() {
	if s.pos > 0 {
		s.sum.Write(s.buf[:s.pos])
		s.buf, s.pos = s.buf[:copy(s.buf, s.buf[s.pos:])], 0
	}
}

func (s *sealedReader) next(n int) []byte {
	b := s.peek(n)
	s.pos += len(b)
	return b
}

func (s *sealedReader) int32() int32 { return wire.NewDecoder(s.next(4)).Int32() }

func (s *sealedReader) buffer() []byte {
	if n := s.int32(); n != -1 {
		return s.next(int(n))
	}
	return nil
}

func (s *sealedReader) checkSeal() error {
	s.discardRead()
	want := int64(s.sum.Sum32())
	d := wire.NewDecoder(s.next(sealSize))
	switch {
	case s.short:
		return errors.New("it ends early")
	case d.Int64() != want || d.Text() != "/":
		return errors.New("its checksum does not match")
	}
	return nil
}
