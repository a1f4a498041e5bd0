// Package cluster runs an HDFS HA cluster on this machine for the demo, the
// end-to-end tests and the benchmarks. The NameNodes and the DataNode are always
// Hadoop's; every other part is stock or ours, one process at a time.
package cluster

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"understudy/test/ensemble"
	"understudy/test/stock"
)

// Nameservice is the cluster's nameservice, and its journal id.
const Nameservice = "stage"

// Impl says whose program plays a part.
type Impl string

// The implementations.
const (
	Stock Impl = "stock"
	Ours  Impl = "ours"
)

// Times returns n parts of this implementation.
func (i Impl) Times(n int) []Impl { return slices.Repeat([]Impl{i}, n) }

// Options describe a cluster. The zero value of each field is the cheapest choice.
type Options struct {
	// Controllers has one entry for each NameNode. Without any, failover is manual.
	Controllers []Impl
	// NameNodes is their number when failover is manual: 2 unless set.
	NameNodes int
	// ZooKeeper describes the ensemble: with controllers, one stock server unless set.
	ZooKeeper ensemble.Options
	// JournalNodes lists the quorum's members: one stock member unless set.
	JournalNodes []Impl
	// DataNode adds a DataNode, without which files can hold no bytes.
	DataNode bool
	// Secure, if set, gives the cluster a KDC and certificates, and turns on all protection.
	Secure *Security
	// Conf is added to every node's hdfs-site.xml, over the harness's own keys.
	Conf map[string]string
	// Benchmark runs the JVMs with their default compilers and collector.
	Benchmark bool
	// Place chooses the host of a node, such as nn1, jn2, zk3 or dn1: loopback unless set.
	// A controller shares its NameNode's host.
	Place func(node string) stock.Host
}

// Stack returns the options for a full-sized cluster with every part from one maker.
func Stack(impl Impl, nameNodes int) Options {
	return Options{
		Controllers: impl.Times(nameNodes), JournalNodes: impl.Times(3),
		ZooKeeper: ensemble.Options{Kind: ensemble.Kind(impl), Voters: 3},
	}
}

// Cluster is a set of nodes with their configuration. It ends with its T.
type Cluster struct {
	Dir          string
	NameNodes    []*NameNode
	JournalNodes []*JournalNode
	Controllers  []*Controller // Controllers[i] looks after NameNodes[i]
	DataNode     *DataNode
	ZooKeeper    *ensemble.Ensemble
	// Realm is nil unless the cluster is secure.
	Realm *Realm
	// Conf holds the keys that all nodes share. A node reads it each time it starts.
	Conf map[string]string

	t       stock.T
	options Options
	hadoop  stock.ClassPath
	archive string
}

// Start lays out a cluster, formats it and starts every node. It returns once
// NameNodes[0] is active and the others are standbys.
func Start(t stock.T, options Options) *Cluster {
	t.Helper()
	c := New(t, options)
	c.Start()
	return c
}

// New lays out a cluster and starts nothing. It takes the machine's cluster lock.
func New(t stock.T, options Options) *Cluster {
	t.Helper()
	if len(options.Controllers) > 0 {
		options.NameNodes = len(options.Controllers)
		options.ZooKeeper.Kind = cmp.Or(options.ZooKeeper.Kind, ensemble.Stock)
	} else if options.NameNodes == 0 {
		options.NameNodes = 2
	}
	if len(options.JournalNodes) == 0 {
		options.JournalNodes = Stock.Times(1)
	}
	if options.Place == nil {
		options.Place = func(string) stock.Host { return stock.Host{} }
	}
	c := &Cluster{t: t, options: options, hadoop: stock.Hadoop(t), Dir: t.TempDir()}
	// Build before taking the lock, so that others need not wait for the compiler.
	for program, parts := range map[string][]Impl{"zkfc": options.Controllers, "journalnode": options.JournalNodes, "zkserver": {Impl(options.ZooKeeper.Kind)}} {
		if slices.Contains(parts, Ours) {
			stock.Binary(t, program)
		}
	}
	stock.Exclusive(t)
	t.Cleanup(c.keepLogs)

	if options.Secure != nil {
		c.Realm = c.newRealm(*options.Secure)
	}
	if zk := options.ZooKeeper; zk.Kind != "" {
		zk.Dir, zk.FullSpeed = c.Dir, options.Benchmark
		for i := range max(1, zk.Voters) {
			zk.Hosts = append(zk.Hosts, options.Place(fmt.Sprintf("zk%d", i+1)))
		}
		c.Realm.secureZooKeeper(&zk.Security)
		c.ZooKeeper = ensemble.New(t, zk)
	}
	for i, impl := range options.JournalNodes {
		c.JournalNodes = append(c.JournalNodes, c.newJournalNode(fmt.Sprintf("jn%d", i+1), impl))
	}
	for i := range options.NameNodes {
		nn := c.newNameNode(fmt.Sprintf("nn%d", i+1))
		nn.Conf["dfs.ha.namenode.id"] = nn.Name
		c.NameNodes = append(c.NameNodes, nn)
	}
	for i, impl := range options.Controllers {
		c.Controllers = append(c.Controllers, c.newController(c.NameNodes[i], impl))
	}
	if options.DataNode {
		c.DataNode = c.newDataNode()
	}
	c.Conf = c.sharedConf()
	return c
}

