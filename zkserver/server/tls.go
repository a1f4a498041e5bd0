package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"go.uber.org/zap"

	"understudy/zkserver/acl"
	"understudy/zkserver/socket"
)

// greet returns the first bytes of the ZooKeeper protocol, after a TLS handshake
// if the port demands one, or allows one and the client begins it.
func (c *conn) greet(ctx context.Context) (first [lengthBytes]byte, ok bool) {
	s := c.server
	if _, err := io.ReadFull(c.socket, first[:]); err != nil {
		return first, false
	}
	var err error
	switch encrypted := socket.StartsTLS(first[:]); {
	case encrypted && (c.securePort || s.cfg.ClientPortUnification):
		if err = c.startTLS(ctx, first[:]); err == nil {
			_, err = io.ReadFull(c.tls, first[:])
			return first, err == nil
		}
	case encrypted:
		err = errors.New("it began TLS on clientPort; send it to secureClientPort")
	case c.securePort:
		err = errors.New("it sent plain text to secureClientPort; set zookeeper.client.secure=true on the client")
	default:
		return first, true
	}
	s.counts.handshakeFailed.Add(1)
	s.warn("refused a client's TLS connection", zap.Stringer("client", c.addr), zap.Error(err))
	return first, false
}

func (c *conn) startTLS(ctx context.Context, first []byte) error {
	s := c.server
	secured, err := socket.AcceptTLS(c.socket, first, func(raw net.Conn) (*tls.Conn, error) { return s.stores.Accept(ctx, raw) })
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tls = secured
	chain := secured.ConnectionState().PeerCertificates
	if len(chain) == 0 {
		return nil
	}
	id, err := acl.X509ID(chain[0])
	if err == nil && !c.addIdentity(acl.X509, id, id != "" && id == s.cfg.X509SuperUser) {
		err = errors.New("its certificate's subject is too long")
	}
	return err
}

// input is the client's side of the protocol.
func (c *conn) input() interface {
	io.Reader
	Receive(consume func([]byte) bool)
} {
	if c.tls != nil {
		return c.tls
	}
	return c.socket
}

// seal replaces the output with its TLS records, for sending at once. It needs c.mu.
func (c *conn) seal() {
	plain := c.takeOutput()
	defer recycle(plain)
	box := outBuffers.Get().(*[]byte)
	sealed, err := c.tls.Seal((*box)[:0], *plain, c.finishing)
	if c.out, c.outBox = sealed, box; err != nil {
		c.close("TLS failed")
	}
}
