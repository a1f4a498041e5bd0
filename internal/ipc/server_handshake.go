package ipc

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
)

const notHTTP = "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n" +
	"This port speaks Hadoop IPC, not HTTP.\n"

// handshake reads everything up to and including the connection context.
func (c *serverConn) handshake(ctx context.Context) (Caller, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(c.server.options.StallTimeout)); err != nil {
		return Caller{}, err
	}
	auth, err := c.readPreamble()
	if err != nil {
		return Caller{}, err
	}
	if auth == authSASL {
		if err := c.negotiate(ctx); err != nil {
			return Caller{}, err
		}
	}

	var hello hadooppb.IpcConnectionContext
	if err := c.readHandshakeFrame(ctx, callIDContext, &hello); err != nil {
		return Caller{}, err
	}
	return Caller{
		User: hello.GetUserInfo().GetEffectiveUser(),
		Addr: c.socket.RemoteAddr(),
	}, c.socket.SetReadDeadline(time.Time{})
}

func (c *serverConn) readPreamble() (auth byte, err error) {
	var preamble [preambleBytes]byte
	if _, err := io.ReadFull(c.in, preamble[:]); err != nil {
		return 0, err
	}
	opening, version, auth := string(preamble[:len(magic)]), preamble[len(magic)], preamble[preambleBytes-1]
	switch {
	case opening == "GET ":
		c.write([]byte(notHTTP))
		return 0, errors.New("an HTTP request on the IPC port")
	case opening != magic || version != wireVersion:
		return 0, refusal(hadooppb.RpcResponseHeader_FATAL_VERSION_MISMATCH, classVersionMismatch,
			"this port speaks Hadoop IPC version %d, but the connection opened with %q", wireVersion, preamble[:])
	case auth != authNone && auth != authSASL:
		return 0, refusal(hadooppb.RpcResponseHeader_FATAL_UNAUTHORIZED, ClassAccessControl, "unknown auth protocol %#x", auth)
	}
	return auth, nil
}

// negotiate answers a client that asks for SASL, as any that holds a token
// does. SUCCESS in place of a list of mechanisms tells it to use simple auth.
func (c *serverConn) negotiate(ctx context.Context) error {
	var step hadooppb.RpcSasl
	if err := c.readHandshakeFrame(ctx, callIDSASL, &step); err != nil {
		return err
	}
	if step.GetState() != hadooppb.RpcSasl_NEGOTIATE {
		return refusal(hadooppb.RpcResponseHeader_FATAL_UNAUTHORIZED, ClassAccessControl, "this server offers simple authentication only")
	}
	c.reply(&hadooppb.RpcRequestHeader{CallId: new(int32(callIDSASL))}, &hadooppb.RpcSasl{State: hadooppb.RpcSasl_SUCCESS.Enum()}, nil)
	return nil
}

func (c *serverConn) readHandshakeFrame(ctx context.Context, callID int32, into proto.Message) error {
	// Within this limit frames need no release, and strangers no extra memory.
	f, err := c.readFrame(ctx, readBufferBytes, 0)
	if err != nil {
		return err
	}
	header, rest, err := decodeRequestHeader(f.body)
	if err != nil {
		return err
	}
	if header.GetCallId() != callID {
		return refusal(hadooppb.RpcResponseHeader_FATAL_INVALID_RPC_HEADER, classServer,
			"call id %d where the handshake needs %d", header.GetCallId(), callID)
	}
	if _, err := decodePart(rest, into); err != nil {
		return undecodable("handshake", err)
	}
	return nil
}
