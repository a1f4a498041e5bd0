package kerberos_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"understudy/internal/kerberos"
	"understudy/internal/kerberos/spnego"
	"understudy/test/stock"
)

func testSPNEGO(t *testing.T, r *realm, j *java, keytab string) {
	rules, err := kerberos.ParseRules("", "", r.Realm)
	stock.Check(t, err)
	server := spnego.NewServer(r.acceptor(t, keytab, "HTTP/*"), rules)
	ours := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/open" {
			return
		}
		if user, err := server.Authenticate(w, request); err == nil {
			_, _ = io.WriteString(w, user.Principal)
		}
	}))
	defer ours.Close()
	url, alice := strings.Replace(ours.URL, "127.0.0.1", "localhost", 1), r.Principal("alice")
	transport := &spnego.Transport{Credentials: r.login(t, keytab, "alice"), Mutual: true}
	client := &http.Client{Transport: transport}
	get := func(client *http.Client, url string, header http.Header, status int, text string) *http.Response {
		t.Helper()
		request, err := http.NewRequest(http.MethodGet, url, nil)
		stock.Check(t, err)
		if header != nil {
			request.Header = header
		}
		response, err := client.Do(request)
		stock.Check(t, err)
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), text) {
			t.Errorf("got %s %q, want %d %q", response.Status, body, status, text)
		}
		return response
	}

	if got := j.do(t, "get", url); got != alice {
		t.Errorf("Hadoop's client got %q", got)
	}
	curl := r.Command("curl", "-sS", "--noproxy", "*", "--negotiate", "-u", ":", url)
	curl.Env = append(curl.Env, "KRB5CCNAME="+r.Kinit(t, "alice"))
	if got := stock.MustRun(t, curl); got != alice {
		t.Errorf("curl got %q", got)
	}

	first := get(client, url, nil, 200, alice)
	cookie, _, _ := strings.Cut(first.Header.Get("Set-Cookie"), ";")
	get(http.DefaultClient, url, nil, 401, "kinit")
	get(http.DefaultClient, url, http.Header{"Cookie": {cookie}}, 200, alice)
	get(http.DefaultClient, url, http.Header{"Cookie": {strings.ReplaceAll(cookie, "alice", "hdfs")}}, 401, "")
	get(http.DefaultClient, url, first.Request.Header, 403, "replay")
	get(http.DefaultClient, url, http.Header{"Authorization": {"Negotiate TlRMTVNTUAAB"}}, 403, "not a Kerberos")
	misdirected := &spnego.Transport{Credentials: transport.Credentials, Service: func(string) string { return "nn/localhost" }}
	get(&http.Client{Transport: misdirected}, url, nil, 403, "nn/localhost@")
	_, err = client.Get(url + "/open")
	wantError(t, err, kerberos.ErrWrongPrincipal, "HTTP/localhost")

	hadoop := "http://localhost:" + j.do(t, "serve", keytab, r.Principal("HTTP/localhost"))
	get(client, hadoop, nil, 200, alice)

	// Both servers learn the new key alone, while the client holds a ticket for the old.
	r.Rotate(t, "", "HTTP/localhost")
	rotated := r.Keytab(t, "HTTP/localhost")
	get(&http.Client{Transport: &spnego.Transport{Credentials: r.login(t, keytab, "alice")}}, url, nil, 403, "keytab")
	get(client, "http://localhost:"+j.do(t, "serve", rotated, r.Principal("HTTP/localhost")), nil, 200, alice)
}
