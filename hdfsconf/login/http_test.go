package login_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/ha"
	"understudy/internal/qjournalpb"
	"understudy/test/certs"
	"understudy/test/stock"
)

// webLogin opens a login without Kerberos. Its ssl-server.xml serves own, and its clients trust trusted.
func webLogin(t *testing.T, own, trusted *certs.Cert, settings ...string) *login.Login {
	dir := t.TempDir()
	for side, store := range map[string]string{
		"server.keystore":   own.WriteKeyStore(filepath.Join(dir, "keys"), certs.PEM).Path,
		"client.truststore": trusted.WriteTrustStore(filepath.Join(dir, "trust"), certs.PEM).Path,
	} {
		stock.WriteFile(t, filepath.Join(dir, "ssl-"+side[:6]+".xml"),
			fmt.Sprintf("<configuration><property><name>ssl.%s.location</name><value>%s</value></property></configuration>", side, store))
	}
	options := hdfsconf.Options{Program: hdfsconf.JournalNode, Dir: dir}
	for _, setting := range append(settings, "dfs.http.policy=HTTPS_ONLY") {
		key, value, _ := strings.Cut(setting, "=")
		options.Defines = append(options.Defines, hdfsconf.Define{Key: key, Value: value})
	}
	conf, err := hdfsconf.Load(options)
	stock.Check(t, err)
	l, err := login.Open(t.Context(), conf, nil)
	stock.Check(t, err)
	return l
}

func TestHTTPSWithoutKerberos(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "alice")
	ca := certs.NewCA("ca")
	l := webLogin(t, ca.Issue("127.0.0.1"), ca, "hadoop.http.authentication.simple.anonymous.allowed=false",
		"hadoop.security.authorization=true", "hadoop.security.instrumentation.requires.admin=true", "dfs.cluster.administrators=alice")
	guard, err := l.HTTPGuard(t.Context(), "127.0.0.1")
	stock.Check(t, err)
	config, _, err := l.ServerTLS()
	stock.Check(t, err)
	server := httptest.NewUnstartedServer(guard.Pages(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "hello ", r.URL.Query().Get("user.name"))
	})))
	server.Listener = tls.NewListener(server.Listener, config)
	server.Start()
	defer server.Close()
	ours, err := l.HTTPClient()
	stock.Check(t, err)
	other := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

	secure := strings.Replace(server.URL, "http", "https", 1)
	for _, c := range []struct {
		client    *http.Client
		url, want string
	}{
		{ours, secure, "200 hello alice"},
		{ours, server.URL, "HTTPS_ONLY"},
		{ours, strings.Replace(secure, "127.0.0.1", "localhost", 1), `it is for ["127.0.0.1"], not for localhost`},
		{other, secure, "401"},
		{other, secure + "?user.name=bob", `403 the user "bob" is not in dfs.cluster.administrators`},
	} {
		response, err := c.client.Get(c.url)
		got := fmt.Sprint(err)
		if err == nil {
			page, _ := io.ReadAll(response.Body)
			response.Body.Close()
			got = fmt.Sprintf("%d %s", response.StatusCode, page)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.url, got, c.want)
		}
	}
}

func TestCheckJudgesCertificates(t *testing.T) {
	ca := certs.NewCA("ca")
	endingIn := func(d time.Duration) *certs.Cert {
		return ca.IssueFor(certs.Request{Name: "jn", NotAfter: time.Now().Add(d)})
	}
	for _, c := range []struct {
		own   *certs.Cert
		level login.Level
		want  string
	}{
		{ca.Issue("jn"), login.OK, "is good until"},
		{endingIn(48 * time.Hour), login.Warning, "in 2.0 days"},
		{endingIn(-time.Hour), login.Failure, "expired"},
		{certs.NewCA("other").Issue("jn"), login.Failure, `"CN=other" is not vouched for`},
		{&certs.Cert{Key: ca.Key, Chain: ca.Issue("jn").Chain[:1]}, login.Failure, "does not belong"},
	} {
		findings := webLogin(t, c.own, ca).Check(t.Context())
		if len(findings) == 0 || findings[0].Level != c.level || !strings.Contains(findings[0].Message, c.want) {
			t.Errorf("got %+v, want %s: %s", findings, c.level, c.want)
		}
	}
}

func TestCheckJudgesWhatPeersPresent(t *testing.T) {
	ca := certs.NewCA("ca")
	for want, cert := range map[string]*certs.Cert{
		"ok the certificate":      ca.Issue("jn", "127.0.0.1"),
		"warning the certificate": ca.IssueFor(certs.Request{Name: "127.0.0.1", NotAfter: time.Now().Add(time.Hour)}),
		"failure HTTPS to":        ca.Issue("elsewhere"),
	} {
		server := httptest.NewUnstartedServer(nil)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{cert.TLS()}}
		server.StartTLS()
		defer server.Close()
		address := server.Listener.Addr().String()
		l := webLogin(t, ca.Issue("own"), ca, "dfs.nameservices=s", "dfs.ha.namenodes.s=a,b", "dfs.journalnode.https-address="+address,
			"dfs.namenode.rpc-address.s.a=127.0.0.1:1", "dfs.namenode.rpc-address.s.b=127.0.0.1:2", "dfs.namenode.https-address.s.a="+address)
		for _, peer := range []login.Peer{
			{Protocol: ha.ServiceProtocol, Address: hdfsconf.Address{Host: "127.0.0.1", Port: 1}},
			{Protocol: qjournalpb.Protocol, Address: hdfsconf.Address{Host: "127.0.0.1", Port: 3}},
		} {
			findings := l.Check(t.Context(), peer)
			last := findings[len(findings)-1]
			if got := fmt.Sprint(last.Level, " ", last.Message); !strings.HasPrefix(got, want) || !strings.Contains(got, address) {
				t.Errorf("%v: got %+v, want %s", peer, findings, want)
			}
		}
	}
}
