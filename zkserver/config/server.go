package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const serverPrefix = "server."

// Server is one line of the form
//
//	server.ID=HOST:QUORUMPORT:ELECTIONPORT[:participant|:observer][;[CLIENTHOST:]CLIENTPORT]
type Server struct {
	ID           int64
	Host         string // an IPv6 address has no brackets
	QuorumPort   int
	ElectionPort int
	Observer     bool
	// Client is host:port, with host 0.0.0.0 if only a port was given; it may be empty.
	Client string
}

// QuorumAddr is the host:port on which the member replicates.
func (s Server) QuorumAddr() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.QuorumPort)) }

// ElectionAddr is the host:port on which the member votes.
func (s Server) ElectionAddr() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.ElectionPort)) }

// String is the line as stock writes it in /zookeeper/config.
func (s Server) String() string {
	role := "participant"
	if s.Observer {
		role = "observer"
	}
	line := fmt.Sprintf("%s%d=%s:%d:%s", serverPrefix, s.ID, s.QuorumAddr(), s.ElectionPort, role)
	if s.Client != "" {
		line += ";" + s.Client
	}
	return line
}

const hostPattern = `(\[[^\]]+\]|[^:;\[\]]+)`

var (
	serverPattern = regexp.MustCompile(`^` + hostPattern + `:(\d+):(\d+)(?::\s*(?i:(participant|observer)))?\s*(?:;\s*(?:(?:` + hostPattern + `:)?(\d+))?)?$`)
	hostName      = regexp.MustCompile(`^[\w.-]+$`)
)

// ParseServer reads a whole line, "server.ID=...".
func ParseServer(line string) (Server, error) {
	key, value, _ := strings.Cut(line, "=")
	s, err := parseServer(strings.TrimSpace(key), strings.TrimSpace(value))
	if err != nil {
		return Server{}, fmt.Errorf("%q %w", line, err)
	}
	return s, nil
}

func parseServer(key, value string) (Server, error) {
	digits, ok := strings.CutPrefix(key, serverPrefix)
	id, err := strconv.ParseInt(digits, 10, 64)
	if !ok || err != nil || id < 0 {
		return Server{}, errors.New("does not begin with server.ID=, where ID is a number")
	}
	m := serverPattern.FindStringSubmatch(value)
	switch {
	case m != nil:
	case strings.Contains(value, "#"):
		return Server{}, errors.New("ends in a comment, which needs a line of its own")
	case strings.Contains(value, "|"):
		return Server{}, errors.New("has several addresses, which zkserver does not support; keep one")
	case strings.Count(value, ";") > 1:
		return Server{}, errors.New("has a TLS client port, which belongs in secureClientPort")
	default:
		return Server{}, errors.New("is not HOST:QUORUMPORT:ELECTIONPORT[:participant|:observer][;[HOST:]CLIENTPORT]")
	}

	host := func(text string) string {
		text = strings.Trim(text, "[]")
		if !validHost(text) {
			err = fmt.Errorf("has %q where a host name or an IP address belongs", text)
		}
		return text
	}
	port := func(text string) int {
		n, bad := strconv.ParseUint(text, 10, 16)
		if bad != nil {
			err = fmt.Errorf("has port %s, which is above 65535", text)
		}
		return int(n)
	}
	s := Server{ID: id, Host: host(m[1]), QuorumPort: port(m[2]), ElectionPort: port(m[3]), Observer: strings.EqualFold(m[4], "observer")}
	if m[6] != "" {
		if m[5] == "" {
			m[5] = "0.0.0.0"
		}
		s.Client = net.JoinHostPort(host(m[5]), strconv.Itoa(port(m[6])))
	}
	if err == nil && s.QuorumPort == s.ElectionPort {
		err = errors.New("uses one port for both quorum and election; they must differ")
	}
	return s, err
}

func validHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Zone() == "" || hostName.MatchString(ip.Zone())
	}
	return hostName.MatchString(host)
}
