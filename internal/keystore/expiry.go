package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"
)

// Notice is how long before a certificate's end Expiry.Problem speaks up.
const Notice = 30 * 24 * time.Hour

// An Expiry is a certificate whose dates matter, and where it is kept.
type Expiry struct {
	Where       string // such as "in FILE" or "of HOST"
	Certificate *x509.Certificate
}

// Expiries lists this side's certificates and their issuers, the soonest to end first. Of the trust store it has only
// those issuers: a bundle of public roots always has some that are past their end.
func (t *TLS) Expiries() []Expiry {
	if t.keys == nil {
		return nil
	}
	var list []Expiry
	add := func(store Store, cert *x509.Certificate) {
		if !slices.ContainsFunc(list, func(e Expiry) bool { return e.Certificate.Equal(cert) }) {
			list = append(list, Expiry{"in " + store.String(), cert})
		}
	}
	for _, key := range t.keys.get() {
		last := key.Leaf
		for _, last = range chainOf(key) {
			add(t.options.Keys, last)
		}
		if t.trust == nil {
			continue
		}
		var newest *x509.Certificate // a renewed root may stand beside the old one
		for _, anchor := range t.trust.get().list {
			if anchor.Subject.String() == last.Issuer.String() && (newest == nil || anchor.NotAfter.After(newest.NotAfter)) {
				newest = anchor
			}
		}
		if newest != nil {
			add(t.options.Trust, newest)
		}
	}
	slices.SortStableFunc(list, func(a, b Expiry) int { return a.Certificate.NotAfter.Compare(b.Certificate.NotAfter) })
	return list
}

// Problem describes a certificate that is out of date at now (bad), or will be within Notice. Otherwise it is empty.
func (e Expiry) Problem(now time.Time) (text string, bad bool) {
	c := e.Certificate
	name := fmt.Sprintf("the certificate %s %s", quoted(c), e.Where)
	switch left := c.NotAfter.Sub(now); {
	case now.Before(c.NotBefore):
		return fmt.Sprintf("%s is not valid until %s", name, c.NotBefore.Format(time.RFC3339)), true
	case left < 0:
		return fmt.Sprintf("%s expired at %s", name, c.NotAfter.Format(time.RFC3339)), true
	case left < Notice:
		return fmt.Sprintf("%s expires at %s, in %.1f days", name, c.NotAfter.Format(time.RFC3339), left.Hours()/24), false
	}
	return "", false
}

// Accepts says why this side, as a client of host, would refuse the server that other configures. It lets a check
// try a host's own certificate against its trust store with no connection.
func (t *TLS) Accepts(other *TLS, host string, check HostCheck) error {
	if other.keys == nil {
		return nil
	}
	var err error
	for _, key := range other.keys.get() {
		if err = t.verify(chainOf(key), x509.ExtKeyUsageServerAuth, host, check); err == nil {
			break
		}
	}
	return err
}

func chainOf(key tls.Certificate) []*x509.Certificate {
	chain, _ := x509.ParseCertificates(slices.Concat(key.Certificate...)) // each was parsed when it was loaded
	return chain
}
