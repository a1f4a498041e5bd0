package status_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"understudy/test/cluster"
	"understudy/test/sshd"
	"understudy/test/stock"
	"understudy/zkfc/check"
	"understudy/zkfc/status"
)

// quietJournal keeps the standby from rolling the edits by itself, which would mend what a scenario has broken.
const quietJournal = "dfs.ha.log-roll.period"

func TestOurStack(t *testing.T) {
	stock.Binary(t, "haadmin")
	ssh := sshd.Start(t, sshd.Options{})
	key := filepath.Join(t.TempDir(), "key")
	ssh.Authorize(t, sshd.NewKey(t, key, "-t", "ed25519"))
	stranger := sshd.NewKey(t, filepath.Join(t.TempDir(), "stranger"), "-t", "ed25519")
	options := cluster.Stack(cluster.Ours, 2)
	options.Conf = map[string]string{
		"dfs.ha.fencing.methods": ssh.Method(), "dfs.ha.fencing.ssh.private-key-files": key,
		"ha.zookeeper.session-timeout.ms": "4000", quietJournal: "3600",
	}
	c := cluster.New(t, options)
	c.NameNodes[1].JVMFlags = append(c.NameNodes[1].JVMFlags, status.KeepTicketsFlag)
	c.Start()
	o := operator{T: t, c: c}
	nn1, nn2, jn, zk := c.NameNodes[0], c.NameNodes[1], c.JournalNodes, c.ZooKeeper.Members

	o.scenario("healthy", func(o operator) {
		s := o.whole()
		expect(o, "the lock's holder", s.Election.Holder, "nn1")
		expect(o, "the breadcrumb", s.Election.Breadcrumb, "nn1")
		expect(o, "the number of voters", s.Election.Voters, 3)
		expect(o, "the standby's lag", *s.NameNodes[1].Lag, *s.NameNodes[0].TxID-*s.NameNodes[1].TxID)
		for i := range 3 {
			expect(o, "a JournalNode's writing", s.JournalNodes[i].Writing, status.Yes)
			expect(o, "a JournalNode's epoch", s.JournalNodes[i].Epoch, 1)
			expect(o, "a JournalNode's maker", s.JournalNodes[i].Maker, status.Ours)
			expect(o, "a member's maker", s.Ensemble[i].Maker, status.Ours)
		}
		o.sees("-status", fine, "fail over now? YES", "nn2 can take over from nn1", "holds the lock", "leader")
	})

	o.scenario("check", func(o operator) {
		o.sees("-check", fine, "nn2's controller could fence nn1 by sshfence", "nn1's last checkpoint", "GiB free",
			"has the ACL world:anyone:rwcda", "[slow-promotion]", "<name>dfs.ha.tail-edits.in-progress</name>")
		expect(o, "nn1's running after the rehearsal", nn1.Running(), true)
		for i, nn := range o.finds("-check", fine).NameNodes {
			expect(o, nn.ID+"'s keeping of tickets", nn.Detail.KeepsTickets, i == 1)
		}
		o.sees("-D dfs.namenode.checkpoint.txns=1 -D dfs.namenode.checkpoint.period=1 -check", warnings, "[checkpoint-stale]")
		o.sees("-D ha.zookeeper.acl=ip:127.0.0.1:rwcda -check", warnings, "[znode-acl-differs]", "ip:127.0.0.1:rwcda")

		mends := filepath.Join(o.TempDir(), "mends.xml")
		stock.WriteFile(o, mends, "<configuration>\n"+o.sees("-check -xml", fine, "<property>")+"</configuration>\n")
		if out := o.sees("-conf "+mends+" -check", fine, "none slows a failover"); strings.Contains(out, "[slow-") {
			o.Error("the XML did not clear its findings")
		}
	})

	o.scenario("a user who is no administrator", func(o operator) {
		o = o.as("visitor")
		o.sees("-status", fine, "YES", "[partial-view]", "into nn1's controller")
		if s := o.finds("-status", fine); s.NameNodes[1].Lag == nil {
			o.Error("the standby's lag is not known")
		}
		o.finds("-check", cannotTell, check.NotChecked, check.NotChecked)
	})

	o.scenario("a bad SSH key", func(o operator) {
		defer o.finds("-check", fine)
		defer o.replace(key, stranger)()
		o.finds("-check", no, status.FencingBroken, status.FencingBroken)
		o.sees("-status", no, "NO [fencing-broken]", "nn2's controller could not fence nn1 by sshfence", "unable to authenticate")
	})

	o.scenario("a standby in safe mode", func(o operator) {
		o.whole()
		text, lines := o.watch(), o.watch("-json")
		awaitCount(text, "YES", 1)
		awaitCount(lines, `{"canFailOver":"yes"`, 3)
		o.dfsadmin(nn2, "setSafeMode", enterSafeMode)
		defer o.dfsadmin(nn2, "setSafeMode", leaveSafeMode)
		o.finds("-status", no, status.StandbySafeMode)
		o.sees("-status", no, "NO [standby-safe-mode]", "nn2 is in safe mode", "turned on manually")

		awaitCount(text, "NO [standby-safe-mode]", 1)
		awaitCount(lines, `{"canFailOver":"no"`, 3)
		if frames, surveys := strings.Count(text.Log(), "fail over now?"), strings.Count(lines.Log(), "\n"); frames >= surveys {
			o.Errorf("-watch printed %d frames in %d surveys, and not just the changes", frames, surveys)
		}
		expect(o, "the exit code of -watch", lines.Stop(), no)
	})

	o.scenario("an active in safe mode", func(o operator) {
		o.dfsadmin(nn1, "setSafeMode", enterSafeMode)
		defer o.dfsadmin(nn1, "setSafeMode", leaveSafeMode)
		o.finds("-status", warnings, status.ActiveSafeMode)
	})

	o.scenario("maintenance", func(o operator) {
		o.sees("-maintenance pause -reason switches", fine)
		o.finds("-status", no, status.FailoverPaused)
		o.sees("-okToStop zkfc:nn1", fine, "paused")
		o.sees("-maintenance resume", fine)
		o.sees("-maintenance avoid nn2 -reason disks", fine)
		defer o.sees("-maintenance allow nn2", fine)
		o.finds("-status", no, status.NameNodeHeld)
	})

	o.scenario("what may stop", func(o operator) {
		o.whole()
		o.sees("-okToStop nn2", fine, "namenode:nn2: yes", "no standby meanwhile")
		o.sees("-okToStop nn1", no, "it is the active", "-failover nn1 nn2")
		o.sees("-okToStop zkfc:nn2", fine)
		o.sees("-okToStop zkfc:nn1", no, "holds the lock")
		o.sees("-okToStop "+jn[0].RPC+" -json", fine, `"kind": "journalnode"`, `"ok": "yes"`)
		o.sees("-okToStop zookeeper:"+zk[0].Addr, fine, "2 of 3 ZooKeeper voters remain")
		o.sees("-okToStop localhost", no, "namenode:nn1: no", "zkfc:nn2", "only 0 of 3 JournalNodes", "only 0 of 3 ZooKeeper voters")
		o.sees("-okToStop "+nn1.HTTP, usage, "is no member", "namenode:nn1")
	})

	o.scenario("a lagging JournalNode", func(o operator) {
		defer o.roll()
		jn[2].Stop()
		o.finds("-status", warnings, status.JournalNodeDown)
		o.sees("-okToStop "+jn[0].RPC+" -rollEdits", no, jn[2].RPC+" is down")
		for range 3 {
			stock.Check(o, nn1.Write())
		}
		jn[2].Start()
		o.finds("-status", warnings, status.JournalNodeLagging)
		o.sees("-status", warnings, "NOT WRITING", "the JournalNode "+jn[2].RPC+" is not in the current segment", "transactions behind")
	})

	o.scenario("a rolling restart of the JournalNodes", func(o operator) {
		// Nothing is written, so the active never learns of a restart.
		o.whole()
		jn[0].Stop()
		jn[0].Start()
		o.sees("-okToStop "+jn[1].RPC, no, jn[0].RPC+" is not in the current segment", "-rollEdits")
		for _, typed := range []string{"n", "y"} {
			cmd := o.command("-okToStop", jn[1].RPC, "-timeout", "30s")
			cmd.Stdin = o.terminal(typed + "\n")
			r := stock.Run(o, cmd)
			cluster.Contains(o, r.Stderr, "Roll the edits of stage now")
			expect(o, "the exit code after "+typed, r.ExitCode, map[string]int{"n": no, "y": fine}[typed])
		}
		for _, node := range jn[1:] {
			cluster.Contains(o, stock.MustRun(o, o.command("-okToStop", "journalnode:"+node.RPC, "-rollEdits", "-wait", "1m")), "YES")
			node.Stop()
			node.Start()
			stock.Check(o, nn1.Write())
		}
		o.roll()
	})

	o.scenario("an unformatted JournalNode", func(o operator) {
		o.whole()
		journal := filepath.Join(jn[2].EditsDir, cluster.Nameservice)
		jn[2].Stop()
		stock.Check(o, os.Rename(journal, filepath.Join(jn[2].Dir, "aside")))
		jn[2].Start()
		defer func() {
			jn[2].Stop()
			stock.Check(o, os.RemoveAll(journal))
			stock.Check(o, os.Rename(filepath.Join(jn[2].Dir, "aside"), journal))
			jn[2].Start()
			o.roll()
		}()
		o.finds("-status", warnings, status.JournalNodeEmpty)
		o.sees("-status", warnings, "UNFORMATTED", jn[2].RPC+" is not formatted", "journalnode join")

		jn[1].Signal(syscall.SIGSTOP)
		defer jn[1].Signal(syscall.SIGCONT)
		o.sees("-status -timeout 500ms", no, "NO [no-journal-majority]", jn[1].RPC+" does not answer", jn[2].RPC+" is not formatted")
	})

	o.scenario("no ensemble quorum", func(o operator) {
		o.whole()
		defer c.ZooKeeper.Start()
		zk[0].Kill()
		o.finds("-status", warnings, status.MemberDown)
		o.sees("-okToStop "+zk[1].Addr, no, zk[0].Addr+" is down")
		zk[1].Kill()
		o.finds("-status", no, status.NoQuorum)
		o.sees("-status", no, "NO [no-quorum]", zk[0].Addr+" is down", zk[2].Addr+" runs but is in no quorum")
	})

	o.scenario("a rolling upgrade", func(o operator) {
		o.whole()
		o.dfsadmin(c.AwaitActive(), "rollingUpgrade", startUpgrade)
		defer o.dfsadmin(c.AwaitActive(), "rollingUpgrade", finalizeUpgrade)
		o.sees("-check", fine, "[upgrade-under-way] a rolling upgrade")
	})

	o.scenario("both standby", func(o operator) {
		active := c.AwaitActive()
		for _, z := range c.Controllers {
			z.Signal(syscall.SIGTERM)
		}
		for _, z := range c.Controllers {
			z.Stop()
			defer z.Launch()
		}
		active.Transition(cluster.Standby)
		o.finds("-status", no, status.ControllerDown, status.ControllerDown)
		o.sees("-status", no, "NO [controller-down]", "No NameNode is active: nn1's controller", "Start zkfc")
		o.sees("-okToStop nn2", no, "not exactly one active")
	})

	o.scenario("blocked on fencing", func(o operator) {
		o.whole()
		old, next := c.Pair()
		ssh.Kill()
		// With its controller gone first, nobody certifies the death.
		old.Kill()
		old.NameNode.Kill()
		o.finds("-status", no, status.FencingBlocked, status.NameNodeDown)
		o.sees("-status", no, "NO [fencing-blocked]", "No NameNode is active", "could not be fenced", "haadmin -confirmFenced "+old.NameNode.Name)
		o.sees("-confirmFenced "+old.NameNode.Name, fine)
		next.NameNode.AwaitWritable()
		o.finds("-status", no, status.NameNodeDown)
	})
}
