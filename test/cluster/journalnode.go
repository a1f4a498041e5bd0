package cluster

import "path/filepath"

// JournalNode is one member of the journal quorum.
type JournalNode struct {
	Node
	// Impl may be changed while the node is stopped: both use the same files.
	Impl      Impl
	RPC, HTTP string
	// EditsDir holds one folder for each journal; the cluster's is Nameservice.
	EditsDir string
}

func (c *Cluster) newJournalNode(name string, impl Impl) *JournalNode {
	jn := &JournalNode{Node: c.newNode(name, c.options.Place(name)), Impl: impl}
	jn.tapped = true
	jn.RPC, jn.HTTP, jn.EditsDir = jn.freeAddress(), jn.webAddress(), filepath.Join(jn.Dir, "edits")
	jn.Conf["dfs.journalnode.rpc-address"] = jn.RPC
	jn.Conf["dfs.journalnode."+c.Scheme()+"-address"] = jn.HTTP
	jn.Conf["dfs.journalnode."+c.Scheme()+"-bind-host"] = jn.Host.IP()
	jn.Conf["dfs.journalnode.edits.dir"] = jn.EditsDir
	return jn
}

// Launch starts the process and does not wait.
func (jn *JournalNode) Launch() {
	jn.c.t.Helper()
	if jn.Impl == Stock {
		jn.launch(jn.Java("org.apache.hadoop.hdfs.qjournal.server.JournalNode"))
	} else {
		jn.launch(jn.Program("journalnode", "start"))
	}
}

// Start starts the process and waits until it listens.
func (jn *JournalNode) Start() {
	jn.c.t.Helper()
	jn.Launch()
	jn.awaitPorts()
}

func (jn *JournalNode) awaitPorts() {
	jn.AwaitPort(jn.RPC)
	jn.AwaitPort(jn.HTTP)
}
