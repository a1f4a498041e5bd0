package server

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
)

// listen accepts clients until ctx ends, following this member's client address through reconfigs.
func (s *Server) listen(ctx context.Context, listener *net.TCPListener) {
	self, _ := s.cfg.Members.Find(s.cfg.ID)
	for addr := self.Client; listener != nil; {
		accepting, stop := context.WithCancel(ctx)
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			s.accept(ctx, accepting, listener, false)
		}()
		addr = s.awaitMove(ctx, addr)
		stop()
		<-stopped
		for listener = nil; listener == nil && ctx.Err() == nil; {
			var err error
			if listener, err = Listen(addr); err != nil {
				s.log.Error("cannot move to the client address that reconfig gave this member; trying again", zap.Error(err))
				pause.Unless(ctx, time.Second, s.moved)
				addr = cmp.Or(s.clientAddr(), addr)
			}
		}
	}
}

// Listen binds a client port.
func Listen(addr string) (*net.TCPListener, error) {
	// Sessions have their own pings, so TCP's keep-alive would only cost calls.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", addr)
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

func (s *Server) awaitMove(ctx context.Context, from string) (to string) {
	for pause.Unless(ctx, forever, s.moved) {
		if to = s.clientAddr(); to != "" && to != from {
			break
		}
	}
	return to
}

func (s *Server) clientAddr() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	self, _ := s.members.Find(s.cfg.ID)
	return self.Client
}

// accept runs until accepting ends. The connections last until ctx does.
func (s *Server) accept(ctx, accepting context.Context, listener *net.TCPListener, secure bool) {
	defer listener.Close()
	defer context.AfterFunc(accepting, func() { _ = listener.Close() })()
	for {
		tcp, err := listener.AcceptTCP()
		if err != nil {
			if !pause.For(accepting, 50*time.Millisecond) {
				return
			}
			s.warn("cannot accept a client", zap.Error(err))
			continue
		}
		c, err := newConn(s, tcp, secure)
		if err != nil || !s.admit(c) {
			_ = tcp.Close()
			continue
		}
		s.workers.Go(func() {
			defer s.release(c)
			if c.handshake(ctx) {
				c.readRequests()
			}
		})
	}
}

func (s *Server) admit(c *conn) bool {
	s.connsMu.Lock()
	defer s.connsMu.Unlock()
	host := c.addr.Addr()
	switch {
	case s.cfg.MaxClientCnxns > 0 && s.perHost[host] >= s.cfg.MaxClientCnxns:
		s.warn("refused a connection: its host has maxClientCnxns open", zap.Stringer("client", host), zap.Int("limit", s.cfg.MaxClientCnxns))
	case len(s.conns) >= s.limits.connections:
		s.warn("refused a connection: maxCnxns or the limit of open files is reached", zap.Stringer("client", host), zap.Int("limit", s.limits.connections))
	default:
		s.perHost[host]++
		s.conns[c] = struct{}{}
		return true
	}
	s.counts.refused.Add(1)
	return false
}

// release undoes all that the server holds for c.
func (s *Server) release(c *conn) {
	c.abort("the client closed it")
	if c.session != 0 {
		s.mu.Lock()
		if s.sessions[c.session] == c {
			delete(s.sessions, c.session)
		}
		if s.joining[c.session] == c {
			delete(s.joining, c.session)
		}
		s.watches.Drop(&c.watcher)
		s.mu.Unlock()
	}

	c.mu.Lock()
	s.connsMu.Lock()
	s.retired.add(c.traffic)
	delete(s.conns, c)
	host := c.addr.Addr()
	if s.perHost[host]--; s.perHost[host] == 0 {
		delete(s.perHost, host)
	}
	s.connsMu.Unlock()
	c.mu.Unlock()
	_ = c.socket.Close()
}

func (s *Server) connections() []*conn {
	s.connsMu.Lock()
	defer s.connsMu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

// warn logs what a client can cause at will, at most ten times a second.
func (s *Server) warn(message string, fields ...zap.Field) {
	slot := int64(s.now()/(100*time.Millisecond)) + 1
	if s.counts.warnedIn.Swap(slot) != slot {
		s.log.Warn(message, fields...)
	}
}
