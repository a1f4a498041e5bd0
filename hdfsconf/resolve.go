package hdfsconf

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"understudy/internal/hostname"
)

// lookupTimeout bounds these lookups, which only serve to word things as Hadoop does.
const lookupTimeout = 2 * time.Second

// IPs looks up the host's addresses. Those of IPv4 come in their 4-byte form.
func (a Address) IPs(ctx context.Context) ([]netip.Addr, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", a.Host)
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	return ips, err
}

// IP returns the address that a JVM would choose for the host, or the zero Addr.
func (a Address) IP(ctx context.Context) netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, _ := a.IPs(ctx)
	if len(ips) == 0 {
		return netip.Addr{}
	}
	return ips[max(0, slices.IndexFunc(ips, netip.Addr.Is4))]
}

// HostName returns a name as it is, and for an IP address the name that it
// resolves to and back from, if there is one.
func (a Address) HostName(ctx context.Context) string {
	if _, err := netip.ParseAddr(a.Host); err != nil {
		return a.Host
	}
	return hostname.Canonical(ctx, a.Host)
}

// CanonicalName returns the name that the host's address resolves to and back
// from, as Kerberos names a server, or else the host as given. A wildcard
// stands for this machine.
func (a Address) CanonicalName(ctx context.Context) string {
	if a.IsZero() || a.IsWildcard() {
		a.Host, _ = os.Hostname()
	}
	return hostname.Canonical(ctx, a.Host)
}

// JavaString writes the address as Java does: host/ip:port. It makes no reverse
// lookup, which could hold up a failover.
func (a Address) JavaString(ctx context.Context) string {
	ip := "<unresolved>"
	if resolved := a.IP(ctx); resolved.IsValid() {
		ip = resolved.String()
	}
	return a.Host + "/" + net.JoinHostPort(ip, strconv.Itoa(a.Port))
}
