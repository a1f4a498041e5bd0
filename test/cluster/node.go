package cluster

import (
	"os/exec"
	"path/filepath"
	"slices"

	"understudy/test/stock"
)

// Node is what the daemons have in common. Process is the latest one started,
// so Kill, Stop and Log act on that; the log spans restarts.
type Node struct {
	*stock.Process
	Name string
	Dir  string
	Host stock.Host
	// Conf holds this node's own keys, over the cluster's. It is read at each start.
	Conf map[string]string
	// JVMFlags are added when the node is a Java process.
	JVMFlags []string
	// OnLaunch, if set, is called with each new Process in place.
	OnLaunch func()

	c *Cluster
	// tapped counts the node in Realm.DaemonRequests.
	tapped bool
}

func (c *Cluster) newNode(name string, host stock.Host) Node {
	return Node{Name: name, Dir: filepath.Join(c.Dir, name), Host: host, Conf: map[string]string{}, c: c}
}

func (n *Node) freeAddress() string { return n.Host.Address(stock.Port(n.c.t)) }

// ConfDir returns the node's HADOOP_CONF_DIR, with Conf as it is now.
func (n *Node) ConfDir() string { return n.c.writeConf(filepath.Join(n.Dir, "conf"), n.Conf) }

// Java returns the command that runs one of Hadoop's classes as this node.
func (n *Node) Java(class string, args ...string) *exec.Cmd {
	flags := n.JVMFlags
	if n.c.Realm != nil && n.tapped {
		flags = append([]string{"-Djava.security.krb5.conf=" + n.c.Realm.tap.conf}, flags...)
	}
	return n.Host.Place(n.c.java(n.ConfDir(), flags, class, args))
}

// Program returns the command that runs one of our programs as this node.
func (n *Node) Program(name string, args ...string) *exec.Cmd {
	cmd := n.c.program(n.ConfDir(), name, args)
	if n.c.Realm != nil && n.tapped {
		cmd.Env = append(cmd.Env, "KRB5_CONFIG="+n.c.Realm.tap.conf)
	}
	return n.Host.Place(cmd)
}

func (n *Node) launch(cmd *exec.Cmd) {
	n.c.t.Helper()
	if n.Process != nil && n.Running() {
		n.c.t.Fatalf("%s is already running", n.Name)
	}
	n.Process = stock.Start(n.c.t, n.Name, filepath.Join(n.c.Dir, "logs", n.Name+".log"), cmd)
	if n.OnLaunch != nil {
		n.OnLaunch()
	}
}

// Java returns the command that runs one of Hadoop's classes as a client, such
// as org.apache.hadoop.hdfs.tools.DFSAdmin.
func (c *Cluster) Java(class string, args ...string) *exec.Cmd {
	return c.java(c.ConfDir(), nil, class, args)
}

// HAAdmin returns the command that runs haadmin.
func (c *Cluster) HAAdmin(impl Impl, args ...string) *exec.Cmd {
	if impl == Stock {
		return c.Java("org.apache.hadoop.hdfs.tools.DFSHAAdmin", args...)
	}
	return c.program(c.ConfDir(), "haadmin", args)
}

// Client gives a Java command of a test's own, which reads ConfDir, the tools' credentials.
func (c *Cluster) Client(cmd *exec.Cmd) *exec.Cmd {
	if cmd.Env = c.environment(); c.Realm != nil {
		cmd.Args = slices.Insert(cmd.Args, 1, c.Realm.JavaFlag())
	}
	return cmd
}

func (c *Cluster) java(confDir string, own []string, class string, args []string) *exec.Cmd {
	flags := []string{"-Duser.timezone=UTC", "-Djava.net.preferIPv4Stack=true"}
	if !c.options.Benchmark {
		flags = slices.Concat(flags, stock.QuickStart, c.sharedClasses())
	}
	if c.Realm != nil {
		flags = append(append(flags, c.Realm.JavaFlag()), c.Realm.zooKeeperFlags...)
	}
	cmd := stock.Java(c.hadoop.With(confDir), append(flags, own...), class, args...)
	cmd.Env = c.environment()
	return cmd
}

func (c *Cluster) program(confDir, name string, args []string) *exec.Cmd {
	cmd := exec.Command(stock.Binary(c.t, name), args...)
	cmd.Env = append(c.environment(), "HADOOP_CONF_DIR="+confDir)
	return cmd
}