// Start is the second half of the function Start.
func (c *Cluster) Start() {
	c.t.Helper()
	first := c.NameNodes[0]
	if c.ZooKeeper != nil {
		c.t.Logf("starting ZooKeeper (%s)", c.ZooKeeper.Kind)
		c.ZooKeeper.Start()
	}
	c.t.Logf("starting JournalNodes %v", c.options.JournalNodes)
	c.StartJournalNodes()
	c.t.Logf("formatting HDFS")
	first.MustRun("-format", "-nonInteractive")
	c.t.Logf("starting %d NameNodes", len(c.NameNodes))
	for _, nn := range c.NameNodes[1:] {
		// A copy of a fresh directory is what -bootstrapStandby makes, without its JVM.
		stock.Check(c.t, os.CopyFS(nn.NameDir, os.DirFS(first.NameDir)))
	}
	for _, nn := range c.NameNodes {
		nn.Launch()
	}
	if c.DataNode != nil {
		c.DataNode.Launch()
	}
	if len(c.Controllers) > 0 {
		c.ZooKeeper.Await()
		stock.MustRun(c.t, c.Controllers[0].Command("-formatZK", "-nonInteractive"))
	}
	for _, nn := range c.NameNodes {
		nn.AwaitState(Standby)
	}

	if len(c.Controllers) == 0 {
		first.Transition(Active)
	} else {
		c.t.Logf("starting controllers %v", c.options.Controllers)
		c.Controllers[0].Start()
		first.AwaitState(Active)
		for _, controller := range c.Controllers[1:] {
			controller.Start()
		}
	}
	first.AwaitWritable()
	if c.DataNode != nil {
		c.DataNode.AwaitRegistered()
	}
}

// StartJournalNodes starts all of them side by side, and waits until they listen.
func (c *Cluster) StartJournalNodes() {
	c.t.Helper()
	for _, jn := range c.JournalNodes {
		jn.Launch()
	}
	for _, jn := range c.JournalNodes {
		jn.awaitPorts()
	}
}

// AwaitActive waits until exactly one NameNode says that it is active, and returns it.
func (c *Cluster) AwaitActive() *NameNode {
	c.t.Helper()
	var active []*NameNode
	stock.Eventually(c.t, stock.Patience, "one active NameNode", func() error {
		active = slices.DeleteFunc(slices.Clone(c.NameNodes), func(nn *NameNode) bool {
			state, _ := nn.State()
			return state != Active
		})
		if len(active) != 1 {
			return fmt.Errorf("%d are active", len(active))
		}
		return nil
	})
	return active[0]
}

// keepLogs saves a failed cluster's logs from the removal of its directory.
func (c *Cluster) keepLogs() {
	if !c.t.Failed() {
		return
	}
	kept, err := os.MkdirTemp("", "understudy-logs-")
	if err == nil && os.CopyFS(kept, os.DirFS(filepath.Join(c.Dir, "logs"))) == nil {
		c.t.Logf("the cluster's logs are in %s", kept)
	}
}
