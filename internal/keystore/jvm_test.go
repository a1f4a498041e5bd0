package keystore

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFollowJVM(t *testing.T) {
	policy := func(text string) string {
		path := filepath.Join(t.TempDir(), "java.security")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return "java.security.properties=" + path
	}
	for flag, want := range map[string]string{
		"com.sun.net.ssl.checkRevocation=true":                  "revocation",
		"com.sun.net.ssl.checkRevocation=false":                 "<nil>",
		"jdk.tls.namedGroups=secp384r1":                         "limits on TLS",
		"jdk.tls.server.protocols=TLSv1.2,TLSv1.3":              "[TLSv1.2 TLSv1.3] [own] <nil>",
		"jdk.tls.server.cipherSuites=other":                     "[] [own] <nil>",
		"jdk.tls.client.protocols=TLSv1.3":                      "[] [own] <nil>",
		"java.security.properties=/no/such":                     "cannot be read",
		policy("networkaddress.cache.ttl=5\n#ocsp.enable=true"): "<nil>",
		policy("a=b\r\n jdk.tls.disabledAlgorithms=TLSv1.2"):    "with jdk.tls.disabledAlgorithms,",
	} {
		key, value, _ := strings.Cut(flag, "=")
		o := Options{Ciphers: []string{"own"}}
		err := o.FollowJVM(map[string]string{key: value}, ServerSide)
		if got := fmt.Sprint(o.Protocols, o.Ciphers, err); !strings.Contains(got, want) {
			t.Errorf("-D%s: got %s, want %s", flag, got, want)
		}
	}
}
