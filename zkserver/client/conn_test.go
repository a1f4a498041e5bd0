package client

import (
	"errors"
	"net"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"understudy/zkserver/wire"
)

// The end-to-end tests run this client against real servers. These give it servers that misbehave.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// dialFake connects to a server that grants a session and then sends what answer
// returns for each request, reading nothing until that is written.
func dialFake(t *testing.T, timeoutMillis int32, answer func(h wire.RequestHeader, body []byte) []byte) (*Conn, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		defer listener.Close()
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		defer socket.Close()
		_, _ = wire.ReadFrame(socket, nil, 100)
		_, err = socket.Write(wire.AppendFrame(nil, wire.ConnectReply{TimeoutMillis: timeoutMillis}))
		for frame := []byte(nil); err == nil; {
			if frame, err = wire.ReadFrame(socket, frame, maxReply); err == nil {
				var h wire.RequestHeader
				d := wire.NewDecoder(frame)
				h.Decode(d)
				_, err = socket.Write(answer(h, d.Rest()))
			}
		}
	}()
	c, err := Dial(t.Context(), listener.Addr().String(), Options{})
	if err == nil {
		t.Cleanup(c.Drop)
	}
	return c, err
}

func TestPipeliningBothWaysAtOnce(t *testing.T) {
	c, err := dialFake(t, 60_000, func(h wire.RequestHeader, body []byte) []byte {
		return wire.AppendFrame(nil, wire.ReplyHeader{Xid: h.Xid}, wire.PathReply{Path: wire.NewDecoder(body).Text()})
	})
	if err != nil {
		t.Fatal(err)
	}
	var chains sync.WaitGroup
	var send func(path string, left int)
	send = func(path string, left int) {
		c.Go(wire.OpSync, wire.PathRequest{Path: path}, func(r Reply) {
			var echoed wire.PathReply
			if err := r.Decode(&echoed); err != nil || echoed.Path != path {
				t.Errorf("sent %d bytes and got %d back (%v)", len(path), len(echoed.Path), err)
			}
			if left == 0 {
				chains.Done()
			} else {
				send(path, left-1)
			}
		})
	}
	// Far more than the socket's buffers hold, sent from callbacks too.
	for size := 1; size < 8<<20; size *= 2 {
		chains.Add(1)
		go send(strings.Repeat("x", size), 5)
	}
	chains.Wait()
}

func TestBadServers(t *testing.T) {
	for want, c := range map[string]struct {
		timeoutMillis int32
		reply         []byte
	}{
		"out of turn": {60_000, wire.AppendFrame(nil, wire.ReplyHeader{Xid: 99})},
		"malformed":   {60_000, wire.AppendInt32(nil, 1<<30)},
		"silent":      {50, nil},
	} {
		conn, err := dialFake(t, c.timeoutMillis, func(wire.RequestHeader, []byte) []byte { return c.reply })
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if err := conn.Sync("/"); !errors.Is(err, wire.ConnectionLoss) || !strings.Contains(conn.Err().Error(), want) {
				t.Errorf("want the connection lost as %q, got %v and %v", want, err, conn.Err())
			}
		}
	}
	if _, err := dialFake(t, 0, nil); !errors.Is(err, wire.SessionExpired) {
		t.Errorf("a timeout of 0 gives %v", err)
	}
}
