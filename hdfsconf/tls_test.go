package hdfsconf

import (
	"fmt"
	"strings"
	"testing"

	"understudy/internal/keystore"
)

// withFiles loads a JournalNode's configuration from files given as pairs of a name and KEY=VALUE|KEY=VALUE.
func withFiles(t *testing.T, pairs ...string) *Config { return withJVMFlags(t, "", pairs...) }

func withJVMFlags(t *testing.T, flags string, pairs ...string) *Config {
	for i := 1; i < len(pairs); i += 2 {
		var lines []string
		for setting := range strings.SplitSeq(pairs[i], "|") {
			key, value, _ := strings.Cut(setting, "=")
			lines = append(lines, property(key, value))
		}
		pairs[i] = site(lines...)
	}
	return must(Load(Options{Program: JournalNode, Dir: writeFiles(t, pairs...), LookupEnv: environment("STORES=/s", "HADOOP_OPTS="+flags)}))
}

func TestServerTLS(t *testing.T) {
	const keys = "ssl.server.keystore.location=${env.STORES}/k.jks|ssl.server.keystore.password=" + password
	s := must(withFiles(t,
		"hdfs-site.xml", keyHTTPSNeedAuth+"=true|"+keySSLServerFile+"=jn.xml|ssl.server.keystore.keypassword=key|"+keySSLProtocols+"=TLSv1.2",
		"jn.xml", keys+"|"+keySSLExcludeCiphers+"=A,\n B").ServerTLS())
	want := keystore.Store{Path: "/s/k.jks", Password: password, KeyPassword: "key", Setting: "ssl.server.keystore.location"}
	if o := s.Options; o.Keys != want || o.Trust != want || s.ClientAuth != keystore.Need || fmt.Sprint(o.Protocols, o.ExcludedCiphers) != "[TLSv1.2] [A B]" {
		t.Errorf("got %+v", s)
	}
	for want, files := range map[string][]string{
		"HTTPS needs ssl-server.xml":                     {"hdfs-site.xml", keys},
		"ssl-server.xml: ssl.server.keystore.location: ": {"ssl-server.xml", "ssl.server.keystore.password=" + password},
		"ssl-server.xml:2":                               {"ssl-server.xml", "a=<"},
		keyHTTPSNeedAuth:                                 {"ssl-server.xml", keys, "hdfs-site.xml", keyHTTPSNeedAuth + "=${env.UNSET}"},
	} {
		_, err := withFiles(t, files...).ServerTLS()
		wantError(t, err, want)
	}
}

func TestAServersOwnKeysDoNotWaiveClientCertificates(t *testing.T) {
	own := keystore.Store{Path: "/own"}
	for settings, want := range map[string]keystore.ClientAuth{
		KeyHTTPPolicy + "=HTTPS_ONLY|" + keyHTTPSNeedAuth + "=true": keystore.Need,
		KeyHTTPPolicy + "=HTTPS_ONLY":                               keystore.None,
		keyHTTPSNeedAuth + "=true":                                  keystore.None,
	} {
		conf := withFiles(t, "hdfs-site.xml", settings, "ssl-server.xml", "ssl.server.keystore.location=/k|ssl.server.truststore.location=/t")
		if s := must(conf.ServerTLSWith(own)); s.Options.Keys != own || s.ClientAuth != want || (s.Options.Trust.Path == "/t") != (want == keystore.Need) {
			t.Errorf("%s: got %+v", settings, s)
		}
	}
}

func TestClientTLS(t *testing.T) {
	const stores = "ssl.client.truststore.location=/t|ssl.client.keystore.location=/k"
	for want, files := range map[string][]string{
		"/t ":   {"ssl-client.xml", stores},
		"/t /k": {"ssl-client.xml", stores, "core-site.xml", keySSLClientCert + "=true"},
		"/u ":   {"core-site.xml", "ssl.client.truststore.location=/u"},
		" ":     {"core-site.xml", stores, "ssl-client.xml", "a=b"},
	} {
		if o := must(withFiles(t, files...).ClientTLS()).Options; o.Trust.Path+" "+o.Keys.Path != want {
			t.Errorf("got %+v, want %q", o, want)
		}
	}
	for _, key := range []string{keySSLVerifier, keySSLFactory} {
		_, err := withFiles(t, "core-site.xml", key+"=other").ClientTLS()
		wantError(t, err, key)
	}
}

