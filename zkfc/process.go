package zkfc

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/proc"
	"understudy/zkfc/core"
	"understudy/zkfc/drill"
)

// stopPoll is how often we look for a stop, which the kernel announces only to a parent.
const stopPoll = 250 * time.Millisecond

// process is the kernel's evidence about the local NameNode.
type process struct {
	c   *controller
	ctx context.Context // the controller's life

	mu      sync.Mutex
	id      core.ProcessID // counts the processes found
	current *proc.Process  // nil once it is dead
}

// find returns the NameNode that owns the health port, or zero if we cannot see it.
func (p *process) find(ctx context.Context) core.ProcessID {
	p.mu.Lock()
	id := p.id
	p.mu.Unlock()
	if p.alive(id) {
		return id
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	found, err := findNameNode(ctx, p.c.config.Local.Health())
	if err != nil {
		p.c.log.Warn("cannot see the NameNode's process, so its death will be noticed only when its sockets close, and will leave no certificate", zap.Error(err))
		return 0
	}
	p.c.log.Info("watching the NameNode's process", zap.Int("pid", found.PID))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.id++
	p.current = found
	go p.watch(p.id, found)
	return p.id
}

func findNameNode(ctx context.Context, address hdfsconf.Address) (*proc.Process, error) {
	// Otherwise a wildcard listener here could be taken for a NameNode that runs elsewhere.
	if local, err := hdfsconf.IsLocalHost(ctx, address.Host); err != nil || !local {
		return nil, errors.Join(fmt.Errorf("%s is not an address of this host", address.Host), err)
	}
	ips, err := address.IPs(ctx)
	if err != nil {
		return nil, err
	}
	var addresses []netip.AddrPort
	for _, ip := range ips {
		addresses = append(addresses, netip.AddrPortFrom(ip, uint16(address.Port)))
	}
	found, err := proc.FindListener(addresses...)
	if err != nil {
		return nil, err
	}
	// The death of a proxy in front of the NameNode would prove nothing.
	if args, err := found.CommandLine(); err != nil || !slices.Contains(args, drill.NameNodeClass) {
		found.Close()
		return nil, errors.Join(fmt.Errorf("process %d owns %v, but is not a NameNode", found.PID, address), err)
	}
	return found, nil
}

func (p *process) watch(id core.ProcessID, watched *proc.Process) {
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.current == watched {
			p.current = nil
		}
		watched.Close()
	}()
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	died := make(chan error, 1)
	go func() { died <- watched.WaitDead(ctx) }()
	poll := time.NewTicker(stopPoll)
	defer poll.Stop()

	for last := core.Running; last != core.Dead; {
		select {
		case <-died:
		case <-poll.C:
		}
		if ctx.Err() != nil {
			return
		}
		state, err := watched.State()
		if err != nil {
			continue
		}
		now := core.Running
		if state.Dead() {
			now = core.Dead
		} else if state == proc.Stopped {
			now = core.Stopped
		}
		if now != last {
			p.c.post(core.ProcessChanged{Process: id, State: now, Detail: fmt.Sprintf("the kernel shows process %d %v", watched.PID, state)})
			last = now
		}
	}
}

// with calls use on the process with this id, unless it is known to be dead.
func (p *process) with(id core.ProcessID, use func(*proc.Process)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id == p.id && p.current != nil {
		use(p.current)
	}
}

func (p *process) alive(id core.ProcessID) (alive bool) {
	p.with(id, func(current *proc.Process) {
		state, err := current.State()
		alive = err == nil && !state.Dead()
	})
	return alive
}

func (p *process) pid(id core.ProcessID) (pid int) {
	p.with(id, func(current *proc.Process) { pid = current.PID })
	return pid
}

func (p *process) kill(id core.ProcessID) (err error) {
	p.with(id, func(current *proc.Process) { err = current.Kill() })
	return err
}
