package page_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"understudy/internal/kerberos/spnego"
	"understudy/test/certs"
	"understudy/test/cluster"
	"understudy/test/ensemble"
	"understudy/test/stock"
)

var guardedPaths = []string{"/", "/metrics", "/status.json", "/controller.json", "/history.json"}

// withoutNameNodes readies a controller, which serves its page whether or not they run.
func withoutNameNodes(t *testing.T, secure *cluster.Security) (*rig, *cluster.Controller) {
	r := layOut(t, cluster.Options{
		Controllers: cluster.Ours.Times(2), JournalNodes: cluster.Ours.Times(1), ZooKeeper: ensemble.Options{Kind: ensemble.Ours}, Secure: secure,
	})
	r.ZooKeeper.Start()
	r.ZooKeeper.Await()
	z := r.Controllers[0]
	stock.MustRun(t, z.Command("-formatZK", "-nonInteractive"))
	return r, z
}

// relaunch waits for the new process to log text.
func relaunch(z *cluster.Controller, text string, flags ...string) {
	var seen int
	if z.Process != nil {
		z.Kill()
		seen = len(z.Log())
	}
	z.Flags = flags
	z.Launch()
	z.Await("to log "+text, func() error {
		if log := z.Log()[seen:]; !strings.Contains(log, text) {
			return fmt.Errorf("not in\n%s", log)
		}
		return nil
	})
}

func trusting(ca *certs.Cert) *http.Transport {
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool()}}
}

func testSettings(t *testing.T) {
	_, z := withoutNameNodes(t, nil)
	refuses := func(want string, flags ...string) {
		t.Helper()
		if result := stock.Run(t, z.Command(append([]string{"start"}, flags...)...)); result.ExitCode != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%v: exit %d, want 1 and %q in:\n%s", flags, result.ExitCode, want, result.Stderr)
		}
	}
	// Whether we hold the default port or somebody else does, it is taken.
	const defaultAddress = "127.0.0.1:8029"
	if taken, err := net.Listen("tcp", defaultAddress); err == nil {
		defer taken.Close()
	}
	certFile, keyFile := filepath.Join(z.Dir, "page.crt"), filepath.Join(z.Dir, "page.key")
	refuses("address already in use", "--http-address", defaultAddress)
	refuses("give host:port", "--http-address", "8029")
	refuses(certFile, "--http-address=", "--http-tls-cert", certFile)
	refuses("without http-tls-cert", "--http-tls-key", keyFile)

	relaunch(z, "waiting for the NameNode", "--http-address=")
	cluster.Contains(t, z.Log(), "running without the page")
	relaunch(z, "waiting for the NameNode", "--http-address=off")
	if _, err := fetch(plain, urlOf(z, "/live")); err == nil {
		t.Error("the page is served though it is off")
	}

	relaunch(z, "serving the page", "--http-hosts", "proxy.test")
	expect(t, plain, urlOf(z, "/"), http.StatusOK, "Host", "proxy.test")
	expect(t, plain, urlOf(z, "/"), http.StatusMisdirectedRequest, "Host", "other.test")

	issue := func(ends time.Time) *http.Client {
		ca := certs.NewCA("Page CA")
		cert := ca.IssueFor(certs.Request{Name: "page", Hosts: []string{"127.0.0.1"}, NotAfter: ends})
		stock.WriteFile(t, certFile, string(cert.ChainPEM()))
		stock.WriteFile(t, keyFile, string(cert.KeyPEM()))
		return newClient(trusting(ca))
	}
	before := issue(time.Time{})
	relaunch(z, "serving the page", "--http-tls-cert", certFile, "--http-tls-key", keyFile)
	expect(t, before, "https://"+z.HTTP+"/status.json", http.StatusOK)
	expect(t, plain, urlOf(z, "/status.json"), http.StatusBadRequest)
	ends := time.Now().Add(time.Hour).Unix()
	after := issue(time.Unix(ends, 0))
	cluster.Contains(t, expect(t, after, "https://"+z.HTTP+"/metrics", http.StatusOK), fmt.Sprintf(`topic="page-certificate"} %g`, float64(ends)))
}

