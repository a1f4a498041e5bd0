package config

import (
	"crypto"
	"reflect"
	"slices"
	"strings"
	"testing"

	"understudy/internal/keystore"
	"understudy/zkserver/acl"
)

const (
	saslProvider = "authProvider.1=" + providers + "SASLAuthenticationProvider\n"
	stores       = "ssl.keyStore.location=k\nssl.keyStore.password=hunter2\nssl.trustStore.location=t\n"
	withTLS      = "secureClientPort=2281\n" + stores
	logins       = `Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_super="a" user_bob="hunter2"; };
		QuorumLearner { org.apache.zookeeper.server.auth.DigestLoginModule required username="m" password="hunter2"; };
		Peers { org.apache.zookeeper.server.auth.DigestLoginModule required user_m="hunter2"; };`
)

func secured(lines, flags string) files {
	return files{"zoo.cfg": ensembleCfg + lines, "myid": "1", "jaas.conf": logins, "secret": "from a file\r\n",
		"java.env": `SERVER_JVMFLAGS="-Djava.security.auth.login.config=DIR/jaas.conf ` + flags + `"`}
}

func TestSecuritySettings(t *testing.T) {
	c := mustLoad(t, secured(saslProvider+withTLS+`
ssl.clientAuth=Want
ssl.protocol=TLSv1.2
ssl.trustStore.passwordPath=DIR/secret
serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
kerberos.removeHostFromPrincipal=true
enforce.auth.enabled=true
enforce.auth.schemes=sasl, x509
superUser.2=ann
DigestAuthenticationProvider.digestAlg=sha3-256
sslQuorum=true
ssl.quorum.keyStore.location=qk
ssl.quorum.trustStore.location=qt
quorum.auth.enableSasl=true
quorum.auth.learnerRequireSasl=true
quorum.auth.server.saslLoginContext=Peers
`, "-Dzookeeper.superUser=zk -Dzookeeper.SASLAuthenticationProvider.superPassword=b -Dzookeeper.ssl.keyStore.location=overridden").write(t))
	q := c.Quorum
	for what, right := range map[string]bool{
		"schemes":     c.Schemes == acl.Schemes{SASL: true, X509: true} && c.DigestHash == crypto.SHA3_256,
		"required":    slices.Equal(c.RequiredSchemes, []string{"sasl", "x509"}),
		"super users": slices.Equal(c.SASLSuperUsers, []string{"ann", "zk"}),
		"users":       reflect.DeepEqual(c.SASL.Section.Users, map[string]string{"super": "b", "bob": "hunter2"}),
		"names":       c.SASL.RemoveHost && !c.SASL.RemoveRealm,
		"port":        c.SecureAddr == ":2281" && c.TLS.ClientAuth == keystore.Want && slices.Equal(c.TLS.Protocols, []string{"TLSv1.2"}),
		"stores":      c.TLS.Keys.Path == "k" && c.TLS.Keys.Password == "hunter2" && c.TLS.Trust.Password == "from a file" && !c.TLS.VerifyClientHost,
		"member TLS":  q.DialTLS && q.TLS.Keys.Path == "qk" && q.TLS.ClientAuth == keystore.Need && q.TLS.VerifyClientHost && q.TLS.ReverseDNS,
		"member SASL": q.SASL && q.LearnerRequireSASL && !q.ServerRequireSASL && q.Learner.Username == "m" && q.Server.Users["m"] == "hunter2",
		"warnings":    len(c.Warnings) == 0,
	} {
		if !right {
			t.Errorf("%s: got %+v, %v", what, c.Security, c.Warnings)
		}
	}
	if c := mustLoad(t, files{"zoo.cfg": "dataDir=DIR\n" + withTLS}.write(t)); c.ClientAddr != "" {
		t.Errorf("with secureClientPort alone, plain text is served at %s", c.ClientAddr)
	}
}

