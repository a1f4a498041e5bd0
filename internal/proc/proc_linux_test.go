package proc_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"understudy/internal/proc"
	"understudy/test/stock"
	"understudy/test/victim"
)

func TestMain(m *testing.M) {
	victim.Main()
	os.Exit(m.Run())
}

func start(t *testing.T, options victim.Options) (*stock.Process, *proc.Process) {
	options.Listen = stock.Loopback(stock.Port(t))
	child := victim.Start(t, options)
	p, err := proc.Open(child.PID())
	stock.Check(t, err)
	t.Cleanup(p.Close)
	return child, p
}

func awaitState(t *testing.T, p *proc.Process, want proc.State) {
	t.Helper()
	stock.Eventually(t, stock.Patience, "the process to be "+want.String(), func() error {
		if got, err := p.State(); err != nil || got != want {
			return fmt.Errorf("it is %v (%w)", got, err)
		}
		return nil
	})
}

func TestFindListener(t *testing.T) {
	for _, ip := range []string{"127.0.0.1", "[::ffff:127.0.0.1]", "0.0.0.0", "[::]"} {
		port := stock.Port(t)
		addr := netip.MustParseAddrPort(stock.Loopback(port))
		neighbour := victim.Start(t, victim.Options{Listen: fmt.Sprint("127.0.0.2:", port)})
		if _, err := proc.FindListener(addr); !errors.Is(err, proc.ErrNoListener) {
			t.Fatalf("with a listener on another address: %v", err)
		}
		neighbour.Kill()

		child := victim.Start(t, victim.Options{Listen: fmt.Sprint(ip, ":", port)})
		p, err := proc.FindListener(addr)
		stock.Check(t, err)
		args, err := p.CommandLine()
		if p.PID != child.PID() || p.StartTime == 0 || err != nil || !slices.Equal(args[1:], []string{"victim"}) {
			t.Errorf("%s: found %d %q (%v), want %d", ip, p.PID, args, err, child.PID())
		}
		p.Close()
	}
}

func TestStates(t *testing.T) {
	child, p := start(t, victim.Options{Name: "a) Z (b"})
	awaitState(t, p, proc.Running)
	child.Signal(syscall.SIGSTOP)
	awaitState(t, p, proc.Stopped)
	child.Signal(syscall.SIGCONT)
	awaitState(t, p, proc.Running)

	stock.Check(t, p.Kill())
	child.ExitCode()
	awaitState(t, p, proc.Gone)
	stock.Check(t, errors.Join(p.Kill(), p.Wait(t.Context()), p.WaitDead(t.Context())))
}

func TestADebuggersStopIsNotASignals(t *testing.T) {
	// Not a child that someone waits for, whose wait would take the tracee's stops.
	runtime.LockOSThread()
	child, err := os.StartProcess("/bin/sleep", []string{"sleep", "600"}, &os.ProcAttr{Sys: &unix.SysProcAttr{Ptrace: true, Pdeathsig: unix.SIGKILL}})
	stock.Check(t, err)
	defer func() { _, _ = child.Kill(), child.Release() }()
	p, err := proc.Open(child.Pid)
	stock.Check(t, err)
	defer p.Close()
	awaitState(t, p, proc.Traced)

	// Nobody reaps it, and a zombie is gone.
	stock.Check(t, p.Kill())
	awaitState(t, p, proc.Gone)
}

func TestADeadLeaderIsNotADeadProcess(t *testing.T) {
	_, p := start(t, victim.Options{LeaderExits: true})
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := p.WaitDead(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("WaitDead: %v", err)
	}
	awaitState(t, p, proc.Running)
}

func TestWaitsEndWithTheProcess(t *testing.T) {
	_, p := start(t, victim.Options{HeapMB: 500})
	ctx, cancel := context.WithTimeout(t.Context(), stock.Patience)
	defer cancel()
	type outcome struct {
		state proc.State
		at    time.Time
		err   error
	}
	wait := func(fn func(context.Context) error) chan outcome {
		done := make(chan outcome, 1)
		go func() {
			err := fn(ctx)
			at := time.Now()
			state, stateErr := p.State()
			done <- outcome{state, at, errors.Join(err, stateErr)}
		}()
		return done
	}
	dead, gone := wait(p.WaitDead), wait(p.Wait)
	select {
	case <-dead:
		t.Fatal("WaitDead returned for a live process")
	case <-gone:
		t.Fatal("Wait returned for a live process")
	case <-time.After(100 * time.Millisecond):
	}
	killed := time.Now()
	stock.Check(t, p.Kill())
	first, second := <-dead, <-gone
	if first.err != nil || !first.state.Dead() || second.err != nil || second.state != proc.Gone {
		t.Errorf("WaitDead: %+v; Wait: %+v", first, second)
	}
	t.Logf("%v after %v, gone after %v", first.state, first.at.Sub(killed), second.at.Sub(killed))
}
