package ipc

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
)

// Probe finds out whether the server at addr admits us to a protocol, without
// making a call. The error is a [*CallError].
func Probe(ctx context.Context, addr, protocol string, options ClientOptions) error {
	if err := NewClient(addr, protocol, options).probe(ctx); err != nil {
		return &CallError{Addr: addr, Err: err}
	}
	return nil
}

func (c *Client) probe(ctx context.Context) error {
	defer c.Close()
	stream, err := c.dial(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	socket := stream
	if wrapped, ok := stream.(*wrappedConn); ok {
		socket = wrapped.Conn
	}
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return errors.ErrUnsupported
	}
	// A server judges the connection context before it notices the end of its input.
	_ = tcp.CloseWrite()
	_, _, err = readReply(stream, maxHandshakeBytes)
	if _, refused := errors.AsType[*RemoteError](err); refused {
		return deniedError{err}
	} else if ctx.Err() != nil {
		return ctx.Err()
	} else if errors.Is(closedByServer(err), errServerClosed) {
		return nil
	}
	return err
}

// Tunnel returns a connection for another IPC client, which believes that it
// uses simple authentication. Our handshake stands in for that client's own,
// and its frames get the protection that was agreed.
func Tunnel(ctx context.Context, addr, protocol string, options ClientOptions) (net.Conn, error) {
	c := NewClient(addr, protocol, options)
	defer c.Close()
	stream, err := c.dial(ctx)
	if err != nil {
		return nil, &CallError{Addr: addr, Err: err}
	}
	return &tunnel{Conn: stream}, nil
}

// tunnel drops the preamble and the connection context from what is written to it.
type tunnel struct {
	net.Conn
	opening []byte
	open    bool
}

func (t *tunnel) Write(p []byte) (int, error) {
	if t.open {
		return t.Conn.Write(p)
	}
	const headerBytes = preambleBytes + lengthBytes
	if t.opening = append(t.opening, p...); len(t.opening) < headerBytes {
		return len(p), nil
	}
	if t.opening[preambleBytes-1] != authNone {
		return 0, errors.New("the client in an IPC tunnel must not authenticate")
	}
	end := headerBytes + int(binary.BigEndian.Uint32(t.opening[preambleBytes:]))
	if t.open = len(t.opening) >= end; len(t.opening) > end {
		if _, err := t.Conn.Write(t.opening[end:]); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
