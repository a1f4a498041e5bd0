package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/internal/ipc"
	pb "understudy/internal/qjournalpb"
	"understudy/internal/vfs"
	"understudy/journal/internal/optest"
	"understudy/journal/store"
	"understudy/test/stock"
)

func TestMissedSegmentsAreFetchedFromWhoeverComesBack(t *testing.T) {
	members := newQuorum(t, 3, func(c *Config) { c.Sync = true })
	behind := members[2]
	behind.stop()
	write(members[:2], 1, 5)
	write(members[:2], 6, 9)
	members[0].stop()
	members[1].stop()
	behind.start()
	behind.begin(10, 10)
	call(behind, pb.Heartbeat, &pb.HeartbeatRequest{Info: behind.info()})
	members[1].start()
	await(t, "the sync", func() bool { return behind.listed() == "1-5 6-9 10-10 (in progress)" })
}

func TestTheScrubMendsFromTheOnlySoundCopy(t *testing.T) {
	members := newQuorum(t, 3, func(c *Config) { c.ScrubInterval = 20 * time.Millisecond })
	write(members, 1, 50)
	write(members, 51, 60)
	for _, m := range members {
		m.stop()
	}
	rotten := optest.Segment(1, 50)
	rotten[1000] ^= 1
	for _, m := range members[:2] {
		stock.Check(t, vfs.WriteFile(vfs.OS, m.file(1, 50), rotten, 0o644))
		m.start()
	}
	m := members[0]
	await(t, "the damage to be found", func() bool { return m.shows("/metrics", `journalnode_damaged_segments{journal="j"} 1`) })
	var out strings.Builder
	equal(t, dump(&out, []string{m.config.EditsDir}), errDamaged)
	contains(t, out.String(), "promised epoch 1, writer epoch 1", "where txid 16 is due", "segments: 2, gaps: 0, damaged: 1")

	stock.Check(t, os.Remove(m.file(51, 60)))
	members[2].start()
	await(t, "the mending", func() bool { return m.shows("/metrics", `journalnode_segments_mended_total{journal="j"} 2`) })
	stock.Check(t, dump(&out, []string{m.config.EditsDir}))
	kept, _ := os.ReadFile(m.file(1, 50) + ".corrupt")
	equal(t, string(kept), string(rotten))
}

func (m *member) wipe() {
	m.stop()
	stock.Check(m.t, os.RemoveAll(filepath.Join(m.config.EditsDir, "j")))
	m.start()
}

func TestAJoiningNodeVotesOnlyOnceThatIsSafe(t *testing.T) {
	members := newQuorum(t, 3, asIs)
	m, others := members[0], members[1:]
	write(members, 1, 5)
	others[1].takeOver(8)
	for _, other := range others {
		other.begin(6, 7)
	}
	m.wipe()
	others[1].stop()
	asRoot := os.Geteuid() == 0
	if asRoot {
		stock.Check(t, os.Chown(m.config.EditsDir, 1234, 1234))
	}

	said, result := make(chan string, 100), make(chan error, 1)
	j := joiner{config: &m.config, fs: keepOwner(vfs.OS), quorum: m.config.Quorums[0], say: func(format string, args ...any) { said <- fmt.Sprintf(format, args...) }}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go func() { result <- j.run(ctx) }()
	stillOut := func(news string) {
		t.Helper()
		await(t, news, func() bool { return len(said) > 0 && strings.Contains(<-said, news) })
		_, err := pb.GetJournalState.Call(ctx, m.client, m.ref())
		equal(t, ipc.IsClass(err, store.ClassNotFormatted), true)
	}
	stillOut("2 of the other members must answer, and 1 do")
	others[1].start()
	stillOut("Waiting for txid 6 to be in a finalized segment")
	others[0].finalize(6, 7)
	stock.Check(t, <-result)

	equal(t, call(m, pb.GetJournalState, m.ref()).GetPromisedEpoch(), 8)
	equal(t, m.listed(), "1-5 6-7")
	equal(t, errors.Is(j.run(ctx), store.ErrFormatted), true)
	if info, err := os.Stat(m.file(6, 7)); asRoot && (err != nil || info.Sys().(*syscall.Stat_t).Uid != 1234) {
		t.Fatalf("root's join did not keep the owner: %v", err)
	}
}

func TestAJoinWaitsOutANameNodeThatDoesNotAnswer(t *testing.T) {
	config := newQuorum(t, 1, func(c *Config) { c.NewEpochTimeout = time.Hour })[0].config
	j := joiner{config: &config, began: time.Now()}
	equal(t, j.quiet(t.Context()), false) // no NameNode is known
	j.quorum.NameNodes = config.Quorums[0].Members
	j.unheard = j.quorum.NameNodes
	equal(t, j.quiet(t.Context()), false)
	j.began = j.began.Add(-2 * time.Hour)
	equal(t, j.quiet(t.Context()), true)
}

func TestAJoinRefusesAQuorumThatItIsNotIn(t *testing.T) {
	config := newQuorum(t, 2, asIs)[0].config
	config.EditsDir, config.RPC.Port = t.TempDir(), 1
	j := joiner{config: &config, fs: vfs.OS, quorum: config.Quorums[0], say: t.Logf}
	contains(t, fmt.Sprint(j.run(t.Context())), "--member")
}

func TestSyncFormatJoinsUnasked(t *testing.T) {
	members := newQuorum(t, 3, asIs)
	m := members[0]
	m.config.Sync, m.config.AutoJoin = true, true
	m.wipe()
	next := int64(1)
	await(t, "the join", func() bool {
		write(members[1:], next, next)
		next++
		return call(m, pb.IsFormatted, m.ref()).GetFormatted()
	})
	contains(t, m.listed(), "1-1")
}

func TestOneUnreadableSegmentDoesNotHoldUpTheRest(t *testing.T) {
	members := newQuorum(t, 2, func(c *Config) { c.Sync = true })
	write(members[:1], 1, 5)
	write(members[:1], 6, 9)
	stock.Check(t, os.Remove(members[0].file(6, 9)))
	behind := members[1]
	behind.request.Committed = 9
	call(behind, pb.Heartbeat, &pb.HeartbeatRequest{Info: behind.info()})
	await(t, "the sync", func() bool { return behind.listed() == "1-5" })
}
