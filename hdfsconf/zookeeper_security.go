package hdfsconf

import (
	"slices"
	"strings"
)

const (
	keyZKTLS   = "hadoop.zk.ssl.enabled"
	keyZKFCTLS = "dfs.ha.zkfc.client.ssl.enabled"
)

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
