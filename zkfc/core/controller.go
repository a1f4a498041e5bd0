package core

import (
	"fmt"
	"slices"
	"time"
)

// Config is what a controller knows before it starts.
type Config struct {
	// Self is the local NameNode's id.
	Self  string
	Peers []Peer
	// Methods are the local NameNode's. They serve for one that has moved here, or has left the configuration.
	Methods []Method
	// Token is unique to this run of the controller; marker names are made from it.
	Token string
	// Journal says that the shared edits are on JournalNodes.
	Journal bool

	CheckInterval   time.Duration // between health checks
	RetryInterval   time.Duration // between health checks of a NameNode that is not there
	HealthTimeout   time.Duration
	StepDownTimeout time.Duration
	PromoteTimeout  time.Duration // how long a graceful failover waits for the promotion
	// KillPromotionAfter is how long the lock is kept for a promotion whose outcome is unknown.
	KillPromotionAfter time.Duration
	// KillStoppedAfter is how long an active may stay stopped by a signal. Zero is for ever.
	KillStoppedAfter time.Duration
}

// Peer is another NameNode of the nameservice.
type Peer struct {
	NameNode   string
	Address    string // its service address
	Controller string // its controller's address
	Methods    []Method
}

// Method is one way to fence a peer.
type Method struct {
	Name string
	// SSHAddress is set for sshfence alone.
	SSHAddress string
}

const (
	// backoff separates attempts after a failure.
	backoff = time.Second
	// heartbeat is the longest that the controller sleeps, so that it can tell when it was paused.
	heartbeat = time.Second
	// maxActions is far more than one event can call for.
	maxActions = 10_000
	// pauseThreshold is how late a wake-up must be to count as a pause.
	pauseThreshold = 500 * time.Millisecond
)

// Controller is the state of one failover controller.
type Controller struct {
	config Config

	now     time.Time
	wake    time.Time
	actions []Action
	calls   []*call // in flight
	serial  uint64

	local    local
	peers    []*peer
	election election
	term     *term // while we hold the lock
	journal  journal
	watch    watch
	cession  cession
	handover *handover
}

// New returns a controller that knows nothing yet. Its first event should be a Tick.
func New(config Config, now time.Time) *Controller {
	c := &Controller{config: config, now: now, wake: now}
	for _, p := range config.Peers {
		c.peers = append(c.peers, newPeer(p, now))
	}
	return c
}

// Step takes in one event and returns what to do. The slice is valid until the next Step.
func (c *Controller) Step(now time.Time, event Event) []Action {
	c.now, c.actions = now, c.actions[:0]
	if late := now.Sub(c.wake); late > pauseThreshold {
		c.discountPause(late)
	}

	switch e := event.(type) {
	case Result:
		if i := slices.IndexFunc(c.calls, func(k *call) bool { return k.id == e.Call }); i >= 0 {
			c.finish(c.calls[i], e)
		}
	case Viewed:
		c.viewed(e)
	case ProcessChanged:
		c.processChanged(e)
	case LinkClosed:
		c.linkClosed()
	case CedeActive:
		c.cedeActive(e)
	case GracefulFailover:
		c.gracefulFailover(e)
	}

	// One part's step can let an earlier part take its next, so go round until all rest.
	for before := -1; before != len(c.actions); {
		if before = len(c.actions); before > maxActions {
			panic("core: the controller's steps do not come to rest")
		}
		c.wake = now.Add(heartbeat)
		c.expireCalls()
		c.watchActive()
		c.demoteIfReplaced()
		c.elect()
		c.serveCession()
		c.serveHandover()
		c.monitorHealth()
		c.watchPeers()
	}
	return c.actions
}

// Wake returns when the next Tick is needed.
func (c *Controller) Wake() time.Time { return c.wake }

// discountPause takes a pause of our own out of every measurement of silence:
// we could not have heard an answer. Starting them all again instead would let
// a host that keeps swapping hide a hung NameNode for ever.
func (c *Controller) discountPause(late time.Duration) {
	c.warn("this controller was paused for %v, which will not count against anyone", late.Round(time.Millisecond))
	c.cancel(&c.journal.check) // its answer may be as old as the pause
	discount := func(since *time.Time) {
		// The margin is for reading the answers that came meanwhile.
		*since = since.Add(min(late+pauseThreshold/2, c.now.Sub(*since)))
	}
	for _, k := range c.calls {
		discount(&k.since)
	}
	for _, p := range c.peers {
		discount(&p.rpc.heard)
	}
	discount(&c.local.askingSince)
	discount(&c.local.stoppedSince)
	discount(&c.local.promotionSince)
}

// due reports whether t has come, and otherwise asks to be woken then.
func (c *Controller) due(t time.Time) bool {
	if !t.After(c.now) {
		return true
	}
	if t.Before(c.wake) {
		c.wake = t
	}
	return false
}

func (c *Controller) emit(action Action) { c.actions = append(c.actions, action) }

func (c *Controller) say(format string, args ...any) { c.emit(Say{Text: fmt.Sprintf(format, args...)}) }

func (c *Controller) warn(format string, args ...any) {
	c.emit(Say{Warn: true, Text: fmt.Sprintf(format, args...)})
}

// call is a slot for one call at a time.
type call struct {
	id      Call // zero when idle
	since   time.Time
	timeout time.Duration // zero for none
	then    func(Result)
}

func (k *call) busy() bool { return k.id != 0 }

func (c *Controller) nextCall() Call {
	c.serial++
	return Call(c.serial)
}

func (c *Controller) start(k *call, task Task, timeout time.Duration, then func(Result)) {
	*k = call{id: c.nextCall(), since: c.now, timeout: timeout, then: then}
	c.calls = append(c.calls, k)
	c.emit(Do{k.id, task})
}

func (c *Controller) forget(k *call) {
	k.id = 0
	c.calls = slices.DeleteFunc(c.calls, func(other *call) bool { return other == k })
}

func (c *Controller) finish(k *call, result Result) {
	c.forget(k)
	k.then(result)
}

// cancel abandons a call, if there is one, without running its continuation.
func (c *Controller) cancel(k *call) {
	if k.busy() {
		c.emit(Cancel{k.id})
		c.forget(k)
	}
}

func (c *Controller) timeOut(k *call, detail string) {
	c.cancel(k)
	k.then(Result{Outcome: timedOut, Detail: detail})
}

func (c *Controller) expireCalls() {
	for i := 0; i < len(c.calls); i++ {
		if k := c.calls[i]; k.timeout > 0 && c.due(k.since.Add(k.timeout)) {
			c.timeOut(k, fmt.Sprintf("no answer in %v", k.timeout))
			i = -1 // the continuation may have changed the list
		}
	}
}
