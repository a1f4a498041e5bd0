// Package digestmd5 is the SASL mechanism DIGEST-MD5 (RFC 2831) with no security
// layer, which is how ZooKeeper uses it. Each side proves that it knows the
// password. The client speaks first, with an empty token.
package digestmd5

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

const (
	qopAuth    = "auth"
	firstCount = "00000001"
)

var errOver = errors.New("the DIGEST-MD5 exchange is over")

// exchange is what both sides hash.
type exchange struct{ user, realm, password, nonce, cnonce, authzid, uri string }

// proof is the client's response for the method AUTHENTICATE, and the server's for none.
func (e exchange) proof(method string, encode func(string) string) string {
	hash := func(parts ...string) string {
		sum := md5.Sum([]byte(strings.Join(parts, ":")))
		return string(sum[:])
	}
	hexHash := func(parts ...string) string { return hex.EncodeToString([]byte(hash(parts...))) }
	a1 := []string{hash(encode(e.user), encode(e.realm), encode(e.password)), e.nonce, e.cnonce}
	if e.authzid != "" {
		a1 = append(a1, e.authzid)
	}
	return hexHash(hexHash(a1...), e.nonce, firstCount, e.cnonce, qopAuth, hexHash(method, e.uri))
}

// latin1 is how the RFC and the JDK hash text that fits ISO 8859-1.
func latin1(s string) string {
	if encoded, err := charmap.ISO8859_1.NewEncoder().String(s); err == nil {
		return encoded
	}
	return s
}

// verbatim is how kazoo's library hashes it.
func verbatim(s string) string { return s }

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// Client is one attempt to log in.
type Client struct {
	exchange
	steps int
}

// NewClient logs in to uri, which is SERVICE/SERVER.
func NewClient(user, password, uri string) *Client {
	return &Client{exchange: exchange{user: user, password: password, uri: uri, cnonce: rand.Text()}}
}

// Step answers the server's token; the first call takes none. Once it is done,
// the server has proved itself and nothing is left to send.
func (c *Client) Step(challenge []byte) (response []byte, done bool, err error) {
	if c.steps++; c.steps == 1 {
		return []byte{}, false, nil
	}
	d, err := directives(challenge)
	switch {
	case err != nil:
		return nil, false, err
	case c.steps > 3:
		return nil, false, errOver
	case c.steps == 3 && (c.nonce == "" || !equal(d["rspauth"], c.proof("", latin1))):
		return nil, false, errors.New("the server did not prove that it knows the password")
	case c.steps == 3:
		return nil, true, nil
	case d["nonce"] == "" || d["algorithm"] != "md5-sess":
		return nil, false, errors.New("the server did not send a DIGEST-MD5 challenge")
	case d["qop"] != "" && !slices.Contains(strings.Fields(strings.ReplaceAll(d["qop"], ",", " ")), qopAuth):
		return nil, false, errors.New("the server demands a DIGEST-MD5 security layer, which is not supported")
	}
	c.realm, c.nonce = d["realm"], d["nonce"]
	return fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=%s",
		quote(c.user), quote(c.realm), quote(c.nonce), firstCount, quote(c.cnonce), quote(c.uri), c.proof("AUTHENTICATE", latin1), qopAuth), false, nil
}

// Server checks one attempt to log in.
type Server struct {
	realm, uri string
	users      map[string]string
	nonce      string
	steps      int
	user       string
}

// NewServer accepts the users, a map from name to password.
func NewServer(realm, uri string, users map[string]string) *Server {
	return &Server{realm: realm, uri: uri, users: users, nonce: rand.Text()}
}

// User is the name that the client has proved, or "".
func (s *Server) User() string { return s.user }

// Step answers the client's token. The last answer, given with done, must be sent too.
func (s *Server) Step(response []byte) (challenge []byte, done bool, err error) {
	switch s.steps++; {
	case s.steps == 1 && len(response) > 0:
		s.steps++
		return nil, false, errors.New("this server takes DIGEST-MD5, and the client began with another mechanism")
	case s.steps == 1:
		return fmt.Appendf(nil, "realm=%s,nonce=%s,charset=utf-8,algorithm=md5-sess", quote(s.realm), quote(s.nonce)), false, nil
	case s.steps > 2:
		return nil, false, errOver
	}
	d, err := directives(response)
	switch {
	case err != nil:
		return nil, false, err
	case d["nonce"] != s.nonce || d["nc"] != firstCount || d["cnonce"] == "":
		return nil, false, errors.New("the response is not to this connection's challenge: it may be a replay")
	case d["qop"] != "" && d["qop"] != qopAuth:
		return nil, false, errors.New("the client asks for a security layer, which was not offered")
	case d["realm"] != s.realm || !strings.EqualFold(d["digest-uri"], s.uri):
		return nil, false, fmt.Errorf("the response is for %.60q in realm %.60q, not %q in %q", d["digest-uri"], d["realm"], s.uri, s.realm)
	}
	user := d["username"]
	if !strings.EqualFold(d["charset"], "utf-8") {
		if _, known := s.users[user]; !known {
			user, _ = charmap.ISO8859_1.NewDecoder().String(user)
		}
	}
	password, known := s.users[user]
	// An authzid is hashed and otherwise ignored: the client is who it proves to be.
	e := exchange{user, s.realm, password, s.nonce, d["cnonce"], d["authzid"], d["digest-uri"]}
	for _, encode := range []func(string) string{latin1, verbatim} {
		if equal(d["response"], e.proof("AUTHENTICATE", encode)) && known {
			s.user = user
			return []byte("rspauth=" + e.proof("", encode)), true, nil
		}
	}
	if !known {
		return nil, false, fmt.Errorf("there is no user %.60q", user)
	}
	return nil, false, fmt.Errorf("the password for %q is wrong", user)
}
