//go:build suites

// Package suites runs the test suites of two ZooKeeper clients, as their
// registries publish them, against stock and against zkserver.
package suites

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/kdc"
	"understudy/test/stock"
)

const kazooVersion = "2.11.0"

var (
	reuseStock = flag.Bool("reuse-stock", false, "compare with stock's last results instead of running it again")
	only       = flag.String("only", "", "run only the suite's tests that match, against ours alone")
)

// outcomes maps a test's name to "pass", "fail" or "skip".
type outcomes map[string]string

func (o outcomes) String() string {
	count := map[string]int{}
	for _, outcome := range o {
		count[outcome]++
	}
	return fmt.Sprintf("%d passed, %d failed, %d skipped", count["pass"], count["fail"], count["skip"])
}

// suite is one client's tests.
type suite struct {
	name string
	// command runs the tests, leaving its report in dir.
	command func(t *testing.T, kind ensemble.Kind, dir string) *exec.Cmd
	report  func(t *testing.T, dir string) outcomes
}

func TestKazoo(t *testing.T) {
	t.Parallel()
	requirements, err := os.ReadFile("requirements.txt")
	stock.Check(t, err)
	home := stock.Cached(t, fmt.Sprintf("kazoo-%s-%.4x", kazooVersion, sha256.Sum256(requirements)), func(dir string) {
		pip := filepath.Join(dir, "venv/bin/pip")
		stock.MustRun(t, exec.Command("python3", "-m", "venv", filepath.Join(dir, "venv")))
		stock.MustRun(t, exec.Command(pip, "install", "-r", "requirements.txt"))
		stock.MustRun(t, exec.Command(pip, "download", "--no-deps", "--no-binary", "kazoo", "-d", dir, "kazoo=="+kazooVersion))
		stock.MustRun(t, exec.Command("tar", "-C", dir, "--no-same-owner", "-xf", filepath.Join(dir, "kazoo-"+kazooVersion+".tar.gz")))
	})
	compare(t, suite{
		name: "kazoo",
		command: func(t *testing.T, _ ensemble.Kind, dir string) *exec.Cmd {
			cmd := withKDC(t, filepath.Join(home, "venv/bin/python"), "-m", "pytest", "--color=no", "-o", "log_cli=false",
				"-p", "no:cacheprovider", "--junit-xml", filepath.Join(dir, "report.xml"), "-k", *only, "kazoo/tests")
			cmd.Dir = filepath.Join(home, "kazoo-"+kazooVersion)
			cmd.Env = append(cmd.Env, "CI=true", "ZOOKEEPER_VERSION="+stock.ZooKeeperVersion, "ZOOKEEPER_CLASSPATH=unused")
			return cmd
		},
		report: junitReport,
	})
}

// withKDC returns a command that runs args beside the realm that kazoo's tests
// expect. The KDC starts again there, since the suite has a network of its own.
func withKDC(t *testing.T, args ...string) *exec.Cmd {
	k := kdc.Start(t, kdc.Options{Realm: "KAZOOTEST.ORG"})
	for name, principal := range map[string]string{"server.keytab": "zookeeper/127.0.0.1", "client.keytab": "client"} {
		stock.Check(t, os.Rename(k.Keytab(t, principal), filepath.Join(k.Dir, name)))
	}
	k.Kill()
	server := k.Command("krb5kdc")
	cmd := exec.Command("sh", append([]string{"-c", `"$0" -r KAZOOTEST.ORG && exec "$@"`, server.Path}, args...)...)
	cmd.Env = append(server.Env, "KRB5_TEST_ENV="+k.Dir, "KRB5CCNAME="+filepath.Join(k.Dir, "ccache"))
	return cmd
}

func TestGoZooKeeper(t *testing.T) {
	t.Parallel()
	compare(t, suite{
		name: "go-zookeeper",
		command: func(t *testing.T, kind ensemble.Kind, _ string) *exec.Cmd {
			cmd := exec.Command(buildGoSuite(t, kind), "-test.v", "-test.timeout=30m", "-test.run="+*only)
			cmd.Env = []string{"ZK_VERSION=" + stock.ZooKeeperVersion, "ZOOKEEPER_BIN_PATH=" + adapters(t)}
			return cmd
		},
		report: goReport,
	})
}

