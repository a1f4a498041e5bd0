package server

import (
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"understudy/internal/daemon/web"
	"understudy/zkserver/config"
	"understudy/zkserver/wire"
)

func TestWords(t *testing.T) {
	b := start(t)
	r := b.raw(time.Minute)
	r.write(create(1, "/e", wire.Ephemeral), get(2, "/e", true))
	r.expect(1, wire.OK)
	r.expect(2, wire.OK)
	session := hex(r.hello.SessionID)
	want := map[string]string{
		"ruok": `^imok$`, "isro": `^rw$`, "gtmk": `^\d+$`, "stmk": `^\d+$`, "envi": `\nzookeeper.version=3\.9\.`,
		"srvr": `\nZxid: 0x100000002\nMode: leader\nNode count: 6\n$`, "stat": `UTC\nClients:\n /127.0.0.1:`,
		"mntr": `(?s)\nzk_server_state\tleader\n.*\nzk_watch_count\t1\nzk_ephemerals_count\t1\n`,
		"conf": `\nmaxClientCnxns=60\n`, "cons": `sid=` + session, "crst": `reset`, "srst": `reset`,
		"dirs": `^datadir_size: 0\n`, "dump": session + `:\n\t/e\n`, "hash": `^100000002: \d+\n$`,
		"wchs": `^1 connections watching 1 paths\nTotal watches:1\n$`, "wchc": `^` + session + `\n\t/e\n`, "wchp": `^/e\n\t` + session,
	}
	for word := range words {
		if got := b.word(word); want[word] == "" || !regexp.MustCompile(want[word]).MatchString(got) {
			t.Errorf("%s says %q, want %q", word, got, want[word])
		}
	}

	stats, ok := zk.FLWSrvr([]string{b.addr}, patience)
	if !ok || stats[0].Mode != zk.ModeLeader || stats[0].NodeCount != 6 {
		t.Errorf("go-zookeeper reads srvr as %+v", stats[0])
	}
	clients, _ := zk.FLWCons([]string{b.addr}, patience) // never ok: it cannot parse its own line, from stock either
	if len(clients[0].Clients) != 1 || clients[0].Clients[0].SessionID != r.hello.SessionID {
		t.Errorf("go-zookeeper reads cons as %+v", clients[0])
	}
}

func TestOnlySrvrIsAllowedByDefault(t *testing.T) {
	b := start(t, func(s *Server) { s.cfg.Whitelist = []string{"srvr"} })
	for word := range words {
		if refused := b.word(word) == word+" is not executed because it is not in the whitelist.\n"; refused != (word != "srvr") {
			t.Errorf("%s was refused: %v", word, refused)
		}
	}
}

func TestHTTP(t *testing.T) {
	b := start(t)
	page := httptest.NewRecorder()
	web.Metrics(b).ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	if got := page.Body.String(); !strings.Contains(got, "\nznode_count 5\n") || !strings.Contains(got, "\nserving 1\n") {
		t.Errorf("/metrics says %s", got)
	}
	expect := func(command, want string) {
		t.Helper()
		page := httptest.NewRecorder()
		if b.ServeCommand(page, command); !strings.Contains(page.Body.String(), want) {
			t.Errorf("%s says %s", command, page.Body)
		}
	}
	expect("mntr", `"znode_count":5`)
	expect("stat", `"server_state":"leader"`)
	expect("snapshot", "Unknown command")
	b.depose()
	expect("ruok", `"error":null`)
	expect("leader", notServing)
}

func TestReconfigRequests(t *testing.T) {
	members, err := config.ParseMembership("server.1=a:1:2;3\nserver.2=b:1:2;3\nversion=10")
	must(t, err)
	b := start(t, func(s *Server) { s.cfg.Members, s.members, s.cfg.ReconfigEnabled = members, members, true })
	const one, three = "server.1=a:1:2:participant;0.0.0.0:3\n", "server.3=c:1:2:participant;0.0.0.0:3\n"
	for request, want := range map[wire.ReconfigRequest]string{
		{Joining: " server.3=c:1:2;3", Leaving: "2, 9", ConfigID: 0x10}: one + three + "version=20",
		{NewMembers: "server.3=c:1:2;3,server.1=a:1:2;3", ConfigID: -1}: one + three + "version=20",
		{Leaving: "2", ConfigID: 0x11}:                                  "BadVersion",
		{Leaving: "2", ConfigID: -1}:                                    "BadArguments",
		{Leaving: "two", ConfigID: -1}:                                  "BadArguments",
		{Joining: "server.3=c:1:2", ConfigID: -1}:                       "BadArguments",
		{Joining: "server.3=a:1:5;3", ConfigID: -1}:                     "BadArguments",
	} {
		text, code := b.reconfig(request, 0x20)
		if string(text) != want && code.Error() != want {
			t.Errorf("%+v gave %q, %v; want %q", request, text, code, want)
		}
	}
}
