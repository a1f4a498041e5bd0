package ensemble

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/zkauth"
	"understudy/test/certs"
	"understudy/test/kdc"
	"understudy/test/stock"
)

// Security sets up an ensemble of either kind as ZooKeeper's guide does. The zero value is an open one.
type Security struct {
	// KDC turns on SASL with GSSAPI. A member is zookeeper/NAME, by the name of its host.
	KDC *kdc.KDC
	// Users, a map from name to password, turns on SASL with DIGEST-MD5 if there is no KDC.
	Users map[string]string
	// Required refuses clients that have not used SASL.
	Required bool
	// CA turns on TLS at each member's SecureAddr, where clients need a certificate.
	CA *certs.Cert
	// MemberTLS, which needs CA, and MemberSASL make members authenticate to one another.
	// For SASL they are zkquorum/IP if there is a KDC, and otherwise share a password.
	MemberTLS, MemberSASL bool
}

const (
	jaasFlag     = "-Djava.security.auth.login.config="
	digestModule = "org.apache.zookeeper.server.auth.DigestLoginModule required"
)

func keytabModule(keytab, principal string) string {
	return fmt.Sprintf("com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal=%q", keytab, principal)
}

func section(name, module string) string { return fmt.Sprintf("%s {\n  %s;\n};\n", name, module) }

func (m *Member) path(name string) string { return filepath.Join(filepath.Dir(m.Config), name) }

// Principal is the member's name to its clients, without the realm.
func (m *Member) Principal() string {
	return "zookeeper/" + m.Host.Name()
}

// secure writes the member's JAAS file, keytab and stores, and returns its zoo.cfg lines.
func (m *Member) secure() (lines []string) {
	t, s := m.e.t, m.e.Security
	var logins string
	learner := digestModule + ` username="member" password="members only"`
	server := digestModule + ` user_member="members only"`
	switch {
	case s.KDC != nil:
		peer := "zkquorum/" + m.Host.IP()
		m.Keytab, m.flags = s.KDC.Keytab(t, m.Principal(), peer), []string{s.KDC.JavaFlag()}
		logins = section("Server", keytabModule(m.Keytab, s.KDC.Principal(m.Principal())))
		learner = keytabModule(m.Keytab, s.KDC.Principal(peer))
		server = learner
	case s.Users != nil:
		module := digestModule
		for _, user := range slices.Sorted(maps.Keys(s.Users)) {
			module += fmt.Sprintf(" user_%s=%q", user, s.Users[user])
		}
		logins = section("Server", module)
	}
	if logins != "" {
		lines = append(lines, "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider", fmt.Sprint("sessionRequireClientSASLAuth=", s.Required))
	}
	if s.MemberSASL {
		logins += section("QuorumLearner", learner) + section("QuorumServer", server)
		lines = append(lines, "quorum.auth.enableSasl=true", "quorum.auth.learnerRequireSasl=true", "quorum.auth.serverRequireSasl=true",
			"quorum.auth.kerberos.servicePrincipal=zkquorum/_HOST")
	}
	if logins != "" {
		stock.WriteFile(t, m.path("jaas.conf"), logins)
		// Java speaks DIGEST-MD5 only outside its FIPS mode.
		m.flags = append(m.flags, jaasFlag+m.path("jaas.conf"), "-Dzookeeper.fips-mode=false")
	}
	if s.CA == nil {
		return lines
	}

	port := stock.Port(t)
	m.SecureAddr, m.KeyStore, m.TrustStore = m.Host.Address(port), m.path("keys.jks"), m.path("trust.jks")
	s.CA.Issue(fmt.Sprint("zk", m.ID), m.Host.IP(), m.Host.Name()).WriteKeyStore(m.KeyStore, certs.JKS)
	s.CA.WriteTrustStore(m.TrustStore, certs.JKS)
	lines = append(lines, fmt.Sprint("secureClientPort=", port), "secureClientPortAddress="+m.Host.IP(),
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory")
	lines = append(lines, storeSettings("ssl.", m.KeyStore, m.TrustStore)...)
	if s.MemberTLS {
		lines = append(append(lines, "sslQuorum=true"), storeSettings("ssl.quorum.", m.KeyStore, m.TrustStore)...)
	}
	return lines
}

func storeSettings(prefix, keys, trust string) []string {
	return []string{
		prefix + "keyStore.location=" + keys, prefix + "keyStore.password=" + certs.Password,
		prefix + "trustStore.location=" + trust, prefix + "trustStore.password=" + certs.Password,
	}
}

// SecureConnectString is ConnectString for the TLS ports.
func (e *Ensemble) SecureConnectString() string {
	var addrs []string
	for _, m := range e.Members {
		addrs = append(addrs, m.SecureAddr)
	}
	return strings.Join(addrs, ",")
}

// SASLFlags returns the -D flags with which a client, Java's or ours, logs in as
// user. With a KDC, that is a principal, which is added if need be.
func (s Security) SASLFlags(t stock.T, user string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "jaas.conf")
	if s.KDC == nil {
		stock.WriteFile(t, path, section("Client", fmt.Sprintf("%s username=%q password=%q", digestModule, user, s.Users[user])))
		return []string{jaasFlag + path, "-Dzookeeper.fips-mode=false"}
	}
	stock.WriteFile(t, path, section("Client", keytabModule(s.KDC.Keytab(t, user), s.KDC.Principal(user))))
	return []string{jaasFlag + path, s.KDC.JavaFlag()}
}

// TLSFlags returns the -D flags with which a client trusts the members and presents cert.
func (s Security) TLSFlags(t stock.T, cert *certs.Cert) []string {
	dir := t.TempDir()
	keys, trust := cert.WriteKeyStore(filepath.Join(dir, "keys.jks"), certs.JKS), s.CA.WriteTrustStore(filepath.Join(dir, "trust.jks"), certs.JKS)
	return append(storeSettings("-Dzookeeper.ssl.", keys.Path, trust.Path),
		"-Dzookeeper.client.secure=true", "-Dzookeeper.clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty")
}

// Client turns -D flags into the Security of client.Options.
func Client(t stock.T, flags ...string) *zkauth.Client {
	t.Helper()
	properties := map[string]string{}
	for _, flag := range flags {
		key, value, _ := strings.Cut(strings.TrimPrefix(flag, "-D"), "=")
		properties[key] = value
	}
	c, err := zkauth.NewClient(properties, nil)
	stock.Check(t, err)
	t.Cleanup(c.Close)
	return c
}
