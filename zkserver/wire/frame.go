package wire

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// DefaultMaxFrame is the default of jute.maxbuffer.
const DefaultMaxFrame = 1<<20 - 1

// BeginFrame reserves a frame's length field and returns its offset.
func BeginFrame(b []byte) (_ []byte, start int) { return append(b, 0, 0, 0, 0), len(b) }

// EndFrame fills in the length of the frame that runs from start to the end of b.
func EndFrame(b []byte, start int) { PutInt32(b[start:], int32(len(b)-start-4)) }

// AppendFrame appends one frame that holds the records.
func AppendFrame(b []byte, records ...Appender) []byte {
	b, start := BeginFrame(b)
	for _, r := range records {
		b = r.Append(b)
	}
	EndFrame(b, start)
	return b
}

// ReadFrame reads the body of one frame of at most limit bytes, into buf if it fits.
func ReadFrame(r io.Reader, buf []byte, limit int) ([]byte, error) {
	buf = slices.Grow(buf[:0], 4)[:4]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	n := int(int32(binary.BigEndian.Uint32(buf)))
	if n < 0 || n > limit {
		return nil, fmt.Errorf("frame of %d bytes, limit %d: %w", n, limit, ErrMalformed)
	}
	buf = slices.Grow(buf[:0], n)[:n]
	_, err := io.ReadFull(r, buf)
	return buf, err
}
