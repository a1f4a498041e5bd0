package zkfc

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"understudy/fencing"
	"understudy/hdfsconf"
	"understudy/internal/daemon"
	"understudy/internal/dial"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/zkfc/core"
)

// controller carries out the core's actions and brings it the events.
type controller struct {
	config  *hdfsconf.Controller
	log     *zap.Logger
	client  ipc.ClientOptions
	dialer  dial.Dialer
	fencing fencing.Options
	// methods are the local NameNode's.
	methods fencing.Methods

	events chan core.Event
	// done is closed when events are no longer read.
	done <-chan struct{}

	nameNode *nameNode
	peers    map[string]*peer
	journal  *journal
	keeper   *keeper
	requests requests
}

func (c *controller) post(event core.Event) {
	select {
	case c.events <- event:
	case <-c.done:
	}
}

// serve runs the controller until ctx ends.
func serve(ctx context.Context, config *hdfsconf.Controller, own settings, log *zap.Logger) error {
	user, err := ha.UserName()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	c := &controller{
		config: config, log: log, events: make(chan core.Event, 64), done: ctx.Done(),
		client: ipc.ClientOptions{User: user, ConnectTimeout: config.Failover.ConnectTimeout, MaxFrameBytes: 4 << 20},
	}
	c.client.Dial = c.dialer.DialContext
	for _, node := range config.Local.SharedEdits.JournalNodes {
		c.dialer.Warm(node.Host)
	}
	log.Info("starting", zap.String("version", daemon.Version), zap.String("nameservice", config.Nameservice.ID),
		zap.String("namenode", config.Local.ID), zap.Stringer("address", config.Local.Service), zap.Int("pid", os.Getpid()))

	// The checks come in the order of stock's exit codes.
	if c.keeper, err = newKeeper(ctx, c); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer c.keeper.leave()
	c.fencing = own.fencing
	c.fencing.Logger = log
	if c.peers, err = newPeers(c); err != nil {
		return exit{exitNoFencer, err}
	}
	// Holding this port is what proves that no other controller speaks for the NameNode.
	address := net.JoinHostPort(config.Local.ZKFCBindHost, strconv.Itoa(config.Local.ZKFC.Port))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w: is another controller running for %s? If not, check %s", err, config.Local.ID, hdfsconf.KeyZKFCPort)
	}
	c.nameNode, c.journal = newNameNode(ctx, c), newJournal(c)

	server := ipc.NewServer(ipc.ServerOptions{Logger: log, MaxFrameBytes: 64 << 10, MaxConnections: 128})
	ha.RegisterZKFC(server, c)
	// The port is given up only after the last action, so that a successor never overlaps us.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return server.Serve(serving, listener) })
	group.Go(func() error { c.keeper.run(ctx); return nil })
	c.loop(ctx, core.New(c.coreConfig(own), time.Now()))
	stopServing()
	return group.Wait()
}

// orForever reads Hadoop's timeout of 0.
func orForever(timeout time.Duration) time.Duration { return cmp.Or(timeout, 365*24*time.Hour) }

func (c *controller) coreConfig(own settings) core.Config {
	// A zero interval would have the controller do nothing but check.
	const leastInterval = 10 * time.Millisecond
	health, failover := c.config.Health, c.config.Failover
	config := core.Config{
		Self:               c.config.Local.ID,
		Methods:            describeMethods(c.methods),
		Token:              rand.Text()[:12],
		Journal:            len(c.config.Local.SharedEdits.JournalNodes) > 0,
		CheckInterval:      max(health.CheckInterval, leastInterval),
		RetryInterval:      max(health.ConnectRetryInterval, leastInterval),
		HealthTimeout:      orForever(health.RPCTimeout),
		StepDownTimeout:    orForever(failover.GracefulFenceTimeout),
		PromoteTimeout:     orForever(failover.NewActiveTimeout),
		KillPromotionAfter: cmp.Or(own.killPromotionAfter, 10*orForever(failover.NewActiveTimeout)),
		KillStoppedAfter:   own.killStoppedAfter,
	}
	for _, nn := range c.config.Nameservice.NameNodes {
		if p := c.peers[nn.ID]; p != nil {
			config.Peers = append(config.Peers, p.describe())
		}
	}
	return config
}

func (c *controller) loop(ctx context.Context, decisions *core.Controller) {
	var (
		tasks   sync.WaitGroup
		cancels = map[core.Call]context.CancelFunc{}
		timer   = time.NewTimer(0)
	)
	// A fencing command must not outlive the controller that answers for it.
	defer tasks.Wait()
	end := func(call core.Call) {
		if cancel := cancels[call]; cancel != nil {
			cancel()
			delete(cancels, call)
		}
	}
	for {
		var event core.Event
		select {
		case <-ctx.Done():
			return
		case event = <-c.events:
		case <-timer.C:
			event = core.Tick{}
		}
		if result, ok := event.(core.Result); ok {
			end(result.Call)
		}
		for _, action := range decisions.Step(time.Now(), event) {
			switch a := action.(type) {
			case core.Do:
				taskCtx, cancel := context.WithCancel(ctx)
				cancels[a.Call] = cancel
				tasks.Go(func() {
					result := c.perform(taskCtx, a.Task)
					result.Call = a.Call
					c.post(result)
				})
			case core.Cancel:
				end(a.Call)
			case core.Write:
				c.keeper.writes <- a
			case core.Reply:
				c.requests.answer(a)
			case core.DumpStacks:
				tasks.Go(func() { c.nameNode.dumpStacks(ctx) })
			case core.Say:
				c.say(a)
			case core.Record:
				c.record(a)
			}
		}
		timer.Reset(time.Until(decisions.Wake()))
	}
}

func (c *controller) say(s core.Say) {
	if s.Warn {
		c.log.Warn(printable(s.Text))
	} else {
		c.log.Info(printable(s.Text))
	}
}

func (c *controller) record(r core.Record) {
	level := zap.InfoLevel
	if r.Kind == core.Blocked {
		level = zap.ErrorLevel
	}
	fields := []zap.Field{zap.String("event", string(r.Kind)), zap.String("cause", string(r.Cause))}
	if len(r.Phases) > 0 {
		fields = append(fields, zap.Strings("phases", r.Timeline()))
	}
	c.log.Log(level, printable(r.Summary()), fields...)
}
