package journal

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap/zaptest"
	"google.golang.org/protobuf/proto"

	"understudy/hdfsconf"
	"understudy/internal/ipc"
	pb "understudy/internal/qjournalpb"
	"understudy/journal/internal/optest"
	"understudy/journal/peer"
	"understudy/journal/segment"
	"understudy/journal/store"
	"understudy/test/stock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var testIdentity = store.Identity{Layout: optest.Layout, NamespaceID: 7, ClusterID: "CID:test", CTime: 100}

// member is a node in this process, and a writer's channel to its journal "j".
type member struct {
	t       *testing.T
	config  Config
	stop    func()
	client  *ipc.Client
	jid     *pb.JournalId
	request store.Request
}

// newQuorum starts n members, formats them and takes epoch 1.
func newQuorum(t *testing.T, n int, adjust func(*Config)) (members []*member) {
	q := Quorum{JournalID: "j"}
	for range n {
		q.Members = append(q.Members, hdfsconf.Address{Host: "localhost", Port: stock.Port(t)})
	}
	credentials, err := LogIn(t.Context(), loadConf(t), nil)
	stock.Check(t, err)
	for _, address := range q.Members {
		m := &member{t: t, jid: &pb.JournalId{Identifier: new("j")}, config: Config{
			RPC: hdfsconf.Address{Host: "127.0.0.1", Port: address.Port}, HTTP: hdfsconf.Address{Host: "127.0.0.1", Port: stock.Port(t)},
			EditsDir: t.TempDir(), Perm: 0o700, Quorums: []Quorum{q}, Web: hdfsconf.Web{HTTP: true}, Credentials: credentials, CacheBytes: 1 << 20, SyncInterval: 20 * time.Millisecond,
		}}
		adjust(&m.config)
		m.client = ipc.NewClient(address.String(), pb.Protocol, ipc.ClientOptions{User: "test"})
		t.Cleanup(m.client.Close)
		m.start()
		m.format()
		members = append(members, m)
	}
	return members
}

func (m *member) start() {
	node, err := Listen(m.t.Context(), m.config, zaptest.NewLogger(m.t))
	stock.Check(m.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error)
	go func() { result <- node.Serve(ctx) }()
	m.stop = sync.OnceFunc(func() {
		m.client.Disconnect()
		cancel()
		stock.Check(m.t, <-result)
	})
	m.t.Cleanup(m.stop)
}

func call[Req, Resp proto.Message](m *member, method ipc.Method[Req, Resp], request Req) Resp {
	m.t.Helper()
	response, err := method.Call(m.t.Context(), m.client, request)
	stock.Check(m.t, err)
	return response
}

func namespaceInfo() *pb.NamespaceInfo {
	return &pb.NamespaceInfo{
		BuildVersion: new(""), Unused: new(uint32), BlockPoolId: new(""), SoftwareVersion: new(""), Storage: peer.IdentityToWire(testIdentity),
	}
}

func (m *member) ref() *pb.JournalRef { return &pb.JournalRef{Jid: m.jid} }

func (m *member) format() {
	call(m, pb.Format, &pb.FormatRequest{Jid: m.jid, Namespace: namespaceInfo()})
	m.takeOver(1)
}

func (m *member) takeOver(epoch int64) *pb.NewEpochResponse {
	m.request = store.Request{Epoch: epoch, Committed: store.NoTxid}
	return call(m, pb.NewEpoch, &pb.NewEpochRequest{Jid: m.jid, Namespace: namespaceInfo(), Epoch: new(uint64(epoch))})
}

func (m *member) info() *pb.RequestInfo {
	m.request.Serial++
	r := m.request
	return &pb.RequestInfo{Jid: m.jid, Epoch: new(uint64(r.Epoch)), Serial: new(uint64(r.Serial)), CommittedTxid: optional(r.Committed, store.NoTxid)}
}

func (m *member) begin(first, last int64) {
	m.t.Helper()
	start := new(uint64(first))
	call(m, pb.StartLogSegment, &pb.StartLogSegmentRequest{Info: m.info(), Txid: start})
	call(m, pb.Journal, &pb.JournalRequest{
		Info: m.info(), SegmentTxid: start, FirstTxid: start, Count: new(uint32(last - first + 1)), Records: optest.Ops(first, last),
	})
	m.request.Committed = last
}

func (m *member) finalize(first, last int64) {
	m.t.Helper()
	call(m, pb.FinalizeLogSegment, &pb.FinalizeLogSegmentRequest{Info: m.info(), StartTxid: new(uint64(first)), EndTxid: new(uint64(last))})
}

func write(members []*member, first, last int64) {
	for _, m := range members {
		m.begin(first, last)
		m.finalize(first, last)
	}
}

func (m *member) listed() string {
	m.t.Helper()
	response := call(m, pb.GetEditLogManifest, &pb.GetEditLogManifestRequest{Jid: m.jid, SinceTxid: new(uint64), InProgressOk: new(true)})
	var all []string
	for _, e := range response.GetManifest().GetSegments() {
		all = append(all, segment.Info{Start: int64(e.GetStartTxid()), End: int64(e.GetEndTxid()), InProgress: e.GetInProgress()}.String())
	}
	return strings.Join(all, " ")
}

func (m *member) file(first, last int64) string {
	return filepath.Join(m.config.EditsDir, "j", "current", segment.Info{Start: first, End: last}.Name())
}

func (m *member) url(path string) string { return fmt.Sprintf("http://%v%s", m.config.HTTP, path) }

func (m *member) get(path string) (*http.Response, string) {
	m.t.Helper()
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(m.url(path))
	stock.Check(m.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	stock.Check(m.t, err)
	return response, string(body)
}

func (m *member) shows(path, fragment string) bool {
	_, body := m.get(path)
	return strings.Contains(body, fragment)
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func contains(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			t.Fatalf("no %q in:\n%s", fragment, text)
		}
	}
}
