// Package spnego is HTTP Negotiate authentication, as Hadoop and curl speak it.
package spnego

import (
	"errors"
	"net/http"

	"understudy/internal/kerberos"
)

// ErrNoCredentials is the normal outcome of a client's first request.
var ErrNoCredentials = errors.New("no Kerberos credentials were presented")

// Transport sends a fresh token with each request, and verifies the one that comes back.
type Transport struct {
	Credentials *kerberos.Credentials
	// Base sends the requests; nil is http.DefaultTransport.
	Base http.RoundTripper
	// Service returns the principal of a URL's host; nil gives HTTP/host.
	Service func(host string) string
	// Mutual makes it an error if a successful response does not prove who sent it.
	Mutual bool
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) { return nil, ErrNoCredentials }

// Server authenticates requests by token, or by the hadoop.auth cookie that it gave for one.
type Server struct{}

// User is an authenticated client.
type User struct{ Principal, ShortName string }

// NewServer returns a server whose cookies last no longer than it does.
func NewServer(acceptor *kerberos.Acceptor, rules *kerberos.Rules) *Server { return nil }

// Authenticate returns the client, having set the headers that answer its token. On an error it has
// written the whole response (401 or 403). Hadoop's client logs in with OPTIONS, which the caller must answer with 200.
func (s *Server) Authenticate(w http.ResponseWriter, r *http.Request) (User, error) {
	return User{}, ErrNoCredentials
}
