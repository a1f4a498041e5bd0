package keystore

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"go.uber.org/zap"
)

// Options describes one side of TLS.
type Options struct {
	// Keys is this side's identity. A client may leave its Path empty.
	Keys Store
	// Trust holds the anchors for the other side's certificate. With no Path they are the system's.
	Trust Store
	// Protocols and Ciphers say what may be used, by Java's names; empty means the defaults. As in Jetty, a cipher may
	// be a regular expression.
	Protocols, Ciphers, ExcludedCiphers []string
	// ProtocolsSetting and CiphersSetting are the configuration keys of those lists, for errors.
	ProtocolsSetting, CiphersSetting string
	// Log hears of reloads. It may be nil.
	Log *zap.Logger
}

// ClientAuth says whether a server asks for the client's certificate.
type ClientAuth int

const (
	None ClientAuth = iota
	Want            // a client may go without, but one that it presents must be good
	Need
)

// TLS makes configurations that use, at each handshake, the newest stores that could be loaded.
type TLS struct {
	options Options
	suites  suites
	keys    *watched[[]tls.Certificate] // nil with no key store
	trust   *watched[anchors]           // nil for the system's
}

type anchors struct {
	list []*x509.Certificate
	pool *x509.CertPool
}

// Open loads the stores. It starts nothing, so there is nothing to close.
func Open(o Options) (*TLS, error) {
	t, log := &TLS{options: o}, cmp.Or(o.Log, zap.NewNop())
	var err error
	if t.suites, err = chooseSuites(o); err != nil {
		return nil, err
	}
	if o.Keys.Path != "" {
		if t.keys, err = watch(o.Keys, Store.Keys, log); err != nil {
			return nil, err
		}
	}
	if o.Trust.Path != "" {
		if t.trust, err = watch(o.Trust, loadAnchors, log); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func loadAnchors(s Store) (anchors, error) {
	list, err := s.Trusted()
	pool := x509.NewCertPool()
	for _, cert := range list {
		pool.AddCert(cert)
	}
	return anchors{list, pool}, err
}

// Server returns a server's configuration. check, unless nil, is given a client's IP address and certificate.
//
// After a handshake, a client certificate in ConnectionState.PeerCertificates has been verified. VerifiedChains stays
// empty.
func (t *TLS) Server(auth ClientAuth, check HostCheck) *tls.Config {
	base := t.suites.config()
	base.ClientAuth = [...]tls.ClientAuthType{tls.NoClientCert, tls.RequestClientCert, tls.RequireAnyClientCert}[auth]
	base.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if t.keys == nil {
			return nil, fmt.Errorf("no key store is configured: set %s", cmp.Or(t.options.Keys.Setting, "one"))
		}
		return t.choose(hello.SupportsCertificate), nil
	}
	config := base.Clone()
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		host, _, _ := net.SplitHostPort(hello.Conn.RemoteAddr().String())
		c := base.Clone()
		c.VerifyConnection = t.verifier(x509.ExtKeyUsageClientAuth, host, check)
		return c, nil
	}
	return config
}

// Client returns the configuration for connections to host, a name or an address with no port. A nil check accepts
// any trusted certificate, whatever host it names.
func (t *TLS) Client(host string, check HostCheck) *tls.Config {
	c := t.suites.config()
	c.ServerName = host
	c.InsecureSkipVerify = true // Go's own check knows neither a changing trust store nor Java's rules for names
	c.VerifyConnection = t.verifier(x509.ExtKeyUsageServerAuth, host, check)
	if t.keys != nil {
		c.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return t.choose(request.SupportsCertificate), nil
		}
	}
	return c
}

// choose prefers a key that suits the other side, then one that is in date. If none suits, the other side gets one
// anyway, and can say what is wrong with it.
func (t *TLS) choose(suits func(*tls.Certificate) error) *tls.Certificate {
	keys, now := t.keys.get(), time.Now()
	best, bestScore := 0, 0
	for i := 0; i < len(keys) && len(keys) > 1; i++ {
		score := 0
		if suits(&keys[i]) == nil {
			score += 2
		}
		if leaf := keys[i].Leaf; now.After(leaf.NotBefore) && now.Before(leaf.NotAfter) {
			score++
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return &keys[best]
}

// verifier returns the check of a handshake. crypto/tls runs it for resumed sessions too.
func (t *TLS) verifier(usage x509.ExtKeyUsage, host string, check HostCheck) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if err := t.suites.allow(state); err != nil {
			return err
		}
		chain := state.PeerCertificates
		if len(chain) == 0 {
			if usage == x509.ExtKeyUsageClientAuth {
				return nil // crypto/tls has refused it already if one is needed
			}
			return fmt.Errorf("%s presented no certificate", host)
		}
		return t.verify(chain, usage, host, check)
	}
}

func (t *TLS) verify(chain []*x509.Certificate, usage x509.ExtKeyUsage, host string, check HostCheck) error {
	err := t.verifyChain(chain, usage)
	if err == nil && check != nil {
		err = check(host, chain[0])
	}
	if err != nil {
		return &RefusedError{Host: host, Certificate: chain[0], Cause: err}
	}
	return nil
}

// A RefusedError says why this side refused the other's certificate.
type RefusedError struct {
	Host        string
	Certificate *x509.Certificate
	Cause       error
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("refused the certificate %s of %s: %v", quoted(e.Certificate), e.Host, e.Cause)
}

func (e *RefusedError) Unwrap() error { return e.Cause }

func (t *TLS) verifyChain(chain []*x509.Certificate, usage x509.ExtKeyUsage) error {
	options := x509.VerifyOptions{Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	trust := "the system's certificates, as " + cmp.Or(t.options.Trust.Setting, "a trust store") + " is not set"
	if t.trust != nil {
		a := t.trust.get()
		if slices.ContainsFunc(a.list, chain[0].Equal) {
			return nil // Java takes an anchor as it is, whatever its dates, and keytool's last 90 days by default
		}
		options.Roots, trust = a.pool, "the trust store "+t.options.Trust.String()
	}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(options)
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("its issuer %q is not vouched for by %s: %w", chain[len(chain)-1].Issuer.String(), trust, err)
	}
	return err
}
