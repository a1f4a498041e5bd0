package keystore_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"understudy/internal/keystore"
	"understudy/test/certs"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// wantError checks that err holds want, or that there is none if want is empty.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func temp(t *testing.T) string { return filepath.Join(t.TempDir(), "store") }

func open(t *testing.T, own, trusted *certs.Cert) *keystore.TLS {
	o := keystore.Options{Trust: trusted.WriteTrustStore(temp(t), certs.JKS)}
	if own != nil {
		o.Keys = own.WriteKeyStore(temp(t), certs.JKS)
	}
	return must(keystore.Open(o))
}

// handshake returns what the client saw, and the errors of both sides.
func handshake(client, server *tls.Config) (tls.ConnectionState, error) {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", server))
	defer listener.Close()
	served := make(chan error)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		_, err := conn.Write([]byte{1})
		served <- err
	}()
	conn := tls.Client(must(net.Dial("tcp", listener.Addr().String())), client)
	_, err := conn.Read(make([]byte, 1))
	conn.Close()
	return conn.ConnectionState(), errors.Join(err, <-served)
}

func TestWhomEachSideAccepts(t *testing.T) {
	ca, other := certs.NewCA("ours"), certs.NewCA("theirs")
	middle := ca.IssueFor(certs.Request{Name: "middle", Authority: true})
	good, past := ca.Issue("jn1"), time.Now().Add(-time.Hour)
	pinned := certs.SelfSigned(certs.Request{Name: "jn1", NotAfter: past})
	for name, c := range map[string]struct {
		server, client, clientTrusts *certs.Cert
		auth                         keystore.ClientAuth
		want                         string
	}{
		"common name alone":     {good, nil, ca, keystore.None, ""},
		"intermediate":          {middle.Issue("x", "jn1"), nil, ca, keystore.None, ""},
		"anchor past its end":   {pinned, nil, pinned, keystore.None, ""},
		"unknown issuer":        {other.Issue("jn1"), nil, ca, keystore.None, `"CN=jn1" of jn1: its issuer "CN=theirs" is not vouched for by the trust store /`},
		"issued by no CA":       {good.Issue("jn1"), nil, ca, keystore.None, "refused the certificate"},
		"expired":               {ca.IssueFor(certs.Request{Name: "jn1", NotAfter: past}), nil, ca, keystore.None, "expired"},
		"other host":            {ca.Issue("jn1", "jn2"), nil, ca, keystore.None, `it is for ["jn2"], not for jn1`},
		"needed and given":      {good, ca.Issue("c", "127.0.0.1"), ca, keystore.Need, ""},
		"needed and missing":    {good, nil, ca, keystore.Need, "didn't provide a certificate"},
		"needed and foreign":    {good, other.Issue("c", "127.0.0.1"), ca, keystore.Need, `"CN=c" of 127.0.0.1: its issuer`},
		"needed from elsewhere": {good, ca.Issue("c", "127.0.0.2"), ca, keystore.Need, "not for 127.0.0.1"},
		"wanted and missing":    {good, nil, ca, keystore.Want, ""},
		"wanted and foreign":    {good, other.Issue("c", "127.0.0.1"), ca, keystore.Want, "its issuer"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
				client := open(t, c.client, c.clientTrusts).Client("jn1", keystore.MatchHost)
				client.MaxVersion = version
				_, err := handshake(client, open(t, c.server, ca).Server(c.auth, keystore.MatchHost))
				wantError(t, err, c.want)
			}
		})
	}
}

func TestReloading(t *testing.T) {
	for _, format := range []certs.Format{certs.JKS, certs.PKCS12, certs.PEM} {
		t.Run(string(format), func(t *testing.T) {
			old, next := certs.NewCA("old"), certs.NewCA("next")
			keys, trust := temp(t), temp(t)
			core, logs := observer.New(zap.ErrorLevel)
			both := must(keystore.Open(keystore.Options{
				Keys: old.Issue("first").WriteKeyStore(keys, format), Trust: old.WriteTrustStore(trust, format), Log: zap.New(core),
			}))
			client, server := both.Client("x", nil), both.Server(keystore.Need, nil)
			wantServed := func(name string) {
				t.Helper()
				if state := must(handshake(client, server)); state.PeerCertificates[0].Subject.CommonName != name {
					t.Fatalf("got %v, want %s", state.PeerCertificates[0].Subject, name)
				}
			}
			wantServed("first")
			whole := must(os.ReadFile(keys))
			wantError(t, os.WriteFile(keys, whole[:len(whole)-100], 0o600), "")
			wantServed("first")
			wantError(t, os.Remove(keys), "")
			wantServed("first")
			wantServed("first")
			if logs.Len() != 2 {
				t.Errorf("want one complaint for each bad state, got %v", logs.All())
			}
			next.Issue("second").WriteKeyStore(keys, format)
			_, err := handshake(client, server)
			wantError(t, err, `"CN=next" is not vouched for`)
			next.WriteTrustStore(trust, format)
			wantServed("second")
		})
	}
}

