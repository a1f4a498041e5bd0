package status

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"understudy/hdfsconf/login"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
)

func credential(i int, level login.Level) fault {
	return report(i, func(r *control.Report) {
		r.Credentials = append(r.Credentials, login.Finding{Topic: login.TopicKeytab, Level: level, Message: "its key\x1b[2J is old"})
	})
}

func noKDC(i int, detail *NameNodeDetail) fault {
	return func(s *Status) {
		s.NameNodes[i].Detail = detail
		report(i, func(r *control.Report) {
			r.Credentials = append(r.Credentials, login.Finding{Topic: login.TopicTicket, Level: login.Warning, Message: "no KDC answers"})
		})(s)
	}
}

// judgeCases list every finding, in order, as its code after a mark: ! blocker, ? doubt, none for a warning, - advice.
var judgeCases = []struct {
	name      string
	nameNodes int
	faults    []fault
	want      string
	summary   string
}{
	{"healthy", 2, nil, "", "nn2 can take over from nn1"},
	{"Java's controllers", 2, []fault{java(0), java(1)}, "", "is possible"},
	{"manual", 2, []fault{manual}, "-manual-failover", "only by hand"},
	{"manual and both standby", 2, []fault{manual, role(0, Standby)}, "!no-active -manual-failover", "No NameNode is active"},
	{"two actives", 2, []fault{role(1, Active)}, "!several-active", "nn1 and nn2"},
	{"an observer only", 2, []fault{role(1, Observer)}, "!no-standby", ""},
	{"an observer too", 3, []fault{role(1, Observer), controller(1, Down)}, "", "nn3 can take over"},

	{"the standby is down", 2, []fault{nameNode(1, Down)}, "!namenode-down", "nn2 (127.0.0.2:8020) is down"},
	{"one of two standbys is down", 3, []fault{nameNode(1, Down)}, "namenode-down", "nn3 can take over"},
	{"the standby's host is lost", 2, []fault{nameNode(1, Silent), controller(1, Silent), journalNode(1, Silent), member(1, Silent)},
		"!namenode-down journalnode-down member-down", "neither nn2"},
	{"the standby is silent only to us", 2, []fault{nameNode(1, Silent), report(1, func(r *control.Report) { r.Healthy = true })}, "?namenode-unknown", ""},
	{"the standby denies us", 2, []fault{nameNode(1, Denied)}, "?namenode-unknown", "Cannot tell"},
	{"the active denies us", 2, []fault{nameNode(0, Denied)}, "?namenode-unknown", "Cannot tell"},
	{"one standby is down and one denies us", 3, []fault{nameNode(1, Down), nameNode(2, Denied)}, "?namenode-unknown namenode-down", ""},
	{"the standby is starting", 2, []fault{role(1, Initializing)}, "!namenode-starting", ""},
	{"the standby is unhealthy", 2, []fault{func(s *Status) { s.NameNodes[1].Unhealthy = "no space" }}, "!namenode-unhealthy", "no space"},
	{"the standby is in safe mode", 2, []fault{safeMode(1)}, "!standby-safe-mode", "by hand"},
	{"safe mode makes it unhealthy", 2, []fault{safeMode(1), func(s *Status) { s.NameNodes[1].Unhealthy = "safe mode" }}, "!standby-safe-mode", ""},
	{"the active is in safe mode", 2, []fault{safeMode(0)}, "active-safe-mode", ""},
	{"the standby lags", 2, []fault{func(s *Status) { *s.NameNodes[1].Lag = maxStandbyLag + 1 }}, "standby-lagging", ""},

	{"the standby's controller is down", 2, []fault{controller(1, Down)}, "!controller-down", "nn2's controller"},
	{"the active's controller is down", 2, []fault{controller(0, Down), holder("")}, "controller-down", ""},
	{"the controllers deny us", 2, []fault{controller(0, Denied), controller(1, Denied)}, "-partial-view", ""},
	{"the controller has ceded", 2, []fault{report(1, func(r *control.Report) { r.Abstains = "it has ceded" })}, "!controller-aside", "ceded"},
	{"another holds the lock", 2, []fault{holder("nn2")}, "lock-mismatch", ""},
	{"a bad keytab", 2, []fault{credential(1, login.Failure)}, "!credentials", "is old"},
	{"an old certificate", 2, []fault{credential(1, login.Warning), credential(0, login.OK)}, "credentials", ""},
	{"the KDC is down", 2, []fault{noKDC(1, nil)}, "?credentials", "no KDC answers"},
	{"the KDC is down and the standby needs it", 2, []fault{noKDC(1, &NameNodeDetail{})}, "!credentials", "no KDC answers"},
	{"the KDC is down and the standby keeps its tickets", 2, []fault{noKDC(1, &NameNodeDetail{KeepsTickets: true})}, "credentials", ""},
	{"paused", 2, []fault{hold(""), report(1, func(r *control.Report) { r.Abstains = "paused" })}, "!failover-paused", "work"},
	{"the standby is held", 2, []fault{hold("nn2")}, "!namenode-held", ""},

	{"a bad SSH key", 2, []fault{rehearsed(1, "nn1", control.Failed), rehearsed(0, "nn2", control.Failed)}, "!fencing-broken fencing-broken", "could not fence nn1"},
	{"a bad SSH key and a shell", 2, []fault{rehearsed(1, "nn1", control.Failed, control.NotRun)}, "fencing-broken", ""},
	{"only the way back is broken", 2, []fault{rehearsed(1, "nn1", control.Passed), rehearsed(0, "nn2", control.Failed)}, "fencing-broken", ""},

	{"both standby with no controllers", 2, []fault{role(0, Standby), controller(0, Down), controller(1, Down), holder("")},
		"!controller-down !controller-down", "No NameNode is active: nn1's controller"},
	{"both standby for no known reason", 2, []fault{role(0, Standby), holder("")}, "!no-active", "nobody holds the lock"},
	{"both standby with no quorum", 2, []fault{role(0, Standby), noQuorum}, "!no-quorum", "No NameNode is active: ZooKeeper has no quorum"},
	{"blocked on fencing", 2, []fault{nameNode(0, Silent), controller(0, Silent), holder("nn2"), refused(1, core.NotFenced), doing(1, "fencing nn1"),
		rehearsed(1, "nn1", control.Failed)}, "!fencing-blocked namenode-down", "nn1 could not be fenced (it timed out)"},
	{"blocked on fencing under Java", 2, []fault{nameNode(0, Down), java(1), holder("")}, "!fencing-blocked namenode-down", "fencing it is failing"},
	{"fencing has been confirmed", 2, []fault{nameNode(0, Down), holder("nn2"), refused(1, core.NotFenced), election(func(e *Election) { e.Proof = core.OperatorProof })},
		"?failover-under-way namenode-down", ""},
	{"the promotion failed", 2, []fault{nameNode(0, Down), holder(""), refused(1, core.PromotionError)}, "!promotion-failed namenode-down", ""},
	{"the controller cannot reach the journal", 2, []fault{nameNode(0, Down), holder(""), refused(1, core.NoJournal)}, "!no-journal-majority namenode-down", ""},
	{"a promotion runs", 2, []fault{nameNode(0, Down), nameNode(1, Silent), holder("nn2"), doing(1, "promoting nn2")}, "?failover-under-way namenode-down", "promoting nn2"},
	{"the active hangs", 2, []fault{nameNode(0, Silent)}, "?failover-under-way namenode-down", "still has the lock"},

	{"a JournalNode is unformatted", 2, []fault{unformatted(2)}, "journalnode-unformatted", ""},
	{"a JournalNode has restarted", 2, []fault{writing(2, No)}, "journalnode-lagging", ""},
	{"a JournalNode is slow", 2, []fault{func(s *Status) { *s.JournalNodes[2].Lag = maxQuorumLag + 1 }}, "journalnode-lagging", ""},
	{"two JournalNodes have restarted", 2, []fault{writing(1, No), writing(2, No)}, "journal-minority", ""},
	{"no journal majority", 2, []fault{journalNode(0, Down), unformatted(1)}, "!no-journal-majority journalnode-unformatted", "only 1 of 3"},
	{"the active died of it", 2, []fault{journalNode(0, Down), journalNode(1, Down), nameNode(0, Down), holder(""), refused(1, core.NoJournal)},
		"!no-journal-majority namenode-down", "No NameNode is active: only 1 of 3"},
	{"the JournalNodes deny us", 2, []fault{journalNode(0, Denied), journalNode(1, Denied), journalNode(2, Down)}, "?journal-unknown", ""},
	{"a client's files", 2, []fault{func(s *Status) { s.SharedEdits, s.JournalNodes = "", nil }}, "?journal-unknown", ""},
	{"shared edits on NFS", 2, []fault{func(s *Status) { s.SharedEdits, s.JournalNodes = "file:///nfs", nil }}, "", ""},

	{"a member is down", 2, []fault{member(1, Down)}, "member-down", ""},
	{"a member has started alone", 2, []fault{standalone(1)}, "?member-down", "runs standalone"},
	{"a member lags", 2, []fault{func(s *Status) { *s.Ensemble[1].Lag = maxQuorumLag + 1 }}, "member-lagging", ""},
	{"no quorum", 2, []fault{noQuorum}, "!no-quorum", "127.0.0.3:2181 runs but is in no quorum"},
	{"ZooKeeper is out of our reach", 2, []fault{unreachableEnsemble}, "?election-unknown", "but not us"},
	{"the leader has just been lost", 2, []fault{member(0, Silent), election(func(e *Election) { *e = Election{Contact: lost(e.Contact, Down)} })},
		"?election-unknown member-down", "its leader seems to be"},
	{"the znodes are closed to us", 2, []fault{election(func(e *Election) { *e = Election{Contact: lost(e.Contact, Denied)} })}, "?election-unknown", ""},
	{"not formatted", 2, []fault{role(0, Standby), controller(0, Down), controller(1, Down), election(func(e *Election) { e.Unformatted = true })},
		"!election-unformatted", ""},
}

