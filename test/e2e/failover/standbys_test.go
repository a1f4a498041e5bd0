package failover_test

import (
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

func TestThreeNameNodes(t *testing.T) {
	c := cluster.New(t, cluster.Options{Controllers: cluster.Ours.Times(3)})
	for _, nn := range c.NameNodes {
		c.Conf[nn.Key("dfs.namenode.lifeline.rpc-address")] = nn.Host.Address(stock.Port(t))
	}
	c.Start()
	nn1, nn2, nn3 := c.Controllers[0], c.Controllers[1], c.Controllers[2]
	scenario := c.Scenarios()

	scenario("a graceful failover goes to the standby that is named", func() {
		for _, move := range [][2]*cluster.Controller{{nn1, nn3}, {nn3, nn2}, {nn2, nn1}} {
			stock.MustRun(t, c.HAAdmin(cluster.Ours, "-failover", move[0].NameNode.Name, move[1].NameNode.Name))
			if active := c.AwaitActive(); active != move[1].NameNode {
				t.Fatalf("%s is active, want %s", active.Name, move[1].NameNode.Name)
			}
		}
	})

	scenario("an observer never competes", func() {
		nn2.NameNode.Transition(cluster.Observer)
		// A controller that starts beside an observer is where stock's does compete.
		nn2.Stop()
		nn2.Start()
		result := stock.Run(t, c.HAAdmin(cluster.Ours, "-failover", "nn1", "nn2"))
		cluster.Contains(t, result.Stderr, "observer state")

		nn3.Stop()
		logged := nn1.ExpectLog()
		nn1.NameNode.Kill()
		logged("no longer holds the lock")
		nn3.Start()
		nn3.NameNode.AwaitState(cluster.Active)
		nn2.NameNode.ExpectState(cluster.Observer)
	})

	scenario("a graceful failover does not need every controller", func() {
		seen := nn2.ExpectLog()
		nn1.Stop()
		nn2.NameNode.Transition(cluster.Standby)
		seen("the NameNode is now standby")
		stock.MustRun(t, c.HAAdmin(cluster.Ours, "-failover", "nn3", "nn2"))
		nn2.NameNode.ExpectState(cluster.Active)
	})
}
