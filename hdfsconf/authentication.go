package hdfsconf

import (
	"slices"
	"strings"

	"understudy/internal/kerberos"
)

// Hadoop's keys for Kerberos.
const (
	KeyAuthentication    = "hadoop.security.authentication"
	KeyRPCProtection     = "hadoop.rpc.protection"
	KeyFallbackToSimple  = "ipc.client.fallback-to-simple-auth-allowed"
	KeyAuthToLocal       = "hadoop.security.auth_to_local"
	KeyAuthToLocalStyle  = "hadoop.security.auth_to_local.mechanism"
	KeyNameNodeKeytab    = "dfs.namenode.keytab.file"
	KeyNameNodePrincipal = "dfs.namenode.kerberos.principal"
	KeyJournalKeytab     = "dfs.journalnode.keytab.file"
	KeyJournalPrincipal  = "dfs.journalnode.kerberos.principal"

	keyDataTransferProtection = "dfs.data.transfer.protection"
)

// Protection is a value of hadoop.rpc.protection.
type Protection string

// The protections, from the weakest.
const (
	Authentication Protection = "authentication"
	Integrity      Protection = "integrity"
	Privacy        Protection = "privacy"
)

var protections = []Protection{Authentication, Integrity, Privacy}

// Security says how the cluster's programs authenticate one another.
type Security struct {
	// Kerberos is false under simple authentication, which trusts the stated
	// user. The fields after Authorization are then zero.
	Kerberos bool
	// Authorization is whether hadoop-policy.xml applies.
	Authorization bool
	// Protections are those allowed for calls, the preferred one first.
	Protections []Protection
	// FallbackToSimple lets a client go on when a server asks for no Kerberos.
	FallbackToSimple bool
	// AuthToLocal holds the rules for short names. Under MITRules, a principal
	// that none of them matches keeps its full name instead of being refused.
	AuthToLocal string
	MITRules    bool
	// Krb5Conf is the JVM's java.security.krb5.conf, if that is set.
	Krb5Conf string
	// DataTransferProtection is the strongest that DataNodes allow, or "".
	DataTransferProtection Protection
}

func strongest(allowed []Protection) Protection {
	for _, p := range slices.Backward(protections) {
		if slices.Contains(allowed, p) {
			return p
		}
	}
	return Authentication
}

// Security returns the settings that all programs share.
func (c *Config) Security() (Security, error) {
	r := c.Reader()
	return r.security(c.program), r.Err()
}

func (r *Reader) security(program Program) Security {
	s := Security{Kerberos: r.kerberos()}
	if program == HAAdmin {
		s.Authorization = r.Bool(keyAuthorization)
	} else {
		s.Authorization = r.securityFlag(keyAuthorization)
	}
	if !s.Kerberos {
		return s
	}
	if s.Protections = r.protections(KeyRPCProtection); len(s.Protections) == 0 {
		s.Protections = []Protection{Authentication}
	}
	if allowed := r.protections(keyDataTransferProtection); len(allowed) > 0 {
		s.DataTransferProtection = strongest(allowed)
	}
	s.FallbackToSimple = r.Bool(KeyFallbackToSimple)
	s.AuthToLocal = r.String(KeyAuthToLocal)
	switch style := r.Value(KeyAuthToLocalStyle); strings.ToLower(trim(style.Text)) {
	case "mit":
		s.MITRules = true
	case "", "hadoop":
	default:
		r.reject(style, trim(style.Text), "hadoop or MIT")
	}
	var err error
	if s.Krb5Conf, err = kerberos.JVMConfigPath(r.conf.systemProperties()); err != nil {
		r.fail(&Error{Message: err.Error()})
	}
	return s
}

func (r *Reader) kerberos() bool {
	v := r.Value(KeyAuthentication)
	method := strings.ToLower(trim(v.Text))
	if method != "simple" && method != "kerberos" {
		r.reject(v, trim(v.Text), "simple or kerberos")
	}
	return method == "kerberos"
}

func (r *Reader) protections(key string) []Protection {
	var allowed []Protection
	for _, word := range r.List(key) {
		if p := Protection(strings.ToLower(word)); slices.Contains(protections, p) {
			allowed = append(allowed, p)
		} else {
			r.reject(r.Value(key), word, "authentication, integrity or privacy")
		}
	}
	return allowed
}
