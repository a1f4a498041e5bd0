package zkfc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ipc"
	"understudy/internal/plain"
	"understudy/zkfc/core"
)

// maxRequests bounds the ZKFCProtocol calls that wait on the core.
const maxRequests = 64

// requests are the calls that the core has yet to answer.
type requests struct {
	mu      sync.Mutex
	last    core.RequestID
	waiting map[core.RequestID]chan string
}

func (r *requests) add() (core.RequestID, <-chan string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) >= maxRequests {
		return 0, nil, fmt.Errorf("%d requests are waiting already", maxRequests)
	}
	if r.waiting == nil {
		r.waiting = map[core.RequestID]chan string{}
	}
	r.last++
	r.waiting[r.last] = make(chan string, 1)
	return r.last, r.waiting[r.last], nil
}

func (r *requests) answer(reply core.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting[reply.Request] <- reply.Err
	delete(r.waiting, reply.Request)
}

// CedeActive implements ha.ZKFC.
func (c *controller) CedeActive(ctx context.Context, d time.Duration) error {
	return c.request(ctx, func(id core.RequestID, caller string) core.Event {
		return core.CedeActive{Request: id, For: d, Caller: caller}
	})
}

// GracefulFailover implements ha.ZKFC.
func (c *controller) GracefulFailover(ctx context.Context) error {
	return c.request(ctx, func(id core.RequestID, caller string) core.Event {
		return core.GracefulFailover{Request: id, Caller: caller}
	})
}

// admit lets in the controller's own user and the cluster's administrators, and names the caller.
func (c *controller) admit(ctx context.Context) (string, error) {
	caller := ipc.CallerOf(ctx)
	host, _, _ := net.SplitHostPort(caller.Addr.String())
	name := plain.Line(fmt.Sprintf("%.200s at %s", cmp.Or(caller.Principal, caller.User), host))
	if caller.User != c.login.User() && !c.config.Administrators.Allows(ctx, caller.User) {
		c.log.Warn("refused a request from " + name)
		return "", ipc.Errorf(ipc.ClassAccessControl, "Disallowed RPC access from %s. Not listed in %s", name, hdfsconf.KeyAdministrators)
	}
	return name, nil
}

func (c *controller) request(ctx context.Context, event func(core.RequestID, string) core.Event) error {
	caller, err := c.admit(ctx)
	if err != nil {
		return err
	}
	id, reply, err := c.requests.add()
	if err != nil {
		return err
	}
	c.post(event(id, caller))
	select {
	case failure := <-reply:
		if failure != "" {
			return errors.New(failure)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
