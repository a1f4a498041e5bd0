//go:build bench && linux

// Package failover_test times failover beside stock. docs/benchmarks/failover.md has the method.
package failover_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

func TestMain(m *testing.M) {
	stock.Isolate(cluster.Prefetch)
	m.Run()
}

func setting(name string, otherwise int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, otherwise)
}

var (
	trials = setting("TRIALS", 7)
	// slowTrials is for the faults that take stock a minute, where timers alone decide.
	slowTrials = setting("SLOW_TRIALS", 1)
	// stallLimit is how long after the failover we go on waiting for a client.
	stallLimit = time.Duration(setting("STALL_LIMIT", 130)) * time.Second
)

const shell = "shell(/bin/true)"

// turnedDown is stock at its fastest, at the price of a failover on any 2 s pause.
var turnedDown = map[string]string{
	"ha.health-monitor.check-interval.ms":                      "100",
	"ha.health-monitor.connect-retry-interval.ms":              "100",
	"ha.health-monitor.sleep-after-disconnect.ms":              "100",
	"ha.health-monitor.rpc-timeout.ms":                         "2000",
	"ha.zookeeper.session-timeout.ms":                          "2000",
	"ha.health-monitor.rpc.connect.max.retries":                "0",
	"ha.failover-controller.graceful-fence.connection.retries": "0",
	"dfs.ha.zkfc.nn.http.timeout.ms":                           "0",
	"ha.failover-controller.graceful-fence.rpc-timeout.ms":     "500",
	"ipc.client.connect.timeout":                               "500",
	"ipc.client.connect.retry.interval":                        "10",
	"dfs.ha.fencing.ssh.connect-timeout":                       "500",
	"dfs.ha.tail-edits.in-progress":                            "true",
	"dfs.ha.tail-edits.period":                                 "100ms",
}

// clientSettings are Hadoop's defaults, which turnedDown must not change, and then those of docs/failover.md.
var clientSettings = [2][]string{
	{"ipc.client.connect.timeout=20000", "ipc.client.connect.retry.interval=1000"},
	{
		"ipc.client.connect.timeout=1000", "ipc.client.rpc-timeout.ms=5000",
		"dfs.client.failover.sleep.base.millis=50", "dfs.client.failover.sleep.max.millis=500", "dfs.client.failover.max.attempts=400",
	},
}

// rig is a running cluster with two stock clients.
type rig struct {
	*cluster.Site
	t       *testing.T
	clients [2]*stock.Process
}

func stack(impl cluster.Impl, fast bool) cluster.Options {
	options := cluster.Stack(impl, 2)
	options.Benchmark, options.Conf = true, map[string]string{}
	if fast {
		maps.Copy(options.Conf, turnedDown)
		options.ZooKeeper.Tick = 500 * time.Millisecond
	}
	return options
}

func newRig(t *testing.T, layout cluster.Layout, options cluster.Options, nameNodeFlags ...string) *rig {
	r := &rig{Site: cluster.NewSite(t, layout, options), t: t}
	for _, nn := range r.NameNodes {
		nn.JVMFlags = nameNodeFlags
	}
	r.Start()
	for i := range r.clients {
		r.startClient(i)
	}
	return r
}

func (r *rig) startClient(i int) {
	path := stock.Compile(r.t, stock.Hadoop(r.t), "Writer.java").With(r.ConfDir())
	r.clients[i] = stock.Start(r.t, "client", filepath.Join(r.t.TempDir(), "log"), r.Client(stock.Java(path, stock.QuickStart, "Writer", clientSettings[i]...)))
}

// fenceWith restarts the controllers with these methods, in which "sshfence" stands for the site's.
func (r *rig) fenceWith(methods ...string) {
	text := strings.ReplaceAll(strings.Join(methods, "\n"), "sshfence", r.SSHFence)
	if r.Conf["dfs.ha.fencing.methods"] == text {
		return
	}
	r.Conf["dfs.ha.fencing.methods"] = text
	active, standby := r.Pair()
	standby.Stop()
	active.Stop()
	logged := active.ExpectLog()
	active.Start()
	// Stock has to wait out its own old lock, and demotes its NameNode meanwhile.
	logged(map[cluster.Impl]string{cluster.Stock: "to active state", cluster.Ours: "stays active"}[active.Impl])
	standby.Start()
}

// firstWrite returns when a client's first write after since returned, or zero.
func firstWrite(client *stock.Process, since time.Time) time.Time {
	for line := range strings.Lines(client.Log()) {
		if text, ok := strings.CutPrefix(line, "wrote "); ok {
			if ms, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64); time.UnixMilli(ms).After(since) {
				return time.UnixMilli(ms)
			}
		}
	}
	return time.Time{}
}

// A fault strikes the active, and returns the moment at which it did and what undoes it.
type fault func(r *rig, nn *cluster.NameNode) (struck time.Time, undo func())

