package login

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/keystore"
)

// ServerTLS returns the configuration that ssl-server.xml gives a web server, and the stores behind it. Both are nil
// if dfs.http.policy is HTTP_ONLY.
func (l *Login) ServerTLS() (*tls.Config, *keystore.TLS, error) {
	web, err := l.conf.Web()
	if err != nil || !web.HTTPS {
		return nil, nil, err
	}
	settings, err := l.conf.ServerTLS()
	if err != nil {
		return nil, nil, err
	}
	settings.Options.Log = l.log
	stores, err := keystore.Open(settings.Options)
	if err != nil {
		return nil, nil, err
	}
	return stores.Server(settings.ClientAuth, nil), stores, nil
}

func (l *Login) clientTLS() (*keystore.TLS, keystore.HostCheck, error) {
	settings, err := l.conf.ClientTLS()
	if err != nil {
		return nil, nil, err
	}
	settings.Options.Log = l.log
	stores, err := keystore.Open(settings.Options)
	return stores, settings.Check, err
}

// checkHTTP tests this host's stores, without a connection.
func (l *Login) checkHTTP(context.Context) (findings []Finding) {
	if web, err := l.conf.Web(); err != nil || !web.HTTPS {
		return nil
	}
	add := func(f Finding) {
		if f.Topic = TopicCertificate; !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	client, _, err := l.clientTLS()
	if err != nil {
		add(Finding{Level: Failure, Message: err.Error(), Remedy: "Correct ssl-client.xml, or the store that it names."})
	}
	_, server, err := l.ServerTLS()
	switch {
	case err != nil && l.conf.Program() == hdfsconf.HAAdmin && (errors.Is(err, fs.ErrPermission) || !l.conf.HasServerTLS()):
		// haadmin may run on a host that serves nothing, or as a user who may not read the key.
	case err != nil:
		add(Finding{Level: Failure, Message: err.Error(), Remedy: "Correct ssl-server.xml, or the store that it names."})
	case client != nil:
		if err := client.Accepts(server, "this host", nil); err != nil {
			add(Finding{Level: Failure, Message: "a client with this host's ssl-client.xml " + err.Error(),
				Remedy: "Add its issuer to the trust store, or replace the certificate."})
		}
	}
	for _, stores := range []*keystore.TLS{server, client} {
		if stores != nil {
			for _, f := range expiryFindings(stores.Expiries(), time.Now()) {
				add(f)
			}
		}
	}
	return findings
}

// expiryFindings reports each certificate that needs attention, or else the first to end.
func expiryFindings(list []keystore.Expiry, now time.Time) (findings []Finding) {
	for _, e := range list {
		text, bad := e.Problem(now)
		f := Finding{Level: Warning, Message: text, Remedy: "Replace the file. Our daemons need no restart.", Expires: e.Certificate.NotAfter}
		if bad {
			f.Level = Failure
		}
		if text != "" {
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 && len(list) > 0 {
		c := list[0].Certificate
		text := fmt.Sprintf("the certificate %q in %s is good until %s", c.Subject.String(), list[0].Store.Path, c.NotAfter.Format(time.DateOnly))
		findings = append(findings, Finding{Level: OK, Message: text, Expires: c.NotAfter})
	}
	return findings
}
