package hdfsconf

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Address is a host and port as configured. The host is not resolved.
type Address struct {
	Host string // a name or an IP address, without brackets
	Port int
}

// IsZero reports whether the address is not configured.
func (a Address) IsZero() bool { return a.Host == "" }

// IsWildcard reports whether the host stands for all of a machine's addresses.
func (a Address) IsWildcard() bool { return a.Host == "0.0.0.0" || a.Host == "::" }

// String returns host:port, or "" for the zero Address.
func (a Address) String() string {
	if a.IsZero() {
		return ""
	}
	return net.JoinHostPort(a.Host, strconv.Itoa(a.Port))
}

// NoDefaultPort makes the port of an address mandatory.
const NoDefaultPort = -1

// Address reads host:port, or a URI that holds one.
func (r *Reader) Address(key string, defaultPort int) Address {
	v := r.Value(key)
	if !v.Set {
		return Address{}
	}
	authority := trim(v.Text)
	if _, rest, ok := strings.Cut(authority, "://"); ok {
		authority, _, _ = strings.Cut(rest, "/")
	}
	return r.hostPort(v, authority, defaultPort)
}

// hostPort parses one address within a value.
func (r *Reader) hostPort(v Value, text string, defaultPort int) Address {
	a, ok := parseAddress(text, defaultPort)
	if !ok {
		r.reject(v, text, "a host:port")
	}
	return a
}

func parseAddress(text string, defaultPort int) (Address, bool) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port, err = net.SplitHostPort(text + ":")
	}
	if port == "" {
		port = strconv.Itoa(defaultPort)
	}
	n, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || !validHost(host) {
		return Address{}, false
	}
	return Address{Host: host, Port: int(n)}, true
}

func validHost(host string) bool {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return host != "" && host[0] != '-' && host[0] != '.' && strings.Trim(host, nameCharacters) == ""
}
