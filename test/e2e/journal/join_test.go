package journal_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

// The other members are Hadoop's, which tell the least about themselves.
func TestJoinScrubAndDump(t *testing.T) {
	t.Setenv("UNDERSTUDY_SCRUB_INTERVAL", "1s")
	c := cluster.Start(t, cluster.Options{JournalNodes: []cluster.Impl{cluster.Ours, cluster.Stock, cluster.Stock}, Conf: settings(true)})
	load := c.StartLoad()
	jn1, jn2, jn3 := c.JournalNodes[0], c.JournalNodes[1], c.JournalNodes[2]
	journalnode := func(exitCode int, want string, args ...string) {
		t.Helper()
		cmd := exec.Command(stock.Binary(t, "journalnode"), args...)
		cmd.Env = append(os.Environ(), "HADOOP_CONF_DIR="+jn1.ConfDir())
		if result := stock.Run(t, cmd); result.ExitCode != exitCode || !strings.Contains(result.Stdout, want) {
			t.Fatalf("journalnode %v: want %d and %q, got %+v", args, exitCode, want, result)
		}
	}

	step(t, "a wiped member joins while it runs", func() {
		c.AwaitActive().RollEdits()
		load.AwaitWrites(20)
		jn1.Kill()
		stock.Check(t, os.RemoveAll(jn1.EditsDir))
		jn1.Start()
		journalnode(0, "Joined with promised epoch 1", "join")
		journalnode(0, "Nothing to do", "join")
		jn1.Rejoin()
		awaitWholeHistory(t, c)
	})
	step(t, "the scrub mends a rotten segment", func() {
		s := finalized(t, jn1)[0]
		jn1.Stop()
		rotten := s.ops(t, jn1)
		rotten[len(rotten)-5] ^= 1
		stock.Check(t, os.WriteFile(s.path(jn1), rotten, 0o644))
		journalnode(2, "DAMAGED", "dump")
		jn1.Start()
		jn1.Await("to mend it", func() error {
			if file, err := os.ReadFile(s.path(jn1)); err != nil || bytes.Equal(file, rotten) {
				return errors.New("it is still rotten")
			}
			return nil
		})
		wantSameOps(t, s, jn1, jn2)
		jn1.Rejoin()
	})
	step(t, "the new active needs the member that joined", func() {
		jn2.Kill()
		load.AwaitWrites(20)
		failOver(c, load, func() {})
		load.Stop()
		journalnode(0, "gaps: 0, damaged: 0", "dump", jn3.EditsDir)
	})
	step(t, "Hadoop's JournalNode takes the joined directory", func() {
		jn2.Start()
		jn2.Rejoin()
		jn1.Stop()
		journalnode(0, "damaged: 0", "dump")
		jn1.Impl = cluster.Stock
		jn1.Start()
		jn1.Rejoin()
		awaitWholeHistory(t, c)
	})
}
