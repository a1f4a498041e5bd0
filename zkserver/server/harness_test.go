package server

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"understudy/internal/pause"
	"understudy/zkserver/client"
	"understudy/zkserver/config"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 30 * time.Second

// bench is a server on a replica that the test can stall and depose.
type bench struct {
	*Server
	t    testing.TB
	addr string

	stepMu sync.Mutex // makes the state machine's calls one at a time
	zxid   int64

	inboxMu sync.Mutex
	inbox   []submission
	stalled bool
	wake    signal
}

type submission struct {
	request []byte
	sync    func()
}

func start(t testing.TB, adjust ...func(*Server)) *bench {
	cfg := config.Default(t.TempDir())
	cfg.Whitelist, cfg.MinSessionTimeout, cfg.MaxSessionTimeout = []string{"*"}, 100*time.Millisecond, 2*time.Minute
	b := &bench{Server: New(cfg, zap.NewNop()), t: t, wake: newSignal()}
	for _, f := range adjust {
		f(b.Server)
	}
	must(t, b.Secure())
	listener, err := Listen("127.0.0.1:0")
	must(t, err)
	b.addr = listener.Addr().String()
	b.Attach(b)
	b.elect()

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.Serve(ctx, listener, nil) })
	running.Go(func() {
		for pause.Unless(ctx, forever, b.wake) {
			b.commit(func() int {
				if b.stalled {
					return 0
				}
				return len(b.inbox)
			})
		}
	})
	t.Cleanup(func() {
		stop()
		running.Wait()
		if held, queued := b.held.Load(), b.outstanding.Load(); held != 0 || queued != 0 || b.watches.Len() != 0 || len(b.perHost) != 0 {
			t.Errorf("left over: %d bytes, %d requests, %d watches, hosts %v", held, queued, b.watches.Len(), b.perHost)
		}
	})
	return b
}

func (b *bench) Submit(requests ...[]byte) {
	for _, request := range requests {
		b.receive(submission{request: slices.Clone(request)})
	}
}

func (b *bench) Sync(done func())                      { b.receive(submission{sync: done}) }
func (b *bench) CheckReconfig(config.Membership) error { return nil }
func (b *bench) Status() zab.Status                    { return zab.Status{Waiting: "the test says so"} }

func (b *bench) receive(s submission) {
	b.inboxMu.Lock()
	defer b.inboxMu.Unlock()
	b.inbox = append(b.inbox, s)
	b.wake.raise()
}

// commit orders and applies the oldest submissions. count runs under inboxMu.
func (b *bench) commit(count func() int) {
	b.stepMu.Lock()
	defer b.stepMu.Unlock()
	b.inboxMu.Lock()
	n := count()
	taken := slices.Clone(b.inbox[:n])
	b.inbox = b.inbox[n:]
	b.inboxMu.Unlock()

	var txns []zab.Txn
	apply := func() {
		if err := b.Apply(txns); err != nil {
			b.t.Error(err)
		}
		txns = nil
	}
	for _, s := range taken {
		if s.sync != nil {
			apply()
			s.sync()
		} else if txn, ok := b.Prepare(nil, s.request, b.zxid+1, time.Now().UnixMilli()); ok {
			txns, b.zxid = append(txns, txn), b.zxid+1
		}
	}
	apply()
}

func (b *bench) stall(stalled bool) {
	b.inboxMu.Lock()
	defer b.inboxMu.Unlock()
	b.stalled = stalled
	b.wake.raise()
}

func (b *bench) awaitSubmissions(n int) {
	b.t.Helper()
	eventually(b.t, "the submissions", func() bool {
		b.inboxMu.Lock()
		defer b.inboxMu.Unlock()
		return len(b.inbox) >= n
	})
}

// depose loses the leader and whatever was submitted to it.
func (b *bench) depose() {
	b.stepMu.Lock()
	defer b.stepMu.Unlock()
	b.RoleChanged(zab.Role{})
	b.inboxMu.Lock()
	defer b.inboxMu.Unlock()
	b.inbox, b.stalled = nil, false
}

