package zk

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

func zkserver(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command(stock.Binary(t, "zkserver"), args...)
}

// demandOutput runs a command, and checks its exit code and that each pattern matches its output.
func demandOutput(t *testing.T, cmd *exec.Cmd, code int, patterns ...string) {
	t.Helper()
	r := stock.Run(t, cmd)
	for _, pattern := range patterns {
		if r.ExitCode != code || !regexp.MustCompile(pattern).MatchString(r.Stdout+r.Stderr) {
			t.Fatalf("%q exited with %d, printing\n%s%s\nwant %d and %s", cmd.Args[1:], r.ExitCode, r.Stdout, r.Stderr, code, pattern)
		}
	}
}

func TestStartWithoutAFile(t *testing.T) {
	state, addr := t.TempDir(), stock.Loopback(stock.Port(t))
	_, port, _ := net.SplitHostPort(addr)
	command := func(environ ...string) *exec.Cmd {
		cmd := zkserver(t, "start", "--port", port)
		cmd.Env = append(environ, "XDG_STATE_HOME="+state)
		return cmd
	}
	demandOutput(t, command("SERVER_JVMFLAGS=-Djava.security.auth.login.config=jaas.conf"), 1, "cannot read the JAAS file")
	for _, step := range [][]string{{"create", "/kept", "two words", "^Created /kept\n$"}, {"get", "/kept", "--", "^two words\n$"}} {
		server := stock.Start(t, "zkserver", filepath.Join(state, "log"), command())
		server.Await("to serve", func() error {
			_, err := client.Srvr(t.Context(), addr)
			return err
		})
		if socket, err := net.Dial("tcp", "127.0.0.2:"+port); err == nil {
			t.Error("it listens beyond 127.0.0.1", socket.Close())
		}
		demandOutput(t, zkserver(t, "cli", "-server", addr, step[0], step[1], step[2]), 0, step[3])
		demandOutput(t, zkserver(t, "status", "-server", addr), 0, "standalone", "HEALTHY")
		if code := server.Stop(); code != 0 {
			t.Fatalf("SIGTERM gave exit code %d", code)
		}
	}
}

func TestStatus(t *testing.T) {
	e := start(t, ensemble.Options{Voters: 3, Observers: 1, Links: true})
	leader, followers := e.Leader(), e.Followers()
	row := func(m *ensemble.Member, rest string) string {
		return fmt.Sprintf(`(?m)^%d +%s +%s`, m.ID, regexp.QuoteMeta(m.Addr), rest)
	}
	for _, args := range [][]string{{"status", leader.Config}, {"status", "-server", followers[0].Addr}} {
		demandOutput(t, zkserver(t, args...), 0, row(leader, `leader +0x\w+ +0 `), row(followers[0], "follower"), row(e.Members[3], "observer"), "HEALTHY")
	}

	c := connect(leader)
	get(t, connect(followers[0]), "/")
	e.Partition(followers[0])
	for range 7 {
		set(t, c, "/", "")
	}
	var report struct{ Members []struct{ Lag int } }
	stock.Check(t, json.Unmarshal([]byte(stock.Run(t, zkserver(t, "status", "-json", leader.Config)).Stdout), &report))
	if lag := report.Members[followers[0].ID-1].Lag; lag != 7 {
		t.Errorf("a member that missed 7 writes has lag %d", lag)
	}
	e.Heal()

	followers[0].Signal(syscall.SIGSTOP)
	demandOutput(t, zkserver(t, "status", leader.Config), 1, row(followers[0], "unreachable"), "no answer", "DEGRADED")
	followers[0].Kill()
	leader.Kill()
	stock.Eventually(t, stock.Patience, "status to report the lost quorum", func() error {
		if r := stock.Run(t, zkserver(t, "status", leader.Config)); r.ExitCode != 2 {
			return errors.New(r.Stdout)
		}
		return nil
	})
	demandOutput(t, zkserver(t, "status", leader.Config), 2, row(followers[1], "looking"), "DOWN")
}

