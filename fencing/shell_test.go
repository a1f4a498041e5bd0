package fencing

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"understudy/internal/proc"
	"understudy/internal/script"
	"understudy/test/stock"
)

func TestMethodsRunInOrderUntilOneSucceeds(t *testing.T) {
	t.Chdir(t.TempDir())
	list := "shell(echo 1 >>ran; false; echo unreached >>ran)\nshell(cat; echo 2 >>ran)\nshell(echo 3 >>ran)"
	attempts, err := methodsOf(t, nameNode(t, "127.0.0.1:1", list), Options{}).Fence(t.Context())
	ran, _ := os.ReadFile("ran")
	if err != nil || len(attempts) != 2 || attempts[0].Err == nil || string(ran) != "1\n2\n" {
		t.Fatalf("got %v, %v, having run %q", attempts, err, ran)
	}

	attempts, err = methodsOf(t, nameNode(t, "127.0.0.1:1", "shell(exit 3)\nshell(kill -9 $$)"), Options{}).Fence(t.Context())
	if !errors.Is(err, ErrNotFenced) || len(attempts) != 2 || !strings.Contains(err.Error(), "exit status 3") {
		t.Fatalf("got %v, %v", attempts, err)
	}
}

func TestShellEnvironment(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("INHERITED", "yes")
	nn := nameNode(t, "localhost:8020", "shell(env >env)", "my.key=${unexpanded} $(x)", "unexpanded=no",
		"dfs.ha.zkfc.port.ns.nn1=7001", "huge="+strings.Repeat("x", 200<<10))
	for _, manual := range []bool{false, true} {
		wantFenced(t, methodsOf(t, nn, Options{Manual: manual}), "exit status 0")
		env, err := os.ReadFile("env")
		stock.Check(t, err)
		for variable, want := range map[string]bool{
			"INHERITED=yes": true, "my_key=${unexpanded} $(x)": true, "dfs_ha_zkfc_port=7001": true,
			"dfs_namenode_rpc-address=localhost:8020": true,
			"target_host=localhost":                   true, "target_port=8020": true,
			"target_address=localhost/127.0.0.1:8020": true, "target_nameserviceid=ns": true, "target_namenodeid=nn1": true,
			"source_host=localhost": manual, "source_namenodeid=nn1": manual,
		} {
			if strings.Contains("\n"+string(env), "\n"+variable+"\n") != want {
				t.Errorf("manual=%v: %s present: want %v", manual, variable, want)
			}
		}
	}
}

func TestCommas(t *testing.T) {
	for _, c := range []struct{ command, automatic, manual string }{
		{"new,old", "", "old"},
		{"only,", "only", "only"},
		{`awk -F, 'a,b'`, "", ` 'a,b'`},
		{`off "1,2" '3,4' 5\,6`, `off "1,2" '3,4' 5\,6`, `off "1,2" '3,4' 5\,6`},
		{"off 1,2,3", "off 1,2,3", "off 1,2,3"},
	} {
		automatic, err := victimCommand(c.command, false)
		manual, _ := victimCommand(c.command, true)
		if automatic != c.automatic || (err != nil) != (c.automatic == "") || manual != c.manual {
			t.Errorf("%q: got %q (%v) and %q", c.command, automatic, err, manual)
		}
	}
	methods := methodsOf(t, nameNode(t, "127.0.0.1:1", "shell(echo a,false)"), Options{})
	wantFailure(t, methods, "comma")
	if problems := methods.Check(); len(problems) != 1 {
		t.Errorf("Check found %v", problems)
	}
}

func TestDeadlineMovesOnToTheNextMethod(t *testing.T) {
	methods := methodsOf(t, nameNode(t, "127.0.0.1:1", "shell(sleep 600)\nshell(true)"), Options{})
	methods[0].timeout = shortTimeout
	attempts, err := methods.Fence(t.Context())
	if err != nil || len(attempts) != 2 || !strings.Contains(attempts[0].String(), "not done within 300ms") {
		t.Fatalf("got %v, %v", attempts, err)
	}
}

func TestGivingUpKillsTheProcessGroup(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	methods := methodsOf(t, nameNode(t, "127.0.0.1:1", "shell(trap '' TERM; sleep 600 & echo $! >"+pidFile+"; wait)\nshell(true)"), Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := methods.Fence(ctx)
		result <- err
	}()
	var child *proc.Process
	stock.Eventually(t, stock.Patience, "the child to start", func() error {
		text, _ := os.ReadFile(pidFile)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err == nil {
			child, err = proc.Open(pid)
		}
		return err
	})
	defer child.Close()
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want no further method to run", err)
	}
	patient, stop := context.WithTimeout(t.Context(), stock.Patience)
	defer stop()
	stock.Check(t, child.Wait(patient))
}

func TestOutputIsLoggedWithinLimits(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	wantFenced(t, methodsOf(t, nameNode(t, "127.0.0.1:1", "shell(echo oops >&2; head -c 99999 /dev/zero; seq 99999)"), Options{Logger: zap.New(core)}), "exit status 0")
	lines := logs.FilterMessage("fencing output").All()
	if len(lines) != script.MaxOutputLines || lines[0].ContextMap()["line"] != "oops" || len(lines[1].ContextMap()["line"].(string)) != script.MaxOutputLineBytes {
		t.Errorf("%d lines, the first %v", len(lines), lines[0])
	}
}
