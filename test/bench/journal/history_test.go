//go:build bench

package journal_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"understudy/internal/ipc"
	"understudy/internal/qjournalpb"
	"understudy/test/cluster"
	"understudy/test/stock"
)

const (
	layout         = -67
	opStart, opEnd = 24, 23
	opsPerSegment  = 2
)

// TestHistory rolls and purges through years' worth of segments. Hadoop's
// JournalNode sits it out: it lists the whole directory at every roll.
func TestHistory(t *testing.T) {
	const segmentsPerPurging = 100
	retained, purged := scaled(10_000), scaled(100_000)
	c := cluster.New(t, cluster.Options{JournalNodes: cluster.Ours.Times(1), Benchmark: true})
	c.StartJournalNodes()
	jn := c.JournalNodes[0]
	client := ipc.NewClient(jn.RPC, qjournalpb.Protocol, ipc.ClientOptions{User: "bench"})
	defer client.Close()

	jid := &qjournalpb.JournalId{Identifier: new(cluster.Nameservice)}
	namespace := &qjournalpb.NamespaceInfo{
		BuildVersion: new(""), Unused: new(uint32), BlockPoolId: new("BP-bench"), SoftwareVersion: new(""),
		Storage: &qjournalpb.StorageInfo{Layout: new(uint32(1<<32 + layout)), NamespaceId: new(uint32(1)), ClusterId: new("bench"), Ctime: new(uint64)},
	}
	call(t, client, qjournalpb.Format, &qjournalpb.FormatRequest{Jid: jid, Namespace: namespace})
	call(t, client, qjournalpb.NewEpoch, &qjournalpb.NewEpochRequest{Jid: jid, Namespace: namespace, Epoch: new(uint64(1))})
	var serial, committed uint64
	info := func() *qjournalpb.RequestInfo {
		serial++
		return &qjournalpb.RequestInfo{Jid: jid, Epoch: new(uint64(1)), Serial: new(serial), CommittedTxid: new(committed)}
	}

	var table stock.Table
	var rolls []time.Duration
	for n := 1; n <= retained+purged; n++ {
		start, first, last := time.Now(), committed+1, committed+opsPerSegment
		call(t, client, qjournalpb.StartLogSegment, &qjournalpb.StartLogSegmentRequest{Info: info(), Txid: &first, Layout: new(int32(layout))})
		call(t, client, qjournalpb.Journal, &qjournalpb.JournalRequest{
			Info: info(), SegmentTxid: &first, FirstTxid: &first, Count: new(uint32(opsPerSegment)),
			Records: append(emptyOp(opStart, first), emptyOp(opEnd, last)...),
		})
		committed = last
		call(t, client, qjournalpb.FinalizeLogSegment, &qjournalpb.FinalizeLogSegmentRequest{Info: info(), StartTxid: &first, EndTxid: &last})
		rolls = append(rolls, time.Since(start))
		if n > retained && n%segmentsPerPurging == 0 {
			call(t, client, qjournalpb.PurgeLogs, &qjournalpb.PurgeLogsRequest{Info: info(), MinTxidToKeep: new(uint64((n-retained)*opsPerSegment + 1))})
		}
		if n >= retained && (n-retained)%(purged/5) == 0 {
			mb := jn.ResidentMB()
			verdict := map[bool]string{true: "met", false: "MISSED"}[mb < 30]
			table.Row(fmt.Sprintf("Resident with %d purged (a roll takes %.2f ms)", n-retained, millis(stock.Median(rolls))),
				fmt.Sprintf("%.1f MB", mb), "", "", "under 30 MB: "+verdict)
			rolls = nil
		}
	}
	stock.Eventually(t, stock.Patience, "the last purge", func() error {
		files, _ := filepath.Glob(filepath.Join(jn.EditsDir, cluster.Nameservice, "current", "edits_*"))
		if len(files) != retained {
			return fmt.Errorf("%d segments are left, not %d", len(files), retained)
		}
		return nil
	})
	fmt.Printf("\n%d segments retained\n\n%s", retained, &table)
}

func call[Req, Resp proto.Message](t *testing.T, client *ipc.Client, method ipc.Method[Req, Resp], req Req) {
	t.Helper()
	_, err := method.Call(t.Context(), client, req)
	stock.Check(t, err)
}

func emptyOp(opcode byte, txid uint64) []byte {
	op := binary.BigEndian.AppendUint64([]byte{opcode, 0, 0, 0, 12}, txid)
	return binary.BigEndian.AppendUint32(op, crc32.ChecksumIEEE(op))
}
