package journal

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/zap"

	"understudy/internal/ipc"
	pb "understudy/internal/qjournalpb"
	"understudy/journal/internal/optest"
	"understudy/journal/peer"
	"understudy/journal/store"
	"understudy/test/stock"
)

func asIs(*Config) {}

func TestRecoveryDownloadsFromTheChosenNode(t *testing.T) {
	members := newQuorum(t, 2, asIs)
	ahead, behind := members[0], members[1]
	ahead.begin(1, 3000)
	behind.begin(1, 2)
	behind.stop()
	behind.start()
	for _, m := range members {
		equal(t, call(m, pb.GetJournalState, m.ref()).GetFromUrl(), m.url(""))
		equal(t, m.takeOver(2).GetLastSegmentTxid(), 1)
	}
	prepared := call(ahead, pb.PrepareRecovery, &pb.PrepareRecoveryRequest{Info: ahead.info(), SegmentTxid: new(uint64(1))})
	equal(t, prepared.GetSegment().GetEndTxid(), 3000)
	equal(t, prepared.AcceptedInEpoch, nil)

	accept := func(url string) error {
		_, err := pb.AcceptRecovery.Call(t.Context(), behind.client, &pb.AcceptRecoveryRequest{Info: behind.info(), Segment: prepared.Segment, FromUrl: &url})
		return err
	}
	contains(t, fmt.Sprint(accept(ahead.url("/jmx"))), "not an HTTP URL for /getJournal")
	contains(t, fmt.Sprint(accept(ahead.url("/getJournal?jid=j&segmentTxId=9"))), "404")
	stock.Check(t, accept(ahead.url("/getJournal?jid=j&segmentTxId=1")))
	behind.finalize(1, 3000)
	data, _ := os.ReadFile(behind.file(1, 3000))
	equal(t, string(data) == string(optest.Segment(1, 3000)), true)
}

func TestAdministrationOverRPC(t *testing.T) {
	members := newQuorum(t, 1, asIs)
	m, newer := members[0], testIdentity
	newer.Layout, newer.CTime = -68, 200
	canRollBack := func() bool {
		info := peer.IdentityToWire(newer)
		return call(m, pb.CanRollBack, &pb.CanRollBackRequest{Jid: m.jid, Storage: info, PreviousStorage: info, TargetLayout: &testIdentity.Layout}).GetCanRollBack()
	}
	upgrade := func() {
		call(m, pb.DoPreUpgrade, &pb.DoPreUpgradeRequest{Jid: m.jid})
		call(m, pb.DoUpgrade, &pb.DoUpgradeRequest{Jid: m.jid, Storage: peer.IdentityToWire(newer)})
		equal(t, peer.IdentityFromWire(call(m, pb.GetStorageInfo, m.ref())), newer)
		equal(t, canRollBack(), true)
	}
	write(members, 1, 3)
	upgrade()
	call(m, pb.DoRollback, m.ref())
	equal(t, call(m, pb.GetJournalCTime, m.ref()).GetCtime(), 100)
	upgrade()
	call(m, pb.DoFinalize, m.ref())
	equal(t, canRollBack(), false)

	write(members, 4, 6)
	write(members, 7, 9)
	call(m, pb.PurgeLogs, &pb.PurgeLogsRequest{Info: m.info(), MinTxidToKeep: new(uint64(4))})
	call(m, pb.DiscardSegments, &pb.DiscardSegmentsRequest{Jid: m.jid, StartTxid: new(uint64(7))})
	equal(t, m.listed(), "4-6")
}

func TestSeveralJournals(t *testing.T) {
	federated := t.TempDir()
	m := newQuorum(t, 1, func(c *Config) {
		c.NameserviceDirs = map[string]string{"ns2": federated}
		c.Quorums = append(c.Quorums, Quorum{JournalID: "second", Nameservice: "ns2"})
	})[0]
	m.begin(1, 3)
	second := *m
	second.jid = &pb.JournalId{Identifier: new("second")}
	equal(t, call(m, pb.IsFormatted, second.ref()).GetFormatted(), false)
	second.format()
	second.begin(1, 9)
	equal(t, m.listed()+", "+second.listed(), "1-3 (in progress), 1-9 (in progress)")
	info, err := os.Stat(filepath.Join(federated, "second", "current"))
	stock.Check(t, err)
	equal(t, info.Mode().Perm(), 0o700)

	for id, class := range map[string]string{"unknown": store.ClassNotFormatted, "../j": store.ClassIllegalArgument, "": store.ClassIllegalArgument} {
		_, err := pb.GetJournalState.Call(t.Context(), m.client, &pb.JournalRef{Jid: &pb.JournalId{Identifier: &id}})
		equal(t, ipc.IsClass(err, class), true)
	}
	entries, _ := os.ReadDir(m.config.EditsDir)
	equal(t, len(entries), 1)
}

