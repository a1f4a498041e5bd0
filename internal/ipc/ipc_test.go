package ipc

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"understudy/internal/hadooppb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type blob = wrapperspb.BytesValue

const (
	testProtocol = "test.Protocol"
	patience     = time.Minute
)

var (
	echo       = Method[*blob, *blob]{testProtocol, "echo"}
	echoInline = Method[*blob, *blob]{testProtocol, "echoInline"}
	echoWire   = Method[*blob, *blob]{testProtocol, "echoWire"}
	whoami     = Method[*blob, *blob]{testProtocol, "whoami"}
	hang       = Method[*blob, *blob]{testProtocol, "hang"}
	throw      = Method[*blob, *blob]{testProtocol, "throw"}
	incomplete = Method[*blob, *hadooppb.GetTransactionIdResponse]{testProtocol, "incomplete"}
)

type fixture struct {
	*Server
	addr    string
	hanging chan struct{} // receives as each hang begins
	stop    func()
}

func newFixture(options ServerOptions) *fixture {
	f := &fixture{Server: NewServer(options), hanging: make(chan struct{}, 100)}
	same := func(_ context.Context, req *blob) (*blob, error) { return req, nil }
	Handle(f.Server, echo, same)
	HandleInline(f.Server, echoInline, same)
	HandleWire(f.Server, echoWire, func(_ context.Context, wire []byte) (*blob, error) {
		req := new(blob)
		return req, decode(wire, req)
	})
	Handle(f.Server, whoami, func(ctx context.Context, _ *blob) (*blob, error) {
		return &blob{Value: []byte(CallerOf(ctx).User)}, nil
	})
	Handle(f.Server, throw, func(_ context.Context, req *blob) (*blob, error) {
		if len(req.Value) == 0 {
			return nil, errors.New("plain")
		}
		return nil, fmt.Errorf("step: %w", Errorf(string(req.Value), "reason\n\tat Stack.trace"))
	})
	Handle(f.Server, incomplete, func(context.Context, *blob) (*hadooppb.GetTransactionIdResponse, error) {
		return &hadooppb.GetTransactionIdResponse{}, nil
	})
	return f
}

func serve(t testing.TB, options ServerOptions) *fixture {
	f := newFixture(options)
	Handle(f.Server, hang, func(ctx context.Context, req *blob) (*blob, error) {
		f.hanging <- struct{}{}
		<-ctx.Done()
		<-t.Context().Done()
		return req, nil
	})
	listener := listen(t)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- f.Serve(ctx, listener) }()
	f.addr, f.stop = listener.Addr().String(), cancel
	t.Cleanup(func() {
		cancel()
		check(t, <-served)
		if !f.frameBytes.TryAcquire(2 * int64(f.options.MaxFrameBytes)) {
			t.Error("a frame was never released")
		}
	})
	return f
}

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func connect(t testing.TB, addr string, options ClientOptions) *Client {
	options.User = "alice"
	c := NewClient(addr, testProtocol, options)
	t.Cleanup(c.Close)
	return c
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantOutcome(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) || errors.Is(err, ErrNotSent) == errors.Is(err, ErrOutcomeUnknown) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestConcurrentCallsOfEverySize(t *testing.T) {
	f := serve(t, ServerOptions{MaxFrameBytes: 6 << 20})
	var calls sync.WaitGroup
	for range 2 {
		c := connect(t, f.addr, ClientOptions{})
		for _, method := range []Method[*blob, *blob]{echo, echoInline, echoWire} {
			sizes := []int{0, 1, 1 << 20, 5 << 20}
			for n := readBufferBytes - 80; n < readBufferBytes; n++ {
				sizes = append(sizes, n)
			}
			for _, size := range sizes {
				calls.Go(func() {
					req := &blob{Value: make([]byte, size)}
					rand.Read(req.Value)
					if resp, err := method.Call(t.Context(), c, req); err != nil || !bytes.Equal(resp.Value, req.Value) {
						t.Errorf("%s of %d bytes: got %d, %v", method.Name, size, len(resp.GetValue()), err)
					}
				})
			}
		}
	}
	calls.Wait()
	if n := f.Connections(); n != 2 {
		t.Errorf("two clients made %d connections", n)
	}
}

func TestExceptionsFailOnlyTheirCall(t *testing.T) {
	c := connect(t, serve(t, ServerOptions{}).addr, ClientOptions{})
	check(t, c.Connect(t.Context()))
	disconnected := c.Disconnected()
	for _, test := range []struct {
		method           Method[*blob, *blob]
		arg, class, text string
	}{
		{throw, "", ClassIO, "plain"},
		{throw, ClassStandby, ClassStandby, "step: reason"},
		{Method[*blob, *blob]{testProtocol, "missing"}, "", ClassNoSuchMethod, "missing"},
		{Method[*blob, *blob]{"other", "echo"}, "", ClassNoSuchProtocol, "other"},
		{Method[*blob, *blob]{testProtocol, incomplete.Name}, "", classServer, "bad response"},
	} {
		_, err := test.method.Call(t.Context(), c, &blob{Value: []byte(test.arg)})
		if !IsClass(err, test.class) || !strings.Contains(err.Error(), test.text) || strings.Contains(err.Error(), "Stack") {
			t.Errorf("%s: got %#v", test.method.Name, err)
		}
	}
	if resp, err := whoami.Call(t.Context(), c, &blob{}); err != nil || string(resp.Value) != "alice" {
		t.Errorf("whoami: %v, %v", resp, err)
	}
	select {
	case <-disconnected:
		t.Error("the connection was lost")
	default:
	}
}

func TestOutcomes(t *testing.T) {
	f := serve(t, ServerOptions{})
	var dials atomic.Int32
	c := connect(t, f.addr, ClientOptions{MaxFrameBytes: 1000, Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, addr)
	}})
	hangUntil := func(ctx context.Context, end func()) error {
		go func() { <-f.hanging; end() }()
		_, err := hang.Call(ctx, c, &blob{})
		return err
	}

	ctx, cancel := context.WithCancel(t.Context())
	err := hangUntil(ctx, cancel)
	wantOutcome(t, err, ErrOutcomeUnknown)
	wantOutcome(t, err, context.Canceled)
	_, err = echo.Call(ctx, c, &blob{})
	wantOutcome(t, err, ErrNotSent)
	_, err = echo.Call(t.Context(), c, &blob{Value: make([]byte, 1000)})
	wantOutcome(t, err, ErrNotSent)
	if _, err = echo.Call(t.Context(), c, &blob{}); err != nil || dials.Load() != 1 {
		t.Fatalf("beside a hung call: %v after %d dials", err, dials.Load())
	}

	wantOutcome(t, hangUntil(t.Context(), c.Disconnect), ErrOutcomeUnknown)
	wantOutcome(t, hangUntil(t.Context(), f.stop), ErrOutcomeUnknown)
	c.Close()
	_, err = echo.Call(t.Context(), c, &blob{})
	wantOutcome(t, err, ErrClosed)
	if dials.Load() != 2 {
		t.Errorf("%d dials, want 2", dials.Load())
	}

	closed := listen(t)
	closed.Close()
	_, err = echo.Call(t.Context(), connect(t, closed.Addr().String(), ClientOptions{}), &blob{})
	wantOutcome(t, err, ErrNotSent)
}

