// Package history_test shows -history and -maintenance on real NameNodes.
package history_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"understudy/test/cluster"
	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
)

func TestHistoryAndMaintenance(t *testing.T) {
	veto := t.TempDir() + "/veto"
	c := cluster.Start(t, cluster.Options{
		Controllers: cluster.Ours.Times(2), JournalNodes: cluster.Ours.Times(1),
		ZooKeeper: ensemble.Options{Kind: ensemble.Ours, Voters: 3},
		Conf:      map[string]string{"dfs.ha.fencing.methods": "shell(test ! -e " + veto + ")"},
	})
	admin := func(code int, args ...string) string {
		t.Helper()
		result := stock.Run(t, c.HAAdmin(cluster.Ours, args...))
		if result.ExitCode != code {
			t.Fatalf("%v exited with %d, want %d: %s%s", args, result.ExitCode, code, result.Stdout, result.Stderr)
		}
		return result.Stdout + result.Stderr
	}
	entries := func() []history.Entry {
		var listing history.Listing
		stock.Check(t, json.Unmarshal([]byte(stock.MustRun(t, c.HAAdmin(cluster.Ours, "-history", "-n", "0", "-json"))), &listing))
		return listing.Entries
	}
	// recorded waits for an entry, and returns all of its kind and cause.
	recorded := func(kind core.Kind, cause core.Cause) (found []history.Entry) {
		stock.Eventually(t, stock.Patience, fmt.Sprint("an entry ", kind, " ", cause), func() error {
			all := entries()
			if found = slices.DeleteFunc(slices.Clone(all), func(e history.Entry) bool { return e.Kind != kind || e.Cause != cause }); len(found) == 0 {
				return fmt.Errorf("none in %+v", all)
			}
			return nil
		})
		return found
	}
	scenario := c.Scenarios()

	scenario("bad orders change nothing", func() {
		for want, args := range map[string][]string{
			"give a -reason":      {"pause"},
			"must be positive":    {"pause", "-reason", "x", "-for", "0"},
			"at most 720h":        {"pause", "-reason", "x", "-for", "721h"},
			`no NameNode "nn9"`:   {"avoid", "nn9", "-reason", "x"},
			"incorrect arguments": {"pause", "nn1"},
			"go with pause":       {"resume", "-for", "1h"},
		} {
			cluster.Contains(t, admin(255, append([]string{"-maintenance"}, args...)...), want)
		}
		cmd := c.HAAdmin(cluster.Ours, "-maintenance", "pause", "-reason", "x")
		cmd.Env = append(cmd.Environ(), "HADOOP_USER_NAME=stranger")
		cluster.Contains(t, stock.Run(t, cmd).Stderr, "Disallowed RPC access from stranger")
		cluster.Contains(t, admin(0, "-maintenance"), "No maintenance")
	})

	scenario("an avoided NameNode is no target until it is allowed", func() {
		old, next := c.Pair()
		from, to := old.NameNode.Name, next.NameNode.Name
		out := admin(0, "-maintenance", "avoid", to, "-reason", "-x \x1b[2Jnew disks")
		cluster.Contains(t, out, to+" is kept from being chosen", ": -x  [2Jnew disks")
		cluster.Contains(t, admin(255, "-failover", from, to), "new disks")
		cluster.Contains(t, admin(0, "-maintenance", "allow", to), "No maintenance")
		admin(0, "-failover", from, to)
		if e := recorded(core.Promoted, core.Ceded)[0]; e.From != from || !strings.Contains(e.Actor, " at 127.") {
			t.Errorf("got %+v", e)
		}
		recorded(history.Held, core.Maintenance)
		recorded(history.Unheld, core.Maintenance)
	})

	scenario("a pause outlasts a controller and holds a failover back until it expires", func() {
		old, next := c.Pair()
		admin(0, "-maintenance", "pause", "-reason", "upgrade")
		next.Stop()
		next.Start()
		old.NameNode.Kill()
		cluster.Contains(t, recorded(core.Blocked, core.Maintenance)[0].Evidence, "paused", "upgrade")
		next.NameNode.ExpectState(cluster.Standby)

		stock.WriteFile(t, veto, "")
		admin(0, "-maintenance", "pause", "-reason", "nearly done", "-for", "300ms")
		for range 3 {
			next.ExpectLog()("could not be fenced")
		}
		if refusals := recorded(core.Blocked, core.NotFenced); len(refusals) != 1 {
			t.Errorf("one refusal, repeated, has %d entries", len(refusals))
		}
		admin(0, "-confirmFenced", old.NameNode.Name)
		next.NameNode.AwaitState(cluster.Active)
		recorded(history.Confirmed, core.ConfirmedByOp)
		stock.Check(t, os.Remove(veto))
		old.ReviveNameNode()
	})

	scenario("the history outlives the host that wrote it", func() {
		old, next := c.Pair()
		old.NameNode.Kill()
		e := recorded(core.Promoted, core.Died)[0]
		if e.NameNode != next.NameNode.Name || e.From != old.NameNode.Name || e.Actor != e.NameNode+"'s controller" || e.Phases[len(e.Phases)-1].Name != "promotion" {
			t.Errorf("got %+v", e)
		}
		cluster.Contains(t, e.Evidence, fmt.Sprint("process ", old.NameNode.PID()))
		cluster.Contains(t, admin(0, "-history", "-n", "3"), e.Summary, "took ", "election ")
		t.Log(admin(0, "-history"))

		// With both controllers gone, it can only come from the two members that are left.
		old.Stop()
		next.Stop()
		c.ZooKeeper.Leader().Kill()
		recorded(core.Promoted, core.Died)
		cluster.Contains(t, admin(255, "-maintenance", "pause", "-reason", "x"), "none of Understudy's controllers answers")
		next.Start()
	})

	scenario("Java's controller is named as ignoring a pause", func() {
		_, java := c.Pair()
		java.Impl = cluster.Stock
		java.Launch()
		java.AwaitPort(java.Host.Address(java.Port))
		cluster.Contains(t, admin(3, "-maintenance", "pause", "-reason", "x"), java.NameNode.Name+"'s controller is Hadoop's", "ignores maintenance")
		admin(0, "-maintenance", "resume")
	})

	scenario("without ZooKeeper the controllers say what they remember", func() {
		entries()
		c.ZooKeeper.Kill()
		cluster.Contains(t, admin(3, "-history"), "its process died", "Entries may be missing")
	})
}
