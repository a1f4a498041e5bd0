package server

import (
	"sync"
	"time"

	"understudy/zkserver/wire"
)

// Output buffers are borrowed only while they hold something, so an idle connection has none.
var outBuffers = sync.Pool{New: func() any { return new([]byte) }}

const (
	maxPooledBytes = 4 << 20
	// sendStep is how much a slow client must read to count as alive.
	sendStep = 64 << 10
	// inlineFlushes is how many sockets the replica's goroutine writes to itself.
	inlineFlushes = 64
)

// The methods here need c.mu.

// beginFrame starts a frame in c.out and returns its offset.
func (c *conn) beginFrame() (start int) {
	if c.outBox == nil {
		c.outBox = outBuffers.Get().(*[]byte)
		c.out = (*c.outBox)[:0]
	}
	c.out, start = wire.BeginFrame(c.out)
	return start
}

func (c *conn) endFrame(start int) {
	wire.EndFrame(c.out, start)
	c.traffic.sent++
	if c.backlog() > c.server.limits.backlog {
		c.expel("it is not reading its replies and events")
	}
}

func (c *conn) sendEvent(zxid int64, event wire.EventType, path string) {
	if c.ended() {
		return
	}
	start := c.beginFrame()
	c.out = wire.ReplyHeader{Xid: wire.XidEvent, Zxid: zxid}.Append(c.out)
	c.out = wire.WatcherEvent{Type: event, State: wire.StateConnected, Path: path}.Append(c.out)
	c.eventBytes += len(c.out) - start
	if c.endFrame(start); c.sendingCap > 0 && c.eventBytes > c.server.limits.events {
		c.expel("it is not reading its events")
	}
}

func (c *conn) backlog() int { return len(c.out) + c.sending }

// flush gives the output to the kernel. What that will not take goes to a
// background writer, so a slow client holds up nobody.
func (c *conn) flush() {
	if c.tls != nil && c.sendingCap == 0 && len(c.out) > 0 {
		c.seal()
	}
	if c.sendingCap == 0 && len(c.out) > 0 {
		unsent := c.socket.TryWrite(c.out)
		buffer := c.takeOutput()
		if len(unsent) == 0 {
			recycle(buffer)
		} else {
			c.sending, c.sendingCap = len(unsent), cap(*buffer)
			c.server.workers.Go(func() { c.sendSlowly(buffer, unsent) })
		}
	}
	if c.finishing && c.sendingCap == 0 {
		c.close("its last reply is sent")
	}
	c.account()
	c.room.Signal()
}

func (c *conn) takeOutput() *[]byte {
	buffer := c.outBox
	*buffer, c.out, c.outBox, c.eventBytes = c.out, nil, nil, 0
	return buffer
}

func recycle(buffer *[]byte) {
	if cap(*buffer) <= maxPooledBytes {
		outBuffers.Put(buffer)
	}
}

// sendSlowly is the background writer. It takes c.mu itself.
func (c *conn) sendSlowly(buffer *[]byte, unsent []byte) {
	for len(unsent) > 0 {
		n, err := c.socket.Write(unsent[:min(len(unsent), sendStep)])
		unsent = unsent[n:]
		c.mu.Lock()
		if err != nil {
			c.close("a write failed")
			unsent = nil
		} else {
			// Its pings may be stuck behind requests that we are not reading.
			c.touch(c.server.now())
		}
		if c.sending = len(unsent); c.sending == 0 {
			c.sendingCap = 0
			recycle(buffer)
			c.flush()
		}
		c.mu.Unlock()
	}
}

// markDirty has unlockAndFlush flush c. It needs Server.mu exclusively.
func (s *Server) markDirty(c *conn) {
	if !c.isDirty {
		c.isDirty = true
		s.dirty = append(s.dirty, c)
	}
}

// unlockAndFlush releases Server.mu, then writes to each socket once.
func (s *Server) unlockAndFlush() {
	var few [inlineFlushes]*conn
	inline := few[:copy(few[:], s.dirty)]
	for _, c := range s.dirty {
		c.isDirty = false
	}
	if len(s.dirty) > len(inline) {
		// A change with thousands of watchers must not stall the next commit.
		go flushAll(s.dirty[len(inline):])
		s.dirty = nil
	}
	clear(s.dirty)
	s.dirty = s.dirty[:0]
	s.mu.Unlock()
	flushAll(inline)
}

func flushAll(conns []*conn) {
	for _, c := range conns {
		c.mu.Lock()
		c.flush()
		c.mu.Unlock()
	}
}

// beginReply starts the answer to a call. Append the body, then call endReply.
func (c *conn) beginReply(k *call, zxid int64, code wire.Code) (start int) {
	start = c.beginFrame()
	c.out = wire.ReplyHeader{Xid: k.xid, Zxid: zxid, Err: code}.Append(c.out)
	c.last.op, c.last.zxid = k.op, zxid
	if k.xid >= 0 {
		c.last.xid = k.xid
	}
	return start
}

func (c *conn) endReply(k *call, start int, now time.Duration) {
	c.last.at, c.last.latency = now, max(now-k.arrived, 0)
	c.traffic.observe(c.last.latency)
	c.endFrame(start)
}
