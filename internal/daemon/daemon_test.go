package daemon

import (
	"context"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
)

func TestSignals(t *testing.T) {
	err := New("zkfc").Run(t.TempDir(), func(ctx context.Context, log *zap.Logger) error {
		for _, step := range []struct {
			signal syscall.Signal
			done   func() bool
		}{
			{syscall.SIGUSR1, func() bool { return log.Level() == zap.DebugLevel }},
			{syscall.SIGUSR2, func() bool { return log.Level() == zap.InfoLevel }},
			{syscall.SIGTERM, func() bool { return ctx.Err() != nil }},
		} {
			if err := syscall.Kill(syscall.Getpid(), step.signal); err != nil {
				return err
			}
			for began := time.Now(); !step.done(); time.Sleep(time.Millisecond) {
				if time.Since(began) > time.Minute {
					t.Fatalf("%v had no effect", step.signal)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
