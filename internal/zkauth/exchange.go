package zkauth

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"understudy/internal/digestmd5"
	"understudy/internal/kerberos"
)

const (
	opSASL = 102
	// A reply is a header of xid, zxid and error code, then the token's length and the token.
	codeOffset, lengthOffset, tokenOffset = 12, 16, 20
	maxReply                              = 128 << 10
)

// ErrRefused says that the server did not accept the login.
var ErrRefused = errors.New("the server refused it; the server's log says why")

// ErrStaleTicket is a refusal after which a new ticket is at hand, so that one more connection is worth trying.
var ErrStaleTicket = fmt.Errorf("%w", ErrRefused)

var errNoSASL = errors.New("the server did not take it up: it has no JAAS file, or lets failed clients stay")

// exchange carries a client's tokens in ZooKeeper's requests.
type exchange struct {
	conn io.ReadWriter
	xid  uint32
}

func (e *exchange) digest(client *digestmd5.Client) error {
	var challenge []byte
	for {
		response, done, err := client.Step(challenge)
		if done || err != nil {
			return err
		}
		if challenge, err = e.send(response); err != nil {
			return err
		} else if challenge == nil {
			return errNoSASL
		}
	}
}

func (e *exchange) gssapi(ctx context.Context, client *kerberos.SASLClient) error {
	var challenge []byte
	for !client.Done() {
		response, err := client.Step(ctx, challenge)
		if err != nil {
			return err
		}
		challenge, err = e.send(response)
		switch {
		case errors.Is(err, ErrRefused) && e.xid == 1 && client.Refused(ctx):
			return ErrStaleTicket
		case err != nil:
			return err
		case challenge == nil && !client.Done():
			return errNoSASL
		}
	}
	return nil
}

// send returns the server's answer to a token, which is nil if it has none.
func (e *exchange) send(token []byte) ([]byte, error) {
	e.xid++
	var request []byte
	for _, n := range []uint32{uint32(12 + len(token)), e.xid, opSASL, uint32(len(token))} {
		request = binary.BigEndian.AppendUint32(request, n)
	}
	if _, err := e.conn.Write(append(request, token...)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(e.conn, binary.BigEndian, &size); err != nil {
		return nil, fmt.Errorf("the server hung up: %w", err)
	}
	if size < lengthOffset || size > maxReply {
		return nil, fmt.Errorf("the server sent a reply of %d bytes", size)
	}
	reply := make([]byte, size)
	if _, err := io.ReadFull(e.conn, reply); err != nil {
		return nil, err
	}
	switch {
	case binary.BigEndian.Uint32(reply) != e.xid:
		return nil, errors.New("the server answered out of turn")
	case binary.BigEndian.Uint32(reply[codeOffset:]) != 0:
		return nil, ErrRefused
	case size < tokenOffset || int32(binary.BigEndian.Uint32(reply[lengthOffset:])) < 0:
		return nil, nil
	}
	return reply[tokenOffset:], nil
}
