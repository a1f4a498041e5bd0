package status

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"understudy/zkfc/control"
	"understudy/zkfc/history"
)

func TestSelect(t *testing.T) {
	s := healthy(2)
	// One host goes by an address, and by a name that resolves to it.
	s.Ensemble[0].Address = "localhost:2181"
	for member, want := range map[string]string{
		"namenode:nn2":          "[namenode:nn2]",
		"zkfc:nn2":              "[zkfc:nn2]",
		"127.0.0.2:8019":        "[zkfc:nn2]",
		"journalnode:127.0.0.3": "[journalnode:127.0.0.3:8485]",
		"127.0.0.3":             "[journalnode:127.0.0.3:8485 zookeeper:127.0.0.3:2181]",
		"127.0.0.1":             "[namenode:nn1 zkfc:nn1 journalnode:127.0.0.1:8485 zookeeper:localhost:2181]",
		"zookeeper:LocalHost":   "[zookeeper:localhost:2181]",
		"127.0.0.9":             "[]",
		"nn2":                   "[namenode:nn2]",
	} {
		if got := fmt.Sprint(s.Select(t.Context(), member)); got != want {
			t.Errorf("%s selects %s, want %s", member, got, want)
		}
	}
}

func TestOKToStop(t *testing.T) {
	const jn1, zk1 = "127.0.0.1:8485", "127.0.0.1:2181"
	drilling := report(0, func(r *control.Report) { r.Drills.Running = &history.Drill{} })
	for _, c := range []struct {
		member string
		faults []fault
		want   Answer
		says   string
		roll   bool
	}{
		{"namenode:nn1", nil, No, "-failover nn1 nn2", false},
		{"namenode:nn1", []fault{safeMode(1)}, No, "once `haadmin -status` shows", false},
		{"namenode:nn2", nil, Yes, "no standby meanwhile", false},
		{"namenode:nn2", []fault{drilling}, No, "drill", false},
		{"namenode:nn2", []fault{controller(0, Denied), controller(1, Denied), election(func(e *Election) { e.Drill = "x" })}, No, "drill", false},
		{"namenode:nn2", []fault{nameNode(0, Silent)}, No, "not exactly one active", false},
		{"namenode:nn2", []fault{nameNode(0, Denied)}, Unknown, "may not ask", false},
		{"namenode:nn2", []fault{controller(0, Down)}, No, "may soon be needed", false},
		{"namenode:nn2", []fault{writing(0, No), writing(1, No)}, No, "may soon be needed", false},
		{"namenode:nn2", []fault{nameNode(1, Down), role(0, Standby)}, Unknown, "down already", false},
		{"zkfc:nn1", nil, No, "keeps the lock", false},
		{"zkfc:nn1", []fault{hold("")}, Yes, "paused for another 1h0m0s", false},
		{"zkfc:nn1", []fault{hold(""), func(s *Status) { s.At = s.At.Add(time.Hour - time.Second) }}, No, "ends in 1s", false},
		{"zkfc:nn1", []fault{hold(""), election(func(e *Election) { e.Breadcrumb = "" })}, No, "cause a failover", false},
		{"zkfc:nn1", []fault{hold(""), java(1)}, No, "cause a failover", false},
		{"zkfc:nn2", nil, Yes, "nn1 is active", false},
		{"127.0.0.2", nil, Yes, "2 of 3 JournalNodes remain", false},
		{"127.0.0.2", []fault{member(2, Down)}, No, "127.0.0.3:2181 is down", false},

		{jn1, nil, Yes, "", false},
		{jn1, []fault{writing(0, No)}, Yes, "", false},
		{jn1, []fault{writing(1, No)}, No, "not in the current segment", true},
		{jn1, []fault{writing(1, No), safeMode(0)}, No, "", false},
		{jn1, []fault{writing(1, No), writing(2, No)}, No, "", false}, // a roll would end the active
		{jn1, []fault{writing(1, Unknown)}, Unknown, "may not be in the current segment", false},
		{jn1, []fault{journalNode(1, Denied)}, Unknown, "denies us", false},
		{jn1, []fault{journalNode(1, Down)}, No, "is down", false},
		{jn1, []fault{unformatted(1)}, No, "not formatted", false},
		{jn1, []fault{func(s *Status) { *s.JournalNodes[1].Lag = maxQuorumLag + 1 }}, No, "behind", false},
		{jn1, []fault{journalNode(0, Down)}, Yes, "down already", false},
		{jn1, []fault{journalNode(0, Down), journalNode(1, Down)}, Unknown, "down already", false},
		{jn1, []fault{nameNode(0, Down), holder(""), writing(1, Unknown), writing(2, Unknown)}, Yes, "", false},
		{jn1, []fault{manual, role(0, Standby), writing(1, Unknown), writing(2, Unknown)}, Yes, "", false},
		// A firewall may be what refuses us.
		{jn1, []fault{nameNode(0, Down), writing(1, Unknown), writing(2, Unknown)}, Unknown, "", false},
		{jn1, []fault{manual, nameNode(0, Down), writing(1, Unknown), writing(2, Unknown)}, Unknown, "", false},
		{jn1, []fault{nameNode(0, Silent), writing(1, Unknown), writing(2, Unknown)}, Unknown, "", false},

		{zk1, nil, Yes, "it leads", false},
		{zk1, []fault{standalone(1)}, No, "runs standalone", false},
		{"127.0.0.2:2181", []fault{standalone(1)}, Yes, "2 of 3", false},
		{zk1, []fault{member(1, Silent)}, No, "does not answer", false},
		{zk1, []fault{func(s *Status) { s.Ensemble[1].Mode, s.Election.Voters = "observer", 2 }}, No, "only 1 of 2", false},
		{zk1, []fault{func(s *Status) { s.Ensemble[0].Mode = "observer" }}, Yes, "observer", false},
		{zk1, []fault{func(s *Status) { s.Election.Weighted = true }}, Unknown, "weighted groups", false},
		{zk1, []fault{func(s *Status) { s.Ensemble[1].Mode = "read-only" }}, No, "in no quorum", false},
		{zk1, []fault{func(s *Status) { s.Election.Voters = 5 }}, Unknown, "leaves out 2", false},
		{zk1, []fault{func(s *Status) { s.Ensemble, s.Election.Voters = s.Ensemble[:1], 0 }}, No, "only 0 of 1", false},
	} {
		s := with(2, c.faults...)
		leaves := OKToStop(s, s.Select(t.Context(), c.member))
		got, roll := Yes, false
		for _, l := range leaves {
			got, roll = got.Worse(l.OK), roll || l.RollHelps
		}
		if len(leaves) == 0 || got != c.want || roll != c.roll || !strings.Contains(fmt.Sprint(reasons(leaves)), c.says) {
			t.Errorf("%s: got %s and roll %t for %q; want %s, roll %t and %q", c.member, got, roll, reasons(leaves), c.want, c.roll, c.says)
		}
	}
}