// TestReconfig changes the membership from the shell, and has stock start on the files that result.
func TestReconfig(t *testing.T) {
	e := start(t, ensemble.Options{Voters: 4, Settings: []string{"reconfigEnabled=true"}})
	leaving := e.Leader()
	staying := e.Followers()[0]
	asSuper := func(line string) *exec.Cmd {
		cmd := zkserver(t, "cli", "-server", staying.Addr)
		cmd.Stdin = strings.NewReader("addauth digest " + superUser + "\n" + line)
		return cmd
	}
	demandOutput(t, zkserver(t, "cli", "-server", staying.Addr, "reconfig", "-remove", "1"), 1, "Insufficient permission")
	demandOutput(t, asSuper(fmt.Sprint("reconfig -remove ", leaving.ID)), 0, `^Committed new configuration:\n(server\..*\n){3}version=`)
	leaving.Kill()
	create(t, connect(staying), "/three", "members")
	demandOutput(t, zkserver(t, "status", staying.Config), 0, "all 3 members")

	// As with stock, a member that joins needs a file that lists it.
	demandOutput(t, zkserver(t, "start", leaving.Config), 1, fmt.Sprintf(`zoo.cfg.dynamic.\w+ has no server.%d line`, leaving.ID))
	stock.Check(t, os.Rename(leaving.Config+".bak", leaving.Config))
	leaving.Start()
	leaving.AwaitPort(leaving.Addr)
	stock.Eventually(t, stock.Patience, "the member to be taken back", func() error {
		if r := stock.Run(t, asSuper("reconfig -add "+leaving.ServerLine())); r.ExitCode != 0 {
			return errors.New(r.Stderr)
		}
		return nil
	})
	want := get(t, connect(leaving), "/zookeeper/config")
	sameEverywhere(t, e)

	e.Stop()
	e.Kind = ensemble.Stock
	e.Start()
	e.Await()
	if got := get(t, connect(staying), "/zookeeper/config"); got != want || strings.Count(got, "server.") != 4 {
		t.Errorf("stock found\n%s\nwant\n%s", got, want)
	}
}

// TestExpiryFollowsTheTimeout checks that a session outlives its connection and the leader, but not its timeout.
func TestExpiryFollowsTheTimeout(t *testing.T) {
	const timeout = 4 * time.Second
	e := start(t, ensemble.Options{Voters: 3})
	followers := e.Followers()
	owner := followers[0].Connect(client.Options{Timeout: timeout})
	_, err := owner.Create("/lock", nil, wire.Ephemeral)
	stock.Check(t, err)
	e.Leader().Kill()
	gone := make(chan time.Time, 1)
	watcher := followers[1].Connect(client.Options{OnEvent: func(int64, wire.WatcherEvent) { gone <- time.Now() }})
	_, err = watcher.Exists("/lock", true)
	stock.Check(t, err)

	lastHeard := time.Now()
	stock.Check(t, owner.Sync("/")) // on the connection that it had before the election
	owner.Drop()
	select {
	case at := <-gone:
		if at.Sub(lastHeard) < timeout {
			t.Errorf("the session expired after %v of silence", at.Sub(lastHeard))
		}
	case <-time.After(stock.Patience):
		t.Fatal("the session never expired")
	}
	if _, err := client.Dial(t.Context(), followers[0].Addr, client.Options{Resume: owner.Session()}); !errors.Is(err, wire.SessionExpired) {
		t.Errorf("resuming it gives %v", err)
	}
}

// TestInteractiveShell types at the shell through script(1), which gives it a terminal.
func TestInteractiveShell(t *testing.T) {
	e := start(t, ensemble.Options{})
	create(t, connect(e.Leader()), "/hadoop-ha", "found it")
	state := t.TempDir()
	for session, keys := range []string{"rubbish\x03ge\t /had\t\r", "\x1b[A\r"} { // Ctrl-C, Tab; then Up
		cmd := exec.Command("script", "-qefc", stock.Binary(t, "zkserver")+" cli -server "+e.ConnectString(), "/dev/null")
		cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+state, "SHELL=/bin/sh")
		keyboard, err := cmd.StdinPipe()
		stock.Check(t, err)
		shell := stock.Start(t, "shell", filepath.Join(state, fmt.Sprint("screen", session)), cmd)
		for _, step := range [][2]string{{" 0] ", keys}, {"found it\r*\n.* 1] ", "\x04"}} {
			shell.Await("to show "+step[0], func() error {
				if !regexp.MustCompile(step[0]).MatchString(shell.Log()) {
					return errors.New("not yet")
				}
				return nil
			})
			_, err = keyboard.Write([]byte(step[1]))
			stock.Check(t, err)
		}
		if code := shell.ExitCode(); code != 0 {
			t.Errorf("Ctrl-D gave exit code %d", code)
		}
	}
}
