package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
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
	// HTTP is where our controller serves its page.
	HTTP string
	// Flags are given to our `zkfc start`.
	Flags []string
}

func (c *Cluster) newController(nn *NameNode, impl Impl) *Controller {
	controller := &Controller{Node: c.newNode("zkfc-"+nn.Name, nn.Host), Impl: impl, NameNode: nn, Port: stock.Port(c.t)}
	controller.HTTP, controller.tapped = controller.webAddress(), true
	controller.Conf["dfs.ha.namenode.id"] = nn.Name
	return controller
}

// Command returns the command that runs zkfc with args.
func (z *Controller) Command(args ...string) *exec.Cmd {
	if z.Impl == Stock {
		return z.Java("org.apache.hadoop.hdfs.tools.DFSZKFailoverController", args...)
	}
	cmd := z.Program("zkfc", args...)
	// The host keys that it records stay out of the user's home.
	cmd.Env = append(cmd.Env, "UNDERSTUDY_FENCE_KNOWN_HOSTS="+filepath.Join(z.Dir, "known_hosts"), "UNDERSTUDY_HTTP_ADDRESS="+z.HTTP)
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
	if z.Impl == Ours {
		z.AwaitCandidate()
	}
}

// AwaitCandidate waits until the latest word of our controller is that it has
// ZooKeeper and a healthy NameNode. It learns of a restart only at its next check.
func (z *Controller) AwaitCandidate() {
	z.c.t.Helper()
	z.Await("to be a candidate", func() error {
		log := z.Log()
		last := func(text string) int { return strings.LastIndex(log, text) }
		started := last(`"version":`)
		if last("the NameNode is healthy") < max(started, last("the NameNode is out of")) || last("connected to ZooKeeper") < max(started, last("lost ZooKeeper")) {
			return fmt.Errorf("not by %s", z.LogPath)
		}
		return nil
	})
}

// ExpectLog returns a function that waits for text to be logged after this call, and returns its line.
func (z *Controller) ExpectLog() func(text string) string {
	offset := len(z.Log())
	return func(text string) (found string) {
		z.c.t.Helper()
		stock.Eventually(z.c.t, stock.Patience, z.Name+" to log "+text, func() error {
			for line := range strings.Lines(z.Log()[offset:]) {
				if strings.Contains(line, text) {
					found = line
					return nil
				}
			}
			return fmt.Errorf("not in\n%s", z.Log()[offset:])
		})
		return found
	}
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

// ReviveNameNode restarts the dead NameNode, and waits until it can be failed over to.
func (z *Controller) ReviveNameNode() {
	z.c.t.Helper()
	seen := z.HealthyCount()
	z.NameNode.Start()
	z.AwaitHealthy(seen)
}

// Pair waits for one active NameNode, and returns its controller and the next one.
func (c *Cluster) Pair() (active, standby *Controller) {
	c.t.Helper()
	i := slices.Index(c.NameNodes, c.AwaitActive())
	return c.Controllers[i], c.Controllers[(i+1)%len(c.Controllers)]
}
