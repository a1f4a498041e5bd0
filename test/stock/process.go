package stock

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Patience bounds a wait for something that should take a moment, on a machine that may be busy.
const Patience = 2 * time.Minute

// Process is a child that the harness started, and so may end.
type Process struct {
	Name    string
	LogPath string

	t      T
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs cmd, appending the output that cmd does not direct elsewhere to
// logPath. The process is killed when t ends or this process dies; if t has
// failed by then, the end of the log is shown.
func Start(t T, name, logPath string, cmd *exec.Cmd) *Process {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(logPath), 0o755))
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	Check(t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	dieWithParent(cmd)
	Check(t, cmd.Start())
	p := &Process{Name: name, LogPath: logPath, t: t, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode has the outcome
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			lines := strings.Split(p.Log(), "\n")
			lines = lines[max(0, len(lines)-15):]
			for i, line := range lines {
				lines[i] = fmt.Sprintf("%.400s", line)
			}
			t.Logf("end of %s's log:\n%s", name, strings.Join(lines, "\n"))
		}
	})
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends sig, unless the process has exited.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill is kill -9; it returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.ExitCode()
}

// Running reports whether the process has not yet exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// ExitsWithin waits up to limit for the process to exit.
func (p *Process) ExitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// ExitCode waits for the process to exit. A death by signal gives -1.
func (p *Process) ExitCode() int {
	p.t.Helper()
	if !p.ExitsWithin(Patience) {
		p.t.Fatalf("%s has not exited after %v", p.Name, Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Await is Eventually for a condition that needs the process alive.
func (p *Process) Await(what string, check func() error) {
	p.t.Helper()
	Eventually(p.t, Patience, p.Name+" "+what, func() error {
		err := check()
		if err != nil && !p.Running() {
			p.t.Fatalf("%s ended (%v) while we waited for it %s", p.Name, p.cmd.ProcessState, what)
		}
		return err
	})
}

// Log returns all that has been logged to LogPath.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.LogPath)
	return string(text)
}

// procField returns field n, counted as proc(5) does, of /proc/PID/stat.
func (p *Process) procField(n int) int64 {
	p.t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
	Check(p.t, err)
	value, err := strconv.ParseInt(strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[n-3], 10, 64)
	Check(p.t, err)
	return value
}

// ResidentMB returns the resident set size in MB (10^6 bytes).
func (p *Process) ResidentMB() float64 {
	return float64(p.procField(24)*int64(os.Getpagesize())) / 1e6
}

// CPU returns the user and system time used so far, in steps of 10 ms.
func (p *Process) CPU() time.Duration {
	return time.Duration(p.procField(14)+p.procField(15)) * 10 * time.Millisecond
}

// Result is what a finished command printed and returned.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs cmd to its end, killing it after 5 minutes.
func Run(t T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second
	dieWithParent(cmd)
	Check(t, cmd.Start())
	limit := time.AfterFunc(5*time.Minute, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	if !limit.Stop() {
		t.Fatalf("%s did not finish:\n%s%s", cmd.Path, &stdout, &stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Check(t, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// MustRun is Run for a command that has to succeed; it returns the standard output.
func MustRun(t T, cmd *exec.Cmd) string {
	t.Helper()
	result := Run(t, cmd)
	if result.ExitCode != 0 {
		t.Fatalf("%s exited with %d:\n%s%s", cmd.Path, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}
