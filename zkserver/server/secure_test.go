package server

import (
	"bytes"
	"crypto/tls"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"understudy/internal/digestmd5"
	"understudy/internal/jaas"
	"understudy/internal/keystore"
	"understudy/internal/zkauth"
	"understudy/test/certs"
	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

func withSASL(required ...string) func(*Server) {
	return func(s *Server) {
		s.cfg.SASL = &zkauth.ServerSettings{Section: jaas.Section{Users: map[string]string{"bob": "secret"}}}
		s.cfg.Schemes.SASL, s.cfg.RequiredSchemes = true, required
	}
}

type token []byte

func (t token) Append(b []byte) []byte { return wire.AppendBuffer(b, t) }

// response begins a login, and returns the request that ends it.
func (r *raw) response(password string) []byte {
	r.t.Helper()
	c := digestmd5.NewClient("bob", password, "zookeeper/zk-sasl-md5")
	first, _, _ := c.Step(nil)
	r.write(frame(1, wire.OpSASL, token(first)))
	second, _, err := c.Step(r.expect(1, wire.OK).Buffer())
	must(r.t, err)
	return frame(2, wire.OpSASL, token(second))
}

func TestRequestsBehindALoginHaveItsIdentity(t *testing.T) {
	for _, required := range [][]string{nil, {acl.SASL}} {
		r := start(t, withSASL(required...)).raw(time.Minute)
		own := wire.CreateRequest{Path: "/own", Data: []byte("x"), ACL: []wire.ACL{{Perms: wire.PermAll, Scheme: acl.Auth}}, Mode: wire.Ephemeral}
		r.write(r.response("secret"), frame(3, wire.OpCreate, own), get(4, "/own", false))
		r.expect(2, wire.OK)
		r.expect(3, wire.OK)
		r.expectData(4, "x")
	}
}

func TestAFailedClientThatStaysGetsNoSecondGuess(t *testing.T) {
	r := start(t, withSASL(), func(s *Server) { s.cfg.AllowSASLFailed = true }).raw(time.Minute)
	r.write(r.response("guess"), frame(3, wire.OpSASL, token{}), frame(4, wire.OpWhoAmI))
	r.expect(2, wire.OK)
	if challenge := r.expect(3, wire.OK).Buffer(); challenge != nil {
		t.Errorf("it was challenged again: %s", challenge)
	}
	if identities := r.expect(4, wire.OK).Int32(); identities != 1 {
		t.Errorf("it has %d identities", identities)
	}
}

func TestStrangersLeaveNoTrace(t *testing.T) {
	b := start(t, withSASL(acl.SASL))
	before := b.status().zxid
	digest := frame(wire.XidAuth, wire.OpAuth, wire.AuthRequest{Scheme: acl.Digest, Auth: []byte("a:b")})
	for _, request := range [][]byte{
		get(7, "/", true), create(7, "/a", wire.Persistent), set(7, "/", strings.Repeat("x", 200_000)), frame(7, wire.OpPing),
		frame(7, wire.OpSASL, make(token, 2*maxTokenBytes)), frame(7, wire.OpSASL, token("junk")),
	} {
		r := b.raw(time.Minute)
		r.write(digest, request, get(8, "/", false))
		r.expect(wire.XidAuth, wire.OK)
		r.expect(7, wire.SessionClosedRequireSASL)
		r.expectClosed()
	}

	chatty := b.raw(time.Minute)
	for range maxStrangerRequests {
		chatty.write(digest)
		chatty.expect(wire.XidAuth, wire.OK)
	}
	chatty.expectClosed()
	b.raw(100 * time.Millisecond).expectClosed()

	if st := b.status(); st.zxid != before || st.sessions != 0 || st.watches != 0 {
		t.Errorf("strangers left %+v", st)
	}
}

func TestAResumedSessionMustAuthenticateAgain(t *testing.T) {
	b := start(t, withSASL(acl.SASL))
	r := b.raw(time.Minute)
	r.write(r.response("secret"), create(3, "/lock", wire.Ephemeral))
	r.expect(2, wire.OK)
	r.expect(3, wire.OK)
	resume := func() *raw {
		next := b.socket()
		next.write(wire.AppendFrame(nil, wire.ConnectRequest{TimeoutMillis: 60_000, SessionID: r.hello.SessionID, Password: r.hello.Password}))
		next.frame()
		return next
	}
	lazy := resume()
	lazy.write(get(1, "/lock", false))
	lazy.expect(1, wire.SessionClosedRequireSASL)
	proper := resume()
	proper.write(proper.response("secret"), get(3, "/lock", false))
	proper.expect(2, wire.OK)
	proper.expect(3, wire.OK)
}

// A reader that falls behind makes the server keep sealed records for later.
func TestTLSKeepsOrderBehindAFullSocket(t *testing.T) {
	ca, dir := certs.NewCA("ca"), t.TempDir()
	b := start(t, func(s *Server) {
		s.cfg.ClientPortUnification, s.cfg.Schemes.X509 = true, true
		s.cfg.TLS = &zkauth.TLS{ClientAuth: keystore.Need, Options: keystore.Options{
			Keys:  ca.Issue("zk", "zk").WriteKeyStore(filepath.Join(dir, "keys"), certs.PEM),
			Trust: ca.WriteTrustStore(filepath.Join(dir, "trust"), certs.PEM),
		}}
	})
	big := bytes.Repeat([]byte("0123456789"), 90_000)
	b.create("/big", nil)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		r := b.socket()
		r.Conn = tls.Client(r.Conn, &tls.Config{RootCAs: ca.Pool(), ServerName: "zk", MaxVersion: version, Certificates: []tls.Certificate{ca.Issue("ann").TLS()}})
		r.write(wire.AppendFrame(nil, wire.ConnectRequest{TimeoutMillis: 60_000}))
		r.frame()
		r.write(set(1, "/big", string(big)), slices.Repeat(get(2, "/big", false), 40), frame(3, wire.OpCloseSession))
		eventually(t, "a full socket", func() bool {
			return slices.ContainsFunc(b.connections(), func(c *conn) bool {
				c.mu.Lock()
				defer c.mu.Unlock()
				return c.sending > 0
			})
		})
		r.expect(1, wire.OK)
		for range 40 {
			r.expectData(2, string(big))
		}
		r.expect(3, wire.OK)
		r.expectClosed()
	}
}
