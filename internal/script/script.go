// Package script runs an operator's shell command: a fencer, a hook, a restart.
package script

import (
	"bytes"
	"context"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"go.uber.org/zap"
)

// Shell is the program that runs every command, found on PATH.
const Shell = "bash"

// How long a finished command's background children may hold its output open.
const outputGrace = time.Second

// Command is one run. Facts go in Env and Stdin, never in Text.
type Command struct {
	// Purpose names the command in the log, as in "fencing output".
	Purpose string
	// Text is given to `bash -e -c`.
	Text string
	// Env is the whole environment; nil means ours.
	Env   []string
	Stdin []byte
	Log   *zap.Logger
}

// Run returns nil if the command exits 0. If ctx ends first, it kills the
// command's process group and returns the cause. Children that a finished
// command has left in the background live on.
func (c Command) Run(ctx context.Context) error {
	output := &Output{Log: c.Log, Purpose: c.Purpose}
	cmd := exec.CommandContext(ctx, Shell, "-e", "-c", c.Text)
	cmd.Env = c.Env
	if c.Stdin != nil {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// A fencer that outlived its controller would have no deadline, and could strike a later active.
	dieWithUs(cmd.SysProcAttr)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = outputGrace
	err := cmd.Run()
	output.Flush()
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}
