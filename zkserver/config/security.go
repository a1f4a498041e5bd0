package config

import (
	"maps"
	"slices"
	"strings"
)

// guard is a setting that asks for protection that this server cannot give.
type guard struct {
	key     string // without "zookeeper."; a trailing dot matches every key below it
	feature string
	// harmless lists the values, in lower case, that ask for nothing.
	harmless []string
}

var off = []string{"false"}

var guards = []guard{
	{"secureClientPort", "TLS for clients", nil},
	{"secureClientPortAddress", "TLS for clients", nil},
	{"client.portUnification", "TLS for clients", off},
	{"sslQuorum", "TLS between members", off},
	{"portUnification", "TLS between members", off},
	{"ssl.", "TLS", nil},
	{"admin.forceHttps", "TLS for the admin port", off},
	{"admin.portUnification", "TLS for the admin port", off},
	{"admin.needClientAuth", "TLS for the admin port", off},
	{"metricsProvider.httpsPort", "TLS for metrics", nil},
	{"metricsProvider.ssl.", "TLS for metrics", nil},
	{"X509AuthenticationProvider.", "certificate authentication", nil},
	{"java.security.auth.login.config", "SASL authentication", nil},
	{"sessionRequireClientSASLAuth", "SASL authentication", off},
	{"requireClientAuthScheme", "SASL authentication", nil},
	{"SASLAuthenticationProvider.", "SASL authentication", nil},
	{"sasl.serverconfig", "SASL authentication", nil},
	{"superUser", "SASL authentication", nil},
	{"superUser.", "SASL authentication", nil},
	{"quorum.auth.enableSasl", "SASL between members", off},
	{"quorum.auth.learnerRequireSasl", "SASL between members", off},
	{"quorum.auth.serverRequireSasl", "SASL between members", off},
	{"enforce.auth.enabled", "compulsory authentication", off},
	{"ensembleAuthName", "ensemble name authentication", nil},
	{"authProvider.", "an authentication provider other than digest and ip", []string{
		"org.apache.zookeeper.server.auth.digestauthenticationprovider",
		"org.apache.zookeeper.server.auth.ipauthenticationprovider",
	}},
	{"DigestAuthenticationProvider.digestAlg", "a digest other than SHA-1", []string{"sha1", "sha-1"}},
	{"DigestAuthenticationProvider.enabled", "turning digest authentication off", []string{"true"}},
	{"audit.enable", "an audit log", off},
}

// refuseSecurity fails for each guard that is set. It goes by what the operator
// meant, so it also matches a key that is misplaced or in the wrong case.
func (s *settings) refuseSecurity() {
	check := func(values map[string]string, lookUp func(string) setting) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			name := strings.TrimPrefix(strings.ToLower(key), propertyPrefix)
			for _, g := range guards {
				want := strings.ToLower(g.key)
				if name != want && (!strings.HasSuffix(want, ".") || !strings.HasPrefix(name, want)) {
					continue
				}
				if v := lookUp(key); !slices.Contains(g.harmless, strings.ToLower(v.value)) {
					s.fail("%s: %s asks for %s, which zkserver does not support; keep this ensemble on ZooKeeper, or remove the setting to run without it",
						v.origin, v.key, g.feature)
				}
			}
		}
	}
	check(s.cfg, s.file)
	check(s.flags, s.flag)
}
