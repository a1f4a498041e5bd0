package admin

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
)

// fakeCluster has NameNodes that misbehave in ways that real ones cannot be
// asked to. Agreement with real ones is tested in test/e2e/haadmin.
type fakeCluster struct {
	t     *testing.T
	dir   string
	nodes []*fakeNameNode
}

type fakeNameNode struct {
	// before runs ahead of each call, and its error is the answer.
	before func(ctx context.Context, method string) error
	crash  context.CancelFunc

	mu    sync.Mutex
	state ha.State
}

func (nn *fakeNameNode) set(state ha.State) {
	nn.mu.Lock()
	defer nn.mu.Unlock()
	nn.state = state
}

func (nn *fakeNameNode) get() ha.State {
	nn.mu.Lock()
	defer nn.mu.Unlock()
	return nn.state
}

// newFakeCluster has nn1 active and the rest standbys. Its fencer notes each victim.
func newFakeCluster(t *testing.T, size int) *fakeCluster {
	c := &fakeCluster{t: t, dir: t.TempDir()}
	t.Setenv("HADOOP_CONF_DIR", c.dir)
	xml := `<configuration><property name="dfs.nameservices" value="ns"/>` +
		`<property name="dfs.ha.fencing.methods" value="shell(echo $target_namenodeid >> ` + c.dir + `/fenced)"/>`
	var ids []string
	for i := range size {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, fmt.Sprint("nn", i+1))
		xml += fmt.Sprintf(`<property name="dfs.namenode.rpc-address.ns.%s" value="%s"/>`, ids[i], listener.Addr())
		c.nodes = append(c.nodes, serveFake(t, listener))
	}
	c.nodes[0].set(ha.Active)
	xml += `<property name="dfs.ha.namenodes.ns" value="` + strings.Join(ids, ",") + `"/></configuration>`
	if err := os.WriteFile(filepath.Join(c.dir, "hdfs-site.xml"), []byte(xml), 0o600); err != nil {
		t.Fatal(err)
	}
	return c
}

func serveFake(t *testing.T, listener net.Listener) *fakeNameNode {
	ctx, crash := context.WithCancel(t.Context())
	nn := &fakeNameNode{state: ha.Standby, crash: crash}
	before := func(ctx context.Context, method string) error {
		nn.mu.Lock()
		hook := nn.before
		nn.mu.Unlock()
		if hook == nil {
			return nil
		}
		return hook(ctx, method)
	}
	server := ipc.NewServer(ipc.ServerOptions{})
	ipc.Handle(server, ha.GetServiceStatus, func(ctx context.Context, _ *hadooppb.Empty) (*hadooppb.GetServiceStatusResponse, error) {
		err := before(ctx, "status")
		return &hadooppb.GetServiceStatusResponse{State: hadooppb.HAServiceState(nn.get()).Enum(), ReadyToBecomeActive: new(true)}, err
	})
	ipc.Handle(server, ha.MonitorHealth, func(ctx context.Context, _ *hadooppb.Empty) (*hadooppb.Empty, error) {
		return &hadooppb.Empty{}, before(ctx, "health")
	})
	transition := func(to ha.State) func(context.Context, *hadooppb.TransitionRequest) (*hadooppb.Empty, error) {
		return func(ctx context.Context, _ *hadooppb.TransitionRequest) (*hadooppb.Empty, error) {
			err := before(ctx, to.String())
			if err == nil {
				nn.set(to)
			}
			return &hadooppb.Empty{}, err
		}
	}
	ipc.Handle(server, ha.TransitionToActive, transition(ha.Active))
	ipc.Handle(server, ha.TransitionToStandby, transition(ha.Standby))
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx, listener) })
	t.Cleanup(serving.Wait)
	return nn
}

func (nn *fakeNameNode) on(hook func(ctx context.Context, method string) error) {
	nn.mu.Lock()
	defer nn.mu.Unlock()
	nn.before = hook
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// outcome gives the NameNodes' roles by their first letters, and who was fenced.
func (c *fakeCluster) outcome() (roles, fenced string) {
	for _, nn := range c.nodes {
		roles += nn.get().String()[:1]
	}
	text, _ := os.ReadFile(filepath.Join(c.dir, "fenced"))
	return roles, strings.Join(strings.Fields(string(text)), " ")
}

func haadmin(t *testing.T, args string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = Main(t.Context(), strings.Fields(args), Terminal{In: strings.NewReader(""), Out: &out, Err: &errs})
	return code, out.String(), errs.String()
}
