package login

import (
	"context"
	"errors"
	"slices"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/pause"
	"understudy/internal/qjournalpb"
)

// Peer is a server that we may have to call.
type Peer struct {
	Protocol string
	Address  hdfsconf.Address
}

// PeersOf returns the NameNodes, controllers and JournalNodes of a nameservice.
func PeersOf(ns *hdfsconf.Nameservice) []Peer {
	var peers []Peer
	add := func(protocol string, address hdfsconf.Address) {
		if peer := (Peer{protocol, address}); !slices.Contains(peers, peer) {
			peers = append(peers, peer)
		}
	}
	for _, nn := range ns.NameNodes {
		add(ha.ServiceProtocol, nn.Service)
		add(ha.ServiceProtocol, nn.Health())
		if nn.AutomaticFailover {
			add(ha.ZKFCProtocol, nn.ZKFC)
		}
		for _, jn := range nn.SharedEdits.JournalNodes {
			add(qjournalpb.Protocol, jn)
		}
	}
	return peers
}

const (
	askInterval = 2 * time.Second
	askTimeout  = 10 * time.Second
)

// Warm keeps tickets for the peers fresh, so that calling them needs no KDC.
// It returns at once.
func (l *Login) Warm(peers ...Peer) {
	if l.server == nil {
		return
	}
	for _, peer := range peers {
		go l.warm(peer)
	}
}

// warm asks the peer for its principal, which a pattern or DNS may decide, until it is up.
func (l *Login) warm(peer Peer) {
	for {
		if principal := l.principalOf(peer); principal != "" {
			l.credentials.KeepFresh(principal)
			return
		}
		if !pause.For(l.life, askInterval) {
			return
		}
	}
}

var errAsked = errors.New("only the name was wanted")

func (l *Login) principalOf(peer Peer) (principal string) {
	ctx, cancel := context.WithTimeout(l.life, askTimeout)
	defer cancel()
	_ = ipc.Probe(ctx, peer.Address.String(), peer.Protocol, ipc.ClientOptions{Kerberos: &ipc.ClientKerberos{
		Trust: func(ctx context.Context, claim ipc.Claim) (string, error) {
			principal, _ = l.servers.trust(ctx, claim)
			return "", errAsked
		},
	}})
	return principal
}
