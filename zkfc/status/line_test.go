package status

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
)

// healthLine calls a server that runs answer, and counts the calls.
func healthLine(t *testing.T, answer func() error) (l *line[struct{}], calls *atomic.Int64, stop func()) {
	return healthLineTo(t, ipc.ServerOptions{}, answer)
}

func healthLineTo(t *testing.T, options ipc.ServerOptions, answer func() error) (l *line[struct{}], calls *atomic.Int64, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	calls = new(atomic.Int64)
	server := ipc.NewServer(options)
	ipc.Handle(server, ha.MonitorHealth, func(context.Context, *hadooppb.Empty) (*hadooppb.Empty, error) {
		calls.Add(1)
		return &hadooppb.Empty{}, answer()
	})
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx, listener) })
	t.Cleanup(serving.Wait)
	client := ha.NewServiceClient(listener.Addr().String(), ipc.ClientOptions{User: "me"})
	l = newLine(&wiring{life: t.Context()}, client.Client, func(ctx context.Context) (struct{}, error) { return struct{}{}, client.MonitorHealth(ctx) })
	return l, calls, func() { cancel(); serving.Wait() }
}

func TestSurveysDoNotPileUpInABusyNameNode(t *testing.T) {
	arrived, transition := make(chan struct{}, 100), make(chan struct{})
	l, calls, _ := healthLine(t, func() error { arrived <- struct{}{}; <-transition; return nil })
	for range 20 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		if _, err := l.ask(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
	<-arrived
	close(transition)
	<-l.done
	if calls.Load() != 1 {
		t.Errorf("20 surveys made %d calls", calls.Load())
	}
	if _, err := l.ask(t.Context()); err != nil || calls.Load() != 2 {
		t.Errorf("the next survey got %v, after %d calls", err, calls.Load())
	}
}

func TestARefusedCallIsNotRepeated(t *testing.T) {
	l, calls, stop := healthLine(t, func() error { return ipc.Errorf(ipc.ClassAccessControl, "superuser only") })
	for range 5 {
		if _, err := l.ask(t.Context()); contact("", err).Reach != Denied || calls.Load() != 1 {
			t.Fatalf("got %v after %d calls", err, calls.Load())
		}
	}
	stop()
	if _, err := l.ask(t.Context()); contact("", err).Reach != Down {
		t.Errorf("once the server has gone, got %v", err)
	}
}

func TestARefusedLoginIsTriedAgainOnlyOnRequest(t *testing.T) {
	var mended atomic.Bool
	l, _, _ := healthLineTo(t, ipc.ServerOptions{Authorize: func(context.Context, ipc.Caller, string) error {
		if !mended.Load() {
			return ipc.Errorf(ipc.ClassAccessControl, "not authorized")
		}
		return nil
	}}, func() error { return nil })
	for range 2 {
		if _, err := l.ask(t.Context()); !ipc.IsDenied(err) {
			t.Fatalf("got %v, want a refusal", err)
		}
		mended.Store(true)
	}
	if _, err := l.ask(loggingInAgain(t.Context())); err != nil {
		t.Errorf("once it is mended, got %v", err)
	}
}
