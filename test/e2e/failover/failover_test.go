// Package failover_test fails over real NameNodes under our controller.
package failover_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"understudy/internal/ha"
	"understudy/test/cluster"
	"understudy/test/sshd"
	"understudy/test/stock"
)

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in: %s", want, text)
		}
	}
}

// scenarios runs named steps on one cluster, in order, until one fails. After
// each, writes must flow and none that was acknowledged may be missing.
func scenarios(t *testing.T, c *cluster.Cluster) func(name string, step func()) {
	load := c.StartLoad()
	return func(name string, step func()) {
		t.Helper()
		if only := os.Getenv("SCENARIO"); !strings.Contains(name, only) {
			return
		}
		t.Logf("=== %s", name)
		load.AwaitWrites(15)
		step()
		load.AwaitWrites(15)
		load.Verify()
		if t.Failed() {
			t.FailNow()
		}
	}
}

func TestOurControllers(t *testing.T) {
	scratch := t.TempDir()
	veto, victims := filepath.Join(scratch, "veto"), filepath.Join(scratch, "victims")
	c := cluster.Start(t, cluster.Options{
		Controllers: cluster.Ours.Times(2), DataNode: true,
		Conf: map[string]string{"dfs.ha.fencing.methods": fmt.Sprintf("shell(echo $target_namenodeid >> %s; test ! -e %s)", victims, veto)},
	})
	fenced := func() string {
		text, _ := os.ReadFile(victims)
		_ = os.Remove(victims)
		return strings.TrimSpace(string(text))
	}
	scenario := scenarios(t, c)

	scenario("kill -9", func() {
		old, next := c.Pair()
		logged := next.ExpectLog()
		old.NameNode.Kill()
		next.NameNode.AwaitWritable()
		contains(t, logged("is active in place of "+old.NameNode.Name), "its process died", fmt.Sprintf("process %d", old.NameNode.PID()), "promotion")
		if got := fenced(); got != old.NameNode.Name {
			t.Errorf("the fencer was run for %q", got)
		}
		old.ReviveNameNode()
	})

	for _, impl := range []cluster.Impl{cluster.Ours, cluster.Stock} {
		scenario("graceful failover by "+string(impl)+" haadmin", func() {
			old, next := c.Pair()
			out := stock.MustRun(t, c.HAAdmin(impl, "-failover", old.NameNode.Name, next.NameNode.Name))
			contains(t, out, "Failover to NameNode at", "successful")
			expectState(t, next.NameNode, cluster.Active)
			expectState(t, old.NameNode, cluster.Standby)
			if got := fenced(); got != "" {
				t.Errorf("%s was fenced although it stepped down", got)
			}
			// Asking again changes nothing.
			stock.MustRun(t, c.HAAdmin(impl, "-failover", old.NameNode.Name, next.NameNode.Name))
			expectState(t, next.NameNode, cluster.Active)
		})
	}

	scenario("a stranger may not ask for a failover", func() {
		old, next := c.Pair()
		cmd := c.HAAdmin(cluster.Stock, "-failover", old.NameNode.Name, next.NameNode.Name)
		cmd.Env = append(os.Environ(), "HADOOP_USER_NAME=stranger")
		result := stock.Run(t, cmd)
		contains(t, result.Stderr, "Disallowed RPC access from stranger")
		if result.ExitCode != 255 {
			t.Errorf("exit code %d", result.ExitCode)
		}
		expectState(t, old.NameNode, cluster.Active)
	})

	scenario("a failing fencer promotes nobody", func() {
		old, next := c.Pair()
		promotions := len(next.NameNode.Promotions())
		stock.WriteFile(t, veto, "")
		old.NameNode.Kill()
		for range 2 {
			next.ExpectLog()("was not promoted: the old active could not be fenced")
		}
		expectState(t, next.NameNode, cluster.Standby)
		if len(next.NameNode.Promotions()) != promotions {
			t.Errorf("%s was promoted", next.NameNode.Name)
		}
		stock.Check(t, os.Remove(veto))
		next.NameNode.AwaitState(cluster.Active)
		old.ReviveNameNode()
	})

	scenario("a controller restarts without a failover", func() {
		active, standby := c.Pair()
		promotions := len(standby.NameNode.Promotions()) + len(active.NameNode.Promotions())
		for _, stop := range []func(){func() { active.Stop() }, func() { active.Kill() }} {
			stop()
			logged := active.ExpectLog()
			active.Start()
			logged("stays active")
		}
		if code := standby.Stop(); code != 0 {
			t.Errorf("SIGTERM gave exit code %d", code)
		}
		standby.Start()
		if len(standby.NameNode.Promotions())+len(active.NameNode.Promotions()) != promotions {
			t.Error("there was a promotion")
		}
	})

	scenario("a second controller for one NameNode", func() {
		active, _ := c.Pair()
		result := stock.Run(t, active.Command("start"))
		contains(t, result.Stderr, "is another controller running")
		expectState(t, active.NameNode, cluster.Active)
	})

	scenario("-formatZK refuses under a live controller", func() {
		active, standby := c.Pair()
		result := stock.Run(t, standby.Command("-formatZK", "-force"))
		contains(t, result.Stderr, active.NameNode.Name+"'s controller holds the lock")
		if result.ExitCode != 2 {
			t.Errorf("exit code %d", result.ExitCode)
		}
	})

	scenario("a demotion by hand", func() {
		old, next := c.Pair()
		old.NameNode.Transition(cluster.Standby)
		next.NameNode.AwaitState(cluster.Active)
	})

	scenario("sshfence", func() {
		ssh := sshd.Start(t, sshd.Options{})
		c.Conf["dfs.ha.fencing.methods"] = ssh.Method()
		c.Conf["dfs.ha.fencing.ssh.private-key-files"] = ssh.KeyFile
		c.Conf["ha.failover-controller.graceful-fence.rpc-timeout.ms"] = "1000"
		c.Conf["ha.health-monitor.rpc-timeout.ms"] = "3000"
		for _, z := range c.Controllers {
			z.Stop()
			z.Flags = []string{"--kill-stopped-after", "0"}
			z.Start()
		}
		old, next := c.Pair()
		logged := next.ExpectLog()
		old.NameNode.Signal(syscall.SIGSTOP)
		contains(t, logged("is active in place of"), "did not answer in time", "sshfence")
		if !old.NameNode.ExitsWithin(stock.Patience) {
			t.Error("the old active is still there")
		}
	})
}

func expectState(t *testing.T, nn *cluster.NameNode, want ha.State) {
	t.Helper()
	if got, err := nn.State(); err != nil || got != want {
		t.Errorf("%s is %v (%v), want %v", nn.Name, got, err, want)
	}
}
