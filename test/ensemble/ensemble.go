// Package ensemble runs ZooKeeper servers, stock or ours, as processes.
package ensemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/test/stock"
	"understudy/zkserver/client"
)

// Kind is an implementation. The members of one ensemble are all of one kind.
type Kind string

// The kinds.
const (
	Stock Kind = "stock"
	Ours  Kind = "ours"
)

// Options describes an ensemble. Only Kind is required.
type Options struct {
	Kind      Kind
	Voters    int // 0 or 1 is a standalone server
	Observers int
	// Tick is tickTime; the default is the sample file's 2 s.
	Tick time.Duration
	// Settings are further zoo.cfg lines; they override the defaults.
	Settings []string
	// Flags are -D settings, for either kind.
	Flags    []string
	Security Security
	// FullSpeed leaves out the JVM flags that trade speed for a quick start. Benchmarks set it.
	FullSpeed bool
	// Links sends the members' traffic through relays, so that Partition works on loopback.
	Links bool
	// Hosts places the members, in order; those beyond its end run on loopback.
	Hosts []stock.Host
	// Dir holds the members' folders, logs included; the default is a temporary one.
	Dir string
}

// Ensemble is a set of members. They are killed when the test ends.
type Ensemble struct {
	// Options.Kind and Flags may be changed while every member is stopped.
	Options
	Members []*Member // IDs 1, 2, ...; observers last

	t     stock.T
	links []*link
}

// Start runs an ensemble and waits until every member serves.
func Start(t stock.T, o Options) *Ensemble {
	t.Helper()
	e := New(t, o)
	e.Start()
	e.Await()
	return e
}

// New writes an ensemble's configuration and starts nothing.
func New(t stock.T, o Options) *Ensemble {
	t.Helper()
	o.Voters, o.Tick = max(o.Voters, 1), cmp.Or(o.Tick, 2*time.Second)
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	e := &Ensemble{Options: o, t: t}
	for id := 1; id <= o.Voters+o.Observers; id++ {
		dir := filepath.Join(o.Dir, fmt.Sprintf("zk%d", id))
		var host stock.Host
		if id <= len(o.Hosts) {
			host = o.Hosts[id-1]
		}
		e.Members = append(e.Members, &Member{
			ID: id, Host: host, Addr: host.Address(stock.Port(t)), Observer: id > o.Voters,
			Config: filepath.Join(dir, "zoo.cfg"), DataDir: filepath.Join(dir, "data"),
			e: e, quorumPort: stock.Port(t), electionPort: stock.Port(t),
		})
	}
	for _, m := range e.Members {
		m.configure()
	}
	return e
}

// Start starts each member that is not running, and does not wait.
func (e *Ensemble) Start() {
	e.t.Helper()
	for _, m := range e.Members {
		if !m.Running() {
			m.Start()
		}
	}
}

// Stop ends every member with SIGTERM.
func (e *Ensemble) Stop() {
	e.t.Helper()
	for _, m := range e.running() {
		m.Stop()
	}
}

// Kill ends every member with SIGKILL.
func (e *Ensemble) Kill() {
	for _, m := range e.running() {
		m.Kill()
	}
}

func (e *Ensemble) running() []*Member {
	return slices.DeleteFunc(slices.Clone(e.Members), func(m *Member) bool { return !m.Running() })
}

// Await waits until every running member serves.
func (e *Ensemble) Await() {
	e.t.Helper()
	for _, m := range e.running() {
		m.AwaitServing()
	}
}

// Addrs returns the members' client addresses.
func (e *Ensemble) Addrs() []string {
	var addrs []string
	for _, m := range e.Members {
		addrs = append(addrs, m.Addr)
	}
	return addrs
}

// ConnectString is Addrs as Java clients take it.
func (e *Ensemble) ConnectString() string { return strings.Join(e.Addrs(), ",") }

// Leader waits for a member to lead, or to serve alone, and returns it.
func (e *Ensemble) Leader() (leader *Member) {
	e.t.Helper()
	stock.Eventually(e.t, stock.Patience, "a leader", func() error {
		for _, m := range e.running() {
			if s, err := m.Status(); err == nil && (s.Mode == "leader" || s.Mode == "standalone") {
				leader = m
				return nil
			}
		}
		return errors.New("no member leads")
	})
	return leader
}

// Followers returns the voters other than Leader.
func (e *Ensemble) Followers() []*Member {
	e.t.Helper()
	leader := e.Leader()
	return slices.DeleteFunc(slices.Clone(e.Members), func(m *Member) bool { return m == leader || m.Observer })
}

// Connect opens a session on m, waiting until it can; with TLS it goes to SecureAddr. The connection is dropped when the test ends.
func (m *Member) Connect(o client.Options) (conn *client.Conn) {
	m.e.t.Helper()
	addr := m.Addr
	if o.Security != nil && o.Security.Stores != nil {
		addr = m.SecureAddr
	}
	m.Await("to grant a session", func() (err error) {
		conn, err = client.Dial(context.Background(), addr, o)
		return err
	})
	m.e.t.Cleanup(conn.Drop)
	return conn
}
