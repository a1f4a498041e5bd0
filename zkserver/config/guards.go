package config

import (
	"maps"
	"slices"
	"strings"
)

// guard is a setting that asks for protection.
type guard struct {
	key     string // without "zookeeper."; a trailing dot matches every key below it
	feature string
	// harmless lists the values, in lower case, that ask for nothing.
	harmless []string
}

var off = []string{"false"}

// unsupported is what this server cannot give.
var unsupported = []guard{
	{"admin.forceHttps", "TLS for the admin port", off},
	{"admin.portUnification", "TLS for the admin port", off},
	{"admin.needClientAuth", "TLS for the admin port", off},
	{"metricsProvider.httpsPort", "TLS for metrics", nil},
	{"metricsProvider.ssl.", "TLS for metrics", nil},
	{"ensembleAuthName", "ensemble name authentication", nil},
	{"letAnySaslUserDoX", "an ACL id that stands for every SASL user", nil},
	{"audit.enable", "an audit log", off},
}

// supported is what it gives, if the key is spelled and placed as stock needs it.
var supported = []guard{
	{"secureClientPort", "TLS for clients", nil},
	{"secureClientPortAddress", "TLS for clients", nil},
	{"client.portUnification", "TLS for clients", off},
	{"sslQuorum", "TLS between members", off},
	{"portUnification", "TLS between members", off},
	{"ssl.", "TLS", nil},
	{"X509AuthenticationProvider.", "certificate authentication", nil},
	{"java.security.auth.login.config", "SASL authentication", nil},
	{"sessionRequireClientSASLAuth", "SASL authentication", off},
	{"SASLAuthenticationProvider.", "SASL authentication", nil},
	{"sasl.serverconfig", "SASL authentication", nil},
	{"superUser", "a super user", nil},
	{"superUser.", "a super user", nil},
	{"quorum.auth.", "SASL between members", off},
	{"enforce.auth.enabled", "compulsory authentication", off},
	{"authProvider.", "an authentication provider", []string{strings.ToLower(digestProvider), strings.ToLower(ipProvider)}},
	{"DigestAuthenticationProvider.digestAlg", "a digest other than SHA-1", []string{"sha1", "sha-1"}},
	{"DigestAuthenticationProvider.enabled", "turning digest authentication off", []string{"true"}},
}

// refuse fails for each of guards that is set and that nothing has read. It goes
// by what the operator meant, so it also matches a key that is misplaced or in the wrong case.
func (s *settings) refuse(guards []guard, why string) {
	check := func(values map[string]string, used map[string]bool, lookUp func(string) setting) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			name := strings.TrimPrefix(strings.ToLower(key), propertyPrefix)
			for _, g := range guards {
				want := strings.ToLower(g.key)
				if used[key] || name != want && (!strings.HasSuffix(want, ".") || !strings.HasPrefix(name, want)) {
					continue
				}
				if v := lookUp(key); !slices.Contains(g.harmless, strings.ToLower(v.value)) {
					s.fail("%s: %s asks for %s, %s", v.origin, v.key, g.feature, why)
				}
			}
		}
	}
	check(s.cfg, s.usedCfg, s.file)
	check(s.flags, s.usedFlag, s.flag)
}

// refuseTheRest runs after every security setting that we honour has been read.
func (s *settings) refuseTheRest() {
	s.refuse(unsupported, "which zkserver does not support; keep this ensemble on ZooKeeper, or remove the setting to run without it")
	s.refuse(supported, `but neither ZooKeeper nor zkserver reads it there or spelled so; in zoo.cfg a key has no "zookeeper." before it, `+
		"the JAAS file is a JVM flag, and secureClientPort, sslQuorum, portUnification and quorum.auth.* belong in zoo.cfg")
}