func TestJudge(t *testing.T) {
	marks := map[Severity]string{Blocker: "!", Doubt: "?", Advice: "-"}
	unused := slices.Clone(Codes)
	for _, c := range judgeCases {
		s := with(c.nameNodes, c.faults...)
		var got []string
		for _, f := range s.Findings {
			got = append(got, marks[f.Severity]+string(f.Code))
			unused = slices.DeleteFunc(unused, func(code Code) bool { return code == f.Code })
		}
		want := Yes
		if strings.HasPrefix(c.want, "!") {
			want = No
		} else if strings.HasPrefix(c.want, "?") {
			want = Unknown
		}
		if strings.Join(got, " ") != c.want || s.Verdict.CanFailOver != want || !strings.Contains(s.Verdict.Summary, c.summary) {
			t.Errorf("%s: got %q and %+v, want %q, %s and %q", c.name, got, s.Verdict, c.want, want, c.summary)
		}
	}
	if len(unused) > 0 {
		t.Errorf("no case gives %v", unused)
	}
}

// anyStatus mixes the faults of all cases.
func anyStatus(t *rapid.T) *Status {
	var all []fault
	for _, c := range judgeCases {
		if !strings.Contains(c.name, "NFS") && !strings.Contains(c.name, "client's") && !strings.Contains(c.name, "lags") && !strings.Contains(c.name, "slow") {
			all = append(all, c.faults...)
		}
	}
	var faults []fault
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(all)-1), 0, 6).Draw(t, "faults") {
		faults = append(faults, all[i])
	}
	return with(3, faults...)
}

