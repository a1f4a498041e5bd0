package stock

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const traceVariable = "UNDERSTUDY_TEST_TRACE"

// Hang holds every thread of the process as a debugger does, until resume is
// called. To everyone else it is a long garbage collection. It needs Isolate.
func (p *Process) Hang() (resume func()) {
	p.t.Helper()
	// A parent that traced its own child would confuse os/exec's wait.
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), traceVariable+"="+strconv.Itoa(p.PID()))
	tracer := Start(quiet{p.t}, "the tracer", p.t.TempDir()+"/log", cmd)
	tracer.Await("to hold "+p.Name, func() error {
		if !strings.Contains(tracer.Log(), "held") {
			return errors.New(tracer.Log())
		}
		return nil
	})
	return tracer.Kill
}

// traceIfAsked is the tracer's side of Hang.
func traceIfAsked() {
	pid := os.Getenv(traceVariable)
	if pid == "" {
		return
	}
	runtime.LockOSThread()
	held := map[int]bool{}
	for before := -1; before != len(held); {
		before = len(held)
		threads, _ := os.ReadDir("/proc/" + pid + "/task")
		for _, thread := range threads {
			if tid, _ := strconv.Atoi(thread.Name()); !held[tid] && unix.PtraceSeize(tid) == nil {
				held[tid] = unix.PtraceInterrupt(tid) == nil
			}
		}
	}
	if len(held) == 0 {
		os.Exit(1)
	}
	fmt.Println("held")
	// If the process is killed, its threads end only once their tracer has collected them.
	for {
		if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			os.Exit(0)
		}
	}
}
