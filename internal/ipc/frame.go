package ipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// A connection opens with a preamble, and then carries frames both ways:
//
//	preamble  "hrpc" | version | service class | auth protocol
//	frame     uint32 length, big-endian | part...
//	part      varint length | protobuf
const (
	magic         = "hrpc"
	wireVersion   = 9
	authNone      = 0x00
	authSASL      = 0xDF
	preambleBytes = len(magic) + 3
	lengthBytes   = 4
)

// DefaultMaxFrameBytes is Hadoop's default for ipc.maximum.data.length.
const DefaultMaxFrameBytes = 128 << 20

// maxHandshakeBytes bounds a stranger's frames. Active Directory's tickets reach 48 KB.
const maxHandshakeBytes = 64 << 10

// Negative call ids mark frames that are not calls.
const (
	callIDInvalid = -2
	callIDContext = -3
	callIDPing    = -4
	callIDSASL    = -33
)

var errTruncated = errors.New("frame ends inside a message")

// appendFrame appends one frame made of parts.
func appendFrame(buf []byte, parts ...proto.Message) ([]byte, error) {
	start := len(buf)
	buf = append(buf, make([]byte, lengthBytes)...)
	for _, part := range parts {
		buf = protowire.AppendVarint(buf, uint64(proto.Size(part)))
		var err error
		if buf, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(buf, part); err != nil {
			return nil, err
		}
	}
	binary.BigEndian.PutUint32(buf[start:], uint32(len(buf)-start-lengthBytes))
	return buf, nil
}

// frameLength decodes a frame's prefix.
func frameLength(prefix []byte, limit int) (int, error) {
	length := binary.BigEndian.Uint32(prefix)
	if uint64(length) > uint64(limit) {
		return 0, fmt.Errorf("a frame of %d bytes exceeds the limit of %d", length, limit)
	}
	return int(length), nil
}

// readGrowing reads a frame's body into a buffer that grows with what arrives,
// not with what was announced.
func readGrowing(in io.Reader, length int) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(in, int64(length)))
	if err == nil && len(body) < length {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

// cutPart splits off the first part of a frame's body, without copying.
func cutPart(body []byte) (part, rest []byte, err error) {
	part, n := protowire.ConsumeBytes(body)
	if n < 0 {
		return nil, nil, errTruncated
	}
	return part, body[n:], nil
}

// decodePart decodes the first part of a frame's body and returns the others.
func decodePart(body []byte, into proto.Message) (rest []byte, err error) {
	part, rest, err := cutPart(body)
	if err != nil {
		return nil, err
	}
	return rest, decode(part, into)
}

func decode(wire []byte, into proto.Message) error {
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(wire, into)
}
