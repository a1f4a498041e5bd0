//go:build soak

package drill_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
	"understudy/zkfc/history"
)

func TestSoakAmongJavaParts(t *testing.T) {
	options := cluster.Stack(cluster.Stock, 2)
	options.Controllers = cluster.Ours.Times(2)
	r := newRig(t, options, nil)
	r.configure(supervised)
	for range 2 {
		r.contains(r.finish(r.launch(), passed), "PASSED")
	}

	active, standby := r.Pair()
	for _, z := range []*cluster.Controller{standby, active} {
		z.Stop()
		z.Impl = cluster.Stock
		z.Start()
	}
	r.contains(r.haadmin(255, "-drill"), "nn1's controller is Hadoop's", "nn2's controller is Hadoop's")
}

// TestSoakFaults has drills go wrong in the ways that take long to wait out.
func TestSoakFaults(t *testing.T) {
	veto := filepath.Join(t.TempDir(), "veto")
	r := newRig(t, cluster.Stack(cluster.Ours, 3), map[string]string{"dfs.ha.fencing.methods": "shell(test ! -e " + veto + ")"})
	settle := func() {
		r.supervising = true
		// A NameNode that starts now would otherwise wait for the blocks that the drill has deleted.
		r.AwaitActive().RollEdits()
		r.AwaitSettled()
		r.haadmin(0, "-drill", "-acknowledge")
		r.expectTidy()
	}

	r.scenario("three NameNodes", func() {
		r.configure(supervised)
		r.contains(r.finish(r.launch(), passed), "PASSED")
		r.contains(r.finish(r.launch("-graceful"), passed), "PASSED")
	})

	r.scenario("a failover blocked on fencing", func() {
		r.configure(supervised)
		stock.WriteFile(t, veto, "")
		r.supervising = false
		p := r.launch("-budget", "1s")
		r.awaitOutput(p, "nobody takes writes")
		r.supervising = true
		r.contains(r.finish(p, failed), "no other NameNode took a write within 10s", "fence", "writes found")
		stock.Check(t, os.Remove(veto))
		settle()
	})

	r.scenario("a restart command that fails", func() {
		r.supervising = false
		r.configure("allow-drills: true\ndrill-restart-command: exit 7")
		r.contains(r.finish(r.launch(), failed), "start it by hand", "exit status 7")
		settle()
	})

	r.scenario("a victim that stays away", func() {
		r.supervising = false
		r.configure(supervised + "drill-return-timeout: 2s")
		r.contains(r.finish(r.launch(), failed), "no ready standby after 2s", "is down")
		settle()
	})

	r.scenario("the ensemble is lost during the return", func() {
		r.supervising = false
		r.configure(supervised)
		p := r.launch()
		r.awaitOutput(p, "left to its supervisor")
		r.ZooKeeper.Kill()
		for _, z := range r.Controllers {
			z.Await("to miss ZooKeeper", func() error {
				if !strings.Contains(z.Log(), "automatic failover is unavailable") {
					return errors.New("it has not said so")
				}
				return nil
			})
		}
		r.ZooKeeper.Start()
		r.supervising = true
		r.contains(r.finish(p, passed), "PASSED")
		settle()
	})

	r.scenario("the coordinator is paused past its session", func() {
		r.supervising = false
		r.configure(supervised)
		began := time.Now()
		p := r.launch()
		r.awaitOutput(p, "left to its supervisor")
		coordinator := r.coordinatorOf(p)
		logged := coordinator.ExpectLog()
		coordinator.Signal(syscall.SIGSTOP)
		r.await("another controller to take over", func() error {
			if !slices.ContainsFunc(r.Controllers, func(z *cluster.Controller) bool {
				return strings.Contains(z.Log(), "finishing drill "+strings.TrimSuffix(strings.Fields(p.Log())[1], ":"))
			}) {
				return errors.New("none has")
			}
			return nil
		})
		coordinator.Signal(syscall.SIGCONT)
		r.supervising = true
		r.finish(p, passed)
		logged("another controller has taken the drill over")
		if drills := r.awaitDrills(began, 1, history.DrillPassed); len(drills) != 1 {
			t.Errorf("it was recorded %d times", len(drills))
		}
		settle()
	})

	r.scenario("the coordinator is lost for good", func() {
		r.supervising = false
		for _, z := range r.Controllers {
			r.configure(fmt.Sprintf("allow-drills: true\ndrill-restart-command: %s", z.NameNode.RestartCommand()), z)
		}
		victim := r.AwaitActive()
		p := r.launch()
		coordinator := r.coordinatorOf(p)
		if !victim.ExitsWithin(stock.Patience) {
			t.Fatalf("%s was not killed:\n%s", victim.Name, p.Log())
		}
		coordinator.Kill()
		coordinator.NameNode.Kill()
		r.contains(r.finish(p, failed), "has taken over", victim.Name+" is a ready standby", "was lost before it had verified")
		r.expectTidy()
	})
}

func (r *rig) coordinatorOf(haadmin *stock.Process) *cluster.Controller {
	return r.Controllers[slices.IndexFunc(r.Controllers, func(z *cluster.Controller) bool {
		return strings.Contains(haadmin.Log(), "coordinated by "+z.NameNode.Name)
	})]
}
