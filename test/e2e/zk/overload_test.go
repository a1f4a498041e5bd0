package zk

import (
	"bytes"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/wire"
)

// allowanceMB is how much a server may grow under each overload, all of which ask for far more.
const allowanceMB = 150

var bigValue = strings.Repeat("x", 1_000_000)

// overloaded runs load against a follower, and demands that a well-behaved
// client there is served and that no member's memory grows without bound.
func overloaded(t *testing.T, settings []string, load func(m *ensemble.Member)) {
	e := start(t, ensemble.Options{Voters: 3, Settings: settings})
	m := e.Followers()[0]
	good := connect(m)
	create(t, good, "/big", bigValue)
	create(t, good, "/small", "")
	before := map[*ensemble.Member]float64{}
	for _, m := range e.Members {
		before[m] = m.ResidentMB()
	}

	load(m)
	growth := 0.0
	for range 100 {
		set(t, good, "/small", "served")
		get(t, good, "/small")
		for _, m := range e.Members {
			growth = max(growth, m.ResidentMB()-before[m])
		}
		time.Sleep(10 * time.Millisecond)
	}
	create(t, connect(m), "/newcomer", "")
	t.Logf("memory grew by at most %.0f MB", growth)
	if growth > allowanceMB {
		t.Errorf("that is more than %d MB", allowanceMB)
	}
}

// dialFrom opens a bare connection from another loopback address than the good client's.
func dialFrom(t *testing.T, m *ensemble.Member) net.Conn {
	t.Helper()
	socket, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}).Dial("tcp", m.Addr)
	stock.Check(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	stock.Check(t, socket.SetDeadline(time.Now().Add(stock.Patience)))
	return socket
}

func rawSession(t *testing.T, m *ensemble.Member) net.Conn {
	t.Helper()
	socket := dialFrom(t, m)
	_, err := socket.Write(wire.AppendFrame(nil, wire.ConnectRequest{TimeoutMillis: 40_000, Password: make([]byte, wire.PasswordSize)}))
	stock.Check(t, err)
	_, err = wire.ReadFrame(socket, nil, 100)
	stock.Check(t, err)
	return socket
}

func demandClosed(t *testing.T, socket net.Conn, what string) {
	t.Helper()
	if n, err := socket.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("after %s the server did not hang up (%d bytes, %v)", what, n, err)
	}
}

func TestSlowClients(t *testing.T) {
	overloaded(t, nil, func(m *ensemble.Member) {
		// Each asks for 5 GB and reads nothing. The write in front makes the reads queue behind it.
		requests := wire.AppendFrame(nil, wire.RequestHeader{Xid: 1, Op: wire.OpSetData}, wire.SetDataRequest{Path: "/small", Version: wire.AnyVersion})
		requests = append(requests, bytes.Repeat(wire.AppendFrame(nil, wire.RequestHeader{Xid: 2, Op: wire.OpGetData}, wire.PathWatchRequest{Path: "/big"}), 5000)...)
		for range 10 {
			socket := rawSession(t, m)
			go func() { _, _ = socket.Write(requests) }()
		}
	})
}

func TestSlowWatchers(t *testing.T) {
	overloaded(t, nil, func(m *ensemble.Member) {
		// Each is owed 100 MB of events and reads nothing.
		path := "/" + strings.Repeat("p", 50_000)
		for range 10 {
			socket := rawSession(t, m)
			_, err := socket.Write(wire.AppendFrame(nil, wire.RequestHeader{Xid: 1, Op: wire.OpAddWatch}, wire.AddWatchRequest{Path: path}))
			stock.Check(t, err)
			_, err = wire.ReadFrame(socket, nil, 100)
			stock.Check(t, err)
		}
		writer := connect(m)
		create(t, writer, path, "")
		for range 2000 {
			set(t, writer, path, "")
		}
	})
}

func TestHugeFrames(t *testing.T) {
	overloaded(t, nil, func(m *ensemble.Member) {
		for _, length := range []int32{wire.DefaultMaxFrame + 1025, 1<<31 - 1, -1} {
			for _, socket := range []net.Conn{dialFrom(t, m), rawSession(t, m)} {
				_, err := socket.Write(wire.AppendInt32(nil, length))
				stock.Check(t, err)
				demandClosed(t, socket, "a frame beyond jute.maxbuffer")
			}
		}
		// Frames of a legal length that never end must not be paid for in advance.
		for range 500 {
			_, err := rawSession(t, m).Write(append(wire.AppendInt32(nil, wire.DefaultMaxFrame), "a start"...))
			stock.Check(t, err)
		}
	})
}

func TestConnectionFlood(t *testing.T) {
	t.Run("beyond maxClientCnxns", func(t *testing.T) {
		overloaded(t, []string{"maxClientCnxns=60"}, func(m *ensemble.Member) {
			for range 60 {
				rawSession(t, m)
			}
			for range 2000 {
				socket := dialFrom(t, m)
				demandClosed(t, socket, "the 61st connection")
				_ = socket.Close()
			}
		})
	})
	t.Run("with no limit", func(t *testing.T) {
		overloaded(t, nil, func(m *ensemble.Member) {
			for range 1000 {
				dialFrom(t, m)
				rawSession(t, m)
			}
		})
	})
}
