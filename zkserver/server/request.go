package server

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
)

const (
	lengthBytes = 4
	headerBytes = 8
	// maxBatchTime is how long one connection's costly reads may keep commits waiting.
	maxBatchTime = 2 * time.Millisecond
)

// readRequests serves the connection until it ends.
func (c *conn) readRequests() {
	c.input().Receive(func(data []byte) bool {
		if len(c.partial) > 0 {
			if data = c.extendPartial(data); c.frameSize(c.partial) != len(c.partial) {
				return c.checkPartial()
			}
			_, open := c.consume(c.partial)
			if c.dropPartial(); !open {
				return false
			}
		}
		rest, open := c.consume(data)
		c.extendPartial(rest)
		return open && c.checkPartial()
	})
}

// frameSize returns the size of the frame that b starts with, length field
// included, or 0 if that is unknown or not allowed.
func (c *conn) frameSize(b []byte) int {
	n := int(wire.NewDecoder(b).Int32())
	if n < headerBytes || n > c.server.limits.frame {
		return 0
	}
	return lengthBytes + n
}

// extendPartial moves the rest of the unfinished frame from data to c.partial.
// The buffer grows with the bytes that arrive, not with the length claimed.
func (c *conn) extendPartial(data []byte) (rest []byte) {
	take := func(size int) {
		n := min(max(size-len(c.partial), 0), len(data))
		if needed := len(c.partial) + n; needed > cap(c.partial) {
			grown := append(newBuffer(min(4*needed, size)), c.partial...)
			c.dropPartial()
			c.partial = grown
		}
		c.partial, data = append(c.partial, data[:n]...), data[n:]
	}
	take(lengthBytes)
	take(c.frameSize(c.partial))
	return data
}

func (c *conn) dropPartial() {
	freeBuffer(c.partial)
	c.partial = nil
}

// checkPartial vets and counts an unfinished frame, and reports whether the connection is still open.
func (c *conn) checkPartial() bool {
	partial := c.partial
	if len(partial) == 0 && c.partialBytes == 0 {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(partial) >= lengthBytes && c.frameSize(partial) == 0 {
		c.expel(fmt.Sprintf("it sent a frame of %d bytes, and jute.maxbuffer allows %d to %d",
			wire.NewDecoder(partial).Int32(), headerBytes, c.server.limits.frame))
	}
	c.partialBytes = cap(partial)
	c.account()
	return !c.closed
}

// consume takes on the whole frames in data, waiting for room as needed.
func (c *conn) consume(data []byte) (rest []byte, open bool) {
	for {
		size := c.frameSize(data)
		if size == 0 || size > len(data) {
			return data, true
		}
		if isSASL(data) && c.stepped == nil {
			c.stepped = new(c.stepSASL(data[lengthBytes+headerBytes : size]))
		}
		data = c.takeBatch(data)
		for len(data) > 0 && !c.lastRequest && !c.hasRoom() {
			c.room.Wait()
		}
		last, closed := c.lastRequest, c.closed
		c.mu.Unlock()
		if last {
			return nil, !closed
		}
	}
}

// isSASL reports whether a whole frame is one that consume must work out before any lock is taken.
func isSASL(frame []byte) bool {
	return wire.Op(binary.BigEndian.Uint32(frame[lengthBytes+4:])) == wire.OpSASL
}

// takeBatch handles frames for as long as there is room, with one submission
// and one flush for all of them. It returns with c.mu held.
func (c *conn) takeBatch(data []byte) (rest []byte) {
	s := c.server
	now := s.now()
	s.mu.RLock()
	c.mu.Lock()
	c.touch(now)
	syncs := c.syncsAsked
	for taken := 1; !c.lastRequest && c.hasRoom(); taken++ {
		size := c.frameSize(data)
		if size == 0 || size > len(data) || isSASL(data) && c.stepped == nil {
			break
		}
		c.take(data[lengthBytes:size], now)
		data = data[size:]
		if taken%8 == 0 && s.now()-now > maxBatchTime {
			break
		}
	}
	if s.phase == serving {
		c.submit(c.batch, c.syncsAsked > syncs)
	}
	clear(c.batch)
	c.batch = c.batch[:0]
	s.mu.RUnlock()
	c.flush()
	return data
}

// submit sends writes to the leader, and after them a barrier for the syncs so far.
func (c *conn) submit(writes [][]byte, withSync bool) {
	s := c.server
	if len(writes) > 0 {
		s.replica.Submit(writes...)
	}
	if withSync {
		asked := c.syncsAsked
		s.replica.Sync(func() {
			s.mu.RLock()
			c.mu.Lock()
			defer c.mu.Unlock()
			c.syncsDone = max(c.syncsDone, asked)
			c.advance(s.now())
			s.mu.RUnlock()
			c.flush()
		})
	}
}

// take answers one request at once, or queues it.
func (c *conn) take(frame []byte, now time.Duration) {
	s := c.server
	var header wire.RequestHeader
	header.Decode(wire.NewDecoder(frame))
	k := call{xid: header.Xid, op: header.Op, arrived: now, body: frame[headerBytes:], identities: c.identities}
	c.traffic.received++

	switch k.op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL, wire.OpDelete,
		wire.OpSetData, wire.OpSetACL, wire.OpMulti, wire.OpReconfig, wire.OpCloseSession:
		c.lastRequest = k.op == wire.OpCloseSession
		if s.phase != readOnly {
			c.takeWrite(k)
			return
		}
		if k.op != wire.OpCloseSession {
			k.verdict = wire.NotReadOnly
		}
	case wire.OpSync:
		if s.phase == readOnly {
			k.verdict = wire.NotReadOnly
		} else {
			c.syncsAsked++
			k.sync = c.syncsAsked
		}
	case wire.OpAuth:
		k.verdict, k.body = c.authenticate(k.body), nil
		c.lastRequest = k.verdict != wire.OK
	case wire.OpSASL:
		k.verdict, k.body, c.stepped = c.stepped.code, wire.AppendBuffer(nil, c.stepped.token), nil
		c.lastRequest = k.verdict != wire.OK
	default:
		if !isRead(k.op) {
			k.verdict, c.lastRequest = wire.Unimplemented, true
		}
	}
	if c.queue.len() == 0 && c.ready(&k) {
		c.answer(&k, now)
		return
	}
	k.body = bytes.Clone(k.body)
	c.queue.push(k, c.expectedReply(&k))
}

func (c *conn) takeWrite(k call) {
	request := tree.Request{
		Session: c.session, Attachment: c.attachment, Cxid: k.xid, Op: k.op, Identities: k.identities, Body: k.body,
	}
	k.body, k.isWrite = request.Append(newBuffer(request.Size())), true
	c.queue.push(k, 0)
	c.batch = append(c.batch, k.body)
}

// ready reports whether a call at the front of the queue can be answered now.
func (c *conn) ready(k *call) bool {
	return !k.isWrite && k.sync <= c.syncsDone && c.server.phase != leaderless
}

// advance answers the calls that no longer wait for anything. It needs both locks.
func (c *conn) advance(now time.Duration) {
	for k := c.queue.front(); k != nil && c.ready(k); k = c.queue.front() {
		next := c.queue.pop()
		c.answer(&next, now)
	}
}
