package kerberos

import (
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"time"
)

// maxRemembered authenticators take about 3 MB.
const maxRemembered = 50_000

// replayCache refuses an authenticator that it has seen, or that it could have
// seen and forgotten: one from before this process started, or from before the
// oldest that it still holds of a client that filled it.
type replayCache struct {
	skew    time.Duration
	limit   int
	started time.Time

	mu      sync.Mutex
	clients map[string]*remembered
	size    int
	swept   time.Time
}

// Times are in microseconds, by the client's clock.
type remembered struct {
	seen map[[16]byte]int64
	// forgotten is the time of the latest authenticator that was dropped.
	forgotten int64
}

func newReplayCache(skew time.Duration, limit int) *replayCache {
	now := time.Now()
	return &replayCache{skew: skew, limit: limit, started: now, swept: now, clients: map[string]*remembered{}}
}

// admit remembers an authenticator. With harmless, a replay would fail later anyway, so only a known one is refused.
func (c *replayCache) admit(peer string, sent time.Time, authenticator []byte, harmless bool) error {
	sum := sha256.Sum256(authenticator)
	id := [16]byte(sum[:])
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size >= c.limit || time.Since(c.swept) > c.skew {
		c.sweep()
	}
	client := c.clients[peer]
	if client == nil {
		client = &remembered{seen: map[[16]byte]int64{}}
		c.clients[peer] = client
	}
	if _, seen := client.seen[id]; seen {
		return fail(ErrReplay, "the token of %s is a replay: it has been presented before", peer)
	}
	// Measured back from now, so that a clock that has been set since does not move the start.
	if started := time.Now().Add(-time.Since(c.started)); !harmless && sent.Before(started.Truncate(time.Millisecond)) {
		return fail(ErrReplay, "the token of %s is dated %v before this server started, so it could be a replay; if it is new, that host's clock is behind: synchronize it, or try again after that time",
			peer, started.Sub(sent).Round(time.Millisecond))
	}
	if !harmless && sent.UnixMicro() <= client.forgotten {
		return fail(ErrReplay, "%s authenticates too often to tell its token from a replay; check that all its hosts' clocks agree", peer)
	}
	client.seen[id] = sent.UnixMicro()
	c.size++
	return nil
}

// sweep drops what the check of the clock refuses anyway. If that frees too little,
// the busiest clients lose their older half, so that a flood harms only its sender.
func (c *replayCache) sweep() {
	c.swept = time.Now()
	stale := c.swept.Add(-c.skew).UnixMicro()
	for peer, client := range c.clients {
		c.forget(client, stale)
		if len(client.seen) == 0 && client.forgotten <= stale {
			delete(c.clients, peer)
		}
	}
	for c.size > c.limit*3/4 {
		for _, client := range slices.SortedFunc(maps.Values(c.clients), func(a, b *remembered) int { return len(b.seen) - len(a.seen) }) {
			if times := slices.Sorted(maps.Values(client.seen)); len(times) > 0 && c.size > c.limit*3/4 {
				c.forget(client, times[len(times)/2])
			}
		}
	}
}

func (c *replayCache) forget(client *remembered, until int64) {
	for id, sent := range client.seen {
		if sent <= until {
			client.forgotten = max(client.forgotten, sent)
			delete(client.seen, id)
			c.size--
		}
	}
}
