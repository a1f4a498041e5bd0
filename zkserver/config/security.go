package config

import (
	"crypto"
	"maps"
	"slices"
	"strings"

	"understudy/internal/jaas"
	"understudy/internal/keystore"
	"understudy/internal/zkauth"
	"understudy/zkserver/acl"
)

const (
	providers      = "org.apache.zookeeper.server.auth."
	digestProvider = providers + "DigestAuthenticationProvider"
	ipProvider     = providers + "IPAuthenticationProvider"
)

// Security is how a server knows its clients and its peers.
type Security struct {
	// Properties are the system properties that stock would have. They hold secrets.
	Properties map[string]string

	Schemes    acl.Schemes
	DigestHash crypto.Hash
	// RequiredSchemes, if there are any, are those of which a client must use one.
	RequiredSchemes []string

	SASL            *zkauth.ServerSettings // nil without SASL
	SASLSuperUsers  []string
	AllowSASLFailed bool // a client that fails stays on, with no identity

	TLS                   *zkauth.TLS // nil unless a client port has it
	ClientPortUnification bool        // ClientAddr takes TLS as well as plain text
	X509SuperUser         string

	Quorum QuorumSecurity
}

// QuorumSecurity is how members know one another.
type QuorumSecurity struct {
	TLS             *zkauth.TLS // nil unless one of the next two is set
	DialTLS         bool        // sslQuorum
	PortUnification bool        // take plain text as well as TLS

	SASL, LearnerRequireSASL, ServerRequireSASL bool
	ServicePrincipal                            string // may hold _HOST
	Learner, Server                             jaas.Section
}

// security reads the files of passwords too, but no keytab or key store.
func (s *settings) security(c *Config) {
	s.accessControl(c)
	s.clientTLS(c)
	s.quorumTLS(&c.Quorum)
	var logins *jaas.File
	if v := s.flag(jaas.Property); v.set {
		var err error
		if logins, err = jaas.Load(v.value, c.Properties); err != nil {
			s.errs = append(s.errs, err)
			return
		}
	}
	s.clientSASL(c, logins)
	s.quorumSASL(c, logins)
	s.requiredSchemes(c)
	s.refuseTheRest()
}

var digestHashes = map[string]crypto.Hash{
	"SHA": crypto.SHA1, "SHA1": crypto.SHA1, "SHA-1": crypto.SHA1, "SHA-224": crypto.SHA224, "SHA-256": crypto.SHA256, "SHA256": crypto.SHA256,
	"SHA-384": crypto.SHA384, "SHA-512": crypto.SHA512, "SHA3-224": crypto.SHA3_224, "SHA3-256": crypto.SHA3_256,
	"SHA3-384": crypto.SHA3_384, "SHA3-512": crypto.SHA3_512,
}

func (s *settings) accessControl(c *Config) {
	c.Schemes.NoDigest = !s.property("DigestAuthenticationProvider.enabled").boolean(true)
	algorithm := s.property("DigestAuthenticationProvider.digestAlg")
	if c.DigestHash = digestHashes[strings.ToUpper(algorithm.text("SHA1"))]; c.DigestHash == 0 {
		algorithm.reject("is not a SHA-1, SHA-2 or SHA-3 digest")
	}
	for _, v := range s.below("authProvider.") {
		switch v.value {
		case providers + "SASLAuthenticationProvider":
			c.Schemes.SASL = true
		case providers + "X509AuthenticationProvider":
			c.Schemes.X509 = true
		case digestProvider:
			c.Schemes.NoDigest = false
		case ipProvider:
		default:
			v.reject("is not one of ZooKeeper's SASL, X509, Digest and IP providers, and zkserver has no others")
		}
	}
}

