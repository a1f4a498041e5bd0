package keystore

import (
	"fmt"
	"regexp"
	"strings"
)

// Side is one end of TLS, as the JVM's properties name it.
type Side string

const (
	ClientSide Side = "client"
	ServerSide Side = "server"
)

// FollowJVM fills what o leaves unset from a JVM's system properties, and refuses those that ask for more than we can
// give.
func (o *Options) FollowJVM(properties map[string]string, side Side) error {
	const trust = "javax.net.ssl.trustStore"
	if side == ClientSide && o.Trust.Path == "" && properties[trust] != "" {
		o.Trust = Store{Path: properties[trust], Type: properties[trust+"Type"], Password: properties[trust+"Password"], Setting: "-D" + trust}
	}
	own := "jdk.tls." + string(side)
	fill := func(list *[]string, setting *string, key string) {
		if names := strings.Trim(properties[key], `"'`); len(*list) == 0 && names != "" {
			*list, *setting = strings.Split(names, ","), "-D"+key
		}
	}
	fill(&o.Protocols, &o.ProtocolsSetting, own+".protocols")
	fill(&o.Ciphers, &o.CiphersSetting, own+".cipherSuites")

	const revocation, policy = "com.sun.net.ssl.checkRevocation", "java.security.properties"
	for _, key := range []string{own + ".SignatureSchemes", "jdk.tls.namedGroups"} {
		if properties[key] != "" {
			return unsupported(key, "limits on TLS beyond protocols and ciphers")
		}
	}
	if properties[revocation] != "" && !strings.EqualFold(properties[revocation], "false") {
		return unsupported(revocation, "revocation checks")
	}
	if properties[policy] == "" {
		return nil
	}
	// Many such files only tune the cache of host names.
	text, err := readFile(strings.TrimPrefix(strings.TrimPrefix(properties[policy], "="), "file:"))
	if err != nil {
		return fmt.Errorf("-D%s asks for a Java security policy that cannot be read: %w", policy, err)
	}
	if match := regexp.MustCompile(`(?m)^\s*((?:jdk\.tls|jdk\.certpath|ocsp|security\.provider|include\b)[\w.]*)`).FindSubmatch(text); match != nil {
		return unsupported(policy, "a Java security policy with "+string(match[1]))
	}
	return nil
}

func unsupported(key, feature string) error {
	return fmt.Errorf("-D%s asks for %s, which we cannot honour; leave it out of this program's flags to go without", key, feature)
}
