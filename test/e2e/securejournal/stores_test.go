package securejournal_test

import (
	"crypto/x509"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"understudy/internal/keystore"
	"understudy/test/certs"
	"understudy/test/stock"
)

// The commands for testdata/Stores.java.
const javaTools = `
keytool -genkeypair -keystore own.jks -storetype jks -alias jn -keyalg RSA -dname CN=jn -keypass keypass
keytool -importcert -keystore own.jks -alias ca -file ca.pem -noprompt
keytool -importkeystore -srckeystore own.jks -srcstorepass storepass -srcalias jn -srckeypass keypass -destkeystore own.jceks -deststoretype jceks
keytool -genkeypair -keystore own.p12 -storetype pkcs12 -alias jn -keyalg EC -dname CN=jn
keytool -importcert -keystore own.p12 -alias ca -file ca.pem -noprompt
keytool -importcert -keystore trust.jks -storetype jks -alias ca -file ca.pem -noprompt
keytool -importcert -keystore trust.p12 -storetype pkcs12 -alias ca -file ca.pem -noprompt
old -genkeypair -keystore old.p12 -storetype pkcs12 -alias jn -keyalg EC -dname CN=jn
old -importcert -keystore oldtrust.p12 -storetype pkcs12 -alias ca -file ca.pem -noprompt
credential create ssl.server.keystore.Password -value first
credential create ha.zookeeper.auth -value digest:u:pässword
`

func TestStoresFromTheRealTools(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	ca := certs.NewCA("ca")
	leaf := ca.IssueFor(certs.Request{Name: "middle", Authority: true}).Issue("jn")
	ca.WriteTrustStore(at("ca.pem"), certs.PEM)
	stock.WriteFile(t, at("key.pem"), string(leaf.KeyPEM()))
	stock.WriteFile(t, at("chain.pem"), string(leaf.ChainPEM()))

	opens := []string{"--add-opens=java.base/sun.security.tools.keytool=ALL-UNNAMED"}
	cmd := stock.Java(stock.Compile(t, stock.Hadoop(t), "testdata/Stores.java"), slices.Concat(stock.QuickStart, opens), "Stores")
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(strings.TrimSpace(javaTools))
	stock.MustRun(t, cmd)
	for _, line := range []string{
		"pkcs12 -export -inkey key.pem -in chain.pem -out openssl.p12",
		"pkcs12 -export -inkey key.pem -in chain.pem -out openssl1.p12 -legacy",
		"pkcs8 -topk8 -in key.pem -out pbes2.pem",
		"pkcs8 -topk8 -in key.pem -out sha1.pem -v1 PBE-SHA1-3DES",
		"pkcs8 -topk8 -in key.pem -out md5.pem -v1 PBE-MD5-DES -provider legacy -provider default",
		"ec -in key.pem -out traditional.pem -aes128",
	} {
		cmd := exec.Command("openssl", append(strings.Fields(line), "-passout", "pass:storepass")...)
		cmd.Dir = dir
		stock.MustRun(t, cmd)
	}

	// Every store is declared JKS, as Hadoop's default has it.
	store := func(name string) keystore.Store {
		return keystore.Store{Path: at(name), Type: "jks", Password: "storepass"}
	}
	for name, links := range map[string]int{
		"own.jks": 1, "own.jceks": 1, "own.p12": 1, "old.p12": 1, "openssl.p12": 3, "openssl1.p12": 3,
		"pbes2.pem": 3, "sha1.pem": 3, "md5.pem": 3, "traditional.pem": 3,
	} {
		s := store(name)
		switch filepath.Ext(name) {
		case ".jks", ".jceks":
			s.KeyPassword = "keypass"
		case ".pem":
			s.Path, s.KeyPath = at("chain.pem"), s.Path
		}
		if keys, err := s.Keys(); err != nil || len(keys) != 1 || keys[0].Leaf.Subject.CommonName != "jn" || len(keys[0].Certificate) != links {
			t.Errorf("%s: got %d keys: %v", name, len(keys), err)
		}
		s.Password = "wrong"
		if _, err := s.Keys(); err == nil {
			t.Errorf("%s opens with the wrong password", name)
		}
	}

	open := store("trust.jks")
	open.Password = ""
	for s, want := range map[keystore.Store]string{
		open: "ca", store("trust.jks"): "ca", store("trust.p12"): "ca", store("oldtrust.p12"): "ca",
		store("own.jks"): "ca jn", store("own.p12"): "ca jn", store("openssl.p12"): "jn",
	} {
		if list, err := s.Trusted(); err != nil || commonNames(list) != want {
			t.Errorf("%v: trusts %q, not %q: %v", s, commonNames(list), want, err)
		}
	}

	secrets, err := keystore.OpenSecrets(at("credentials.jceks"), "none")
	stock.Check(t, err)
	for alias, want := range map[string]string{"ssl.server.keystore.Password": "first", "ha.zookeeper.auth": "digest:u:pässword"} {
		if got, found, err := secrets.Get(alias); got != want || !found || err != nil {
			t.Errorf("%s: got %q, %v, %v", alias, got, found, err)
		}
	}
	if _, err := keystore.OpenSecrets(at("credentials.jceks"), "wrong"); !errors.Is(err, keystore.ErrPassword) {
		t.Errorf("with the wrong password: %v", err)
	}
}

func commonNames(list []*x509.Certificate) string {
	var names []string
	for _, cert := range list {
		names = append(names, cert.Subject.CommonName)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
