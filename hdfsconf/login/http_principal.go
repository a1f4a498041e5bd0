package login

import (
	"context"
	"errors"
	"strings"

	"understudy/hdfsconf"
	"understudy/internal/hostname"
	"understudy/internal/kerberos"
)

// webPrincipal returns the principal of host's web server. It is remembered until a request fails, so that a
// recovery waits for no reverse lookup.
func (l *Login) webPrincipal(ctx context.Context, host string) string {
	if principal, known := l.webPrincipals.Load(host); known {
		return principal.(string)
	}
	fetchTicket := func(principal string) error {
		_, _, err := l.credentials.Initiate(ctx, principal)
		return err
	}
	name := hdfsconf.Address{Host: host}.HostName(ctx)
	canonical := name
	if l.krb5.Canonicalizes() {
		canonical = hostname.Canonical(ctx, host)
	}
	principal := chooseWebPrincipal(name, canonical, fetchTicket)
	if fetchTicket(principal) == nil { // otherwise DNS may not know the host yet
		l.webPrincipals.Store(host, principal)
	}
	return principal
}

// chooseWebPrincipal follows Hadoop's clients. The JDK lets DNS add a domain to a name, but not replace the name. If
// the KDC does not know the result, Hadoop tries the name as given.
func chooseWebPrincipal(name, canonical string, fetchTicket func(principal string) error) string {
	given, full := "HTTP/"+strings.ToLower(name), "HTTP/"+strings.ToLower(canonical)
	if strings.HasPrefix(full, given+".") && !errors.Is(fetchTicket(full), kerberos.ErrWrongPrincipal) {
		return full
	}
	return given
}
