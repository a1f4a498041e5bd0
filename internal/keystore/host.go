package keystore

import (
	"context"
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"understudy/internal/hostname"
)

// A HostCheck says why a trusted certificate is not one for host, which is a name or an IP address.
type HostCheck func(host string, cert *x509.Certificate) error

// MatchHost is Java's rule for HTTPS. An address must be among the alternative names. So must a name, unless the
// certificate has no DNS names: then its common name counts.
func MatchHost(host string, cert *x509.Certificate) error {
	names := cert.DNSNames
	if len(names) == 0 {
		names = []string{cert.Subject.CommonName}
	}
	if ip := net.ParseIP(host); ip != nil {
		if slices.ContainsFunc(cert.IPAddresses, ip.Equal) {
			return nil
		}
	} else if matchAny(names, host, false) {
		return nil
	}
	return mismatch(host, cert)
}

// HadoopHostCheck returns the check that a value of hadoop.ssl.hostname.verifier names. Each is a second chance for
// a certificate that MatchHost refuses, and counts the common name even beside alternative names.
func HadoopHostCheck(verifier string) (HostCheck, error) {
	verifier = strings.ToUpper(strings.TrimSpace(verifier))
	if !slices.Contains([]string{"DEFAULT", "DEFAULT_AND_LOCALHOST", "STRICT", "STRICT_IE6", "ALLOW_ALL"}, verifier) {
		return nil, fmt.Errorf("%q is not one of DEFAULT, DEFAULT_AND_LOCALHOST, STRICT, STRICT_IE6 and ALLOW_ALL", verifier)
	}
	return func(host string, cert *x509.Certificate) error {
		names := append([]string{cert.Subject.CommonName}, cert.DNSNames...)
		if verifier == "STRICT_IE6" {
			names = append(names, commonNames(cert)...)
		}
		local := slices.Contains([]string{"localhost", "localhost.localdomain", "127.0.0.1", "::1"}, strings.ToLower(host))
		if verifier == "ALLOW_ALL" || verifier == "DEFAULT_AND_LOCALHOST" && local ||
			matchAny(names, host, strings.HasPrefix(verifier, "DEFAULT")) {
			return nil
		}
		return MatchHost(host, cert)
	}, nil
}

// ZooKeeperHostCheck accepts a certificate for the host as given or, for a name, one of its addresses. With reverse,
// an address also goes by the names that DNS gives it, if they resolve back to it.
func ZooKeeperHostCheck(reverse bool) HostCheck {
	return func(host string, cert *x509.Certificate) error {
		matches := func(name string) bool {
			if len(cert.DNSNames)+len(cert.IPAddresses) == 0 {
				return matchAny([]string{cert.Subject.CommonName}, name, false)
			}
			return cert.VerifyHostname(name) == nil || matchAny(cert.DNSNames, name, false)
		}
		if matches(host) {
			return nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		// A failed look-up leaves no other name, and the error below lists those that were tried.
		var others []string
		if ip := net.ParseIP(host); ip == nil {
			others, _ = net.DefaultResolver.LookupHost(ctx, host)
		} else if reverse {
			others = hostname.Names(ctx, ip)
		}
		if slices.ContainsFunc(others, matches) {
			return nil
		}
		return mismatch(strings.Join(append([]string{host}, others...), " or "), cert)
	}
}

// matchAny lets one star in a pattern's first label stand for part or all of a label, or with deep for several. No
// star matches an address.
func matchAny(patterns []string, host string, deep bool) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return host != "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		before, after, wild := strings.Cut(strings.ToLower(pattern), "*")
		if !wild {
			return before == host
		}
		rest, starts := strings.CutPrefix(host, before)
		middle, ends := strings.CutSuffix(rest, after)
		return starts && ends && net.ParseIP(host) == nil && !strings.Contains(before, ".") && strings.Contains(after, ".") &&
			(!strings.Contains(middle, ".") || deep && strings.HasPrefix(pattern, "*."))
	})
}

func commonNames(cert *x509.Certificate) (names []string) {
	for _, attribute := range cert.Subject.Names {
		if name, ok := attribute.Value.(string); ok && attribute.Type.Equal(asn1.ObjectIdentifier{2, 5, 4, 3}) {
			names = append(names, name)
		}
	}
	return names
}

func mismatch(host string, cert *x509.Certificate) error {
	names := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	if len(names) == 0 {
		names = []string{cert.Subject.CommonName}
	}
	return fmt.Errorf("it is for %q, not for %s", names, host)
}
