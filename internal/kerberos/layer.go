package kerberos

import (
	"bytes"
	"crypto/hmac"
	"encoding/binary"
	"slices"

	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
)

// A wrap token's header (RFC 4121, 4.2.6.2) is 05 04, flags, ff, EC, RRC and the sequence number.
const (
	headerSize = 16

	sentByAcceptor = 1
	sealed         = 2
	acceptorSubkey = 4
)

// Layer protects messages under Integrity and Privacy. One goroutine may wrap
// while another unwraps. Tokens must be sent in the order in which they were wrapped.
type Layer struct {
	protection Protection
	peerBuffer int
	flags      byte
	out, in    direction
}

type direction struct {
	*suite
	sequence uint64
	header   [headerSize]byte
}

func newLayer(k key, flags byte, sendFrom, receiveFrom uint32) *Layer {
	out, in := k.suite(keyusage.GSSAPI_INITIATOR_SEAL), k.suite(keyusage.GSSAPI_ACCEPTOR_SEAL)
	if flags&sentByAcceptor != 0 {
		out, in = in, out
	}
	return &Layer{protection: Integrity, flags: flags,
		out: direction{suite: out, sequence: uint64(sendFrom)}, in: direction{suite: in, sequence: uint64(receiveFrom)}}
}

// Protection returns the agreed level. Under Authentication nothing is wrapped.
func (l *Layer) Protection() Protection { return l.protection }

// MaxMessage is the longest message whose token fits the buffer that the peer named. Wrap does not enforce it.
func (l *Layer) MaxMessage() int { return max(0, l.peerBuffer-l.WrappedLen(0)) }

// WrappedLen returns the length of the token for a message of n bytes.
func (l *Layer) WrappedLen(n int) int {
	if l.protection == Privacy {
		n += blockSize + headerSize
	}
	return headerSize + n + l.out.macSize
}

// Wrap appends to dst the token for message, which must not overlap dst. It allocates only to grow dst.
func (l *Layer) Wrap(dst, message []byte) []byte {
	size := l.WrappedLen(len(message))
	dst = slices.Grow(dst, size)[:len(dst)+size]
	token := dst[len(dst)-size:]
	header, body := token[:headerSize], token[headerSize:]
	copy(header, []byte{5, 4, l.flags, 0xff, 0, 0, 0, 0})
	binary.BigEndian.PutUint64(header[8:], l.out.sequence)
	l.out.sequence++
	if l.protection == Privacy {
		header[2] |= sealed
		copy(body[blockSize:], message)
		copy(body[blockSize+len(message):], header)
		l.out.seal(body)
	} else {
		copy(body, message)
		copy(body[len(message):], l.out.checksum(body[:len(message)], header))
		header[5] = byte(l.out.macSize)
	}
	return dst
}

// Unwrap verifies token in place and returns the part of it that is the message.
// It refuses a token out of sequence, and an unsealed one under Privacy.
func (l *Layer) Unwrap(token []byte) ([]byte, error) {
	message, sequence, err := l.verify(token)
	if err != nil {
		return nil, err
	}
	// Java counts in 32 bits.
	if due := l.in.sequence; sequence != due && sequence != uint64(uint32(due)) {
		return nil, fail(ErrReplay, "a wrapped message was replayed, dropped or reordered: it is number %d, and %d was due", sequence, due)
	}
	l.in.sequence++
	return message, nil
}

func (l *Layer) verify(token []byte) (message []byte, sequence uint64, err error) {
	if len(token) < headerSize+l.in.macSize || token[0] != 5 || token[1] != 4 || token[3] != 0xff {
		return nil, 0, fail(ErrToken, "a message is not a Kerberos wrap token")
	}
	header, body := l.in.header[:], token[headerSize:]
	copy(header, token)
	flags, extra := header[2], int(binary.BigEndian.Uint16(header[4:]))
	if flags&sentByAcceptor == l.flags&sentByAcceptor {
		return nil, 0, fail(ErrReplay, "a wrapped message of our own was sent back to us")
	}
	if flags&sealed == 0 && l.protection == Privacy {
		return nil, 0, fail(ErrToken, "a message is not encrypted, although privacy was agreed")
	}
	if rotation := int(binary.BigEndian.Uint16(header[6:])) % len(body); rotation > 0 {
		slices.Reverse(body[:rotation])
		slices.Reverse(body[rotation:])
		slices.Reverse(body)
	}
	clear(header[6:8])
	sequence = binary.BigEndian.Uint64(header[8:])
	if flags&sealed != 0 {
		plain, ok := l.in.open(body)
		if end := len(plain) - headerSize; ok && end >= extra && bytes.Equal(plain[end:], header) {
			return plain[:end-extra], sequence, nil
		}
	} else if end := len(body) - extra; extra == l.in.macSize {
		clear(header[4:6])
		if hmac.Equal(body[end:], l.in.checksum(body[:end], header)) {
			return body[:end], sequence, nil
		}
	}
	return nil, 0, fail(ErrToken, "a wrapped message fails its integrity check: it was altered, or belongs to another connection")
}
