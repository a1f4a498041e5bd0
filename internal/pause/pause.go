// Package pause is sleep that a context can end.
package pause

import (
	"context"
	"time"
)

// For waits for d, and reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) bool { return Unless(ctx, d, nil) }

// Unless is For, but a receive from early ends it too.
func Unless(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
