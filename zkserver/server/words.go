package server

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"understudy/internal/daemon"
	"understudy/zkserver/watch"
	"understudy/zkserver/wire"
)

// protocolVersion is the ZooKeeper release whose behaviour we follow. Clients
// read it to learn which features they may use.
const protocolVersion = "3.9.6-understudy"

const (
	readOnlyMode = "read-only"
	notServing   = "This ZooKeeper instance is not currently serving requests"
)

// word writes the answer to a four-letter word, in stock's layout: tools parse these.
type word func(s *Server, w *bytes.Buffer)

var words = map[string]word{
	"ruok": says("imok"),
	"gtmk": says("306"), // stock's default trace mask; we have no tracing
	"stmk": says("306"),
	"isro": (*Server).isro,
	"envi": (*Server).envi,
	"srvr": whenServing(func(s *Server, w *bytes.Buffer) { s.stat(w, false) }),
	"stat": whenServing(func(s *Server, w *bytes.Buffer) { s.stat(w, true) }),
	"mntr": whenServing((*Server).mntr),
	"conf": whenServing((*Server).conf),
	"cons": whenServing(func(s *Server, w *bytes.Buffer) { s.listConnections(w, true) }),
	"crst": whenServing((*Server).crst),
	"srst": whenServing((*Server).srst),
	"dirs": whenServing((*Server).dirs),
	"dump": whenServing((*Server).dump),
	"hash": whenServing((*Server).hash),
	"wchs": whenServing((*Server).wchs),
	"wchc": whenServing((*Server).wchc),
	"wchp": whenServing((*Server).wchp),
}

func says(text string) word { return func(_ *Server, w *bytes.Buffer) { w.WriteString(text) } }

func whenServing(answer word) word {
	return func(s *Server, w *bytes.Buffer) {
		if s.status().mode == "" {
			w.WriteString(notServing + "\n")
			if reason := s.replica.Status().Waiting; reason != "" {
				if len(s.cfg.RequiredSchemes) > 0 {
					reason, _, _ = strings.Cut(reason, ": ") // an error follows, which may name files or nodes
				}
				fmt.Fprintf(w, "Reason: %s\n", reason)
			}
		} else {
			answer(s, w)
		}
	}
}

// serveWord runs under the handshake's deadline.
func (c *conn) serveWord(name string) {
	var answer bytes.Buffer
	if c.server.cfg.Allows(name) {
		words[name](c.server, &answer)
	} else {
		fmt.Fprintf(&answer, "%s is not executed because it is not in the whitelist.\n", name)
	}
	out := answer.Bytes()
	if c.tls != nil {
		out, _ = c.tls.Seal(nil, out, true) // the client sees a failure as a cut answer
	}
	c.mu.Lock()
	c.traffic.received++
	c.traffic.sent++
	c.sendingCap = cap(out)
	c.account()
	c.mu.Unlock()
	if _, err := c.socket.Write(out); err == nil {
		c.linger(maxConnectBytes) // echo sends a newline too
	}
}

// version has the date format that go-zookeeper's parser needs.
func version() string {
	built := time.Unix(0, 0)
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if at, err := time.Parse(time.RFC3339, setting.Value); err == nil && setting.Key == "vcs.time" {
				built = at
			}
		}
	}
	return protocolVersion + ", built on " + built.UTC().Format("01/02/2006 15:04 UTC")
}

func (s *Server) isro(w *bytes.Buffer) {
	switch s.status().mode {
	case "":
		w.WriteString("null")
	case readOnlyMode:
		w.WriteString("ro")
	default:
		w.WriteString("rw")
	}
}

