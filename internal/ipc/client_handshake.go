package ipc

import (
	"context"
	"net"

	"understudy/internal/hadooppb"
)

// dial returns a socket that is ready for calls.
func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	if c.life.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, c.options.ConnectTimeout)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	socket, err := c.options.Dial(ctx, "tcp", c.addr)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	err = c.handshake(socket)
	if !keep() {
		return nil, ctx.Err()
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

// handshake sends the preamble and the connection context. A server answers
// them only to refuse, which then fails the first call.
func (c *Client) handshake(socket net.Conn) error {
	hello, err := appendFrame(append([]byte(magic), wireVersion, 0, authNone),
		requestHeader(callIDContext, c.id[:]),
		&hadooppb.IpcConnectionContext{
			UserInfo: &hadooppb.UserInformation{EffectiveUser: &c.options.User},
			Protocol: &c.protocol,
		})
	if err != nil {
		return err
	}
	_, err = socket.Write(hello)
	return err
}
