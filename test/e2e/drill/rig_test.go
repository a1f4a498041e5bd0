// Package drill_test runs drills on real NameNodes, through zkfc and haadmin.
package drill_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/go-zookeeper/zk"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/test/cluster"
	"understudy/test/sshd"
	"understudy/test/stock"
	"understudy/zkfc/history"
)

// haadmin's exit codes.
const (
	passed  = 0
	failed  = 2
	unknown = 3
	refused = 4
)

// supervised are the settings under which every gate is open.
const supervised = "allow-drills: true\ndrill-supervised: true\n"

type rig struct {
	*cluster.Cluster
	t         *testing.T
	zookeeper *zk.Conn
	// settings holds what each controller was last started with.
	settings map[*cluster.Controller]string
	// supervising makes await restart a NameNode that has died.
	supervising bool
}

func TestDrills(t *testing.T) {
	ssh := sshd.Start(t, sshd.Options{})
	r := newRig(t, cluster.Stack(cluster.Ours, 2), map[string]string{"dfs.ha.fencing.methods": ssh.Method(), "dfs.ha.fencing.ssh.private-key-files": ssh.KeyFile})
	r.permissions()
	r.gates(ssh)
	r.schedule()
	r.onDemand()
	r.lastGate()
}

func newRig(t *testing.T, options cluster.Options, conf map[string]string) *rig {
	options.DataNode = true
	options.Conf = map[string]string{
		"ha.zookeeper.session-timeout.ms": "6000",
		// A standby follows closely, but only when a scenario rolls the edits.
		"dfs.ha.tail-edits.period": "200ms",
		"dfs.ha.log-roll.period":   "-1",
		"dfs.heartbeat.interval":   "1",
	}
	maps.Copy(options.Conf, conf)
	c := cluster.Start(t, options)
	return &rig{Cluster: c, t: t, zookeeper: cluster.DialZooKeeper(t, c.ZooKeeper), settings: map[*cluster.Controller]string{}, supervising: true}
}

// scenario runs a step if the variable SCENARIO, a regular expression, matches its name.
func (r *rig) scenario(name string, step func()) {
	r.t.Helper()
	if !regexp.MustCompile(os.Getenv("SCENARIO")).MatchString(name) {
		return
	}
	began := time.Now()
	r.t.Logf("=== %s", name)
	step()
	r.t.Logf("    %.1f s", time.Since(began).Seconds())
}

// configure restarts controllers, by default both, with these lines in understudy.yaml.
func (r *rig) configure(lines string, controllers ...*cluster.Controller) {
	r.t.Helper()
	if len(controllers) == 0 {
		controllers = r.Controllers
	}
	for _, z := range controllers {
		if r.settings[z] != lines {
			r.settings[z] = lines
			stock.WriteFile(r.t, filepath.Join(z.ConfDir(), "understudy.yaml"), "zkfc:\n  "+strings.ReplaceAll(lines, "\n", "\n  "))
			r.restart(z)
		}
	}
}

func (r *rig) restart(z *cluster.Controller) {
	r.t.Helper()
	z.Stop()
	z.Start()
}

// await does a supervisor's work until check passes.
func (r *rig) await(what string, check func() error) {
	r.t.Helper()
	stock.Eventually(r.t, 2*stock.Patience, what, func() error {
		for _, nn := range r.NameNodes {
			if r.supervising && !nn.Running() {
				nn.Launch()
			}
		}
		return check()
	})
}

func (r *rig) haadmin(want int, args ...string) string {
	r.t.Helper()
	result := stock.Run(r.t, r.HAAdmin(cluster.Ours, args...))
	if result.ExitCode != want {
		r.t.Errorf("haadmin %v exited with %d, want %d:\n%s%s", args, result.ExitCode, want, result.Stdout, result.Stderr)
	}
	return result.Stdout + result.Stderr
}

func decode[T any](r *rig, text string) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		r.t.Fatalf("%v in %s", err, text)
	}
	return value
}

func (r *rig) contains(text string, wants ...string) {
	r.t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			r.t.Errorf("no %q in: %s", want, text)
		}
	}
}

// awaitOpen waits until a dry run finds every gate open.
func (r *rig) awaitOpen() {
	r.t.Helper()
	stock.Eventually(r.t, stock.Patience/2, "every gate to open", func() error {
		if result := stock.Run(r.t, r.HAAdmin(cluster.Ours, "-drill", "-dryRun")); result.ExitCode != passed {
			return errors.New(result.Stdout + result.Stderr)
		}
		return nil
	})
}

