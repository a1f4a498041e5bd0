// Package journal_test puts our JournalNodes under real NameNodes.
package journal_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

var control = flag.Bool("control", false, "run Hadoop's JournalNodes in place of ours, to tell a fault of ours from a fault of the test")

// ours is the implementation under test.
func ours() cluster.Impl {
	if *control {
		return cluster.Stock
	}
	return cluster.Ours
}

// settings make a standby follow closely, with in-progress tailing on or off.
func settings(tailing bool) map[string]string {
	return map[string]string{
		"dfs.ha.tail-edits.in-progress": fmt.Sprint(tailing),
		"dfs.ha.tail-edits.period":      "200ms",
		// Segments end only when a test says so.
		"dfs.ha.log-roll.period":        "-1",
		"dfs.journalnode.sync.interval": "300",
		// Calls to a dead JournalNode fail at once, and so do not queue up.
		"ipc.client.connect.max.retries": "0",
	}
}

// step runs one part of a story, whose later parts depend on it.
func step(t *testing.T, name string, run func()) {
	t.Helper()
	start := time.Now()
	t.Log("step:", name)
	run()
	t.Logf("took %v", time.Since(start).Round(100*time.Millisecond))
}

func dfsadmin(t *testing.T, c *cluster.Cluster, args ...string) string {
	t.Helper()
	return stock.MustRun(t, c.Java("org.apache.hadoop.hdfs.tools.DFSAdmin", args...))
}

// journalBean is the part of a JournalNode's /jmx that tests read.
type journalBean struct {
	TxnsServedViaRPC int64 `json:"TxnsServedViaRpc"`
}

func bean(jn *cluster.JournalNode) (journalBean, error) {
	client := http.Client{Timeout: stock.Patience}
	resp, err := client.Get("http://" + jn.HTTP + "/jmx?qry=Hadoop:service=JournalNode,name=Journal-" + cluster.Nameservice)
	if err != nil {
		return journalBean{}, err
	}
	defer resp.Body.Close()
	var page struct{ Beans []journalBean }
	if err := json.NewDecoder(resp.Body).Decode(&page); err != nil {
		return journalBean{}, err
	}
	if len(page.Beans) != 1 {
		return journalBean{}, fmt.Errorf("%d beans", len(page.Beans))
	}
	return page.Beans[0], nil
}

// failOver kills the active of two NameNodes, calls meanwhile, and promotes the
// other. Once no acknowledged write proves lost, it returns the dead one.
func failOver(c *cluster.Cluster, load *cluster.Load, meanwhile func()) *cluster.NameNode {
	old, next := c.NameNodes[0], c.NameNodes[1]
	if c.AwaitActive() == next {
		old, next = next, old
	}
	old.Kill()
	meanwhile()
	next.Transition(cluster.Active)
	load.AwaitWrites(20)
	load.Verify()
	return old
}
