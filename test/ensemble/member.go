package ensemble

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/test/stock"
	"understudy/zkserver/client"
)

// Member is one server.
type Member struct {
	*stock.Process // the latest one; nil before the first Start

	ID       int
	Host     stock.Host
	Addr     string // for clients
	Observer bool
	Config   string // the path of zoo.cfg
	DataDir  string

	// These are set as far as Security needs them. The stores are JKS.
	SecureAddr, KeyStore, TrustStore, Keytab string

	e                        *Ensemble
	quorumPort, electionPort int
	flags                    []string
}

func (m *Member) configure() {
	e := m.e
	host, port, _ := net.SplitHostPort(m.Addr)
	lines := []string{
		fmt.Sprintf("tickTime=%d", e.Tick.Milliseconds()),
		// However short the tick, a busy machine gets 20 s to form a quorum.
		fmt.Sprintf("initLimit=%d", max(10, 20*time.Second/e.Tick)),
		"syncLimit=5",
		"dataDir=" + m.DataDir,
		"clientPortAddress=" + host,
		"clientPort=" + port,
		"maxClientCnxns=0",
		"admin.enableServer=false",
		"4lw.commands.whitelist=*",
	}
	if len(e.Members) > 1 {
		for _, peer := range e.Members {
			lines = append(lines, m.lineFor(peer))
		}
	}
	stock.WriteFile(e.t, filepath.Join(m.DataDir, "myid"), fmt.Sprintln(m.ID))
	stock.WriteFile(e.t, m.Config, strings.Join(slices.Concat(lines, m.secure(), e.Settings), "\n")+"\n")
}

func (m *Member) lineFor(peer *Member) string {
	quorum, election := peer.quorumPort, peer.electionPort
	if m.e.Links && peer != m {
		quorum, election = m.e.relay(m, peer, quorum), m.e.relay(m, peer, election)
	}
	role := "participant"
	if peer.Observer {
		role = "observer"
	}
	return fmt.Sprintf("server.%d=%s:%d:%s;%s", peer.ID, peer.Host.Address(quorum), election, role, peer.Addr)
}

// ServerLine is the member's line in its own configuration, as reconfig takes it.
func (m *Member) ServerLine() string { return m.lineFor(m) }

// QuorumAddr is where the member listens for its peers.
func (m *Member) QuorumAddr() string { return m.Host.Address(m.quorumPort) }

// Running reports whether the member has a live process.
func (m *Member) Running() bool { return m.Process != nil && m.Process.Running() }

// Start starts the member's process, and does not wait for it to serve.
func (m *Member) Start() {
	e := m.e
	e.t.Helper()
	var cmd *exec.Cmd
	switch e.Kind {
	case Ours:
		cmd = exec.Command(stock.Binary(e.t, "zkserver"), "start", m.Config)
		cmd.Env = append(os.Environ(), "SERVER_JVMFLAGS="+strings.Join(slices.Concat(m.flags, e.Flags), " "))
	case Stock:
		// The heap limit is zkServer.sh's.
		flags := slices.Concat([]string{"-Xmx1000m"}, m.flags, e.Flags)
		if !e.FullSpeed {
			flags = slices.Concat(stock.QuickStart, flags)
		}
		cmd = stock.Java(stock.ZooKeeper(e.t), flags, "org.apache.zookeeper.server.quorum.QuorumPeerMain", m.Config)
	default:
		e.t.Fatalf("no kind of ensemble is called %q", e.Kind)
	}
	m.Process = stock.Start(e.t, fmt.Sprintf("%s zk%d", e.Kind, m.ID), filepath.Join(filepath.Dir(m.Config), "server.log"), m.Host.Place(cmd))
}

// Status asks the member for srvr, giving it a second to answer.
func (m *Member) Status() (client.Status, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return client.Srvr(ctx, m.Addr)
}

// AwaitServing waits until the member serves clients with a quorum behind it.
func (m *Member) AwaitServing() {
	m.e.t.Helper()
	m.Await("to serve", func() error {
		s, err := m.Status()
		if err == nil && s.Mode == "read-only" {
			return client.ErrNotServing
		}
		return err
	})
}
