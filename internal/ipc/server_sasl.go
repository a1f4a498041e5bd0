package ipc

import (
	"bufio"
	"context"
	"errors"

	"understudy/internal/hadooppb"
	"understudy/internal/kerberos"
)

// ServerKerberos makes a server admit only clients that authenticate with SASL GSSAPI.
type ServerKerberos struct {
	Acceptor *kerberos.Acceptor
	// Name is the principal that the server claims, and Acceptor holds the keys of.
	Name        kerberos.Name
	Protections []kerberos.Protection
	// ShortName maps a client's principal to its user. An error refuses the client.
	ShortName func(principal string) (string, error)
}

func unauthorized(class, format string, args ...any) *RemoteError {
	return refusal(hadooppb.RpcResponseHeader_FATAL_UNAUTHORIZED, class, format, args...)
}

func (c *serverConn) sendStep(step *hadooppb.RpcSasl) {
	c.reply(&hadooppb.RpcRequestHeader{CallId: new(int32(callIDSASL))}, step, nil)
}

func (c *serverConn) readStep(ctx context.Context) (*hadooppb.RpcSasl, error) {
	step := new(hadooppb.RpcSasl)
	return step, c.readHandshakeFrame(ctx, callIDSASL, step)
}

// waiveSASL answers a client that asks for SASL, as any that holds a token
// does. SUCCESS in place of a list of mechanisms tells it to use simple auth.
func (c *serverConn) waiveSASL(ctx context.Context) error {
	step, err := c.readStep(ctx)
	if err != nil {
		return err
	}
	if step.GetState() != hadooppb.RpcSasl_NEGOTIATE {
		return unauthorized(ClassAccessControl, "this server offers simple authentication only")
	}
	c.sendStep(&hadooppb.RpcSasl{State: hadooppb.RpcSasl_SUCCESS.Enum()})
	return nil
}

// authenticate runs SASL and returns the client's principal. From then on the
// connection has the protection that was agreed.
func (c *serverConn) authenticate(ctx context.Context) (principal string, err error) {
	options := c.server.options.Kerberos
	step, err := c.readStep(ctx)
	if err == nil && step.GetState() == hadooppb.RpcSasl_NEGOTIATE {
		c.sendStep(&hadooppb.RpcSasl{State: hadooppb.RpcSasl_NEGOTIATE.Enum(), Auths: []*hadooppb.RpcSasl_Auth{{
			Method: new(methodKerberos), Mechanism: new(mechanismGSSAPI), Protocol: &options.Name.Service, ServerId: &options.Name.Host,
		}}})
		step, err = c.readStep(ctx)
	}
	if err != nil {
		return "", err
	}
	if auths := step.GetAuths(); len(auths) != 1 {
		return "", unauthorized(ClassAccessControl, "a client must choose one way to authenticate")
	} else if method := auths[0].GetMethod(); method != methodKerberos {
		return "", notEnabled(method)
	}

	mechanism := kerberos.NewSASLServer(options.Acceptor, kerberos.SASLOptions{Protections: options.Protections})
	for want := hadooppb.RpcSasl_INITIATE; ; want = hadooppb.RpcSasl_RESPONSE {
		if step.GetState() != want {
			return "", unauthorized(classSASL, "SASL state %v where the exchange needs %v", step.GetState(), want)
		}
		challenge, err := mechanism.Step(step.GetToken())
		if err != nil {
			return "", c.gssFailure(err)
		}
		if mechanism.Done() {
			break
		}
		c.sendStep(&hadooppb.RpcSasl{State: hadooppb.RpcSasl_CHALLENGE.Enum(), Token: challenge})
		if step, err = c.readStep(ctx); err != nil {
			return "", err
		}
	}
	c.sendStep(&hadooppb.RpcSasl{State: hadooppb.RpcSasl_SUCCESS.Enum()})
	if layer := mechanism.Layer(); layer.Protection() != kerberos.Authentication {
		c.wrapped = wrapReplies(c.socket, c.in, layer, c.server.options.StallTimeout)
		c.in, c.out = bufio.NewReaderSize(c.wrapped, readBufferBytes), c.wrapped
	}
	return mechanism.Peer(), nil
}

// notEnabled has Hadoop's words, which operators search for.
func notEnabled(method string) error {
	return unauthorized(ClassAccessControl, "%.20s authentication is not enabled.  Available:[KERBEROS]", method)
}

// gssFailure tells a stranger why, unless the reason lies in our own files.
func (c *serverConn) gssFailure(err error) error {
	if errors.Is(err, kerberos.ErrKeytab) {
		c.server.options.Logger.Error("cannot authenticate a client: " + err.Error())
		return unauthorized(classSASL, "GSS initiate failed: the server's keytab has no key for this ticket; see its log")
	}
	return unauthorized(classSASL, "GSS initiate failed: %v", err)
}
