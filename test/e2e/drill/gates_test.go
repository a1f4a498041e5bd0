package drill_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"understudy/internal/ha"
	"understudy/test/cluster"
	"understudy/test/sshd"
	"understudy/test/stock"
	"understudy/zkfc/control"
	"understudy/zkfc/history"
)

func closedGate(d *history.Drill, name string) (history.Gate, bool) {
	closed := d.Closed()
	if i := slices.IndexFunc(closed, func(g history.Gate) bool { return g.Name == name }); i >= 0 {
		return closed[i], true
	}
	return history.Gate{}, false
}

// expectRefusal asks for a real drill, and expects this gate to refuse it, for this reason, with no harm done.
func (r *rig) expectRefusal(gate, reason string) *history.Drill {
	r.t.Helper()
	active := r.AwaitActive()
	began := time.Now()
	d := decode[*history.Drill](r, r.haadmin(refused, "-drill", "-json"))
	if g, closed := closedGate(d, gate); !closed || !strings.Contains(g.Detail, reason) {
		r.t.Errorf("want the gate %s closed for %q, but %s", gate, reason, d.Summary())
	} else {
		r.t.Logf("%s: %s", gate, g.Detail)
	}
	active.ExpectState(cluster.Active)
	r.await("the refusal to be recorded", func() error {
		if !slices.ContainsFunc(r.drills(began, d.Result), func(stored *history.Drill) bool { return stored.ID == d.ID }) {
			return errors.New("it is not in the history")
		}
		return nil
	})
	return d
}

// awaitGate waits until a dry run shows that a fault, or its end, has reached the NameNodes.
func (r *rig) awaitGate(name string, want func(history.Gate) bool) {
	r.t.Helper()
	stock.Eventually(r.t, stock.Patience, "the gate "+name, func() error {
		out := stock.Run(r.t, r.HAAdmin(cluster.Ours, "-drill", "-dryRun", "-json")).Stdout
		if !slices.ContainsFunc(decode[history.Drill](r, out).Gates, func(g history.Gate) bool { return g.Name == name && want(g) }) {
			return errors.New(out)
		}
		return nil
	})
}

func (r *rig) catchUp() {
	r.t.Helper()
	r.AwaitActive().RollEdits()
	r.awaitGate("lag", func(g history.Gate) bool {
		return strings.Contains(g.Detail, " is 1 edits behind") || strings.Contains(g.Detail, " is 0 edits behind")
	})
}

// strike calls the victim's controller as a coordinator would, and expects a refusal.
func (r *rig) strike(user, reason string) {
	r.t.Helper()
	active, _ := r.Pair()
	options := r.IPCClient()
	if user != "" {
		options.User = user
	}
	client := ha.NewZKFCClient(active.Host.Address(active.Port), options)
	defer client.Close()
	if _, err := control.Strike.Call(r.t.Context(), client, control.NewDrillID(time.Now())); err == nil || !strings.Contains(err.Error(), reason) {
		r.t.Errorf("got %v, want a refusal for %q", err, reason)
	}
	active.NameNode.ExpectState(cluster.Active)
}

