package hdfsconf

import "strings"

const (
	keyHTTPFilters        = "hadoop.http.filter.initializers"
	keyHTTPAuthentication = "hadoop.http.authentication.type"
	keyHTTPAnonymous      = "hadoop.http.authentication.simple.anonymous.allowed"
	staticUserFilter      = "org.apache.hadoop.http.lib.StaticUserWebFilter"
)

func (r *Reader) checkHTTPSecurity() {
	if r.httpPolicy() != httpOnly {
		r.unsupported(r.Value(KeyHTTPPolicy), JournalNode, "HTTPS")
	}
	for _, filter := range r.List(keyHTTPFilters) {
		switch filter {
		case staticUserFilter, "org.apache.hadoop.security.HttpCrossOriginFilterInitializer":
			// Neither keeps anyone out.
		case "org.apache.hadoop.security.AuthenticationFilterInitializer":
			if r.String(keyHTTPAuthentication) != "simple" {
				r.unsupported(r.Value(keyHTTPAuthentication), JournalNode, "HTTP authentication")
			} else if !strings.EqualFold(r.String(keyHTTPAnonymous), "true") {
				r.unsupported(r.Value(keyHTTPAnonymous), JournalNode, "HTTP authentication")
			}
		default:
			r.unsupported(r.Value(keyHTTPFilters), JournalNode, "the HTTP filter "+filter)
			return
		}
	}
}
