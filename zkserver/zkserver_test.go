package zkserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/config"
	"understudy/zkserver/wire"
)

const patience = 30 * time.Second

// member is a whole server, run inside the test's process.
type member struct {
	t          *testing.T
	file, addr string
	line       string // its server line, without the client address
	stop       func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freeAddr(t *testing.T) string { return fmt.Sprint("127.0.0.1:", stock.Port(t)) }

func startMembers(t *testing.T, count int, settings string) []*member {
	members := make([]*member, count)
	for i := range members {
		m := &member{t: t, file: filepath.Join(t.TempDir(), "zoo.cfg"), addr: freeAddr(t)}
		m.line = fmt.Sprintf("server.%d=%s:%d", i+1, freeAddr(t), stock.Port(t))
		members[i], settings = m, settings+"\n"+m.line+";"+m.addr
	}
	for i, m := range members {
		dir := filepath.Dir(m.file)
		text := "tickTime=1000\ninitLimit=20\nsyncLimit=20\nmaxSessionTimeout=60000\nadmin.enableServer=false\ndataDir=" + dir + "\n" + settings
		must(t, errors.Join(os.WriteFile(m.file, []byte(text), 0o600), os.WriteFile(filepath.Join(dir, "myid"), fmt.Append(nil, i+1), 0o600)))
		m.start()
	}
	for _, m := range members {
		m.mode()
	}
	return members
}

func (m *member) start() {
	cfg, err := config.Load(m.file, nil)
	must(m.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- Run(ctx, cfg, zaptest.NewLogger(m.t, zaptest.Level(zap.InfoLevel)).Named(m.addr)) }()
	m.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			m.t.Error(err)
		}
	})
	m.t.Cleanup(m.stop)
}

// mode waits until the member serves.
func (m *member) mode() string {
	m.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		status, err := client.Srvr(m.t.Context(), m.addr)
		if err == nil {
			return status.Mode
		} else if time.Now().After(deadline) {
			m.t.Fatal(err)
		}
	}
}

func (m *member) dial(options client.Options) *client.Conn {
	m.t.Helper()
	c, err := client.Dial(m.t.Context(), m.addr, options)
	must(m.t, err)
	m.t.Cleanup(c.Drop)
	return c
}

func byRole(members []*member) (leader *member, followers []*member) {
	for _, m := range members {
		if m.mode() == "leader" {
			leader = m
		} else {
			followers = append(followers, m)
		}
	}
	return leader, followers
}

func TestStandaloneKeepsDataAndSessionsOverARestart(t *testing.T) {
	t.Parallel()
	metrics := stock.Port(t)
	m := startMembers(t, 1, fmt.Sprint("snapCount=10\nmetricsProvider.className=org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider\n",
		"metricsProvider.httpHost=127.0.0.1\nmetricsProvider.httpPort=", metrics))[0]
	c := m.dial(client.Options{})
	for range 50 {
		_, err := c.Create("/e", nil, wire.EphemeralSequential)
		must(t, err)
	}
	m.stop()
	m.start()
	m.mode()
	if paths, err := m.dial(client.Options{Resume: c.Session()}).Ephemerals("/"); len(paths) != 50 {
		t.Errorf("the session has %d nodes: %v", len(paths), err)
	}

	reply, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/metrics", metrics))
	must(t, err)
	defer reply.Body.Close()
	if page, err := io.ReadAll(reply.Body); !strings.Contains(string(page), "\nephemerals_count 50\n") {
		t.Errorf("/metrics says %s, %v", page, err)
	}
}

func TestFollowersClientsRideOutElections(t *testing.T) {
	t.Parallel()
	members := startMembers(t, 3, "")
	for round := range 3 {
		leader, followers := byRole(members)
		var writers sync.WaitGroup
		for i, m := range followers {
			c, path := m.dial(client.Options{Timeout: time.Minute}), fmt.Sprint("/", round, "-", i)
			_, err := c.Create(path, nil, wire.Persistent)
			must(t, err)
			// Each write needs the version of the one before, so a lost or repeated one fails.
			const writes = 3000
			writers.Add(writes)
			underway := make(chan struct{})
			for version := range int32(writes) {
				c.Go(wire.OpSetData, wire.SetDataRequest{Path: path, Version: version}, func(reply client.Reply) {
					defer writers.Done()
					if reply.Err != wire.OK && !t.Failed() {
						t.Errorf("write %d on %s: %v", version, path, reply.Err)
					}
					if version == 0 {
						close(underway)
					}
				})
			}
			<-underway
		}
		leader.stop()
		writers.Wait()
		leader.start()
	}
}

func TestASessionMovesBetweenMembersAndLivesOnPings(t *testing.T) {
	t.Parallel()
	leader, followers := byRole(startMembers(t, 3, ""))
	first := followers[0].dial(client.Options{Timeout: 3 * time.Second})
	_, err := first.Create("/held", nil, wire.Ephemeral)
	must(t, err)
	second := followers[1].dial(client.Options{Timeout: 3 * time.Second, Resume: first.Session()})
	<-first.Done()

	// A session that is abandoned later, with a longer timeout, must still go first.
	abandoned := followers[0].dial(client.Options{Timeout: 3500 * time.Millisecond})
	_, err = abandoned.Create("/abandoned", nil, wire.Ephemeral)
	must(t, err)
	abandoned.Drop()
	events := make(chan wire.WatcherEvent, 2)
	watcher := leader.dial(client.Options{OnEvent: func(_ int64, event wire.WatcherEvent) { events <- event }})
	must(t, watcher.AddWatch("/", wire.WatchRecursive))
	if event := <-events; event.Path != "/abandoned" {
		t.Errorf("got %+v", event)
	}
	must(t, second.Delete("/held", 0))
}

func TestReconfigRemovesAMemberAndMovesAClientPort(t *testing.T) {
	t.Parallel()
	leader, followers := byRole(startMembers(t, 3, "reconfigEnabled=true\nskipACL=yes"))
	events := make(chan wire.WatcherEvent, 1)
	mover, leaver := followers[0], followers[1]
	c := mover.dial(client.Options{OnEvent: func(_ int64, event wire.WatcherEvent) { events <- event }})
	_, _, err := c.Get("/zookeeper/config", true)
	must(t, err)

	mover.addr = freeAddr(t)
	text, stat, err := c.Reconfig(wire.ReconfigRequest{Joining: mover.line + ";" + mover.addr, Leaving: leaver.line[7:8], ConfigID: -1})
	must(t, err)
	members, err := config.ParseMembership(string(text))
	if err != nil || len(members.Servers) != 2 || members.Version != stat.Mzxid || len(events) != 1 {
		t.Fatalf("got %s with %+v and %d events: %v", text, stat, len(events), err)
	}
	mover.mode()
	leader.stop()
	leader.start()
	leader.mode()
	if shown, _, err := leader.dial(client.Options{}).Get("/zookeeper/config", false); string(shown) != string(text) {
		t.Errorf("after a restart the config is %s, %v", shown, err)
	}
}

func TestATakenClientPortStopsStartUpBeforeTheDataIsTouched(t *testing.T) {
	t.Parallel()
	cfg := config.Default(filepath.Join(t.TempDir(), "data"))
	cfg.ClientAddr = startMembers(t, 1, "")[0].addr
	err := Run(t.Context(), cfg, zap.NewNop())
	if _, missing := os.Stat(cfg.DataDir); err == nil || !strings.Contains(err.Error(), "clientPort") || missing == nil {
		t.Errorf("got %v; the data directory: %v", err, missing)
	}
}
