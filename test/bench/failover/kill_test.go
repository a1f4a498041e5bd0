//go:build bench && linux

package failover_test

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

var kill = signal(syscall.SIGKILL)

func TestKill(t *testing.T) {
	const (
		byShell = "kill -9, shell fencer"
		bySSH   = "kill -9, sshfence"
		fast    = "kill -9, shell fencer, timers turned down"
		fastSSH = "kill -9, sshfence, timers turned down"
	)
	got, idle := results{}, map[cluster.Impl]idleCost{}
	var alone samples
	for _, impl := range makers {
		t.Run(string(impl), func(t *testing.T) {
			r := newRig(t, cluster.Wide, stack(impl, false))
			got.add(byShell, impl, r.measure(trials, kill, stallLimit))
			idle[impl] = r.idleCost(impl)
			r.fenceWith("sshfence")
			got.add(bySSH, impl, r.measure(trials, kill, stallLimit))
		})
		t.Run(string(impl)+" turned down", func(t *testing.T) {
			r := newRig(t, cluster.Wide, stack(impl, true))
			got.add(fast, impl, r.measure(trials, kill, stallLimit))
			r.fenceWith("sshfence")
			got.add(fastSSH, impl, r.measure(trials/2|1, kill, stallLimit))
		})
	}
	t.Run("our controller alone", func(t *testing.T) {
		options := stack(cluster.Stock, false)
		options.Controllers = cluster.Ours.Times(2)
		alone = newRig(t, cluster.Wide, options).measure(trials, kill, stallLimit)
	})
	if t.Failed() || len(got[fast]) < 2 || alone == nil {
		return
	}

	var writes, stalls, other stock.Table
	got.report(&writes, &stalls, byShell, 4)
	writes.Lower("the same, our zkfc with stock ZooKeeper and JournalNodes", "s", alone.write(), got[byShell][cluster.Stock].write(), 4)
	got.report(&writes, &stalls, bySSH, 4)
	got.report(&writes, &stalls, fast, 1)
	got.report(&writes, &stalls, fastSSH, 1)
	show(&writes, &stalls)

	stockBegin := 1000 * got[fast][cluster.Stock].begin()
	other.Lower("kill -9 until promotion begins: our defaults, stock turned down", "ms", 1000*got[byShell][cluster.Ours].begin(), stockBegin, 4)
	other.Lower("the same, our zkfc with stock ZooKeeper and JournalNodes", "ms", 1000*alone.begin(), stockBegin, 4)
	ours, theirs := idle[cluster.Ours], idle[cluster.Stock]
	other.Lower("haadmin -getAllServiceState", "ms", ours.haadminMillis, theirs.haadminMillis, 30)
	other.Under("zkfc, resident", "MB", ours.residentMB, theirs.residentMB, 25)
	other.Under("zkfc, idle CPU", "% of a core", ours.cpuPercent, theirs.cpuPercent, 1)
	fmt.Println(&other)
}

type idleCost struct{ haadminMillis, residentMB, cpuPercent float64 }

// idleCost measures the active's controller, which has the failovers so far behind it.
func (r *rig) idleCost(impl cluster.Impl) idleCost {
	active, _ := r.Pair()
	began, cpu := time.Now(), active.CPU()
	time.Sleep(20 * time.Second)
	cost := idleCost{residentMB: active.ResidentMB(), cpuPercent: 100 * float64(active.CPU()-cpu) / float64(time.Since(began))}
	var took []float64
	for range trials {
		cmd := r.HAAdmin(impl, "-getAllServiceState")
		began := time.Now()
		out := stock.MustRun(r.t, cmd)
		took = append(took, time.Since(began).Seconds()*1000)
		if !strings.Contains(out, "active") || !strings.Contains(out, "standby") {
			r.t.Fatalf("haadmin printed %q", out)
		}
	}
	cost.haadminMillis = stock.Median(took)
	return cost
}

func TestLargeNameNode(t *testing.T) {
	const (
		inodes = "kill -9, a million inodes, under write load"
		heap   = "kill -9, 8 GB touched heap"
	)
	got := results{}
	for _, impl := range makers {
		t.Run(string(impl)+" inodes", func(t *testing.T) {
			r := newRig(t, cluster.Wide, stack(impl, false), "-Xmx2g")
			r.populate(1_000_000)
			load := r.StartLoad()
			got.add(inodes, impl, r.measure(trials/2|1, kill, stallLimit))
			load.Verify()
		})
		t.Run(string(impl)+" heap", func(t *testing.T) {
			r := newRig(t, cluster.Wide, stack(impl, false), "-Xms8g", "-Xmx8g", "-XX:+AlwaysPreTouch")
			got.add(heap, impl, r.measure(trials/2|1, kill, stallLimit))
		})
	}
	if t.Failed() || len(got[inodes]) < 2 || len(got[heap]) < 2 {
		return
	}
	var writes, stalls stock.Table
	for _, name := range []string{inodes, heap} {
		got.report(&writes, &stalls, name, 0)
		writes.Lower("  of which before promotion begins", "s", got[name][cluster.Ours].begin(), got[name][cluster.Stock].begin(), 0)
	}
	stalls.Lower("  the default client alone", "s", got[heap][cluster.Ours].stall(0), got[heap][cluster.Stock].stall(0), 2)
	show(&writes, &stalls)
}

// populate makes directories, and has both NameNodes save an image of them.
func (r *rig) populate(inodes int) {
	const writers, depth = 8, 25
	active, standby := r.Pair()
	var wg sync.WaitGroup
	for writer := range writers {
		client, err := active.NameNode.Client(stock.Patience)
		stock.Check(r.t, err)
		wg.Go(func() {
			defer client.Close()
			for i := range inodes / writers / depth {
				if err := client.MkdirAll(fmt.Sprintf("/big/%d/%d", writer, i)+strings.Repeat("/d", depth-1), 0o755); err != nil {
					r.t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	stock.MustRun(r.t, r.HAAdmin(cluster.Ours, "-failover", active.NameNode.Name, standby.NameNode.Name))
	for _, args := range [][]string{{"-safemode", "enter"}, {"-saveNamespace"}, {"-safemode", "leave"}} {
		stock.MustRun(r.t, r.Java("org.apache.hadoop.hdfs.tools.DFSAdmin", args...))
	}
}
