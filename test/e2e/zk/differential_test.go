package zk

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

const (
	players       = 3
	stepsPerRound = 150
	// longSession outlasts a test, so that no expiry takes a zxid.
	longSession = 24 * time.Hour
)

var longSessions = fmt.Sprintf("maxSessionTimeout=%d", longSession.Milliseconds())

// TestDifferential sends the same seeded requests to stock and to ours, from
// three sessions, and demands the same replies and events in the same order.
func TestDifferential(t *testing.T) {
	for name, voters := range map[string]int{"standalone": 1, "ensemble": 3} {
		t.Run(name, func(t *testing.T) {
			o := ensemble.Options{Voters: voters, Settings: []string{longSessions, "snapCount=2000"}}
			ours := start(t, o)
			o.Kind = ensemble.Stock
			reference := start(t, o)
			base, seen := seed(t), map[string]int{}
			for round := range 45 / (1 + voters/2) * *scale {
				t.Run(fmt.Sprint("round", round), func(t *testing.T) {
					play(t, rand.New(rand.NewPCG(base, uint64(round+voters<<32))), fmt.Sprint("/r", round), seen, reference, ours)
				})
			}
			t.Logf("compared: %v", seen)
			for _, outcome := range []string{
				"event 1", "event 2", "event 3", "event 4", "create OK", "create2 NodeExists", "createTTL OK", "createContainer OK",
				"create NoChildrenForEphemerals", "create InvalidACL", "delete NotEmpty", "setData BadVersion", "create QuotaExceeded",
				"getData NoAuth", "setACL OK", "multi OK", "multiRead OK", "removeWatches OK", "checkWatches NoWatcher", "setWatches2 OK",
			} {
				if seen[outcome] == 0 && !t.Failed() {
					t.Errorf("the requests never led to %q", outcome)
				}
			}
		})
	}
}

// side is one server's half of a round.
type side struct {
	*transcript
	t       *testing.T
	members []*ensemble.Member // the leader first
	conns   [players]*client.Conn
	super   *client.Conn
}

// round keeps the sides in step. The first is the reference.
type round struct {
	*generator
	t     *testing.T
	sides []*side
	log   []string
	seen  map[string]int
	quota bool
}

// play runs one round below root. With one ensemble, it only fills the tree.
func play(t *testing.T, random *rand.Rand, root string, seen map[string]int, ensembles ...*ensemble.Ensemble) {
	r := &round{generator: &generator{Rand: random, root: root}, t: t, seen: seen}
	r.plain, r.quota = r.oneIn(4), r.oneIn(4)
	for i, e := range ensembles {
		s := &side{transcript: newTranscript(players), t: t, members: append([]*ensemble.Member{e.Leader()}, e.Followers()...)}
		o := client.Options{Timeout: longSession}
		if i == 0 {
			o.OnEvent = func(_ int64, event wire.WatcherEvent) { r.learn(event) }
		}
		s.super = s.members[0].Connect(o)
		stock.Check(t, s.super.AddAuth("digest", []byte(superUser)))
		create(t, s.super, root, "")
		stock.Check(t, s.super.AddWatch(root, wire.WatchRecursive))
		for who := range s.conns {
			s.connect(who, who, client.Session{})
		}
		s.settle()
		r.sides = append(r.sides, s)
	}
	if r.quota {
		r.setQuota()
	}
	for range stepsPerRound {
		r.step()
	}
	r.compareTrees()
}

func (s *side) connect(who, member int, resume client.Session) {
	s.conns[who] = s.members[member%len(s.members)].Connect(client.Options{Timeout: longSession, Resume: resume, OnEvent: s.event(who)})
}

// settle returns once every client has heard all that has happened. One sync is
// not enough: stock's leader answers it before applying what a follower has.
func (s *side) settle() {
	stock.Eventually(s.t, stock.Patience, "the members to reach one zxid", func() error {
		conns := append(s.conns[:], s.super)
		replies := make(chan client.Reply, len(conns))
		for _, c := range conns {
			c.Go(wire.OpSync, wire.PathRequest{Path: "/"}, func(r client.Reply) { replies <- r })
		}
		zxids := map[int64]bool{}
		for range conns {
			if r := <-replies; r.Err == wire.OK {
				zxids[r.Zxid] = true
			}
		}
		if len(zxids) != 1 {
			return fmt.Errorf("they are at %v", zxids)
		}
		return nil
	})
}

// send pipelines requests and waits for their replies.
func (s *side) send(who int, conn *client.Conn, requests ...wire.MultiPart) {
	var replies sync.WaitGroup
	for _, request := range requests {
		replies.Add(1)
		record := s.reply(who, request.Op)
		conn.Go(request.Op, request.Body, func(r client.Reply) {
			record(r)
			replies.Done()
		})
	}
	replies.Wait()
}

// both does the same on each side and compares what the clients heard.
func (r *round) both(what string, ordered bool, act func(*side)) {
	r.t.Helper()
	var heard [][]string
	for _, s := range r.sides {
		act(s)
		s.settle()
		lines := s.take()
		if !ordered {
			slices.Sort(lines)
		}
		heard = append(heard, lines)
	}
	if got := heard[len(heard)-1]; !slices.Equal(heard[0], got) {
		r.t.Logf("earlier:\n%s", strings.Join(r.log[max(0, len(r.log)-12):], "\n"))
		r.t.Fatalf("%s\nstock:\n  %s\nours:\n  %s", what, strings.Join(heard[0], "\n  "), strings.Join(got, "\n  "))
	}
	r.log = append(append(r.log, what), heard[0]...)
	for _, line := range heard[0] {
		r.seen[strings.Join(strings.Fields(line)[3:5], " ")]++
	}
}

