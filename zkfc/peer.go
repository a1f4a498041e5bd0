package zkfc

import (
	"context"
	"net"
	"slices"
	"strconv"

	"go.uber.org/zap"

	"understudy/fencing"
	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/plain"
	"understudy/zkfc/core"
)

// peer is another NameNode of the nameservice.
type peer struct {
	*hdfsconf.NameNode
	service      *ha.ServiceClient
	transactions *ha.NamenodeClient
	methods      fencing.Methods
}

// newPeers fails unless every NameNode can be fenced: ours too, which the others must do.
func newPeers(c *controller) (map[string]*peer, error) {
	peers := map[string]*peer{}
	for _, nn := range c.config.Nameservice.NameNodes {
		methods, err := fencing.New(nn, c.fencing)
		if err != nil {
			return nil, err
		}
		if nn == c.config.Local {
			c.methods = methods
			continue
		}
		for _, err := range methods.Check() {
			c.log.Warn("a method for fencing "+nn.ID+" will fail", zap.Error(err))
		}
		if !slices.ContainsFunc(methods, func(m *fencing.Method) bool { return m.SSHAddress() == "" }) {
			c.log.Warn("sshfence is the only way to fence " + nn.ID + ", so if its host is lost there will be no failover until an operator runs `haadmin -confirmFenced " +
				nn.ID + "`. With JournalNodes, adding shell(/bin/true) to " + hdfsconf.KeyFencingMethods + " is safe for writes")
		}
		peers[nn.ID] = &peer{
			NameNode: nn, methods: methods,
			service:      ha.NewServiceClient(nn.Service.String(), c.client),
			transactions: ha.NewNamenodeClient(nn.Service.String(), c.client),
		}
	}
	return peers, nil
}

func (p *peer) describe() core.Peer {
	return core.Peer{NameNode: p.ID, Address: p.Service.String(), Controller: p.ZKFC.String(), Methods: describeMethods(p.methods)}
}

func describeMethods(methods fencing.Methods) (described []core.Method) {
	for _, method := range methods {
		described = append(described, core.Method{Name: method.String(), SSHAddress: method.SSHAddress()})
	}
	return described
}

func (p *peer) probe(ctx context.Context, txID bool) core.Result {
	status, err := p.service.Status(ctx)
	if err != nil && ctx.Err() != nil {
		// The next probe must not queue behind this one on a connection that may be dead.
		p.service.Disconnect()
		p.transactions.Disconnect()
	}
	result := resultOf(err)
	result.Status = status
	if txID {
		return withTxID(ctx, result, p.transactions)
	}
	return result
}

func (c *controller) fence(ctx context.Context, t core.Fence) core.Result {
	victim, methods := *c.config.Local, c.methods
	if p := c.peers[t.NameNode]; p != nil {
		victim, methods = *p.NameNode, p.methods
	}
	if t.MovedFrom != "" {
		host, port, err := net.SplitHostPort(t.MovedFrom)
		if err != nil {
			return resultOf(err)
		}
		victim.ID, victim.Service.Host = t.NameNode, host
		victim.Service.Port, _ = strconv.Atoi(port)
		if methods, err = fencing.New(&victim, c.fencing); err != nil {
			return resultOf(err)
		}
	}
	attempt := methods[t.Method].Fence(ctx)
	if attempt.Err != nil {
		return core.Result{Outcome: core.Failed, Detail: plain.Line(attempt.Err.Error())}
	}
	return core.Result{Detail: plain.Line(attempt.Evidence)}
}
