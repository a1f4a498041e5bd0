package web

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

// pipes is a listener without sockets, so that time can be simulated.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

// send connects, and returns once the server has done all that it can with request.
func (p pipes) send(t *testing.T, request string) net.Conn {
	client, server := net.Pipe()
	t.Cleanup(func() { client.Close() })
	p <- server
	if _, err := io.WriteString(client, request); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return client
}

// serve answers /slow after an hour, as a long download does, and all else at once.
func serve(t *testing.T) pipes {
	listener := make(pipes)
	go Serve(t.Context(), listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // the clients judge it
		if r.URL.Path == "/slow" {
			select {
			case <-r.Context().Done():
				return
			case <-time.After(time.Hour):
			}
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute))
		}
		_, _ = io.WriteString(w, "answer")
	}), zap.NewNop())
	return listener
}

func wantAnswer(t *testing.T, client net.Conn) {
	t.Helper()
	if response, err := io.ReadAll(client); !strings.HasSuffix(string(response), "answer") {
		t.Errorf("got %q, %v", response, err)
	}
}

var stalls = map[string]string{
	"in the header":  "GET / HTTP/1.1\r\n",
	"in the body":    "GET / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n",
	"before reading": "GET / HTTP/1.1\r\nHost: h\r\n\r\n",
}

func TestAClientThatStallsIsDropped(t *testing.T) {
	for where, request := range stalls {
		t.Run(where, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := serve(t).send(t, request)
				time.Sleep(time.Minute)
				if client.SetDeadline(time.Time{}) == nil {
					t.Error("still connected after a minute")
				}
			})
		})
	}
}

func TestStalledClientsShutNobodyOut(t *testing.T) {
	for where, request := range stalls {
		t.Run(where, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				listener, start := serve(t), time.Now()
				download := listener.send(t, "GET /slow HTTP/1.0\r\n\r\n")
				for range 2 * maxConnections {
					listener.send(t, request)
				}
				wantAnswer(t, listener.send(t, "GET / HTTP/1.0\r\n\r\n"))
				if waited := time.Since(start); waited > 0 {
					t.Errorf("a newcomer waited %v", waited)
				}
				wantAnswer(t, download)
			})
		})
	}
}
