//go:build bench

package journal_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"understudy/internal/ipc"
	"understudy/internal/qjournalpb"
	"understudy/test/cluster"
	"understudy/test/stock"
)

// TestScale times each endpoint and command on a day and a half's segments, and on the 10,000 that a NameNode
// retains at most.
func TestScale(t *testing.T) {
	stock.Exclusive(t)
	for _, segments := range []int{1000, 10_000} {
		t.Run(fmt.Sprint(segments), func(t *testing.T) {
			ours, theirs := timeEndpoints(t, cluster.Ours, segments), timeEndpoints(t, cluster.Stock, segments)
			var table stock.Table
			for _, f := range ours {
				if i := slices.IndexFunc(theirs, func(g figure) bool { return g.what == f.what }); i >= 0 {
					table.Lower(f.what, "ms", millis(f.took), millis(theirs[i].took), 0)
				} else {
					table.Row(f.what, fmt.Sprintf("%.2f ms", millis(f.took)), "", "", "")
				}
			}
			fmt.Printf("\n%d segments\n\n%s", segments, &table)
		})
	}
}

type figure struct {
	what string
	took time.Duration
}

func timeEndpoints(t *testing.T, impl cluster.Impl, segments int) (figures []figure) {
	c := cluster.New(t, cluster.Options{JournalNodes: impl.Times(2), Benchmark: true, Conf: map[string]string{"dfs.journalnode.enable.sync": "false"}})
	jn, empty := c.JournalNodes[0], c.JournalNodes[1]
	last := uint64(segments * opsPerSegment)
	layOut(t, jn, segments, last)
	measure := func(what string, times int, do func() error) {
		figures = append(figures, figure{what, stock.Median(timeEach(t, times, do))})
	}
	list := func(jn *cluster.JournalNode, since uint64, want int) func() error {
		client := ipc.NewClient(jn.RPC, qjournalpb.Protocol, ipc.ClientOptions{User: "bench"})
		t.Cleanup(client.Close)
		request := &qjournalpb.GetEditLogManifestRequest{Jid: &qjournalpb.JournalId{Identifier: new(cluster.Nameservice)}, SinceTxid: &since}
		return func() error {
			response, err := qjournalpb.GetEditLogManifest.Call(t.Context(), client, request)
			if got := len(response.GetManifest().GetSegments()); err == nil && got != want {
				err = fmt.Errorf("%d segments are listed, not %d", got, want)
			}
			return err
		}
	}
	get := func(path string) func() error {
		return func() error {
			response, err := http.Get("http://" + jn.HTTP + path)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
				err = fmt.Errorf("%s: %s", path, response.Status)
			}
			return err
		}
	}
	// until polls far more closely than the harness does.
	until := func(pause time.Duration, check func() error) func() error {
		return func() (err error) {
			for began := time.Now(); time.Since(began) < 5*stock.Patience; time.Sleep(pause) {
				if err = check(); err == nil {
					break
				}
			}
			return err
		}
	}

	jn.Launch()
	defer jn.Stop()
	measure("Start-up, to the first manifest", 1, until(time.Millisecond, list(jn, last-1, 1)))
	measure("Manifest of the last segment", scaled(100), list(jn, last-1, 1))
	measure("Manifest of all", scaled(100), list(jn, 1, segments))
	measure("/getJournal", scaled(100), get(fmt.Sprintf("/getJournal?jid=%s&segmentTxId=%d", cluster.Nameservice, last-1)))
	measure("/jmx", scaled(100), get("/jmx"))
	if impl == cluster.Ours {
		measure("/metrics", scaled(100), get("/metrics"))
		measure("/", scaled(100), get("/"))
		measure("journalnode dump", 3, func() error { return jn.Program("journalnode", "dump").Run() })
		layOut(t, empty, 0, last)
		empty.Conf["dfs.journalnode.enable.sync"], empty.Conf["dfs.journalnode.sync.interval"] = "true", "1"
		empty.Launch()
		defer empty.Stop()
		measure("Fetching them all from another member", 1, until(50*time.Millisecond, list(empty, 1, segments)))
	}
	return figures
}

// layOut writes a formatted journal of finalized segments.
func layOut(t *testing.T, jn *cluster.JournalNode, segments int, committed uint64) {
	dir := filepath.Join(jn.EditsDir, cluster.Nameservice, "current")
	stock.Check(t, os.MkdirAll(filepath.Join(dir, "paxos"), 0o700))
	stock.WriteFile(t, filepath.Join(dir, "VERSION"), fmt.Sprintf("namespaceID=1\nclusterID=bench\ncTime=0\nstorageType=JOURNAL_NODE\nlayoutVersion=%d\n", layout))
	stock.WriteFile(t, filepath.Join(dir, "committed-txid"), string(binary.BigEndian.AppendUint64(nil, committed)))
	header := binary.BigEndian.AppendUint64(nil, (1<<32+layout)<<32)
	for i := range uint64(segments) {
		first := i*opsPerSegment + 1
		name := fmt.Sprintf("edits_%019d-%019d", first, first+1)
		stock.WriteFile(t, filepath.Join(dir, name), string(slices.Concat(header, emptyOp(opStart, first), emptyOp(opEnd, first+1))))
	}
	settle()
}
