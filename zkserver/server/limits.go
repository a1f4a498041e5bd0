package server

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"understudy/internal/pause"
	"understudy/zkserver/config"
	"understudy/zkserver/zab"
)

// limits bound what clients can make a server hold.
type limits struct {
	// frame is jute.maxbuffer, held to what the log and the peers can carry.
	frame int
	// window is how many bytes of requests and expected replies a connection may
	// have in the server before we stop reading from it.
	window int
	// reply bounds a multiRead's answer, the only one that can outgrow the tree.
	reply int
	// events is how many bytes of them may gather behind a socket that is full.
	// Unlike requests they cannot wait for the client, so more close the connection.
	events int
	// backlog is how much unsent output of any kind closes a connection. It leaves
	// room for the events of one huge transaction.
	backlog int
	// budget bounds the buffers of all connections together.
	budget int64

	watchBytes    int // of all connections together
	identityBytes int // for each connection
	connections   int

	handshake time.Duration // to send the first frame
	farewell  time.Duration // to read the last reply
}

// reservedFiles are descriptors that clients cannot take from the disk and the peers.
const reservedFiles = 128

func defaultLimits(cfg *config.Config) limits {
	frame := min(cfg.MaxBuffer, zab.MaxTxnSize/4)
	l := limits{
		frame: frame, window: 2 << 20, events: max(4<<20, 2*frame), reply: max(16<<20, 2*frame), watchBytes: 512 << 20, identityBytes: 16 << 10,
		handshake: 10 * time.Second, farewell: 5 * time.Second,
		connections: cmp.Or(cfg.MaxCnxns, math.MaxInt),
	}
	l.backlog = 4 * l.reply
	l.budget = 4 * int64(l.backlog)
	if files := maxFiles(); files > 2*reservedFiles {
		l.connections = min(l.connections, files-reservedFiles)
	}
	return l
}

// maxFiles returns 0 if the limit is unknown.
func maxFiles() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// hasRoom reports whether c may take on another request. It needs c.mu. A
// connection with nothing in the server always may, so none can starve another.
func (c *conn) hasRoom() bool {
	s := c.server
	load := c.queue.bytes + c.backlog()
	return load == 0 || load < s.limits.window && s.held.Load() < s.limits.budget/4 &&
		(c.queue.len() == 0 || s.outstanding.Load()+int64(c.queue.len()-c.counted.requests) < int64(s.cfg.GlobalOutstandingLimit))
}

// account brings the server's totals up to date with c. It needs c.mu.
func (c *conn) account() {
	s := c.server
	var now usage
	if !c.closed {
		now = usage{requests: c.queue.len(), bytes: c.partialBytes + c.queue.bytes + cap(c.out) + c.sendingCap}
	}
	if now.requests != c.counted.requests {
		s.outstanding.Add(int64(now.requests - c.counted.requests))
	}
	if c.counted.bytes == 0 && now.bytes > 0 {
		c.holdingSince = s.now()
	}
	if now.bytes != c.counted.bytes && s.held.Add(int64(now.bytes-c.counted.bytes)) > s.limits.budget {
		s.overBudget.raise()
	}
	c.counted = now
}

type usage struct{ requests, bytes int }

// evict closes connections whenever clients together pass a limit.
func (s *Server) evict(ctx context.Context) {
	for pause.Unless(ctx, forever, s.overBudget) {
		s.evictWatchers()
		if s.held.Load() > s.limits.budget {
			s.evictStalled()
		}
	}
}

// evictWatchers closes first the connections whose watches take most.
func (s *Server) evictWatchers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watches.Bytes() <= s.limits.watchBytes {
		return
	}
	conns := s.connections()
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(b.watcher.Bytes(), a.watcher.Bytes()) })
	for _, c := range conns {
		if s.watches.Bytes() <= s.limits.watchBytes {
			return
		}
		c.mu.Lock()
		c.expel("watches fill the server's budget for them, and this one's take most")
		c.mu.Unlock()
		s.watches.Drop(&c.watcher)
	}
}

// evictStalled closes first the connections that have held their buffers
// longest without sending a whole request or reading a reply.
func (s *Server) evictStalled() {
	type holder struct {
		conn  *conn
		since time.Duration
	}
	var holders []holder
	for _, c := range s.connections() {
		c.mu.Lock()
		if c.counted.bytes > 0 {
			holders = append(holders, holder{c, max(c.contact, c.holdingSince)})
		}
		c.mu.Unlock()
	}
	slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(a.since, b.since) })
	for _, h := range holders {
		if s.held.Load() <= s.limits.budget*3/4 {
			return
		}
		h.conn.mu.Lock()
		h.conn.expel("clients' buffers fill the server's budget, and this one has stalled longest")
		h.conn.mu.Unlock()
	}
}