func (r *rig) permissions() {
	r.scenario("gate: a controller that does not allow drills", func() {
		r.expectRefusal("consent", "set allow-drills")
		// The coordinator's own settings do not speak for the victim's controller.
		_, standby := r.Pair()
		r.configure(supervised, standby)
		r.expectRefusal("consent", "set allow-drills")
		r.strike("", "does not allow drills")
	})

	r.scenario("gate: no way to restart", func() {
		r.configure("allow-drills: true")
		r.expectRefusal("restart", "set drill-supervised or drill-restart-command")
	})

	r.scenario("gate: a caller who is no administrator", func() {
		r.configure(supervised)
		r.awaitOpen()
		for _, args := range [][]string{{"-drill"}, {"-drill", "-acknowledge"}} {
			cmd := r.HAAdmin(cluster.Ours, args...)
			cmd.Env = append(cmd.Env, "HADOOP_USER_NAME=visitor")
			if result := stock.Run(r.t, cmd); result.ExitCode != 255 || !strings.Contains(result.Stderr, "dfs.cluster.administrators") {
				r.t.Errorf("%v: %+v", args, result)
			}
		}
		r.strike("visitor", "dfs.cluster.administrators")
		r.strike("", "is on record")
	})

	r.scenario("gate: a dry run changes nothing", func() {
		r.configure(supervised)
		r.awaitOpen()
		began := time.Now()
		active := r.AwaitActive()
		out := r.haadmin(passed, "-drill", "-dryRun")
		r.t.Logf("in %v, haadmin printed:\n%s", time.Since(began), out)
		r.contains(out, "READY", "passed its rehearsal", fmt.Sprintf("process %d is a NameNode", active.PID()), "3 of 3 JournalNodes")
		active.ExpectState(cluster.Active)
		r.contains(r.haadmin(255, "-drill", "-acknowledge", "-dryRun"), "does not go with")
	})
}

func (r *rig) gates(ssh *sshd.Server) {
	gate := func(name string, provoke func(active, standby *cluster.Controller)) {
		r.scenario("gate: "+name, func() {
			r.configure(supervised)
			r.awaitOpen()
			provoke(r.Pair())
		})
	}
	gate("one at a time across nameservices", func(_, _ *cluster.Controller) {
		release := r.holdClusterLock()
		r.expectRefusal("one-at-a-time", "a drill of archive")
		release()

		// Its coordinator has died, and nobody has taken over yet.
		const record = "/hadoop-ha/archive/UnderstudyDrill"
		for _, node := range []string{path.Dir(record), record} {
			_, err := r.zookeeper.Create(node, []byte(`{"format":1,"running":{"report":{"id":"20270501-110000-abcd"}}}`), 0, zk.WorldACL(zk.PermAll))
			stock.Check(r.t, err)
		}
		r.expectRefusal("one-at-a-time", "of archive is not over")
		stock.Check(r.t, r.zookeeper.Delete(record, -1))
	})
	gate("maintenance", func(_, _ *cluster.Controller) {
		r.haadmin(0, "-maintenance", "pause", "-reason", "new switches")
		r.expectRefusal("maintenance", "new switches")
		r.haadmin(0, "-maintenance", "resume")
	})
	gate("active", func(active, _ *cluster.Controller) {
		r.dfsadmin(active.NameNode, "setSafeMode", enterSafeMode)
		r.expectRefusal("active", "safe mode")
		r.dfsadmin(active.NameNode, "setSafeMode", leaveSafeMode)
	})
	gate("standby and verdict", func(_, standby *cluster.Controller) {
		r.dfsadmin(standby.NameNode, "setSafeMode", enterSafeMode)
		r.expectRefusal("standby", "safe mode")
		r.expectRefusal("verdict", "safe mode")
		r.dfsadmin(standby.NameNode, "setSafeMode", leaveSafeMode)
	})
	gate("lag", func(active, standby *cluster.Controller) {
		r.configure(supervised+"drill-max-lag: 10", standby)
		for range 20 {
			stock.Check(r.t, active.NameNode.Write())
		}
		r.expectRefusal("lag", "drill-max-lag is 10")
	})
	gate("blocks", func(_, _ *cluster.Controller) {
		client := r.client()
		stock.Check(r.t, client.Mkdir("/blocks", 0o755))
		file, err := client.CreateFile("/blocks/many", 1, 1<<20, 0o644)
		stock.Check(r.t, err)
		_, err = file.Write(make([]byte, 16<<20))
		stock.Check(r.t, err)
		stock.Eventually(r.t, stock.Patience, "the file to close", file.Close)
		r.catchUp()
		stock.Check(r.t, client.RemoveAll("/blocks"))
		r.expectRefusal("blocks", "counts 16 blocks, and the active 0")
		r.catchUp()
	})
	gate("checkpoint", func(_, standby *cluster.Controller) {
		// By this configuration many checkpoints are overdue.
		standby.Conf["dfs.namenode.checkpoint.period"] = "1"
		r.restart(standby)
		r.expectRefusal("checkpoint", "one is due every 1s")
		delete(standby.Conf, "dfs.namenode.checkpoint.period")
		r.restart(standby)
	})
	gate("upgrade", func(active, _ *cluster.Controller) {
		r.dfsadmin(active.NameNode, "rollingUpgrade", startUpgrade)
		r.expectRefusal("upgrade", "rolling upgrade")
		r.dfsadmin(active.NameNode, "rollingUpgrade", endUpgrade)
		r.catchUp()
	})
	gate("journal", func(active, _ *cluster.Controller) {
		jn := r.JournalNodes[2]
		jn.Stop()
		stock.Check(r.t, active.NameNode.Write())
		r.expectRefusal("journal", jn.RPC+" is down")
		jn.Start()
		r.expectRefusal("journal", jn.RPC+" is not writing")
		jn.Rejoin()
	})
	gate("ensemble", func(_, _ *cluster.Controller) {
		member := r.ZooKeeper.Followers()[0]
		member.Stop()
		r.expectRefusal("ensemble", "is down")
		member.Start()
		member.AwaitServing()
	})
	gate("fencing", func(_, _ *cluster.Controller) {
		keys := filepath.Join(ssh.Dir, "authorized_keys")
		stock.Check(r.t, os.Rename(keys, keys+".revoked"))
		r.expectRefusal("fencing", "could not fence")
		stock.Check(r.t, os.Rename(keys+".revoked", keys))
	})
	gate("process", func(active, _ *cluster.Controller) {
		key := active.NameNode.Key("dfs.namenode.lifeline.rpc-address")
		active.Conf[key] = r.proxy(active.NameNode.RPC)
		r.restart(active)
		r.expectRefusal("process", "is not a NameNode")
		r.strike("", "is not a NameNode")
		delete(active.Conf, key)
		r.restart(active)
	})
	gate("writes", func(_, standby *cluster.Controller) {
		r.configure(supervised+"drill-dir: /nowhere", standby)
		r.expectRefusal("writes", "drill-dir must be")
	})
	gate("controllers", func(_, standby *cluster.Controller) {
		standby.Stop()
		r.expectRefusal("controllers", "cannot reach")
		standby.Impl = cluster.Stock
		standby.Start()
		r.expectRefusal("controllers", standby.NameNode.Name+"'s controller is Hadoop's")
		standby.Kill()
		standby.Impl = cluster.Ours
		standby.Start()
	})
}

