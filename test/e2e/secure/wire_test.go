package secure_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/test/stock"
)

var levels = []string{"authentication", "integrity", "privacy"}

// spy lets a test see or change the bytes of a client's connection.
type spy struct {
	net.Conn
	onRead, onWrite func(wire []byte) []byte
}

func (s spy) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if s.onRead != nil && n > 0 {
		n = copy(p, s.onRead(p[:n]))
	}
	return n, err
}

func (s spy) Write(p []byte) (int, error) {
	if s.onWrite == nil {
		return s.Conn.Write(p)
	}
	_, err := s.Conn.Write(s.onWrite(p))
	return len(p), err
}

func (s spy) on(options ipc.ClientOptions) ipc.ClientOptions {
	options.Dial = func(ctx context.Context, network, addr string) (conn net.Conn, err error) {
		s.Conn, err = new(net.Dialer).DialContext(ctx, network, addr)
		return s, err
	}
	return options
}

func TestCallsOfEverySizeAtEachLevel(t *testing.T) {
	r := newRealm(t)
	addr := r.serve(t, hdfsconf.ZKFC, keys{hdfsconf.KeyRPCProtection: "privacy,integrity,authentication"})
	for _, level := range levels {
		readable := false
		options := spy{onWrite: func(wire []byte) []byte {
			readable = readable || bytes.Contains(wire, []byte(ha.ZKFCProtocol))
			return wire
		}}.on(r.login(t, hdfsconf.HAAdmin, keys{hdfsconf.KeyRPCProtection: level}).IPCClient())
		client := ipc.NewClient(addr, ha.ZKFCProtocol, options)
		var calls sync.WaitGroup
		for _, size := range []int{0, 1, 4000, 32<<10 - 150, 32 << 10, 65400, 65536, 1 << 20, 5 << 20} {
			calls.Go(func() {
				req := &blob{Value: make([]byte, size)}
				rand.Read(req.Value)
				if resp, err := method(ha.ZKFCProtocol, "echo").Call(t.Context(), client, req); err != nil || !bytes.Equal(resp.Value, req.Value) {
					t.Errorf("%d bytes under %s: %v", size, level, err)
				}
			})
		}
		calls.Wait()
		client.Close()
		if readable != (level != "privacy") {
			t.Errorf("under %s, calls are readable: %v", level, readable)
		}
	}
}

func TestTamperingEndsTheConnection(t *testing.T) {
	r := newRealm(t)
	// The frames before a client's first call, and before its reply.
	const handshakeWrites, handshakeReads = 5, 4
	nth := func(n int, change func([]byte) []byte) func([]byte) []byte {
		return func(wire []byte) []byte {
			if n--; n == -1 {
				return change(bytes.Clone(wire))
			}
			return wire
		}
	}
	flip := func(wire []byte) []byte { wire[len(wire)-20] ^= 1; return wire }
	// Plain frames: SUCCESS of call 0 with an empty result, FATAL_UNAUTHORIZED, and SASL's SUCCESS.
	forge := func(frame string) func([]byte) []byte { return func([]byte) []byte { return []byte(frame) } }
	success, refusal := forge("\x00\x00\x00\x06\x04\x08\x00\x10\x00\x00"), forge("\x00\x00\x00\x07\x06\x08\x00\x10\x02\x30\x0f")
	saslSuccess := forge("\x00\x00\x00\x0c\x08\x08\xdf\xff\xff\xff\x0f\x10\x00\x02\x10\x00")

	for _, level := range levels[1:] {
		conf := keys{hdfsconf.KeyRPCProtection: level}
		addr, user := r.serve(t, hdfsconf.ZKFC, conf), r.login(t, hdfsconf.HAAdmin, conf).IPCClient()
		for name, tamper := range map[string]spy{
			"a changed request":    {onWrite: nth(handshakeWrites, flip)},
			"a changed reply":      {onRead: nth(handshakeReads, flip)},
			"an unwrapped reply":   {onRead: nth(handshakeReads, success)},
			"an unwrapped refusal": {onRead: nth(handshakeReads, refusal)},
		} {
			_, err := whoami(t, addr, ha.ZKFCProtocol, tamper.on(user))
			wantError(t, err, "after "+level+" was agreed")
			if !errors.Is(err, ipc.ErrOutcomeUnknown) {
				t.Errorf("%s under %s: %v", name, level, err)
			}
		}
		wantOutcome(t, addr, ha.ZKFCProtocol, spy{onRead: nth(1, saslSuccess)}.on(user), "denied: has not proven who it is")
	}

	// Without integrity the connection context can be rewritten, but it grants nothing.
	conf := keys{hdfsconf.KeyRPCProtection: "authentication"}
	proxy := spy{onWrite: nth(handshakeWrites-1, func(wire []byte) []byte { return bytes.Replace(wire, []byte("alice@"), []byte("admin@"), 1) })}
	wantOutcome(t, r.serve(t, hdfsconf.ZKFC, conf), ha.ZKFCProtocol, proxy.on(r.login(t, hdfsconf.HAAdmin, conf).IPCClient()), "denied: is not allowed to impersonate")
}