func TestSecurityThatCannotBeHonoured(t *testing.T) {
	for want, f := range map[string]files{
		"key and certificate in ssl.keyStore.location": secured("secureClientPort=1", ""),
		"needs ssl.trustStore.location":                secured("client.portUnification=true\nssl.keyStore.location=k", ""),
		"needs ssl.quorum.trustStore.location":         secured(stores+"sslQuorum=true", ""),
		"needs secureClientPort as well":               secured("secureClientPortAddress=a", ""),
		"ssl.crl asks for revocation":                  secured(withTLS+"ssl.crl=true", ""),
		"ssl.ocsp asks for revocation":                 secured(withTLS, "-Dzookeeper.ssl.ocsp=true"),
		"ssl.clientAuth must be":                       secured(withTLS+"ssl.clientAuth=required", ""),
		"passwordPath cannot be read":                  secured(withTLS+"ssl.keyStore.passwordPath=DIR/none", ""),
		"asks for a Java security policy":              secured(withTLS, "-Djava.security.properties=x"),
		"ssl.keystore.password asks for TLS, but":      secured("ssl.keystore.password=hunter2", ""),
		"-Dzookeeper.sslQuorum asks for":               secured("", "-Dzookeeper.sslQuorum=true"),
		"zookeeper.sessionRequireClientSASLAuth asks":  secured("zookeeper.sessionRequireClientSASLAuth=true", ""),
		"login.config asks for SASL":                   secured("java.security.auth.login.config=/x", ""),
		"zkserver has no others":                       secured("authProvider.x=com.example.Provider", ""),
		"requires the scheme sasl, which is not on":    secured("sessionRequireClientSASLAuth=true", ""),
		"needs enforce.auth.schemes":                   secured("enforce.auth.enabled=true", ""),
		"does nothing in ZooKeeper":                    secured(saslProvider+"requireClientAuthScheme=sasl", ""),
		`no section called "Mine"`:                     secured("sasl.serverconfig=Mine", ""),
		`no section called "QuorumServer"`:             secured("quorum.auth.enableSasl=true", ""),
		"needs quorum.auth.learnerRequireSasl=true":    secured("quorum.auth.serverRequireSasl=true", ""),
		"forbids DIGEST-MD5":                           secured("fips-mode=true", ""),
		"is not a SHA-1, SHA-2 or SHA-3":               secured("DigestAuthenticationProvider.digestAlg=MD5", ""),
		"would refuse every client":                    {"zoo.cfg": ensembleCfg + saslProvider + "sessionRequireClientSASLAuth=true"},
		"enableSasl needs a JAAS file":                 {"zoo.cfg": ensembleCfg + "quorum.auth.enableSasl=true"},
	} {
		if _, err := Load(f.write(t), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestSecurityIsSeenWhereverStockLooks(t *testing.T) {
	const flag = "-Dzookeeper.audit.enable=true"
	refused := func(_ *Config, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "audit.enable asks for") {
			t.Errorf("got %v", err)
		}
	}
	for where, text := range map[string]string{
		"zoo.cfg": ensembleCfg + "audit.enable=true", "java.env": `export SERVER_JVMFLAGS="-Xmx1g ` + flag + "\"\r\n\r\n",
		"zookeeper-env.sh": "F=" + flag + "\nJVMFLAGS=\"$JVMFLAGS $F\"",
	} {
		f := files{"zoo.cfg": ensembleCfg, "myid": "1"}
		f[where] = text
		// The folder of zoo.cfg counts even when ZOOCFGDIR names another.
		refused(Load(f.write(t), []string{"ZOOCFGDIR=" + t.TempDir()}))
	}
	for _, variable := range flagVariables {
		environ := []string{variable + "=" + flag}
		refused(Load(files{"zoo.cfg": ensembleCfg, "myid": "1"}.write(t), environ))
		refused(LoadDefault(t.TempDir(), environ))
	}
}