func (b *bench) elect() {
	b.stepMu.Lock()
	defer b.stepMu.Unlock()
	epoch := zab.Epoch(b.zxid) + 1
	b.zxid = zab.Zxid(epoch, 0)
	b.RoleChanged(zab.Role{Mode: zab.Leader, Epoch: epoch})
}

func (b *bench) dial(options client.Options) (*client.Conn, error) {
	c, err := client.Dial(context.Background(), b.addr, options)
	if err == nil {
		b.t.Cleanup(func() {
			c.Drop()
			<-c.Done()
		})
	}
	return c, err
}

func (b *bench) client() *client.Conn {
	b.t.Helper()
	c, err := b.dial(client.Options{})
	must(b.t, err)
	return c
}

func (b *bench) create(path string, data []byte) {
	b.t.Helper()
	c := b.client()
	_, err := c.Create(path, data, wire.Persistent)
	must(b.t, errors.Join(err, c.Close()))
}

func (b *bench) word(word string) string {
	b.t.Helper()
	answer, err := client.Word(context.Background(), b.addr, word)
	must(b.t, err)
	return answer
}

// raw is a client that does only what the test says: it neither pings nor reads by itself.
type raw struct {
	net.Conn
	t     testing.TB
	hello wire.ConnectReply
}

func (b *bench) socket() *raw {
	b.t.Helper()
	socket, err := net.Dial("tcp", b.addr)
	must(b.t, err)
	must(b.t, socket.SetDeadline(time.Now().Add(patience)))
	b.t.Cleanup(func() { _ = socket.Close() })
	return &raw{Conn: socket, t: b.t}
}

func (b *bench) raw(timeout time.Duration) *raw {
	b.t.Helper()
	r := b.socket()
	r.write(wire.AppendFrame(nil, wire.ConnectRequest{TimeoutMillis: int32(timeout.Milliseconds())}))
	r.hello.Decode(r.frame())
	return r
}

func (r *raw) write(frames ...[]byte) {
	r.t.Helper()
	_, err := r.Write(slices.Concat(frames...))
	must(r.t, err)
}

func (r *raw) frame() *wire.Decoder {
	r.t.Helper()
	frame, err := wire.ReadFrame(r, nil, 64<<20)
	must(r.t, err)
	return wire.NewDecoder(frame)
}

// expect reads a reply and returns its body.
func (r *raw) expect(xid int32, code wire.Code) *wire.Decoder {
	r.t.Helper()
	var h wire.ReplyHeader
	d := r.frame()
	if h.Decode(d); h.Xid != xid || h.Err != code {
		r.t.Fatalf("got xid %d with %v, want xid %d with %v", h.Xid, h.Err, xid, code)
	}
	return d
}

func (r *raw) expectData(xid int32, want string) {
	r.t.Helper()
	if got := r.expect(xid, wire.OK).Text(); got != want {
		r.t.Fatalf("xid %d read %.20q, want %.20q", xid, got, want)
	}
}

func (r *raw) expectEvent(kind wire.EventType, path string) {
	r.t.Helper()
	var got wire.WatcherEvent
	if got.Decode(r.expect(wire.XidEvent, wire.OK)); got.Type != kind || got.Path != path {
		r.t.Fatalf("got %+v, want event %d on %s", got, kind, path)
	}
}

func (r *raw) expectClosed() {
	r.t.Helper()
	if rest, err := io.ReadAll(r); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatalf("want a close, got %.40q and %v", rest, err)
	}
}

func frame(xid int32, op wire.Op, body ...wire.Appender) []byte {
	return wire.AppendFrame(nil, append([]wire.Appender{wire.RequestHeader{Xid: xid, Op: op}}, body...)...)
}

func get(xid int32, path string, watch bool) []byte {
	return frame(xid, wire.OpGetData, wire.PathWatchRequest{Path: path, Watch: watch})
}

func set(xid int32, path, data string) []byte {
	return frame(xid, wire.OpSetData, wire.SetDataRequest{Path: path, Data: []byte(data), Version: -1})
}

func create(xid int32, path string, mode wire.CreateMode) []byte {
	return frame(xid, wire.OpCreate, wire.CreateRequest{Path: path, ACL: wire.OpenACL(), Mode: mode})
}

var ping = frame(wire.XidPing, wire.OpPing)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
