package haadmin

import (
	"testing"

	"understudy/test/cluster"
)

func TestAgainstHadoopsControllers(t *testing.T) {
	b := newBench(t, cluster.Options{Controllers: cluster.Stock.Times(2)}, func(*cluster.Cluster) {})
	nn1 := b.NameNodes[0]
	load := b.StartLoad()

	const refused = "Automatic failover is enabled for "
	b.compare(
		step{args: "-getAllServiceState", after: "as"},
		step{args: "-transitionToActive nn2", exit: fails, stderr: refused},
		step{args: "-transitionToActive --forceactive nn2", exit: fails, stderr: refused},
		step{args: "-transitionToStandby nn1", exit: fails, stderr: refused},
		step{args: "-transitionToObserver nn2", exit: fails, stderr: refused},
		step{args: "-transitionToActive --forcemanual nn2", stdin: "y\n", exit: fails, stderr: "Node nn1 is already active"},
		step{args: "-transitionToActive --forcemanual nn1", stdin: "y\n"},
		step{args: "-transitionToStandby --forcemanual nn2", stdin: "y\n"},
		step{args: "-D dfs.ha.automatic-failover.enabled=false -transitionToStandby nn1", exit: fails, stderr: "Operation failed: "},
		step{args: "-failover --forcefence nn1 nn2", exit: fails, stderr: "forcefence"},
		step{args: "-failover --forceactive nn1 nn2", exit: fails, stderr: "forceactive"},
		step{args: "-failover nn1 nn2", user: "nobody", exit: fails, stderr: "Operation failed: "},
		step{args: "-failover nn2 nn1"},
		step{args: byName(nn1) + "-failover nn1 nn1"},
		step{args: "-D " + nn1.Key("dfs.namenode.lifeline.rpc-address") + "=localhost:1 -failover nn2 nn1"},
		step{args: "-D " + nn1.Key("dfs.namenode.lifeline.rpc-address") + "=127.0.0.1:1 -failover nn2 nn1"},
	)

	printed := map[string]string{}
	for _, impl := range []cluster.Impl{cluster.Stock, cluster.Ours} {
		for _, s := range []step{{args: "-failover nn1 nn2", after: "sa"}, {args: "-failover --forcemanual nn2 nn1", stdin: "y\n", after: "as"}} {
			if out := b.check(impl, s); impl == cluster.Stock {
				printed[s.args] = out
			} else {
				b.same(s.args, printed[s.args], out)
			}
			load.AwaitWrites(5)
		}
	}

	b.check(cluster.Ours, step{args: "-transitionToObserver --forcemanual nn2", stdin: "y\n", after: "ao"})
	b.compare(step{args: "-getAllServiceState"})
	b.check(cluster.Ours, step{args: "-transitionToStandby --forcemanual nn2", stdin: "y\n", after: "as"})

	b.Controllers[1].Kill()
	b.compare(step{args: "-failover nn1 nn2", exit: fails, stderr: "Operation failed: "})
	t.Logf("all %d acknowledged writes survive", load.Verify())
}
