package ipc

import (
	"context"
	"io"
	"math/bits"
	"sync"
	"time"

	"understudy/internal/hadooppb"
)

// A frame that fits a connection's read buffer is handled where it lies.
const readBufferBytes = 32 << 10

// Frames up to this size, such as a NameNode's batches of edits, never wait for
// Server.frameBytes, which two stalled callers can use up.
const unbudgetedBytes = 1 << 20

// bufferPools[n] holds buffers of 1<<n bytes, for frames up to 4 MiB.
var bufferPools [23]sync.Pool

// frame is the body of a request.
type frame struct {
	body []byte
	// owned is nil if body lies in the read buffer, and lasts until the next read.
	// Otherwise it backs body, and may count against Server.frameBytes until release.
	owned *[]byte
}

// readFrame waits for the next frame, for as long as the read deadline allows.
// If stall is not zero, a frame that has begun must arrive within that time.
func (c *serverConn) readFrame(ctx context.Context, limit int, stall time.Duration) (frame, error) {
	prefix, err := c.in.Peek(lengthBytes)
	if err != nil {
		return frame{}, err
	}
	length, err := frameLength(prefix, limit)
	if err != nil {
		return frame{}, refusal(hadooppb.RpcResponseHeader_FATAL_INVALID_RPC_HEADER, classServer, "%v", err)
	}
	_, _ = c.in.Discard(lengthBytes) // peeked, so it cannot fail

	large := length > readBufferBytes
	if length > unbudgetedBytes {
		if err := c.server.frameBytes.Acquire(ctx, int64(length)); err != nil {
			return frame{}, err
		}
	}
	if stall != 0 && c.in.Buffered() < length {
		// These fail only on a closed socket, which the read reports.
		_ = c.socket.SetReadDeadline(time.Now().Add(stall))
		defer func() { _ = c.socket.SetReadDeadline(time.Time{}) }()
	}
	if !large {
		body, err := c.in.Peek(length)
		_, _ = c.in.Discard(len(body))
		return frame{body: body}, err
	}

	buffer := getBuffer(length)
	f := frame{body: (*buffer)[:length], owned: buffer}
	if _, err := io.ReadFull(c.in, f.body); err != nil {
		c.release(f)
		return frame{}, err
	}
	return f, nil
}

func (c *serverConn) release(f frame) {
	if f.owned == nil {
		return
	}
	putBuffer(f.owned)
	if len(f.body) > unbudgetedBytes {
		c.server.frameBytes.Release(int64(len(f.body)))
	}
}

func getBuffer(length int) *[]byte {
	if class := sizeClass(length); class < len(bufferPools) {
		if buffer, ok := bufferPools[class].Get().(*[]byte); ok {
			return buffer
		}
		length = 1 << class
	}
	return new(make([]byte, length))
}

func putBuffer(buffer *[]byte) {
	if class := sizeClass(len(*buffer)); class < len(bufferPools) {
		bufferPools[class].Put(buffer)
	}
}

func sizeClass(length int) int { return bits.Len(uint(length - 1)) }
