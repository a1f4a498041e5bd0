package zkfc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"understudy/internal/daemon"
	"understudy/internal/plain"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/znodes"
)

const (
	// historyTimeout leaves the caller time to use what we remember, if ZooKeeper is silent.
	historyTimeout = 1500 * time.Millisecond
	orderTimeout   = 5 * time.Second
)

// serveOperators answers haadmin's calls.
func (c *controller) serveOperators(server control.Server) {
	control.Handle(server, control.GetReport, func(ctx context.Context, _ string, _ control.None) (control.Report, error) {
		return c.report(ctx)
	})
	control.Handle(server, control.Rehearse, func(ctx context.Context, _ string, _ control.None) (control.Report, error) {
		return c.rehearse(ctx)
	})
	control.Handle(server, control.GetHistory, func(ctx context.Context, _ string, r control.HistoryRequest) (history.Listing, error) {
		ctx, cancel := context.WithTimeout(ctx, historyTimeout)
		defer cancel()
		return c.history.Read(ctx, r.Last), nil
	})
	control.Handle(server, control.Maintain, c.maintain)
	control.Handle(server, control.ConfirmFenced, c.confirmFenced)
}

// state asks the decision loop for its account, so an answer also shows that it runs.
func (c *controller) state(ctx context.Context) (core.State, error) {
	reply := make(chan core.State, 1)
	select {
	case c.inspections <- reply:
		return <-reply, nil
	case <-c.done:
		return core.State{}, errors.New("the controller is stopping")
	case <-ctx.Done():
		return core.State{}, ctx.Err()
	}
}

func (c *controller) report(ctx context.Context) (control.Report, error) {
	state, err := c.state(ctx)
	if err != nil {
		return control.Report{}, err
	}
	report := control.Report{
		NameNode: c.config.Local.ID, Version: daemon.Version, Started: c.started, State: state,
		NameNodePID: c.nameNode.process.pid(state.Process), Drills: c.drills.Describe(),
	}
	c.rehearsals.describe(&report)
	return report, nil
}

func (c *controller) rehearse(ctx context.Context) (control.Report, error) {
	c.rehearsals.now(ctx)
	return c.report(ctx)
}

func (c *controller) maintain(ctx context.Context, caller string, r control.MaintainRequest) (control.MaintainReply, error) {
	if err := r.Validate(c.config.Nameservice); err != nil {
		return control.MaintainReply{}, err
	}
	now := time.Now().UTC()
	hold := core.Hold{NameNode: r.NameNode, Reason: plain.Line(strings.TrimSpace(r.Reason)), By: caller, Since: now, Until: now.Add(r.For)}
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	return znodes.With(ctx, c.zookeeper, func(s *znodes.Session) (control.MaintainReply, error) {
		before, after, err := s.PutHold(hold)
		if err != nil {
			return control.MaintainReply{}, err
		}
		reply := control.MaintainReply{Holds: append([]core.Hold{}, after...), Changed: r.For > 0 || len(after) < len(before)}
		entry := history.Entry{Kind: history.Held, NameNode: r.NameNode, Cause: core.Maintenance, Evidence: hold.Reason, Actor: caller, Summary: hold.String()}
		if r.For == 0 {
			entry.Kind, entry.Summary = history.Unheld, "automatic failover is no longer paused"
			if r.NameNode != "" {
				entry.Summary = r.NameNode + " may be chosen again"
			}
		}
		if reply.Changed {
			c.note(entry)
		}
		return reply, nil
	})
}

func (c *controller) confirmFenced(ctx context.Context, caller string, r control.ConfirmFencedRequest) (control.None, error) {
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	return znodes.With(ctx, c.zookeeper, func(s *znodes.Session) (control.None, error) {
		at := time.Now() // ahead of the promotion that it allows
		err := s.ConfirmFenced(r.NameNode, caller)
		if err == nil {
			c.note(history.Entry{
				At: at, Kind: history.Confirmed, NameNode: r.NameNode, Cause: core.ConfirmedByOp, Actor: caller,
				Summary: fmt.Sprintf("an operator confirmed that %s is fenced", r.NameNode),
			})
		}
		return control.None{}, err
	})
}
