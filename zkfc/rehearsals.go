package zkfc

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"understudy/hdfsconf/login"
	"understudy/internal/pause"
	"understudy/zkfc/control"
	"understudy/zkfc/znodes"
)

const (
	// rehearsalTimeout bounds one round, so that a lost host does not hold up `haadmin -check`.
	rehearsalTimeout = 10 * time.Second
	// A round that failed is repeated after firstRetry, then twice as long each time: sshd counts failed logins.
	firstRetry = 30 * time.Second
)

// rehearsals finds out ahead of need whether fencing and the credentials would work.
type rehearsals struct {
	c     *controller
	life  context.Context
	round singleflight.Group

	mu          sync.Mutex
	at          time.Time
	fencing     []control.Rehearsal
	credentials []login.Finding
}

// run rehearses at start-up and then about once in every interval. With none, only on request.
func (r *rehearsals) run(ctx context.Context, interval time.Duration) {
	for retry := firstRetry; interval > 0; {
		wait := interval
		if r.now(ctx) {
			retry = firstRetry
		} else {
			wait, retry = min(interval, retry), min(interval, 2*retry)
		}
		if !pause.For(ctx, wait-rand.N(wait/10+1)) {
			return
		}
	}
}

// now runs a round, or joins the one under way, and reports whether nothing failed.
func (r *rehearsals) now(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-r.round.DoChan("", func() (any, error) { r.rehearse(); return nil, nil }):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return !slices.ContainsFunc(r.fencing, func(f control.Rehearsal) bool { return f.Outcome == control.Failed }) &&
		!slices.ContainsFunc(r.credentials, control.BarsPromotion)
}

func (r *rehearsals) rehearse() {
	ctx, cancel := context.WithTimeout(r.life, rehearsalTimeout)
	defer cancel()
	var (
		c                      = r.c
		all                    sync.WaitGroup
		byVictim               = make([][]control.Rehearsal, len(c.config.Nameservice.NameNodes))
		credentials, zooKeeper []login.Finding
	)
	for i, nn := range c.config.Nameservice.NameNodes {
		if p := c.peers[nn.ID]; p != nil {
			all.Go(func() { byVictim[i] = control.RehearseFencing(ctx, p.ID, p.methods) })
		}
	}
	all.Go(func() { credentials = c.login.Check(ctx, login.PeersOf(c.config.Nameservice)...) })
	all.Go(func() { zooKeeper = znodes.Check(ctx, c.config.ZooKeeper) })
	all.Wait()
	credentials = append(credentials, zooKeeper...)
	if r.life.Err() != nil {
		return
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	fencing := slices.Concat(byVictim...)
	for i, f := range fencing {
		failedBefore := i < len(r.fencing) && r.fencing[i].Outcome == control.Failed
		fields := []zap.Field{zap.String("victim", f.Victim), zap.String("method", f.Method), zap.String("detail", f.Detail)}
		if f.Outcome == control.Failed {
			c.log.Warn("a rehearsal of fencing failed", fields...)
		} else if failedBefore {
			c.log.Info("a rehearsal of fencing passes again", fields...)
		}
	}
	for _, f := range credentials {
		if f.Level != login.OK {
			c.log.Warn("a test of credentials found: "+f.Message, zap.String("topic", string(f.Topic)))
		}
	}
	r.at, r.fencing, r.credentials = time.Now(), fencing, credentials
}

func (r *rehearsals) describe(report *control.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report.RehearsedAt, report.Credentials = r.at, r.credentials
	report.Rehearsals = append([]control.Rehearsal{}, r.fencing...)
}
