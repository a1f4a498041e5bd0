package journal_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/internal/ha"
	"understudy/test/cluster"
	"understudy/test/stock"
)

const nameNodeClass = "org.apache.hadoop.hdfs.server.namenode.NameNode"

// stat asks one NameNode about a path.
func stat(nn *cluster.NameNode, path string) error {
	client, err := nn.Client(stock.Patience)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Stat(path)
	return err
}

func mkdir(t *testing.T, nn *cluster.NameNode, path string) {
	t.Helper()
	nn.AwaitWritable()
	client, err := nn.Client(stock.Patience)
	stock.Check(t, err)
	defer client.Close()
	stock.Check(t, client.Mkdir(path, 0o755))
}

func wantPaths(t *testing.T, nn *cluster.NameNode, present, absent string) {
	t.Helper()
	nn.AwaitWritable()
	stock.Check(t, stat(nn, present))
	if err := stat(nn, absent); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s should be gone from %s: %v", absent, nn.Name, err)
	}
}

func promote(nn *cluster.NameNode, args ...string) {
	nn.Launch(args...)
	nn.AwaitState(cluster.Standby)
	nn.Transition(cluster.Active)
	nn.AwaitWritable()
}

func bootstrap(nn *cluster.NameNode) {
	nn.MustRun("-bootstrapStandby", "-force")
	nn.Start()
}

func TestFormatObserveCheckpointAndPurge(t *testing.T) {
	conf := settings(true)
	conf["dfs.namenode.checkpoint.txns"] = "200"
	conf["dfs.namenode.checkpoint.check.period"] = "1"
	conf["dfs.namenode.num.checkpoints.retained"] = "1"
	conf["dfs.namenode.num.extra.edits.retained"] = "0"
	c := cluster.New(t, cluster.Options{NameNodes: 3, JournalNodes: ours().Times(3), Conf: conf})
	active, standby, observer := c.NameNodes[0], c.NameNodes[1], c.NameNodes[2]
	c.StartJournalNodes()

	step(t, "-format", func() {
		active.MustRun("-format", "-nonInteractive")
		promote(active)
		mkdir(t, active, "/first")
	})
	step(t, "a second -format is refused", func() {
		if result := stock.Run(t, standby.Java(nameNodeClass, "-format", "-nonInteractive")); result.ExitCode == 0 || !strings.Contains(result.Stderr, "data appears to exist in QJM") {
			t.Fatalf("exit status %d: %s", result.ExitCode, result.Stderr)
		}
	})
	step(t, "-bootstrapStandby", func() {
		bootstrap(standby)
		bootstrap(observer)
	})
	step(t, "an observer reads from the open segment", func() {
		observer.Transition(cluster.Observer)
		mkdir(t, active, "/fresh")
		observer.Await("to see a new edit", func() error { return stat(observer, "/fresh") })
		for _, jn := range c.JournalNodes {
			jn.Await("to serve edits by RPC", func() error {
				if got, err := bean(jn); err != nil || got.TxnsServedViaRPC == 0 {
					return fmt.Errorf("%+v (%w)", got, err)
				}
				return nil
			})
			if segments := finalized(t, jn); len(segments) > 0 {
				t.Fatalf("the log has rolled: %v", segments)
			}
		}
	})
	load := c.StartLoad()
	step(t, "a checkpoint purges", func() {
		active.RollEdits()
		for _, jn := range c.JournalNodes {
			jn.Await("to purge the first segment", func() error {
				load.AwaitWrites(20)
				active.RollEdits()
				if segments := finalized(t, jn); len(segments) == 0 || segments[0].first == 1 {
					return fmt.Errorf("it has %v", segments)
				}
				return nil
			})
		}
	})
	step(t, "what is left is enough", func() {
		active.Kill()
		standby.Transition(cluster.Active)
		load.AwaitWrites(20)
		load.Verify()
		mkdir(t, standby, "/after")
		observer.Await("to follow the new active", func() error { return stat(observer, "/after") })
	})
}

func TestInitializeUpgradeAndRollBack(t *testing.T) {
	c := cluster.New(t, cluster.Options{JournalNodes: ours().Times(3), Conf: settings(false)})
	nn1, nn2 := c.NameNodes[0], c.NameNodes[1]
	c.StartJournalNodes()
	wantPrevious := func(want bool) {
		t.Helper()
		for _, jn := range c.JournalNodes {
			if _, err := os.Stat(journalDir(jn, "previous")); (err == nil) != want {
				t.Fatalf("%s should have previous: %v, but: %v", jn.Name, want, err)
			}
		}
	}
	upgrade := func() {
		nn1.Launch("-upgrade")
		nn1.AwaitWritable()
		wantPrevious(true)
	}

	step(t, "-initializeSharedEdits", func() {
		shared := c.Conf
		c.Conf = map[string]string{"fs.defaultFS": "hdfs://" + nn1.RPC, "dfs.namenode.http-address": nn1.HTTP}
		nn1.MustRun("-format", "-nonInteractive")
		nn1.Launch()
		mkdir(t, nn1, "/before-ha")
		nn1.Stop()
		c.Conf = shared
		nn1.MustRun("-initializeSharedEdits", "-nonInteractive")
		nn1.Start()
		// The other NameNode can learn of the directory only from the journal.
		nn2.MustRun("-bootstrapStandby")
		nn1.Stop()
		promote(nn2)
		wantPaths(t, nn2, "/before-ha", "/never")
		nn2.Transition(cluster.Standby)
		nn2.Stop()
	})
	step(t, "-upgrade, then -rollback", func() {
		promote(nn1)
		mkdir(t, nn1, "/before-upgrade")
		nn1.Stop()
		upgrade()
		mkdir(t, nn1, "/rolled-back")
		nn1.Stop()
		// The state of an upgrade is on disk.
		for _, jn := range c.JournalNodes {
			jn.Kill()
		}
		c.StartJournalNodes()
		rollback := nn1.Java(nameNodeClass, "-rollback")
		rollback.Stdin = strings.NewReader("Y\n")
		stock.MustRun(t, rollback)
		wantPrevious(false)
		promote(nn1)
		wantPaths(t, nn1, "/before-upgrade", "/rolled-back")
	})
	step(t, "-upgrade, then finalize", func() {
		nn1.Stop()
		upgrade()
		mkdir(t, nn1, "/kept")
		bootstrap(nn2)
		dfsadmin(t, c, "-finalizeUpgrade")
		wantPrevious(false)
		nn1.Kill()
		nn2.Transition(cluster.Active)
		wantPaths(t, nn2, "/kept", "/rolled-back")
	})
	step(t, "a rolling upgrade's rollback discards segments", func() {
		nn1.Conf["dfs.namenode.checkpoint.check.period"] = "1"
		nn1.Start()
		dfsadmin(t, c, "-rollingUpgrade", "prepare")
		nn2.Await("to receive the rollback image", func() error {
			if images, _ := filepath.Glob(filepath.Join(nn2.NameDir, "current", "fsimage_rollback_*.md5")); len(images) == 0 {
				return errors.New("there is none")
			}
			return nil
		})
		mkdir(t, nn2, "/discarded")
		nn2.RollEdits()
		nn1.Stop()
		nn2.Stop()
		nn2.Launch("-rollingUpgrade", "rollback")
		nn2.Await("to become active", func() error {
			service := nn2.Service()
			defer service.Close()
			return service.TransitionToActive(t.Context(), ha.ByUserForced)
		})
		wantPaths(t, nn2, "/kept", "/discarded")
	})
}
