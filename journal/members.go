package journal

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"understudy/hdfsconf"
	"understudy/journal/catchup"
	"understudy/journal/pace"
	"understudy/journal/peer"
)

const lookupTimeout = 5 * time.Second

// members returns a quorum's addresses as they are now, each once.
func (q Quorum) members(ctx context.Context) ([]hdfsconf.Address, error) {
	var all []hdfsconf.Address
	for _, m := range q.Members {
		hosts := []string{m.Host}
		if q.Resolve {
			ips, err := m.IPs(ctx)
			if err != nil {
				return nil, err
			}
			hosts = nil
			for _, ip := range ips {
				if ip.Is4() {
					hosts = append(hosts, ip.String())
				}
			}
		}
		for _, host := range hosts {
			if a := (hdfsconf.Address{Host: host, Port: m.Port}); !slices.Contains(all, a) {
				all = append(all, a)
			}
		}
	}
	return all, nil
}

// isSelf reports whether member is where this JournalNode listens.
func (c *Config) isSelf(ctx context.Context, member hdfsconf.Address) bool {
	if member.Port != c.RPC.Port {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	own, _ := c.RPC.IPs(ctx)
	if len(own) == 0 || own[0].IsUnspecified() {
		local, _ := hdfsconf.IsLocalHost(ctx, member.Host)
		return local
	}
	theirs, _ := member.IPs(ctx)
	return slices.ContainsFunc(theirs, func(ip netip.Addr) bool { return slices.Contains(own, ip) })
}

// others splits this node off a quorum: self if that is given, else whichever
// members resolve to it. It also returns how many it took for this node.
func (c *Config) others(ctx context.Context, q Quorum, self string) (others []catchup.Member, selves int, err error) {
	members, err := q.members(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("resolving the members of journal %s: %w", q.JournalID, err)
	}
	options := c.peerOptions(q)
	for _, m := range members {
		if m.String() == self || self == "" && c.isSelf(ctx, m) {
			selves++
		} else {
			if c.secure() {
				m.Host = m.HostName(ctx) // which principals and certificates go by
			}
			others = append(others, peer.New(m.String(), options))
		}
	}
	return others, selves, nil
}

func (c *Config) peerOptions(q Quorum) peer.Options {
	return peer.Options{
		JournalID: q.JournalID, Nameservice: q.Nameservice, IPC: c.Credentials.IPCClient(), HTTP: c.Credentials.http,
		Stall: c.SyncTimeout, Limit: pace.New(c.SyncBandwidth),
	}
}
