package ipc

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

// ClientOptions configure a [Client]. Only User is required.
type ClientOptions struct {
	// User is who the server is told is calling, under simple authentication.
	User string
	// Kerberos, if set, replaces simple authentication.
	Kerberos *ClientKerberos
	// ConnectTimeout bounds one TCP dial, within the call's own deadline. Zero means 20 s.
	ConnectTimeout time.Duration
	// MaxFrameBytes bounds a request and a reply. Zero means [DefaultMaxFrameBytes].
	MaxFrameBytes int
	// Dial replaces [net.Dialer.DialContext].
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
}

// Client calls one protocol on one server, from any number of goroutines.
//
// It keeps one connection. A call that finds none dials once, resolving the
// name afresh. A call that times out waiting for its reply leaves the
// connection open.
type Client struct {
	addr     string
	protocol string
	options  ClientOptions
	id       [16]byte

	life    context.Context // ends at Close
	end     context.CancelFunc
	dialing turn

	mu   sync.Mutex
	conn *clientConn // the latest connection, open or not; nil before the first
}

// NewClient returns a client for the server at addr (host:port). It does no I/O.
func NewClient(addr, protocol string, options ClientOptions) *Client {
	options.ConnectTimeout = cmp.Or(options.ConnectTimeout, 20*time.Second)
	options.MaxFrameBytes = cmp.Or(options.MaxFrameBytes, DefaultMaxFrameBytes)
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext
	}
	c := &Client{addr: addr, protocol: protocol, options: options, dialing: newTurn()}
	c.life, c.end = context.WithCancel(context.Background())
	rand.Read(c.id[:])
	return c
}

// Addr returns the server's address as it was given.
func (c *Client) Addr() string { return c.addr }

// Call sends req once and waits for the reply or for the end of ctx.
// The error is a [*RemoteError] or a [*CallError].
func (m Method[Req, Resp]) Call(ctx context.Context, c *Client, req Req) (Resp, error) {
	resp := newMessage[Resp]()
	if err := c.call(ctx, m.Protocol, m.Name, req, resp); err != nil {
		var null Resp
		return null, err
	}
	return resp, nil
}

func (c *Client) call(ctx context.Context, protocol, method string, req, resp proto.Message) error {
	conn, err := c.connection(ctx)
	if err != nil {
		return &CallError{Addr: c.addr, Method: method, Err: err}
	}
	answer, sent, err := conn.roundTrip(ctx, protocol, method, req)
	if answer.exception != nil {
		return answer.exception
	}
	if err == nil {
		_, err = decodePart(answer.result, resp)
	}
	if err != nil {
		return &CallError{Addr: c.addr, Method: method, Sent: sent, Err: err}
	}
	return nil
}

// Connect dials unless a connection is open, so that a later call need not.
func (c *Client) Connect(ctx context.Context) error {
	if _, err := c.connection(ctx); err != nil {
		return &CallError{Addr: c.addr, Err: err}
	}
	return nil
}

// Disconnected returns a channel that is closed as soon as the present
// connection ends, even with no call in flight. With no connection open, it is
// closed already. Ask again after each successful call or Connect.
func (c *Client) Disconnected() <-chan struct{} {
	if conn := c.latest(); conn != nil {
		return conn.done
	}
	done := make(chan struct{})
	close(done)
	return done
}

// Disconnect drops the connection and fails the calls on it. The next call dials.
func (c *Client) Disconnect() {
	if conn := c.latest(); conn != nil {
		conn.fail(ErrClosed)
		<-conn.readerDone
	}
}

// Close fails all present and future calls.
func (c *Client) Close() {
	c.end()
	c.Disconnect()
}

func (c *Client) latest() *clientConn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn
}

func (c *Client) connection(ctx context.Context) (*clientConn, error) {
	if conn := c.latest(); conn.open() {
		return conn, nil
	}
	if err := c.dialing.take(ctx); err != nil {
		return nil, err
	}
	defer c.dialing.release()
	if conn := c.latest(); conn.open() {
		return conn, nil
	}

	socket, err := c.dial(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		if err == nil {
			socket.Close()
		}
		return nil, ErrClosed
	}
	if err != nil {
		return nil, err
	}
	c.conn = newClientConn(socket, c.id[:], c.options.MaxFrameBytes)
	return c.conn, nil
}

// turn is a mutex that a waiter can give up on.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }
