package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Process is a handle on one process. It never comes to mean another that
// reuses the PID. Its methods may be called concurrently.
type Process struct {
	PID       int
	StartTime uint64 // clock ticks from boot

	// The kernel ties each of these to the process, not to its number.
	dir    *os.Root
	stat   *os.File
	signal *os.Process
}

// Open takes hold of the process that has the given PID now.
func Open(pid int) (*Process, error) {
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return nil, fmt.Errorf("%w: /proc is not that of our PID namespace", ErrCannotSee)
	}
	dir, err := os.OpenRoot("/proc/" + strconv.Itoa(pid))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotSee, err)
	}
	p := &Process{PID: pid, dir: dir}
	p.signal, _ = os.FindProcess(pid) // holds a pidfd; it cannot fail on Unix
	// That dir still works afterwards shows that both name the same process.
	var leader stat
	if p.stat, err = dir.Open("stat"); err == nil {
		leader, err = p.leader()
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("%w: %w", ErrCannotSee, err)
	}
	p.StartTime = leader.startTime
	return p, nil
}

// Close releases the handle and leaves the process alone.
func (p *Process) Close() {
	p.dir.Close()
	p.stat.Close()
	_ = p.signal.Release() // cannot fail on Unix
}

// Kill sends SIGKILL, and does not wait. It succeeds if the process is gone.
func (p *Process) Kill() error {
	// Before Linux 5.3 the signal goes by number, which may be another's by now.
	if state, err := p.State(); err != nil || state == Gone {
		return err
	}
	if err := p.signal.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill process %d: %w", p.PID, err)
	}
	return nil
}

// State asks the kernel. For a running process that is one read, of some
// microseconds, plus a little for each thread.
func (p *Process) State() (State, error) {
	leader, err := p.leader()
	switch {
	case errors.Is(err, unix.ESRCH):
		return Gone, nil
	case err != nil:
		return Running, err
	case leader.state == 't':
		return Traced, nil
	case !leader.exiting && leader.state != 'T':
		return Running, nil
	case leader.threads <= 1 && (leader.state == 'Z' || leader.state == 'X'):
		return Gone, nil
	}

	state, err := p.stateOfThreads()
	if err != nil {
		if _, again := p.leader(); errors.Is(again, unix.ESRCH) {
			return Gone, nil
		}
	}
	return state, err
}

func (p *Process) leader() (stat, error) {
	var line [1024]byte
	n, err := p.stat.ReadAt(line[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return stat{}, err
	}
	return parseStat(line[:n])
}

func (p *Process) stateOfThreads() (State, error) {
	threads, err := p.threads()
	if err != nil {
		return Running, err
	}
	state := Exiting
	for _, tid := range threads {
		line, err := p.dir.ReadFile("task/" + tid + "/stat")
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
			continue
		}
		if err != nil {
			return Running, err
		}
		switch thread, err := parseStat(line); {
		case err != nil:
			return Running, err
		case thread.exiting:
		case thread.state == 't':
			return Traced, nil
		case thread.state == 'T':
			state = Stopped
		default:
			return Running, nil
		}
	}
	if state == Stopped {
		return p.stoppedOrTraced()
	}
	return p.confirmExiting(threads)
}

func (p *Process) stoppedOrTraced() (State, error) {
	status, err := p.dir.ReadFile("status")
	if err != nil {
		return Running, err
	}
	if bytes.Contains(status, []byte("\nTracerPid:\t0\n")) {
		return Stopped, nil
	}
	return Traced, nil
}

// confirmExiting rules out a thread that a listing missed, or that began after
// it. If as many threads from the listing are still there as the kernel counted
// a moment before, they were all that it counted.
func (p *Process) confirmExiting(exiting []string) (State, error) {
	for range 8 {
		leader, err := p.leader()
		if err != nil {
			return Running, err
		}
		left, err := p.threads()
		if err != nil {
			return Running, err
		}
		left = slices.DeleteFunc(left, func(tid string) bool { return !slices.Contains(exiting, tid) })
		if len(left) >= leader.threads {
			return Exiting, nil
		}
	}
	return Running, nil
}

func (p *Process) threads() ([]string, error) { return p.list("task") }

func (p *Process) list(name string) ([]string, error) {
	dir, err := p.dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// CommandLine returns the process's arguments, or none once it is exiting.
func (p *Process) CommandLine() ([]string, error) {
	text, err := p.dir.ReadFile("cmdline")
	if err != nil || len(text) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00"), nil
}
