// Package server is everything between a client's socket and the replica:
// sessions, request order, watches and the four-letter words.
//
// Each connection has a goroutine that answers reads from the local tree and
// submits writes, a socket read at a time. The replica's goroutine applies
// committed transactions, a batch at a time, and writes out the replies and
// events itself. A request therefore changes goroutine only on its way into the
// replica.
//
// Locks nest in the order Server.mu, conn.mu, then any one of the others.
package server

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"understudy/internal/zkauth"
	"understudy/zkserver/config"
	"understudy/zkserver/tree"
	"understudy/zkserver/watch"
	"understudy/zkserver/zab"
)

// Replica is what the server needs of a replica.Replica.
type Replica interface {
	Submit(requests ...[]byte) // keeps none of them
	Sync(done func())
	CheckReconfig(next config.Membership) error
	Status() zab.Status
}

// Server serves one member's clients. It is the replica's state machine.
type Server struct {
	cfg     *config.Config
	log     *zap.Logger
	limits  limits
	started time.Time
	replica Replica
	sasl    *zkauth.Server // nil without SASL
	stores  *zkauth.Stores // nil without TLS
	moved   signal         // a reconfig may have changed this member's client address

	// mu is held exclusively to change the tree or the fields below, and shared
	// to read them or to submit a client's write.
	mu       sync.RWMutex
	tree     *tree.Tree
	role     zab.Role
	epoch    uint32 // of the last leader
	members  config.Membership
	phase    phase
	term     chan struct{}   // closed and replaced at each change of phase
	lostAt   time.Duration   // when the server last stopped serving
	sessions map[int64]*conn // the connection of each local session
	joining  map[int64]*conn // connections whose createSession is in flight
	dirty    []*conn         // have output that unlockAndFlush must send

	watchMu sync.Mutex // needed only while mu is shared
	watches watch.Table[*conn]

	preparer *tree.Preparer // the replica's goroutine's alone; nil unless leading
	liveness liveness

	connsMu sync.Mutex
	conns   map[*conn]struct{}
	perHost map[netip.Addr]int
	retired traffic // of closed connections

	firstSession int64
	lastSession  atomic.Int64
	outstanding  atomic.Int64 // requests queued on all connections
	held         atomic.Int64 // bytes buffered for all connections
	overBudget   signal
	counts       counts
	workers      sync.WaitGroup
}

// New returns a server with an empty tree and no leader.
func New(cfg *config.Config, log *zap.Logger) *Server {
	s := &Server{
		cfg: cfg, log: log, limits: defaultLimits(cfg), moved: newSignal(),
		started: time.Now(), tree: tree.New(), term: make(chan struct{}),
		sessions: make(map[int64]*conn), joining: make(map[int64]*conn),
		conns: make(map[*conn]struct{}), perHost: make(map[netip.Addr]int),
		overBudget: newSignal(), liveness: liveness{earlier: newSignal(), unreported: newSignal(), urgent: newSignal()},
	}
	if s.limits.frame < cfg.MaxBuffer {
		log.Warn("jute.maxbuffer is more than zkserver can replicate; longer requests are refused", zap.Int("limit", s.limits.frame))
	}
	// Stock's layout: the server's id, 40 bits of the clock, and a counter.
	s.firstSession = s.cfg.ID<<56 | int64(uint64(s.started.UnixMilli())<<24>>8)
	s.lastSession.Store(s.firstSession)
	return s
}

// Attach gives the server its replica, before that runs.
func (s *Server) Attach(replica Replica) { s.replica = replica }

// Serve answers clients until ctx ends, then closes the listeners and every
// connection. Their sessions stay open. Either listener may be nil.
func (s *Server) Serve(ctx context.Context, plain, secure *net.TCPListener) {
	for _, job := range []func(context.Context){s.expireSessions, s.reportContacts, s.sweep, s.boundOutage, s.evict} {
		s.workers.Go(func() { job(ctx) })
	}
	var accepting sync.WaitGroup
	if secure != nil {
		accepting.Go(func() { s.accept(ctx, ctx, secure, true) })
	}
	if plain != nil { // without one, no reconfig may open a port that takes plain text
		accepting.Go(func() { s.listen(ctx, plain) })
	}
	accepting.Wait()
	for _, c := range s.connections() {
		c.abort("the server is stopping")
	}
	s.workers.Wait()
}

// Alive returns once the tree's lock has been free.
func (s *Server) Alive() { s.status() }

// now is monotonic.
func (s *Server) now() time.Duration { return time.Since(s.started) }

// zxid is the point in history that clients are told. Like stock's, it moves to
// a new epoch at once, so a client that comes from stock is never ahead of it.
func (s *Server) zxid() int64 { return max(s.tree.Zxid(), zab.Zxid(s.epoch, 0)) }

// signal wakes one goroutine. Raising it again before that changes nothing.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// forever stands for no deadline in a pause.
const forever = 1000 * time.Hour
