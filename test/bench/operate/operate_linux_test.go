//go:build bench

// Package operate_test times what an operator asks of a cluster: haadmin, from
// its start to its exit, and a controller's HTTP endpoints.
package operate_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/test/cluster"
	"understudy/test/stock"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/znodes"
)

var quick = flag.Bool("quick", false, "take few samples of a smaller cluster, to see that the benchmark works")

func TestMain(m *testing.M) {
	stock.Isolate(cluster.Prefetch)
	m.Run()
}

// size is how much the cluster holds.
type size struct{ nameservices, entries, segments int }

type rig struct {
	*testing.T
	*cluster.Site
	samples int
	has     size
	conf    string
}

func TestOperate(t *testing.T) {
	usual, samples := size{nameservices: 1, entries: history.DefaultSize, segments: 200}, 21
	if *quick {
		usual.segments, samples = 20, 5
	}
	large := size{10 * usual.nameservices, 10 * usual.entries, 10 * usual.segments}
	options := cluster.Stack(cluster.Ours, 2)
	options.Benchmark, options.JournalNodes[0] = true, cluster.Stock
	r := &rig{T: t, Site: cluster.NewSite(t, cluster.Small, options), samples: samples, has: size{nameservices: 1}}
	r.Conf["dfs.ha.fencing.methods"] = r.SSHFence
	for _, z := range r.Controllers {
		z.Flags = append(z.Flags, fmt.Sprint("--history-size=", large.entries))
	}
	r.Start()

	var targets stock.Table
	r.grow(usual)
	ours := r.median(0, "-status")
	java := timeOnce(func() { stock.MustRun(t, r.HAAdmin(cluster.Stock, "-getAllServiceState")) })
	targets.Under("-status, healthy; stock's -getAllServiceState", "ms", ours, java, 100)
	for _, host := range []string{"bravo", "charlie"} {
		r.Net.Unplug(r.Net.Host(host))
		// bravo has the standby. Either may have ZooKeeper's leader, and then failover is in doubt, or off, for a while.
		slowest := slices.Max(r.times(max(2, samples/2), map[string][]int{"bravo": {2}, "charlie": {2, 3, 4}}[host], "-status"))
		r.Net.Heal()
		targets.Row("-status, slowest with "+host+" silent", fmt.Sprintf("%.0f ms", slowest), "", "",
			"under 2000 ms: "+map[bool]string{true: "met", false: "MISSED"}[slowest < 2000])
		r.awaitWhole()
	}

	small := r.measure()
	r.grow(large)
	var growth strings.Builder
	fmt.Fprintf(&growth, "| Median | %+v | %+v |\n| --- | --- | --- |\n", usual, large)
	for i, f := range r.measure() {
		fmt.Fprintf(&growth, "| %s | %.1f ms | %.1f ms |\n", f.what, small[i].millis, f.millis)
	}
	fmt.Printf("\n%s\n%s\n", &targets, &growth)
}

type figure struct {
	what   string
	millis float64
}

func (r *rig) measure() (figures []figure) {
	for _, line := range []string{
		"-status", "-status -json", "-check", "-okToStop " + r.JournalNodes[2].Host.IP(), "-checkConfig",
		"-ns stage -history", "-ns stage -history -n 0",
	} {
		code := 0
		// The added nameservices share their ports, which is an error in a configuration.
		if r.has.nameservices > 1 {
			code = map[string]int{"-check": 4, "-checkConfig": 1}[line]
		}
		figures = append(figures, figure{"haadmin " + line, r.median(code, strings.Fields(line)...)})
	}
	for _, path := range []string{"/", "/metrics", "/live", "/active", "/status.json", "/history.json"} {
		var times []float64
		for range r.samples {
			times = append(times, timeOnce(func() { r.get(path) }))
		}
		figures = append(figures, figure{"GET " + path, stock.Median(times)}, figure{"GET " + path + ", slowest", slices.Max(times)})
	}
	return figures
}

func timeOnce(work func()) (millis float64) {
	began := time.Now()
	work()
	return time.Since(began).Seconds() * 1000
}

func (r *rig) command(args ...string) *exec.Cmd {
	return r.HAAdmin(cluster.Ours, append([]string{"-conf", r.conf}, args...)...)
}

// times counts only runs that give the right answer.
func (r *rig) times(n int, codes []int, args ...string) (times []float64) {
	for range n {
		var result stock.Result
		cmd := r.command(args...)
		times = append(times, timeOnce(func() { result = stock.Run(r, cmd) }))
		if !slices.Contains(codes, result.ExitCode) {
			r.Fatalf("haadmin %v exits with %d, not %v:\n%s%s", args, result.ExitCode, codes, result.Stdout, result.Stderr)
		}
	}
	return times
}

func (r *rig) median(code int, args ...string) float64 {
	return stock.Median(r.times(r.samples, []int{code}, args...))
}

func (r *rig) get(path string) {
	response, err := new(http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + r.Controllers[0].HTTP + path)
	stock.Check(r, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		r.Fatalf("%s: %s, %v", path, response.Status, err)
	}
}

func (r *rig) awaitWhole() {
	stock.Eventually(r, stock.Patience, "a whole cluster", func() error {
		r.roll(1)
		if result := stock.Run(r, r.command("-status")); result.ExitCode != 0 || strings.Contains(result.Stdout, "ADVICE") {
			return fmt.Errorf("%s%s", result.Stdout, result.Stderr)
		}
		return nil
	})
}

func (r *rig) grow(to size) {
	r.roll(to.segments - r.has.segments)
	r.record(to.entries - r.has.entries)
	r.federate(to.nameservices)
	r.has = to
	r.awaitWhole()
}

func (r *rig) roll(n int) {
	client := ipc.NewClient(r.NameNodes[0].RPC, ha.ClientProtocol, r.IPCClient())
	defer client.Close()
	for range n {
		_, err := ha.RollEdits.Call(r.Context(), client, &hadooppb.Empty{})
		stock.Check(r, err)
	}
}

// record adds failovers to the history, as a controller does.
func (r *rig) record(n int) {
	conf, err := hdfsconf.Load(hdfsconf.Options{Program: hdfsconf.HAAdmin, Dir: r.ConfDir()})
	stock.Check(r, err)
	controller, err := conf.Controller(cluster.Nameservice, "nn1")
	stock.Check(r, err)
	zookeeper := znodes.NewShared(controller.ZooKeeper, zap.NewNop())
	defer zookeeper.Close()
	log := history.NewLog(zookeeper, history.MaxSize, zap.NewNop())
	for range n {
		log.Add(history.Of(core.Record{
			At: time.Now(), Kind: core.Promoted, NameNode: "nn1", From: "nn2", Cause: core.Died, Evidence: "the kernel shows process 4312 exiting",
			Phases: []core.Phase{{Name: "election", Took: 1e6}, {Name: "sshfence", Took: 9e7}, {Name: "breadcrumb", Took: 1e6}, {Name: "promotion", Took: 24e7}},
		}))
	}
	stock.Eventually(r, stock.Patience, "the history to be stored", func() error { return log.Flush(context.Background()) })
}

// federate names the same daemons as further nameservices, each with znodes of
// its own. haadmin then does all the work of so many, without twenty JVMs beside it.
func (r *rig) federate(n int) {
	conn := cluster.DialZooKeeper(r, r.ZooKeeper)
	holder, _, err := conn.Get(cluster.LockPath)
	stock.Check(r, err)
	ids, keys := []string{cluster.Nameservice}, map[string]string{}
	for i := 1; i < n; i++ {
		id := fmt.Sprint("ns", i)
		ids = append(ids, id)
		for key, value := range r.Conf {
			if alias := strings.Replace(key, "."+cluster.Nameservice, "."+id, 1); alias != key {
				keys[alias] = value
			}
		}
		for _, path := range []string{cluster.ElectionPath, cluster.LockPath, cluster.BreadcrumbPath} {
			_, err := conn.Create(strings.Replace(path, cluster.Nameservice, id, 1), holder, 0, zk.WorldACL(zk.PermAll))
			stock.Check(r, err)
		}
	}
	keys[hdfsconf.KeyNameservices] = strings.Join(ids, ",")
	xml := "<configuration>\n"
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		xml += fmt.Sprintf("<property name=%q value=%q/>\n", key, keys[key])
	}
	r.conf = filepath.Join(r.Dir, "federation.xml")
	stock.WriteFile(r, r.conf, xml+"</configuration>\n")
}
