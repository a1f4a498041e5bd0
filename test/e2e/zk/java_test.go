package zk

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"understudy/test/ensemble"
	"understudy/test/stock"
)

const curatorVersion = "5.9.0"

func TestCuratorRecipes(t *testing.T) {
	classes := stock.Compile(t, stock.ZooKeeper(t, "org.apache.curator:curator-recipes:"+curatorVersion), "testdata/Recipes.java")
	e := start(t, ensemble.Options{Voters: 3, Flags: []string{"-Dznode.container.checkIntervalMs=500"}})
	cmd := stock.Java(classes, stock.QuickStart, "Recipes", e.ConnectString())
	resume, err := cmd.StdinPipe()
	stock.Check(t, err)
	recipes := stock.Start(t, "recipes", filepath.Join(t.TempDir(), "log"), cmd)
	recipes.Await("to contend for the mutex", func() error {
		if !strings.Contains(recipes.Log(), "holding\n") {
			return errors.New("not yet")
		}
		return nil
	})
	e.Leader().Kill()
	_, err = io.WriteString(resume, "\n")
	stock.Check(t, err)
	if recipes.ExitCode() != 0 || !strings.Contains(recipes.Log(), "passed\n") {
		t.Error("a recipe failed")
	}
}

// TestShells runs one script through Java's zkCli against stock, and demands
// the same output of zkCli against ours and of our shell against ours.
func TestShells(t *testing.T) {
	zkCli := func(server string) *exec.Cmd {
		return stock.Java(stock.ZooKeeper(t), stock.QuickStart, "org.apache.zookeeper.ZooKeeperMain", "-server", server)
	}
	ourShell := func(server string) *exec.Cmd {
		return exec.Command(stock.Binary(t, "zkserver"), "cli", "-server", server)
	}
	want := shellOutput(t, ensemble.Stock, zkCli)
	if len(want) < 100 {
		t.Fatalf("zkCli printed too little: %q", want)
	}
	for name, shell := range map[string]func(string) *exec.Cmd{"zkCli": zkCli, "zkserver cli": ourShell} {
		t.Run(name, func(t *testing.T) {
			if got := shellOutput(t, "", shell); !slices.Equal(got, want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}

var (
	chatter  = regexp.MustCompile(`^(SLF4J|Connecting to|Welcome to|JLine|WATCHER::|absolute path is|$)|type:None|WatchRemoved`)
	volatile = regexp.MustCompile(`0x[1-9a-f][0-9a-f]*|\w{3} \w{3} \d\d [\d:]{8} \S+ \d{4}|zxid: \d+`)
)

// shellOutput returns the lines that the script prints, without ids and times.
// Events come last, as zkCli prints them from another thread.
func shellOutput(t *testing.T, kind ensemble.Kind, shell func(server string) *exec.Cmd) []string {
	t.Helper()
	script, err := os.Open("testdata/session.zkcli")
	stock.Check(t, err)
	defer script.Close()
	cmd := shell(start(t, ensemble.Options{Kind: kind}).ConnectString())
	cmd.Stdin = script
	p := stock.Start(t, "shell", filepath.Join(t.TempDir(), "out"), cmd)
	p.ExitCode()
	var lines, events []string
	for line := range strings.SplitSeq(volatile.ReplaceAllString(p.Log(), "X"), "\n") {
		switch {
		case chatter.MatchString(line):
		case strings.HasPrefix(line, "WatchedEvent"):
			events = append(events, line)
		default:
			lines = append(lines, line)
		}
	}
	return append(lines, events...)
}
