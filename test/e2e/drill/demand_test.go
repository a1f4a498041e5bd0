package drill_test

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/go-zookeeper/zk"

	"understudy/test/cluster"
	"understudy/test/stock"
	"understudy/zkfc/drill/workload"
	"understudy/zkfc/history"
)

func (r *rig) onDemand() {
	r.scenario("verification notices what is lost", func() {
		ctx, address, client := r.t.Context(), r.AwaitActive().RPC, r.client()
		dial := new(net.Dialer).DialContext
		w := workload.Workload{Dir: "/verified", Options: hdfs.ClientOptions{User: client.User(), NamenodeDialFunc: dial, DatanodeDialFunc: dial}}
		stock.Check(r.t, w.Create(ctx, address))
		writers := w.Writers(ctx, true)
		writers.Add(address)
		stock.Check(r.t, writers.Await(ctx, address, 10))
		writers.Stop()
		if intact, err := writers.Verify(ctx, address); err != nil || intact != writers.Count() {
			r.t.Errorf("%d of %d: %v", intact, writers.Count(), err)
		}

		// Each writer's first write has been acknowledged.
		listing, err := client.ReadDir("/verified")
		stock.Check(r.t, err)
		slices.SortFunc(listing, func(a, b os.FileInfo) int {
			return cmp.Or(len(a.Name())-len(b.Name()), strings.Compare(a.Name(), b.Name()))
		})
		for _, info := range []os.FileInfo{listing[0], listing[slices.IndexFunc(listing, func(i os.FileInfo) bool { return !i.IsDir() })]} {
			name := info.Name()
			stock.Check(r.t, client.Remove("/verified/"+name))
			if !info.IsDir() {
				file, err := client.Create("/verified/" + name)
				stock.Check(r.t, err)
				_, err = file.Write(make([]byte, info.Size()))
				stock.Check(r.t, err)
				stock.Eventually(r.t, stock.Patience, "the file to close", file.Close)
			}
		}
		if intact, err := writers.Verify(ctx, address); !errors.Is(err, workload.ErrLost) || intact != writers.Count()-2 {
			r.t.Errorf("with one write deleted and one altered, %d of %d: %v", intact, writers.Count(), err)
		}
		stock.Check(r.t, w.Remove(ctx, address))
	})

	r.scenario("graceful", func() {
		r.configure(supervised)
		old, next := r.Pair()
		pid := old.NameNode.PID()
		r.contains(r.finish(r.launch("-graceful"), passed), "graceful failover from "+old.NameNode.Name, "not needed", "PASSED")
		next.NameNode.ExpectState(cluster.Active)
		old.NameNode.ExpectState(cluster.Standby)
		if old.NameNode.PID() != pid {
			r.t.Error("the victim was restarted")
		}
		r.expectTidy()
	})

	r.scenario("ACLs that keep us from the cluster's lock", func() {
		r.configure(supervised)
		r.awaitOpen()
		setACL := func(permissions int32) {
			_, err := r.zookeeper.SetACL("/hadoop-ha", zk.WorldACL(permissions), -1)
			stock.Check(r.t, err)
		}
		setACL(zk.PermAdmin)
		defer setACL(zk.PermAll)
		d := decode[history.Drill](r, r.haadmin(passed, "-drill", "-graceful", "-json"))
		r.contains(d.Gates[0].Detail, "ACLs keep us from the others")
	})

	r.scenario("Ctrl-C and a second drill and a stranger's file", func() {
		r.configure(supervised)
		began := time.Now()
		_, next := r.Pair()
		p := r.launch()
		id := strings.TrimSuffix(strings.Fields(p.Log())[1], ":")
		dir := "/understudy-drill-" + id
		// Nobody restarts the victim yet, so the drill lasts.
		r.supervising = false
		p.Signal(syscall.SIGINT)
		r.contains(r.finish(p, unknown), "it goes on")
		stock.Eventually(r.t, stock.Patience, "the failover", next.NameNode.Write)
		r.expectRefusal("one-at-a-time", id)
		client := r.client()
		stock.Check(r.t, client.Mkdir(dir+"/theirs", 0o755))

		r.supervising = true
		d := r.awaitDrills(began, 1, history.DrillPassed)[0]
		r.contains(fmt.Sprint(d.Warnings), "did not write")
		if listing, err := client.ReadDir(dir); err != nil || len(listing) != 1 || listing[0].Name() != "theirs" {
			r.t.Errorf("%s holds %v (%v)", dir, listing, err)
		}
		stock.Check(r.t, client.RemoveAll(dir))
	})

	commands := func() {
		r.supervising = false
		for _, z := range r.Controllers {
			r.configure(fmt.Sprintf("allow-drills: true\ndrill-restart-command: echo for $DRILL_NAMENODE; %s", z.NameNode.RestartCommand()), z)
		}
	}

	r.scenario("a coordinator killed before it has verified", func() {
		commands()
		old, coordinator := r.Pair()
		p := r.launch()
		if !old.NameNode.ExitsWithin(stock.Patience) {
			r.t.Fatalf("%s was not killed:\n%s", old.NameNode.Name, p.Log())
		}
		coordinator.Kill()
		coordinator.Launch()
		r.contains(r.finish(p, failed), "was lost before it had verified", "drill-restart-command", "removed /understudy-drill-")
		r.awaitOpen()
		r.expectTidy()
		r.contains(r.haadmin(0, "-drill", "-acknowledge"), "was lost")
	})

	r.scenario("return by restart command and a coordinator stopped while it waits", func() {
		commands()
		old, coordinator := r.Pair()
		starts := strings.Count(old.Log(), "running drill-restart-command")
		p := r.launch()
		r.awaitOutput(p, "drill-restart-command")
		r.restart(coordinator)
		// What the command has started outlives the controller that ran it.
		old.Kill()
		old.Launch()
		r.contains(r.finish(p, passed), "finished from its record", old.NameNode.Name+" is a ready standby", "PASSED")
		old.NameNode.ExpectState(cluster.Standby)
		r.contains(old.Log(), "for "+old.NameNode.Name)
		if got := strings.Count(old.Log(), "running drill-restart-command") - starts; got != 1 {
			r.t.Errorf("the command ran %d times", got)
		}
		r.expectTidy()
	})
}
