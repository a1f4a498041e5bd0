package journal_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"understudy/test/cluster"
)

func TestFailoverWithAFaultyJournalNode(t *testing.T) {
	for _, tailing := range []bool{false, true} {
		t.Run(fmt.Sprint("tailing=", tailing), func(t *testing.T) {
			c := cluster.Start(t, cluster.Options{JournalNodes: ours().Times(3), Conf: settings(tailing)})
			load := c.StartLoad()
			jn1, jn2, jn3 := c.JournalNodes[0], c.JournalNodes[1], c.JournalNodes[2]

			step(t, "one is dead", func() {
				jn1.Kill()
				load.AwaitWrites(20)
				failOver(c, load, func() {}).Start()
				jn1.Start()
				jn1.Rejoin()
			})
			step(t, "one lags, and the new active needs it", func() {
				jn2.Signal(syscall.SIGSTOP)
				load.AwaitWrites(20)
				c.AwaitActive().RollEdits()
				load.AwaitWrites(20)
				dead := failOver(c, load, func() {
					jn2.Signal(syscall.SIGCONT)
					jn3.Signal(syscall.SIGSTOP)
				})
				// It may have to wait for edits that jn2 never had, but not because jn2 thinks itself unrecovered.
				for line := range strings.Lines(c.AwaitActive().Log()) {
					if strings.Contains(line, "Waited 19") && strings.Contains(line, "until the last writer's segment is recovered") {
						t.Fatalf("the new active waited for the silent JournalNode: %s", line)
					}
				}
				jn3.Signal(syscall.SIGCONT)
				dead.Start()
				jn3.Rejoin()
			})
			step(t, "one has restarted, and the new active needs it", func() {
				jn3.Kill()
				jn3.Start()
				load.AwaitWrites(20)
				failOver(c, load, jn1.Kill).Start()
				wantReadable(t, c, jn3, newest(t, jn3))
				jn1.Start()
				jn1.Rejoin()
			})
			step(t, "all die along with the active", func() {
				failOver(c, load, func() {
					for _, jn := range c.JournalNodes {
						jn.Kill()
					}
					c.StartJournalNodes()
				}).Start()
			})
			step(t, "a deposed active cannot write", func() {
				old := c.AwaitActive()
				for _, nn := range c.NameNodes {
					if nn != old {
						nn.Transition(cluster.Active)
					}
				}
				if code := old.ExitCode(); code != 1 || !strings.Contains(old.Log(), "is less than the last promised epoch") {
					t.Fatalf("it exited with %d, and not for its epoch", code)
				}
				load.AwaitWrites(20)
				load.Verify()
			})
			step(t, "all copies converge", func() { awaitWholeHistory(t, c) })
		})
	}
}
