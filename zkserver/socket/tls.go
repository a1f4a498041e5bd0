package socket

import (
	"crypto/tls"
	"errors"
	"net"
	"runtime"
	"sync"
	"time"
)

const (
	idleReadBytes = 2 << 10
	recordBytes   = 16 << 10
	// maxOwedBytes bounds the answers to key updates that wait for other output.
	maxOwedBytes = 4 << 10
)

// computing has a place for each handshake that is using a CPU, so that a crowd
// of new connections queues here and not ahead of commits.
var computing = make(chan struct{}, max(1, runtime.NumCPU()/2))

// TLS decrypts a Conn's input and encrypts its output. It never writes to the
// socket after the handshake, so that its owner sends what Seal returns in the
// same ways as plain text, without waiting.
type TLS struct {
	*tls.Conn
	records *records
}

// StartsTLS reports whether a connection's first bytes are a TLS handshake's.
func StartsTLS(first []byte) bool { return first[0] == 22 && first[1] == 3 }

// AcceptTLS runs handshake on s, of whose input first has been read already.
func AcceptTLS(s *Conn, first []byte, handshake func(net.Conn) (*tls.Conn, error)) (*TLS, error) {
	r := &records{Conn: s, unread: first}
	conn, err := handshake(r)
	r.rest()
	r.established = true
	if err != nil {
		return nil, err
	}
	return &TLS{conn, r}, nil
}

// Receive is Conn.Receive for the decrypted input.
func (t *TLS) Receive(consume func([]byte) bool) {
	buf := make([]byte, idleReadBytes)
	for {
		n, err := t.Read(buf)
		if n > 0 && !consume(buf[:n]) || err != nil {
			return
		}
		if n == idleReadBytes && len(buf) == n {
			buf = make([]byte, recordBytes)
		}
	}
}

// Seal appends to dst the records that carry plain, and if it is the last, those
// that say so. They must be sent in the order of the calls, which must not overlap.
func (t *TLS) Seal(dst, plain []byte, last bool) ([]byte, error) {
	r := t.records
	r.mu.Lock()
	r.out, r.sealing = append(dst, r.out...), true
	r.mu.Unlock()
	_, err := t.Write(plain)
	if err == nil && last {
		err = t.CloseWrite()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	dst, r.out, r.sealing = r.out, nil, false
	return dst, err
}

// records is the socket as crypto/tls sees it.
type records struct {
	*Conn
	unread      []byte
	established bool
	working     bool // it has a place in computing

	mu      sync.Mutex
	out     []byte
	sealing bool
}

func (r *records) Read(b []byte) (n int, err error) {
	if len(r.unread) > 0 {
		n = copy(b, r.unread)
		r.unread = r.unread[n:]
		return n, nil
	}
	r.rest()
	if n, err = r.Conn.Read(b); err == nil && !r.established {
		computing <- struct{}{}
		r.working = true
	}
	return n, err
}

func (r *records) rest() {
	if r.working {
		r.working = false
		<-computing
	}
}

func (r *records) Write(b []byte) (int, error) {
	if !r.established {
		r.rest()
		return r.Conn.Write(b)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.sealing && len(r.out) > maxOwedBytes {
		return 0, errors.New("the peer asks for too many key updates")
	}
	r.out = append(r.out, b...)
	return len(b), nil
}

// RemoteAddr is asked for when the peer's host name is checked, which may wait for DNS.
func (r *records) RemoteAddr() net.Addr {
	r.rest()
	return r.Conn.RemoteAddr()
}

// SetWriteDeadline leaves the deadline to the socket's owner.
func (r *records) SetWriteDeadline(time.Time) error { return nil }
