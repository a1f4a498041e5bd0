package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// A crowd keeps a place free on a full port by closing the connection that has been
// outside a handler longest, so that holding sockets open shuts nobody out.
type crowd struct {
	mu      sync.Mutex
	open    int
	waiting []net.Conn // oldest first
}

type connKey struct{}

func (c *crowd) arrive(ctx context.Context, conn net.Conn) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open++; c.open >= maxConnections && len(c.waiting) > 0 {
		oldest := c.waiting[0]
		c.waiting = slices.Delete(c.waiting, 0, 1)
		if secured, ok := oldest.(*tls.Conn); ok {
			oldest = secured.NetConn() // TLS's farewell would wait for the client
		}
		oldest.Close()
	}
	c.waiting = append(c.waiting, conn)
	return context.WithValue(ctx, connKey{}, conn)
}

func (c *crowd) observe(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		c.setWaiting(conn, false)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.open--
	}
}

// shelter keeps a connection open while next serves it.
func (c *crowd) shelter(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := r.Context().Value(connKey{}).(net.Conn)
		c.setWaiting(conn, false)
		defer c.setWaiting(conn, true)
		next.ServeHTTP(w, r)
	})
}

func (c *crowd) setWaiting(conn net.Conn, waiting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiting {
		c.waiting = append(c.waiting, conn)
	} else if i := slices.Index(c.waiting, conn); i >= 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
	}
}
