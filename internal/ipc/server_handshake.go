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

// handshake reads everything up to and including the connection context, and
// returns a caller who is admitted to c.protocol.
func (c *serverConn) handshake(ctx context.Context) (Caller, error) {
	options := &c.server.options
	limit := options.StallTimeout
	if options.Kerberos != nil {
		limit = min(limit, strangerTimeout)
	}
	if err := c.socket.SetReadDeadline(time.Now().Add(limit)); err != nil {
		return Caller{}, err
	}
	caller := Caller{Addr: c.socket.RemoteAddr()}
	auth, err := c.readPreamble()
	switch {
	case err != nil:
	case options.Kerberos != nil && auth == authSASL:
		caller.Principal, err = c.authenticate(ctx)
	case options.Kerberos != nil:
		err = notEnabled(methodSimple)
	case auth == authSASL:
		err = c.waiveSASL(ctx)
	}
	if err != nil {
		return Caller{}, err
	}

	var hello hadooppb.IpcConnectionContext
	if err := c.readHandshakeFrame(ctx, callIDContext, &hello); err != nil {
		return Caller{}, err
	}
	if caller.User, err = c.user(caller.Principal, hello.GetUserInfo().GetEffectiveUser()); err != nil {
		return Caller{}, err
	}
	c.protocol = hello.GetProtocol()
	if options.Authorize != nil {
		if err := options.Authorize(ctx, caller, c.protocol); err != nil {
			return Caller{}, unauthorized(ClassAuthorization, "%v", err)
		}
	}
	c.server.strangers.remove(c.socket)
	if c.wrapped != nil {
		c.wrapped.maxMessage = lengthBytes + max(options.MaxFrameBytes, maxHandshakeBytes)
	}
	return caller, c.socket.SetReadDeadline(time.Time{})
}

// user returns the short name of a client that states who it acts for.
func (c *serverConn) user(principal, stated string) (string, error) {
	options := c.server.options.Kerberos
	if options == nil {
		return stated, nil
	}
	user, err := options.ShortName(principal)
	if err != nil {
		return "", unauthorized(ClassAccessControl, "%v", err)
	}
	if stated != "" && stated != principal && stated != user {
		return "", unauthorized(ClassAuthorization, "User: %s is not allowed to impersonate %.100q: this server admits no proxy users", principal, stated)
	}
	return user, nil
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
		return 0, unauthorized(ClassAccessControl, "unknown auth protocol %#x", auth)
	}
	return auth, nil
}

func (c *serverConn) readHandshakeFrame(ctx context.Context, callID int32, into proto.Message) error {
	f, err := c.readFrame(ctx, maxHandshakeBytes, 0)
	if err != nil {
		return err
	}
	defer c.release(f)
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
