package cluster

import (
	"maps"
	"slices"
	"strings"

	"understudy/test/sshd"
	"understudy/test/stock"
)

// Site is a cluster on hosts of its own, each with a real sshd. It needs stock.Isolate.
type Site struct {
	*Cluster
	Net *stock.Network
	// SSHFence is the fencing method that reaches any host.
	SSHFence string
}

// Layout names the host of each node.
type Layout map[string]string

var (
	// Wide gives each NameNode a host to itself.
	Wide = Layout{
		"nn1": "alpha", "nn2": "bravo", "nn3": "charlie",
		"jn1": "delta", "zk1": "delta", "jn2": "echo", "zk2": "echo", "jn3": "foxtrot", "zk3": "foxtrot", "dn1": "foxtrot",
	}
	// Small is the usual small cluster: three hosts that do everything.
	Small = Layout{
		"nn1": "alpha", "jn1": "alpha", "zk1": "alpha",
		"nn2": "bravo", "jn2": "bravo", "zk2": "bravo",
		"nn3": "charlie", "jn3": "charlie", "zk3": "charlie", "dn1": "charlie",
	}
)

// Prefetch gets what a Site needs from outside; give it to stock.Isolate.
func Prefetch(t stock.T) {
	stock.Hadoop(t)
	stock.ZooKeeper(t)
	for _, program := range []string{"zkfc", "haadmin", "journalnode", "zkserver"} {
		stock.Binary(t, program)
	}
}

// NewSite is New on the hosts of a layout.
func NewSite(t stock.T, layout Layout, options Options) *Site {
	t.Helper()
	hosts := slices.Compact(slices.Sorted(maps.Values(layout)))
	s := &Site{Net: stock.NewNetwork(t, hosts...)}
	options.Place = func(node string) stock.Host { return s.Net.Host(layout[node]) }
	if options.Secure != nil {
		// The KDC runs on the router, which no fault strikes.
		options.Secure = new(*options.Secure)
		options.Secure.KDC.IP = strings.TrimSuffix(s.Net.Host(hosts[0]).IP(), "2") + "1"
	}
	s.Cluster = New(t, options)

	first := sshd.Start(t, sshd.Options{Host: s.Net.Host(hosts[0])})
	for _, name := range hosts[1:] {
		sshd.Start(t, sshd.Options{Host: s.Net.Host(name), Port: first.Port, Like: first})
	}
	s.SSHFence = first.Method()
	s.Conf["dfs.ha.fencing.ssh.private-key-files"] = first.KeyFile
	return s
}

// PowerOff silences a host and then kills its daemons.
func (s *Site) PowerOff(host stock.Host) {
	s.t.Helper()
	s.Net.Unplug(host)
	s.KillAll(func(h stock.Host) bool { return h.IP() == host.IP() })
}

// Restore heals the network and restarts every daemon that is down. It waits for none.
func (s *Site) Restore() {
	s.t.Helper()
	s.Net.Heal()
	s.LaunchMissing()
}
