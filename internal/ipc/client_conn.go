package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
)

var errServerClosed = errors.New("the server closed the connection")

// closedByServer puts the end of input in words.
func closedByServer(err error) error {
	if !IsDenied(err) && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return errServerClosed
	}
	return err
}

// reply is a server's answer to one call: a result or an exception.
type reply struct {
	result    []byte
	exception *RemoteError
}

// clientConn matches replies, which come in any order, to the calls on one socket.
type clientConn struct {
	socket        net.Conn
	clientID      []byte
	maxFrameBytes int
	writing       turn

	failOnce   sync.Once
	cause      error // set before done is closed
	done       chan struct{}
	readerDone chan struct{}

	mu      sync.Mutex
	nextID  int32
	pending map[int32]chan<- reply
}

func newClientConn(socket net.Conn, clientID []byte, maxFrameBytes int) *clientConn {
	c := &clientConn{
		socket:        socket,
		clientID:      clientID,
		maxFrameBytes: maxFrameBytes,
		writing:       newTurn(),
		done:          make(chan struct{}),
		readerDone:    make(chan struct{}),
		pending:       map[int32]chan<- reply{},
	}
	go func() {
		defer close(c.readerDone)
		c.fail(c.readReplies())
	}()
	return c
}

func (c *clientConn) open() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

func (c *clientConn) fail(cause error) {
	c.failOnce.Do(func() {
		c.cause = cause
		close(c.done)
		c.socket.Close()
	})
}

func requestHeader(callID int32, clientID []byte) *hadooppb.RpcRequestHeader {
	header := &hadooppb.RpcRequestHeader{
		RpcKind:  hadooppb.RpcRequestHeader_RPC_PROTOCOL_BUFFER.Enum(),
		RpcOp:    hadooppb.RpcRequestHeader_RPC_FINAL_PACKET.Enum(),
		CallId:   &callID,
		ClientId: clientID,
	}
	if callID >= 0 {
		header.RetryCount = proto.Int32(0)
	}
	return header
}

// roundTrip makes one call. With an error, sent says whether it may have run.
func (c *clientConn) roundTrip(ctx context.Context, protocol, method string, req proto.Message) (answer reply, sent bool, err error) {
	id, replies := c.expect()
	defer c.claim(id)

	frame, err := appendFrame(nil, requestHeader(id, c.clientID), &hadooppb.RequestHeader{
		MethodName:                 &method,
		DeclaringClassProtocolName: &protocol,
		ClientProtocolVersion:      proto.Uint64(protocolVersion),
	}, req)
	if err == nil {
		_, err = frameLength(frame, c.maxFrameBytes)
	}
	if err != nil {
		return reply{}, false, err
	}
	if sent, err = c.write(ctx, frame); err == nil {
		select {
		case answer = <-replies:
			return answer, true, nil
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.done:
			err = c.cause
		}
	}

	// A reply that arrived along with the failure still settles the outcome.
	select {
	case answer = <-replies:
		return answer, true, nil
	default:
	}
	exception, fatal := errors.AsType[*RemoteError](err)
	switch {
	case !fatal:
		return reply{}, sent, err
	// With these two the server turned down the handshake, and so has run no call.
	case exception.detail == hadooppb.RpcResponseHeader_FATAL_UNAUTHORIZED:
		return reply{}, false, deniedError{exception}
	case exception.detail == hadooppb.RpcResponseHeader_FATAL_VERSION_MISMATCH:
		return reply{exception: exception}, sent, nil
	}
	// The server gave up over some frame, but may be running this call.
	return reply{}, sent, errors.New("the server ended the connection: " + exception.Error())
}

// write sends a frame. A server runs no call that it has only a part of.
func (c *clientConn) write(ctx context.Context, frame []byte) (sent bool, err error) {
	if err := c.writing.take(ctx); err != nil {
		return false, err
	}
	defer c.writing.release()

	// Setting a deadline fails only on a closed socket, which Write reports.
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.socket.SetWriteDeadline(time.Now())
		close(interrupted)
	})
	n, err := c.socket.Write(frame)
	if !stop() {
		<-interrupted
		_ = c.socket.SetWriteDeadline(time.Time{})
	}
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		if n > 0 { // half a frame ruins the stream
			c.fail(errors.New("another call gave up while it was being sent"))
		}
		return false, ctx.Err()
	}
	// The socket is broken, so the reader is about to end. It may first find
	// the server's reason, which says more than "broken pipe".
	select {
	case <-c.done:
		err = c.cause
	case <-ctx.Done():
		c.fail(err)
	}
	return n == len(frame), err
}

func (c *clientConn) expect() (int32, <-chan reply) {
	replies := make(chan reply, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	id := c.nextID
	c.nextID = (id + 1) & math.MaxInt32
	c.pending[id] = replies
	return id, replies
}

// claim removes a pending call. It returns nil if the caller has given up.
func (c *clientConn) claim(id int32) chan<- reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	replies := c.pending[id]
	delete(c.pending, id)
	return replies
}

// readReplies runs until the connection is of no more use, and says why.
func (c *clientConn) readReplies() error {
	in := bufio.NewReader(c.socket)
	for {
		id, answer, err := readReply(in, c.maxFrameBytes)
		if err != nil {
			return closedByServer(err)
		}
		if replies := c.claim(id); replies != nil {
			replies <- answer
		}
	}
}

// readReply reads one frame. A FATAL reply is returned as the error.
func readReply(in io.Reader, maxFrameBytes int) (callID int32, answer reply, err error) {
	var prefix [lengthBytes]byte
	if _, err := io.ReadFull(in, prefix[:]); err != nil {
		return 0, reply{}, err
	}
	length, err := frameLength(prefix[:], maxFrameBytes)
	if err != nil {
		return 0, reply{}, fmt.Errorf("%w (is this a Hadoop IPC port?)", err)
	}
	body, err := readGrowing(in, length)
	if err != nil {
		return 0, reply{}, err
	}

	var header hadooppb.RpcResponseHeader
	result, err := decodePart(body, &header)
	if err != nil {
		return 0, reply{}, fmt.Errorf("bad reply header: %w", err)
	}
	callID = int32(header.GetCallId())
	if header.GetStatus() == hadooppb.RpcResponseHeader_SUCCESS {
		return callID, reply{result: result}, nil
	}
	exception := &RemoteError{Class: header.GetExceptionClassName(), Message: header.GetErrorMsg(), detail: header.GetErrorDetail()}
	if header.GetStatus() == hadooppb.RpcResponseHeader_ERROR {
		return callID, reply{exception: exception}, nil
	}
	return callID, reply{}, exception
}
