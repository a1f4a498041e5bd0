package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"sort"
	"strings"
	"time"

	"understudy/internal/ha"
	"understudy/test/stock"
)

// A NameNode's states.
const (
	Active   = ha.Active
	Standby  = ha.Standby
	Observer = ha.Observer
)

const nameNodeClass = "org.apache.hadoop.hdfs.server.namenode.NameNode"

// NameNode is Hadoop's NameNode. Its Name is its id.
type NameNode struct {
	Node
	RPC, HTTP string
	NameDir   string
}

func (c *Cluster) newNameNode(name string) *NameNode {
	nn := &NameNode{Node: c.newNode(name, c.options.Place(name))}
	nn.RPC, nn.HTTP, nn.NameDir = nn.freeAddress(), nn.webAddress(), filepath.Join(nn.Dir, "name")
	nn.Conf["dfs.namenode.name.dir"] = "file://" + nn.NameDir
	return nn
}

// Key returns key with this NameNode's suffixes.
func (nn *NameNode) Key(key string) string { return key + "." + Nameservice + "." + nn.Name }

// Launch starts the process, with options such as -upgrade, and does not wait.
func (nn *NameNode) Launch(args ...string) {
	nn.c.t.Helper()
	nn.launch(nn.Java(nameNodeClass, args...))
}

// Start starts the process and waits until it is a standby, or has been promoted already.
func (nn *NameNode) Start() {
	nn.c.t.Helper()
	nn.Launch()
	nn.Await("to start", func() error {
		state, err := nn.State()
		if err == nil && state == ha.Initializing {
			return fmt.Errorf("it is %v", state)
		}
		return err
	})
}

// MustRun runs the NameNode as a tool, such as -format or -bootstrapStandby.
func (nn *NameNode) MustRun(args ...string) {
	nn.c.t.Helper()
	stock.MustRun(nn.c.t, nn.Java(nameNodeClass, args...))
}

// Service returns a client for the HA calls; the caller closes it.
func (nn *NameNode) Service() *ha.ServiceClient {
	options := nn.c.IPCClient()
	options.ConnectTimeout = time.Second
	return ha.NewServiceClient(nn.RPC, options)
}

// Status asks the NameNode, giving it 3 s.
func (nn *NameNode) Status() (ha.Status, error) {
	client := nn.Service()
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return client.Status(ctx)
}

// State is the state in Status.
func (nn *NameNode) State() (ha.State, error) {
	status, err := nn.Status()
	return status.State, err
}

// AwaitState waits until the NameNode says that it is in this state.
func (nn *NameNode) AwaitState(want ha.State) {
	nn.c.t.Helper()
	nn.Await("to be "+want.String(), func() error {
		state, err := nn.State()
		if err == nil && state != want {
			return fmt.Errorf("it is %v", state)
		}
		return err
	})
}

// Transition changes the state by hand, as --forcemanual does.
func (nn *NameNode) Transition(to ha.State) {
	nn.c.t.Helper()
	client := nn.Service()
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), stock.Patience)
	defer cancel()
	transition := map[ha.State]func(context.Context, ha.Source) error{
		Active: client.TransitionToActive, Standby: client.TransitionToStandby, Observer: client.TransitionToObserver,
	}
	stock.Check(nn.c.t, transition[to](ctx, ha.ByUserForced))
}

// LogTimes returns the times, to the millisecond, of the lines of its log that hold text.
func (nn *NameNode) LogTimes(text string) (times []time.Time) {
	for line := range strings.Lines(nn.Log()) {
		if stamp, rest, _ := strings.Cut(line, " "); strings.Contains(rest, text) {
			at, err := time.Parse(logTime, stamp)
			stock.Check(nn.c.t, err)
			times = append(times, at)
		}
	}
	return times
}

// Promotions returns when each of its promotions began, by its own log.
func (nn *NameNode) Promotions() (began []time.Time) {
	leftStandby := nn.LogTimes("Stopping services started for standby state")
	for _, at := range nn.LogTimes("Starting services required for active state") {
		after := sort.Search(len(leftStandby), func(i int) bool { return leftStandby[i].After(at) })
		if after > 0 { // a NameNode without HA starts active
			began = append(began, leftStandby[after-1])
		}
	}
	return began
}
