//go:build soak && linux

package chaos_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

// Every timer is at its default.
func TestNoFalseFailover(t *testing.T) {
	const sessionTimeout = 10 * time.Second
	s := cluster.NewSite(t, cluster.Wide, cluster.Stack(cluster.Ours, 2))
	s.Start()
	active, standby := s.Pair()
	run := s.Scenarios()
	undisturbed := func() {
		t.Helper()
		active.NameNode.ExpectState(cluster.Active)
		standby.NameNode.ExpectState(cluster.Standby)
		if n := len(active.NameNode.Promotions()) + len(standby.NameNode.Promotions()); n != 1 {
			t.Fatalf("there have been %d promotions", n)
		}
	}
	scenario := func(name string, step func()) {
		t.Helper()
		run(name, func() { step(); undisturbed() })
	}

	scenario("a 3 s network blip", func() {
		s.Net.Unplug(active.Host)
		time.Sleep(3 * time.Second)
		s.Net.Heal()
		time.Sleep(sessionTimeout)
	})
	scenario("a rolling restart of the controllers", func() {
		reconnected := active.ExpectLog()
		for _, z := range s.Controllers {
			z.Stop()
			time.Sleep(time.Second)
			z.Start()
		}
		reconnected("stays active")
	})
	// These two also outlast the sessions that the old controllers left behind.
	scenario("a 30 s pause of the NameNode", func() {
		defer active.NameNode.Hang()()
		time.Sleep(30 * time.Second)
	})
	scenario("a rolling restart of the ensemble", func() {
		for _, member := range s.ZooKeeper.Members {
			member.Stop()
			time.Sleep(time.Second)
			member.Start()
			s.ZooKeeper.Await()
		}
	})
	scenario("saturated CPUs", func() {
		for range 16 * runtime.NumCPU() {
			defer stock.Start(t, "spinner", filepath.Join(t.TempDir(), "log"), exec.Command("sh", "-c", "while :; do :; done")).Kill()
		}
		time.Sleep(2 * sessionTimeout)
	})
	scenario("a minute with no ensemble", func() {
		logged := active.ExpectLog()
		s.ZooKeeper.Kill()
		time.Sleep(time.Minute)
		logged("automatic failover is unavailable")
		stock.Check(t, active.NameNode.Write())
		s.ZooKeeper.Start()
		logged("connected to ZooKeeper")
		time.Sleep(sessionTimeout + time.Second)
	})

	run("and yet a death is acted on", func() {
		active.NameNode.Kill()
		standby.NameNode.AwaitWritable()
	})
}
