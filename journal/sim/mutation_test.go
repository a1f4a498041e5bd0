package sim

import (
	"cmp"
	"flag"
	"testing"

	"understudy/test/mutate"
)

var allMutants = flag.Bool("all-mutants", false, "try every mutant, not only the quick ones")

const (
	lostEdit = "lost an acknowledged edit"
	anyFault = "blackout at step"
)

func edit(file, old, new string) []mutate.Edit {
	return []mutate.Edit{{File: "journal/" + file, Old: old, New: new}}
}

// Each mutant is the shipped code less one safeguard. The simulation must notice.
var mutants = []struct {
	name  string
	quick bool
	want  string
	edits []mutate.Edit
}{
	{"a batch is not synced", true, lostEdit, edit("store/write.go", "err == nil && !lagging", "err == nil && false")},
	{"a rename is not synced", true, lostEdit,
		edit("store/directory.go", "d.file(name)); err != nil {\n\t\treturn err\n\t}\n\treturn d.sync()\n}\n\n// remove", "d.file(name)); err != nil {\n\t\treturn err\n\t}\n\treturn nil\n}\n\n// remove")},
	{"a fenced writer is served", true, anyFault, edit("store/epoch.go", "if epoch < j.promised {", "if false {")},
	{"an epoch is promised twice", false, "two writers hold epoch", edit("store/epoch.go", "case epoch <= j.promised:", "case epoch < j.promised:")},
	{"a promise is not saved", false, "forgot a promise", edit("store/epoch.go", "j.current().writeEpoch(promisedFile, epoch)", "error(nil)")},
	{"the writer's epoch is not saved", false, anyFault, edit("store/write.go", "j.current().writeEpoch(writerEpochFile, r.Epoch)", "error(nil)")},
	{"a vote is not saved", false, anyFault, edit("store/recovery.go", "paxos.writeAccepted(a)", "error(nil)")},
	{"a download is not synced", false, anyFault, edit("store/recovery.go", "return c, f.Sync()", "return c, nil")},
	{"lagging batches are finalized unsynced", false, anyFault, edit("segment/writer.go", "if err := w.Sync(); err != nil {\n\t\tw.Abandon()", "if err := error(nil); err != nil {\n\t\tw.Abandon()")},
	{"a killed process's ops are trusted", false, anyFault, edit("store/draft.go", "if err := f.Sync(); err != nil {\n\t\treturn err\n\t}\n\tvfs.Evict(f)", "")},
	{"a fenced writer's ops are served", false, "served a dropped edit", edit("store/read.go", "j.promised > j.writerEpoch", "false")},
	{"a join does not wait for a roll", false, anyFault, edit("catchup/join.go", "j.horizon = max(finalized, committed) + 1", "j.horizon = min(-1, committed)")},
	{"a join takes no promise", false, "forgot a promise", edit("catchup/join.go", "Commit(j.identity, promised)", "Commit(j.identity, 0)")},
	{"a join ignores a takeover under way", false, "forgot a promise", edit("catchup/join.go", "j.closed, j.Quiet()", "j.closed, true")},
	{"a join hears too few members", false, "joined on the word of one member", edit("catchup/join.go", "(members/2 + 1) + 1", "(members/2 + 1)")},
}

// scripted names the test for a mutant that chance is too slow to catch.
var scripted = map[string]string{
	"a join ignores a takeover under way": "TestAWipeDuringATakeover",
	"a join hears too few members":        "TestAWipeWhileOnlyALaggardAnswers",
}

func TestMutantsAreCaught(t *testing.T) {
	for _, m := range mutants {
		if m.quick || *allMutants {
			t.Run(m.name, func(t *testing.T) {
				// A run stops at its first failure, so most take few of these seeds.
				mutate.Test(t, m.want, []string{"-run", cmp.Or(scripted[m.name], "TestRandomFaults"), ".", "-seeds", "10000"}, m.edits...)
			})
		}
	}
}