func TestTLSFollowsTheJVMsFlags(t *testing.T) {
	const flags = "-Djavax.net.ssl.trustStore=/jvm -Djavax.net.ssl.trustStorePassword=p"
	if trust := must(withJVMFlags(t, flags, "ssl-client.xml", "a=b").ClientTLS()).Options.Trust; trust.Path != "/jvm" || trust.Password != "p" {
		t.Errorf("trusts %v, and not the JVM's store", trust)
	}
	if trust := must(withJVMFlags(t, flags, "ssl-client.xml", "ssl.client.truststore.location=/t").ClientTLS()).Options.Trust; trust.Path != "/t" {
		t.Errorf("trusts %v, and not its own store", trust)
	}
	conf := withJVMFlags(t, "-Dcom.sun.net.ssl.checkRevocation=true", "ssl-server.xml", "ssl.server.keystore.location=/k")
	_, err := conf.ServerTLS()
	wantError(t, err, "revocation")
	_, err = conf.ClientTLS()
	wantError(t, err, "revocation")
}

func TestTLSNeedsNoneOfTheSitesProviders(t *testing.T) {
	conf := withFiles(t, "core-site.xml", keyCredentialProviders+"=jceks://s3a@bucket/keys.jceks",
		"ssl-server.xml", "ssl.server.keystore.location=/k|ssl.server.keystore.password="+password, "ssl-client.xml", "ssl.client.truststore.location=/t")
	_, err := conf.ServerTLS()
	wantError(t, err, "")
	_, err = conf.ClientTLS()
	wantError(t, err, "")
}

func TestWhichKeysNameTheWebPrincipal(t *testing.T) {
	const secure = KeyAuthentication + "=kerberos|" + KeyJournalKeytab + "=/jn|"
	const both = keyJournalSPNEGO + "=HTTP/internal|" + keyHTTPPrincipal + "=HTTP/pages|" + keyHTTPKeytab + "=/pages|" + keyWebKeytab + "=/web"
	for settings, want := range map[string]string{
		"a=b": "HTTP/* /jn",
		both:  "HTTP/internal /web",
		both + "|" + keyHTTPAuthentication + "=kerberos": "HTTP/pages /pages",
	} {
		if a := must(withFiles(t, "hdfs-site.xml", secure+settings).WebAccess()); a.Principal+" "+a.Keytab != want {
			t.Errorf("%s: got %+v, want %s", settings, a, want)
		}
	}
	for _, setting := range []string{keyHTTPAuthentication + "=ldap", keyHTTPFilters + "=com.example.SSO"} {
		key, _, _ := strings.Cut(setting, "=")
		_, err := withFiles(t, "hdfs-site.xml", secure+setting).WebAccess()
		wantError(t, err, key)
	}
}

func TestJournalReaders(t *testing.T) {
	readers := must(withFiles(t, "hdfs-site.xml", KeyAuthentication+"=kerberos|dfs.nameservices=a,b|dfs.ha.namenodes.a=1,2|"+
		KeyNameNodePrincipal+"=nn/_HOST|"+KeyNameNodePrincipal+".b=other/_HOST|"+
		KeyRPCAddress+".a.1=h1:1|"+KeyRPCAddress+".a.2=h2:1|"+KeyRPCAddress+".b=h3:1").JournalReaders())
	if got := fmt.Sprint(readers); got != "[{nn/_HOST h1} {nn/_HOST h2} {other/_HOST h3}]" {
		t.Error(got)
	}
}
