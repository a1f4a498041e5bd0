// Package zkauth is ZooKeeper's SASL and TLS, for its server and for its clients.
// Settings are Java's system properties, by their full names.
package zkauth

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"go.uber.org/zap"

	"understudy/internal/keystore"
)

// The two families of TLS settings.
const (
	ClientPrefix = "zookeeper.ssl."
	QuorumPrefix = "zookeeper.ssl.quorum."
)

// TLSKeys are the settings of either family, without the prefix. Those after
// ocsp tune Java's implementation, and mean nothing to ours.
var TLSKeys = strings.Fields(`keyStore.location keyStore.password keyStore.passwordPath keyStore.type
	trustStore.location trustStore.password trustStore.passwordPath trustStore.type
	protocol enabledProtocols ciphersuites clientAuth hostnameVerification clientHostnameVerification allowReverseDnsLookup
	authProvider context.supplier.class crl ocsp sslProvider handshakeDetectionTimeoutMillis`)

// TLS is one family of settings.
type TLS struct {
	keystore.Options
	ClientAuth keystore.ClientAuth
	// VerifyServerHost and VerifyClientHost demand that the peer's certificate names its host.
	VerifyServerHost, VerifyClientHost bool
	// ReverseDNS lets a peer that is known by its address go by that address's name.
	ReverseDNS bool
}

// ParseTLS reads the settings below prefix, and the password files that they name.
func ParseTLS(properties map[string]string, prefix string) (*TLS, error) {
	r := reader{properties: properties, prefix: prefix}
	members := prefix == QuorumPrefix
	t := &TLS{
		Options: keystore.Options{
			Keys: r.store("keyStore"), Trust: r.store("trustStore"),
			Protocols: r.list("enabledProtocols"), ProtocolsSetting: r.name("enabledProtocols"),
			Ciphers: r.list("ciphersuites"), CiphersSetting: r.name("ciphersuites"),
		},
		VerifyServerHost: r.boolean("hostnameVerification", true),
		ReverseDNS:       r.boolean("allowReverseDnsLookup", members),
	}
	t.VerifyClientHost = r.boolean("clientHostnameVerification", members) && t.VerifyServerHost
	// protocol names the one version of the client ports, and the newest between members.
	if protocol := r.text("protocol"); len(t.Protocols) == 0 && protocol != "" && protocol != "TLS" && (protocol != "TLSv1.3" || !members) {
		t.Protocols, t.ProtocolsSetting = []string{protocol}, r.name("protocol")
	}
	var known bool
	levels := map[string]keystore.ClientAuth{"": keystore.Need, "need": keystore.Need, "want": keystore.Want, "none": keystore.None}
	if t.ClientAuth, known = levels[strings.ToLower(r.text("clientAuth"))]; !known {
		r.fail("clientAuth", "must be need, want or none")
	}
	for _, key := range []string{"crl", "ocsp"} {
		if r.boolean(key, false) {
			r.fail(key, "asks for revocation checks, which are not supported; remove it to go without them")
		}
	}
	if r.text("context.supplier.class") != "" {
		r.fail("context.supplier.class", "asks for Java code to set up TLS; name a keyStore and a trustStore instead")
	}
	if cmp.Or(r.text("authProvider"), "x509") != "x509" {
		r.fail("authProvider", "asks for a certificate provider other than x509, which is not supported")
	}
	return t, errors.Join(r.errs...)
}

// reader collects the faults in the properties below a prefix.
type reader struct {
	properties map[string]string
	prefix     string
	errs       []error
}

// name is the key as zoo.cfg and ZooKeeper's guide spell it.
func (r *reader) name(key string) string { return strings.TrimPrefix(r.prefix, "zookeeper.") + key }

func (r *reader) fail(key, why string) {
	r.errs = append(r.errs, fmt.Errorf("%s %s", r.name(key), why))
}

func (r *reader) text(key string) string { return strings.TrimSpace(r.properties[r.prefix+key]) }

func (r *reader) list(key string) []string {
	return strings.Fields(strings.ReplaceAll(r.text(key), ",", " "))
}

func (r *reader) boolean(key string, def bool) bool {
	switch strings.ToLower(r.text(key)) {
	case "":
		return def
	case "true":
		return true
	case "false":
	default:
		r.fail(key, "must be true or false")
	}
	return false
}

func (r *reader) store(name string) keystore.Store {
	s := keystore.Store{Path: r.text(name + ".location"), Type: r.text(name + ".type"), Password: r.text(name + ".password"), Setting: r.name(name + ".location")}
	if path := r.text(name + ".passwordPath"); path != "" {
		secret, err := os.ReadFile(path)
		if err != nil {
			r.fail(name+".passwordPath", "cannot be read: "+err.Error())
		}
		s.Password = strings.TrimRight(string(secret), "\r\n")
	}
	return s
}

// Stores make TLS connections with the key and trust stores as they are at that moment.
type Stores struct {
	*keystore.TLS
	server      *tls.Config
	checkServer keystore.HostCheck
}

// Open loads the stores. log hears of reloads, and may be nil.
func (t *TLS) Open(log *zap.Logger) (*Stores, error) {
	options := t.Options
	options.Log = log
	opened, err := keystore.Open(options)
	if err != nil {
		return nil, err
	}
	check := func(on bool) keystore.HostCheck {
		if on {
			return keystore.ZooKeeperHostCheck(t.ReverseDNS)
		}
		return nil
	}
	return &Stores{opened, opened.Server(t.ClientAuth, check(t.VerifyClientHost)), check(t.VerifyServerHost)}, nil
}

// Accept is the server's handshake.
func (s *Stores) Accept(ctx context.Context, conn net.Conn) (*tls.Conn, error) {
	secured := tls.Server(conn, s.server)
	return secured, secured.HandshakeContext(ctx)
}

// Connect is the handshake of a client of host, a name or an address with no port.
func (s *Stores) Connect(ctx context.Context, conn net.Conn, host string) (*tls.Conn, error) {
	secured := tls.Client(conn, s.Client(host, s.checkServer))
	return secured, secured.HandshakeContext(ctx)
}
