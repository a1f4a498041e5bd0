package page

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/daemon/web"
	"understudy/internal/keystore"
)

const (
	defaultAddress = "127.0.0.1:8029"
	off            = "off"
)

// Settings say where and how the page is served.
type Settings struct {
	// Address is empty for the default, which need not be free.
	Address           string
	Hosts             []string
	CertFile, KeyFile string
}

// AddFlags declares the settings --http-*.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Address, "http-address", "", "`host:port` of the page, metrics and probes, or "+off+" (default "+defaultAddress+", if it is free)")
	flags.StringSliceVar(&s.Hosts, "http-hosts", nil, "further host `names` by which the page is reached without TLS; * allows any")
	flags.StringVar(&s.CertFile, "http-tls-cert", "", "PEM `file` of the page's certificate chain (default: ssl-server.xml under HTTPS_ONLY)")
	flags.StringVar(&s.KeyFile, "http-tls-key", "", "PEM `file` of its private key (default: the certificate's file)")
}

// Server is a bound port, and the protection that goes with it.
type Server struct {
	listener net.Listener
	login    *login.Login
	log      *zap.Logger
	// tls and stores are nil for plain HTTP.
	tls    *tls.Config
	stores *keystore.TLS
	guard  func(http.Handler) http.Handler
}

// Listen returns nil if the page is off. It also does, with a warning, if the page
// cannot be served and no setting asks for it: failover matters more than its page.
func Listen(ctx context.Context, settings Settings, local *hdfsconf.NameNode, identity *login.Login, log *zap.Logger) (*Server, error) {
	if settings.Address == off {
		return nil, nil
	}
	address := cmp.Or(settings.Address, defaultAddress)
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "" {
		return nil, fmt.Errorf("http-address is %q: give host:port, or %s", address, off)
	}
	s := &Server{login: identity, log: log}
	err = s.protect(ctx, settings, local, host)
	asked := settings.Address != "" || err != nil && settings.CertFile+settings.KeyFile != ""
	if err == nil {
		s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	}
	switch {
	case err == nil:
		return s, nil
	case asked:
		return nil, fmt.Errorf("cannot serve HTTP: %w; mend that, or change http-address, which may be %s", err, off)
	}
	log.Warn("running without the page, metrics and probes; mend this, or set http-address, which may be "+off, zap.Error(err))
	return nil, nil
}

func (s *Server) protect(ctx context.Context, settings Settings, local *hdfsconf.NameNode, host string) (err error) {
	switch {
	case settings.CertFile != "":
		s.tls, s.stores, err = s.login.ServerTLSWith(keystore.Store{Path: settings.CertFile, KeyPath: settings.KeyFile, Setting: "http-tls-cert"})
	case settings.KeyFile != "":
		err = errors.New("http-tls-key is set without http-tls-cert")
	case local.HTTP.IsZero() && !local.HTTPS.IsZero():
		// With one port for both of HTTP_AND_HTTPS, we choose as Hadoop's clients do.
		s.tls, s.stores, err = s.login.ServerTLS()
	}
	if err != nil {
		return err
	}
	// _HOST is what it is for the NameNode's own pages, whose key the keytab has.
	guard, err := s.login.HTTPGuard(ctx, cmp.Or(local.HTTPS.Host, local.HTTP.Host, local.Service.Host))
	if err != nil {
		return err
	}
	s.guard = guard.Pages
	// A certificate already ties a request to our name.
	if s.tls == nil {
		own, _ := os.Hostname()
		short, _, _ := strings.Cut(own, ".")
		names := slices.Concat(settings.Hosts, []string{host, own, short, local.Service.Host, local.HTTP.Host})
		s.guard = func(next http.Handler) http.Handler { return onlyHosts(names, guard.Pages(next)) }
	}
	return nil
}

// Expiries is for [Controller].
func (s *Server) Expiries() map[string]time.Time {
	expiries := map[string]time.Time{string(login.TopicTicket): s.login.TicketExpiry()}
	if s.stores != nil {
		if all := s.stores.Expiries(); len(all) > 0 {
			expiries["page-certificate"] = all[0].Certificate.NotAfter
		}
	}
	return expiries
}

// Serve serves p until ctx ends.
func (s *Server) Serve(ctx context.Context, p *Page) error {
	scheme := "http"
	if s.tls != nil {
		scheme = "https"
	}
	s.log.Info("serving the page", zap.String("url", scheme+"://"+s.listener.Addr().String()+"/"))
	return web.ServeTLS(ctx, s.listener, s.tls, p.Handler(s.guard), s.log)
}
