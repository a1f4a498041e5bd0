package hdfsconf

import (
	"strings"
)

const (
	keyAuthorization = "hadoop.security.authorization"
	keySASLResolver  = "hadoop.security.saslproperties.resolver.class"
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
	security := r.security(program)
	if v := r.Value(keySASLResolver); security.Kerberos && trim(v.Text) != "" && trim(v.Text) != "org.apache.hadoop.security.SaslPropertiesResolver" {
		r.fail(v.errorf("%s cannot run a Java class to choose each peer's protection; start it with -D %s= -D %s=LEVEL, naming the level that it must use", program, keySASLResolver, KeyRPCProtection))
	}
	// Service ACLs are the server's business, and haadmin serves nothing.
	if security.Authorization && program != HAAdmin {
		r.policy(program)
	}
	switch program {
	case ZKFC:
		r.checkZooKeeperSecurity()
		r.AccessList(KeyAdministrators)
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
