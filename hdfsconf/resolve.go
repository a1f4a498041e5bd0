package hdfsconf

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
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
	host := a.Host
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return host
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	names, _ := net.DefaultResolver.LookupAddr(ctx, host)
	if len(names) == 0 {
		return host
	}
	name := strings.TrimSuffix(names[0], ".")
	if back, _ := (Address{Host: name}).IPs(ctx); !slices.Contains(back, ip) {
		return host
	}
	return name
}

// CanonicalName returns the name that the host's address resolves to and back
// from, as Kerberos names a server, or else the host as given. A wildcard
// stands for this machine.
func (a Address) CanonicalName(ctx context.Context) string {
	if a.IsZero() || a.IsWildcard() {
		a.Host, _ = os.Hostname()
	}
	if ip := a.IP(ctx); ip.IsValid() {
		if name := (Address{Host: ip.String()}).HostName(ctx); name != ip.String() {
			return name
		}
	}
	return a.Host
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
