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
	"understudy/hdfsconf/login"
	"understudy/internal/daemon"
	"understudy/internal/dial"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/drill"
	"understudy/zkfc/history"
	"understudy/zkfc/status"
	"understudy/zkfc/znodes"
)

// controller carries out the core's actions and brings it the events.
type controller struct {
	config  *hdfsconf.Controller
	log     *zap.Logger
	started time.Time
	login   *login.Login
	client  ipc.ClientOptions
	dialer  dial.Dialer
	fencing fencing.Options
	// methods are the local NameNode's.
	methods fencing.Methods

	events chan core.Event
	// inspections ask the loop for the core's state.
	inspections chan chan<- core.State
	// done is closed when events are no longer read.
	done <-chan struct{}

	nameNode *nameNode
	peers    map[string]*peer
	journal  *journal
	keeper   *keeper
	requests requests

	// None of these is on the path of a failover.
	zookeeper  *znodes.Shared
	history    *history.Log
	surveyor   *status.Surveyor
	rehearsals *rehearsals
	drills     *drill.Drills
	monitoring *monitoring
}

func (c *controller) post(event core.Event) {
	select {
	case c.events <- event:
	case <-c.done:
	}
}

// serve runs the controller until ctx ends.
func serve(ctx context.Context, config *hdfsconf.Controller, own settings, log *zap.Logger) error {
	identity, err := login.Open(ctx, config.Local.Config, log)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	c := &controller{
		config: config, log: log, started: time.Now(), login: identity, client: identity.IPCClient(),
		events: make(chan core.Event, 64), inspections: make(chan chan<- core.State), done: ctx.Done(),
	}
	c.client.ConnectTimeout, c.client.MaxFrameBytes, c.client.Dial = config.Failover.ConnectTimeout, 4<<20, c.dialer.DialContext
	identity.Warm(login.PeersOf(config.Nameservice)...)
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

	c.zookeeper = znodes.NewShared(config.ZooKeeper, log)
	defer c.zookeeper.Close()
	c.history = history.NewLog(c.zookeeper, own.historySize, log)
	c.surveyor = status.NewSurveyor(status.Options{Nameservice: config.Nameservice, ZooKeeper: config.ZooKeeper, Login: identity})
	defer c.surveyor.Close()
	c.rehearsals = &rehearsals{c: c, life: ctx}
	if c.drills, err = newDrills(c, own.drills); err != nil {
		return err
	}
	if c.monitoring, err = newMonitoring(ctx, c, own); err != nil {
		return err
	}

	server := ipc.NewServer(identity.IPCServer(ipc.ServerOptions{Logger: log, MaxFrameBytes: 64 << 10, MaxConnections: 128}))
	ha.RegisterZKFC(server, c)
	operators := control.Server{IPC: server, Admit: c.admit}
	c.serveOperators(operators)
	c.surveyor.Serve(operators)
	c.drills.Serve(operators)
	// The port is given up only after the last action, so that a successor never overlaps us.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return server.Serve(serving, listener) })
	group.Go(func() error { c.keeper.run(ctx); return nil })
	group.Go(func() error { c.rehearsals.run(ctx, own.rehearseEvery); return nil })
	group.Go(func() error { c.monitoring.run(ctx); return nil })
	// The history stops last, so that it takes in what the others say as they stop.
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { c.history.Run(recording); return nil })
	group.Go(func() error { defer stopRecording(); c.drills.Run(ctx); <-serving.Done(); return nil })
	daemon.Ready(ctx, log, func(ctx context.Context) error { _, err := c.state(ctx); return err })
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
		case reply := <-c.inspections:
			reply <- decisions.State()
			continue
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
