package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"understudy/test/stock"
)

// Controller is a NameNode's failover controller.
type Controller struct {
	Node
	// Impl may be changed while the controller is stopped.
	Impl     Impl
	NameNode *NameNode
	Port     int
	// Flags are given to our `zkfc start`.
	Flags []string
}

func (c *Cluster) newController(nn *NameNode, impl Impl) *Controller {
	controller := &Controller{Node: c.newNode("zkfc-"+nn.Name, nn.Host), Impl: impl, NameNode: nn, Port: stock.Port(c.t)}
	controller.Conf["dfs.ha.namenode.id"] = nn.Name
	return controller
}

// Command returns the command that runs zkfc with args.
func (z *Controller) Command(args ...string) *exec.Cmd {
	if z.Impl == Stock {
		return z.Java("org.apache.hadoop.hdfs.tools.DFSZKFailoverController", args...)
	}
	cmd := z.Program("zkfc", args...)
	// What it records, such as host keys, stays out of the user's home.
	cmd.Env = append(cmd.Env, "HOME="+filepath.Join(z.Dir, "home"))
	return cmd
}

// Launch starts the process and does not wait.
func (z *Controller) Launch() {
	z.c.t.Helper()
	if z.Impl == Stock {
		z.launch(z.Command())
	} else {
		z.launch(z.Command(append([]string{"start"}, z.Flags...)...))
	}
}

// Start starts the process and waits until it has found its NameNode healthy.
func (z *Controller) Start() {
	z.c.t.Helper()
	seen := z.HealthyCount()
	z.Launch()
	z.AwaitHealthy(seen)
}

// HealthyCount returns how often the controller has seen its NameNode become healthy.
func (z *Controller) HealthyCount() int {
	if z.Process == nil {
		return 0
	}
	log := z.Log()
	return strings.Count(log, "entered state: SERVICE_HEALTHY") + strings.Count(log, "the NameNode is healthy")
}

// AwaitHealthy waits until HealthyCount exceeds seen.
func (z *Controller) AwaitHealthy(seen int) {
	z.c.t.Helper()
	z.Await("to find its NameNode healthy", func() error {
		if z.HealthyCount() <= seen {
			return fmt.Errorf("not in %s", z.LogPath)
		}
		return nil
	})
}
