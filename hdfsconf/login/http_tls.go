package login

import (
	"crypto/tls"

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
