package journal_test

import (
	"fmt"
	"testing"

	"understudy/test/cluster"
)

func TestAmongHadoopsJournalNodes(t *testing.T) {
	c := cluster.Start(t, cluster.Options{JournalNodes: cluster.Stock.Times(3), Conf: settings(true)})
	load := c.StartLoad()
	jn1, jn2, jn3 := c.JournalNodes[0], c.JournalNodes[1], c.JournalNodes[2]
	swap := func(jn *cluster.JournalNode, to cluster.Impl) {
		jn.Stop()
		jn.Impl = to
		jn.Start()
		jn.Rejoin()
		load.AwaitWrites(10)
	}

	for _, to := range []cluster.Impl{ours(), cluster.Stock} {
		step(t, fmt.Sprint("rolling swap to ", to), func() {
			for _, jn := range c.JournalNodes {
				swap(jn, to)
			}
			for _, nn := range c.NameNodes {
				if !nn.Running() {
					t.Fatalf("%s has exited", nn.Name)
				}
			}
			load.Verify()
			awaitWholeHistory(t, c)
		})
	}

	// With third down, behind has to download the open segment from ahead.
	recoverFrom := func(behind, ahead, third *cluster.JournalNode) {
		step(t, fmt.Sprintf("%s recovers from %s, the third being %s", behind.Impl, ahead.Impl, third.Impl), func() {
			behind.Kill()
			load.AwaitWrites(20)
			failOver(c, load, func() {
				third.Kill()
				behind.Start()
			}).Start()
			recovered := newest(t, ahead)
			wantSameOps(t, recovered, behind, ahead)
			wantReadable(t, c, behind, recovered)
			third.Start()
			third.Rejoin()
		})
	}
	swap(jn1, ours())
	recoverFrom(jn1, jn3, jn2)
	recoverFrom(jn3, jn1, jn2)
	swap(jn2, ours())
	recoverFrom(jn1, jn3, jn2)
	recoverFrom(jn3, jn1, jn2)
	step(t, "all copies converge", func() { awaitWholeHistory(t, c) })
}
