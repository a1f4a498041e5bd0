// Package hostname finds a host's names as a JVM does, for Kerberos and TLS.
package hostname

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"
)

const lookupTimeout = 2 * time.Second

// Names returns those of an address's names that resolve back to it.
func Names(ctx context.Context, ip net.IP) (confirmed []string) {
	names, _ := net.DefaultResolver.LookupAddr(ctx, ip.String())
	for _, name := range names {
		name = strings.TrimSuffix(name, ".")
		if back, _ := net.DefaultResolver.LookupIP(ctx, "ip", name); slices.ContainsFunc(back, ip.Equal) {
			confirmed = append(confirmed, name)
		}
	}
	return confirmed
}

// Canonical returns the name of host's address, preferring one of IPv4, or else host as given.
func Canonical(ctx context.Context, host string) string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	if len(ips) == 0 {
		return host
	}
	v4 := slices.IndexFunc(ips, func(ip net.IP) bool { return ip.To4() != nil })
	return append(Names(ctx, ips[max(0, v4)]), host)[0]
}