// eavesdropper keeps the last token that passed through it.
type eavesdropper struct {
	http.RoundTripper
	token string
}

func (e *eavesdropper) RoundTrip(r *http.Request) (*http.Response, error) {
	e.token = r.Header.Get("Authorization")
	return e.RoundTripper.RoundTrip(r)
}

func testKerberos(t *testing.T, rules *rules) {
	r, z := withoutNameNodes(t, &cluster.Security{})
	realm, origin := r.Realm, "https://"+z.HTTP
	r.Conf["hadoop.security.instrumentation.requires.admin"] = "true"
	r.StartJournalNodes()
	relaunch(z, "serving the page")

	wire := &eavesdropper{RoundTripper: trusting(realm.CA)}
	as := func(name, service string) *http.Client {
		credentials := realm.ClientAs(name).Kerberos.Credentials
		return newClient(&spnego.Transport{Credentials: credentials, Base: wire, Mutual: true, Service: func(host string) string { return service + "/" + host }})
	}
	stranger, operator, visitor := newClient(wire), as(cluster.Operator, "HTTP"), as(cluster.Visitor, "HTTP")
	refused := func(what string, client *http.Client, url string, header ...string) {
		t.Helper()
		got, err := fetch(client, url, header...)
		if err != nil || got.status != http.StatusUnauthorized && got.status != http.StatusForbidden {
			t.Errorf("%s, %s: got %d %.200q (%v)", what, url, got.status, got.body, err)
		}
	}
	for _, path := range guardedPaths {
		url := origin + path
		expect(t, operator, url, http.StatusOK)
		refused("a replayed token", stranger, url, "Authorization", wire.token)
		refused("no credentials", stranger, url)
		refused("a user who is no administrator", visitor, url)
		refused("a ticket for another service", as(cluster.Operator, "nn"), url)
		refused("a downgrade to a stated name", stranger, url+"?user.name="+cluster.Operator)
		refused("a downgrade to a made-up cookie", stranger, url, "Cookie", `hadoop.auth="u=operator&p=operator&t=simple&e=9999999999999&s=AAAA"`)
		expect(t, plain, "http://"+z.HTTP+path, http.StatusBadRequest)
	}
	expect(t, stranger, origin+"/live", http.StatusOK)
	expect(t, stranger, origin+"/active", http.StatusServiceUnavailable)

	z.Await("to test its credentials", func() error {
		if metrics := expect(t, operator, origin+"/metrics", http.StatusOK); !strings.Contains(metrics, "zkfc_credential_failed") {
			return fmt.Errorf("not in\n%s", metrics)
		}
		return nil
	})
	rules.scrape(t, operator, "https", []target{{"zkfc", z.HTTP}, {"journalnode", r.JournalNodes[0].HTTP}})

	renewed := certs.NewCA("Another CA")
	renewed.Issue("stage", "localhost").WriteKeyStore(realm.SSLServer["ssl.server.keystore.location"], certs.JKS)
	expect(t, newClient(trusting(renewed)), origin+"/live", http.StatusOK)

	// Prometheus speaks no SPNEGO.
	delete(r.Conf, "hadoop.security.instrumentation.requires.admin")
	r.Conf["hadoop.http.authentication.kerberos.endpoint.whitelist"] = "/metrics"
	relaunch(z, "serving the page")
	stranger = newClient(trusting(renewed))
	expect(t, stranger, origin+"/metrics", http.StatusOK)
	refused("no credentials beside an open path", stranger, origin+"/status.json")

	// Pages that cannot be guarded as the cluster asks are not served at all.
	z.Kill()
	r.Conf["hadoop.http.authentication.type"] = "org.example.SingleSignOn"
	if result := stock.Run(t, z.Command("start")); result.ExitCode != 1 || !strings.Contains(result.Stderr, "hadoop.http.authentication.type") {
		t.Errorf("an unknown kind of authentication: %+v", result)
	}
}
