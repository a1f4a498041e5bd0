package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/zkfc/control"
	"understudy/zkfc/znodes"
)

const (
	// rollCallTimeout is how long a controller has to say that it is there.
	rollCallTimeout = 1500 * time.Millisecond
	// exitIncomplete is a command that did, or found out, only part of what was asked.
	exitIncomplete = 3
)

// election describes the nameservice's controllers and their ZooKeeper.
func (s *session) election() (*hdfsconf.Controller, error) {
	config, err := s.conf.Controller(s.nameservice, s.nameNodes[0])
	if err != nil {
		return nil, badConfig(err)
	}
	if !config.Local.AutomaticFailover {
		return nil, failf("Automatic failover is off for %s (%s), so it has no controllers.", s.nameservice, hdfsconf.KeyAutomaticFailover)
	}
	return config, nil
}

// answer is one controller's reply.
type answer[Reply any] struct {
	nameNode   string
	controller *ha.ZKFCClient
	reply      Reply
	err        error
}

func (a answer[Reply]) failure() error {
	if control.IsUnsupported(a.err) {
		return fmt.Errorf("%s's controller is Hadoop's, or an earlier Understudy", a.nameNode)
	}
	return fmt.Errorf("%s's controller: %w", a.nameNode, a.err)
}

// askAll calls every controller at once. The channel gives one answer for each NameNode, as they come.
func askAll[Request, Reply any](ctx context.Context, s *session, ns *hdfsconf.Nameservice, timeout time.Duration,
	method control.Method[Request, Reply], request Request,
) <-chan answer[Reply] {
	answers := make(chan answer[Reply], len(ns.NameNodes))
	for _, nn := range ns.NameNodes {
		a := answer[Reply]{nameNode: nn.ID, controller: ha.NewZKFCClient(nn.ZKFC.String(), s.client)}
		context.AfterFunc(ctx, a.controller.Close)
		go func() {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			a.reply, a.err = method.Call(ctx, a.controller, request)
			answers <- a
		}()
	}
	return answers
}

// rollCall is how each controller answered.
type rollCall []answer[control.Report]

func isConnected(a answer[control.Report]) bool { return a.err == nil && a.reply.Connected }

func (s *session) callRoll(ctx context.Context, ns *hdfsconf.Nameservice) (roll rollCall) {
	answers := askAll(ctx, s, ns, rollCallTimeout, control.GetReport, control.None{})
	for range ns.NameNodes {
		roll = append(roll, <-answers)
	}
	return roll
}

// errNoController is matched when no controller has either taken our call or turned us away.
var errNoController = errors.New("none of Understudy's controllers answers")

// agent returns a controller to act for us. It knows who we are, records what
// we do, and may have rights in ZooKeeper that we lack.
func (roll rollCall) agent() (*ha.ZKFCClient, error) {
	var failures []error
	reached := false
	for _, a := range roll {
		switch {
		case a.err != nil:
			reached = reached || ipc.IsDenied(a.err) || ipc.IsClass(a.err, ipc.ClassAccessControl)
			failures = append(failures, a.failure())
		case a.reply.Connected:
			return a.controller, nil
		default:
			reached = true
			failures = append(failures, fmt.Errorf("%s's controller cannot reach ZooKeeper", a.nameNode))
		}
	}
	if !reached {
		return nil, fmt.Errorf("%w:\n%w", errNoController, errors.Join(failures...))
	}
	return nil, errors.Join(failures...)
}

// inZooKeeper does work there directly, for when no controller can.
func inZooKeeper[T any](ctx context.Context, config *hdfsconf.Controller, work func(*znodes.Session) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, config.ZooKeeper.SessionTimeout)
	defer cancel()
	zookeeper := znodes.NewShared(config.ZooKeeper, zap.NewNop())
	defer zookeeper.Close()
	return znodes.With(ctx, zookeeper, work)
}
