package securejournal_test

import (
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"

	"understudy/internal/kerberos/spnego"
	"understudy/test/cluster"
	"understudy/test/stock"
)

// browser reads a secure cluster's web servers, and remembers its last request.
type browser struct {
	t       *testing.T
	realm   *cluster.Realm
	tls     *tls.Config
	service string // the principal to ask a ticket for, if not HTTP/host
	last    *http.Request
}

func newBrowser(t *testing.T, c *cluster.Cluster) *browser {
	return &browser{t: t, realm: c.Realm, tls: &tls.Config{RootCAs: c.Realm.CA.Pool()}}
}

func (b *browser) RoundTrip(r *http.Request) (*http.Response, error) {
	b.last = r
	return (&http.Transport{TLSClientConfig: b.tls, DisableKeepAlives: true}).RoundTrip(r)
}

// get asks as a principal, or with "" as nobody.
func (b *browser) get(principal, url string, headers ...string) (status int, page string) {
	b.t.Helper()
	r, err := http.NewRequestWithContext(b.t.Context(), http.MethodGet, url, nil)
	stock.Check(b.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	var transport http.RoundTripper = b
	if principal != "" {
		negotiate := &spnego.Transport{Credentials: b.realm.ClientAs(principal).Kerberos.Credentials, Base: b}
		if b.service != "" {
			negotiate.Service = func(string) string { return b.service }
		}
		transport = negotiate
	}
	response, err := transport.RoundTrip(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	stock.Check(b.t, err)
	return response.StatusCode, string(body)
}

// want expects a status, or with 0 no answer, and a fragment of the page or the error.
func (b *browser) want(status int, fragment, principal, url string, headers ...string) {
	b.t.Helper()
	if got, page := b.get(principal, url, headers...); got != status || !strings.Contains(page, fragment) {
		b.t.Errorf("%q gets %s: %d %.300q, want %d %q", principal, url, got, page, status, fragment)
	}
}
