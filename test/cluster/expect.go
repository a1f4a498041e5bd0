package cluster

import (
	"os"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"understudy/internal/ha"
	"understudy/test/ensemble"
	"understudy/test/stock"
)

// The election's znodes.
const (
	ElectionPath   = "/hadoop-ha/" + Nameservice
	LockPath       = ElectionPath + "/ActiveStandbyElectorLock"
	BreadcrumbPath = ElectionPath + "/ActiveBreadCrumb"
)

type silence struct{}

func (silence) Printf(string, ...any) {}

// DialZooKeeper returns a session that ends with t.
func DialZooKeeper(t stock.T, e *ensemble.Ensemble) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect(e.Addrs(), 30*time.Second, zk.WithLogger(silence{}))
	stock.Check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// Contains fails t unless text has each of wants.
func Contains(t stock.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("no %q in: %s", want, text)
		}
	}
}

// ExpectState fails unless the NameNode is in this state already.
func (nn *NameNode) ExpectState(want ha.State) {
	nn.c.t.Helper()
	if got, err := nn.State(); err != nil || got != want {
		nn.c.t.Fatalf("%s is %v (%v), want %v", nn.Name, got, err, want)
	}
}

// Scenarios starts a load, and returns a function that runs one named step
// under it. After each, writes must flow and none that was acknowledged may be
// missing. The variable SCENARIO picks steps by a part of their name.
func (c *Cluster) Scenarios() func(name string, step func()) {
	load := c.StartLoad()
	return func(name string, step func()) {
		c.t.Helper()
		if !strings.Contains(name, os.Getenv("SCENARIO")) {
			return
		}
		load.AwaitWrites(15)
		began := time.Now()
		c.t.Logf("=== %s", name)
		step()
		load.AwaitWrites(15)
		c.t.Logf("    %d writes intact, %.1f s", load.Verify(), time.Since(began).Seconds())
	}
}
