package status_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/test/cluster"
	"understudy/test/stock"
	"understudy/zkfc/check"
	"understudy/zkfc/status"
)

// haadmin's exit codes.
const (
	fine, no, cannotTell, warnings, usage = 0, 2, 3, 4, 255
)

// settle is how long a cluster gets to show what was done to it.
const settle = 45 * time.Second

// operator runs the haadmin binary against a cluster.
type operator struct {
	*testing.T
	c   *cluster.Cluster
	env []string
}

// scenario runs a subtest. Each leaves the cluster whole, even if it fails, by deferring its repairs.
func (o operator) scenario(name string, run func(o operator)) {
	o.Run(name, func(t *testing.T) { run(operator{t, o.c, o.env}) })
}

func (o operator) as(user string) operator {
	o.env = append(slices.Clip(o.env), "HADOOP_USER_NAME="+user)
	return o
}

func (o operator) command(args ...string) *exec.Cmd {
	cmd := o.c.HAAdmin(cluster.Ours, args...)
	cmd.Env = slices.Concat(cmd.Env, o.env, []string{"UNDERSTUDY_FENCE_KNOWN_HOSTS=" + filepath.Join(o.c.Dir, "known_hosts")})
	return cmd
}

// await repeats a command until it exits with code and accept takes its output, which it returns.
func (o operator) await(code int, accept func(out string) error, args ...string) (out string) {
	o.Helper()
	stock.Eventually(o, settle, strings.Join(args, " "), func() error {
		r := stock.Run(o, o.command(args...))
		out = r.Stdout + r.Stderr
		err := accept(out)
		if r.ExitCode != code {
			err = fmt.Errorf("exit code %d, want %d", r.ExitCode, code)
		}
		if err != nil {
			return fmt.Errorf("%w:\n%s", err, out)
		}
		return nil
	})
	return out
}

// sees waits for a command to exit with code and print each of wants.
func (o operator) sees(line string, code int, wants ...string) string {
	o.Helper()
	out := o.await(code, func(out string) error {
		for _, want := range wants {
			if !strings.Contains(out, want) {
				return fmt.Errorf("no %q", want)
			}
		}
		return nil
	}, strings.Fields(line)...)
	o.Logf("haadmin %s\n%s", line, out)
	return out
}

// finds waits until -status or -check exits with code and has exactly these
// findings, in this order, apart from advice. So a cascade fails it.
func (o operator) finds(command string, code int, wants ...status.Code) (s check.Nameservice) {
	o.Helper()
	o.await(code, func(out string) error {
		var report check.Report
		if err := json.Unmarshal([]byte(out), &report); err != nil {
			return err
		}
		s = report.Nameservices[0]
		var got []status.Code
		for _, f := range slices.Concat(s.Findings, report.Findings) {
			if f.Severity != status.Advice {
				got = append(got, f.Code)
			}
		}
		if !slices.Equal(got, wants) {
			return fmt.Errorf("found %v, want %v", got, wants)
		}
		return nil
	}, command, "-json")
	return s
}

// whole waits until nothing is amiss, and every JournalNode is known to be writing.
func (o operator) whole() *status.Status {
	o.Helper()
	var s *status.Status
	stock.Eventually(o, settle, "a survey with no gaps", func() error {
		if s = o.finds("-status", fine).Status; len(s.Findings) > 0 {
			return fmt.Errorf("%v", s.Findings)
		}
		return nil
	})
	return s
}

// The actions of setSafeMode and rollingUpgrade.
const (
	leaveSafeMode, enterSafeMode  = 1, 2
	startUpgrade, finalizeUpgrade = 2, 3
)

// dfsadmin makes one of its calls without the cost of a JVM. The action is the request's first field.
func (o operator) dfsadmin(nn *cluster.NameNode, name string, action int32) {
	o.Helper()
	method := ipc.Method[*wrapperspb.Int32Value, *hadooppb.Empty]{Protocol: ha.ClientProtocol, Name: name}
	client := ipc.NewClient(nn.RPC, method.Protocol, o.c.IPCClient())
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), stock.Patience)
	defer cancel()
	_, err := method.Call(ctx, client, wrapperspb.Int32(action))
	stock.Check(o, err)
}

func (o operator) roll() { o.dfsadmin(o.c.AwaitActive(), "rollEdits", 0) }

// watch starts `-status -watch`, whose Log is its output.
func (o operator) watch(args ...string) *stock.Process {
	cmd := o.command(append([]string{"-status", "-watch", "-interval", "100ms"}, args...)...)
	return stock.Start(o, "watch", filepath.Join(o.TempDir(), "watch.log"), cmd)
}

func awaitCount(p *stock.Process, text string, n int) {
	p.Await(fmt.Sprintf("to print %q %d times", text, n), func() error {
		if strings.Count(p.Log(), text) < n {
			return fmt.Errorf("not in\n%s", p.Log())
		}
		return nil
	})
}

// replace gives a file another's content, and returns the function that undoes it.
func (o operator) replace(path, with string) (undo func()) {
	old, err := os.ReadFile(path)
	stock.Check(o, err)
	other, err := os.ReadFile(with)
	stock.Check(o, err)
	stock.Check(o, os.WriteFile(path, other, 0o600))
	return func() { stock.Check(o, os.WriteFile(path, old, 0o600)) }
}

func expect[T comparable](o operator, what string, got, want T) {
	o.Helper()
	if got != want {
		o.Errorf("%s is %v, want %v", what, got, want)
	}
}
