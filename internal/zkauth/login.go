package zkauth

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.uber.org/zap"

	"understudy/internal/jaas"
	"understudy/internal/kerberos"
)

// ZooKeeper gives DIGEST-MD5 the same names on every host.
const (
	digestRealm = "zk-sasl-md5"
	digestURI   = "zookeeper/" + digestRealm
)

// KerberosConfig reads the krb5.conf that a JVM with these properties would.
func KerberosConfig(properties map[string]string) (*kerberos.Config, error) {
	path, err := kerberos.JVMConfigPath(properties)
	if err != nil {
		return nil, err
	}
	return kerberos.LoadConfig(path)
}

func keytab(k *jaas.Kerberos) string {
	return cmp.Or(k.KeyTab, strings.TrimPrefix(os.Getenv("KRB5_KTNAME"), "FILE:"), "/etc/krb5.keytab")
}

// Login returns the credentials of a Kerberos section. The caller closes them. log may be nil.
func Login(section jaas.Section, properties map[string]string, log *zap.Logger) (credentials *kerberos.Credentials, err error) {
	conf, err := KerberosConfig(properties)
	switch k := section.Kerberos; {
	case err != nil:
	case k.UseKeyTab && k.Principal == "":
		err = errors.New("useKeyTab=true needs a principal")
	case k.UseKeyTab:
		credentials, err = kerberos.FromKeytab(conf, keytab(k), k.Principal, log)
	default:
		credentials, err = kerberos.FromCache(conf, k.TicketCache)
		if err == nil && k.Principal != "" && credentials.Principal() != conf.Qualify(k.Principal) {
			credentials.Close()
			err = fmt.Errorf("the ticket cache is %s's, not %s's", credentials.Principal(), k.Principal)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", section.Origin, err)
	}
	return credentials, nil
}

// Acceptor returns what verifies the clients of a Kerberos section's principal.
func Acceptor(section jaas.Section, conf *kerberos.Config) (*kerberos.Acceptor, error) {
	k := section.Kerberos
	if !k.UseKeyTab || k.Principal == "" {
		return nil, fmt.Errorf("%s: a server needs useKeyTab=true and a principal", section.Origin)
	}
	acceptor, err := kerberos.NewAcceptor(conf, keytab(k), k.Principal)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", section.Origin, err)
	}
	return acceptor, nil
}