func (s *Server) envi(w *bytes.Buffer) {
	host, _ := os.Hostname()
	fmt.Fprintf(w, "Environment:\nzookeeper.version=%s\nunderstudy.version=%s\nhost.name=%s\ngo.version=%s\nos.name=%s\nos.arch=%s\n",
		version(), daemon.Version, host, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (s *Server) stat(w *bytes.Buffer, withClients bool) {
	st := s.status()
	fmt.Fprintf(w, "Zookeeper version: %s\n", version())
	if st.mode == readOnlyMode {
		w.WriteString("READ-ONLY mode; serving only read-only clients\n")
	}
	if withClients {
		w.WriteString("Clients:\n")
		s.listConnections(w, false)
	}
	t, connections := s.totalTraffic()
	fmt.Fprintf(w, "Latency min/avg/max: %d/%.4f/%d\nReceived: %d\nSent: %d\nConnections: %d\nOutstanding: %d\nZxid: %s\nMode: %s\nNode count: %d\n",
		t.fastest.Milliseconds(), t.meanMillis(), t.slowest.Milliseconds(), t.received, t.sent,
		connections, s.outstanding.Load(), hex(st.zxid), cmp.Or(st.mode, "looking"), st.nodes)
}

func (s *Server) mntr(w *bytes.Buffer) {
	mode := s.status().mode
	fmt.Fprintf(w, "zk_version\t%s\nzk_server_state\t%s\n", version(), mode)
	states := map[string]string{"leader": "leading", "follower": "following", "observer": "observing"}
	if state := states[mode]; state != "" {
		fmt.Fprintf(w, "zk_peer_state\t%s - broadcast\n", state)
	}
	for _, f := range s.figures() {
		fmt.Fprintf(w, "zk_%s\t%s\n", f.name, strconv.FormatFloat(f.value, 'f', -1, 64))
	}
}

func (s *Server) conf(w *bytes.Buffer) {
	cfg := s.cfg
	port := func(addr string) string {
		_, port, _ := net.SplitHostPort(addr)
		return cmp.Or(port, "-1")
	}
	data, logs := versionDir(cfg.DataDir), versionDir(cfg.DataLogDir)
	fmt.Fprintf(w, "clientPort=%s\nsecureClientPort=%s\ndataDir=%s\ndataDirSize=%d\ndataLogDir=%s\ndataLogSize=%d\n",
		port(cfg.ClientAddr), port(cfg.SecureAddr), data, dirBytes(data), logs, dirBytes(logs))
	fmt.Fprintf(w, "tickTime=%d\nmaxClientCnxns=%d\nminSessionTimeout=%d\nmaxSessionTimeout=%d\nclientPortListenBacklog=-1\nserverId=%d\n",
		cfg.TickTime.Milliseconds(), cfg.MaxClientCnxns, cfg.MinSessionTimeout.Milliseconds(), cfg.MaxSessionTimeout.Milliseconds(), cfg.ID)
	if cfg.Standalone() {
		return
	}
	s.mu.RLock()
	members := s.members
	s.mu.RUnlock()
	self, _ := members.Find(cfg.ID)
	peerType := 0
	if self.Observer {
		peerType = 1
	}
	fmt.Fprintf(w, "initLimit=%d\nsyncLimit=%d\nelectionAlg=3\nelectionPort=%d\nquorumPort=%d\npeerType=%d\nmembership: \n%s",
		cfg.InitLimit, cfg.SyncLimit, self.ElectionPort, self.QuorumPort, peerType, members)
}

func (s *Server) dirs(w *bytes.Buffer) {
	fmt.Fprintf(w, "datadir_size: %d\nlogdir_size: %d\n", dirBytes(versionDir(s.cfg.DataDir)), dirBytes(versionDir(s.cfg.DataLogDir)))
}

func versionDir(dir string) string { return filepath.Join(dir, "version-2") }

// dirBytes counts what it can: a purge may remove files meanwhile.
func dirBytes(dir string) (total int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}

// opLabels are stock's names for a connection's last operation.
var opLabels = map[wire.Op]string{
	wire.OpPing: "PING", wire.OpCreateSession: "SESS", wire.OpCloseSession: "CLOS", wire.OpSync: "SYNC",
	wire.OpCreate: "CREA", wire.OpCreate2: "CREA", wire.OpCreateContainer: "CREA", wire.OpCreateTTL: "CREA",
	wire.OpDelete: "DELE", wire.OpSetData: "SETD", wire.OpSetACL: "SETA", wire.OpReconfig: "RECO",
	wire.OpMulti: "MULT", wire.OpMultiRead: "MLTR", wire.OpExists: "EXIS", wire.OpGetData: "GETD", wire.OpGetACL: "GETA",
	wire.OpGetChildren: "GETC", wire.OpGetChildren2: "GETC", wire.OpGetAllChildrenNumber: "GETACN", wire.OpGetEphemerals: "GETE",
	wire.OpSetWatches: "SETW", wire.OpSetWatches2: "STW2", wire.OpAddWatch: "ADDW",
	wire.OpCheckWatches: "CHKW", wire.OpRemoveWatches: "REMW", wire.OpWhoAmI: "HOMI",
}

func (s *Server) listConnections(w *bytes.Buffer, detailed bool) {
	conns := s.connections()
	slices.SortFunc(conns, func(a, b *conn) int { return a.established.Compare(b.established) })
	for _, c := range conns {
		s.mu.RLock() // for one at a time, so that a long list holds up no commit
		c.mu.Lock()
		t, last, queued, bound := c.traffic, c.last, c.queue.len(), s.sessions[c.session] == c
		c.mu.Unlock()
		s.mu.RUnlock()
		fmt.Fprintf(w, " /%s[1](queued=%d,recved=%d,sent=%d", c.addr, queued, t.received, t.sent)
		if detailed && bound {
			fmt.Fprintf(w, ",sid=%s,lop=%s,est=%d,to=%d,lcxid=%#x,lzxid=%s,lresp=%d,llat=%d,minlat=%d,avglat=%d,maxlat=%d",
				hex(c.session), cmp.Or(opLabels[last.op], "NA"), c.established.UnixMilli(), c.timeout.Milliseconds(),
				last.xid, hex(max(last.zxid, 0)), s.started.Add(last.at).UnixMilli(), last.latency.Milliseconds(),
				t.fastest.Milliseconds(), int64(t.meanMillis()), t.slowest.Milliseconds())
		}
		w.WriteString(")\n")
	}
	w.WriteString("\n")
}

// resetTraffic moves the connections' counts into the server's.
func (s *Server) resetTraffic() {
	for _, c := range s.connections() {
		c.mu.Lock()
		s.connsMu.Lock()
		if _, open := s.conns[c]; open {
			s.retired.add(c.traffic)
		}
		s.connsMu.Unlock()
		c.traffic = traffic{}
		c.mu.Unlock()
	}
}

func (s *Server) crst(w *bytes.Buffer) {
	s.resetTraffic()
	w.WriteString("Connection stats reset.\n")
}

func (s *Server) srst(w *bytes.Buffer) {
	s.resetTraffic()
	s.connsMu.Lock()
	s.retired = traffic{}
	s.connsMu.Unlock()
	w.WriteString("Server stats reset.\n")
}

func (s *Server) dump(w *bytes.Buffer) {
	s.mu.RLock()
	sessions, owners, conns := maps.Collect(s.tree.Sessions()), s.tree.EphemeralOwners(), maps.Clone(s.sessions)
	s.mu.RUnlock()
	fmt.Fprintf(w, "SessionTracker dump:\nGlobal Sessions(%d):\n", len(sessions))
	for _, id := range slices.Sorted(maps.Keys(sessions)) {
		fmt.Fprintf(w, "%s\t%dms\n", hex(id), sessions[id].TimeoutMillis)
	}
	fmt.Fprintf(w, "ephemeral nodes dump:\nSessions with Ephemerals (%d):\n", len(owners))
	for _, owner := range owners {
		fmt.Fprintf(w, "%s:\n", hex(owner))
		s.mu.RLock()
		paths := s.tree.Ephemerals(owner)
		s.mu.RUnlock()
		for _, path := range paths {
			fmt.Fprintf(w, "\t%s\n", path)
		}
	}
	fmt.Fprintf(w, "Connections dump:\nConnections (%d):\n", len(conns))
	for _, id := range slices.Sorted(maps.Keys(conns)) {
		fmt.Fprintf(w, "\tip: /%s sessionId: %s\n", conns[id].addr, hex(id))
	}
}

func (s *Server) hash(w *bytes.Buffer) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	fmt.Fprintf(w, "%x: %d\n", s.tree.Zxid(), s.tree.Digest())
}

// eachWatch visits every pair of a watched path and a session that watches it.
// As in stock, watches of children alone are left out.
func (s *Server) eachWatch(visit func(path, session string)) {
	type pair struct {
		path    string
		session int64
	}
	s.mu.RLock()
	s.watchMu.Lock()
	pairs := make([]pair, 0, s.watches.Len())
	for path, watcher := range s.watches.Paths(watch.Any &^ watch.Children) {
		pairs = append(pairs, pair{path, watcher.Owner.session})
	}
	s.watchMu.Unlock()
	s.mu.RUnlock()
	for _, p := range pairs {
		if !wire.ValidPath(p.path) {
			p.path = strconv.Quote(p.path) // anything can be watched, line breaks included
		}
		visit(p.path, hex(p.session))
	}
}

func (s *Server) wchs(w *bytes.Buffer) {
	paths, sessions, total := map[string]bool{}, map[string]bool{}, 0
	s.eachWatch(func(path, session string) {
		paths[path], sessions[session] = true, true
		total++
	})
	fmt.Fprintf(w, "%d connections watching %d paths\nTotal watches:%d\n", len(sessions), len(paths), total)
}

func (s *Server) wchc(w *bytes.Buffer) {
	groups := map[string][]string{}
	s.eachWatch(func(path, session string) { groups[session] = append(groups[session], path) })
	writeGroups(w, groups)
}

func (s *Server) wchp(w *bytes.Buffer) {
	groups := map[string][]string{}
	s.eachWatch(func(path, session string) { groups[path] = append(groups[path], session) })
	writeGroups(w, groups)
}

func writeGroups(w *bytes.Buffer, groups map[string][]string) {
	for _, title := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintln(w, title)
		slices.Sort(groups[title])
		for _, item := range groups[title] {
			fmt.Fprintf(w, "\t%s\n", item)
		}
	}
	w.WriteString("\n")
}