// launch starts `haadmin -drill`, and returns once the drill has begun.
func (r *rig) launch(args ...string) *stock.Process {
	r.t.Helper()
	r.awaitOpen()
	p := stock.Start(r.t, "haadmin", filepath.Join(r.t.TempDir(), "haadmin.log"), r.HAAdmin(cluster.Ours, append([]string{"-drill"}, args...)...))
	r.awaitOutput(p, "coordinated by")
	return p
}

func (r *rig) awaitOutput(p *stock.Process, text string) {
	r.t.Helper()
	p.Await("to print "+text, func() error {
		if !strings.Contains(p.Log(), text) {
			return errors.New(p.Log())
		}
		return nil
	})
}

// finish waits for haadmin, and returns its output.
func (r *rig) finish(p *stock.Process, want int) string {
	r.t.Helper()
	r.await("haadmin to end", func() error {
		if p.Running() {
			return errors.New(p.Log())
		}
		return nil
	})
	r.t.Logf("haadmin printed:\n%s", p.Log())
	if got := p.ExitCode(); got != want {
		r.t.Errorf("haadmin exited with %d, want %d", got, want)
	}
	return p.Log()
}

// drills returns those in the history that began after a time, and had one of these results.
func (r *rig) drills(since time.Time, results ...history.DrillResult) (found []*history.Drill) {
	r.t.Helper()
	folder := cluster.ElectionPath + "/" + history.Node
	names, _, _ := r.zookeeper.Children(folder)
	slices.Sort(names)
	for _, name := range names {
		if name < since.UTC().Format("20060102T150405") {
			continue
		}
		if data, _, err := r.zookeeper.Get(folder + "/" + name); err == nil {
			if d := decode[history.Entry](r, string(data)).Drill; d != nil && d.Began.After(since) && slices.Contains(results, d.Result) {
				found = append(found, d)
			}
		}
	}
	return found
}

// awaitDrills waits for n drills to have passed or failed, and expects that result of each.
func (r *rig) awaitDrills(since time.Time, n int, want history.DrillResult) (found []*history.Drill) {
	r.t.Helper()
	r.await(fmt.Sprintf("%d drills to end", n), func() error {
		found = r.drills(since, history.DrillPassed, history.DrillFailed)
		for _, d := range found {
			if d.Result != want {
				r.t.Fatalf("%s", d.Summary())
			}
		}
		if len(found) < n {
			return fmt.Errorf("%d have, and %d were refused", len(found), len(r.drills(since, history.DrillRefused)))
		}
		return nil
	})
	for _, d := range found {
		r.t.Logf("%s", d.Summary())
	}
	return found
}

func (r *rig) client() *hdfs.Client {
	r.t.Helper()
	client, err := r.AwaitActive().Client(stock.Patience)
	stock.Check(r.t, err)
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

// expectTidy fails if a drill has left its directory.
func (r *rig) expectTidy() {
	r.t.Helper()
	listing, err := r.client().ReadDir("/")
	stock.Check(r.t, err)
	for _, info := range listing {
		if strings.Contains(info.Name(), "drill") {
			r.t.Errorf("/%s is still there", info.Name())
		}
	}
}

// dfsadmin makes one of that tool's calls, whose request is at most an enum, without the cost of a JVM.
func (r *rig) dfsadmin(nn *cluster.NameNode, name string, action uint32) {
	r.t.Helper()
	method := ipc.Method[*wrapperspb.UInt32Value, *hadooppb.Empty]{Protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol", Name: name}
	client := ipc.NewClient(nn.RPC, method.Protocol, r.IPCClient())
	defer client.Close()
	ctx, cancel := context.WithTimeout(r.t.Context(), stock.Patience)
	defer cancel()
	_, err := method.Call(ctx, client, wrapperspb.UInt32(action))
	stock.Check(r.t, err)
}

// The actions of dfsadmin's calls.
const (
	leaveSafeMode, enterSafeMode = 1, 2
	startUpgrade, endUpgrade     = 2, 3
)

// holdClusterLock does as another nameservice's drill does, as soon as none of ours is running.
func (r *rig) holdClusterLock() (release func()) {
	r.t.Helper()
	const path = "/hadoop-ha/UnderstudyDrillLock"
	r.await("the drill lock", func() error {
		_, err := r.zookeeper.Create(path, []byte("a drill of archive"), zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
		return err
	})
	return func() { stock.Check(r.t, r.zookeeper.Delete(path, -1)) }
}