func TestGivingUpNeverCostsTheConnection(t *testing.T) {
	c := connect(t, serve(t, ServerOptions{}).addr, ClientOptions{})
	check(t, c.Connect(t.Context()))
	first := c.latest()
	for i := range 2000 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i%50)*time.Microsecond)
		if _, err := echoInline.Call(ctx, c, &blob{}); err != nil {
			wantOutcome(t, err, context.DeadlineExceeded)
		}
		cancel()
	}
	if _, err := echo.Call(t.Context(), c, &blob{}); err != nil || c.latest() != first {
		t.Errorf("got %v, and the first connection ended with %v", err, first.cause)
	}
}

func TestAnIdleClientSeesTheServerGo(t *testing.T) {
	f := serve(t, ServerOptions{})
	c := connect(t, f.addr, ClientOptions{})
	<-c.Disconnected()
	check(t, c.Connect(t.Context()))
	f.stop()
	select {
	case <-c.Disconnected():
	case <-time.After(patience):
		t.Fatal("no signal")
	}
}

func TestADeadlineInterruptsABlockedWrite(t *testing.T) {
	c := connect(t, listen(t).Addr().String(), ClientOptions{})
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := echo.Call(ctx, c, &blob{Value: make([]byte, 40<<20)})
	wantOutcome(t, err, ErrNotSent)
	wantOutcome(t, err, context.DeadlineExceeded)
}

func TestLimits(t *testing.T) {
	f := serve(t, ServerOptions{MaxFrameBytes: 1000, MaxConnections: 1})
	c := connect(t, f.addr, ClientOptions{})
	_, err := echo.Call(t.Context(), c, &blob{})
	check(t, err)
	if _, err := echo.Call(t.Context(), connect(t, f.addr, ClientOptions{}), &blob{}); err == nil {
		t.Error("a connection over the limit was served")
	}
	if _, err := echo.Call(t.Context(), c, &blob{Value: make([]byte, 1<<20)}); err == nil || !strings.Contains(err.Error(), "exceeds the limit of 1000") {
		t.Errorf("a frame over the limit: %v", err)
	}
}

