package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
)

// DataNode is Hadoop's DataNode.
type DataNode struct{ Node }

func (c *Cluster) newDataNode() *DataNode {
	dn := &DataNode{c.newNode("dn1", c.options.Place("dn1"))}
	dn.Conf["dfs.datanode.data.dir"] = filepath.Join(dn.Dir, "data")
	dn.Conf["dfs.datanode.hostname"] = dn.Host.IP()
	if c.Realm != nil {
		dn.Conf["dfs.datanode.hostname"] = dn.Host.Name() // it logs in by this name
	}
	dn.Conf["dfs.datanode.address"], dn.Conf["dfs.datanode.ipc.address"] = dn.freeAddress(), dn.freeAddress()
	dn.Conf["dfs.datanode."+c.Scheme()+".address"] = dn.webAddress()
	return dn
}

// Launch starts the process and does not wait.
func (dn *DataNode) Launch() {
	dn.c.t.Helper()
	dn.launch(dn.Java("org.apache.hadoop.hdfs.server.datanode.DataNode"))
}

// AwaitRegistered waits until every NameNode has had the DataNode's first report.
func (dn *DataNode) AwaitRegistered() {
	dn.c.t.Helper()
	dn.Await("to report to every NameNode", func() error {
		if sent := strings.Count(dn.Log(), "Successfully sent block report"); sent < len(dn.c.NameNodes) {
			return fmt.Errorf("%d reports sent", sent)
		}
		return nil
	})
}
