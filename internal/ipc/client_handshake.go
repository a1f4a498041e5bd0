package ipc

import (
	"context"
	"errors"
	"net"

	"understudy/internal/hadooppb"
)

func preamble(auth byte) []byte { return append([]byte(magic), wireVersion, 0, auth) }

// dial returns a stream that is ready for calls.
func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	if c.life.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	stream, err := c.dialOnce(ctx)
	if errors.Is(err, errStaleTicket) {
		return c.dialOnce(ctx)
	}
	return stream, err
}

func (c *Client) dialOnce(ctx context.Context) (net.Conn, error) {
	// SASL has as long as the call: a server in a pause is slow to answer it too.
	connecting, cancel := context.WithTimeout(ctx, c.options.ConnectTimeout)
	defer cancel()
	socket, err := c.options.Dial(connecting, "tcp", c.addr)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	stream, err := c.handshake(ctx, socket)
	if !keep() && !IsDenied(err) {
		return nil, ctx.Err()
	}
	if err != nil {
		socket.Close()
		return nil, closedByServer(err)
	}
	return stream, nil
}

// handshake ends with the connection context. A server answers that only to
// refuse, which then fails the first call.
func (c *Client) handshake(ctx context.Context, socket net.Conn) (stream net.Conn, err error) {
	stream, user, opening := socket, c.options.User, preamble(authNone)
	if c.options.Kerberos != nil {
		if stream, user, err = c.authenticate(ctx, socket); err != nil {
			return nil, err
		}
		opening = nil
	}
	hello, err := appendFrame(opening, requestHeader(callIDContext, c.id[:]), &hadooppb.IpcConnectionContext{
		UserInfo: &hadooppb.UserInformation{EffectiveUser: &user},
		Protocol: &c.protocol,
	})
	if err == nil {
		_, err = stream.Write(hello)
	}
	return stream, err
}
