package ipc

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
)

const (
	// With this many calls running, a connection is not read until one ends.
	maxCallsPerConnection = 16
	// How long a refused client has to read the reason.
	lingerTimeout = time.Second
)

// serverConn serves the calls on one socket.
type serverConn struct {
	server *Server
	socket net.Conn
	// in and out carry the frames: over socket, or over wrapped once that is agreed.
	in       *bufio.Reader
	out      io.Writer
	wrapped  *wrappedConn
	protocol string // the one that the connection context named
	slots    *semaphore.Weighted
	handlers sync.WaitGroup
	writing  sync.Mutex
}

func (s *Server) serveConn(ctx context.Context, socket net.Conn) {
	c := &serverConn{
		server: s,
		socket: socket,
		in:     bufio.NewReaderSize(socket, readBufferBytes),
		out:    socket,
		slots:  semaphore.NewWeighted(maxCallsPerConnection),
	}
	defer c.handlers.Wait()
	defer socket.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { socket.Close() })

	err := c.serve(ctx)
	if bad, ok := errors.AsType[wrapError](err); ok {
		// Not FATAL_UNAUTHORIZED, which would say that no earlier call has run.
		err = refusal(hadooppb.RpcResponseHeader_FATAL_INVALID_RPC_HEADER, classSASL, "%v", bad)
	}
	peer := zap.Stringer("peer", socket.RemoteAddr())
	if refused, ok := errors.AsType[*RemoteError](err); ok {
		s.options.Logger.Warn("dropped an IPC connection", peer, zap.Error(err))
		c.reply(&hadooppb.RpcRequestHeader{CallId: new(int32(callIDInvalid))}, nil, refused)
		c.linger()
	} else {
		s.options.Logger.Debug("an IPC connection ended", peer, zap.Error(err))
	}
}

