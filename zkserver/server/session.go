package server

import (
	"context"
	"crypto/rand"
	"io"
	mathrand "math/rand/v2"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
)

// maxConnectBytes bounds the first frame, which takes 45 bytes in every known client.
const maxConnectBytes = 1024

// join is a handshake that waits for its createSession to commit.
type join struct {
	cxid     int32 // tells our createSession from another member's for the same session
	request  []byte
	reply    wire.ConnectReply
	promised bool // the reply has been sent
	done     chan struct{}
}

// handshake reads the first frame, and reports whether the connection now has a session.
func (c *conn) handshake(ctx context.Context) bool {
	first, ok := c.greet(ctx)
	if !ok {
		return false
	}
	if word := string(first[:]); words[word] != nil {
		c.serveWord(word)
		return false
	}
	size := wire.NewDecoder(first[:]).Int32()
	if size < 0 || size > maxConnectBytes {
		c.server.warn("closed a connection that does not speak ZooKeeper's protocol", zap.Stringer("client", c.addr))
		return false
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.input(), body); err != nil {
		return false
	}
	var request wire.ConnectRequest
	d := wire.NewDecoder(body)
	if request.Decode(d); d.Err() != nil {
		return false
	}
	c.mu.Lock()
	c.traffic.received++
	c.mu.Unlock()
	c.setDeadline(time.Time{})

	s := c.server
	timeout := min(max(millis(request.TimeoutMillis), s.cfg.MinSessionTimeout), s.cfg.MaxSessionTimeout)
	// whenReady runs step once this member has a leader and is not behind the client.
	whenReady := func(step func(ctx context.Context, term chan struct{}) bool) bool {
		term := s.awaitService(ctx, timeout)
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return term != nil && s.catchUp(ctx, term, request) && step(ctx, term)
	}
	promise := func(_ context.Context, term chan struct{}) bool { return s.promiseSession(c, term, request, timeout) }
	open := func(ctx context.Context, term chan struct{}) bool {
		return s.openSession(c, term, request, timeout) && c.awaitJoin(ctx)
	}
	if request.SessionID == 0 && c.isStranger() {
		return whenReady(promise) && c.awaitCredentials() && whenReady(open)
	}
	return whenReady(open) && c.awaitCredentials()
}

// awaitService waits out an election that has only just begun, which is sooner
// than a client that we turn away would be back. It returns nil if it gives up.
func (s *Server) awaitService(ctx context.Context, timeout time.Duration) (term chan struct{}) {
	for {
		s.mu.RLock()
		phase, term, left := s.phase, s.term, s.lostAt+hold(timeout)/2-s.now()
		s.mu.RUnlock()
		if phase != leaderless {
			return term
		}
		if left <= 0 || !pause.Unless(ctx, left, term) {
			return nil
		}
	}
}

// catchUp syncs with the leader if the client knows of something that we do
// not. Only after that may a missing session be called expired.
func (s *Server) catchUp(ctx context.Context, term chan struct{}, request wire.ConnectRequest) bool {
	synced := make(chan struct{})
	s.mu.RLock()
	_, known := s.tree.Session(request.SessionID)
	behind := s.phase != readOnly && (request.LastZxidSeen > s.zxid() || request.SessionID != 0 && !known)
	if behind && s.phase == serving {
		s.replica.Sync(func() { close(synced) })
	}
	s.mu.RUnlock()
	if !behind {
		return true
	}
	select {
	case <-synced:
		return true
	case <-term:
	case <-ctx.Done():
	}
	return false
}

// openSession answers the request or submits it. It returns false to close the
// connection with no reply, which sends the client to another member.
func (s *Server) openSession(c *conn, term chan struct{}, request wire.ConnectRequest, timeout time.Duration) bool {
	s.mu.Lock()
	defer s.unlockAndFlush()
	if !s.welcomes(c, term, request) {
		return false
	}
	if c.join == nil {
		s.beginJoin(c, request, timeout)
	} else if c.join.reply.ReadOnly != (s.phase == readOnly) {
		return false // the promise was of another kind of session
	}
	j, resume := c.join, request.SessionID != 0
	if session, known := s.tree.Session(request.SessionID); resume && (!known || !session.Accepts(request.Password)) {
		ours := request.SessionID > s.firstSession && request.SessionID <= s.lastSession.Load()
		if !known && !ours && s.phase == readOnly {
			return false // the majority may know it
		}
		s.answerJoin(c, false)
		return true
	}

	c.session = j.reply.SessionID
	if s.phase == readOnly {
		// Such a session is this connection's alone, and only its silence ends it.
		s.bind(c)
		return true
	}
	if earlier := s.joining[c.session]; earlier != nil {
		s.abandonJoin(earlier, "its session has moved")
	}
	s.joining[c.session] = c
	body := tree.SessionRequest{TimeoutMillis: j.reply.TimeoutMillis, Resume: resume, Verifier: tree.NewVerifier(j.reply.Password)}
	j.request = tree.Request{Session: c.session, Cxid: j.cxid, Op: wire.OpCreateSession, Body: body.Append(nil)}.Append(nil)
	s.replica.Submit(j.request)
	return true
}