// tls returns the settings below prefix, or nil if no port is to use them.
func (s *settings) tls(prefix string, wanted bool) *zkauth.TLS {
	short := strings.TrimPrefix(prefix, propertyPrefix)
	for _, key := range zkauth.TLSKeys {
		s.property(short + key)
	}
	if !wanted {
		return nil
	}
	t, err := zkauth.ParseTLS(s.properties(), prefix)
	if err != nil {
		s.fail("%s: %w", s.path, err)
	}
	if err := t.FollowJVM(s.flags, keystore.ServerSide); err != nil {
		s.errs = append(s.errs, err)
	}
	if t.Keys.Path == "" {
		s.fail("%s: TLS needs this server's key and certificate in %s", s.path, t.Keys.Setting)
	}
	// The system's anchors would let in anyone with a public certificate.
	if t.Trust.Path == "" && (t.ClientAuth != keystore.None || prefix == zkauth.QuorumPrefix) {
		s.fail("%s: checking peers' certificates needs %s", s.path, t.Trust.Setting)
	}
	return t
}

func (s *settings) clientTLS(c *Config) {
	c.ClientPortUnification = s.property("client.portUnification").boolean(false)
	c.TLS = s.tls(zkauth.ClientPrefix, c.SecureAddr != "" || c.ClientPortUnification)
	c.Schemes.X509 = c.Schemes.X509 || c.TLS != nil
	c.X509SuperUser = s.property("X509AuthenticationProvider.superUser").text("")
	// One server does all that stock's two do, and stores always reload.
	factory := s.property("serverCnxnFactory")
	if factory.set && !slices.Contains([]string{"NIOServerCnxnFactory", "NettyServerCnxnFactory"}, strings.TrimPrefix(factory.value, "org.apache.zookeeper.server.")) {
		c.Warnings = append(c.Warnings, factory.origin+": "+factory.key+" has no effect")
	}
	s.property("client.certReload")
	s.property("fips-mode")
	s.file("sslQuorumReloadCertFiles")
}

func (s *settings) quorumTLS(q *QuorumSecurity) {
	q.DialTLS, q.PortUnification = s.file("sslQuorum").boolean(false), s.file("portUnification").boolean(false)
	q.TLS = s.tls(zkauth.QuorumPrefix, q.DialTLS || q.PortUnification)
}

// section returns the login that name gives, which because needs.
func (s *settings) section(logins *jaas.File, name, because string) jaas.Section {
	if logins == nil {
		s.fail("%s: %s needs a JAAS file with a %s section; pass -D%s=FILE in SERVER_JVMFLAGS", s.path, because, name, jaas.Property)
		return jaas.Section{}
	}
	section, err := logins.Section(name)
	if err != nil {
		s.errs = append(s.errs, err)
	} else if fips := s.property("fips-mode"); fips.boolean(false) && section.Kerberos == nil {
		fips.reject("forbids DIGEST-MD5, which this asks for: " + section.Origin)
	}
	return section
}

func (s *settings) clientSASL(c *Config, logins *jaas.File) {
	c.AllowSASLFailed = s.property("allowSaslFailedClients").boolean(false)
	for _, v := range append(s.below("superUser."), s.property("superUser")) {
		if v.value != "" {
			c.SASLSuperUsers = append(c.SASLSuperUsers, v.text(""))
		}
	}
	settings := zkauth.ServerSettings{
		// Stock takes the exact word here. Reading more into it would change who owns which nodes.
		RemoveHost:  !s.property("kerberos.removeHostFromPrincipal").unless("true"),
		RemoveRealm: !s.property("kerberos.removeRealmFromPrincipal").unless("true"),
		AuthToLocal: s.property("security.auth_to_local").value,
	}
	superPassword, name := s.property("SASLAuthenticationProvider.superPassword"), s.property("sasl.serverconfig")
	if !name.set && (logins == nil || !logins.Has("Server")) {
		if logins != nil {
			c.Warnings = append(c.Warnings, "the JAAS file has no Server section, so clients cannot use SASL")
		}
		return
	}
	settings.Section = s.section(logins, name.text("Server"), name.key)
	if _, listed := settings.Section.Users[acl.Super]; listed && superPassword.set {
		settings.Section.Users[acl.Super] = superPassword.value
	}
	if c.SASL = &settings; !c.Schemes.SASL {
		c.Warnings = append(c.Warnings, s.path+": sasl ACLs match nobody without authProvider.1="+providers+"SASLAuthenticationProvider")
	}
}

