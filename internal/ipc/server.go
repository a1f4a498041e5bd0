package ipc

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
)

// ServerOptions configure a [Server]. The zero value is usable.
type ServerOptions struct {
	Logger *zap.Logger
	// Kerberos, if set, replaces simple authentication.
	Kerberos *ServerKerberos
	// Authorize, if set, decides whether a caller may use a protocol. The caller is told its error.
	Authorize func(ctx context.Context, caller Caller, protocol string) error
	// MaxFrameBytes bounds one request. Zero means [DefaultMaxFrameBytes].
	// All requests above 1 MiB together may hold twice as much.
	MaxFrameBytes int
	// MaxConnections bounds open connections; more are closed at once, unless
	// one that has yet to authenticate can be. Zero means 1024.
	MaxConnections int
	// StallTimeout bounds the handshake, the rest of a request once it has
	// begun, and the sending of a reply. Zero means 60 s. Idle connections stay.
	StallTimeout time.Duration
	// Observe, if set, is told of each handled call after its reply is sent.
	Observe func(method string, took time.Duration, err error)
}

// Server serves any number of protocols on a listener.
type Server struct {
	options     ServerOptions
	protocols   map[string]map[string]handler // fixed once Serve is called
	connections atomic.Int64
	strangers   strangers
	frameBytes  *semaphore.Weighted
}

// NewServer returns a server with no methods. Add them with [Handle] before Serve.
func NewServer(options ServerOptions) *Server {
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	options.MaxFrameBytes = cmp.Or(options.MaxFrameBytes, DefaultMaxFrameBytes)
	options.MaxConnections = cmp.Or(options.MaxConnections, 1024)
	options.StallTimeout = cmp.Or(options.StallTimeout, time.Minute)
	return &Server{
		options:    options,
		protocols:  map[string]map[string]handler{},
		frameBytes: semaphore.NewWeighted(2 * int64(options.MaxFrameBytes)),
	}
}

// Connections returns how many are open.
func (s *Server) Connections() int { return int(s.connections.Load()) }

// Serve answers calls until ctx ends, and then returns nil. Before it returns,
// the listener and all connections are closed and every handler has finished.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer listener.Close()
	context.AfterFunc(ctx, func() { listener.Close() })

	for {
		socket, err := listener.Accept()
		switch {
		case err == nil && (s.Connections() < s.options.MaxConnections || s.strangers.evict()):
			s.connections.Add(1)
			if s.options.Kerberos != nil {
				s.strangers.add(socket)
			}
			conns.Go(func() {
				defer s.connections.Add(-1)
				defer s.strangers.remove(socket)
				s.serveConn(ctx, socket)
			})
		case err == nil:
			s.options.Logger.Warn("refused an IPC connection: too many are open",
				zap.Stringer("peer", socket.RemoteAddr()), zap.Int("limit", s.options.MaxConnections))
			socket.Close()
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			// Usually a shortage of file descriptors, which passes.
			s.options.Logger.Warn("cannot accept an IPC connection", zap.Error(err))
			select {
			case <-ctx.Done():
			case <-time.After(100 * time.Millisecond):
			}
		}
	}
}
