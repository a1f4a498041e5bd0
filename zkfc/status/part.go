package status

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"understudy/hdfsconf"
)

// Kind is a kind of daemon.
type Kind string

const (
	NameNodeKind    Kind = "namenode"
	ControllerKind  Kind = "zkfc"
	JournalNodeKind Kind = "journalnode"
	MemberKind      Kind = "zookeeper"
)

// Part is one daemon. Its Name is a NameNode's id, or else its address.
type Part struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (p Part) String() string { return string(p.Kind) + ":" + p.Name }

// Parts returns all the daemons, each with its address.
func (s *Status) Parts() (parts []Part, addresses []string) {
	add := func(kind Kind, name, address string) {
		parts, addresses = append(parts, Part{kind, name}), append(addresses, address)
	}
	for _, nn := range s.NameNodes {
		add(NameNodeKind, nn.ID, nn.Address)
	}
	for _, c := range s.Controllers {
		add(ControllerKind, c.NameNode, c.Address)
	}
	for _, jn := range s.JournalNodes {
		add(JournalNodeKind, jn.Address, jn.Address)
	}
	for _, m := range s.Ensemble {
		add(MemberKind, m.Address, m.Address)
	}
	return parts, addresses
}

// Select returns the daemons that an operator means by [KIND:]NAME, where NAME
// is a NameNode's id, HOST or HOST:PORT. A name that is both an id and a
// configured host means both: too many parts can only make an answer more careful.
func (s *Status) Select(ctx context.Context, member string) (selected []Part) {
	kind, name := cutKind(member)
	wanted := splitAddress(name)
	parts, addresses := s.Parts()

	// A host may be named in one setting and given by its address in another.
	var aliases []hdfsconf.Address
	for _, address := range addresses {
		a := splitAddress(address)
		short, _, _ := strings.Cut(a.Host, ".")
		if strings.EqualFold(a.Host, wanted.Host) || net.ParseIP(a.Host) == nil && strings.EqualFold(short, wanted.Host) {
			aliases = append(aliases, hdfsconf.Address{Host: a.Host})
		}
	}
	if len(aliases) == 0 && s.NameNode(name) == nil {
		aliases = append(aliases, hdfsconf.Address{Host: wanted.Host})
	}
	wantedIPs := sync.OnceValue(func() (all []netip.Addr) {
		for _, alias := range slices.Compact(aliases) {
			ips, _ := alias.IPs(ctx)
			all = append(all, ips...)
		}
		return all
	})
	onHost := func(a hdfsconf.Address) bool {
		if wanted.Host == "localhost" {
			local, _ := hdfsconf.IsLocalHost(ctx, a.Host)
			return local
		}
		ips, _ := a.IPs(ctx)
		return slices.ContainsFunc(ips, func(ip netip.Addr) bool { return slices.Contains(wantedIPs(), ip) })
	}

	matches := make([]bool, len(parts))
	var unsettled []int
	for i, part := range parts {
		switch a := splitAddress(addresses[i]); {
		case kind != "" && part.Kind != kind:
		case part.Name == name && (kind != "" || part.Kind != ControllerKind):
			matches[i] = true
		case len(aliases) == 0 || wanted.Port != 0 && wanted.Port != a.Port:
		case slices.Contains(aliases, hdfsconf.Address{Host: a.Host}):
			matches[i] = true
		default:
			unsettled = append(unsettled, i)
		}
	}
	var wg sync.WaitGroup
	for _, i := range unsettled {
		wg.Go(func() { matches[i] = onHost(splitAddress(addresses[i])) })
	}
	wg.Wait()
	for i, part := range parts {
		if matches[i] {
			selected = append(selected, part)
		}
	}
	return selected
}

func cutKind(member string) (kind Kind, name string) {
	for _, k := range []Kind{NameNodeKind, ControllerKind, JournalNodeKind, MemberKind} {
		// A host may be called zookeeper, and then a port follows.
		if rest, ok := strings.CutPrefix(member, string(k)+":"); ok && strings.Trim(rest, "0123456789") != "" {
			return k, rest
		}
	}
	return "", member
}

// splitAddress gives port 0 for a host alone.
func splitAddress(text string) hdfsconf.Address {
	host, digits, err := net.SplitHostPort(text)
	if port, bad := strconv.Atoi(digits); err == nil && bad == nil {
		return hdfsconf.Address{Host: host, Port: port}
	}
	return hdfsconf.Address{Host: strings.Trim(text, "[]")}
}
