package login

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/keystore"
)

// certificateTests returns the tests of this host's stores, and of what the peers' web servers present.
func (l *Login) certificateTests(peers []Peer) (tests []func(context.Context) []Finding) {
	if web, err := l.conf.Web(); err != nil || !web.HTTPS {
		return nil
	}
	client, check, err := l.clientTLS()
	tests = append(tests, func(context.Context) []Finding { return l.checkStores(client, err) })
	if err == nil {
		for _, address := range l.httpsServers(peers) {
			tests = append(tests, func(ctx context.Context) []Finding {
				return checkServer(ctx, address, client.Client(address.Host, check))
			})
		}
	}
	return tests
}

func certificateFailure(message, remedy string) Finding {
	return Finding{Topic: TopicCertificate, Level: Failure, Message: message, Remedy: remedy}
}

func (l *Login) checkStores(client *keystore.TLS, clientErr error) (findings []Finding) {
	var expiries []keystore.Expiry
	if clientErr != nil {
		findings = append(findings, certificateFailure(clientErr.Error(), "correct ssl-client.xml, or the store that it names"))
	} else {
		expiries = client.Expiries()
	}
	_, server, err := l.ServerTLS()
	switch {
	case err != nil && !l.isDaemon() && (errors.Is(err, fs.ErrPermission) || !l.conf.HasServerTLS()):
		// haadmin may run on a host that serves nothing, or as a user who may not read the key.
	case err != nil:
		findings = append(findings, certificateFailure(err.Error(), "correct ssl-server.xml, or the store that it names"))
	default:
		expiries = append(server.Expiries(), expiries...)
		if clientErr != nil {
			break
		}
		if err := client.Accepts(server, "this host", nil); err != nil {
			findings = append(findings, certificateFailure("a client with this host's ssl-client.xml "+err.Error(),
				"add its issuer to the trust store, or replace the certificate"))
		}
	}
	return append(findings, expiryFindings(expiries)...)
}

// httpsServers returns where the peers serve HTTPS. Only a JournalNode knows its port, unless the key is set here too.
func (l *Login) httpsServers(peers []Peer) (servers []hdfsconf.Address) {
	const journalKey = "dfs.journalnode.https-address"
	add := func(a hdfsconf.Address) {
		if !a.IsZero() && a.Port != 0 && !slices.Contains(servers, a) {
			servers = append(servers, a)
		}
	}
	ids, _ := l.conf.NameserviceIDs() // the caller has read the peers from the same keys
	for _, id := range ids {
		ns, err := l.conf.Nameservice(id)
		if err != nil {
			continue
		}
		for _, nn := range ns.NameNodes {
			if slices.ContainsFunc(peers, func(p Peer) bool { return p.Address == nn.Service }) {
				add(nn.HTTPS)
			}
		}
	}
	if r := l.conf.Reader(); !r.Value(journalKey).Origin.IsDefault() {
		for _, p := range peers {
			if strings.HasPrefix(p.Protocol, journalProtocols) {
				add(hdfsconf.Address{Host: p.Address.Host, Port: r.Address(journalKey, 0).Port})
			}
		}
	}
	return servers
}

// checkServer judges the certificate of a server. That one is down is for other tests to say.
func checkServer(ctx context.Context, address hdfsconf.Address, config *tls.Config) []Finding {
	var chain []*x509.Certificate
	var refusal error
	verify := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain, refusal = state.PeerCertificates, verify(state)
		return refusal
	}
	if conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address.String()); err == nil {
		conn.Close()
	}
	if refusal != nil {
		return []Finding{certificateFailure(fmt.Sprintf("HTTPS to %v: %v", address, refusal),
			"replace that certificate, or correct the trust store in ssl-client.xml")}
	}
	var expiries []keystore.Expiry
	for _, cert := range chain {
		expiries = append(expiries, keystore.Expiry{Where: "of " + address.String(), Certificate: cert})
	}
	return expiryFindings(expiries)
}

// expiryFindings reports each certificate that needs attention, or else the first to end.
func expiryFindings(list []keystore.Expiry) (findings []Finding) {
	for _, e := range list {
		text, bad := e.Problem(time.Now())
		f := Finding{Topic: TopicCertificate, Level: Warning, Message: text, Remedy: "replace it in its store", Expires: e.Certificate.NotAfter}
		if bad {
			f.Level = Failure
		}
		if text != "" {
			findings = append(findings, f)
		}
	}
	if len(findings) > 0 || len(list) == 0 {
		return findings
	}
	first := slices.MinFunc(list, func(a, b keystore.Expiry) int { return a.Certificate.NotAfter.Compare(b.Certificate.NotAfter) })
	ends := first.Certificate.NotAfter
	text := fmt.Sprintf("the certificate %q %s is good until %s", first.Certificate.Subject.String(), first.Where, ends.Format(time.DateOnly))
	return []Finding{{Topic: TopicCertificate, Level: OK, Message: text, Expires: ends}}
}
