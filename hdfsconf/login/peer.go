package login

import (
	"slices"

	"understudy/hdfsconf"
	"understudy/internal/ha"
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
