package server

import (
	"fmt"
	"io"
	"time"

	"go.uber.org/zap"

	"understudy/zkserver/wire"
)

// Where authentication is mandatory, a client is a stranger until it has done it.
// A stranger's requests are read here, one at a time, and reach neither the tree
// nor the log: its session is only promised until then.

// maxStrangerRequests is more than the three of Kerberos and a few auth requests.
const maxStrangerRequests = 16

func (c *conn) isStranger() bool {
	required := c.server.cfg.RequiredSchemes
	return len(required) > 0 && !c.identifiedBy(required...)
}

// promiseSession answers a request for a new session, and leaves making it to openSession.
func (s *Server) promiseSession(c *conn, term chan struct{}, request wire.ConnectRequest, timeout time.Duration) bool {
	s.mu.Lock()
	defer s.unlockAndFlush()
	if !s.welcomes(c, term, request) {
		return false
	}
	s.beginJoin(c, request, timeout)
	c.join.promised = true
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendConnectReply(c.join.reply)
	s.markDirty(c)
	return true
}

// awaitCredentials reports whether the client is no stranger, or ceases to be
// within its session's timeout.
func (c *conn) awaitCredentials() bool {
	if !c.isStranger() {
		return true
	}
	c.setDeadline(time.Now().Add(c.timeout))
	for range maxStrangerRequests {
		k, ok := c.readStranger()
		if !ok || !c.answerStranger(&k) {
			return false
		}
		if !c.isStranger() {
			c.setDeadline(time.Time{})
			return true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expel(fmt.Sprintf("it has not authenticated after %d requests", maxStrangerRequests))
	return false
}

// readStranger leaves unread the body of a request that will be refused.
func (c *conn) readStranger() (k call, ok bool) {
	var start [lengthBytes + headerBytes]byte
	if _, err := io.ReadFull(c.input(), start[:]); err != nil {
		return k, false
	}
	d := wire.NewDecoder(start[:])
	size := int(d.Int32()) - headerBytes
	var header wire.RequestHeader
	header.Decode(d)
	k = call{xid: header.Xid, op: header.Op, arrived: c.server.now()}
	if k.op != wire.OpAuth && k.op != wire.OpSASL || size < 0 || size > lengthBytes+maxTokenBytes {
		k.verdict = wire.SessionClosedRequireSASL
		return k, true
	}
	c.mu.Lock()
	c.partialBytes = size
	c.account()
	c.mu.Unlock()
	k.body = make([]byte, size)
	_, err := io.ReadFull(c.input(), k.body)
	return k, err == nil
}

// answerStranger reports whether the connection stays open.
func (c *conn) answerStranger(k *call) bool {
	s := c.server
	reply := saslReply{code: k.verdict}
	switch {
	case k.verdict != wire.OK:
		s.counts.authFailed.Add(1)
		s.warn("refused a client that has not authenticated", zap.Stringer("client", c.addr), zap.Strings("required", s.cfg.RequiredSchemes))
	case k.op == wire.OpSASL:
		reply = c.stepSASL(k.body)
	}
	c.mu.Lock()
	if k.verdict == wire.OK && k.op == wire.OpAuth {
		reply.code = c.authenticate(k.body)
	}
	c.traffic.received++
	c.partialBytes = 0
	open := !c.ended()
	if open {
		start := c.beginReply(k, 0, reply.code)
		if k.op == wire.OpSASL {
			c.out = wire.AppendBuffer(c.out, reply.token)
		}
		c.endReply(k, start, s.now())
		c.flush()
	}
	c.mu.Unlock()
	if open && reply.code != wire.OK {
		c.linger(int64(s.limits.frame))
	}
	return open && reply.code == wire.OK
}
