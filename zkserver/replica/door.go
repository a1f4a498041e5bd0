package replica

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
)

const (
	maxHandshakes = 64
	// At most maxComplaints, all different, are logged in each complaintPeriod.
	maxComplaints   = 16
	complaintPeriod = 10 * time.Second
)

// door is the state of connections that are not yet links. It has a lock of its
// own, so that strangers never compete for the Replica's.
type door struct {
	mu         sync.Mutex
	handshakes []net.Conn // oldest first
	complaints []string
	periodEnds time.Time
}

func remoteIP(conn net.Conn) netip.Addr { return conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr() }

// enter makes room, if there is none, at the cost of the host with the most
// handshakes: turning the newcomer away would let idle strangers keep members out.
func (d *door) enter(conn net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.handshakes) == maxHandshakes {
		counts, oldest := map[netip.Addr]int{}, 0
		for _, other := range d.handshakes {
			counts[remoteIP(other)]++
		}
		for i, other := range d.handshakes {
			if counts[remoteIP(other)] > counts[remoteIP(d.handshakes[oldest])] {
				oldest = i
			}
		}
		_ = d.handshakes[oldest].Close()
		d.handshakes = slices.Delete(d.handshakes, oldest, oldest+1)
	}
	d.handshakes = append(d.handshakes, conn)
}

func (d *door) leave(conn net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handshakes = slices.DeleteFunc(d.handshakes, func(other net.Conn) bool { return other == conn })
}

func (d *door) isNews(complaint string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := time.Now(); now.After(d.periodEnds) {
		d.complaints, d.periodEnds = nil, now.Add(complaintPeriod)
	}
	if len(d.complaints) == maxComplaints || slices.Contains(d.complaints, complaint) {
		return false
	}
	d.complaints = append(d.complaints, complaint)
	return true
}

func (r *Replica) complain(what string, addr net.Addr, err error) {
	if text := withoutAddresses(err); r.mesh.door.isNews(text) {
		r.log.Warn(what, zap.Stringer("address", addr), zap.String("error", text))
	}
}

func (r *Replica) accept(l net.Listener) {
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely
			r.complain("cannot accept a peer", l.Addr(), err)
			pause.For(r.ctx, 100*time.Millisecond)
			continue
		}
		r.mesh.door.enter(conn)
		r.workers.Go(func() { r.answer(conn) })
	}
}

func (r *Replica) answer(conn net.Conn) {
	defer r.closeOnStop(conn)()
	c, h, err := r.admit(conn)
	r.mesh.door.leave(conn)
	if err != nil {
		if !errors.Is(err, io.EOF) && r.ctx.Err() == nil { // port checks are no news
			r.complain("refused a connection to the quorum port", conn.RemoteAddr(), err)
		}
		_ = conn.Close()
		return
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	// When both ends dial at once, the higher ID's connection is the one kept. The
	// write cannot block: the socket's buffer is empty.
	if d := r.mesh.dialers[h.from]; d != nil && d.greeting && r.cfg.ID > h.from || writeHello(c, r.cfg.ID, h.from) != nil {
		_ = conn.Close()
		return
	}
	r.connect(h.from, c)
}

func (r *Replica) admit(conn net.Conn) (*channel, hello, error) {
	c, err := r.beginHandshake(conn)
	if err != nil {
		return nil, hello{}, err
	}
	h, err := r.guard.admit(r.ctx, c)
	if err != nil {
		return nil, h, err
	}
	r.mu.Lock()
	members := r.node.Servers(nil)
	r.mu.Unlock()
	if err := r.guard.authorize(c, h.from, members); err != nil {
		return nil, h, err
	}
	if err = h.check(r.cfg.ID); err != nil {
		_ = writeHello(c, r.cfg.ID, h.from) // so that the other end can say why too
	}
	return c, h, err
}
