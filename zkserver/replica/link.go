package replica

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"understudy/zkserver/zab"
)

const (
	readBufferBytes = 64 << 10
	// maxLagBytes is how much committed history may wait for one peer's socket.
	maxLagBytes = 64 << 20
)

// link is the connection to one peer.
type link struct {
	r    *Replica
	id   int64
	conn *channel
	gone chan struct{}

	// Guarded by the Replica's lock.
	out     []byte // this step's messages
	heard   bool   // a message has come, so the Node knows whether the peer holds data
	waiting bool   // its reader is held up by our disk

	mu       sync.Mutex
	backlog  []segment // what the socket would not take at once
	draining bool
	// lag is the size of the backlog, less that of a snapshot being sent: the larger
	// the snapshot, the more gathers behind it.
	lag int
}

// A segment is bytes or a snapshot.
type segment struct {
	data     []byte
	sealed   bool // data is ready for the socket
	snapshot zab.Snapshot
}

// flush sends out, with one system call if the socket has room, and never blocks.
func (l *link) flush() {
	if len(l.out) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	unsent := l.out
	if !l.draining { // or else drain seals, since that goes in the order of sending
		if sealed, err := l.conn.seal(unsent); err == nil {
			unsent = l.conn.TryWrite(sealed)
		} else {
			unsent, _ = nil, l.conn.Close() // the reader reports it
		}
	}
	if len(unsent) > 0 {
		l.queue(segment{data: slices.Clone(unsent), sealed: !l.draining})
	}
	l.out = emptied(l.out)
}

func (l *link) queueSnapshot(snapshot zab.Snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue(segment{data: l.out})
	l.queue(segment{snapshot: snapshot})
	l.out = nil
}

func (l *link) queue(s segment) {
	l.backlog, l.lag = append(l.backlog, s), l.lag+len(s.data)
	if !l.draining {
		l.draining = true
		l.r.workers.Go(l.drain)
	}
}

func (l *link) lagBytes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lag
}

func (l *link) drain() {
	for {
		l.mu.Lock()
		if len(l.backlog) == 0 {
			l.backlog, l.draining, l.lag = nil, false, 0
			l.mu.Unlock()
			return
		}
		s := l.backlog[0]
		l.backlog[0], l.backlog = segment{}, l.backlog[1:]
		l.mu.Unlock()

		var err error
		switch {
		case s.sealed:
			err = l.write(l.conn.Conn, s.data)
		case s.snapshot == nil:
			err = l.write(l.conn, s.data)
		default:
			var frame []byte
			err = zab.StreamSnapshot(s.snapshot, func(m *zab.Message) error {
				frame = m.Append(frame[:0])
				return l.write(l.conn, frame)
			})
			_ = s.snapshot.Close()
		}
		if err != nil {
			_ = l.conn.Close() // the reader reports it; the rest of the backlog fails at once
		}
	}
}

func (l *link) write(w io.Writer, b []byte) error {
	_, err := w.Write(b)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lag -= len(b)
	return err
}

// read delivers the peer's messages until the link ends.
func (l *link) read() {
	in := frameReader{r: l.conn}
	var m zab.Message
	var err error
	for err == nil {
		if err = in.fill(); err == nil {
			err = l.deliver(&in, &m)
		}
	}
	reason := err.Error()
	if errors.Is(err, io.EOF) {
		reason = "it closed the connection"
	}
	l.r.mu.Lock()
	defer l.r.mu.Unlock()
	l.r.disconnect(l, reason)
	l.r.flush()
}

// deliver steps the Node through the frames that have arrived, as one batch.
func (l *link) deliver(in *frameReader, m *zab.Message) error {
	r := l.r
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.disk.full() && r.mesh.link(l.id) == l {
		l.waiting = true
		r.disk.room.Wait()
	}
	l.waiting = false
	now := r.now()
	for body := in.next(); body != nil; body = in.next() {
		if r.stopped || r.mesh.link(l.id) != l {
			return net.ErrClosed
		}
		if zab.Type(body[0]).Retained() {
			body = slices.Clone(body)
		}
		if err := m.Decode(body); err != nil {
			return err
		}
		r.node.Step(now, l.id, m)
	}
	clear(m.Txns)
	if !l.heard {
		l.heard = true
		r.reportStarting()
	}
	r.flush()
	return nil
}

// frameReader splits a stream into frames. It grows with the bytes that arrive,
// never with a length that is only claimed.
type frameReader struct {
	r      io.Reader
	buffer []byte
	start  int // of what next has not returned
}

// wanted returns the size of the first frame with its length, or 4 if that is not yet known.
func (f *frameReader) wanted() int {
	if len(f.buffer)-f.start < 4 {
		return 4
	}
	return 4 + int(binary.BigEndian.Uint32(f.buffer[f.start:]))
}

// fill reads until a whole frame is buffered. It invalidates what next has returned.
func (f *frameReader) fill() error {
	f.buffer, f.start = append(emptied(f.buffer), f.buffer[f.start:]...), 0
	for {
		size := f.wanted()
		if len(f.buffer) >= 4 && (size == 4 || size-4 > zab.MaxMessageSize) {
			return fmt.Errorf("it sent a frame of %d bytes", size-4)
		}
		if len(f.buffer) >= size {
			return nil
		}
		if len(f.buffer) == cap(f.buffer) {
			f.buffer = slices.Grow(f.buffer, max(readBufferBytes, len(f.buffer)))
		}
		n, err := f.r.Read(f.buffer[len(f.buffer):cap(f.buffer)])
		if f.buffer = f.buffer[:len(f.buffer)+n]; n == 0 && err != nil {
			return err
		}
	}
}

// next returns the body of the next buffered frame, which is not empty, or nil.
func (f *frameReader) next() []byte {
	size := f.wanted()
	if size == 4 || size > len(f.buffer)-f.start {
		return nil
	}
	f.start += size
	return f.buffer[f.start-size+4 : f.start]
}
