package hdfsconf

import (
	"slices"
	"strings"
)

const (
	keyAuthorization       = "hadoop.security.authorization"
	keyGroupMapping        = "hadoop.security.group.mapping"
	keyCredentialProviders = "hadoop.security.credential.provider.path"
	keyClearTextFallback   = "hadoop.security.credential.clear-text-fallback"
	keyZKTLS               = "hadoop.zk.ssl.enabled"
	keyZKFCTLS             = "dfs.ha.zkfc.client.ssl.enabled"
	keyHTTPFilters         = "hadoop.http.filter.initializers"
	keyHTTPAuthentication  = "hadoop.http.authentication.type"
	keyHTTPAnonymous       = "hadoop.http.authentication.simple.anonymous.allowed"

	staticUserFilter = "org.apache.hadoop.http.lib.StaticUserWebFilter"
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

func (r *Reader) checkZooKeeperSecurity() {
	tls := keyZKFCTLS
	if r.conf.Has(keyZKTLS) {
		tls = keyZKTLS
	}
	if r.securityFlag(tls) {
		r.unsupported(r.Value(tls), ZKFC, "TLS to ZooKeeper")
	}
	jvm := r.conf.jvmOptions(ZKFC)
	if v := jvm["zookeeper.client.secure"]; strings.EqualFold(v.Text, "true") {
		r.unsupported(v, ZKFC, "TLS to ZooKeeper")
	}
	if v := jvm["java.security.auth.login.config"]; v.Set && !strings.EqualFold(jvm["zookeeper.sasl.client"].Text, "false") {
		r.unsupported(v, ZKFC, "SASL to ZooKeeper")
	}
	// Hadoop's controller skips providers stored in HDFS, which may be down.
	if slices.ContainsFunc(r.List(keyCredentialProviders), func(uri string) bool {
		_, store, _ := strings.Cut(uri, "://")
		return !strings.HasPrefix(store, "hdfs@") && !strings.HasPrefix(store, "hdfs/")
	}) {
		r.Failf(keyCredentialProviders, "zkfc cannot read credential providers, and one may hold %[1]s; set %[1]s=@FILE if it does, then start zkfc with -D %[2]s=", KeyZKAuth, keyCredentialProviders)
	}
	if !r.securityFlag(keyClearTextFallback) && r.anySuffixOf(KeyZKAuth) {
		r.Failf(keyClearTextFallback, "forbids the clear-text %s, and zkfc cannot read credential providers; remove one of the two keys", KeyZKAuth)
	}
}

func (r *Reader) anySuffixOf(key string) bool {
	for name := range r.conf.entries {
		if name == key || strings.HasPrefix(name, key+".") {
			return true
		}
	}
	return false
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

func (r *Reader) checkHTTPSecurity() {
	if r.httpPolicy() != httpOnly {
		r.unsupported(r.Value(KeyHTTPPolicy), JournalNode, "HTTPS")
	}
	for _, filter := range r.List(keyHTTPFilters) {
		switch filter {
		case staticUserFilter, "org.apache.hadoop.security.HttpCrossOriginFilterInitializer":
			// Neither keeps anyone out.
		case "org.apache.hadoop.security.AuthenticationFilterInitializer":
			if r.String(keyHTTPAuthentication) != "simple" {
				r.unsupported(r.Value(keyHTTPAuthentication), JournalNode, "HTTP authentication")
			} else if !strings.EqualFold(r.String(keyHTTPAnonymous), "true") {
				r.unsupported(r.Value(keyHTTPAnonymous), JournalNode, "HTTP authentication")
			}
		default:
			r.unsupported(r.Value(keyHTTPFilters), JournalNode, "the HTTP filter "+filter)
			return
		}
	}
}