func TestAResumedSessionIsJudgedAgain(t *testing.T) {
	ca, trust := certs.NewCA("ca"), temp(t)
	server := must(keystore.Open(keystore.Options{
		Keys: ca.Issue("s").WriteKeyStore(temp(t), certs.PEM), Trust: ca.WriteTrustStore(trust, certs.PEM),
	})).Server(keystore.Need, nil)
	client := open(t, ca.Issue("c"), ca).Client("s", nil)
	client.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	must(handshake(client, server))
	if !must(handshake(client, server)).DidResume {
		t.Fatal("the session was not resumed")
	}
	certs.NewCA("other").WriteTrustStore(trust, certs.PEM)
	_, err := handshake(client, server)
	wantError(t, err, "not vouched for")
}

func TestKeyAndCertificateInTwoFiles(t *testing.T) {
	ca := certs.NewCA("ca")
	store := keystore.Store{Path: temp(t), KeyPath: temp(t)}
	first, second := ca.Issue("first"), ca.Issue("second")
	put := func(path string, data []byte) {
		wantError(t, errors.Join(os.WriteFile(path+"~", data, 0o600), os.Rename(path+"~", path)), "")
	}
	// As an editor on Windows saves it.
	put(store.Path, []byte("\ufeff"+strings.ReplaceAll(string(first.ChainPEM()), "\n", "\r\n")))
	put(store.KeyPath, first.KeyPEM())
	server := must(keystore.Open(keystore.Options{Keys: store})).Server(keystore.None, nil)
	put(store.Path, second.ChainPEM())
	must(handshake(open(t, nil, ca).Client("first", keystore.MatchHost), server))
	put(store.KeyPath, second.KeyPEM())
	must(handshake(open(t, nil, ca).Client("second", keystore.MatchHost), server))
}

