package daemon

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestWatchdogIsFedOnlyByWork(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notify")
	socket, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_USEC", "20000")
	expect := func(want string, limit time.Duration) {
		t.Helper()
		_ = socket.SetReadDeadline(time.Now().Add(limit))
		buffer := make([]byte, 64)
		n, _, _ := socket.ReadFrom(buffer)
		if got := string(buffer[:max(n, 0)]); got != want {
			t.Fatalf("systemd heard %q, want %q", got, want)
		}
	}

	core, logs := observer.New(zap.ErrorLevel)
	pulse, verdicts := make(chan struct{}), make(chan error, 1)
	Ready(t.Context(), zap.New(core), func(ctx context.Context) error {
		select {
		case pulse <- struct{}{}:
			return <-verdicts
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	expect("READY=1", time.Minute)
	for range 3 {
		expect("", 50*time.Millisecond) // the loop is stuck
		verdicts <- errors.New("broken")
		<-pulse
		expect("", 50*time.Millisecond)
		verdicts <- nil
		<-pulse
		expect("WATCHDOG=1", time.Minute)
	}
	if logs.FilterMessageSnippet("failed").Len() != 3 || logs.FilterMessageSnippet("has not returned").Len() == 0 {
		t.Errorf("the log does not explain the missed beats: %v", logs.All())
	}
}
