package znodes

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/internal/dial"
)

// names is shared by all sessions, so that a new one profits from the lookups of the last.
var names dial.Dialer

// servers is a zk.HostProvider that keeps names as names, so that each dial
// resolves afresh and one bad name costs only its own turn.
type servers struct {
	addresses []string
	next      int
	// tries counts the dials since the last session.
	tries  int
	closed chan struct{}
	close  func()

	mu      sync.Mutex
	lastErr map[string]error
}

func newServers() *servers {
	s := &servers{closed: make(chan struct{}), lastErr: map[string]error{}}
	s.close = sync.OnceFunc(func() { close(s.closed) })
	return s
}

func (s *servers) Init(addresses []string) error { s.addresses = addresses; return nil }
func (s *servers) Len() int                      { return len(s.addresses) }
func (s *servers) Connected()                    { s.tries = 0 }

// Next pauses between laps itself, briefly at first, where the library would
// sleep a whole second. The library looks for its own closing only when told
// that a lap has ended.
func (s *servers) Next() (address string, lapEnded bool) {
	var pause time.Duration
	if lap := s.tries / len(s.addresses); s.tries%len(s.addresses) == 0 {
		pause = min(time.Duration(lap)*20*time.Millisecond, 500*time.Millisecond)
	}
	s.tries++
	s.next = (s.next + 1) % len(s.addresses)
	select {
	case <-s.closed:
		lapEnded = true
	case <-time.After(pause):
	}
	return s.addresses[s.next], lapEnded
}

func (s *servers) failed(address string, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastErr[address] = err
	return err
}

func (s *servers) failures() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var texts []string
	for _, address := range slices.Sorted(maps.Keys(s.lastErr)) {
		texts = append(texts, s.lastErr[address].Error())
	}
	if len(texts) == 0 {
		return "no answer"
	}
	return strings.Join(texts, "; ")
}

func (s *Session) dial(network, address string, _ time.Duration) (net.Conn, error) {
	// Every server gets a turn before the session can expire.
	share := s.config.SessionTimeout / time.Duration(3*len(s.config.Servers))
	ctx, cancel := context.WithTimeout(context.Background(), max(share, min(time.Second, s.config.SessionTimeout/2)))
	defer cancel()
	conn, err := names.DialContext(ctx, network, address)
	if err != nil {
		return nil, s.servers.failed(address, err)
	}
	return &handshake{Conn: conn, session: s, address: address, limit: 3 * share}, nil
}

// handshake reads the connect reply ahead of the library, which would wait
// nearly seven session timeouts for it, and does not tell the negotiated timeout.
type handshake struct {
	net.Conn
	session *Session
	address string
	limit   time.Duration
	done    bool
	unread  []byte
}

func (h *handshake) Read(p []byte) (int, error) {
	if !h.done {
		h.done = true
		if err := h.readReply(); err != nil {
			return 0, h.session.servers.failed(h.address, fmt.Errorf("%s gave no session, so it may have no quorum: %w", h.address, err))
		}
	}
	if len(h.unread) == 0 {
		return h.Conn.Read(p)
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

// The reply is a length, a protocol version, the timeout in ms, a session id and a password.
func (h *handshake) readReply() error {
	if err := h.SetReadDeadline(time.Now().Add(h.limit)); err != nil {
		return err
	}
	var length uint32
	if err := binary.Read(h.Conn, binary.BigEndian, &length); err != nil {
		return err
	}
	if length < 16 || length > 256 {
		return fmt.Errorf("its first %d-byte frame is not ZooKeeper's", length)
	}
	reply := binary.BigEndian.AppendUint32(nil, length)
	reply = append(reply, make([]byte, length)...)
	if _, err := io.ReadFull(h.Conn, reply[4:]); err != nil {
		return err
	}
	h.unread = reply
	if millis := int32(binary.BigEndian.Uint32(reply[8:])); millis > 0 {
		h.session.timeout.Store(int64(time.Duration(millis) * time.Millisecond))
	} else {
		// The session has expired, and the library would leave this socket open.
		_ = h.Close()
	}
	return nil
}