// buildGoSuite compiles go-zookeeper's tests. They wait for a srvr answer that
// they can parse, and cannot parse the build date of ZooKeeper 3.7 and later. So
// for stock alone, the date is rewritten on its way to the parser.
func buildGoSuite(t *testing.T, kind ensemble.Kind) string {
	module := stock.MustRun(t, exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/go-zookeeper/zk"))
	dir := t.TempDir()
	stock.Check(t, os.CopyFS(dir, os.DirFS(strings.TrimSpace(module))))
	if kind == ensemble.Stock {
		const call = `fourLetterWord(servers[i], "srvr", timeout)`
		text, err := os.ReadFile(filepath.Join(dir, "flw.go"))
		stock.Check(t, err)
		stock.WriteFile(t, filepath.Join(dir, "flw.go"), strings.Replace(string(text), call,
			call+"; response = regexp.MustCompile(`built on (....)-(..)-(..)`).ReplaceAll(response, []byte(`built on $2/$3/$1`))", 1))
	}
	stock.MustRun(t, exec.Command("go", "test", "-C", dir, "-vet=off", "-c", "-o", "zk.test"))
	return filepath.Join(dir, "zk.test")
}

func adapters(t *testing.T) string { return filepath.Join(stock.Root(t), "test/suites/adapters") }

// compare demands that ours passes every test that stock passes.
func compare(t *testing.T, s suite) {
	results := map[ensemble.Kind]outcomes{}
	for _, kind := range []ensemble.Kind{ensemble.Stock, ensemble.Ours} {
		if kind == ensemble.Stock && *only != "" {
			continue
		}
		t.Run(string(kind), func(t *testing.T) {
			dir := stock.CacheDir(t, "suites", s.name, string(kind))
			if kind == ensemble.Ours || !*reuseStock {
				run(t, s, kind, dir)
			}
			results[kind] = s.report(t, dir)
			t.Logf("%s against %s: %v (output in %s)", s.name, kind, results[kind], dir)
			if !slices.Contains(slices.Collect(maps.Values(results[kind])), "pass") {
				t.Error("no test passed")
			}
		})
	}
	theirs, ours := results[ensemble.Stock], results[ensemble.Ours]
	if ours == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		switch {
		case theirs[name] == "fail":
			t.Logf("%s fails against stock; ours: %s", name, ours[name])
		case theirs[name] != "pass" || ours[name] == "pass":
		default:
			t.Errorf("%s passes against stock; ours: %q", name, ours[name])
		}
	}
	for name, outcome := range ours {
		if theirs == nil && outcome != "pass" {
			t.Errorf("%s: %s", name, outcome)
		}
	}
}

// run gives the suite network and process namespaces of its own: the suites
// take fixed ports, listen on every interface and leave servers running.
func run(t *testing.T, s suite, kind ensemble.Kind, dir string) {
	stock.Check(t, os.RemoveAll(dir))
	inner := s.command(t, kind, dir)
	cmd := exec.Command("unshare", append([]string{"--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc",
		"sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit $?`, "sh"}, inner.Args...)...)
	cmd.Dir = inner.Dir
	cmd.Env = slices.Concat(os.Environ(), inner.Env, []string{
		"PATH=" + adapters(t) + ":" + os.Getenv("PATH"),
		"TMPDIR=" + t.TempDir(),
		"SUITE_LOG=" + filepath.Join(dir, "servers.log"),
	})
	if kind == ensemble.Ours {
		cmd.Env = append(cmd.Env, "SUITE_ZKSERVER="+stock.Binary(t, "zkserver"))
	} else {
		java := stock.Java(stock.ZooKeeper(t), stock.QuickStart, "")
		cmd.Env = append(cmd.Env, "SUITE_JAVA="+java.Path+" "+strings.Join(java.Args[1:], " "))
	}
	if !stock.Start(t, s.name, filepath.Join(dir, "suite.log"), cmd).ExitsWithin(45 * time.Minute) {
		t.Fatal("the suite has not finished after 45 minutes")
	}
}

func junitReport(t *testing.T, dir string) outcomes {
	text, err := os.ReadFile(filepath.Join(dir, "report.xml"))
	stock.Check(t, err)
	var report struct {
		Cases []struct {
			Class   string    `xml:"classname,attr"`
			Name    string    `xml:"name,attr"`
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
			Skipped *struct{} `xml:"skipped"`
		} `xml:"testsuite>testcase"`
	}
	stock.Check(t, xml.Unmarshal(text, &report))
	results := outcomes{}
	for _, c := range report.Cases {
		switch name := c.Class + "." + c.Name; {
		case c.Failure != nil || c.Error != nil:
			results[name] = "fail"
		case c.Skipped != nil:
			results[name] = "skip"
		case results[name] == "":
			results[name] = "pass"
		}
	}
	return results
}

func goReport(t *testing.T, dir string) outcomes {
	text, err := os.ReadFile(filepath.Join(dir, "suite.log"))
	stock.Check(t, err)
	convert := exec.Command("go", "tool", "test2json")
	convert.Stdin = bytes.NewReader(text)
	results := outcomes{}
	for line := range strings.Lines(stock.MustRun(t, convert)) {
		var event struct{ Action, Test string }
		stock.Check(t, json.Unmarshal([]byte(line), &event))
		switch {
		case event.Test == "":
		case event.Action == "run":
			results[event.Test] = "fail" // unless it finishes
		case event.Action == "pass" || event.Action == "fail" || event.Action == "skip":
			results[event.Test] = event.Action
		}
	}
	return results
}
