package hdfsconf

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// LocalNameNode finds the ids of the NameNode on this host: dfs.nameservice.id
// and dfs.ha.namenode.id where set, and otherwise the one NameNode whose
// rpc-address resolves to this host.
func (c *Config) LocalNameNode(ctx context.Context) (nameservice, id string, err error) {
	return c.localNameNode(func(host string) (bool, error) { return IsLocalHost(ctx, host) })
}

func (c *Config) localNameNode(isLocal func(host string) (bool, error)) (nameservice, id string, err error) {
	r := c.Reader()
	nameservice, id = r.String(KeyNameserviceID), r.String(KeyNameNodeID)
	nameservices := r.ids(KeyNameservices)
	if nameservice != "" {
		nameservices = []string{nameservice}
	}
	if len(nameservices) == 0 {
		r.noNameservices()
	}
	if err := r.Err(); err != nil {
		return "", "", err
	}
	if len(nameservices) == 1 && id != "" {
		return nameservices[0], id, nil
	}

	type candidate struct {
		nameservice, id, host string
		local                 bool
		err                   error
	}
	var candidates []*candidate
	var lookups sync.WaitGroup
	for _, ns := range nameservices {
		for _, nn := range r.ids(suffixed(KeyNameNodes, ns)) {
			if id != "" && nn != id {
				continue
			}
			if rpc := r.Address(suffixed(KeyRPCAddress, ns, nn), defaultRPCPort); !rpc.IsZero() {
				found := &candidate{nameservice: ns, id: nn, host: rpc.Host}
				candidates = append(candidates, found)
				lookups.Go(func() { found.local, found.err = isLocal(found.host) })
			}
		}
	}
	lookups.Wait()
	var matches, others []string
	for _, found := range candidates {
		name := fmt.Sprintf("%s.%s on %s", found.nameservice, found.id, found.host)
		switch {
		case found.local:
			nameservice, id = found.nameservice, found.id
			matches = append(matches, name)
		case found.err != nil:
			others = append(others, name+", which does not resolve")
		default:
			others = append(others, name)
		}
	}
	if len(matches) == 1 {
		return nameservice, id, nil
	}
	keys := KeyNameNodeID
	if len(nameservices) > 1 {
		keys = KeyNameserviceID + " and " + keys
	}
	switch {
	case len(matches) > 1:
		r.Failf(KeyRPCAddress, "several NameNodes are on this host (%s); choose one with %s", strings.Join(matches, "; "), keys)
	case len(others) > 0:
		r.Failf(KeyRPCAddress, "no NameNode is on this host (%s); run on one of theirs, or set %s", strings.Join(others, "; "), keys)
	default:
		r.Failf(KeyNameNodes, "no NameNode of %s has both an id and a %s", strings.Join(nameservices, " or "), KeyRPCAddress)
	}
	return "", "", r.Err()
}

// IsLocalHost reports whether host resolves to one of this machine's
// interfaces, or to any loopback or wildcard address.
func IsLocalHost(ctx context.Context, host string) (bool, error) {
	resolved, err := Address{Host: host}.IPs(ctx)
	if err != nil {
		return false, err
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(resolved, func(ip netip.Addr) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		})
	}), nil
}
