package failover_test

import (
	"bytes"
	"testing"

	"github.com/go-zookeeper/zk"

	"understudy/test/cluster"
	"understudy/test/ensemble"
	"understudy/test/stock"
)

// The ensemble is ours, so this also shows Java's controller working against it.
// The znodes are closed to all but a digest identity, which both kinds of controller must present.
func TestBesideJavaController(t *testing.T) {
	const secret = "hdfs:open sesame"
	c := cluster.Start(t, cluster.Options{
		Controllers: []cluster.Impl{cluster.Stock, cluster.Ours},
		ZooKeeper:   ensemble.Options{Kind: ensemble.Ours, Voters: 3},
		Conf: map[string]string{
			"ha.zookeeper.auth":               "digest:" + secret,
			"ha.zookeeper.acl":                "digest:" + zk.DigestACL(0, "hdfs", "open sesame")[0].ID + ":rwcda",
			"ha.zookeeper.session-timeout.ms": "4000",
		},
	})
	java, ours := c.Controllers[0], c.Controllers[1]
	conn := cluster.DialZooKeeper(t, c.ZooKeeper)
	stock.Check(t, conn.AddAuth("digest", []byte(secret)))
	read := func(path string) []byte {
		data, _, err := conn.Get(path)
		stock.Check(t, err)
		return data
	}
	javaBytes := read(cluster.BreadcrumbPath)
	scenario := c.Scenarios()

	for _, old := range []*cluster.Controller{java, ours} {
		scenario("kill -9 under "+string(old.Impl), func() {
			active, next := c.Pair()
			if active != old {
				t.Fatalf("%s is active", active.NameNode.Name)
			}
			old.NameNode.Kill()
			next.NameNode.AwaitWritable()
			old.ReviveNameNode()
		})
	}
	for _, admin := range []cluster.Impl{cluster.Ours, cluster.Stock} {
		scenario("graceful, there and back, by "+string(admin)+" haadmin", func() {
			for range 2 {
				old, next := c.Pair()
				stock.MustRun(t, c.HAAdmin(admin, "-failover", old.NameNode.Name, next.NameNode.Name))
				next.NameNode.ExpectState(cluster.Active)
				old.NameNode.ExpectState(cluster.Standby)
			}
		})
	}

	scenario("ours replaces Java's, with the same bytes", func() {
		_, before, err := conn.Get(cluster.LockPath)
		stock.Check(t, err)
		ours.Stop()
		java.Kill()
		java.Impl = cluster.Ours
		logged := java.ExpectLog()
		java.Start()
		logged("stays active")
		_, after, err := conn.Get(cluster.LockPath)
		stock.Check(t, err)
		if after.Ctime-before.Ctime <= 0 || bytes.Contains([]byte(java.Log()), []byte("adopting")) {
			t.Error("Java's lock was adopted, not waited out")
		}
		// A graceful failover and back has ours write the breadcrumb too.
		ours.Start()
		stock.MustRun(t, c.HAAdmin(cluster.Ours, "-failover", "nn1", "nn2"))
		stock.MustRun(t, c.HAAdmin(cluster.Ours, "-failover", "nn2", "nn1"))
		for _, path := range []string{cluster.LockPath, cluster.BreadcrumbPath} {
			if got := read(path); !bytes.Equal(got, javaBytes) {
				t.Errorf("%s holds %q, and Java wrote %q", path, got, javaBytes)
			}
		}
	})

	stranger := cluster.DialZooKeeper(t, c.ZooKeeper)
	children, _, err := conn.Children(cluster.ElectionPath)
	stock.Check(t, err)
	for _, child := range children {
		if _, _, err := stranger.Get(cluster.ElectionPath + "/" + child); err == nil {
			t.Errorf("%s can be read without the digest identity", child)
		}
	}
	if bytes.Contains([]byte(ours.Log()), []byte("sesame")) {
		t.Error("the secret is in the log")
	}
}
