package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"understudy/test/stock"
	"understudy/zkserver"
	"understudy/zkserver/client"
	"understudy/zkserver/config"
)

// The end-to-end tests compare the shell's output with zkCli's. These cover what zkCli lacks.

// serve runs a standalone server in this process, until stop or the test's end.
func serve(t *testing.T, addr, dir string) (stop func()) {
	cfg := config.Default(dir)
	cfg.ClientAddr, cfg.PreAllocSize = addr, 1<<20
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- zkserver.Run(ctx, cfg, zap.NewNop()) }()
	stop = sync.OnceFunc(func() {
		cancel()
		stock.Check(t, <-done)
	})
	t.Cleanup(stop)
	stock.Eventually(t, stock.Patience, "the server", func() error {
		_, err := client.Srvr(ctx, addr)
		return err
	})
	return stop
}

func startServer(t *testing.T) string {
	addr := stock.Loopback(stock.Port(t))
	serve(t, addr, t.TempDir())
	return addr
}

func TestScripts(t *testing.T) {
	addr := startServer(t)
	for _, c := range []struct {
		chroot, script, want string
		code                 int
	}{
		{"", "\ufeff# a comment\r\n\r\ncreate /a -1\r\nget /a", "Created /a\n-1\n", 0},
		{"", "set /a -- -x\nget /a", "-x\n", 0},
		{"", "set /a data 1\nget /a", "too many arguments", 1},
		{"", "get /a\nfrobnicate", "Command not found: frobnicate", 127},
		{"", "get a", `"a" is not a path`, 1},
		{"", "set /a 'open", "quote is not closed", 1},
		{"", "setAcl /a world:anyone:rx", "letters from cdrwa", 1},
		{"", "create -t 5 /ttl", "extendedTypesEnabled=true", 1},
		{"", "create -ec /x", "cannot be combined", 1},
		{"", "reconfig -remove 1", "reconfigEnabled=true", 1},
		{"", "deleteall /\nls /", "cannot be deleted, so nothing below it was; name the nodes that you mean\n[a, zookeeper]\n", 1},
		{"", "addauth digest ann:hunter2\nget /a\nredo 1\nhistory", "-x\n-x\n0 - addauth ...\n1 - get /a\n2 - get /a\n3 - history\n", 0},
		{"", "close\nls /\nconnect\nget /a", "not connected: use connect host:port\n-x\n", 1},
		{"", "create /a/q\nsetquota -n 5 /a/q\nsetquota -n 9 /a", "/a/q has a quota", 1},
		{"/a", "create -s / x\nls -R /", "Created /0000000001\n/\n/0000000001\n/q\n", 0},
		{"/a", "stat -w /new\ncreate /new", "type:NodeCreated path:/new", 1},
		{"", "deleteall -b 2 /a\nls /", "[zookeeper]\n", 0},
	} {
		var out strings.Builder
		code := Shell(t.Context(), []string{"-server", addr + c.chroot}, Streams{strings.NewReader(c.script), &out, &out})
		if code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("%q exits with %d, printing\n%s\nwant %d and\n%s", c.script, code, &out, c.code, c.want)
		}
	}
}

func TestNoServer(t *testing.T) {
	var out strings.Builder
	addr := stock.Loopback(stock.Port(t))
	if code := Shell(t.Context(), []string{"-server", addr, "ls", "/"}, Streams{nil, &out, &out}); code != 1 || !strings.Contains(out.String(), addr) {
		t.Errorf("exit %d: %s", code, &out)
	}
}

func openShell(t *testing.T, addr string) (s *shell, run func(string), output func() string) {
	var out strings.Builder
	s = &shell{ctx: t.Context(), timeout: time.Minute, out: &out, err: &out, printWatches: true, toTerminal: true}
	stock.Check(t, s.open(addr))
	t.Cleanup(s.session.close)
	return s, func(line string) {
			t.Helper()
			stock.Check(t, s.runLine(line))
		}, func() string {
			s.mu.Lock()
			defer s.mu.Unlock()
			return out.String()
		}
}

func TestSessionOutlivesItsConnection(t *testing.T) {
	addr, dir := stock.Loopback(stock.Port(t)), t.TempDir()
	stop := serve(t, addr, dir)
	s, run, output := openShell(t, addr)
	run("addauth digest ann:1")
	run("create -e /mine private auth::cdrwa")
	run("get -w /mine")
	run("addWatch /other")
	first, err := s.session.connection()
	stock.Check(t, err)
	stop()
	<-first.Done()
	serve(t, addr, dir)
	run("set /mine again")
	run("create /other")
	for _, want := range []string{"Reconnected to " + addr, "NodeDataChanged path:/mine", "NodeCreated path:/other"} {
		if !strings.Contains(output(), want) {
			t.Errorf("no %q in\n%s", want, output())
		}
	}
}

func TestDataCannotDriveTheTerminal(t *testing.T) {
	_, run, output := openShell(t, startServer(t))
	run("create /a \x1b[2J\u009b")
	run("get /a")
	if want := "Created /a\n" + `\x1b[2J\u009b` + "\n"; output() != want {
		t.Errorf("got %q", output())
	}
}

func TestCompletion(t *testing.T) {
	s, run, _ := openShell(t, startServer(t))
	for _, path := range []string{"/hadoop-ha", "/hadoop-ha/ns1", "/hbase", "/é", "/è"} {
		run("create " + path)
	}
	for typed, want := range map[string]string{
		"cre": "create ", "del": "del", "dele": "delete", "ls /ha": "ls /hadoop-ha", "ls /hadoop-ha": "ls /hadoop-ha/",
		"ls /hadoop-ha/": "ls /hadoop-ha/ns1", "get -s /h": "get -s /h", "ls /none/": "ls /none/", "ls /": "ls /", "set /hbase h": "set /hbase h",
	} {
		if got, _ := s.complete(typed); got != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}

func TestHistoryKeepsNoPassword(t *testing.T) {
	dir := t.TempDir()
	h := loadHistory(dir)
	for _, line := range []string{"ls /", "ls /", "addauth digest ann:hunter2", "get /a"} {
		h.Add(line)
	}
	saved, err := os.ReadFile(filepath.Join(dir, "zkserver_history"))
	if h = loadHistory(dir); err != nil || string(saved) != "ls /\nget /a\n" || h.Len() != 2 || h.At(0) != "get /a" {
		t.Errorf("saved %q, %v", saved, err)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`set -v 1 /a "b c" '{"d": 1}' ""`)
	f.Fuzz(func(t *testing.T, line string) {
		words, err := split(line)
		if err != nil {
			return
		}
		_, _ = parseArgs("s v= file=", words, false)
		if !strings.ContainsAny(strings.Join(words, ""), `"`) && len(words) > 0 {
			if again, err := split(`"` + strings.Join(words, `" "`) + `"`); err != nil || !slices.Equal(again, words) {
				t.Fatalf("%q, quoted, splits into %q, %v", words, again, err)
			}
		}
	})
}
