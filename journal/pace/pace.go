// Package pace limits the speed of a transfer.
package pace

import (
	"context"
	"io"
	"math"

	"golang.org/x/time/rate"
)

// Limit is a speed that any number of readers share. A nil Limit is no limit.
type Limit struct{ limiter *rate.Limiter }

// New returns nil unless bytesPerSecond is positive. Like Hadoop's throttler, a
// Limit lets half a second's worth through at once.
func New(bytesPerSecond int64) *Limit {
	if bytesPerSecond <= 0 {
		return nil
	}
	return &Limit{rate.NewLimiter(rate.Limit(bytesPerSecond), int(min(bytesPerSecond/2+1, math.MaxInt32)))}
}

// Reader returns r, slowed to the limit, and failing once ctx ends.
func (l *Limit) Reader(ctx context.Context, r io.Reader) io.Reader { return reader{ctx, l, r} }

type reader struct {
	ctx   context.Context
	limit *Limit
	from  io.Reader
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.limit == nil {
		return r.from.Read(p)
	}
	n, err := r.from.Read(p[:min(len(p), r.limit.limiter.Burst())])
	if err := r.limit.limiter.WaitN(r.ctx, n); err != nil {
		return 0, err
	}
	return n, err
}