func TestASecondNodeIsKeptOut(t *testing.T) {
	config := newQuorum(t, 1, asIs)[0].config
	_, err := Listen(t.Context(), config, zap.NewNop())
	contains(t, fmt.Sprint(err), "dfs.journalnode.rpc-address")
	config.RPC.Port, config.HTTP.Port = 0, 0
	node, err := Listen(t.Context(), config, zap.NewNop())
	stock.Check(t, err)
	contains(t, fmt.Sprint(node.Serve(t.Context())), "in_use.lock", fmt.Sprint(os.Getpid(), "@"))
}

func TestGetJournal(t *testing.T) {
	members := newQuorum(t, 1, asIs)
	m := members[0]
	write(members, 1, 3)
	m.begin(4, 2000)
	response, body := m.get("/getJournal?jid=j&segmentTxId=4&storageInfo=-1%3A7%3A0%3ACID%3Atest&inProgressOk=true")
	equal(t, body == string(optest.Segment(4, 2000)), true)
	equal(t, response.ContentLength, int64(len(body)))
	equal(t, response.Header.Get("X-Image-Edits-Name"), "edits_inprogress_0000000000000000004")
	for query, status := range map[string]int{
		"jid=j&segmentTxId=1&inProgressOk=false":            http.StatusOK,
		"jid=j&segmentTxId=4&inProgressOk=FALSE":            http.StatusNotFound,
		"jid=j&segmentTxId=2":                               http.StatusNotFound,
		"jid=other&segmentTxId=1":                           http.StatusNotFound,
		"jid=j&segmentTxId=1&storageInfo=-67:8:0:CID:test":  http.StatusForbidden,
		"jid=j&segmentTxId=1&storageInfo=-67:7:0:CID:other": http.StatusForbidden,
		"jid=j&segmentTxId=1&storageInfo=x":                 http.StatusInternalServerError,
		"jid=j&segmentTxId=x":                               http.StatusInternalServerError,
		"jid=..&segmentTxId=1":                              http.StatusInternalServerError,
	} {
		if response, body := m.get("/getJournal?" + query); response.StatusCode != status {
			t.Errorf("%s: got %s: %s", query, response.Status, body)
		}
	}
}

func TestMonitoring(t *testing.T) {
	m := newQuorum(t, 1, asIs)[0]
	m.begin(1, 5)
	edits := call(m, pb.GetJournaledEdits, &pb.GetJournaledEditsRequest{Jid: m.jid, SinceTxid: new(uint64(2)), MaxCount: new(uint32(3))})
	equal(t, string(edits.GetEditLog()), string(optest.Segment(2, 4)))
	m.request.Committed = 12
	call(m, pb.Heartbeat, &pb.HeartbeatRequest{Info: m.info()})

	_, body := m.get("/metrics")
	contains(t, body, `journalnode_lag_txns{journal="j"} 7`, `journalnode_sync_seconds_count{journal="j"} 1`, `journalnode_rpc_calls_total{method="journal"} 1`)
	_, body = m.get("/")
	contains(t, body, "j: writing; txid 5, 7 behind; epoch 1")
	_, body = m.get("/jmx")
	contains(t, body, `"CurrentLagTxns": 7`, `"TxnsServedViaRpc": 3`, `"Syncs60s99thPercentileLatencyMicros"`, `"JournalNumOps": 1`,
		`"JournalsStatus": "{\"j\":{\"Formatted\":\"true\"}}"`)

	for query, want := range map[string]int{
		"qry=Hadoop:*": 5, "qry=Hadoop:name=Journal-j,service=JournalNode": 1, "qry=*:name=Rpc*,*": 2, "qry=Hadoop:name=Journal-j": 0, "qry=java.lang:*": 0,
		"get=Hadoop:service=JournalNode,name=Journal-j::LastWrittenTxId": 1,
	} {
		var answer struct{ Beans []map[string]json.RawMessage }
		_, body := m.get("/jmx?" + query)
		if err := json.Unmarshal([]byte(body), &answer); err != nil || len(answer.Beans) != want {
			t.Errorf("%s: %v: %s", query, err, body)
		}
	}
	response, _ := m.get("/jmx?get=Hadoop:service=JournalNode,name=Journal-j::Nothing")
	equal(t, response.StatusCode, http.StatusNotFound)
}

func TestNameservicesThatShareAJournalID(t *testing.T) {
	theirs, ours := t.TempDir(), t.TempDir()
	m := newQuorum(t, 1, func(c *Config) {
		c.NameserviceDirs = map[string]string{"theirs": theirs, "ours": ours}
		c.Quorums = []Quorum{{JournalID: "same", Nameservice: "theirs"}, {JournalID: "same", Nameservice: "ours"}}
	})[0]
	call(m, pb.Format, &pb.FormatRequest{Jid: &pb.JournalId{Identifier: new("same")}, Namespace: namespaceInfo(), Nameservice: new("ours")})
	_, err := os.Stat(filepath.Join(ours, "same", "current", "VERSION"))
	stock.Check(t, err)
}
