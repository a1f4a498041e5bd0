package zkfc

import (
	"context"
	"fmt"
	"math"
	"strings"

	"understudy/internal/ipc"
	"understudy/internal/plain"
	"understudy/internal/qjournalpb"
	"understudy/zkfc/core"
)

// journal asks the JournalNodes read-only questions. Raising an epoch is the NameNode's business alone.
type journal struct {
	id          *qjournalpb.JournalId
	nameservice *string
	nodes       []*ipc.Client
}

func newJournal(c *controller) *journal {
	edits := c.config.Local.SharedEdits
	j := &journal{id: &qjournalpb.JournalId{Identifier: &edits.JournalID}, nameservice: &c.config.Nameservice.ID}
	for _, address := range edits.JournalNodes {
		j.nodes = append(j.nodes, ipc.NewClient(address.String(), qjournalpb.Protocol, c.client))
	}
	return j
}

func (j *journal) check(ctx context.Context) core.Result {
	return j.majority(ctx, func(ctx context.Context, node *ipc.Client) (int64, error) {
		reply, err := qjournalpb.IsFormatted.Call(ctx, node, &qjournalpb.JournalRef{Jid: j.id, Nameservice: j.nameservice})
		if err == nil && !reply.GetFormatted() {
			err = fmt.Errorf("%s is not formatted", node.Addr())
		}
		return 0, err
	})
}

// read asks for a manifest of nothing, which still carries the committed
// transaction, and spares a Java JournalNode the scan of its open segment.
func (j *journal) read(ctx context.Context) core.Result {
	return j.majority(ctx, func(ctx context.Context, node *ipc.Client) (int64, error) {
		reply, err := qjournalpb.GetEditLogManifest.Call(ctx, node, &qjournalpb.GetEditLogManifestRequest{
			Jid: j.id, Nameservice: j.nameservice, SinceTxid: new(uint64(math.MaxInt64)), InProgressOk: new(false),
		})
		return int64(reply.GetManifest().GetCommittedTxid()), err
	})
}

// majority asks every node, and returns the greatest of the first majority of answers.
func (j *journal) majority(ctx context.Context, ask func(context.Context, *ipc.Client) (int64, error)) core.Result {
	type answer struct {
		txID int64
		err  error
	}
	answers := make(chan answer, len(j.nodes))
	for _, node := range j.nodes {
		go func() {
			// Stragglers finish in their own time, so that their connections stay useful.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), core.JournalTimeout)
			defer cancel()
			txID, err := askTwice(ctx, node, ask)
			answers <- answer{txID, err}
		}()
	}
	var result core.Result
	var failures []string
	for needed := len(j.nodes)/2 + 1; needed > 0; {
		select {
		case <-ctx.Done():
			return resultOf(ctx.Err())
		case a := <-answers:
			if a.err == nil {
				needed--
				result.TxID = max(result.TxID, a.txID)
			} else if failures = append(failures, a.err.Error()); 2*len(failures) >= len(j.nodes) {
				return core.Result{Outcome: core.Failed, Detail: plain.Line(strings.Join(failures, "; "))}
			}
		}
	}
	return result
}

// askTwice tries again on a new connection: the kept one may be to a host that has since restarted.
func askTwice(ctx context.Context, node *ipc.Client, ask func(context.Context, *ipc.Client) (int64, error)) (int64, error) {
	txID, err := ask(ctx, node)
	if resultOf(err).Outcome != core.Unknown {
		return txID, err
	}
	node.Disconnect()
	return ask(ctx, node)
}
