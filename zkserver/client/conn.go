// Package client is a small pipelining ZooKeeper client with every opcode. A
// Conn is one connection to one server: it never reconnects or retries, so its
// caller sees exactly what the server did.
package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"understudy/internal/zkauth"
	"understudy/zkserver/wire"
)

const (
	defaultTimeout = 30 * time.Second
	maxReply       = 256 << 20
	// inlineLimit is how many unanswered bytes surely fit in the socket's buffers.
	inlineLimit = 16 << 10
)

// Session is what it takes to resume a session on another connection.
type Session struct {
	ID       int64
	Password []byte
	LastZxid int64
}

// Options may be left zero.
type Options struct {
	Timeout  time.Duration // the session timeout to ask for
	Resume   Session
	ReadOnly bool // accept a server that has no quorum
	// Security, unless nil, gives the connection TLS and a SASL login.
	Security *zkauth.Client
	// OnEvent is called on the reading goroutine, in order with the replies.
	OnEvent func(zxid int64, event wire.WatcherEvent)
}

// Reply is an answer, or the loss of the connection (wire.ConnectionLoss).
type Reply struct {
	wire.ReplyHeader
	Body []byte // valid until the callback returns
}

type call struct {
	xid  int32
	size int
	done func(Reply)
}

// Conn is safe for concurrent use.
type Conn struct {
	// Timeout is the session timeout that the server granted.
	Timeout time.Duration
	// ReadOnly says that the server is serving without a quorum.
	ReadOnly bool

	socket   net.Conn
	session  Session
	lastZxid atomic.Int64
	onEvent  func(int64, wire.WatcherEvent)
	closed   chan struct{}

	mu         sync.Mutex
	xid        int32
	calls      []call // sent and unanswered, oldest first
	auths      []call // their replies may overtake the others
	unanswered int    // bytes
	out, spare []byte
	corked     bool // the reader is in callbacks, and will flush when it runs dry
	writing    bool
	err        error
}

// Dial opens or resumes a session. It returns wire.SessionExpired if the session is gone.
func Dial(ctx context.Context, addr string, o Options) (*Conn, error) {
	c, err := dial(ctx, addr, o)
	if errors.Is(err, zkauth.ErrStaleTicket) {
		return dial(ctx, addr, o)
	}
	return c, err
}

// connect returns a socket that is past any TLS handshake.
func connect(ctx context.Context, addr string, security *zkauth.Client) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	secured, err := security.Secure(ctx, socket, hostOf(addr))
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	return secured, nil
}

func hostOf(addr string) string {
	host, _, _ := net.SplitHostPort(addr)
	return host
}

func dial(ctx context.Context, addr string, o Options) (*Conn, error) {
	timeout := cmp.Or(o.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, max(timeout, time.Second))
	defer cancel()
	socket, err := connect(ctx, addr, o.Security)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	hello, err := handshake(socket, timeout, o)
	if err == nil {
		err = o.Security.Authenticate(ctx, socket, hostOf(addr))
	}
	if !stop() {
		err = fmt.Errorf("no answer: %w", ctx.Err())
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	c := &Conn{
		Timeout:  time.Duration(hello.TimeoutMillis) * time.Millisecond,
		ReadOnly: hello.ReadOnly,
		socket:   socket,
		session:  Session{ID: hello.SessionID, Password: hello.Password},
		onEvent:  o.OnEvent,
		closed:   make(chan struct{}),
	}
	c.lastZxid.Store(o.Resume.LastZxid)
	go c.read()
	go c.keepAlive()
	return c, nil
}

func handshake(socket net.Conn, timeout time.Duration, o Options) (wire.ConnectReply, error) {
	var hello wire.ConnectReply
	request := wire.ConnectRequest{
		LastZxidSeen:  o.Resume.LastZxid,
		TimeoutMillis: int32(timeout.Milliseconds()),
		SessionID:     o.Resume.ID,
		Password:      o.Resume.Password,
		HasReadOnly:   true,
		ReadOnly:      o.ReadOnly,
	}
	if request.Password == nil {
		request.Password = make([]byte, wire.PasswordSize)
	}
	if _, err := socket.Write(wire.AppendFrame(nil, request)); err != nil {
		return hello, err
	}
	frame, err := wire.ReadFrame(socket, nil, 1024)
	if errors.Is(err, wire.ErrMalformed) {
		return hello, errors.New("what answered is not a ZooKeeper client port")
	} else if err != nil {
		return hello, fmt.Errorf("the server hung up: it has no quorum or too many connections, or wants TLS or another certificate (%w)", err)
	}
	d := wire.NewDecoder(frame)
	if hello.Decode(d); d.Err() == nil && hello.TimeoutMillis <= 0 {
		return hello, wire.SessionExpired
	}
	return hello, d.Err()
}

// Session returns the session as of the last reply.
func (c *Conn) Session() Session {
	s := c.session
	s.LastZxid = c.lastZxid.Load()
	return s
}

// Done is closed once the connection has ended and every callback has run.
func (c *Conn) Done() <-chan struct{} { return c.closed }

// Err says why the connection ended, or is nil.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Drop closes the connection and leaves the session to be resumed or to expire.
func (c *Conn) Drop() {
	c.fail(net.ErrClosed)
	<-c.closed
}

// Close ends the session.
func (c *Conn) Close() error {
	defer c.Drop()
	return c.Call(wire.OpCloseSession, nil, nil)
}

// Go sends a request, whose body may be nil, without waiting. done is called
// once, on the reading goroutine unless the connection has already ended. It
// may call Go but must not wait for a reply. Requests made from callbacks are
// sent together.
func (c *Conn) Go(op wire.Op, body wire.Appender, done func(Reply)) {
	c.mu.Lock()
	if c.err != nil {
		c.mu.Unlock()
		done(lost)
		return
	}
	queue, xid := &c.auths, wire.XidAuth
	if op != wire.OpAuth {
		c.xid = max(c.xid+1, 1)
		queue, xid = &c.calls, c.xid
	}
	out, start := wire.BeginFrame(c.out)
	out = wire.RequestHeader{Xid: xid, Op: op}.Append(out)
	if body != nil {
		out = body.Append(out)
	}
	wire.EndFrame(out, start)
	c.out = out
	*queue = append(*queue, call{xid, len(out) - start, done})
	c.unanswered += len(out) - start
	c.flushAndUnlock()
}

var lost = Reply{ReplyHeader: wire.ReplyHeader{Err: wire.ConnectionLoss}}

// Call sends a request and decodes its answer into reply, which may be nil. An
// error is a wire.Code, unless the answer is malformed.
func (c *Conn) Call(op wire.Op, body wire.Appender, reply wire.Record) error {
	result := make(chan error, 1)
	c.Go(op, body, func(r Reply) { result <- r.Decode(reply) })
	return <-result
}

// Decode returns the reply's error, or fills into (which may be nil) with a copy of its body.
func (r Reply) Decode(into wire.Record) error {
	if r.Err != wire.OK {
		return r.Err
	}
	if into == nil {
		return nil
	}
	d := wire.NewDecoder(append([]byte{}, r.Body...))
	into.Decode(d)
	return d.Err()
}

func (c *Conn) flushAndUnlock() {
	if c.corked || c.writing || len(c.out) == 0 {
		c.mu.Unlock()
		return
	}
	c.writing = true
	mayBlock := c.unanswered > inlineLimit
	c.mu.Unlock()
	// A reader that blocked here could deadlock with a server that waits for it to read.
	if mayBlock {
		go c.write()
	} else {
		c.write()
	}
}

func (c *Conn) write() {
	c.mu.Lock()
	out := c.out
	c.out = c.spare[:0]
	c.mu.Unlock()
	// After a failed write the reader still takes what the server said last, then fails.
	_, _ = c.socket.Write(out)
	c.mu.Lock()
	c.spare, c.writing = out, false
	if len(c.out) > 0 && !c.corked {
		c.writing = true
		go c.write()
	}
	c.mu.Unlock()
}

func (c *Conn) fail(err error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = err
	}
	c.mu.Unlock()
	_ = c.socket.Close()
}

