package hdfsconf

import (
	"maps"
	"slices"
	"strings"
)

const (
	keyZKTLS   = "hadoop.zk.ssl.enabled"
	keyZKFCTLS = "dfs.ha.zkfc.client.ssl.enabled"
)

// ZKSecurity is how a client proves itself to ZooKeeper, and checks the servers. The zero value is neither.
type ZKSecurity struct {
	// SASL says that a JAAS file is named, which may yet lack a section for the client.
	SASL, TLS bool
	// Unusable is why haadmin cannot have the controllers' identity. It can still do its other work.
	Unusable error

	properties *map[string]string // a pointer, so that printing shows no password
}

// Properties returns the system properties that ZooKeeper's Java client would see.
func (s ZKSecurity) Properties() map[string]string {
	if s.properties == nil {
		return map[string]string{}
	}
	return maps.Clone(*s.properties)
}

func (r *Reader) checkZooKeeperSecurity() {
	r.zkSecurity()
	r.zkAuth()
}

func (r *Reader) zkSecurity() (s ZKSecurity) {
	// haadmin acts as a controller would, but for what its own variables say.
	options := r.conf.jvmOptions(ZKFC)
	if r.conf.program == HAAdmin {
		for name, v := range r.conf.jvmOptions(HAAdmin) {
			if !slices.Contains(sharedOptions, v.Origin.File) {
				options[name] = v
			}
		}
	}
	properties := map[string]string{}
	for name, v := range options {
		properties[name] = v.Text
	}

	enabled := keyZKFCTLS
	if r.conf.Has(keyZKTLS) {
		enabled = keyZKTLS
	}
	if r.securityFlag(enabled) {
		properties["zookeeper.client.secure"] = "true"
		for _, store := range []string{"keyStore", "trustStore"} {
			key := "hadoop.zk.ssl." + strings.ToLower(store)
			location := r.String(key + ".location")
			if location == "" {
				r.Failf(enabled, "asks for TLS to ZooKeeper, which needs %s.location", key)
			}
			properties["zookeeper.ssl."+store+".location"] = location
			if password, found := r.Password(key + ".password"); found {
				properties["zookeeper.ssl."+store+".password"] = string(password.Reveal())
			}
		}
	}
	// A value that is neither true nor false counts here, so that the client refuses it.
	isFalse := func(name string) bool { return strings.EqualFold(properties[name], "false") }
	s.TLS = properties["zookeeper.client.secure"] != "" && !isFalse("zookeeper.client.secure")
	s.SASL = properties["java.security.auth.login.config"]+properties["zookeeper.sasl.clientconfig"] != "" && !isFalse("zookeeper.sasl.client")
	if s.TLS || s.SASL {
		s.properties = &properties
	}
	return s
}