func signal(sig syscall.Signal) fault {
	return func(_ *rig, nn *cluster.NameNode) (time.Time, func()) {
		struck := time.Now()
		nn.Signal(sig)
		return struck, nn.Kill
	}
}

func hang(_ *rig, nn *cluster.NameNode) (time.Time, func()) {
	resume := nn.Hang()
	return time.Now(), func() { nn.Signal(syscall.SIGKILL); resume(); nn.Kill() }
}

func loseHost(r *rig, nn *cluster.NameNode) (time.Time, func()) {
	// Timed from before the rule goes in, which can only count against the controller.
	struck := time.Now()
	r.PowerOff(nn.Host)
	return struck, func() {}
}

// sample is one failover, in seconds from the fault.
type sample struct {
	begin, write float64
	// stalls are the clients'; a negative one is a lower bound.
	stalls [2]float64
	// kdcRequests counts those of the controllers and JournalNodes, until the write.
	kdcRequests int
}

func (r *rig) trial(strike fault, patience time.Duration) (s sample) {
	old, next := r.Pair()
	ready := time.Now()
	for _, client := range r.clients {
		client.Await("to write", func() error {
			if firstWrite(client, ready).IsZero() {
				return os.ErrNotExist
			}
			return nil
		})
	}
	// Let the restarted JVM's compilers rest, and strike at a random point of the health cycle.
	time.Sleep(2*time.Second + rand.N(time.Second))
	logged, requests := len(next.Log()), r.kdcRequests()
	struck, undo := strike(r, old.NameNode)
	served := next.NameNode.AwaitFirstWrite(4 * time.Minute)
	s.kdcRequests = r.kdcRequests() - requests
	promotions := next.NameNode.Promotions()
	began := promotions[len(promotions)-1]
	// The NameNode's log drops the fraction of a millisecond.
	s.begin, s.write = began.Add(time.Millisecond/2).Sub(struck).Seconds(), served.Sub(struck).Seconds()

	for i, client := range r.clients {
		for firstWrite(client, began).IsZero() && time.Since(served) < patience {
			time.Sleep(50 * time.Millisecond)
		}
		if at := firstWrite(client, began); !at.IsZero() {
			s.stalls[i] = at.Sub(struck).Seconds()
		} else {
			s.stalls[i] = -time.Since(struck).Seconds()
		}
	}
	_, phases, _ := strings.Cut(next.Log()[logged:], `"phases": `)
	r.t.Logf("promotion began at %.3f s, a write was served at %.3f s, clients stalled %.2f s %.300s", s.begin, s.write, s.stalls, strings.TrimSpace(phases))

	undo()
	for i, client := range r.clients {
		// One that is deep in its back-off would delay the next trial.
		if s.stalls[i] < 0 {
			client.Kill()
			r.startClient(i)
		}
	}
	// Trials are independent: having replaced a slow active, ours would give the next one a second timeout.
	if strings.Contains(next.Log()[logged:], "did not answer in time") {
		next.Stop()
		next.Start()
	}
	seen := old.HealthyCount()
	r.Restore()
	r.AwaitSettled()
	old.AwaitHealthy(seen)
	return s
}

type samples []sample

func (r *rig) measure(n int, strike fault, patience time.Duration) (all samples) {
	for range n {
		all = append(all, r.trial(strike, patience))
	}
	return all
}

func (all samples) median(of func(sample) float64) float64 {
	var values []float64
	for _, s := range all {
		values = append(values, of(s))
	}
	return stock.Median(values)
}

func (all samples) write() float64 { return all.median(func(s sample) float64 { return s.write }) }
func (all samples) begin() float64 { return all.median(func(s sample) float64 { return s.begin }) }

func (all samples) stall(client int) float64 {
	return all.median(func(s sample) float64 { return max(s.stalls[client], -s.stalls[client]) })
}

func (all samples) stallText() string {
	var texts []string
	for client := range clientSettings {
		text := fmt.Sprintf("%.3g s", all.stall(client))
		if slices.ContainsFunc(all, func(s sample) bool { return s.stalls[client] < 0 }) {
			text = "over " + text
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " / ")
}

// results holds each case's samples for each maker.
type results map[string]map[cluster.Impl]samples

func (r results) add(name string, impl cluster.Impl, all samples) {
	if r[name] == nil {
		r[name] = map[cluster.Impl]samples{}
	}
	r[name][impl] = all
}

// report adds a case to the table of writes served and the table of stalls.
func (r results) report(writes, stalls *stock.Table, name string, target float64) {
	ours, theirs := r[name][cluster.Ours], r[name][cluster.Stock]
	writes.Lower(name, "s", ours.write(), theirs.write(), target)
	stalls.Row(name, ours.stallText(), theirs.stallText(), "", "")
}

func show(writes, stalls *stock.Table) {
	fmt.Printf("\nUntil the other NameNode serves a write:\n\n%v\nA stock client's stall, with default / recommended settings:\n\n%v\n", writes, stalls)
}

var makers = []cluster.Impl{cluster.Ours, cluster.Stock}
