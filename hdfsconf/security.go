package hdfsconf

import (
	"strings"
)

const (
	keyAuthorization       = "hadoop.security.authorization"
	keyGroupMapping        = "hadoop.security.group.mapping"
	keyCredentialProviders = "hadoop.security.credential.provider.path"
	keyClearTextFallback   = "hadoop.security.credential.clear-text-fallback"
)

// CheckSecurity refuses the security settings that the Program given to Load
// cannot honour; with no Program, those that any of them cannot. Running in
// spite of one would leave open what the operator believes closed.
func (c *Config) CheckSecurity() error {
	r := c.Reader()
	if c.program == "" {
		r.checkSecurity(ZKFC)
		r.checkSecurity(JournalNode)
	} else {
		r.checkSecurity(c.program)
	}
	return r.Err()
}

func (r *Reader) checkSecurity(program Program) {
	if v := r.Value(KeyAuthentication); strings.EqualFold(trim(v.Text), "kerberos") {
		r.fail(v.errorf("Understudy does not support Kerberos and will not run without it; use Hadoop's own programs on this cluster"))
	} else if !strings.EqualFold(trim(v.Text), "simple") {
		r.reject(v, trim(v.Text), "simple or kerberos")
	}
	// Service ACLs are the server's business, and haadmin serves nothing.
	if program != HAAdmin && r.securityFlag(keyAuthorization) {
		r.unsupported(r.Value(keyAuthorization), program, "service authorization (hadoop-policy.xml)")
	}
	switch program {
	case ZKFC:
		r.checkZooKeeperSecurity()
		r.checkGroupMapping()
	case JournalNode:
		r.checkHTTPSecurity()
	}
}

// securityFlag is Bool, but refuses an unbound reference: hadoop-env.sh may
// bind it for Hadoop, and then the default would turn the protection off for us alone.
func (r *Reader) securityFlag(key string) bool {
	if v := r.Value(key); strings.Contains(v.Text, "${") {
		r.reject(v, trim(v.Text), "true or false")
		return defaultText(key) == "true"
	}
	return r.Bool(key)
}

func (r *Reader) unsupported(v Value, program Program, feature string) {
	r.fail(v.errorf("%s does not support %s and will not run without it; use Hadoop's own `hdfs %s` with this setting", program, feature, program))
}

// checkGroupMapping refuses administrators' groups that the operating system does not decide.
func (r *Reader) checkGroupMapping() {
	if len(r.accessList(KeyAdministrators).Groups) == 0 {
		return
	}
	switch strings.TrimPrefix(r.String(keyGroupMapping), "org.apache.hadoop.security.") {
	case "", "JniBasedUnixGroupsMappingWithFallback", "JniBasedUnixGroupsMapping", "ShellBasedUnixGroupsMapping":
	default:
		r.Failf(keyGroupMapping, "zkfc takes groups from the operating system only; name users instead of groups in %s", KeyAdministrators)
	}
}
