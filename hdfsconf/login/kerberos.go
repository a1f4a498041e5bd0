package login

import (
	"context"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
)

var protections = map[hdfsconf.Protection]kerberos.Protection{
	hdfsconf.Authentication: kerberos.Authentication, hdfsconf.Integrity: kerberos.Integrity, hdfsconf.Privacy: kerberos.Privacy,
}

func (l *Login) openKerberos(ctx context.Context) (err error) {
	if l.krb5, err = kerberos.LoadConfig(l.security.Krb5Conf); err != nil {
		return err
	}
	mechanism := "hadoop"
	if l.security.MITRules {
		mechanism = "mit"
	}
	if l.rules, err = kerberos.ParseRules(l.security.AuthToLocal, mechanism, l.krb5.DefaultRealm); err != nil {
		return l.conf.Errorf(hdfsconf.KeyAuthToLocal, "%v", err)
	}
	var allowed []kerberos.Protection
	for _, protection := range l.security.Protections {
		allowed = append(allowed, protections[protection])
	}
	if l.isDaemon() {
		err = l.openKeytab(ctx, allowed)
	} else {
		l.credentials, err = kerberos.FromCache(l.krb5, "")
	}
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, l.credentials.Close)
	if l.user, err = l.shortName(l.Principal()); err != nil {
		return l.conf.Errorf(hdfsconf.KeyAuthToLocal, "%v", err)
	}
	l.servers = newServers(l.conf, l.krb5)
	l.client = &ipc.ClientKerberos{
		Credentials: l.credentials, Protections: allowed, Trust: l.servers.trust, FallbackToSimple: l.security.FallbackToSimple,
	}
	return nil
}

func (l *Login) openKeytab(ctx context.Context, allowed []kerberos.Protection) error {
	id, err := l.conf.Identity()
	if err != nil {
		return err
	}
	l.keytab, l.host = id.Keytab, loginHost(ctx, id.Host)
	principal := l.krb5.Qualify(kerberos.ReplaceHost(id.Principal, l.host))
	l.server = &ipc.ServerKerberos{Protections: allowed, ShortName: l.shortName}
	if l.server.Name, err = kerberos.ParseName(principal); err != nil {
		return l.conf.Errorf(id.PrincipalKey, "%v", err)
	}
	if l.server.Acceptor, err = kerberos.NewAcceptor(l.krb5, l.keytab, principal); err != nil {
		return l.conf.Errorf(id.KeytabKey, "%v", err)
	}
	if l.credentials, err = kerberos.FromKeytab(l.krb5, l.keytab, principal, l.log); err != nil {
		return l.conf.Errorf(id.KeytabKey, "%v", err)
	}
	l.log.Info("using Kerberos", zap.String("principal", principal), zap.String("keytab", l.keytab), zap.Stringers("protection", allowed))
	return nil
}

// loginHost returns what _HOST stands for in the principal of a daemon configured with address.
func loginHost(ctx context.Context, address hdfsconf.Address) string {
	if address.IsZero() || address.IsWildcard() {
		return address.CanonicalName(ctx)
	}
	return address.HostName(ctx)
}

// shortName applies auth_to_local.
func (l *Login) shortName(principal string) (string, error) { return l.rules.ShortName(principal) }
