package replica

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap/zaptest"

	"understudy/internal/vfs"
	"understudy/test/stock"
	"understudy/zkserver/config"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const reconfigPrefix = "server."

// member is a Replica whose state is the list of the requests that committed.
type member struct {
	t       *testing.T
	cfg     *config.Config
	fs      *vfs.Mem
	replica *Replica
	stop    func() error

	mu      sync.Mutex
	entries []string
	role    zab.Role
	members config.Membership
	loads   int
}

type listSnapshot struct{ *bytes.Reader }

func (listSnapshot) Close() error { return nil }

func (m *member) Snapshot() zab.Snapshot {
	return listSnapshot{bytes.NewReader(wire.AppendStrings(nil, m.list()))}
}

func (m *member) Load(r io.Reader, _ int64) (func(), error) {
	var entries []string
	if r != nil {
		data, err := io.ReadAll(r)
		d := wire.NewDecoder(data)
		if entries = d.Strings(); err != nil || d.Err() != nil {
			return nil, errors.Join(err, d.Err())
		}
	}
	return func() { m.locked(func() { m.entries, m.loads = entries, m.loads+1 }) }, nil
}

func (m *member) Prepare(dst, request []byte, zxid, timeMillis int64) ([]byte, bool) {
	h := tree.Header{Zxid: zxid, TimeMillis: timeMillis, Op: wire.OpSetData}
	if bytes.HasPrefix(request, []byte(reconfigPrefix)) {
		next, err := config.ParseMembership(string(request))
		if err != nil || m.replica.CheckReconfig(next) != nil {
			return nil, false
		}
		h.Op = wire.OpReconfig
	}
	return wire.AppendBuffer(wire.AppendString(h.Append(dst), "/"), request), true
}

func (m *member) Apply(txns []zab.Txn) error {
	m.locked(func() {
		for _, txn := range txns {
			d := wire.NewDecoder(txn[zab.TxnHeaderSize:])
			d.Buffer()
			m.entries = append(m.entries, d.Text())
		}
	})
	return nil
}

func (m *member) RoleChanged(role zab.Role)          { m.locked(func() { m.role = role }) }
func (m *member) MembersChanged(c config.Membership) { m.locked(func() { m.members = c }) }

func (m *member) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *member) list() (entries []string) {
	m.locked(func() { entries = slices.Clone(m.entries) })
	return entries
}

func (m *member) mode() (mode zab.Mode) {
	m.locked(func() { mode = m.role.Mode })
	return mode
}

func (m *member) start() {
	m.t.Helper()
	m.locked(func() { m.role, m.loads = zab.Role{}, 0 })
	var err error
	if m.replica, err = open(m.cfg, m, zaptest.NewLogger(m.t).Named(fmt.Sprint(m.cfg.ID)), m.fs); err != nil {
		m.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- m.replica.Run(ctx) }()
	m.stop = sync.OnceValue(func() error {
		cancel()
		err := <-done
		m.RoleChanged(zab.Role{})
		return err
	})
	stop := m.stop
	m.t.Cleanup(func() { _ = stop() })
}

// write submits entries again after each election until they are applied here.
func (m *member) write(entries ...string) {
	m.t.Helper()
	var submitted zab.Role
	await(m.t, "a write", func() (done bool) {
		m.locked(func() {
			missing := slices.DeleteFunc(slices.Clone(entries), func(e string) bool { return slices.Contains(m.entries, e) })
			if done = len(missing) == 0; m.role != submitted {
				submitted = m.role
				for _, entry := range missing {
					m.replica.Submit([]byte(entry))
				}
			}
		})
		return done
	})
}

