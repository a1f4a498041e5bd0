package cluster

import (
	"fmt"
	"syscall"

	"understudy/test/stock"
)

// KillAll is kill -9, at one moment, of every daemon on the chosen hosts.
func (c *Cluster) KillAll(on func(stock.Host) bool) {
	var victims []*stock.Process
	add := func(host stock.Host, p *stock.Process) {
		if p != nil && on(host) {
			victims = append(victims, p)
		}
	}
	// Controllers go first: in a power cut they report nothing.
	for _, z := range c.Controllers {
		add(z.Host, z.Process)
	}
	for _, nn := range c.NameNodes {
		add(nn.Host, nn.Process)
	}
	for _, jn := range c.JournalNodes {
		add(jn.Host, jn.Process)
	}
	if c.ZooKeeper != nil {
		for _, member := range c.ZooKeeper.Members {
			add(member.Host, member.Process)
		}
	}
	for _, p := range victims {
		p.Signal(syscall.SIGKILL)
	}
	for _, p := range victims {
		p.Kill()
	}
}

// LaunchMissing does a supervisor's work once: it starts each daemon that is not running.
func (c *Cluster) LaunchMissing() {
	c.t.Helper()
	if c.ZooKeeper != nil {
		c.ZooKeeper.Start()
	}
	for _, jn := range c.JournalNodes {
		if !jn.Running() {
			jn.Launch()
		}
	}
	for _, nn := range c.NameNodes {
		if !nn.Running() {
			nn.Launch()
		}
	}
	for _, z := range c.Controllers {
		if !z.Running() {
			z.Launch()
		}
	}
}

// AwaitSettled supervises the cluster until one NameNode is active and serves a
// write, and all others are ready standbys. It returns the active.
func (c *Cluster) AwaitSettled() (active *NameNode) {
	c.t.Helper()
	stock.Eventually(c.t, stock.Patience, "one active NameNode among ready standbys", func() error {
		c.LaunchMissing()
		active = nil
		for _, nn := range c.NameNodes {
			switch status, err := nn.Status(); {
			case err != nil:
				return err
			case status.State == Active && active != nil:
				return fmt.Errorf("%s and %s are both active", active.Name, nn.Name)
			case status.State == Active:
				active = nn
			case !status.Ready:
				return fmt.Errorf("%s: %s", nn.Name, status.NotReadyReason)
			}
		}
		if active == nil {
			return fmt.Errorf("none is active")
		}
		return active.Write()
	})
	return active
}
