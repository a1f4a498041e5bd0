package server

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/internal/zkauth"
	"understudy/zkserver/acl"
	"understudy/zkserver/socket"
	"understudy/zkserver/watch"
)

// conn is one client connection.
type conn struct {
	server      *Server
	socket      *socket.Conn
	tls         *socket.TLS // nil for plain text; set under mu, before any output
	securePort  bool
	addr        netip.AddrPort
	established time.Time
	watcher     watch.Watcher[*conn]

	// The handshake sets these under Server.mu. They do not change afterwards.
	session    int64
	attachment int64
	timeout    time.Duration
	join       *join

	isDirty bool // under Server.mu: listed in Server.dirty

	// The reading goroutine's own.
	partial   []byte   // the start of a frame
	batch     [][]byte // writes not yet submitted
	exchange  zkauth.Exchange
	exchanged bool       // SASL has succeeded or failed
	stepped   *saslReply // to the next frame, which is a SASL request

	mu           sync.Mutex
	room         sync.Cond // hasRoom may have become true, or closed has
	identities   acl.Identities
	queue        queue
	syncsAsked   uint64
	syncsDone    uint64
	out          []byte  // replies and events not yet given to the socket
	outBox       *[]byte // carries out back to the pool
	eventBytes   int     // of out
	sending      int     // bytes that the background writer still has to send
	sendingCap   int     // the size of its buffer; 0 if none is running
	partialBytes int
	counted      usage         // our share of the server's totals
	holdingSince time.Duration // when counted.bytes last rose from 0
	contact      time.Duration // when the client last showed life
	lastRequest  bool          // ignore further input
	finishing    bool          // close once the output is sent
	closed       bool
	traffic      traffic
	last         lastReply
}

func newConn(s *Server, tcp *net.TCPConn, securePort bool) (*conn, error) {
	remote := tcp.RemoteAddr().(*net.TCPAddr).AddrPort()
	host := remote.Addr().Unmap().WithZone("")
	c := &conn{server: s, securePort: securePort, addr: netip.AddrPortFrom(host, remote.Port()), established: time.Now()}
	c.room.L, c.watcher.Owner = &c.mu, c
	c.identities = c.identities.With(acl.IP, host.String())
	var err error
	if c.socket, err = socket.New(tcp); err != nil {
		return nil, err
	}
	return c, tcp.SetDeadline(c.established.Add(s.limits.handshake))
}

// setDeadline does not undo the one by which close interrupts the goroutine.
func (c *conn) setDeadline(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		_ = c.socket.SetDeadline(at)
	}
}

// linger ends the output, and takes in a little more input. Closing with any
// unread would reset the connection, and could lose the last reply.
func (c *conn) linger(maxBytes int64) {
	if c.socket.CloseWrite() == nil {
		c.setDeadline(time.Now().Add(time.Second))
		_, _ = io.CopyN(io.Discard, c.socket, maxBytes)
	}
}

// abort closes the connection, dropping unsent output.
func (c *conn) abort(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.close(reason)
}

// expel closes a connection that broke a rule or a limit. It needs c.mu.
func (c *conn) expel(reason string) {
	if !c.closed {
		c.server.counts.expelled.Add(1)
		c.server.warn("closed a client's connection: "+reason, zap.Stringer("client", c.addr))
		c.close(reason)
	}
}

// close needs c.mu. It only interrupts the connection's goroutine, which then
// releases the socket: closing that here would wait for the goroutine.
func (c *conn) close(reason string) {
	if c.closed {
		return
	}
	if entry := c.server.log.Check(zap.DebugLevel, "connection closed"); entry != nil {
		entry.Write(zap.Stringer("client", c.addr), zap.String("reason", reason))
	}
	c.closed, c.lastRequest = true, true
	c.queue, c.out, c.outBox = queue{}, nil, nil
	c.account()
	c.room.Broadcast()
	_ = c.socket.SetDeadline(time.Unix(0, 1))
}

// finish closes the connection after the output so far. It needs c.mu.
func (c *conn) finish() {
	if !c.closed && !c.finishing {
		c.finishing, c.lastRequest = true, true
		c.queue = queue{}
		_ = c.socket.SetWriteDeadline(time.Now().Add(c.server.limits.farewell))
	}
}

// ended reports whether the connection takes no more output. It needs c.mu.
func (c *conn) ended() bool { return c.closed || c.finishing }

func sessionField(id int64) zap.Field { return zap.String("session", hex(id)) }

// hex prints an id or zxid as stock does, without a sign.
func hex(v int64) string { return fmt.Sprintf("%#x", uint64(v)) }
