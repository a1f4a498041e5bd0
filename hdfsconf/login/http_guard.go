package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"understudy/hdfsconf"
	"understudy/internal/kerberos"
	"understudy/internal/kerberos/spnego"
)

// Guard decides who may use one of our web servers.
type Guard struct {
	login  *Login
	access hdfsconf.WebAccess
	spnego *spnego.Server // nil if nothing here takes Kerberos
	log    *zap.Logger
}

// HTTPGuard returns the guard of a server that is configured to listen on host.
func (l *Login) HTTPGuard(ctx context.Context, host string) (*Guard, error) {
	access, err := l.conf.WebAccess()
	if err != nil {
		return nil, err
	}
	g := &Guard{login: l, access: access, log: l.log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 10, 0) // a stranger must not fill the disk
	}))}
	if !l.security.Kerberos || !access.SPNEGO && l.conf.Program() != hdfsconf.JournalNode {
		return g, nil
	}
	acceptor, err := kerberos.NewAcceptor(l.krb5, access.Keytab, l.serverPrincipal(ctx, access.Principal, host))
	if err != nil {
		return nil, fmt.Errorf("the web server needs a key for SPNEGO, which %s name: %w", access.Settings, err)
	}
	g.spnego = spnego.NewServer(acceptor, l.rules)
	return g, nil
}

// Pages guards what people and monitoring read, as Hadoop guards /jmx.
func (g *Guard) Pages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var user spnego.User
		ok := true
		switch {
		case !g.access.SPNEGO:
			user.ShortName, ok = g.statedName(w, r)
		case !slices.Contains(g.access.OpenPaths, r.URL.Path):
			user, ok = g.prove(w, r)
		}
		if !ok {
			return
		}
		if admins := g.access.Administrators; admins != nil && (user.ShortName == "" || !admins.Allows(r.Context(), user.ShortName)) {
			g.refuse(w, r, fmt.Errorf("the user %.100q is not in %s", user.ShortName, hdfsconf.KeyAdministrators))
			return
		}
		admit(w, r, next)
	})
}

// Transfers guards a JournalNode's edit logs. On a secure cluster they take Kerberos even if pages do not, where
// Hadoop would believe ?user.name=.
func (g *Guard) Transfers(next http.Handler) (http.Handler, error) {
	l := g.login
	readers, err := l.conf.JournalReaders()
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !l.security.Kerberos {
			admit(w, r, next) // a NameNode states no name, and a name would prove nothing
			return
		}
		user, ok := g.prove(w, r)
		if !ok {
			return
		}
		// Hadoop's client logs in with OPTIONS, and would report a refusal there as a failed login.
		if r.Method == http.MethodOptions || user.ShortName == l.User() || slices.ContainsFunc(readers, func(reader hdfsconf.JournalReader) bool {
			return l.serverPrincipal(r.Context(), reader.Principal, reader.Host) == user.Principal
		}) {
			admit(w, r, next)
			return
		}
		g.refuse(w, r, fmt.Errorf("only a NameNode or another JournalNode may read edit logs: %q is no NameNode's %s, and its short name %q is not %q",
			user.Principal, hdfsconf.KeyNameNodePrincipal, user.ShortName, l.User()))
	}), nil
}

func admit(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if r.Method == http.MethodOptions {
		w.Header().Set("Allow", "GET, HEAD, OPTIONS")
		return
	}
	next.ServeHTTP(w, r)
}

// statedName is Hadoop's simple authentication. It has answered the request if it returns false.
func (g *Guard) statedName(w http.ResponseWriter, r *http.Request) (string, bool) {
	name := r.URL.Query().Get("user.name")
	if name == "" && !g.access.Anonymous {
		w.Header().Set("WWW-Authenticate", "PseudoAuth")
		http.Error(w, "say who you are with ?user.name=", http.StatusUnauthorized)
		return "", false
	}
	if name != "" && g.login.security.Kerberos {
		if short, err := g.login.rules.ShortName(name); err == nil {
			name = short
		}
	}
	return name, true
}

// prove has answered the request if it returns false.
func (g *Guard) prove(w http.ResponseWriter, r *http.Request) (spnego.User, bool) {
	user, err := g.spnego.Authenticate(w, r)
	if err != nil && !errors.Is(err, spnego.ErrNoCredentials) {
		g.logRefusal(r, err)
	}
	return user, err == nil
}

func (g *Guard) refuse(w http.ResponseWriter, r *http.Request, why error) {
	g.logRefusal(r, why)
	http.Error(w, why.Error(), http.StatusForbidden)
}

func (g *Guard) logRefusal(r *http.Request, why error) {
	g.log.Warn("refused an HTTP request", zap.String("client", r.RemoteAddr), zap.String("path", fmt.Sprintf("%.100s", r.URL.Path)), zap.Error(why))
}

// serverPrincipal completes the principal of a server that is configured with host.
func (l *Login) serverPrincipal(ctx context.Context, pattern, host string) string {
	switch {
	case strings.HasSuffix(pattern, "*"):
		return pattern
	case strings.Contains(pattern, "_HOST"):
		pattern = kerberos.ReplaceHost(pattern, loginHost(ctx, hdfsconf.Address{Host: host}))
	}
	return l.krb5.Qualify(pattern)
}