func TestAYesIsEarned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			s := anyStatus(t)
			for _, f := range s.Findings {
				if !slices.Contains(Codes, f.Code) || f.Subject == "" || f.Remedy == "" || strings.ContainsFunc(f.Cause, unicode.IsControl) {
					t.Fatalf("malformed: %+v", f)
				}
			}
			if v := s.Verdict; v.CanFailOver != Yes {
				if v.Code != s.Findings[0].Code || v.Remedy == "" {
					t.Fatalf("%+v does not follow from %+v", v, s.Findings)
				}
				continue
			}
			formatted := 0
			for _, jn := range s.JournalNodes {
				if jn.Formatted {
					formatted++
				}
			}
			if s.Active() == nil || len(s.Verdict.Candidates) == 0 || formatted < 2 || s.Automatic && s.Election.Reach != Up {
				t.Fatalf("yes for %+v", s)
			}
			for _, id := range s.Verdict.Candidates {
				if nn := s.NameNode(id); nn.Role != Standby || nn.SafeMode != "" || s.Automatic && s.Controller(id).Lost() {
					t.Fatalf("%s is a candidate in %+v", id, s)
				}
			}
		}
	})
}

func TestALoneServerIsAWholeEnsemble(t *testing.T) {
	if s := with(2, standalone(0), func(s *Status) { s.Ensemble = s.Ensemble[:1] }); len(s.Findings) > 0 {
		t.Errorf("%+v", s.Findings)
	}
}
