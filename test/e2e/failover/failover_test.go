// Package failover_test fails over real NameNodes under our controller.
package failover_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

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
	scenario := c.Scenarios()

	scenario("kill -9", func() {
		old, next := c.Pair()
		logged := next.ExpectLog()
		old.NameNode.Kill()
		next.NameNode.AwaitWritable()
		cluster.Contains(t, logged("is active in place of "+old.NameNode.Name), "its process died", fmt.Sprintf("process %d", old.NameNode.PID()), "promotion")
		if got := fenced(); got != old.NameNode.Name {
			t.Errorf("the fencer was run for %q", got)
		}
		old.ReviveNameNode()
	})

	for _, impl := range []cluster.Impl{cluster.Ours, cluster.Stock} {
		scenario("graceful failover by "+string(impl)+" haadmin", func() {
			old, next := c.Pair()
			out := stock.MustRun(t, c.HAAdmin(impl, "-failover", old.NameNode.Name, next.NameNode.Name))
			cluster.Contains(t, out, "Failover to NameNode at", "successful")
			next.NameNode.ExpectState(cluster.Active)
			old.NameNode.ExpectState(cluster.Standby)
			if got := fenced(); got != "" {
				t.Errorf("%s was fenced although it stepped down", got)
			}
			// Asking again changes nothing.
			stock.MustRun(t, c.HAAdmin(impl, "-failover", old.NameNode.Name, next.NameNode.Name))
			next.NameNode.ExpectState(cluster.Active)
		})
	}

	scenario("a stranger may not ask for a failover", func() {
		old, next := c.Pair()
		cmd := c.HAAdmin(cluster.Stock, "-failover", old.NameNode.Name, next.NameNode.Name)
		cmd.Env = append(os.Environ(), "HADOOP_USER_NAME=stranger")
		result := stock.Run(t, cmd)
		cluster.Contains(t, result.Stderr, "Disallowed RPC access from stranger")
		if result.ExitCode != 255 {
			t.Errorf("exit code %d", result.ExitCode)
		}
		old.NameNode.ExpectState(cluster.Active)
	})

	scenario("a failing fencer promotes nobody", func() {
		old, next := c.Pair()
		promotions := len(next.NameNode.Promotions())
		stock.WriteFile(t, veto, "")
		old.NameNode.Kill()
		for range 2 {
			next.ExpectLog()("was not promoted: the old active could not be fenced")
		}
		next.NameNode.ExpectState(cluster.Standby)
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
		cluster.Contains(t, result.Stderr, "is another controller running")
		active.NameNode.ExpectState(cluster.Active)
	})

	scenario("-formatZK refuses under a live controller", func() {
		active, standby := c.Pair()
		result := stock.Run(t, standby.Command("-formatZK", "-force"))
		cluster.Contains(t, result.Stderr, active.NameNode.Name+"'s controller holds the lock")
		if result.ExitCode != 2 {
			t.Errorf("exit code %d", result.ExitCode)
		}
	})

	scenario("a demotion by hand", func() {
		old, next := c.Pair()
		old.NameNode.Transition(cluster.Standby)
		next.NameNode.AwaitState(cluster.Active)
	})
}
