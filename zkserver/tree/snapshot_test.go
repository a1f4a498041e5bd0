package tree

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

func TestSnapshotsArePointInTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLeader(t, testOptions)
		taken := map[*Snapshot]string{}
		for _, r := range anyRequests.Draw(t, "requests") {
			l.now += 20
			if l.commit(r); rapid.IntRange(0, 15).Draw(t, "snapshot") == 15 {
				s := l.tree.Snapshot()
				s.OmitDigest = rapid.Bool().Draw(t, "no digest")
				taken[s] = describe(l.tree)
			}
		}
		for s, want := range taken {
			restored := load(t, save(t, s), s.Zxid())
			sameTree(t, restored, want)
			for _, txn := range l.log[s.Zxid():] {
				mustApply(t, restored, txn)
			}
			sameTree(t, restored, describe(l.tree))
		}
	})
}

func TestWritesGoOnWhileASnapshotIsWritten(t *testing.T) {
	const nodes = 3000
	l := newLeader(t, Options{})
	for i := range nodes {
		l.expect(wire.OK, create(fmt.Sprint("/", i), strings.Repeat("a", 500), 0))
	}
	want, s := describe(l.tree), l.tree.Snapshot()
	from, to := io.Pipe()
	go func() {
		_, err := s.WriteTo(to)
		to.CloseWithError(errors.Join(err, s.Close()))
	}()
	// The writer is blocked on the pipe, or racing us, while every node changes.
	var file bytes.Buffer
	for i := range nodes {
		path := fmt.Sprint("/", i*7%nodes)
		l.expect(wire.OK, set(path, strings.Repeat("b", 500), -1))
		if i%4 != 0 {
			l.expect(wire.OK, remove(path, -1))
		}
		if _, err := io.CopyN(&file, from, 400); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := io.Copy(&file, from); err != nil {
		t.Fatal(err)
	}
	sameTree(t, load(t, file.Bytes(), s.Zxid()), want)
}

// javaSnapshot walks the tree as Java does, calling between before each step.
func javaSnapshot(tree *Tree, between func()) []byte {
	b := wire.AppendInt64(wire.AppendInt32([]byte(snapshotMagic), snapshotVersion), -1)
	between()
	b = wire.AppendInt32(b, int32(len(tree.sessions)))
	for id, s := range tree.sessions {
		b = wire.AppendInt32(wire.AppendInt64(b, id), s.TimeoutMillis)
	}
	between()
	b = wire.AppendInt32(b, int32(len(tree.acls.byEncoding)-1))
	for _, list := range tree.acls.byEncoding {
		if list.id != openACLID {
			b = append(wire.AppendInt64(b, list.id), list.Encoded()...)
		}
	}
	var walk func(path string)
	walk = func(path string) {
		between()
		if n := tree.Get([]byte(path)); n != nil {
			b = n.appendStored(b)
			for _, name := range wire.NewDecoder(n.AppendChildren(nil)).Strings() {
				walk(strings.TrimSuffix(path, "/") + "/" + name)
			}
		}
	}
	walk("/")
	b = wire.AppendString(b, "/")
	return wire.AppendString(wire.AppendInt64(b, int64(adler32.Checksum(b))), "/")
}

// asJavaLogs rewrites a session's transaction in Java's form: no verifier, the
// nodes that a close deletes, and a digest.
func asJavaLogs(txn []byte, result *Result) []byte {
	b := result.Append(nil)
	switch result.Op {
	case wire.OpCreateSession:
		b = append(b, txn[len(b):len(b)+4]...)
	case wire.OpCloseSession:
		var paths []string
		for _, event := range result.Events {
			if event.Type == wire.NodeDeleted {
				paths = append(paths, event.Path)
			}
		}
		b = wire.AppendStrings(b, paths)
	default:
		b = slices.Clone(txn)
	}
	return wire.AppendInt64(wire.AppendInt32(b, 2), 12345)
}

func TestReplayRepairsAFuzzySnapshot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLeader(t, testOptions)
		requests := anyRequests.Draw(t, "requests")
		var log [][]byte
		run := func(most int) {
			for range min(rapid.IntRange(0, most).Draw(t, "writes"), len(requests)) {
				l.now += 20
				if result := l.commit(requests[0]); result != nil {
					log = append(log, asJavaLogs(l.log[len(l.log)-1], result))
				}
				requests = requests[1:]
			}
		}
		run(30)
		zxid := l.tree.zxid
		log = nil
		restored := load(t, javaSnapshot(l.tree, func() { run(8) }), zxid)
		for _, txn := range log {
			// Our own snapshot of a half-repaired tree must carry on just the same.
			if mustApply(t, restored, txn); rapid.IntRange(0, 20).Draw(t, "restart") == 20 {
				restored = load(t, save(t, restored.Snapshot()), restored.zxid)
			}
		}
		sameTree(t, restored, describe(l.tree))
	})
}

