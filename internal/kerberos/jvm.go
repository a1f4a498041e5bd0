package kerberos

import "fmt"

// JVMConfigPath returns the path for LoadConfig that a JVM's system properties give.
func JVMConfigPath(properties map[string]string) (string, error) {
	for _, key := range []string{"java.security.krb5.realm", "java.security.krb5.kdc"} {
		if properties[key] != "" {
			return "", fmt.Errorf("-D%s is not supported; put the realm and its KDC in krb5.conf", key)
		}
	}
	return properties["java.security.krb5.conf"], nil
}
