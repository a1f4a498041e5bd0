package tree

import (
	"bytes"
	"os"
	"testing"

	"understudy/zkserver/wire"
)

// testdata/snapshot-v1 stands for users' files. Every later release must load
// it, so a new format gets a new file beside it.
func TestSnapshotFormatVersion1(t *testing.T) {
	l := newLeader(t, testOptions)
	for mode := range wire.PersistentSequentialTTL + 1 {
		l.expect(wire.OK, create("/"+string('a'+rune(mode)), "data", mode, anyone(wire.Perm(25+mode))))
	}
	file, err := os.ReadFile("testdata/snapshot-v1")
	if err != nil {
		t.Fatal(err)
	}
	stored := load(t, file, l.tree.zxid)
	sameTree(t, stored, describe(l.tree))
	if session, _ := stored.Session(me); !session.Accepts([]byte("secret")) {
		t.Error("the session lost its password")
	}
	if !bytes.Equal(save(t, l.tree.Snapshot()), file) {
		t.Error("the format has changed without a new version")
	}
}
