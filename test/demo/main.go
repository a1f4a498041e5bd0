// Command demo runs a kill -9 drill on a real cluster. With KEEP=1 in its
// environment it then leaves the cluster up until it is interrupted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

const settings = `zkfc:
  allow-drills: true
  drill-supervised: true
  drill-return-timeout: 5m
`

// exploring is set once an interrupt is the way to end the demo.
var exploring atomic.Bool

func main() {
	code := stock.Main(demo)
	if exploring.Load() && code == 130 {
		code = 0
	}
	os.Exit(code)
}

func heading(format string, args ...any) { fmt.Printf("\n== "+format+"\n", args...) }

func demo(t stock.T) {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	t.Cleanup(func() { fmt.Println("\nEvery process has ended, and the cluster's files are gone.") })

	heading("Starting HDFS: Hadoop's NameNodes and DataNode, and Understudy for the rest")
	options := cluster.Stack(cluster.Ours, 2)
	options.DataNode = true
	options.Conf = map[string]string{"dfs.ha.tail-edits.in-progress": "true", "dfs.ha.tail-edits.period": "100ms"}
	c := cluster.New(t, options)
	for _, z := range c.Controllers {
		stock.WriteFile(t, filepath.Join(z.ConfDir(), "understudy.yaml"), settings)
	}
	c.Start()
	stock.Eventually(t, stock.Patience, "the drill's gates to open", func() error {
		if result := stock.Run(t, c.HAAdmin(cluster.Ours, "-drill", "-dryRun")); result.ExitCode != 0 {
			return fmt.Errorf("\n%s%s", result.Stdout, result.Stderr)
		}
		return nil
	})

	show(interrupted, t, c, "-status")
	show(interrupted, t, c, "-drill")
	show(interrupted, t, c, "-getAllServiceState")
	if keep := os.Getenv("KEEP"); keep == "" || keep == "0" {
		fmt.Println("\n`make demo KEEP=1` leaves the cluster and its status page up, to explore.")
		return
	}

	const downtime = 10 * time.Second
	heading("The cluster is yours until Ctrl-C")
	for _, z := range c.Controllers {
		t.Logf("%s's controller has its page at http://%s/", z.NameNode.Name, z.HTTP)
	}
	fmt.Printf(`
  In another terminal (whatever you kill is restarted after %v):

    export HADOOP_CONF_DIR=%s PATH=%s:$PATH
    haadmin -status -watch
    haadmin -drill -dryRun
    haadmin -drill -graceful
    haadmin -history
    kill -9 %d    # %s, the active NameNode
    kill -9 %d    # a JournalNode

  The logs are in %s
`, downtime, c.ConfDir(), filepath.Dir(stock.Binary(t, "haadmin")), c.AwaitActive().PID(), c.AwaitActive().Name, c.JournalNodes[0].PID(), filepath.Join(c.Dir, "logs"))
	exploring.Store(true)
	supervise(interrupted, c, downtime, func() bool { return true })
}

// show runs haadmin, and passes on what it prints as it comes.
func show(ctx context.Context, t stock.T, c *cluster.Cluster, command string) {
	heading("haadmin %s", command)
	haadmin := stock.Start(t, "haadmin", filepath.Join(c.Dir, "logs", "haadmin"+command+".log"), c.HAAdmin(cluster.Ours, command))
	shown := 0
	supervise(ctx, c, time.Second, func() bool {
		running := haadmin.Running()
		for line := range strings.Lines(haadmin.Log()[shown:]) {
			if strings.HasSuffix(line, "\n") {
				shown += len(line)
				t.Logf("%s", strings.TrimRight(line, " \n"))
			}
		}
		return running
	})
	if code := haadmin.ExitCode(); code != 0 {
		t.Fatalf("haadmin %s exited with %d", command, code)
	}
}

// supervise plays systemd's part for as long as going says: it restarts what has been down for a while.
func supervise(ctx context.Context, c *cluster.Cluster, downtime time.Duration, going func() bool) {
	for whole := time.Now(); ctx.Err() == nil && going(); time.Sleep(50 * time.Millisecond) {
		if allRunning(c) {
			whole = time.Now()
		} else if time.Since(whole) > downtime {
			c.LaunchMissing()
			if !c.DataNode.Running() {
				c.DataNode.Launch()
			}
			whole = time.Now()
		}
	}
}

func allRunning(c *cluster.Cluster) bool {
	all := c.DataNode.Running()
	for _, z := range c.Controllers {
		all = all && z.Running() && z.NameNode.Running()
	}
	for _, jn := range c.JournalNodes {
		all = all && jn.Running()
	}
	for _, member := range c.ZooKeeper.Members {
		all = all && member.Running()
	}
	return all
}