func (s *settings) quorumSASL(c *Config, logins *jaas.File) {
	const prefix = "quorum.auth."
	q, enable := &c.Quorum, s.file(prefix+"enableSasl")
	learner, server := s.file(prefix+"learnerRequireSasl"), s.file(prefix+"serverRequireSasl")
	q.SASL, q.LearnerRequireSASL, q.ServerRequireSASL = enable.boolean(false), learner.boolean(false), server.boolean(false)
	if q.LearnerRequireSASL && !q.SASL {
		learner.reject("needs " + enable.key + "=true")
	}
	if q.ServerRequireSASL && !q.LearnerRequireSASL {
		server.reject("needs " + learner.key + "=true")
	}
	principal := s.file(prefix + "kerberos.servicePrincipal").text("zkquorum/localhost")
	learnerSection, serverSection := s.file(prefix+"learner.saslLoginContext").text("QuorumLearner"), s.file(prefix+"server.saslLoginContext").text("QuorumServer")
	if q.SASL && !c.Standalone() {
		q.ServicePrincipal, q.Learner, q.Server = principal, s.section(logins, learnerSection, enable.key), s.section(logins, serverSection, enable.key)
	}
}

func (s *settings) requiredSchemes(c *Config) {
	schemes := strings.Fields(strings.ReplaceAll(s.property("enforce.auth.schemes").text(""), ",", " "))
	by := s.property("enforce.auth.enabled")
	required := by.boolean(false)
	if sasl := s.property("sessionRequireClientSASLAuth"); sasl.boolean(false) {
		by, required, schemes = sasl, true, []string{acl.SASL}
	}
	if required {
		if c.RequiredSchemes = schemes; len(schemes) == 0 {
			by.reject("needs enforce.auth.schemes, such as sasl or x509")
		}
	}
	for _, scheme := range c.RequiredSchemes {
		switch {
		case !c.Schemes.Has(scheme):
			by.reject("requires the scheme " + scheme + ", which is not on; sasl needs its authProvider line, and x509 a TLS port")
		case scheme == acl.SASL && c.SASL == nil && len(schemes) == 1:
			by.reject("would refuse every client, as no JAAS file has a Server section")
		case scheme == acl.Digest || scheme == acl.IP:
			c.Warnings = append(c.Warnings, s.path+": enforce.auth.schemes keeps nobody out, as any client can have a "+scheme+" identity")
		}
	}
	// Many guides give this key, which no release since 3.4 has read.
	if v := s.property("requireClientAuthScheme"); v.set && !slices.Equal(c.RequiredSchemes, []string{v.value}) {
		v.reject("does nothing in ZooKeeper, which lets in clients that have not authenticated; " +
			"add sessionRequireClientSASLAuth=true to refuse them, or remove it to go on as before")
	}
}

// properties returns the system properties of a stock server, which adds zoo.cfg's keys to the JVM's.
func (s *settings) properties() map[string]string {
	all := map[string]string{}
	maps.Copy(all, s.flags)
	for key, value := range s.cfg {
		all[propertyPrefix+key] = value
	}
	return all
}

// below returns the properties whose keys start with prefix.
func (s *settings) below(prefix string) (found []setting) {
	for _, key := range slices.Sorted(maps.Keys(s.properties())) {
		if strings.HasPrefix(key, propertyPrefix+prefix) {
			found = append(found, s.property(strings.TrimPrefix(key, propertyPrefix)))
		}
	}
	return found
}
