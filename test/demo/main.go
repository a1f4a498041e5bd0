// Command demo kills the active NameNode of a real cluster, and shows what follows.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

func main() { os.Exit(stock.Main(demo)) }

func heading(format string, args ...any) { fmt.Printf("\n== "+format+"\n", args...) }

func demo(t stock.T) {
	t.Cleanup(func() { fmt.Println("  every process has ended, and the cluster's files are gone") })
	heading("Starting HDFS: Hadoop's NameNodes and DataNode, and Understudy for the rest")
	options := cluster.Stack(cluster.Ours, 2)
	options.DataNode = true
	c := cluster.New(t, options)
	for _, z := range c.Controllers {
		z.Flags = []string{"--log-format", "json"}
	}
	c.Start()
	showStates(t, c)

	heading("Writing directories and files")
	load := c.StartLoad()
	load.AwaitWrites(200)
	t.Logf("%d writes acknowledged, and more coming", len(load.Acked()))

	old, next := c.Pair()
	heading("kill -9 %d   # %s, the active NameNode", old.NameNode.PID(), old.NameNode.Name)
	killed := time.Now()
	old.NameNode.Signal(syscall.SIGKILL)
	served := next.NameNode.AwaitFirstWrite(stock.Patience)
	load.AwaitWrites(100)
	showTimeline(t, c, killed, entry{At: served, Who: "client", Message: next.NameNode.Name + " serves a write"})
	showStates(t, c)

	heading("Reading everything back from %s", next.NameNode.Name)
	load.Stop()
	before := slices.IndexFunc(load.Acked(), func(ack cluster.Ack) bool { return ack.By == next.NameNode })
	t.Logf("all %d acknowledged writes are there, %d of them from before the kill", load.Verify(), before)
	t.Logf("writes were served again after %v", served.Sub(killed).Round(time.Millisecond))
	heading("Cleaning up")
}

func showStates(t stock.T, c *cluster.Cluster) {
	heading("haadmin -getAllServiceState")
	for line := range strings.Lines(stock.MustRun(t, c.HAAdmin(cluster.Ours, "-getAllServiceState"))) {
		t.Logf("%s", strings.TrimSpace(line))
	}
}

// entry is a line of a controller's log.
type entry struct {
	At      time.Time `json:"ts"`
	Who     string    `json:"-"`
	Message string    `json:"msg"`
	Phases  []string  `json:"phases"`
}

func showTimeline(t stock.T, c *cluster.Cluster, since time.Time, entries ...entry) {
	for _, z := range c.Controllers {
		for line := range strings.Lines(z.Log()) {
			e := entry{Who: z.Name}
			if json.Unmarshal([]byte(line), &e) == nil && e.At.After(since) {
				entries = append(entries, e)
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.At.Compare(b.At) })
	for _, e := range entries {
		t.Logf("%+7.1f ms  %-8s  %s", e.At.Sub(since).Seconds()*1000, e.Who, e.Message)
		for _, phase := range e.Phases {
			t.Logf("%24s%s", "", phase)
		}
	}
}
