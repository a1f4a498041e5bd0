package sim

import (
	"flag"
	"testing"

	"understudy/test/mutate"
)

var (
	allBugs  = flag.Bool("all-bugs", false, "put back every bug, not just the quick ones")
	bugSeeds = flag.String("bug-seeds", "50000", "how many seeds may pass before a bug counts as missed")
)

// A bug is a fault that ZooKeeper has had, or a safeguard of ours taken out, as an
// edit to the shipped code.
type bug struct {
	name  string
	quick bool
	edits []mutate.Edit
}

func edit(file, old, replacement string) []mutate.Edit {
	return []mutate.Edit{{File: "zkserver/" + file, Old: old, New: replacement}}
}

var bugs = []bug{
	{"ZOOKEEPER-335 a new epoch is not durable", false, append(
		edit("storage/meta.go", "if epoch == s.accepted {", "if s.accepted > 0 {"),
		edit("zab/node.go", "max(disk.AcceptedEpoch, disk.CurrentEpoch, ", "max(disk.AcceptedEpoch, ")...)},
	{"ZOOKEEPER-1082 elections ignore the epoch", false,
		edit("zab/message.go", "if s.CurrentEpoch != t.CurrentEpoch {", "if false {")},
	{"ZOOKEEPER-1154 DIFF without TRUNC", true,
		edit("zab/follower.go", "if n.log.last() > m.Zxid {", "if false {")},
	{"ZOOKEEPER-1156 truncation cuts too much", true,
		edit("storage/logwriter.go", "if txn.Zxid() > zxid {", "if txn.Zxid() >= zxid {")},
	{"ZOOKEEPER-1208 an ephemeral is accepted after its session's close", false,
		edit("tree/prepare.go", "p.sessions.set(id, pendingSession{}, p.header.Zxid)", "")},
	{"ZOOKEEPER-1277 the counter overflows", false,
		edit("zab/broadcast.go", "if Counter(l.proposed) >= n.cfg.MaxCounter {", "if false {")},
	{"ZOOKEEPER-1489 the log writer keeps its offset over a truncation", false,
		edit("storage/logwriter.go", "if err := s.log.close(); err != nil {", "if err := s.log.sync(); err != nil {")},
	{"ZOOKEEPER-1558 the leader applies and snapshots what has not committed", false,
		edit("zab/leader.go", "l.promised = true\n", "l.promised = true\nn.commit(n.log.last())\n")},
	{"ZOOKEEPER-1675 sync needs no quorum", false,
		edit("zab/broadcast.go", " || target == b.zxid && l.confirmed < b.ping {", " {")},
	{"ZOOKEEPER-2052 a failed multi leaves pending state", false,
		edit("tree/prepare.go", "p.nodes.undo(p.header.Zxid)", "")},
	{"ZOOKEEPER-2418 DIFF across a gap", false,
		edit("zab/leader.go", "case found == matchTooOld, p.state", "case p.state")},
	{"ZOOKEEPER-2872 a received snapshot is not synced", true,
		edit("storage/snapshot.go", "errors.Join(s.incoming.Sync(), s.incoming.Close())", "s.incoming.Close()")},
	{"ZOOKEEPER-2959 observers count in the epoch quorum", true, append(
		edit("zab/members.go", "s := &m.Servers[i]; !s.Observer {\n\t\t\tvoters++\n", "s := &m.Servers[i]; true {\nif !s.Observer { voters++ }\n"),
		edit("zab/election.go", "n.looking(p) && n.voters.hasVoter(p.id) && ", "n.looking(p) && ")...)},
	{"ZOOKEEPER-3911 NEWLEADER is acknowledged before the DIFF is durable", true,
		edit("zab/follower.go", "f.awaiting == historyStored && n.done(f.seq)", "f.awaiting == historyStored")},
	{"ZOOKEEPER-4643 currentEpoch is stored before the history", true,
		edit("storage/store.go", "\t\tdefault:\n", "\t\tcase zab.OpCurrentEpoch:\ns.failed = s.execute(op, &out)\ndefault:\n")},
	{"ZOOKEEPER-4882 a member carries on after a disk error", false,
		edit("storage/store.go", "return out, explainFull(s.failed)", "s.failed = nil\nreturn out, nil")},
	{"a wiped member votes", false,
		edit("storage/recover.go", "r.found.Blank = !trusted", "_ = trusted")},
	{"the log is not synced", false,
		edit("storage/logwriter.go", "if err == nil && !w.opts.NoSync {", "if false {")},
	{"a new log's name is not synced", false,
		edit("storage/logwriter.go", "if err == nil && created {", "if false {")},
	{"a log that has lost its end is accepted", false,
		edit("storage/recover.go", "if r.found.Applied < r.committed && ", "if false && ")},
	{"a reconfig needs the old majority alone", false,
		edit("zab/members.go", "int64) int64 {\n\tfor _, m := range e {", "int64) int64 {\n\tfor _, m := range e[:1] {")},
	{"a follower serves before its own requests are settled", false,
		edit("zab/leader.go", " && n.committed >= r.syncPoint", "")},
}

func TestHistoricalBugsAreCaught(t *testing.T) {
	for _, b := range bugs {
		if b.quick || *allBugs {
			t.Run(b.name, func(t *testing.T) {
				mutate.Test(t, ": seed ", []string{".", "-timeout", "30m", "-run", "^TestSeeds$", "-safety-only", "-seeds", *bugSeeds}, b.edits...)
			})
		}
	}
}
