package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"understudy/internal/hadooppb"
	"understudy/internal/kerberos"
)

// The names of the ways to authenticate, as a server lists them.
const (
	methodSimple    = "SIMPLE"
	methodKerberos  = "KERBEROS"
	mechanismGSSAPI = "GSSAPI"
)

// ClientKerberos makes a client authenticate with SASL GSSAPI.
type ClientKerberos struct {
	Credentials *kerberos.Credentials
	// Protections are the levels allowed, the preferred one first.
	Protections []kerberos.Protection
	// Trust returns the full principal of a server that may be who it claims to
	// be. The server must then prove that it holds that principal's key.
	Trust func(context.Context, Claim) (principal string, err error)
	// FallbackToSimple allows a server to waive Kerberos, and with it all protection.
	FallbackToSimple bool
}

// Claim is who a server says that it is, before any proof.
type Claim struct {
	Protocol string
	Addr     string // as given to NewClient
	IP       netip.Addr
	// Service and Host are the first two parts of its principal.
	Service, Host string
}

var (
	errNoKerberos = errors.New("the server offers no Kerberos, and ipc.client.fallback-to-simple-auth-allowed is false; check hadoop.security.authentication on the server")
	// errStaleTicket means that another connection may succeed with a newer ticket.
	errStaleTicket = errors.New("the server refused the ticket")
)

// exchange is a client's side of the SASL frames.
type exchange struct {
	socket net.Conn
	in     *bufio.Reader
}

// send writes prefix and one step, and returns the server's next.
func (e exchange) send(prefix []byte, step *hadooppb.RpcSasl) (*hadooppb.RpcSasl, error) {
	frame, err := appendFrame(prefix, requestHeader(callIDSASL, []byte{}), step)
	if err != nil {
		return nil, err
	}
	if _, err := e.socket.Write(frame); err != nil {
		return nil, err
	}
	id, answer, err := readReply(e.in, maxHandshakeBytes)
	if answer.exception != nil {
		err = answer.exception
	}
	if _, refused := errors.AsType[*RemoteError](err); refused {
		return nil, deniedError{err}
	} else if err != nil {
		return nil, err
	}
	if id != callIDSASL {
		return nil, fmt.Errorf("a reply with call id %d during SASL", id)
	}
	next := new(hadooppb.RpcSasl)
	_, err = decodePart(answer.result, next)
	return next, err
}

// negotiate returns the server's entry for Kerberos, or nil if it takes simple authentication only.
func (e exchange) negotiate() (*hadooppb.RpcSasl_Auth, error) {
	offer, err := e.send(preamble(authSASL), &hadooppb.RpcSasl{State: hadooppb.RpcSasl_NEGOTIATE.Enum()})
	if err != nil || offer.GetState() == hadooppb.RpcSasl_SUCCESS {
		return nil, err
	}
	var methods []string
	for _, auth := range offer.GetAuths() {
		if auth.GetMethod() == methodKerberos && auth.GetMechanism() == mechanismGSSAPI {
			return auth, nil
		}
		methods = append(methods, auth.GetMethod())
	}
	if !slices.Contains(methods, methodSimple) {
		return nil, deniedError{fmt.Errorf("the server offers %.100q, and not Kerberos", methods)}
	}
	// A server that lists its methods waits for a choice, and does not answer this one.
	frame, err := appendFrame(nil, requestHeader(callIDSASL, []byte{}), &hadooppb.RpcSasl{
		State: hadooppb.RpcSasl_INITIATE.Enum(), Token: []byte{},
		Auths: []*hadooppb.RpcSasl_Auth{offer.GetAuths()[slices.Index(methods, methodSimple)]},
	})
	if err == nil {
		_, err = e.socket.Write(frame)
	}
	return nil, err
}

// authenticate runs SASL, and returns the stream for calls and the user to state on it.
func (c *Client) authenticate(ctx context.Context, socket net.Conn) (stream net.Conn, user string, err error) {
	// The server says nothing unasked, so a buffer that is dropped loses nothing.
	e, options := exchange{socket, bufio.NewReader(socket)}, c.options.Kerberos
	auth, err := e.negotiate()
	switch {
	case err != nil:
		return nil, "", err
	case auth == nil && options.FallbackToSimple:
		return socket, c.options.User, nil
	case auth == nil:
		return nil, "", deniedError{errNoKerberos}
	}
	principal, err := options.Trust(ctx, Claim{
		Protocol: c.protocol, Addr: c.addr, IP: ipOf(socket.RemoteAddr()), Service: auth.GetProtocol(), Host: auth.GetServerId(),
	})
	if err != nil {
		return nil, "", deniedError{err}
	}
	mechanism := kerberos.NewSASLClient(options.Credentials, principal, kerberos.SASLOptions{Protections: options.Protections})
	if err := e.prove(ctx, auth, mechanism); err != nil {
		return nil, "", fmt.Errorf("authenticating as %s to %s: %w", options.Credentials.Principal(), principal, err)
	}
	if layer := mechanism.Layer(); layer.Protection() != kerberos.Authentication {
		socket = wrapRequests(socket, e.in, layer, lengthBytes+c.options.MaxFrameBytes)
	}
	return socket, options.Credentials.Principal(), nil
}

func (e exchange) prove(ctx context.Context, auth *hadooppb.RpcSasl_Auth, mechanism *kerberos.SASLClient) error {
	step := &hadooppb.RpcSasl{State: hadooppb.RpcSasl_INITIATE.Enum(), Auths: []*hadooppb.RpcSasl_Auth{auth}}
	var challenge []byte
	for {
		token, err := mechanism.Step(ctx, challenge)
		if err != nil {
			return deniedError{err}
		}
		// Java needs the field even when it is empty.
		step.Token = append([]byte{}, token...)
		answer, err := e.send(nil, step)
		switch {
		case IsDenied(err) && step.GetState() == hadooppb.RpcSasl_INITIATE && mechanism.Refused(ctx):
			return fmt.Errorf("%w: %w", errStaleTicket, err)
		case err != nil:
			return err
		case answer.GetState() == hadooppb.RpcSasl_SUCCESS && mechanism.Done():
			return nil
		case answer.GetState() != hadooppb.RpcSasl_CHALLENGE || mechanism.Done():
			return deniedError{fmt.Errorf("the server sent %v out of turn, and so has not proven who it is", answer.GetState())}
		}
		challenge, step = answer.GetToken(), &hadooppb.RpcSasl{State: hadooppb.RpcSasl_RESPONSE.Enum()}
	}
}

func ipOf(addr net.Addr) netip.Addr {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}
