package zkfc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/zkfc/core"
)

// nameNode is the local NameNode.
type nameNode struct {
	c               *controller
	health, service *ha.ServiceClient
	transactions    *ha.NamenodeClient
	process         *process

	mu sync.Mutex
	// link ends with the connection that gave the last answer, which came from owner.
	link  <-chan struct{}
	owner core.ProcessID
}

func newNameNode(ctx context.Context, c *controller) *nameNode {
	local := c.config.Local
	nn := &nameNode{
		c:            c,
		service:      ha.NewServiceClient(local.Service.String(), c.client),
		transactions: ha.NewNamenodeClient(local.Service.String(), c.client),
		process:      &process{c: c, ctx: ctx},
	}
	nn.health = nn.service
	if local.Health() != local.Service {
		nn.health = ha.NewServiceClient(local.Health().String(), c.client)
	}
	return nn
}

func (nn *nameNode) checkHealth(ctx context.Context, txID bool) core.Result {
	status, err := nn.health.Status(ctx)
	link := nn.health.Disconnected()
	if err == nil {
		err = nn.health.MonitorHealth(ctx)
	}
	result := resultOf(err)
	if ipc.IsDenied(err) {
		result.Outcome = core.Denied
	}
	if result.Outcome != core.OK && result.Outcome != core.Sick {
		return result
	}
	result.Status, result.Process = status, nn.identify(ctx, link)
	if txID {
		return withTxID(ctx, result, nn.transactions)
	}
	return result
}

// identify returns the process behind a connection, and watches both for their end.
func (nn *nameNode) identify(ctx context.Context, link <-chan struct{}) core.ProcessID {
	nn.mu.Lock()
	defer nn.mu.Unlock()
	if link != nn.link {
		// The answer is kept, so it must not depend on this check being abandoned.
		nn.link, nn.owner = link, nn.process.find(context.WithoutCancel(ctx))
		go func() {
			select {
			case <-link:
				nn.c.post(core.LinkClosed{})
			case <-nn.c.done:
			}
		}()
	}
	return nn.owner
}

func (nn *nameNode) promote(ctx context.Context, t core.Promote) error {
	if err := nn.service.Connect(ctx); err != nil {
		return err
	}
	// Once connected to a live owner of the port, we cannot reach its successor by mistake.
	if t.Process != 0 && !nn.process.alive(t.Process) {
		return errors.New("the NameNode has just exited")
	}
	if time.Now().After(t.NotAfter) {
		return errors.New("this controller was delayed, and may no longer hold the lock")
	}
	return nn.service.TransitionToActive(ctx, ha.ByZKFC)
}

// dumpStacks logs the NameNode's threads, which say why it was slow.
func (nn *nameNode) dumpStacks(ctx context.Context) {
	const maxBytes = 2 << 20
	scheme, address, timeout := "https", nn.c.config.Local.HTTPS, nn.c.config.Health.StacksTimeout
	if address.IsZero() {
		scheme, address = "http", nn.c.config.Local.HTTP
	}
	if address.IsZero() || timeout == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stacks, err := func() ([]byte, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+address.String()+"/stacks", nil)
		if err != nil {
			return nil, err
		}
		client, err := nn.c.login.HTTPClient()
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("%s: %s", request.URL, response.Status)
		}
		return io.ReadAll(io.LimitReader(response.Body, maxBytes))
	}()
	if err != nil {
		nn.c.log.Warn("no thread dump from the NameNode", zap.Error(err))
		return
	}
	nn.c.log.Info("the NameNode's threads", zap.ByteString("stacks", stacks))
}
