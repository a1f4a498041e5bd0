package proc

import (
	"context"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// pidfdThread is PIDFD_THREAD, from Linux 6.9.
	pidfdThread = unix.O_EXCL
	// Without pidfds, the state is polled this often.
	pollInterval = 15 * time.Millisecond
)

// Wait returns nil once the process is [Gone].
func (p *Process) Wait(ctx context.Context) error {
	return p.await(ctx, func(s State) bool { return s == Gone }, func() []*os.File {
		if pidfd := openPidfd(p.PID, 0); pidfd != nil {
			return []*os.File{pidfd}
		}
		return nil
	})
}

// WaitDead returns nil once the process is [Exiting] or [Gone]. For a killed
// JVM that can be seconds sooner than Wait, and than its sockets close.
//
// From Linux 6.9 it uses no CPU meanwhile. Only the last thread to exit unmaps
// the memory, so of any two threads, one ends before that begins.
func (p *Process) WaitDead(ctx context.Context) error {
	return p.await(ctx, State.Dead, func() []*os.File {
		// The oldest come first and last longest. The leader, first of all,
		// may not be reported until the others are gone.
		threads, _ := p.threads()
		var pidfds []*os.File
		for _, name := range threads {
			tid, err := strconv.Atoi(name)
			if err != nil || tid == p.PID {
				continue
			}
			if pidfd := openPidfd(tid, pidfdThread); pidfd == nil {
				break
			} else if pidfds = append(pidfds, pidfd); len(pidfds) == 2 {
				return pidfds
			}
		}
		closeAll(pidfds)
		return nil
	})
}

// await waits for the state to be reached. The pidfds only say when to look,
// so one that has come to mean another process cannot give a wrong answer.
func (p *Process) await(ctx context.Context, reached func(State) bool, open func() []*os.File) error {
	for {
		pidfds := open()
		if state, err := p.State(); err != nil || reached(state) {
			closeAll(pidfds)
			return err
		}
		// Once one thread has been killed, the rest follow as they get a CPU. If
		// it merely ended, pick others; so too if there were too few to watch.
		pause, until := pollInterval, time.Now().Add(time.Second)
		if len(pidfds) > 0 {
			awaitAny(ctx, pidfds)
			pause, until = 250*time.Microsecond, time.Now().Add(100*time.Millisecond)
		}
		for ; time.Now().Before(until); pause = min(pause+pause/4, pollInterval) {
			if state, err := p.State(); err != nil || reached(state) {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pause):
			}
		}
	}
}

// awaitAny returns when one of pidfds is ready or ctx ends, and closes them.
func awaitAny(ctx context.Context, pidfds []*os.File) {
	defer closeAll(pidfds)
	ready := make(chan struct{}, len(pidfds))
	for _, pidfd := range pidfds {
		go func() {
			if raw, err := pidfd.SyscallConn(); err == nil {
				_ = raw.Read(func(fd uintptr) bool { // an error only ends the wait early
					n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
					return n > 0 || err != nil
				})
			}
			ready <- struct{}{}
		}()
	}
	select {
	case <-ready:
	case <-ctx.Done():
	}
}

// openPidfd returns nil if the task is gone or the kernel too old.
func openPidfd(id, flags int) *os.File {
	fd, err := unix.PidfdOpen(id, flags|unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), "pidfd")
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
