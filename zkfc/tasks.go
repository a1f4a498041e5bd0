package zkfc

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/plain"
	"understudy/zkfc/core"
)

// perform does one task, until it ends or ctx does.
func (c *controller) perform(ctx context.Context, task core.Task) core.Result {
	switch t := task.(type) {
	case core.CheckHealth:
		return c.nameNode.checkHealth(ctx, t.WithTxID)
	case core.Promote:
		return resultOf(c.nameNode.promote(ctx, t))
	case core.Demote:
		return resultOf(c.nameNode.service.TransitionToStandby(ctx, ha.ByZKFC))
	case core.Kill:
		return resultOf(c.nameNode.process.kill(t.Process))
	case core.Probe:
		return c.peers[t.NameNode].probe(ctx, t.WithTxID)
	case core.Fence:
		return c.fence(ctx, t)
	case core.CheckJournal:
		return c.journal.check(ctx)
	case core.ReadJournal:
		return c.journal.read(ctx)
	case core.Knock:
		conn, err := c.dialer.DialContext(ctx, "tcp", t.Address)
		if err == nil {
			_ = conn.Close()
		}
		return resultOf(err)

	// These two dial afresh: an old connection may lead nowhere, and say so only minutes later.
	case core.StepDown:
		client := ha.NewServiceClient(t.Address, c.client)
		defer client.Close()
		return resultOf(client.TransitionToStandby(ctx, ha.ByZKFC))
	case core.AskToCede:
		client := ha.NewZKFCClient(c.peers[t.NameNode].ZKFC.String(), c.client)
		defer client.Close()
		return resultOf(client.CedeActive(ctx, t.For))
	}
	panic(fmt.Sprintf("zkfc: unknown task %T", task))
}

func resultOf(err error) core.Result {
	if err == nil {
		return core.Result{}
	}
	result := core.Result{Outcome: core.NotSent, Detail: plain.Line(err.Error())}
	_, remote := errors.AsType[*ipc.RemoteError](err)
	switch {
	case ipc.IsClass(err, ha.ClassHealthCheckFailed):
		result.Outcome = core.Sick
	case remote:
		result.Outcome = core.Failed
	case errors.Is(err, ipc.ErrOutcomeUnknown):
		result.Outcome = core.Unknown
	case errors.Is(err, syscall.ECONNREFUSED):
		result.Outcome = core.Refused
	}
	return result
}

// txIDTimeout keeps a busy RPC queue from making a NameNode look silent.
const txIDTimeout = 200 * time.Millisecond

// withTxID adds a standby's transaction id to result, if it comes promptly.
func withTxID(ctx context.Context, result core.Result, client *ha.NamenodeClient) core.Result {
	if result.Outcome == core.OK && result.Status.State == ha.Standby {
		ctx, cancel := context.WithTimeout(ctx, txIDTimeout)
		defer cancel()
		result.TxID, _ = client.TransactionID(ctx)
	}
	return result
}
