// Package wire is ZooKeeper's client protocol: the jute encoding, its records,
// opcodes and error codes. Servers and clients both use it, and it does no I/O
// beyond ReadFrame.
//
// Encoding appends to a byte slice, so many messages can share one buffer:
//
//	b, start := wire.BeginFrame(b)
//	b = wire.RequestHeader{Xid: 1, Op: wire.OpGetData}.Append(b)
//	b = wire.PathWatchRequest{Path: "/a"}.Append(b)
//	wire.EndFrame(b, start)
//
// Decoding goes through a Decoder, whose first error sticks.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports a record that ends early or holds an impossible length.
var ErrMalformed = errors.New("malformed jute record")

// Appender is a record that can be encoded.
type Appender interface {
	Append(b []byte) []byte
}

// Record is a pointer to a record, which can also be decoded.
type Record interface {
	Appender
	Decode(d *Decoder)
}

// AppendInt32 appends a big-endian int.
func AppendInt32(b []byte, v int32) []byte { return binary.BigEndian.AppendUint32(b, uint32(v)) }

// AppendInt64 appends a big-endian long.
func AppendInt64(b []byte, v int64) []byte { return binary.BigEndian.AppendUint64(b, uint64(v)) }

// PutInt32 overwrites the int at the start of b, for a count known only later.
func PutInt32(b []byte, v int32) { binary.BigEndian.PutUint32(b, uint32(v)) }

// AppendBool appends one byte.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// AppendString appends a length and the string's bytes.
func AppendString(b []byte, s string) []byte {
	return append(AppendInt32(b, int32(len(s))), s...)
}

// AppendBuffer appends a length and v. A nil v is jute's null, which is not
// the same as empty.
func AppendBuffer(b, v []byte) []byte {
	if v == nil {
		return AppendInt32(b, -1)
	}
	return append(AppendInt32(b, int32(len(v))), v...)
}

// AppendStrings appends a vector of strings, never a null one.
func AppendStrings(b []byte, v []string) []byte {
	b = AppendInt32(b, int32(len(v)))
	for _, s := range v {
		b = AppendString(b, s)
	}
	return b
}

// Decoder reads jute values from a byte slice. After an error every read
// returns a zero value, so a caller checks Err once at the end.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder returns a Decoder that reads b without copying it.
func NewDecoder(b []byte) *Decoder { return &Decoder{rest: b} }

// Err returns ErrMalformed if any read has failed.
func (d *Decoder) Err() error {
	if d.failed {
		return ErrMalformed
	}
	return nil
}

// Len returns the number of unread bytes.
func (d *Decoder) Len() int { return len(d.rest) }

// Rest returns the unread bytes without consuming them.
func (d *Decoder) Rest() []byte { return d.rest }

// Fail marks the input as malformed.
func (d *Decoder) Fail() { d.rest, d.failed = nil, true }

// Bytes consumes n bytes. The result aliases the input.
func (d *Decoder) Bytes(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail()
		return nil
	}
	v := d.rest[:n:n]
	d.rest = d.rest[n:]
	return v
}

// Int32 reads an int.
func (d *Decoder) Int32() int32 {
	if len(d.rest) < 4 {
		d.Fail()
		return 0
	}
	v := binary.BigEndian.Uint32(d.rest)
	d.rest = d.rest[4:]
	return int32(v)
}

// Int64 reads a long.
func (d *Decoder) Int64() int64 {
	if len(d.rest) < 8 {
		d.Fail()
		return 0
	}
	v := binary.BigEndian.Uint64(d.rest)
	d.rest = d.rest[8:]
	return int64(v)
}

// Bool reads one byte.
func (d *Decoder) Bool() bool {
	v := d.Bytes(1)
	return len(v) == 1 && v[0] != 0
}

// Buffer reads a buffer, or a string as bytes. The result aliases the input
// and is nil for null.
func (d *Decoder) Buffer() []byte {
	n := d.Int32()
	if n == -1 {
		return nil
	}
	return d.Bytes(int(n))
}

// Text reads a string. Null reads as empty.
func (d *Decoder) Text() string { return string(d.Buffer()) }

// Count reads the length of a vector whose items take at least itemSize bytes
// each. A count that the input cannot hold fails, so it is safe to allocate
// from. Null reads as 0.
func (d *Decoder) Count(itemSize int) int {
	n := int(d.Int32())
	if n == -1 {
		return 0
	}
	if n < 0 || n > len(d.rest)/itemSize {
		d.Fail()
		return 0
	}
	return n
}

// Strings reads a vector of strings.
func (d *Decoder) Strings() []string {
	v := make([]string, d.Count(4))
	for i := range v {
		v[i] = d.Text()
	}
	return v
}
