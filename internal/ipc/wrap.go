package ipc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
	"understudy/internal/kerberos"
)

// Under integrity and privacy, all that follows the SASL exchange is one byte
// stream, cut into tokens at any point. Each token travels in a frame of its own:
//
//	frame  header with call id -33 | RpcSasl{state: WRAP, token}
const (
	saslStateField = 2
	saslTokenField = 3
	// envelopeBytes is more than a token's frame adds to its message.
	envelopeBytes = 256
	// minTokenBytes keeps a peer's tiny buffer from multiplying our output.
	minTokenBytes = 1 << 10
	// keptBufferBytes bounds the buffer that an idle connection holds.
	keptBufferBytes = 128 << 10
)

var errNotWrapped = errors.New("an unwrapped frame")

// wrappedConn is the stream inside the tokens. One goroutine may read while another writes.
type wrappedConn struct {
	net.Conn
	in    *bufio.Reader
	layer *kerberos.Layer
	// header opens each frame that we send, and isWrap knows the peer's.
	header []byte
	isWrap func(header []byte) bool
	// maxMessage bounds what one token holds. Java ignores the size that was
	// agreed, and wraps each of its frames whole.
	maxMessage int
	// stall, unless zero, is the time in which a token that has begun must arrive.
	stall time.Duration

	unread []byte  // what is left of the last token
	pooled *[]byte // holds that token, if it was too large for in
	batch  []byte
}

func wrapRequests(socket net.Conn, in *bufio.Reader, layer *kerberos.Layer, maxMessage int) *wrappedConn {
	return &wrappedConn{
		Conn: socket, in: in, layer: layer, maxMessage: maxMessage,
		header: encodePart(requestHeader(callIDSASL, []byte{})),
		isWrap: func(wire []byte) bool {
			var header hadooppb.RpcResponseHeader
			return decode(wire, &header) == nil && int32(header.GetCallId()) == callIDSASL
		},
	}
}

func wrapReplies(socket net.Conn, in *bufio.Reader, layer *kerberos.Layer, stall time.Duration) *wrappedConn {
	return &wrappedConn{
		Conn: socket, in: in, layer: layer, maxMessage: maxHandshakeBytes, stall: stall,
		header: encodePart(&hadooppb.RpcResponseHeader{CallId: new(uint32(1<<32 + callIDSASL)), Status: hadooppb.RpcResponseHeader_SUCCESS.Enum()}),
		isWrap: func(wire []byte) bool {
			var header hadooppb.RpcRequestHeader
			return decode(wire, &header) == nil && header.GetCallId() == callIDSASL
		},
	}
}

// encodePart is for messages whose required fields are known to be set.
func encodePart(part proto.Message) []byte {
	frame, _ := appendFrame(nil, part)
	return frame[lengthBytes:]
}

// Write sends p in one write to the socket. It never fails with 0 bytes
// written, since tokens that are lost leave a gap in the sequence.
func (w *wrappedConn) Write(p []byte) (int, error) {
	size := max(minTokenBytes, w.layer.MaxMessage())
	batch := slices.Grow(w.batch[:0], len(p)+envelopeBytes*(1+len(p)/size))
	for message := range slices.Chunk(p, size) {
		batch = w.appendToken(batch, message)
	}
	if cap(batch) <= keptBufferBytes {
		w.batch = batch
	}
	if _, err := w.Conn.Write(batch); err != nil {
		return min(1, len(p)), err
	}
	return len(p), nil
}

// appendToken encodes the frame by hand, so that the token is made in place.
func (w *wrappedConn) appendToken(buf, message []byte) []byte {
	const tagsAndState = 3
	length := w.layer.WrappedLen(len(message))
	sasl := tagsAndState + protowire.SizeBytes(length)
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(w.header)+protowire.SizeBytes(sasl)))
	buf = append(buf, w.header...)
	buf = protowire.AppendVarint(buf, uint64(sasl))
	buf = protowire.AppendTag(buf, saslStateField, protowire.VarintType)
	buf = protowire.AppendVarint(buf, uint64(hadooppb.RpcSasl_WRAP))
	buf = protowire.AppendTag(buf, saslTokenField, protowire.BytesType)
	buf = protowire.AppendVarint(buf, uint64(length))
	return w.layer.Wrap(buf, message)
}

// wrapError means that the stream was tampered with, or its sender is at fault.
type wrapError struct{ error }

func (e wrapError) Unwrap() error { return e.error }

func (w *wrappedConn) Read(p []byte) (int, error) {
	for len(w.unread) == 0 {
		body, err := w.readBody()
		if err != nil {
			return 0, err
		}
		token, err := w.tokenOf(body)
		if err == nil {
			token, err = w.layer.Unwrap(token)
		}
		if err != nil {
			return 0, wrapError{fmt.Errorf("after %v was agreed: %w", w.layer.Protection(), err)}
		}
		w.unread = token
	}
	n := copy(p, w.unread)
	if w.unread = w.unread[n:]; len(w.unread) == 0 {
		w.unread = nil
	}
	return n, nil
}

// readBody returns the next frame, which lasts until the one after it is read.
func (w *wrappedConn) readBody() ([]byte, error) {
	if w.pooled != nil {
		putBuffer(w.pooled)
		w.pooled = nil
	}
	prefix, err := w.in.Peek(lengthBytes)
	if err != nil {
		return nil, err
	}
	length, err := frameLength(prefix, w.maxMessage+envelopeBytes)
	if err != nil {
		return nil, wrapError{err}
	}
	_, _ = w.in.Discard(lengthBytes) // peeked, so it cannot fail
	if w.stall != 0 && w.in.Buffered() < length {
		// The read deadline belongs to whoever reads the stream.
		defer time.AfterFunc(w.stall, func() { w.Close() }).Stop()
	}
	if length <= w.in.Size() {
		body, err := w.in.Peek(length)
		_, _ = w.in.Discard(len(body))
		return body, err
	}
	if sizeClass(length) < len(bufferPools) {
		w.pooled = getBuffer(length)
		_, err := io.ReadFull(w.in, (*w.pooled)[:length])
		return (*w.pooled)[:length], err
	}
	return readGrowing(w.in, length)
}

// tokenOf finds the token in a frame without copying it.
func (w *wrappedConn) tokenOf(body []byte) (token []byte, err error) {
	header, rest, err := cutPart(body)
	if err != nil || !w.isWrap(header) {
		return nil, errNotWrapped
	}
	sasl, _, err := cutPart(rest)
	wraps := false
	for err == nil && len(sasl) > 0 {
		field, kind, n := protowire.ConsumeField(sasl)
		if n < 0 {
			return nil, errTruncated
		}
		_, _, tag := protowire.ConsumeTag(sasl)
		switch {
		case field == saslStateField && kind == protowire.VarintType:
			state, _ := protowire.ConsumeVarint(sasl[tag:])
			wraps = state == uint64(hadooppb.RpcSasl_WRAP)
		case field == saslTokenField && kind == protowire.BytesType:
			token, _ = protowire.ConsumeBytes(sasl[tag:])
		}
		sasl = sasl[n:]
	}
	if !wraps {
		return nil, errNotWrapped
	}
	return token, nil
}