func (c *Conn) keepAlive() {
	ping := wire.AppendFrame(nil, wire.RequestHeader{Xid: wire.XidPing, Op: wire.OpPing})
	tick := time.NewTicker(c.Timeout / 4)
	defer tick.Stop()
	for {
		select {
		case <-c.closed:
			return
		case <-tick.C:
			c.mu.Lock()
			c.out = append(c.out, ping...)
			c.flushAndUnlock()
		}
	}
}

// source is the socket as the reader sees it: running dry flushes what the
// callbacks sent, and long silence is an error.
type source struct {
	*Conn
	renewed time.Time
}

func (s *source) Read(p []byte) (int, error) {
	s.mu.Lock()
	s.corked = false
	s.flushAndUnlock()
	if now := time.Now(); now.Sub(s.renewed) > s.Timeout/16 {
		s.renewed = now
		_ = s.socket.SetReadDeadline(now.Add(s.Timeout))
	}
	n, err := s.socket.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server has been silent for %v", s.Timeout)
	}
	return n, err
}

func (c *Conn) read() {
	in := bufio.NewReaderSize(&source{Conn: c}, 16<<10)
	var frame []byte
	var err error
	for err == nil {
		if frame, err = wire.ReadFrame(in, frame, maxReply); err == nil {
			err = c.dispatch(frame)
		}
	}
	c.fail(err)
	// Go adds nothing once err is set.
	for _, call := range append(c.calls, c.auths...) {
		call.done(lost)
	}
	close(c.closed)
}

func (c *Conn) dispatch(frame []byte) error {
	var r Reply
	d := wire.NewDecoder(frame)
	if r.ReplyHeader.Decode(d); d.Err() != nil {
		return d.Err()
	}
	r.Body = d.Rest()

	queue := &c.calls
	switch r.Xid {
	case wire.XidPing:
		return nil
	case wire.XidEvent:
		var event wire.WatcherEvent
		if event.Decode(d); d.Err() == nil && c.onEvent != nil {
			c.onEvent(r.Zxid, event)
		}
		return d.Err()
	case wire.XidAuth:
		queue = &c.auths
	}

	c.mu.Lock()
	if len(*queue) == 0 || (*queue)[0].xid != r.Xid {
		c.mu.Unlock()
		return fmt.Errorf("the server answered request %d out of turn", r.Xid)
	}
	first := (*queue)[0]
	*queue = (*queue)[1:]
	c.unanswered -= first.size
	c.corked = true
	c.mu.Unlock()
	if r.Zxid > 0 {
		c.lastZxid.Store(r.Zxid)
	}
	first.done(r)
	return nil
}
