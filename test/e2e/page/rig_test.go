// Package page_test watches a real cluster as operators do: in Chromium, through
// the probes, with Prometheus's rules and with hooks.
package page_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/sshd"
	"understudy/test/stock"
	"understudy/zkfc/hooks"
)

type rig struct {
	*cluster.Cluster
	t *testing.T
	// targets has each daemon's /metrics.
	targets []target
}

// layOut describes our whole stack, and starts nothing.
func layOut(t *testing.T, options cluster.Options) *rig {
	r := &rig{t: t, Cluster: cluster.New(t, options)}
	for _, z := range r.Controllers {
		r.targets = append(r.targets, target{"zkfc", z.HTTP})
	}
	for _, jn := range r.JournalNodes {
		r.targets = append(r.targets, target{"journalnode", jn.HTTP})
	}
	for _, m := range r.ZooKeeper.Members {
		port := stock.Port(t)
		config, err := os.ReadFile(m.Config)
		stock.Check(t, err)
		stock.WriteFile(t, m.Config, strings.Replace(string(config), "admin.enableServer=false",
			fmt.Sprintf("admin.serverAddress=127.0.0.1\nadmin.serverPort=%d", port), 1))
		r.targets = append(r.targets, target{"zkserver", stock.Loopback(port)})
	}
	return r
}

// startCluster allows drills, and gives each controller one hook that hangs and one that keeps a diary.
func startCluster(t *testing.T) *rig {
	ssh := sshd.Start(t, sshd.Options{})
	options := cluster.Stack(cluster.Ours, 2)
	options.Conf = map[string]string{
		"dfs.ha.fencing.methods":               ssh.Method(),
		"dfs.ha.fencing.ssh.private-key-files": ssh.KeyFile,
		"dfs.ha.tail-edits.in-progress":        "true",
		"dfs.ha.tail-edits.period":             "200ms",
	}
	r := layOut(t, options)
	// The next slot is days away.
	schedule := fmt.Sprintf("0 11 * * %d", time.Now().UTC().AddDate(0, 0, 3).Weekday())
	for _, z := range r.Controllers {
		stock.WriteFile(t, filepath.Join(z.ConfDir(), "understudy.yaml"), fmt.Sprintf(`zkfc:
  allow-drills: true
  drill-supervised: true
  drill-files: false
  drill-schedule: '%[2]s'
  hook-timeout: 1h
  hook:
    - while test -d '%[1]s'; do sleep 1; done
    - cat >>'%[1]s/diary'
`, z.Dir, schedule))
	}
	r.Start()
	return r
}

func (r *rig) haadmin(args ...string) string {
	r.t.Helper()
	return stock.MustRun(r.t, r.HAAdmin(cluster.Ours, args...))
}

// drill runs one, and does the supervisor's work meanwhile.
func (r *rig) drill() {
	r.t.Helper()
	stock.Eventually(r.t, stock.Patience, "every gate to open", func() error {
		if result := stock.Run(r.t, r.HAAdmin(cluster.Ours, "-drill", "-dryRun")); result.ExitCode != 0 {
			return errors.New(result.Stdout + result.Stderr)
		}
		return nil
	})
	victim := r.AwaitActive()
	p := stock.Start(r.t, "haadmin", filepath.Join(r.t.TempDir(), "haadmin.log"), r.HAAdmin(cluster.Ours, "-drill"))
	if !victim.ExitsWithin(stock.Patience) {
		r.t.Fatalf("the drill killed nobody:\n%s", p.Log())
	}
	r.AwaitActive()
	victim.Launch()
	if !p.ExitsWithin(2*stock.Patience) || p.ExitCode() != 0 {
		r.t.Fatalf("the drill did not pass:\n%s", p.Log())
	}
}

// awaitHooks waits until a controller's hook has seen these events in this order, among others.
func (r *rig) awaitHooks(z *cluster.Controller, want ...string) {
	r.t.Helper()
	z.Await(fmt.Sprint("to run its hook on ", want), func() error {
		diary, _ := os.ReadFile(filepath.Join(z.Dir, "diary"))
		left := want
		for line := range strings.Lines(string(diary)) {
			var event hooks.Event
			if err := json.Unmarshal([]byte(line), &event); err != nil {
				return err
			}
			if len(left) > 0 && event.Local == z.NameNode.Name && left[0] == fmt.Sprint(event.Kind, " ", event.Cause) {
				left = left[1:]
			}
		}
		if len(left) > 0 {
			return fmt.Errorf("no %q in\n%s", left[0], diary)
		}
		return nil
	})
}

type reply struct {
	status int
	body   string
}

func fetch(client *http.Client, url string, header ...string) (reply, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return reply{}, err
	}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(body)}, err
}

// newClient takes no proxy from the environment.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: stock.Patience}
}

var plain = newClient(&http.Transport{})

// expect returns the body. header alternates names and values.
func expect(t *testing.T, client *http.Client, url string, status int, header ...string) string {
	t.Helper()
	got, err := fetch(client, url, header...)
	if err != nil || got.status != status {
		t.Errorf("%s: got %d %.300q (%v), want %d", url, got.status, got.body, err, status)
	}
	return got.body
}

func urlOf(z *cluster.Controller, path string) string { return "http://" + z.HTTP + path }

// expectServing requires, with no waiting for the old active, that a load balancer would choose z alone.
func (r *rig) expectServing(z *cluster.Controller) {
	r.t.Helper()
	for _, other := range r.Controllers {
		expect(r.t, plain, urlOf(other, "/live"), http.StatusOK)
		if other != z {
			expect(r.t, plain, urlOf(other, "/active"), http.StatusServiceUnavailable)
		}
	}
	z.Await("to pass /active", func() error {
		if got, err := fetch(plain, urlOf(z, "/active")); got.status != http.StatusOK {
			return fmt.Errorf("%v (%w)", got, err)
		}
		return nil
	})
}
