//go:build bench && linux

package failover_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

// briefly is the wait for a client in the cases that would only show its 120 s timeout once more.
const briefly = 6 * time.Second

func TestSilentFaults(t *testing.T) {
	stop := signal(syscall.SIGSTOP)
	promotion := func(all samples) float64 { return all.median(func(s sample) float64 { return s.write - s.begin }) }
	hostLimit := func(all samples) float64 { return 10 + promotion(all) + 0.3 }
	stopLimit := func(samples) float64 { return 6 }
	// The health timeout, the check interval, the graceful fence, and then the fencer and the promotion.
	hangLimit := func(all samples) float64 { return 45 + 1 + 5 + promotion(all) }
	cases := []struct {
		name     string
		strike   fault
		methods  []string
		patience time.Duration
		target   float64
		limit    func(ours samples) float64
	}{
		{"host loss, shell fencer", loseHost, []string{shell}, stallLimit, 4, hostLimit},
		{"SIGSTOP, shell fencer", stop, []string{shell}, briefly, 10, stopLimit},
		{"hang, shell fencer", hang, []string{shell}, briefly, 0, hangLimit},
		{"host loss, sshfence then shell", loseHost, []string{"sshfence", shell}, briefly, 4, hostLimit},
		{"SIGSTOP, sshfence", stop, []string{"sshfence", shell}, briefly, 10, stopLimit},
	}
	const fast, small = ", timers turned down", "loss of a host with a JournalNode and ZooKeeper's leader"

	got := results{}
	for _, impl := range makers {
		for _, suffix := range []string{"", fast} {
			t.Run(string(impl)+strings.TrimPrefix(suffix, ","), func(t *testing.T) {
				r := newRig(t, cluster.Wide, stack(impl, suffix == fast))
				for _, c := range cases {
					t.Log(c.name)
					r.fenceWith(c.methods...)
					if suffix == fast {
						got.add(c.name+fast, impl, r.measure(trials/2|1, c.strike, time.Second))
					} else {
						got.add(c.name, impl, r.measure(slowTrials, c.strike, min(c.patience, stallLimit)))
					}
				}
			})
		}
		t.Run(string(impl)+" small", func(t *testing.T) {
			r := newRig(t, cluster.Small, stack(impl, false))
			var all samples
			for range slowTrials {
				r.gatherOnActiveHost()
				all = append(all, r.trial(loseHost, briefly))
			}
			got.add(small, impl, all)
		})
	}
	if t.Failed() || len(got) < 2*len(cases)+1 || len(got[small]) < 2 {
		return
	}

	var writes, stalls stock.Table
	for _, c := range cases {
		got.report(&writes, &stalls, c.name, c.target)
		ours := got[c.name][cluster.Ours]
		writes.Under("  against its own limit", "s", ours.write(), got[c.name][cluster.Stock].write(), c.limit(ours))
	}
	got.report(&writes, &stalls, small, 2)
	for _, c := range cases {
		got.report(&writes, &stalls, c.name+fast, 1)
	}
	show(&writes, &stalls)
}

// gatherOnActiveHost puts the ensemble's leader and the active NameNode on one host.
func (r *rig) gatherOnActiveHost() {
	for range 10 {
		r.ZooKeeper.Await()
		leader := r.ZooKeeper.Leader()
		active, standby := r.Pair()
		switch leader.Host.IP() {
		case active.Host.IP():
			// A restarted JournalNode takes no edits until the next segment.
			stock.MustRun(r.t, r.Java("org.apache.hadoop.hdfs.tools.DFSAdmin", "-rollEdits"))
			return
		case standby.Host.IP():
			stock.Run(r.t, r.HAAdmin(cluster.Ours, "-failover", active.NameNode.Name, standby.NameNode.Name))
		default:
			leader.Kill()
			r.ZooKeeper.Leader()
			leader.Start()
		}
	}
	r.t.Fatal("the leader will not move to a NameNode's host")
}
