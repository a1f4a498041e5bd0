package server

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"understudy/internal/zkauth"
	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// maxTokenBytes allows for the largest tickets, which Active Directory caps at 64 KiB.
const maxTokenBytes = 80 << 10

// saslReply is the answer to one SASL request.
type saslReply struct {
	code  wire.Code
	token []byte
}

// addIdentity reports whether the identity fits. It needs c.mu.
func (c *conn) addIdentity(scheme, id string, super bool) bool {
	identities := c.identities
	if super {
		identities = identities.With(acl.Super, "")
	}
	if c.server.cfg.Schemes.Has(scheme) {
		identities = identities.With(scheme, id)
	}
	if len(identities) > c.server.limits.identityBytes {
		return false
	}
	c.identities = identities
	return true
}

// identifiedBy reports whether the client has an identity in any of schemes.
// It needs c.mu, except on the reading goroutine.
func (c *conn) identifiedBy(schemes ...string) bool {
	for scheme := range c.identities.All() {
		if slices.Contains(schemes, string(scheme)) {
			return true
		}
	}
	return false
}

// authenticate serves an auth request. It needs c.mu.
func (c *conn) authenticate(body []byte) wire.Code {
	cfg := c.server.cfg
	var request wire.AuthRequest
	d := wire.NewDecoder(body)
	switch request.Decode(d); {
	case d.Err() != nil || !cfg.Schemes.Has(request.Scheme):
	case request.Scheme == acl.IP || request.Scheme == acl.X509 && c.identifiedBy(acl.X509):
		return wire.OK // it has that identity already
	case request.Scheme == acl.Digest && request.Auth != nil:
		id := acl.DigestID(cfg.DigestHash, request.Auth)
		if c.addIdentity(acl.Digest, id, subtle.ConstantTimeCompare([]byte(id), []byte(cfg.SuperDigest)) == 1) {
			return wire.OK
		}
	}
	c.server.counts.authFailed.Add(1)
	return wire.AuthFailed
}

// stepSASL serves a SASL request. It may read a keytab, so no lock may be held.
func (c *conn) stepSASL(body []byte) saslReply {
	s := c.server
	if s.sasl == nil {
		return saslReply{} // as stock answers without a JAAS file
	}
	token, err := c.nextChallenge(body)
	if err == nil {
		return saslReply{token: token}
	}
	c.exchange, c.exchanged = nil, true
	s.counts.authFailed.Add(1)
	s.warn("a client failed SASL authentication", zap.Stringer("client", c.addr), zap.Error(err))
	switch {
	case slices.Contains(s.cfg.RequiredSchemes, acl.SASL):
		return saslReply{code: wire.SessionClosedRequireSASL}
	case s.cfg.AllowSASLFailed:
		return saslReply{}
	}
	return saslReply{code: wire.AuthFailed}
}

func (c *conn) nextChallenge(body []byte) ([]byte, error) {
	s := c.server
	d := wire.NewDecoder(body)
	response := d.Buffer()
	switch {
	case c.exchanged:
		return nil, errors.New("a connection gets one attempt, and this one has had it")
	case d.Err() != nil || len(response) > maxTokenBytes:
		return nil, fmt.Errorf("its token is malformed, or over %d bytes", maxTokenBytes)
	case c.exchange == nil:
		c.exchange = s.sasl.Begin()
	}
	challenge, id, err := c.exchange(response)
	if err != nil || id == "" {
		return challenge, err
	}
	c.exchange, c.exchanged = nil, true
	s.log.Debug("a client authenticated", zap.Stringer("client", c.addr), zap.String("sasl", id))
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.addIdentity(acl.SASL, id, slices.Contains(s.cfg.SASLSuperUsers, id)) {
		return nil, errors.New("it has too many identities")
	}
	return challenge, nil
}

// Secure opens the keytab and the key stores that the configuration names. Call it before Serve.
func (s *Server) Secure() (err error) {
	if s.cfg.SASL != nil {
		if s.sasl, err = zkauth.NewServer(*s.cfg.SASL, s.cfg.Properties); err != nil {
			return err
		}
	}
	if s.cfg.TLS != nil {
		s.stores, err = s.cfg.TLS.Open(s.log)
	}
	return err
}