func hello(t testing.TB) []byte {
	wire, err := appendFrame([]byte("hrpc\x09\x00\x00"), requestHeader(callIDContext, []byte{}), &hadooppb.IpcConnectionContext{})
	check(t, err)
	return wire
}

func callFrame(t testing.TB, id int32, version uint64) []byte {
	wire, err := appendFrame(nil, requestHeader(id, []byte{}),
		&hadooppb.RequestHeader{MethodName: &echoInline.Name, DeclaringClassProtocolName: &echoInline.Protocol, ClientProtocolVersion: &version}, &blob{})
	check(t, err)
	return wire
}

func TestBadClientsAreToldAndDropped(t *testing.T) {
	f := serve(t, ServerOptions{StallTimeout: time.Second})
	ping, err := appendFrame(nil, requestHeader(callIDPing, []byte{}))
	check(t, err)
	start, call := string(hello(t)), string(callFrame(t, 0, 1))
	for name, test := range map[string]struct{ sent, want string }{
		"HTTP":            {"GET / HTTP/1.1\r\n\r\n", "not HTTP"},
		"old version":     {"hrpc\x07\x00\x00", "version 9"},
		"no context":      {start[:preambleBytes] + call, "handshake needs -3"},
		"second context":  {start + start[preambleBytes:], "unexpected call id -3"},
		"empty frame":     {start + string(ping) + "\x00\x00\x00\x00", "bad request header"},
		"negative length": {start + "\xff\xff\xff\xff", "exceeds the limit"},
		"other version":   {start + string(callFrame(t, 0, 2)) + call[:9], "version 1, not 2"},
		"silence":         {"", ""},
		"half a frame":    {start + "\x00\x10\x00\x00x", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			socket, err := net.Dial("tcp", f.addr)
			check(t, err)
			defer socket.Close()
			check(t, socket.SetDeadline(time.Now().Add(patience)))
			_, err = socket.Write([]byte(test.sent))
			check(t, err)
			if got, err := io.ReadAll(socket); err != nil || !strings.Contains(string(got), test.want) {
				t.Errorf("got %q, %v; want %q", got, err, test.want)
			}
		})
	}
}

// script is a connection that reads given bytes and records what is written.
type script struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)     { return s.in.Read(p) }
func (s *script) Write(p []byte) (int, error)    { return s.out.Write(p) }
func (*script) Close() error                     { return nil }
func (*script) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*script) SetReadDeadline(time.Time) error  { return nil }
func (*script) SetWriteDeadline(time.Time) error { return nil }

// Whatever arrives, the server frees what it took and sends only whole replies.
func FuzzServer(f *testing.F) {
	f.Add(append(hello(f), callFrame(f, 1, 1)...))
	f.Add(append(hello(f), "\x00\x00\x90\x00"...))
	f.Add(append(hello(f), "\x00\x18\x00\x00"...))
	sasl, err := appendFrame([]byte("hrpc\x09\x00\xdf"), requestHeader(callIDSASL, []byte{}), &hadooppb.RpcSasl{State: hadooppb.RpcSasl_NEGOTIATE.Enum()})
	check(f, err)
	f.Add(append(sasl, hello(f)[preambleBytes:]...))
	const limit = 2 * unbudgetedBytes
	server := newFixture(ServerOptions{MaxFrameBytes: limit})
	f.Fuzz(func(t *testing.T, sent []byte) {
		conn := &script{in: bytes.NewReader(sent)}
		server.serveConn(t.Context(), conn)
		if !server.frameBytes.TryAcquire(2 * limit) {
			t.Fatal("a frame was never released")
		}
		server.frameBytes.Release(2 * limit)
		for conn.out.Len() > 0 && conn.out.String() != notHTTP {
			_, _, err := readReply(&conn.out, DefaultMaxFrameBytes)
			if _, fatal := errors.AsType[*RemoteError](err); err != nil && !fatal {
				t.Fatal(err)
			}
		}
	})
}

func FuzzReply(f *testing.F) {
	wire, err := appendFrame(nil, &hadooppb.RpcResponseHeader{CallId: new(uint32(1)), Status: hadooppb.RpcResponseHeader_SUCCESS.Enum()}, &blob{})
	check(f, err)
	f.Add(wire)
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		_, answer, err := readReply(bytes.NewReader(sent), 100)
		if err == nil && (!bytes.Contains(sent, answer.result) || len(answer.result) > 100) {
			t.Fatalf("result %q", answer.result)
		}
	})
}

func BenchmarkCall(b *testing.B) {
	c := connect(b, serve(b, ServerOptions{}).addr, ClientOptions{})
	for _, method := range []Method[*blob, *blob]{echo, echoWire} {
		b.Run(method.Name, func(b *testing.B) {
			req := &blob{Value: make([]byte, 200)}
			for b.Loop() {
				_, err := method.Call(b.Context(), c, req)
				check(b, err)
			}
		})
	}
}