func TestANodeWhoseACLIsLostIsClosed(t *testing.T) {
	l := newLeader(t, Options{})
	steps := 0
	restored := load(t, javaSnapshot(l.tree, func() {
		if steps++; steps == 3 {
			l.expect(wire.OK, create("/late", "", 0, anyone(wire.PermRead|wire.PermWrite)))
		}
	}), 1)
	if restored.Get([]byte("/late")).ACL().Allows(acl.Identities{}, wire.PermAll) {
		t.Error("the node is open")
	}
}

func TestPasswords(t *testing.T) {
	l := newLeader(t, Options{})
	file := save(t, l.tree.Snapshot())
	ours, _ := load(t, file, 1).Session(me)
	imported, _ := load(t, javaSnapshot(l.tree, func() {}), 1).Session(me)
	// new java.util.Random(0x0100000000000001L ^ 0xB3415C00L).nextBytes(new byte[16])
	derived, _ := hex.DecodeString("054cc74a37327db215e702e20c73f005")
	if !ours.Accepts([]byte("secret")) || ours.Accepts(derived) || ours.Attachment != 1 || bytes.Contains(file, []byte("secret")) {
		t.Errorf("our session came back as %+v", ours)
	}
	if !imported.Accepts(derived) || imported.Accepts([]byte("secret")) {
		t.Error("a session from Java must take Java's password, and no other")
	}
}

func TestLoadNoticesEveryDamagedByte(t *testing.T) {
	l := newLeader(t, Options{})
	l.expect(wire.OK, create("/a", "data", wire.Ephemeral, anyone(3)))
	for _, file := range [][]byte{save(t, l.tree.Snapshot()), javaSnapshot(l.tree, func() {})} {
		for i := range file {
			flipped := slices.Clone(file)
			flipped[i] ^= 0x41
			for _, damaged := range [][]byte{flipped, file[:i]} {
				if _, err := Load(bytes.NewReader(damaged), 2); !errors.Is(err, ErrCorrupt) {
					t.Fatalf("damage at byte %d of %d gave %v", i, len(file), err)
				}
			}
		}
		if _, err := Load(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(file))), 2); err != nil {
			t.Error(err)
		}
		failing := io.MultiReader(bytes.NewReader(file[:100]), iotest.ErrReader(io.ErrClosedPipe))
		if _, err := Load(failing, 2); !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrCorrupt) {
			t.Errorf("a failed read gave %v", err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	l := newLeader(f, testOptions)
	for _, r := range anyRequests.Example(2) {
		l.commit(r)
	}
	file := javaSnapshot(l.tree, func() {})
	f.Add(file[:len(file)-sealSize])
	f.Add(save(f, l.tree.Snapshot()))
	f.Fuzz(func(t *testing.T, body []byte) {
		// Seal it, or the fuzzer would never get past the checksum.
		file := wire.AppendString(wire.AppendInt64(slices.Clip(body), int64(adler32.Checksum(body))), "/")
		if tree, err := Load(bytes.NewReader(file), 1); err == nil {
			sameTree(t, load(t, save(t, tree.Snapshot()), 1), describe(tree))
		}
	})
}

func BenchmarkLoadMillion(b *testing.B) {
	l := newLeader(b, Options{})
	for i := range 1000 {
		l.expect(wire.OK, create(fmt.Sprint("/parent-", i), "", 0))
	}
	for i := range 1_000_000 {
		l.commit(create(fmt.Sprint("/parent-", i%1000, "/child-", i), strings.Repeat("x", 100), 0))
	}
	file := save(b, l.tree.Snapshot())
	l = nil
	for b.Loop() {
		load(b, file, 1)
	}
}
