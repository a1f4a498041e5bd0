package login

import (
	"crypto/tls"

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
	return l.openServerTLS(l.conf.ServerTLS())
}

// ServerTLSWith is ServerTLS for a server that shows keys of its own, whatever dfs.http.policy says.
func (l *Login) ServerTLSWith(keys keystore.Store) (*tls.Config, *keystore.TLS, error) {
	return l.openServerTLS(l.conf.ServerTLSWith(keys))
}

func (l *Login) openServerTLS(settings hdfsconf.ServerTLS, err error) (*tls.Config, *keystore.TLS, error) {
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
