package journal_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

// segment is a finalized edit log file.
type segment struct {
	first, last int64
}

func journalDir(jn *cluster.JournalNode, name string) string {
	return filepath.Join(jn.EditsDir, cluster.Nameservice, name)
}

func (s segment) path(jn *cluster.JournalNode) string {
	return filepath.Join(journalDir(jn, "current"), fmt.Sprintf("edits_%019d-%019d", s.first, s.last))
}

// finalized lists a JournalNode's finalized segments in order.
func finalized(t *testing.T, jn *cluster.JournalNode) []segment {
	t.Helper()
	entries, err := os.ReadDir(journalDir(jn, "current"))
	stock.Check(t, err)
	var segments []segment
	for _, entry := range entries {
		var s segment
		if _, err := fmt.Sscanf(entry.Name(), "edits_%d-%d", &s.first, &s.last); err == nil && filepath.Base(s.path(jn)) == entry.Name() {
			segments = append(segments, s)
		}
	}
	return segments
}

// ops returns the file up to its last op, having checked each txid and checksum.
// It shares no code with the JournalNode.
func (s segment) ops(t *testing.T, jn *cluster.JournalNode) []byte {
	t.Helper()
	const headerBytes, smallestOp = 8, 17
	file, err := os.ReadFile(s.path(jn))
	stock.Check(t, err)
	end := headerBytes
	for txid := s.first; txid <= s.last; txid++ {
		if len(file) < end+smallestOp {
			t.Fatalf("%s ends before txid %d", s.path(jn), txid)
		}
		op := file[end:]
		summed := int(binary.BigEndian.Uint32(op[1:])) + 1
		if len(op) < summed+4 || int64(binary.BigEndian.Uint64(op[5:])) != txid || crc32.ChecksumIEEE(op[:summed]) != binary.BigEndian.Uint32(op[summed:]) {
			t.Fatalf("%s is damaged at txid %d", s.path(jn), txid)
		}
		end += summed + 4
	}
	return file[:end]
}

func wantSameOps(t *testing.T, s segment, a, b *cluster.JournalNode) {
	t.Helper()
	if !bytes.Equal(s.ops(t, a), s.ops(t, b)) {
		t.Fatalf("%s and %s differ", s.path(a), s.path(b))
	}
}

// awaitWholeHistory waits until the syncers have given every JournalNode every
// segment since txid 1, and checks that the copies agree.
func awaitWholeHistory(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	var all []segment
	for _, jn := range c.JournalNodes {
		all = append(all, finalized(t, jn)...)
	}
	slices.SortFunc(all, func(a, b segment) int { return cmp.Compare(a.first, b.first) })
	next := int64(1)
	for _, s := range slices.Compact(all) {
		if s.first != next {
			t.Fatalf("segment %v where txid %d is due", s, next)
		}
		next = s.last + 1
		for _, jn := range c.JournalNodes {
			jn.Await(fmt.Sprint("to fetch segment ", s), func() error {
				_, err := os.Stat(s.path(jn))
				return err
			})
			wantSameOps(t, s, c.JournalNodes[0], jn)
		}
	}
	if next == 1 {
		t.Fatal("no segment was finalized")
	}
}

// wantReadable has `hdfs oev` read a segment, and expects each of its txids.
func wantReadable(t *testing.T, c *cluster.Cluster, jn *cluster.JournalNode, s segment) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "edits.xml")
	stock.MustRun(t, c.Java("org.apache.hadoop.hdfs.tools.offlineEditsViewer.OfflineEditsViewer", "-i", s.path(jn), "-o", out))
	text, err := os.ReadFile(out)
	stock.Check(t, err)
	var edits struct {
		TxIDs []int64 `xml:"RECORD>DATA>TXID"`
	}
	stock.Check(t, xml.Unmarshal(text, &edits))
	// A recovered copy may go on past its end.
	if n := s.last - s.first + 1; int64(len(edits.TxIDs)) < n || edits.TxIDs[0] != s.first || edits.TxIDs[n-1] != s.last {
		t.Fatalf("oev finds txids %v in %s", edits.TxIDs, s.path(jn))
	}
}

func newest(t *testing.T, jn *cluster.JournalNode) segment {
	t.Helper()
	segments := finalized(t, jn)
	if len(segments) == 0 {
		t.Fatalf("%s has no finalized segment", jn.Name)
	}
	return segments[len(segments)-1]
}
