package server

import (
	"os"
	"sync/atomic"
	"time"

	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

// traffic is counted on each connection, and summed only when somebody asks.
type traffic struct {
	received, sent, answered int64
	total, fastest, slowest  time.Duration // latencies
}

func (t *traffic) observe(latency time.Duration) {
	t.add(traffic{answered: 1, total: latency, fastest: latency, slowest: latency})
}

func (t *traffic) add(o traffic) {
	if o.answered > 0 && (t.answered == 0 || o.fastest < t.fastest) {
		t.fastest = o.fastest
	}
	t.slowest = max(t.slowest, o.slowest)
	t.received, t.sent, t.answered, t.total = t.received+o.received, t.sent+o.sent, t.answered+o.answered, t.total+o.total
}

func (t traffic) meanMillis() float64 {
	return float64(t.total.Microseconds()/max(t.answered, 1)) / 1000
}

type lastReply struct {
	op          wire.Op
	xid         int32
	zxid        int64
	at, latency time.Duration
}

type counts struct {
	refused, expelled, authFailed, handshakeFailed, expired atomic.Int64
	warnedIn                                                atomic.Int64 // see Server.warn
}

// figure is one line of mntr, and one metric.
type figure struct {
	name    string // stock's, where it has one, without "zk_"
	help    string
	value   float64
	counter bool
}

func gauge[N int | int64 | float64](name string, value N, help string) figure {
	return figure{name: name, help: help, value: float64(value)}
}

func counter(name string, value int64, help string) figure {
	return figure{name: name, help: help, value: float64(value), counter: true}
}

// status is a consistent look at the server.
type status struct {
	role                                 zab.Role
	mode                                 string // "" if it is not serving
	zxid, dataBytes                      int64
	nodes, ephemerals, sessions, watches int
}

func (s *Server) status() status {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	st := status{
		zxid: s.zxid(), dataBytes: s.tree.DataBytes(), nodes: s.tree.Len() + 1, // stock counts the root twice
		ephemerals: s.tree.EphemeralCount(), sessions: s.tree.SessionCount(), watches: s.watches.Len(),
	}
	st.role = s.role
	switch s.phase {
	case serving:
		st.mode = s.role.Mode.String()
	case readOnly:
		st.mode = readOnlyMode
	}
	return st
}

func (s *Server) totalTraffic() (total traffic, connections int) {
	s.connsMu.Lock()
	total = s.retired
	open := make([]*conn, 0, len(s.conns))
	for c := range s.conns {
		open = append(open, c)
	}
	s.connsMu.Unlock()
	for _, c := range open {
		c.mu.Lock()
		total.add(c.traffic)
		c.mu.Unlock()
	}
	return total, len(open)
}

// openFiles returns 0 if the number is unknown.
func openFiles() int {
	dir, err := os.Open("/proc/self/fd")
	if err != nil {
		return 0
	}
	defer dir.Close()
	// From Linux 6.2 the size is the count, which spares listing a file for each client.
	if info, err := dir.Stat(); err == nil && info.Size() > 0 {
		return int(info.Size())
	}
	names, _ := dir.Readdirnames(0)
	return len(names)
}

// figures returns the server's current figures.
func (s *Server) figures() []figure {
	st := s.status()
	t, connections := s.totalTraffic()
	flag := func(on bool) int {
		if on {
			return 1
		}
		return 0
	}
	figures := []figure{
		gauge("avg_latency", t.meanMillis(), "Mean time to answer a request, in milliseconds."),
		gauge("max_latency", t.slowest.Milliseconds(), "Longest time to answer a request, in milliseconds."),
		gauge("min_latency", t.fastest.Milliseconds(), "Shortest time to answer a request, in milliseconds."),
		counter("packets_received", t.received, "Requests received."),
		counter("packets_sent", t.sent, "Replies and events sent."),
		gauge("num_alive_connections", connections, "Open client connections."),
		gauge("outstanding_requests", s.outstanding.Load(), "Requests that wait for an answer."),
		gauge("znode_count", st.nodes, "Nodes in the tree."),
		gauge("watch_count", st.watches, "Watches on this member."),
		gauge("ephemerals_count", st.ephemerals, "Ephemeral nodes."),
		gauge("approximate_data_size", st.dataBytes, "Bytes of paths and data in the tree."),
		gauge("open_file_descriptor_count", openFiles(), "Open files and sockets."),
		gauge("max_file_descriptor_count", maxFiles(), "The limit on open files and sockets."),
		gauge("uptime", s.now().Milliseconds(), "Milliseconds since the process started."),
		gauge("global_sessions", st.sessions, "Sessions in the ensemble."),
		gauge("local_sessions", 0, "Always 0: every session is global."),
		counter("auth_failed_count", s.counts.authFailed.Load(), "Failed attempts to authenticate."),
		counter("unsuccessful_handshake", s.counts.handshakeFailed.Load(), "Connections refused for their TLS, or for lack of it."),
		counter("connection_rejected", s.counts.refused.Load(), "Connections refused by maxClientCnxns or maxCnxns."),
		counter("connection_drop_count", s.counts.expelled.Load(), "Connections closed for passing a limit."),
		counter("stale_sessions_expired", s.counts.expired.Load(), "Sessions that this member expired as leader."),
		counter("request_latency_us_total", t.total.Microseconds(), "Microseconds that answered requests waited, in all."),
		counter("requests_answered_total", t.answered, "Requests answered."),
		gauge("client_buffer_bytes", s.held.Load(), "Bytes held for clients' requests and replies."),
		gauge("serving", flag(st.role.Serving()), "1 if this member has a leader and takes writes."),
		gauge("is_leader", flag(st.role.Leading()), "1 if this member leads, or is standalone."),
		gauge("zxid_epoch", st.zxid>>32, "The epoch of the last zxid applied."),
		gauge("zxid_counter", st.zxid&(1<<32-1), "The counter of the last zxid applied."),
	}
	return append(figures, ensembleFigures(s.replica.Status())...)
}

func ensembleFigures(st zab.Status) []figure {
	if st.Mode == zab.Standalone {
		return nil
	}
	figures := []figure{gauge("quorum_size", st.Members.Voters(), "Voting members.")}
	if st.Mode != zab.Leader {
		return figures
	}
	var learners, followers, observers, lag int64
	for _, peer := range st.Peers {
		if peer.Learner {
			learners++
		}
		if peer.Synced && peer.Voter {
			followers, lag = followers+1, max(lag, peer.Lag)
		} else if peer.Synced {
			observers++
		}
	}
	return append(figures,
		gauge("learners", learners, "Members that have accepted this leader."),
		gauge("synced_followers", followers, "Voters in step with this leader."),
		gauge("synced_observers", observers, "Non-voters in step with this leader."),
		gauge("pending_syncs", st.PendingSyncs, "Syncs that wait for a quorum."),
		gauge("max_follower_lag", lag, "Transactions that the slowest voter in step has yet to acknowledge."),
	)
}
