package page

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// onlyHosts refuses a request unless its Host is an IP address, localhost or one of names, where * is any.
//
// A web site can point its own name at our address, loopback too, and so have
// its visitors' browsers read us. It cannot hide that name from the Host header.
func onlyHosts(names []string, next http.Handler) http.Handler {
	canonical := func(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
	known := []string{"", "localhost"} // no browser leaves Host out
	for _, name := range names {
		known = append(known, canonical(name))
	}
	if slices.Contains(known, "*") {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && !slices.Contains(known, canonical(host)) {
			http.Error(w, fmt.Sprintf("this controller is not known as %.100q: use its IP address, or add the name to its setting http-hosts", host),
				http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}
