// Package migration_test follows docs/migration.md, by running its commands.
package migration_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/ensemble"
	"understudy/test/manual"
	"understudy/test/stock"
)

// The page's sections, in its order.
var (
	there = []string{"1. haadmin", "2. Controllers", "3. JournalNodes", "4. The ensemble"}
	back  = []string{"Back: the ensemble", "Back: JournalNodes", "Back: controllers"}
	aside = []string{"The ensemble under Hadoop's controllers", "Starting Hadoop's controllers again"}
)

// migration is a stock cluster under load.
type migration struct {
	operator
	page   []manual.Block
	load   *cluster.Load
	fenced string
	// outage is the least time for which ZooKeeper stays down.
	outage time.Duration
}

func begin(t *testing.T, outage time.Duration) *migration {
	m := &migration{page: manual.Read(t, "migration.md"), fenced: filepath.Join(t.TempDir(), "fenced"), outage: outage}
	var sections []string
	for _, block := range m.page {
		sections = append(sections, block.Section)
	}
	if sections = slices.Compact(sections); !slices.Equal(sections, slices.Concat(there, back, aside)) {
		t.Fatalf("the page's commands are under %q", sections)
	}
	for _, program := range []string{"haadmin", "zkfc", "journalnode", "zkserver"} {
		stock.Binary(t, program)
	}
	options := cluster.Stack(cluster.Stock, 2)
	options.DataNode = true
	options.Conf = map[string]string{"dfs.ha.fencing.methods": "shell(touch " + m.fenced + ")"}
	m.operator = operator{cluster.Start(t, options), t}
	m.load = m.StartLoad()
	return m
}

func (m *migration) promotions() (count int) {
	for _, nn := range m.NameNodes {
		count += len(nn.Promotions())
	}
	return count
}

// follow runs some sections, which must cause so many graceful failovers and no other harm.
func (m *migration) follow(failovers int, sections ...string) {
	t := m.t
	before := m.promotions()
	for _, section := range sections {
		began, first := time.Now(), len(m.load.Acked())
		for _, block := range m.page {
			if block.Section != section {
				continue
			}
			m.run(block)
			if !slices.ContainsFunc(m.ZooKeeper.Members, (*ensemble.Member).Running) {
				for down := time.Now(); ; {
					if m.load.AwaitWrites(30); time.Since(down) >= m.outage {
						break
					}
				}
			}
		}
		m.load.AwaitWrites(15)
		acked, stall := m.load.Acked(), time.Duration(0)
		for i := first; i < len(acked); i++ {
			stall = max(stall, acked[i].At.Sub(acked[i-1].At))
		}
		t.Logf("%s: %.1f s; %d writes, at most %v apart", section, time.Since(began).Seconds(), len(acked)-first, stall.Round(time.Millisecond))
	}
	t.Logf("all %d acknowledged writes are intact", m.load.Verify())
	if got := m.promotions() - before; got != failovers {
		t.Fatalf("%d promotions, want %d", got, failovers)
	}
	if _, err := os.Stat(m.fenced); err == nil {
		t.Fatal("a NameNode was fenced")
	}
	for _, nn := range m.NameNodes {
		if !nn.Running() {
			t.Fatalf("%s has exited", nn.Name)
		}
	}
}

// expectOnly fails unless every part is running, and is this maker's.
func (m *migration) expectOnly(impl cluster.Impl) {
	ok := cluster.Impl(m.ZooKeeper.Kind) == impl
	for _, member := range m.ZooKeeper.Members {
		ok = ok && member.Running()
	}
	for _, z := range m.Controllers {
		ok = ok && z.Impl == impl && z.Running()
	}
	for _, jn := range m.JournalNodes {
		ok = ok && jn.Impl == impl && jn.Running()
	}
	if !ok {
		m.t.Fatalf("not every part is %s", impl)
	}
}

func (m *migration) thereAndBack() {
	m.follow(1, there...)
	m.expectOnly(cluster.Ours)
	// The lock has outlived one swap in a session that Java began. Now it must outlive a session of ours.
	active, _ := m.Pair()
	active.Stop()
	active.Start()
	logged := active.ExpectLog()
	m.follow(0, back[0])
	logged("adopting")
	m.follow(1, back[1:]...)
	m.expectOnly(cluster.Stock)
}

func TestThereAndBack(t *testing.T) { begin(t, 0).thereAndBack() }
