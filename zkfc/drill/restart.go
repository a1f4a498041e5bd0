package drill

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"understudy/internal/proc"
	"understudy/internal/script"
)

// restartMethod returns the declared way back, or else what is missing.
func (v *victim) restartMethod() (method, missing string) {
	if v.settings.supervised {
		return "its supervisor", ""
	}
	if v.settings.restartCommand == "" {
		return "", "set drill-supervised or drill-restart-command"
	}
	if _, err := exec.LookPath(script.Shell); err != nil {
		return "", "drill-restart-command cannot be run: " + err.Error()
	}
	return "drill-restart-command", ""
}

// restart runs the restart command if the NameNode is dead and nothing else has started another.
func (v *victim) restart(life context.Context, r *revival) (did string, err error) {
	if r.process != nil && !r.killed {
		if state, err := r.process.State(); err == nil && !state.Dead() {
			return "not needed", nil
		}
	}
	if v.settings.restartCommand == "" {
		return "left to its supervisor", nil
	}
	if r.repeat {
		return "drill-restart-command", nil
	}
	// We see this through even if the controller is stopping, though not for long.
	ctx, cancel := context.WithCancel(context.WithoutCancel(life))
	defer cancel()
	defer context.AfterFunc(life, func() { time.AfterFunc(askTimeout, cancel) })()
	// A large heap takes seconds to unmap, and until then the port and the storage lock are taken.
	if r.process != nil {
		err := retryFor(ctx, v.settings.restartTimeout, func(context.Context) error {
			state, err := r.process.State()
			if err == nil && state != proc.Gone {
				err = fmt.Errorf("process %d is still %v", r.process.PID, state)
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	if running, err := v.FindNameNode(ctx); err == nil {
		running.Close()
		return "it is running", nil
	}
	v.Log.Info("running drill-restart-command", zap.String("drill", r.id))
	command := restartCommand{
		text: v.settings.restartCommand, timeout: v.settings.restartTimeout, log: v.Log,
		env: []string{"DRILL_ID=" + r.id, "DRILL_NAMESERVICE=" + v.Config.Nameservice.ID, "DRILL_NAMENODE=" + v.self()},
		started: func() {
			// If this fails, the worst is a second start, which the NameNode's storage lock turns away.
			_, _ = v.store.update(ctx, func(stored *record) error { stored.Restarted = r.id; return nil })
		},
	}
	if err := command.run(life); err != nil {
		return "", fmt.Errorf("drill-restart-command: %w", err)
	}
	return "drill-restart-command", nil
}

// restartCommand differs from script.Command in that what it starts must survive
// us and the deadline: it has its own session, and shares no pipe with us.
type restartCommand struct {
	text    string
	env     []string
	timeout time.Duration
	log     *zap.Logger
	started func()
}

// run leaves the command running if ctx ends.
func (c restartCommand) run(ctx context.Context) error {
	cmd := exec.Command(script.Shell, "-e", "-c", c.text)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(slices.DeleteFunc(os.Environ(), meantForUs), c.env...)
	// A full or read-only disk is no reason to leave the NameNode dead.
	if output, err := os.CreateTemp("", "understudy-restart-"); err == nil {
		_ = os.Remove(output.Name())
		defer c.logOutput(output)
		cmd.Stdout, cmd.Stderr = output, output
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	deadline := time.After(c.timeout)
	c.started()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	case <-deadline:
	}
	select {
	case err := <-ended:
		return err
	default:
	}
	// Its children are spared, since one of them may be the NameNode. So is a shell that has become that.
	if isNameNode(cmd.Process.Pid) {
		return fmt.Errorf("it runs the NameNode in the foreground, and has been left running after %v: make it return", c.timeout)
	}
	_ = cmd.Process.Kill()
	return errors.New("it was killed after " + c.timeout.String() + " (drill-restart-timeout)")
}

// meantForUs picks out systemd's variables for this process.
func meantForUs(variable string) bool {
	return strings.HasPrefix(variable, "NOTIFY_SOCKET=") || strings.HasPrefix(variable, "WATCHDOG_")
}

func (c restartCommand) logOutput(file *os.File) {
	defer file.Close()
	output := &script.Output{Log: c.log, Purpose: "restart"}
	_, _ = io.Copy(output, io.NewSectionReader(file, 0, script.MaxOutputLines*script.MaxOutputLineBytes))
	output.Flush()
}

// NameNodeClass is on the command line of every NameNode.
const NameNodeClass = "org.apache.hadoop.hdfs.server.namenode.NameNode"

func isNameNode(pid int) bool {
	process, err := proc.Open(pid)
	if err != nil {
		return false
	}
	defer process.Close()
	args, _ := process.CommandLine()
	return slices.Contains(args, NameNodeClass)
}

// sharesOurUnit reports whether systemd would stop the process along with this one.
func sharesOurUnit(pid int) bool {
	ours, _ := os.ReadFile("/proc/self/cgroup")
	theirs, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	return err == nil && bytes.Equal(ours, theirs) && bytes.Contains(ours, []byte(".service\n"))
}
