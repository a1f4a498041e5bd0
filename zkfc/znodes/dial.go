package znodes

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/internal/dial"
	"understudy/internal/zkauth"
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
	// denied is closed once every server has turned us away.
	denied chan struct{}
	deny   func()

	mu   sync.Mutex
	last map[string]failure
}

func newServers() *servers {
	s := &servers{closed: make(chan struct{}), denied: make(chan struct{}), last: map[string]failure{}}
	s.deny = sync.OnceFunc(func() { close(s.denied) })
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

// failure is the last outcome with one server.
type failure struct {
	err error
	at  time.Time
	// denials counts the failures to authenticate since the server last admitted us.
	denials int
}

// final leaves room for the tries with other tickets that follow a change of the server's key.
func (f failure) final() bool {
	return errors.Is(f.err, ErrDenied) && (f.denials > 2 || !errors.Is(f.err, zkauth.ErrStaleTicket))
}

// record keeps err, which is nil for a success, and returns it.
func (s *servers) record(address string, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		delete(s.last, address)
		return nil
	}
	f := failure{err, time.Now(), s.last[address].denials}
	if _, broken := errors.AsType[brokenLogin](err); broken || errors.Is(err, ErrDenied) {
		f.denials++
	}
	s.last[address] = f
	if !slices.ContainsFunc(s.addresses, func(address string) bool { return !s.last[address].final() }) {
		s.deny()
	}
	return err
}

func (s *servers) lastFailure(address string) failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last[address]
}

// failures matches ErrDenied if any server has turned us away.
func (s *servers) failures() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var texts []string
	denied := false
	for _, address := range slices.Sorted(maps.Keys(s.last)) {
		texts, denied = append(texts, s.last[address].err.Error()), denied || s.last[address].final()
	}
	err := errors.New(cmp.Or(strings.Join(texts, "; "), "no answer"))
	if denied {
		return denial{err}
	}
	return err
}

// deniedPause keeps us from filling the log of a server that turns us away.
const deniedPause = 2 * time.Second

func (s *Session) dial(_, address string, _ time.Duration) (net.Conn, error) {
	// Every server gets a turn before the session can expire.
	share := s.config.SessionTimeout / time.Duration(3*len(s.config.Servers))
	limit := max(share, min(time.Second, s.config.SessionTimeout/2))
	connect := func() (net.Conn, error) {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		return dialServer(ctx, s.client, address)
	}
	// A server renews a session before it asks who we are. Were we to keep presenting ours
	// where we cannot log in, its lock would last for ever, and we could not release it.
	if last := s.servers.lastFailure(address); last.final() && time.Since(last.at) < deniedPause {
		return nil, last.err
	} else if last.denials > 0 {
		conn, err := connect()
		if err == nil {
			ctx, cancel := context.WithTimeout(context.Background(), 3*share)
			defer cancel()
			err = probeOn(ctx, s.client, conn, address)
		}
		if err != nil {
			return nil, s.servers.record(address, err)
		}
	}
	conn, err := connect()
	if err != nil {
		return nil, s.servers.record(address, err)
	}
	return &handshake{Conn: conn, session: s, address: address, limit: 3 * share}, nil
}

// handshake reads the connect reply ahead of the library, which would wait
// nearly seven session timeouts for it, does not tell the negotiated timeout, and
// knows no SASL. The library sends nothing more until it has that reply.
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
		if err := h.session.servers.record(h.address, h.complete()); err != nil {
			return 0, err
		}
	}
	if len(h.unread) == 0 {
		return h.Conn.Read(p)
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

func (h *handshake) complete() error {
	deadline := time.Now().Add(h.limit)
	err := h.SetReadDeadline(deadline)
	if err != nil {
		return err
	}
	if h.unread, err = readConnectReply(h.Conn, h.address); err != nil {
		return err
	}
	millis := int32(binary.BigEndian.Uint32(h.unread[8:]))
	if millis <= 0 {
		// The session has expired, and the library would leave this socket open.
		_ = h.Close()
		return nil
	}
	h.session.timeout.Store(int64(time.Duration(millis) * time.Millisecond))
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	return proveIdentity(ctx, h.session.client, h.Conn, h.address)
}

// The reply is a length, a protocol version, the timeout in ms, a session id and a password.
func readConnectReply(conn io.Reader, address string) ([]byte, error) {
	var length uint32
	err := binary.Read(conn, binary.BigEndian, &length)
	if err == nil && (length < 16 || length > 256) {
		err = fmt.Errorf("its first %d-byte frame is not ZooKeeper's", length)
	}
	var reply []byte
	if err == nil {
		reply = append(binary.BigEndian.AppendUint32(nil, length), make([]byte, length)...)
		_, err = io.ReadFull(conn, reply[4:])
	}
	switch {
	case errors.Is(err, ErrDenied):
		return nil, fmt.Errorf("%s: %w", address, err)
	case err != nil:
		return nil, fmt.Errorf("%s gave no session, so it may have no quorum, or want TLS: %w", address, err)
	}
	return reply, nil
}
