// Package haadmin runs our haadmin and Hadoop's against the same real NameNodes.
package haadmin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"understudy/internal/ha"
	"understudy/test/cluster"
	"understudy/test/stock"
)

// call is one run of a tool.
type call struct {
	DFSAdmin bool     `json:"dfsadmin"`
	Args     []string `json:"args"`
	Stdin    string   `json:"stdin"`
	User     string   `json:"user"`
}

// bench is a cluster and both tools.
type bench struct {
	*cluster.Cluster
	t       *testing.T
	calls   *json.Encoder
	results *os.File
	decoder *json.Decoder
}

func newBench(t *testing.T, options cluster.Options, prepare func(*cluster.Cluster)) *bench {
	stock.Binary(t, "haadmin")
	path := stock.Compile(t, stock.Hadoop(t), "testdata/Tools.java")
	c := cluster.New(t, options)
	c.Conf["ipc.client.connect.retry.interval"] = "10"
	prepare(c)
	c.Start()

	cmd := stock.Java(path.With(c.ConfDir()), stock.QuickStart, "Tools")
	calls, err := cmd.StdinPipe()
	stock.Check(t, err)
	results, out, err := os.Pipe()
	stock.Check(t, err)
	t.Cleanup(func() { results.Close() })
	defer out.Close()
	cmd.Stdout = out
	stock.Start(t, "tools", filepath.Join(c.Dir, "logs", "tools.log"), cmd)
	return &bench{Cluster: c, t: t, calls: json.NewEncoder(calls), results: results, decoder: json.NewDecoder(results)}
}

func (b *bench) run(impl cluster.Impl, c call) (result stock.Result) {
	b.t.Helper()
	if impl == cluster.Ours {
		cmd := b.HAAdmin(impl, c.Args...)
		cmd.Stdin = strings.NewReader(c.Stdin)
		if c.User != "" {
			cmd.Env = append(cmd.Env, "HADOOP_USER_NAME="+c.User)
		}
		return stock.Run(b.t, cmd)
	}
	stock.Check(b.t, b.calls.Encode(c))
	stock.Check(b.t, b.results.SetReadDeadline(time.Now().Add(stock.Patience)))
	stock.Check(b.t, b.decoder.Decode(&result))
	return result
}

func (b *bench) safeMode(nn *cluster.NameNode, action string) {
	b.t.Helper()
	if r := b.run(cluster.Stock, call{DFSAdmin: true, Args: []string{"-fs", "hdfs://" + nn.RPC, "-safemode", action}}); r.ExitCode != 0 {
		b.t.Fatalf("dfsadmin -safemode %s: %+v", action, r)
	}
}

// Roles are written one letter for each NameNode: active, standby, observer, or - for dead.
var roleOf = map[byte]ha.State{'a': ha.Active, 's': ha.Standby, 'o': ha.Observer}

func (b *bench) roles() (roles string) {
	b.t.Helper()
	for _, nn := range b.NameNodes {
		if !nn.Running() {
			roles += "-"
			continue
		}
		nn.Await("a state", func() error {
			state, err := nn.State()
			if err == nil {
				roles += state.String()[:1]
			}
			return err
		})
	}
	return roles
}

// setRoles is for manual failover. All changes go through standby.
func (b *bench) setRoles(want string) {
	b.t.Helper()
	now := b.roles()
	for i, nn := range b.NameNodes {
		if now[i] != want[i] && now[i] != 's' {
			nn.Transition(ha.Standby)
		}
	}
	for i, nn := range b.NameNodes {
		if now[i] != want[i] && want[i] != 's' {
			nn.Transition(roleOf[want[i]])
		}
	}
}

// step is a command on which the tools must agree, and what it must do.
type step struct {
	args        string
	stdin, user string
	before      string // the roles to start from; if empty, those that there are
	after       string // if empty, as before
	exit        int
	stderr      string // a part of it that both have
}

// whyUnreachable is each tool's own wording of a network error.
var whyUnreachable = regexp.MustCompile(`Failed to connect: .+`)

// check runs a step with one tool, and returns its output.
func (b *bench) check(impl cluster.Impl, s step) string {
	b.t.Helper()
	if s.before != "" {
		b.setRoles(s.before)
	}
	want := cmp.Or(s.after, b.roles())
	r := b.run(impl, call{Args: append([]string{}, strings.Fields(s.args)...), Stdin: s.stdin, User: s.user})
	if got := b.roles(); r.ExitCode != s.exit || got != want || !strings.Contains(r.Stderr, s.stderr) {
		b.t.Errorf("%s haadmin %s: exit %d and roles %s, want %d, %s and %q on stderr:\n%s%.2000s", impl, s.args, r.ExitCode, got, s.exit, want, s.stderr, r.Stdout, r.Stderr)
	}
	return whyUnreachable.ReplaceAllString(r.Stdout, "Failed to connect: ...")
}

func (b *bench) compare(steps ...step) {
	b.t.Helper()
	for _, s := range steps {
		b.same(s.args, b.check(cluster.Stock, s), b.check(cluster.Ours, s))
	}
}

func (b *bench) same(what, theirs, ours string) {
	b.t.Helper()
	if theirs != ours {
		b.t.Errorf("haadmin %s: Hadoop's prints %q, and ours %q", what, theirs, ours)
	}
}

// byName is the option that configures a NameNode by name instead of by IP address.
func byName(nn *cluster.NameNode) string {
	return fmt.Sprintf("-D %s=%s ", nn.Key("dfs.namenode.rpc-address"), strings.Replace(nn.RPC, "127.0.0.1", "localhost", 1))
}
