package failover_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"understudy/test/cluster"
	"understudy/test/stock"
)

// Each case runs Java's controller and then ours, from the same state, with no NameNode up.
func TestExitCodesMatchJava(t *testing.T) {
	c := cluster.New(t, cluster.Options{Controllers: cluster.Ours.Times(2)})
	c.ZooKeeper.Start()
	c.ZooKeeper.Await()
	conn, z := cluster.DialZooKeeper(t, c.ZooKeeper), c.Controllers[0]
	leftover := cluster.BreadcrumbPath

	for _, test := range []struct {
		name, args, stdin string
		formatted         bool
		code              int
		says              string
		// emptied says whether the znode is there, and empty, afterwards.
		emptied bool
	}{
		{name: "not formatted", code: 3, says: "-formatZK"},
		{name: "format", args: "-formatZK", emptied: true},
		{name: "format again, not interactive", args: "-formatZK -nonInteractive", formatted: true, code: 2, says: "-force"},
		{name: "format again, declined", args: "-formatZK", stdin: "what\nn\n", formatted: true, code: 2, says: "(Y or N)"},
		{name: "format again, confirmed", args: "-formatZK", stdin: "Yes\n", formatted: true, emptied: true},
		{name: "format again, forced", args: "-formatZK -nonInteractive -force", formatted: true, emptied: true},
		{name: "bad argument", args: "-formatZK -now", formatted: true, code: 1, says: "-now"},
		{name: "bad fencer", args: "-D dfs.ha.fencing.methods=stonith(1)", formatted: true, code: 4, says: "dfs.ha.fencing.methods"},
		{name: "manual failover", args: "-D dfs.ha.automatic-failover.enabled=false -formatZK", code: 5, says: "dfs.ha.automatic-failover.enabled"},
		{name: "no ZooKeeper", args: "-D ha.zookeeper.session-timeout.ms=300 -D ha.zookeeper.quorum=" + stock.Loopback(stock.Port(t)), code: 6, says: "connection refused"},
		{name: "unknown id", args: "-D dfs.ha.namenode.id=nn9", code: 1, says: "nn9"},
	} {
		for _, z.Impl = range []cluster.Impl{cluster.Stock, cluster.Ours} {
			for _, path := range []string{leftover, cluster.ElectionPath, "/hadoop-ha"} {
				_ = conn.Delete(path, -1)
			}
			for _, path := range []string{"/hadoop-ha", cluster.ElectionPath, leftover} {
				if test.formatted {
					_, err := conn.Create(path, nil, 0, zk.WorldACL(zk.PermAll))
					stock.Check(t, err)
				}
			}
			cmd := z.Command(strings.Fields(test.args)...)
			cmd.Stdin = strings.NewReader(test.stdin)
			result := stock.Run(t, cmd)
			children, _, err := conn.Children(cluster.ElectionPath)
			if emptied := err == nil && len(children) == 0; result.ExitCode != test.code || result.Stdout != "" || emptied != test.emptied {
				t.Errorf("%s, %s: exit code %d, emptied %v\n%s%s", test.name, z.Impl, result.ExitCode, emptied, result.Stdout, result.Stderr)
			}
			if z.Impl == cluster.Ours {
				cluster.Contains(t, result.Stderr, test.says)
			}
		}
	}

	result := stock.Run(t, z.Command("-D", "hadoop.security.authentication=kerberos", "start"))
	if cluster.Contains(t, result.Stderr, "dfs.namenode.keytab.file"); result.ExitCode != 1 {
		t.Errorf("with Kerberos and no keytab: exit code %d", result.ExitCode)
	}
}

// The controller belongs to the second of two nameservices, finds that out from
// the addresses, and starts before its NameNode with a ZooKeeper name that does not resolve.
func TestStartsFirstInAFederation(t *testing.T) {
	c := cluster.New(t, cluster.Options{Controllers: cluster.Ours.Times(2)})
	z, nn := c.Controllers[0], c.NameNodes[0]
	// A name with an empty label fails without any query being sent.
	const nowhere = "no..where"
	z.Conf["ha.zookeeper.quorum"] = c.Conf["ha.zookeeper.quorum"] + "," + nowhere + ":2181," + c.Conf["ha.zookeeper.quorum"]
	z.Conf["ha.zookeeper.parent-znode."+cluster.Nameservice] = "/federation/east"
	z.Conf["dfs.nameservices"] = "other," + cluster.Nameservice
	z.Conf["dfs.ha.namenodes.other"] = "a,b"
	z.Conf["dfs.namenode.rpc-address.other.a"] = "a." + nowhere + ":8020"
	z.Conf["dfs.namenode.rpc-address.other.b"] = "b." + nowhere + ":8020"
	z.Conf[c.NameNodes[1].Key("dfs.namenode.rpc-address")] = "c." + nowhere + ":8020"
	delete(z.Conf, "dfs.ha.namenode.id")

	c.ZooKeeper.Start()
	c.StartJournalNodes()
	c.ZooKeeper.Await()
	stock.MustRun(t, z.Command("-formatZK"))
	z.Launch()
	nn.MustRun("-format")
	cluster.Contains(t, z.Log(), "waiting for the NameNode")
	nn.Launch()
	nn.AwaitWritable()

	children, _, err := cluster.DialZooKeeper(t, c.ZooKeeper).Children("/federation/east/" + cluster.Nameservice)
	if err != nil || !slices.Contains(children, "ActiveStandbyElectorLock") {
		t.Errorf("the nameservice's znode holds %v (%v)", children, err)
	}
}
