package ipc

import (
	"net"
	"slices"
	"sync"
	"time"
)

// strangerTimeout is how long a client has to authenticate. It may need the KDC meanwhile.
const strangerTimeout = 10 * time.Second

// strangers are the connections that have yet to authenticate, oldest first.
// They give way to newcomers, so that holding sockets open shuts nobody out.
type strangers struct {
	mu      sync.Mutex
	sockets []net.Conn
}

func (s *strangers) add(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets = append(s.sockets, socket)
}

func (s *strangers) remove(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.sockets, socket); i >= 0 {
		s.sockets = slices.Delete(s.sockets, i, i+1)
	}
}

// evict closes the oldest, and reports whether there was one.
func (s *strangers) evict() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sockets) == 0 {
		return false
	}
	s.sockets[0].Close()
	s.sockets = slices.Delete(s.sockets, 0, 1)
	return true
}