func TestStrangersGetLittle(t *testing.T) {
	r := newRealm(t)
	server, user := r.login(t, hdfsconf.ZKFC, nil), r.login(t, hdfsconf.HAAdmin, nil).IPCClient()
	send := func(addr, wire string) (answer func() string) {
		conn, err := net.Dial("tcp", addr)
		stock.Check(t, err)
		t.Cleanup(func() { conn.Close() })
		stock.Check(t, conn.SetDeadline(time.Now().Add(stock.Patience)))
		_, err = io.WriteString(conn, wire)
		stock.Check(t, err)
		return func() string {
			text, err := io.ReadAll(conn)
			stock.Check(t, err)
			return string(text)
		}
	}
	const preamble = "hrpc\x09\x00\xdf"
	hasty := serve(t, server.IPCServer(ipc.ServerOptions{StallTimeout: time.Second}))
	wantError(t, errors.New(send(hasty, preamble+"\x00\x01\x00\x01")()), "exceeds the limit of 65536")
	send(hasty, preamble)() // silence ends with the connection closed

	// Strangers who fill every place shut out neither a newcomer nor those who are in.
	small := serve(t, server.IPCServer(ipc.ServerOptions{MaxConnections: 4}))
	member := ipc.NewClient(small, ha.ZKFCProtocol, user)
	defer member.Close()
	_, err := method(ha.ZKFCProtocol, "echo").Call(t.Context(), member, &blob{})
	stock.Check(t, err)
	for range 20 {
		send(small, "")
	}
	wantOutcome(t, small, ha.ZKFCProtocol, user, alice)
	select {
	case <-member.Disconnected():
		t.Error("a stranger displaced an authenticated client")
	default:
	}
}

func BenchmarkCall(b *testing.B) {
	r := newRealm(b)
	for _, level := range levels {
		conf := keys{hdfsconf.KeyRPCProtection: level}
		addr, user := r.serve(b, hdfsconf.ZKFC, conf), r.login(b, hdfsconf.HAAdmin, conf).IPCClient()
		b.Run(level+"/connect", func(b *testing.B) {
			for b.Loop() {
				_, err := whoami(b, addr, ha.ZKFCProtocol, user)
				stock.Check(b, err)
			}
		})
		for _, size := range []int{200, 512 << 10} {
			b.Run(fmt.Sprint(level, "/", size), func(b *testing.B) {
				client, req := ipc.NewClient(addr, ha.ZKFCProtocol, user), &blob{Value: make([]byte, size)}
				defer client.Close()
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					_, err := method(ha.ZKFCProtocol, "discard").Call(b.Context(), client, req)
					stock.Check(b, err)
				}
			})
		}
	}
}