func TestProtocolsAndCiphers(t *testing.T) {
	const ecdhe256 = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
	ca := certs.NewCA("ca")
	keys := ca.Issue("s").WriteKeyStore(temp(t), certs.PEM)
	for _, c := range []struct{ protocols, included, excluded, want string }{
		{"", "", "", "TLS 1.3"},
		{"TLSv1 SSLv2Hello TLSv1.2", "", "", "TLS 1.2"},
		{"", "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256 " + ecdhe256, "", "TLS 1.2 " + ecdhe256},
		{"", "", ".*_128_.* .*CHACHA.* .*_CBC_.*", "TLS 1.2 " + ecdhe256},
		{"TLSv1.1", "", "", "protocols allows only TLSv1.1"},
		{"TLSv1.4", "", "", `protocols: "TLSv1.4"`},
		{"", "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256", "", "ciphers leaves no cipher"},
		{"TLSv1.3", "TLS_AES_256_GCM_SHA384", "", "ciphers leaves no cipher"},
		{"", "", "(?!x)", "neither a cipher nor"},
	} {
		stores, err := keystore.Open(keystore.Options{
			Keys: keys, Protocols: strings.Fields(c.protocols), Ciphers: strings.Fields(c.included), ExcludedCiphers: strings.Fields(c.excluded),
			ProtocolsSetting: "protocols", CiphersSetting: "ciphers",
		})
		got := fmt.Sprint(err)
		if err == nil {
			state := must(handshake(open(t, nil, ca).Client("s", nil), stores.Server(keystore.None, nil)))
			got = tls.VersionName(state.Version) + " " + tls.CipherSuiteName(state.CipherSuite)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestHostNames(t *testing.T) {
	ca := certs.NewCA("ca")
	checks := map[rune]keystore.HostCheck{
		'j': keystore.MatchHost, 'd': must(keystore.HadoopHostCheck("default")), 's': must(keystore.HadoopHostCheck("STRICT")),
		'l': must(keystore.HadoopHostCheck("DEFAULT_AND_LOCALHOST")), 'z': keystore.ZooKeeperHostCheck(false),
	}
	// The names need no DNS: ZooKeeper's check, which would ask it, gets only addresses and localhost.
	for _, c := range []struct{ names, host, accept, refuse string }{
		{"JN1.test", "jn1.test.", "jdsl", ""},
		{"jn1.test jn2.test", "jn1.test", "dsl", "j"},
		{"x *.a.test", "b.a.test", "jdsl", ""},
		{"x *.a.test", "c.b.a.test", "dl", "js"},
		{"x *.a.test", "a.test", "", "jdsl"},
		{"*", "jn1", "", "jdsl"},
		{"*.0.0.1", "127.0.0.1", "l", "jdsz"},
		{"127.0.0.2", "127.0.0.2", "dslz", "j"},
		{"x 127.0.0.2", "127.0.0.2", "jdslz", ""},
		{"x 127.0.0.1", "localhost", "lz", "jds"},
		{"localhost 127.0.0.2", "localhost", "jdsl", "z"},
		{"localhost", "127.0.0.1", "l", "jdsz"},
	} {
		names := strings.Fields(c.names)
		cert := ca.Issue(names[0], names[1:]...).Chain[0]
		for _, letter := range c.accept + c.refuse {
			if err := checks[letter](c.host, cert); (err == nil) != strings.ContainsRune(c.accept, letter) {
				t.Errorf("%+v: %c says %v", c, letter, err)
			}
		}
	}
	wantError(t, keystore.ZooKeeperHostCheck(true)("127.0.0.1", ca.Issue("localhost").Chain[0]), "")
	wantError(t, must(keystore.HadoopHostCheck("ALLOW_ALL"))("x", &x509.Certificate{}), "")
	_, err := keystore.HadoopHostCheck("LAX")
	wantError(t, err, "ALLOW_ALL")
}

func TestExpiries(t *testing.T) {
	now := time.Now()
	ca := certs.SelfSigned(certs.Request{Name: "ca", Authority: true, NotAfter: now.Add(240 * time.Hour)})
	leaf := ca.Issue("leaf")
	leaf.Chain = leaf.Chain[:1] // so that only the trust store has the issuer
	list := open(t, leaf, ca).Expiries()
	if len(list) != 2 {
		t.Fatal(list)
	}
	for _, c := range []struct {
		expiry keystore.Expiry
		at     time.Time
		want   string
		bad    bool
	}{
		{list[0], now, "in 10.0 days", false}, {list[0], now.AddDate(0, 1, 0), "expired at", true},
		{list[1], now, "", false}, {list[1], now.AddDate(-1, 0, 0), "not valid until", true},
	} {
		if text, bad := c.expiry.Problem(c.at); bad != c.bad || !strings.Contains(text, c.want) || (text == "") != (c.want == "") {
			t.Errorf("got %q, %v; want %q, %v", text, bad, c.want, c.bad)
		}
	}
}

func TestBadStoresAreNamed(t *testing.T) {
	ca := certs.NewCA("ca")
	leaf := ca.Issue("leaf")
	file := func(data []byte) keystore.Store {
		path := temp(t)
		wantError(t, os.WriteFile(path, data, 0o600), "")
		return keystore.Store{Path: path}
	}
	change := func(format certs.Format, change func(*keystore.Store)) keystore.Store {
		s := leaf.WriteKeyStore(temp(t), format)
		change(&s)
		return s
	}
	for want, store := range map[string]keystore.Store{
		"no such file":          {Path: temp(t)},
		"is a directory":        {Path: t.TempDir()},
		"is empty":              file(nil),
		"larger than":           file(make([]byte, 17<<20)),
		"not a JKS":             file([]byte("<xml/>")),
		"bare certificate":      file(leaf.Chain[0].Raw),
		"does not belong":       file(append(ca.Issue("other").KeyPEM(), leaf.ChainPEM()...)),
		"with no certificate":   file(leaf.KeyPEM()),
		"is it the trust store": ca.WriteTrustStore(temp(t), certs.PKCS12),
		"BCFKS":                 change(certs.JKS, func(s *keystore.Store) { s.Type = "BCFKS" }),
		"password is wrong":     change(certs.JKS, func(s *keystore.Store) { s.Password = "hunter2" }),
		"the key's password":    change(certs.JKS, func(s *keystore.Store) { s.KeyPassword = "hunter2" }),
		"file is damaged":       change(certs.PKCS12, func(s *keystore.Store) { s.Password = "hunter2" }),
		"none is configured":    change(certs.PKCS12, func(s *keystore.Store) { s.Password = "" }),
	} {
		store.Setting = "the.key"
		_, err := store.Keys()
		wantError(t, err, want)
		wantError(t, err, store.Path+" (the.key)")
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error gives away the password: %v", err)
		}
	}
}