func await(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// newEnsemble starts nothing. With no members asked for, it makes one standalone.
func newEnsemble(t *testing.T, size int) []*member {
	var members config.Membership
	for i := range size {
		members = members.With(config.Server{ID: int64(i + 1), Host: "127.0.0.1", QuorumPort: stock.Port(t), ElectionPort: i + 1})
	}
	var ensemble []*member
	for i := range max(size, 1) {
		cfg := config.Default("/data")
		cfg.ID, cfg.Members, cfg.InitLimit, cfg.SyncLimit = int64(i+1), members, 10, 5
		ensemble = append(ensemble, &member{t: t, cfg: cfg, fs: vfs.NewMem(uint64(i))})
	}
	return ensemble
}

func startAll(t *testing.T, ensemble []*member) (leader *member, others []*member) {
	for _, m := range ensemble {
		m.start()
	}
	return awaitLeader(t, ensemble)
}

func awaitLeader(t *testing.T, ensemble []*member) (leader *member, others []*member) {
	t.Helper()
	await(t, "every member to serve", func() bool {
		leader, others = nil, nil
		for _, m := range ensemble {
			switch m.mode() {
			case zab.Leader, zab.Standalone:
				leader = m
			case zab.Follower, zab.Observer:
				others = append(others, m)
			}
		}
		return leader != nil && len(others) == len(ensemble)-1
	})
	return leader, others
}

func awaitEntries(t *testing.T, ensemble []*member, want ...string) {
	t.Helper()
	for _, m := range ensemble {
		await(t, fmt.Sprintf("server %d to hold %d entries", m.cfg.ID, len(want)), func() bool { return slices.Equal(m.list(), want) })
	}
}

func TestFailoverAndPowerLoss(t *testing.T) {
	ensemble := newEnsemble(t, 3)
	leader, followers := startAll(t, ensemble)
	leader.write("a")
	followers[0].write("b", "c")
	if err := leader.stop(); err != nil {
		t.Fatal(err)
	}
	followers[1].write("d")
	leader.start()
	awaitEntries(t, ensemble, "a", "b", "c", "d")
	leader.locked(func() {
		if leader.loads != 1 {
			t.Error("a member that was briefly away was sent a snapshot")
		}
	})

	for _, m := range ensemble {
		m.fs.SetFault(func(vfs.Op, string) error { return vfs.ErrCrashed })
	}
	for _, m := range ensemble {
		_ = m.stop()
		m.fs.PowerLoss()
	}
	startAll(t, ensemble)
	awaitEntries(t, ensemble, "a", "b", "c", "d")
}

func TestStandaloneCountsOnInEpochZero(t *testing.T) {
	ensemble := newEnsemble(t, 0)
	for _, entry := range []string{"a", "b"} {
		m, _ := startAll(t, ensemble)
		m.write(entry)
		if err := m.stop(); err != nil {
			t.Fatal(err)
		}
	}
	m, _ := startAll(t, ensemble)
	if s := m.replica.Status(); s.Mode != zab.Standalone || s.Applied != 2 {
		t.Fatalf("status %+v", s)
	}
}

func TestSyncSeesEarlierWrites(t *testing.T) {
	leader, followers := startAll(t, newEnsemble(t, 3))
	for i := range 50 {
		leader.write(fmt.Sprint(i))
		seen := make(chan int)
		m := followers[i%2]
		m.replica.Sync(func() { seen <- len(m.list()) })
		if n := <-seen; n != i+1 {
			t.Fatalf("sync showed %d of %d writes", n, i+1)
		}
	}
}

func TestLongAbsenceIsMadeUpBySnapshot(t *testing.T) {
	ensemble := newEnsemble(t, 3)
	for _, m := range ensemble {
		m.cfg.CommitLogCount, m.cfg.SnapCount = 1, 4
	}
	leader, followers := startAll(t, ensemble)
	_ = followers[0].stop()
	var want []string
	for i := range 8 {
		want = append(want, fmt.Sprint(i, strings.Repeat("x", 1<<20)))
	}
	leader.write(want...)
	followers[0].start()
	followers[0].write("after")
	awaitEntries(t, ensemble, append(want, "after")...)
	followers[0].locked(func() {
		if followers[0].loads != 2 {
			t.Errorf("%d snapshots were loaded", followers[0].loads)
		}
	})
}

func TestWipedMemberDoesNotVote(t *testing.T) {
	ensemble := newEnsemble(t, 3)
	leader, followers := startAll(t, ensemble)
	behind, wiped := followers[0], followers[1]
	_ = behind.stop()
	leader.write("acknowledged")
	_, _ = leader.stop(), wiped.stop()
	wiped.fs = vfs.NewMem(9)
	behind.start()
	wiped.start()
	for _, m := range followers {
		await(t, "an explanation", func() bool { return strings.Contains(m.replica.Status().Waiting, "empty data directory") })
	}
	leader.start()
	awaitEntries(t, ensemble, "acknowledged")
}

func TestDiskErrorStopsTheMemberAlone(t *testing.T) {
	leader, followers := startAll(t, newEnsemble(t, 3))
	leader.fs.SetFault(func(vfs.Op, string) error { return syscall.EIO })
	followers[0].write("a")
	awaitLeader(t, followers)
	await(t, "the member to leave service", func() bool { return leader.mode() == zab.Looking })
	if err := leader.stop(); !errors.Is(err, syscall.EIO) {
		t.Fatalf("Run returned %v", err)
	}
}

func TestReconfigReplacesTheLeader(t *testing.T) {
	ensemble := newEnsemble(t, 4)
	all := ensemble[3].cfg.Members
	for _, m := range ensemble {
		m.cfg.ReconfigEnabled, m.cfg.Path = true, filepath.Join(t.TempDir(), "zoo.cfg")
		if err := os.WriteFile(m.cfg.Path, []byte("dataDir=/data\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if m.cfg.ID != 4 {
			m.cfg.Members = all.Without(4)
		}
	}
	startAll(t, ensemble[:3])
	ensemble[3].start()
	leader, rest := awaitLeader(t, ensemble)
	next := all.Without(leader.cfg.ID)
	next.Servers[0].QuorumPort = stock.Port(t)
	rest[0].write(next.String())
	want := []string{next.String()}
	awaitEntries(t, rest, want...)
	for _, m := range ensemble {
		_ = m.stop()
	}

	// The two that are started are a majority of the new voters alone.
	pair := []*member{rest[0], rest[2]}
	leader, _ = startAll(t, pair)
	leader.write("after")
	awaitEntries(t, pair, append(want, "after")...)
	if saved, _ := filepath.Glob(leader.cfg.Path + ".dynamic.*"); len(saved) != 1 {
		t.Errorf("dynamic files: %v", saved)
	}
}

func TestStrangersOnTheQuorumPortAreTurnedAway(t *testing.T) {
	ensemble := newEnsemble(t, 3)
	leader, _ := startAll(t, ensemble)
	epoch := leader.replica.Status().Epoch
	greeting := func(from, to int64) string {
		var b strings.Builder
		_ = writeHello(&b, from, to)
		return b.String()
	}
	for name, input := range map[string]string{
		"another protocol": "GET / HTTP/1.1\r\n\r\n",
		"a later version":  helloMagic + "\x00\x00\x00\x09\x00\x00\x00\x09" + greeting(9, leader.cfg.ID)[12:],
		"the same ID":      greeting(leader.cfg.ID, leader.cfg.ID),
		"the wrong member": greeting(9, 8),
		"a huge frame":     greeting(9, leader.cfg.ID) + "\x7f\xff\xff\xff",
		"an empty frame":   greeting(9, leader.cfg.ID) + "\x00\x00\x00\x00",
		"an unknown type":  greeting(9, leader.cfg.ID) + "\x00\x00\x00\x01\xff",
	} {
		conn, err := net.Dial("tcp", leader.replica.mesh.listenAddr)
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
		_, _ = io.WriteString(conn, input)
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s: the connection stayed open", name)
		}
		_ = conn.Close()
	}
	leader.write("a")
	if now := leader.replica.Status().Epoch; now != epoch {
		t.Errorf("the epoch went from %d to %d", epoch, now)
	}
}

func TestInitializeLetsAnEmptyMemberVote(t *testing.T) {
	leader, followers := startAll(t, newEnsemble(t, 3))
	followers[0].write("a")
	_, _ = followers[1].stop(), leader.stop()
	followers[1].fs = vfs.NewMem(9)
	if err := errors.Join(vfs.MkdirAll(followers[1].fs, "/data", 0o755), vfs.WriteFile(followers[1].fs, "/data/initialize", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	followers[1].start()
	followers[1].write("b")
	awaitEntries(t, followers, "a", "b")
}

func TestOneSurvivorRestoresTheOthers(t *testing.T) {
	for _, size := range []int{0, 3} { // a standalone server grows into an ensemble the same way
		old := newEnsemble(t, size)
		startAll(t, old)
		old[0].write("a")
		for _, m := range old {
			_ = m.stop()
		}
		ensemble := newEnsemble(t, 3)
		ensemble[0].fs = old[0].fs
		startAll(t, ensemble)
		ensemble[2].write("b")
		awaitEntries(t, ensemble, "a", "b")
	}
}

func TestAnotherEnsemblesDataIsKeptApart(t *testing.T) {
	theirs, ours := newEnsemble(t, 3), newEnsemble(t, 3)
	startAll(t, theirs)
	theirs[2].write("x", "y", "z")
	_ = theirs[2].stop()
	startAll(t, ours)
	ours[0].write("a")
	_ = ours[2].stop()
	ours[2].fs = theirs[2].fs
	expectKeptApart(t, ours, "x", "y", "z")

	// Nor does it help to come from Java, with no name and a much later epoch.
	ours[2].asJavaLeftIt(40)
	expectKeptApart(t, ours, "x", "y", "z")
}

// expectKeptApart starts the last member, and shows that it neither joins nor does harm.
func expectKeptApart(t *testing.T, ensemble []*member, itsEntries ...string) {
	t.Helper()
	rest, stray := ensemble[:2], ensemble[2]
	leader, followers := awaitLeader(t, rest)
	leader.write(fmt.Sprint("before ", len(leader.list())))
	want := append(leader.list(), fmt.Sprint("after ", len(leader.list())))
	stray.start()
	_ = leader.stop()
	await(t, "an explanation", func() bool { return strings.Contains(stray.replica.Status().Waiting, "another ensemble") })
	leader.start()
	followers[0].write(want[len(want)-1])
	awaitEntries(t, rest, want...)
	awaitEntries(t, ensemble[2:], itsEntries...)
	_ = stray.stop()
}

func (m *member) asJavaLeftIt(epoch int) {
	err := vfs.RemoveAll(m.fs, "/data/version-2/understudy.ensemble")
	for _, name := range []string{"acceptedEpoch", "currentEpoch"} {
		err = errors.Join(err, vfs.WriteFile(m.fs, "/data/version-2/"+name, fmt.Append(nil, epoch), 0o644))
	}
	if err != nil {
		m.t.Fatal(err)
	}
}

func TestMemberThatRanStandaloneIsKeptApart(t *testing.T) {
	ensemble := newEnsemble(t, 3)
	startAll(t, ensemble)
	stray := ensemble[2]
	stray.write("a")
	_ = stray.stop()
	members := stray.cfg.Members
	stray.cfg.Members = config.Membership{}
	stray.start()
	stray.write("alone")
	_ = stray.stop()
	stray.cfg.Members = members
	expectKeptApart(t, ensemble, "a", "alone")
}

func TestMemberThatJavaRebuiltRejoins(t *testing.T) {
	ensemble := newEnsemble(t, 3)
	leader, _ := startAll(t, ensemble)
	leader.write("a")
	awaitEntries(t, ensemble, "a")
	epoch := int(leader.replica.Status().Epoch)
	for _, m := range ensemble {
		m.fs.SetFault(func(vfs.Op, string) error { return vfs.ErrCrashed }) // no further epoch
	}
	for _, m := range ensemble {
		_ = m.stop()
		m.fs.Restart()
	}
	ensemble[2].asJavaLeftIt(epoch)
	startAll(t, ensemble)
	ensemble[2].write("b")
	awaitEntries(t, ensemble, "a", "b")
}

func TestEmptyMembersWaitForOneThatIsLoading(t *testing.T) {
	ensemble := newEnsemble(t, 3)
	startAll(t, ensemble)
	ensemble[0].write("a")
	for _, m := range ensemble {
		_ = m.stop()
	}
	// The survivor's recovery outlasts the others' initLimit.
	for i, m := range ensemble[1:] {
		m.fs, m.cfg.TickTime, m.cfg.InitLimit, m.cfg.SyncLimit = vfs.NewMem(uint64(i)), 50*time.Millisecond, 10, 200
	}
	slow := sync.OnceFunc(func() {
		ensemble[1].start()
		ensemble[2].start()
		time.Sleep(time.Second)
	})
	ensemble[0].fs.SetFault(func(op vfs.Op, _ string) error {
		if op == vfs.OpReadDir {
			slow()
		}
		return nil
	})
	ensemble[0].start()
	awaitEntries(t, ensemble, "a")
}

func TestMajorityStartsAnEnsembleAfterInitLimit(t *testing.T) {
	pair := newEnsemble(t, 3)[:2]
	for _, m := range pair {
		m.cfg.TickTime, m.cfg.SyncLimit = 50*time.Millisecond, 200
	}
	began := time.Now()
	if startAll(t, pair); time.Since(began) < 500*time.Millisecond {
		t.Error("they did not wait for the third")
	}
}

func TestMemberAheadOfTheLeaderRefusesToForget(t *testing.T) {
	alone := newEnsemble(t, 0)
	startAll(t, alone)
	alone[0].write("only here")
	_ = alone[0].stop()
	ensemble := newEnsemble(t, 3)
	startAll(t, ensemble)

	stray := ensemble[2]
	_ = stray.stop()
	stray.fs = alone[0].fs
	stray.start()
	await(t, "the member to stop", func() bool { return stray.replica.ctx.Err() != nil })
	if err := stray.stop(); err == nil || !strings.Contains(err.Error(), "not in the history of the leader") {
		t.Fatalf("Run returned %v", err)
	}
}

func TestPeerThatStopsReadingIsDropped(t *testing.T) {
	leader, _ := startAll(t, newEnsemble(t, 1))
	conn, err := net.Dial("tcp", leader.replica.mesh.listenAddr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = writeHello(conn, 9, leader.cfg.ID)
	send := func(m zab.Message) { _, _ = conn.Write(m.Append(nil)) }
	send(zab.Message{Type: zab.MsgState, State: zab.State{Round: 1}})
	peers := func() []zab.PeerStatus { return leader.replica.Status().Peers }
	await(t, "the peer to connect", func() bool { return len(peers()) == 1 })
	await(t, "the peer to join", func() bool {
		send(zab.Message{Type: zab.MsgAckEpoch, Epoch: 1, Round: 1})
		return peers()[0].Learner
	})
	for i := 0; len(peers()) > 0; i++ {
		if i > 2*maxLagBytes>>22 {
			t.Fatal("the backlog grows without bound")
		}
		send(zab.Message{Type: zab.MsgHeartbeat})
		leader.write(fmt.Sprint(i, strings.Repeat("x", 1<<22)))
	}
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01a\x00\x00\x00\x02bc\x00\x00"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var read []byte
		for in := (frameReader{r: iotest.OneByteReader(bytes.NewReader(stream))}); in.fill() == nil; {
			for body := in.next(); body != nil; body = in.next() {
				read = wire.AppendBuffer(read, body)
			}
		}
		if !bytes.HasPrefix(stream, read) {
			t.Fatalf("read %x", read)
		}
	})
}
