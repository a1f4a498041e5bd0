package drill

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"golang.org/x/sys/unix"

	"understudy/internal/proc"
	"understudy/test/stock"
)

// launch runs a restart command that writes a process id to $PIDFILE, and returns that process.
func launch(ctx context.Context, t *testing.T, text string, timeout time.Duration) (*proc.Process, error) {
	file := filepath.Join(t.TempDir(), "pid")
	var process *proc.Process
	err := restartCommand{text: text, env: []string{"PIDFILE=" + file}, timeout: timeout, log: zap.NewNop(), started: func() {
		stock.Eventually(t, stock.Patience, "the process id", func() error {
			text, _ := os.ReadFile(file)
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			if err == nil {
				process, err = proc.Open(pid)
			}
			return err
		})
		stock.Eventually(t, stock.Patience, "its exec", func() error {
			if args, _ := process.CommandLine(); len(args) != 2 {
				return fmt.Errorf("it is %q", args)
			}
			return nil
		})
	}}.run(ctx)
	t.Cleanup(func() { _ = process.Kill(); process.Close() })
	return process, err
}

func TestWhatTheCommandStartsLivesOn(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for name, c := range map[string]struct {
		ctx        context.Context
		text, want string
		timeout    time.Duration
	}{
		"in the background":       {t.Context(), "sleep 60 & echo $! > $PIDFILE", "", time.Minute},
		"past the deadline":       {t.Context(), "sleep 60 & echo $! > $PIDFILE; wait", "drill-restart-timeout", time.Millisecond},
		"in the foreground":       {t.Context(), "echo $$ > $PIDFILE; exec -a " + NameNodeClass + " sleep 60", "foreground", time.Millisecond},
		"as the controller stops": {stopped, "echo $$ > $PIDFILE; exec sleep 60", "", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			process, err := launch(c.ctx, t, c.text, c.timeout)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
			if state, err := process.State(); err != nil || state != proc.Running {
				t.Errorf("it is %v (%v)", state, err)
			}
			ours, _ := unix.Getsid(0)
			if theirs, err := unix.Getsid(process.PID); err != nil || theirs == ours {
				t.Errorf("it shares our session (%v)", err)
			}
			if output, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/1", process.PID)); strings.HasPrefix(output, "pipe:") {
				t.Error("it writes to a pipe, which would break with us")
			}
		})
	}
}

func TestAHungCommandIsKilled(t *testing.T) {
	process, err := launch(t.Context(), t, "echo $$ > $PIDFILE; exec sleep 60", time.Millisecond)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err == nil || process.WaitDead(ctx) != nil {
		t.Errorf("it lives on, after %v", err)
	}
}

func TestAFailureIsReportedWithItsOutput(t *testing.T) {
	t.Setenv("NOTIFY_SOCKET", "/run/systemd/notify")
	core, logged := observer.New(zap.InfoLevel)
	err := restartCommand{text: "echo no such unit$NOTIFY_SOCKET >&2; exit 5", timeout: time.Minute, log: zap.New(core), started: func() {}}.run(t.Context())
	if err == nil || err.Error() != "exit status 5" || logged.Len() != 1 || logged.All()[0].ContextMap()["line"] != "no such unit" {
		t.Errorf("got %v, and logged %v", err, logged.All())
	}
}