func describe(requests []wire.MultiPart) string {
	var lines []string
	for _, request := range requests {
		body := fmt.Sprintf("%#v", request.Body)
		if parts, ok := request.Body.(wire.MultiRequest); ok {
			body = "[" + describe(parts) + "]"
		}
		lines = append(lines, fmt.Sprintf("%v %s", request.Op, strings.ReplaceAll(body, "wire.", "")))
	}
	return strings.Join(lines, "\n    ")
}

func (r *round) send(who int, requests ...wire.MultiPart) {
	r.t.Helper()
	r.both(fmt.Sprintf("client %d -> %s", who, describe(requests)), true, func(s *side) { s.send(who, s.conns[who], requests...) })
}

func (r *round) sendAsSuper(requests ...wire.MultiPart) {
	r.t.Helper()
	r.both("super -> "+describe(requests), true, func(s *side) { s.send(0, s.super, requests...) })
}

func (r *round) step() {
	who := r.IntN(players)
	switch n := r.IntN(100); {
	case n < 3:
		r.send(who, wire.MultiPart{Op: wire.OpAuth, Body: wire.AuthRequest{Scheme: "digest", Auth: []byte(pick(r.generator, "ann:1", "bob:2", "ann:wrong"))}})
	case n < 5:
		r.reopen(who)
	case n < 8:
		r.move(who)
	case n < 30 && !r.quota: // stock checks quotas against what is committed, so pipelining would race
		requests := make([]wire.MultiPart, 2+r.IntN(10))
		for i := range requests {
			// Stock judges writes that are in flight behind a setACL by the old ACL or the new, as it happens.
			if requests[i] = r.request(); requests[i].Op == wire.OpSetACL {
				requests = requests[:i+1]
				break
			}
		}
		r.send(who, requests...)
	default:
		r.send(who, r.request())
	}
}

// reopen ends a session, whose ephemerals go in no set order.
func (r *round) reopen(who int) {
	r.both(fmt.Sprintf("client %d closes its session and opens another", who), false, func(s *side) {
		// Whether a closing client hears of its own ephemerals is not specified.
		session := s.conns[who].Session()
		s.conns[who].Drop()
		s.connect(who, who, session)
		stock.Check(s.t, s.conns[who].Close())
		s.connect(who, who, client.Session{})
	})
}

// move resumes a session on another member, after changes that its watches missed.
func (r *round) move(who int) {
	r.both(fmt.Sprintf("client %d drops its connection", who), true, func(s *side) { s.conns[who].Drop() })
	for range r.IntN(5) {
		r.send((who+1)%players, r.write())
	}
	member, op := r.IntN(players), pick(r.generator, wire.OpSetWatches, wire.OpSetWatches2)
	w := wire.SetWatches2Request{Data: r.paths(), Exist: r.paths(), Child: r.paths(), Persistent: r.paths(), Recursive: r.paths()}
	r.both(fmt.Sprintf("client %d resumes on member %d with %v %+v", who, member, op, w), true, func(s *side) {
		session := s.conns[who].Session()
		s.connect(who, member, session)
		// Ours spends a zxid on the move. A write brings the sides' last zxids back in step.
		set(s.t, s.conns[who], "/", "")
		w.RelativeZxid = session.LastZxid
		var body wire.Appender = w
		if op == wire.OpSetWatches {
			body = wire.SetWatchesRequest{RelativeZxid: w.RelativeZxid, Data: w.Data, Exist: w.Exist, Child: w.Child}
		}
		s.send(who, s.conns[who], wire.MultiPart{Op: op, Body: body})
	})
}

func (r *round) setQuota() {
	dir := "/zookeeper/quota" + r.root
	nodes := map[string]string{
		dir:                       "",
		dir + "/zookeeper_limits": fmt.Sprintf("count=3,bytes=-1=;byteHardLimit=%d;countHardLimit=%d", 20+r.IntN(40), 5+r.IntN(10)),
		dir + "/zookeeper_stats":  "count=0,bytes=0",
	}
	for _, path := range slices.Sorted(maps.Keys(nodes)) {
		r.sendAsSuper(client.CreatePart(path, []byte(nodes[path]), wire.OpenACL(), wire.Persistent, 0))
	}
}

// compareTrees finds a difference that no request happened to reveal.
func (r *round) compareTrees() {
	paths := append([]string{r.root}, r.known...)
	if r.quota {
		paths = append(paths, "/zookeeper/quota"+r.root+"/zookeeper_stats")
	}
	for _, path := range paths {
		r.sendAsSuper(
			wire.MultiPart{Op: wire.OpGetData, Body: wire.PathWatchRequest{Path: path}},
			wire.MultiPart{Op: wire.OpGetChildren, Body: wire.PathWatchRequest{Path: path}},
			wire.MultiPart{Op: wire.OpGetACL, Body: wire.PathRequest{Path: path}})
	}
}
