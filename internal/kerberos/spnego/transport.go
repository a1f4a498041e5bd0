package spnego

import (
	"fmt"
	"net/http"
	"strings"

	"understudy/internal/kerberos"
)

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
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	base, service := t.Base, "HTTP/"+strings.ToLower(r.URL.Hostname())
	if base == nil {
		base = http.DefaultTransport
	}
	if t.Service != nil {
		service = t.Service(r.URL.Hostname())
	}
	for repeatable := r.Body == nil || r.Body == http.NoBody; ; repeatable = false {
		initiator, token, err := t.Credentials.Initiate(r.Context(), service)
		if err != nil {
			if r.Body != nil {
				r.Body.Close()
			}
			return nil, err
		}
		request := r.Clone(r.Context())
		request.Header.Set("Authorization", encodeHeader(wrapRequest(token)))
		response, err := base.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		reply, err := decodeHeader(response.Header.Values("WWW-Authenticate"))
		switch status := response.StatusCode; {
		case status == http.StatusUnauthorized || status == http.StatusForbidden && reply == nil:
			// Hadoop answers 403 to a ticket that it cannot open.
			if !initiator.Refused(r.Context()) || !repeatable {
				return response, nil
			}
			response.Body.Close()
			continue
		case reply != nil:
			_, err = initiator.Finish(unwrapReply(reply))
		case t.Mutual && status < http.StatusBadRequest:
			err = fmt.Errorf("%w: %s did not prove that it is %s", kerberos.ErrWrongPrincipal, r.URL.Host, service)
		}
		if err != nil {
			response.Body.Close()
			return nil, err
		}
		return response, nil
	}
}