func (c *conn) awaitJoin(ctx context.Context) bool {
	select {
	case <-c.join.done:
		return true
	case <-ctx.Done():
		return false
	}
}

// The methods below need Server.mu exclusively.

// welcomes reports whether this member may give the client a session now.
func (s *Server) welcomes(c *conn, term chan struct{}, request wire.ConnectRequest) bool {
	if s.term != term || s.phase == readOnly && !request.ReadOnly || !s.takesClients() {
		return false
	}
	if request.LastZxidSeen > s.zxid() {
		s.warn("refused a client that has seen a later zxid than this server has", zap.Stringer("client", c.addr),
			zap.String("client_zxid", hex(request.LastZxidSeen)), zap.String("server_zxid", hex(s.zxid())))
		return false
	}
	return true
}

// beginJoin makes the reply that grants the request.
func (s *Server) beginJoin(c *conn, request wire.ConnectRequest, timeout time.Duration) {
	j := &join{cxid: mathrand.Int32(), done: make(chan struct{}), reply: wire.ConnectReply{
		TimeoutMillis: int32(timeout.Milliseconds()), SessionID: request.SessionID, Password: request.Password,
		HasReadOnly: request.HasReadOnly, ReadOnly: s.phase == readOnly,
	}}
	c.join, c.timeout = j, timeout
	if request.SessionID == 0 {
		j.reply.SessionID, j.reply.Password = s.lastSession.Add(1), make([]byte, wire.PasswordSize)
		_, _ = rand.Read(j.reply.Password) // it never fails
	}
}

// sendConnectReply needs c.mu as well.
func (c *conn) sendConnectReply(reply wire.ConnectReply) {
	if !c.closed {
		start := c.beginFrame()
		c.out = reply.Append(c.out)
		c.endFrame(start)
		c.last.op = wire.OpCreateSession
	}
}

// answerJoin sends the connect reply: the session, or that it has expired.
func (s *Server) answerJoin(c *conn, granted bool) {
	reply := c.join.reply
	if !granted {
		reply = wire.ConnectReply{Password: make([]byte, wire.PasswordSize), HasReadOnly: reply.HasReadOnly}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.join.promised {
		c.sendConnectReply(reply)
	}
	if granted {
		c.touch(s.now())
	} else {
		c.finish()
	}
	s.markDirty(c)
	close(c.join.done)
}

func (s *Server) abandonJoin(c *conn, reason string) {
	delete(s.joining, c.session)
	c.abort(reason)
	close(c.join.done)
}

// bind makes c its session's connection on this member.
func (s *Server) bind(c *conn) {
	s.unbind(c.session)
	s.sessions[c.session] = c
	s.answerJoin(c, true)
	s.log.Debug("session connected", sessionField(c.session), zap.Stringer("client", c.addr), zap.Duration("timeout", c.timeout))
}

// unbind closes a session's connection, after the replies that it has earned.
func (s *Server) unbind(session int64) {
	if c := s.sessions[session]; c != nil {
		delete(s.sessions, session)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.finish()
		s.markDirty(c)
	}
}

// sessionAttached follows a createSession, which may be another member's.
func (s *Server) sessionAttached(h tree.Header) {
	s.unbind(h.Session)
	if c := s.joining[h.Session]; c != nil && c.join.cxid == h.Cxid {
		delete(s.joining, h.Session)
		c.attachment = h.Zxid
		s.bind(c)
	}
}

func (s *Server) sessionClosed(session int64) {
	s.unbind(session)
	if c := s.joining[session]; c != nil {
		delete(s.joining, session)
		s.answerJoin(c, false)
	}
}
