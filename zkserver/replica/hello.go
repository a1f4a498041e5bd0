package replica

import (
	"errors"
	"fmt"
	"io"

	"understudy/zkserver/wire"
)

// Each end of a link starts with a hello, the dialer first:
//
//	"UZAB", int oldest version, int newest version, long its ID, long the peer's ID
//
// They then speak the newest version that both know.
const (
	helloMagic    = "UZAB"
	helloSize     = 4 + 4 + 4 + 8 + 8
	oldestVersion = 1
	newestVersion = 1
)

var errNotZKServer = errors.New("it does not speak zkserver's peer protocol; Java servers and zkserver cannot share an ensemble")

type hello struct {
	oldest, newest int32
	from, to       int64
}

func writeHello(w io.Writer, from, to int64) error {
	b := wire.AppendInt32(wire.AppendInt32([]byte(helloMagic), oldestVersion), newestVersion)
	_, err := w.Write(wire.AppendInt64(wire.AppendInt64(b, from), to))
	return err
}

func readHello(r io.Reader) (hello, error) {
	b := make([]byte, helloSize)
	if _, err := io.ReadFull(r, b[:len(helloMagic)]); err != nil {
		return hello{}, err
	}
	if string(b[:len(helloMagic)]) != helloMagic {
		return hello{}, errNotZKServer
	}
	if _, err := io.ReadFull(r, b[len(helloMagic):]); err != nil {
		return hello{}, err
	}
	d := wire.NewDecoder(b[len(helloMagic):])
	return hello{oldest: d.Int32(), newest: d.Int32(), from: d.Int64(), to: d.Int64()}, nil
}

// check reports why the member self cannot talk to the sender.
func (h hello) check(self int64) error {
	switch {
	case h.oldest > newestVersion || h.newest < oldestVersion:
		return fmt.Errorf("it speaks versions %d to %d of the peer protocol and this release %d to %d; upgrade the older one",
			h.oldest, h.newest, oldestVersion, newestVersion)
	case h.from == self:
		return fmt.Errorf("it also has ID %d; give each member its own myid and address", self)
	case h.to != self:
		return fmt.Errorf("server %d takes this member, server %d, for server %d; check myid and the server lines on both", h.from, self, h.to)
	}
	return nil
}