func reasons(leaves []Leave) (texts []string) {
	for _, l := range leaves {
		texts = append(texts, l.Reason, l.Remedy)
	}
	return texts
}

func TestAHostMayHideAJournalNode(t *testing.T) {
	s := with(2, func(s *Status) { s.SharedEdits, s.JournalNodes = "", nil })
	if got := Unseen(s, "127.0.0.2"); len(got) != 1 || got[0].OK != Unknown {
		t.Errorf("for a host: %+v", got)
	}
	if got := Unseen(s, "nn2"); got != nil {
		t.Errorf("for a NameNode: %+v", got)
	}
}

func TestStoppingLeavesTheActiveServing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			s := anyStatus(t)
			all, _ := s.Parts()
			parts := rapid.SliceOfN(rapid.SampledFrom(all), 1, 3).Draw(t, "parts")
			active := s.Active()
			if active == nil || slices.ContainsFunc(OKToStop(s, parts), func(l Leave) bool { return l.OK != Yes }) {
				continue
			}
			before, after := 0, 0
			for _, jn := range s.JournalNodes {
				if jn.Writing == Yes && jn.Reach == Up {
					if before++; !slices.Contains(parts, Part{JournalNodeKind, jn.Address}) {
						after++
					}
				}
			}
			if slices.Contains(parts, Part{NameNodeKind, active.ID}) || after < before && after < 2 {
				t.Fatalf("%v may stop in %+v", parts, s)
			}
		}
	})
}