// lastGate leaves the NameNodes disagreeing for good.
func (r *rig) lastGate() {
	r.scenario("gate: datanodes", func() {
		r.configure(supervised)
		r.awaitOpen()
		_, standby := r.Pair()
		// A second DataNode, with a wrong address for the standby.
		dn := r.DataNode
		dn.Conf[standby.NameNode.Key("dfs.namenode.rpc-address")] = dn.Host.Address(stock.Port(r.t))
		dn.Conf["dfs.datanode.data.dir"] = filepath.Join(dn.Dir, "second")
		for _, key := range []string{"address", "http.address", "ipc.address"} {
			dn.Conf["dfs.datanode."+key] = dn.Host.Address(stock.Port(r.t))
		}
		stock.Start(r.t, "dn2", filepath.Join(r.Dir, "logs", "dn2.log"), dn.Java("org.apache.hadoop.hdfs.server.datanode.DataNode"))
		r.awaitGate("datanodes", func(g history.Gate) bool { time.Sleep(200 * time.Millisecond); return !g.Open })
		r.expectRefusal("datanodes", "sees 1 live DataNodes, and the active sees 2")
	})
}

// proxy returns an address that this process owns, and that leads to target.
func (r *rig) proxy(target string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	stock.Check(r.t, err)
	r.t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", target); err == nil {
				go pipe(near, far)
				go pipe(far, near)
			}
		}
	}()
	return listener.Addr().String()
}
