package kerberos

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Protection is a SASL quality of protection.
type Protection uint8

// The values are RFC 4752's bits.
const (
	Authentication Protection = 1
	Integrity      Protection = 2
	Privacy        Protection = 4
)

// String returns Hadoop's word for the level.
func (p Protection) String() string {
	switch p {
	case Authentication:
		return "authentication"
	case Integrity:
		return "integrity"
	case Privacy:
		return "privacy"
	}
	return fmt.Sprintf("protection %#x", uint8(p))
}

func protectionsIn(mask byte) []Protection {
	return slices.DeleteFunc([]Protection{Authentication, Integrity, Privacy}, func(p Protection) bool { return byte(p)&mask == 0 })
}

// SASLOptions adjust either side. The zero value is authentication alone.
type SASLOptions struct {
	// Protections are the levels allowed; a client takes the first that the server offers.
	Protections []Protection
	// MaxBuffer is the largest token that we ask the peer to send. The default is 65536, as in Java.
	MaxBuffer int
}

func (o SASLOptions) allowed() []Protection {
	if len(o.Protections) == 0 {
		return []Protection{Authentication}
	}
	return o.Protections
}

const maxBufferField = 1<<24 - 1

// terms encodes an offer or a choice: the levels, and the buffer's size if any of them needs one.
func (o SASLOptions) terms(levels ...Protection) []byte {
	var mask Protection
	for _, level := range levels {
		mask |= level
	}
	size := min(cmp.Or(o.MaxBuffer, 65536), maxBufferField)
	if mask == Authentication {
		size = 0
	}
	return binary.BigEndian.AppendUint32(nil, uint32(mask)<<24|uint32(size))
}

func (l *Layer) agree(level Protection, peersTerms []byte) {
	l.protection, l.peerBuffer = level, int(binary.BigEndian.Uint32(peersTerms)&maxBufferField)
}

type saslState int

const (
	awaitingStart saslState = iota
	awaitingContext
	awaitingTerms
	saslDone
	saslFailed
)

var errFinished = errors.New("the SASL exchange is already over")

// SASLClient is the client of one GSSAPI exchange. It always authenticates the server.
type SASLClient struct {
	credentials *Credentials
	service     string
	options     SASLOptions
	state       saslState
	initiator   *Initiator
	layer       *Layer
}

// NewSASLClient begins an exchange with service.
func NewSASLClient(credentials *Credentials, service string, options SASLOptions) *SASLClient {
	return &SASLClient{credentials: credentials, service: service, options: options}
}

// Step answers a challenge; the first is nil. Send every response, even an empty one.
// Only the first step may need the KDC. After the third, Done is true.
func (c *SASLClient) Step(ctx context.Context, challenge []byte) (response []byte, err error) {
	switch c.state {
	case awaitingStart:
		c.initiator, response, err = c.credentials.Initiate(ctx, c.service)
	case awaitingContext:
		response = []byte{}
		c.layer, err = c.initiator.Finish(challenge)
	case awaitingTerms:
		response, err = c.choose(challenge)
	default:
		return nil, errFinished
	}
	if c.state++; err != nil {
		c.state, response = saslFailed, nil
	}
	return response, err
}

func (c *SASLClient) choose(challenge []byte) ([]byte, error) {
	offer, err := c.layer.Unwrap(slices.Clone(challenge))
	if err != nil {
		return nil, err
	}
	if len(offer) != 4 {
		return nil, fail(ErrToken, "the SASL offer of %s is malformed", c.service)
	}
	for _, level := range c.options.allowed() {
		if offer[0]&byte(level) != 0 {
			response := c.layer.Wrap(nil, c.options.terms(level))
			c.layer.agree(level, offer)
			return response, nil
		}
	}
	return nil, fail(ErrProtection, "no common protection level: %s offers %v, and we allow %v", c.service, protectionsIn(offer[0]), c.options.allowed())
}

// Done reports that the server is authenticated, and that the last response has been returned.
func (c *SASLClient) Done() bool { return c.state == saslDone }

// Refused is for when the server rejects the first token, as it does after a change of its key.
// It reports whether there is now another ticket, which is worth one more connection.
func (c *SASLClient) Refused(ctx context.Context) bool {
	return c.initiator != nil && c.layer == nil && c.initiator.Refused(ctx)
}

// Layer returns the agreed protection, once Done.
func (c *SASLClient) Layer() *Layer {
	if !c.Done() {
		return nil
	}
	return c.layer
}

// SASLServer is the server of one GSSAPI exchange.
type SASLServer struct {
	acceptor *Acceptor
	options  SASLOptions
	state    saslState
	context  *Accepted
}

// NewSASLServer begins an exchange.
func NewSASLServer(acceptor *Acceptor, options SASLOptions) *SASLServer {
	return &SASLServer{acceptor: acceptor, options: options}
}

// Step takes a response and returns the next challenge, which is nil once Done. An error is final.
// An authorization id other than the client's own principal is refused.
func (s *SASLServer) Step(response []byte) (challenge []byte, err error) {
	switch s.state {
	case awaitingStart:
		if s.context, err = s.acceptor.accept(response, true); err != nil {
			break
		}
		if challenge = s.context.Reply; challenge != nil {
			break
		}
		s.state++
		fallthrough
	case awaitingContext:
		challenge = s.context.layer.Wrap(nil, s.options.terms(s.options.allowed()...))
	case awaitingTerms:
		err = s.confirm(response)
	default:
		return nil, errFinished
	}
	if s.state++; err != nil {
		s.state = saslFailed
	}
	return challenge, err
}

func (s *SASLServer) confirm(response []byte) error {
	layer, peer := s.context.layer, s.context.Peer
	choice, err := layer.Unwrap(slices.Clone(response))
	if err != nil {
		return err
	}
	if len(choice) < 4 {
		return fail(ErrToken, "the SASL response of %s is malformed", peer)
	}
	level := Protection(choice[0])
	if !slices.Contains(s.options.allowed(), level) {
		return fail(ErrProtection, "no common protection level: %s chose %v, and we allow %v", peer, protectionsIn(choice[0]), s.options.allowed())
	}
	if id := string(choice[4:]); id != "" && s.acceptor.conf.Qualify(id) != peer {
		return fail(ErrWrongPrincipal, "%s may not act as %.200q", peer, id)
	}
	layer.agree(level, choice)
	return nil
}

// Done reports that the client is authenticated.
func (s *SASLServer) Done() bool { return s.state == saslDone }

// Peer returns the client's full principal, once Done.
func (s *SASLServer) Peer() string {
	if !s.Done() {
		return ""
	}
	return s.context.Peer
}

// Layer returns the agreed protection, once Done.
func (s *SASLServer) Layer() *Layer {
	if !s.Done() {
		return nil
	}
	return s.context.layer
}
