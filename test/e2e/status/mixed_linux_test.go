package status_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/test/cluster"
	"understudy/test/ensemble"
	"understudy/test/sshd"
	"understudy/test/stock"
	"understudy/zkfc/status"
)

func TestAmongJavaParts(t *testing.T) {
	stock.Binary(t, "haadmin")
	ssh := sshd.Start(t, sshd.Options{})
	ran := filepath.Join(t.TempDir(), "ran")
	c := cluster.Start(t, cluster.Options{
		Controllers:  []cluster.Impl{cluster.Ours, cluster.Stock},
		JournalNodes: []cluster.Impl{cluster.Stock, cluster.Ours, cluster.Ours},
		ZooKeeper:    ensemble.Options{Kind: ensemble.Stock, Voters: 3},
		Conf: map[string]string{
			"dfs.ha.fencing.methods":               ssh.Method() + "\nshell(touch " + ran + ")",
			"dfs.ha.fencing.ssh.private-key-files": ssh.KeyFile, quietJournal: "3600",
		},
	})
	o := operator{T: t, c: c}
	java, ours := c.JournalNodes[0], c.JournalNodes[1]

	o.scenario("healthy", func(o operator) {
		s := o.whole()
		expect(o, "nn1's controller", s.Controllers[0].Maker, status.Ours)
		expect(o, "nn2's controller", s.Controllers[1].Maker, status.Java)
		expect(o, "the first JournalNode", s.JournalNodes[0].Maker, status.Java)
		expect(o, "its version", s.JournalNodes[0].Version, stock.HadoopVersion())
		expect(o, "its writing", s.JournalNodes[0].Writing, status.Yes)
		expect(o, "ZooKeeper's version", s.Ensemble[0].Version, stock.ZooKeeperVersion)
		expect(o, "the number of voters", s.Election.Voters, 3)
		o.sees("-status", fine, "YES", "java")
	})

	o.scenario("check", func(o operator) {
		o.sees("-check", fine, "nn1's controller could fence nn2 by sshfence", "nn2's controller is Java's", "could fence nn1 by sshfence",
			"a shell method is never rehearsed", "is Java's, which does not tell its free space")
		if _, err := os.Stat(ran); !errors.Is(err, fs.ErrNotExist) {
			o.Errorf("the shell fencer ran: %v", err)
		}
		stranger := sshd.NewKey(o, filepath.Join(o.TempDir(), "stranger"), "-t", "ed25519")
		o.sees("-D dfs.ha.fencing.ssh.private-key-files="+stranger+" -check", warnings, "WARNING [fencing-broken] this host")
	})

	o.scenario("polling is quiet", func(o operator) {
		const surveys = 12
		peers := []*stock.Process{c.NameNodes[0].Process, c.NameNodes[1].Process, java.Process, c.Controllers[1].Process, c.ZooKeeper.Members[0].Process}
		for _, user := range []operator{o, o.as("visitor")} {
			watch := user.watch("-json", "-timeout", "30s")
			awaitCount(watch, "\n", 1)
			before := make([]int, len(peers))
			for i, peer := range peers {
				before[i] = len(peer.Log())
			}
			awaitCount(watch, "\n", 1+surveys)
			expect(o, "the exit code of -watch", watch.Stop(), fine)
			for i, peer := range peers {
				if logged := peer.Log()[before[i]:]; strings.Count(logged, "\n") > surveys/2 {
					o.Errorf("during %d surveys %s logged:\n%s", surveys, peer.Name, logged)
				}
			}
		}
	})

	o.scenario("Java's JournalNode restarts", func(o operator) {
		java.Kill()
		java.Start()
		if r := stock.Run(o, o.command("-okToStop", ours.RPC)); r.ExitCode == fine {
			o.Errorf("just after the restart:\n%s", r.Stdout)
		}
		o.finds("-status", warnings, status.JournalNodeLagging)
		o.sees("-okToStop "+ours.RPC, no, java.RPC+" is not in the current segment")
		cluster.Contains(o, stock.MustRun(o, o.command("-okToStop", ours.RPC, "-rollEdits", "-wait", "1m")), "Rolled the edits", "YES")
		ours.Stop()
		defer ours.Start()
		stock.Check(o, c.NameNodes[0].Write())
	})

	o.scenario("Java's controller stops", func(o operator) {
		watch := o.watch()
		awaitCount(watch, "YES", 1)
		c.Controllers[1].Kill()
		awaitCount(watch, "NO [controller-down]", 1)
	})
}