// linger lets the last reply arrive: closing with input unread would send a
// reset, which can overtake it.
func (c *serverConn) linger() {
	if tcp, ok := c.socket.(*net.TCPConn); ok && tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// serve runs until the connection is of no more use. A *RemoteError is owed to the client.
func (c *serverConn) serve(ctx context.Context) error {
	caller, err := c.handshake(ctx)
	if err != nil {
		return err
	}
	ctx = context.WithValue(ctx, callerKey{}, caller)
	for ctx.Err() == nil {
		f, err := c.readFrame(ctx, c.server.options.MaxFrameBytes, c.server.options.StallTimeout)
		if err != nil {
			return err
		}
		if err := c.dispatch(ctx, f); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// call is a request whose headers have been decoded.
type call struct {
	header  *hadooppb.RpcRequestHeader
	method  *hadooppb.RequestHeader // nil for a ping
	request []byte
}

// dispatch starts the call in f, and sees to it that f is released.
func (c *serverConn) dispatch(ctx context.Context, f frame) error {
	call, err := decodeCall(f.body)
	if err != nil || call.method == nil {
		c.release(f)
		return err
	}
	h, refused := c.server.lookup(call.method)
	if refused == nil {
		refused = c.authorizeOther(ctx, call.method.GetDeclaringClassProtocolName())
	}
	switch {
	case refused != nil:
		c.reply(call.header, nil, refused)
	case h.inline:
		c.run(ctx, h, call)
	default:
		if err = c.slots.Acquire(ctx, 1); err != nil {
			break
		}
		if f.owned == nil {
			call.request = bytes.Clone(call.request)
		}
		c.handlers.Go(func() {
			defer c.slots.Release(1)
			defer c.release(f)
			c.run(ctx, h, call)
		})
		return nil
	}
	c.release(f)
	return err
}

// authorizeOther keeps one protocol's ACL from opening another's methods.
func (c *serverConn) authorizeOther(ctx context.Context, protocol string) *RemoteError {
	authorize := c.server.options.Authorize
	if authorize == nil || protocol == c.protocol {
		return nil
	}
	if err := authorize(ctx, CallerOf(ctx), protocol); err != nil {
		return refusal(hadooppb.RpcResponseHeader_ERROR_APPLICATION, ClassAuthorization, "%v", err)
	}
	return nil
}

func decodeCall(body []byte) (call, error) {
	header, rest, err := decodeRequestHeader(body)
	switch {
	case err != nil:
		return call{}, err
	case header.GetCallId() == callIDPing:
		return call{header: header}, nil
	case header.GetCallId() < 0:
		return call{}, refusal(hadooppb.RpcResponseHeader_FATAL_INVALID_RPC_HEADER, classServer,
			"unexpected call id %d", header.GetCallId())
	}
	method := new(hadooppb.RequestHeader)
	if rest, err = decodePart(rest, method); err != nil {
		return call{}, undecodable("method header", err)
	}
	request, _, err := cutPart(rest)
	if err != nil {
		return call{}, undecodable("request", err)
	}
	return call{header: header, method: method, request: request}, nil
}

func decodeRequestHeader(body []byte) (header *hadooppb.RpcRequestHeader, rest []byte, err error) {
	header = new(hadooppb.RpcRequestHeader)
	if rest, err = decodePart(body, header); err != nil {
		return nil, nil, undecodable("request header", err)
	}
	if header.RpcOp == nil || header.GetRpcOp() != hadooppb.RpcRequestHeader_RPC_FINAL_PACKET ||
		header.GetRpcKind() != hadooppb.RpcRequestHeader_RPC_PROTOCOL_BUFFER {
		return nil, nil, refusal(hadooppb.RpcResponseHeader_FATAL_INVALID_RPC_HEADER, classServer,
			"a request must state rpcKind RPC_PROTOCOL_BUFFER and rpcOp RPC_FINAL_PACKET")
	}
	return header, rest, nil
}

func undecodable(what string, err error) error {
	return refusal(hadooppb.RpcResponseHeader_FATAL_DESERIALIZING_REQUEST, classServer, "bad %s: %v", what, err)
}

func (s *Server) lookup(method *hadooppb.RequestHeader) (handler, *RemoteError) {
	protocol, name := method.GetDeclaringClassProtocolName(), method.GetMethodName()
	h, found := s.protocols[protocol][name]
	switch {
	case s.protocols[protocol] == nil:
		return h, refusal(hadooppb.RpcResponseHeader_ERROR_NO_SUCH_PROTOCOL, ClassNoSuchProtocol, "Unknown protocol: %.200s", protocol)
	case method.GetClientProtocolVersion() != protocolVersion:
		return h, refusal(hadooppb.RpcResponseHeader_ERROR_RPC_VERSION_MISMATCH, classVersionMismatch,
			"%s is served at version %d, not %d", protocol, protocolVersion, method.GetClientProtocolVersion())
	case !found:
		return h, refusal(hadooppb.RpcResponseHeader_ERROR_NO_SUCH_METHOD, ClassNoSuchMethod, "Unknown method %.200s called on %s protocol.", name, protocol)
	}
	return h, nil
}

func (c *serverConn) run(ctx context.Context, h handler, call call) {
	start := time.Now()
	result, err := h.run(ctx, call.request)
	if err != nil {
		c.reply(call.header, nil, thrown(err))
	} else {
		c.reply(call.header, result, nil)
	}
	if observe := c.server.options.Observe; observe != nil {
		observe(call.method.GetMethodName(), time.Since(start), err)
	}
}

// reply answers a request with its result, or with exception if that is set.
func (c *serverConn) reply(to *hadooppb.RpcRequestHeader, result proto.Message, exception *RemoteError) {
	header := &hadooppb.RpcResponseHeader{
		CallId:              new(uint32(to.GetCallId())),
		Status:              hadooppb.RpcResponseHeader_SUCCESS.Enum(),
		ServerIpcVersionNum: proto.Uint32(wireVersion),
		ClientId:            to.ClientId,
		RetryCount:          to.RetryCount,
	}
	parts := []proto.Message{header, result}
	if exception != nil {
		parts = parts[:1]
		header.Status = hadooppb.RpcResponseHeader_ERROR.Enum()
		if exception.fatal() {
			header.Status = hadooppb.RpcResponseHeader_FATAL.Enum()
		}
		header.ExceptionClassName = &exception.Class
		header.ErrorMsg = new(strings.ToValidUTF8(exception.Message, "\uFFFD"))
		header.ErrorDetail = new(cmp.Or(exception.detail, hadooppb.RpcResponseHeader_ERROR_APPLICATION))
	}
	wire, err := appendFrame(make([]byte, 0, 64), parts...)
	if err != nil {
		// Only a result can fail to encode, so this does not recur.
		c.reply(to, nil, refusal(hadooppb.RpcResponseHeader_ERROR_SERIALIZING_RESPONSE, classServer, "bad response: %v", err))
		return
	}
	c.write(wire)
}

// write sends bytes whole, or closes the socket, which ends the reader too.
func (c *serverConn) write(wire []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	err := c.socket.SetWriteDeadline(time.Now().Add(c.server.options.StallTimeout))
	if err == nil {
		_, err = c.out.Write(wire)
	}
	if err != nil {
		c.socket.Close()
	}
}
