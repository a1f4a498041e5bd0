package login

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"

	"understudy/hdfsconf"
	"understudy/internal/kerberos/spnego"
	"understudy/internal/keystore"
)

// HTTPClient returns a client for the cluster's web servers, which authenticates as they require. It has no timeout of
// its own. It uses no proxy and follows no redirect, so credentials go only to the URL that it is given, and it keeps
// no connection, so each request resolves its host afresh.
func (l *Login) HTTPClient() (*http.Client, error) {
	web, err := l.conf.Web()
	if err != nil {
		return nil, err
	}
	t := &transport{login: l, web: web}
	t.base = &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10, DialTLSContext: t.dialTLS}
	if !web.HTTP { // Otherwise the stores may never be needed.
		if _, err := t.tlsConfig(""); err != nil {
			return nil, err
		}
	}
	return &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, nil
}

// WarmHTTP keeps tickets for the hosts' web servers fresh, as Warm does for calls.
func (l *Login) WarmHTTP(ctx context.Context, hosts ...string) {
	if l.security.Kerberos {
		for _, host := range hosts {
			go func() { l.credentials.KeepFresh(l.webPrincipal(ctx, host)) }()
		}
	}
}

type transport struct {
	login *Login
	web   hdfsconf.Web
	base  *http.Transport

	mu     sync.Mutex
	stores *keystore.TLS
	check  keystore.HostCheck
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" && !t.web.HTTP {
		return nil, fmt.Errorf("%s is HTTPS_ONLY, so nothing is sent over plain HTTP", hdfsconf.KeyHTTPPolicy)
	}
	l := t.login
	// Where pages take no Kerberos, Hadoop's servers go by the stated name and may have no principal. Our
	// JournalNode asks for a ticket all the same.
	if !t.web.SPNEGO || !l.security.Kerberos {
		named := r.Clone(r.Context())
		query := named.URL.Query()
		if query.Set("user.name", l.User()); l.security.Kerberos {
			query.Set("user.name", l.Principal())
		}
		named.URL.RawQuery = query.Encode()
		response, err := t.base.RoundTrip(named)
		if err != nil || response.StatusCode != http.StatusUnauthorized || !l.security.Kerberos {
			return response, err
		}
		response.Body.Close()
	}
	service := func(host string) string { return l.webPrincipal(r.Context(), host) }
	response, err := (&spnego.Transport{Credentials: l.credentials, Base: t.base, Service: service}).RoundTrip(r)
	if err != nil || response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		l.webPrincipals.Delete(r.URL.Hostname())
	}
	return response, err
}

func (t *transport) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	config, err := t.tlsConfig(host)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{Config: config}).DialContext(ctx, network, address)
}

// tlsConfig opens the stores at the first call that can.
func (t *transport) tlsConfig(host string) (config *tls.Config, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stores == nil {
		if t.stores, t.check, err = t.login.clientTLS(); err != nil {
			return nil, err
		}
	}
	return t.stores.Client(host, t.check), nil
}
