package gates

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/ipc"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/status"
)

var up = status.Contact{Reach: status.Up}

// sound returns a scheduled drill's facts, with nn1 active, nn2 and nn3 standbys, and nn4 an observer without a controller.
func sound(conf *hdfsconf.Config) *Facts {
	now := time.Date(2027, 5, 1, 0, 0, 0, 0, time.UTC)
	s := &status.Status{At: now, Verdict: status.Verdict{CanFailOver: status.Yes}, Election: &status.Election{Contact: up, Holder: "nn1", Voters: 3}}
	f := &Facts{Status: s, Scheduled: true, Config: conf, MaxLag: 1000, Controllers: map[string]Controller{}}
	ids := []string{"nn1", "nn2", "nn3", "nn4"}
	for i, role := range []status.Role{status.Active, status.Standby, status.Standby, status.Observer} {
		s.NameNodes = append(s.NameNodes, status.NameNode{ID: ids[i], Contact: up, Role: role, Ready: true, Lag: new(int64(0)),
			Detail: &status.NameNodeDetail{Version: "3.4.2", LiveDataNodes: 50, Blocks: 10_000, Checkpoint: now.Add(-90 * time.Minute)}})
	}
	for _, id := range ids[:3] {
		c := Controller{Consent: control.Consent{Allowed: true, PID: 7, Restart: "its supervisor"}}
		for _, peer := range ids {
			if peer != id {
				c.Report.Rehearsals = append(c.Report.Rehearsals, control.Rehearsal{Victim: peer, Outcome: control.Passed}, control.Rehearsal{Victim: peer, Outcome: control.NotRun})
			}
		}
		c.Report.Credentials = []login.Finding{{Topic: login.TopicKeytab, Level: login.Warning, Message: "readable by all"}}
		f.Controllers[id] = c
		s.JournalNodes = append(s.JournalNodes, status.JournalNode{Contact: up, Formatted: true, Writing: status.Yes})
		s.Ensemble = append(s.Ensemble, status.Member{Contact: up, Mode: "follower"})
	}
	return f
}

func controller(id string, change func(*Controller)) func(*Facts) {
	return func(f *Facts) {
		c := f.Controllers[id]
		change(&c)
		f.Controllers[id] = c
	}
}

func finding(id string, f login.Finding) func(*Facts) {
	return controller(id, func(c *Controller) { c.Report.Credentials = append(c.Report.Credentials, f) })
}

func nameNode(i int, change func(*status.NameNode)) func(*Facts) {
	return func(f *Facts) { change(&f.Status.NameNodes[i]) }
}

func detail(i int, change func(*status.NameNodeDetail)) func(*Facts) {
	return nameNode(i, func(nn *status.NameNode) {
		if nn.Detail != nil {
			change(nn.Detail)
		}
	})
}

func election(change func(*status.Election)) func(*Facts) {
	return func(f *Facts) {
		if f.Status.Election != nil {
			change(f.Status.Election)
		}
	}
}

// faults close exactly the gates before the colon, and one of those says what follows it.
var faults = map[string]func(*Facts){
	"one-at-a-time: held":             func(f *Facts) { f.Busy = errors.New("held") },
	"schedule: -acknowledge":          func(f *Facts) { f.Halted = &history.Drill{ID: "x"} },
	"schedule: 12-24":                 controller("nn1", func(c *Controller) { c.Consent.Blackout = "12-24" }),
	"maintenance: new disks":          election(func(e *status.Election) { e.Maintenance = []core.Hold{{NameNode: "nn3", Reason: "new disks"}} }),
	"upgrade: rolling":                detail(1, func(d *status.NameNodeDetail) { d.RollingUpgrade = true }),
	"upgrade: not finalized":          detail(0, func(d *status.NameNodeDetail) { d.Upgrade = true }),
	"upgrade: different versions":     detail(3, func(d *status.NameNodeDetail) { d.Version = "3.5.0" }),
	"active: does not hold the lock":  election(func(e *status.Election) { e.Holder = "nn2" }),
	"active: safe mode":               nameNode(0, func(nn *status.NameNode) { nn.SafeMode = "on" }),
	"standby: nn3 is in safe mode":    nameNode(2, func(nn *status.NameNode) { nn.SafeMode = "on" }),
	"standby: unhealthy":              nameNode(1, func(nn *status.NameNode) { nn.Unhealthy = "no disk" }),
	"standby: no ready standby":       nameNode(1, func(nn *status.NameNode) { nn.Ready = false }),
	"lag: 1001 edits":                 nameNode(2, func(nn *status.NameNode) { nn.Lag = new(int64(1001)) }),
	"lag: nn1's last transaction":     nameNode(0, func(nn *status.NameNode) { nn.Lag = nil }),
	"lag blocks: cannot be judged":    nameNode(1, func(nn *status.NameNode) { nn.Lag = nil }),
	"datanodes: sees 49":              detail(2, func(d *status.NameNodeDetail) { d.LiveDataNodes = 49 }),
	"datanodes: sees 51":              detail(1, func(d *status.NameNodeDetail) { d.LiveDataNodes = 51 }),
	"blocks: differ by 110":           detail(1, func(d *status.NameNodeDetail) { d.Blocks = 10_111 }),
	"blocks: counts 0":                detail(2, func(d *status.NameNodeDetail) { d.Blocks = 0 }),
	"checkpoint: 2h1m":                func(f *Facts) { f.Status.At = f.Status.At.Add(31 * time.Minute) },
	"checkpoint: 3000000":             detail(0, func(d *status.NameNodeDetail) { d.SinceCheckpoint = 3_000_000 }),
	"checkpoint: cannot be judged":    detail(0, func(d *status.NameNodeDetail) { d.Checkpoint = time.Time{} }),
	"journal: silent":                 func(f *Facts) { f.Status.JournalNodes[0].Reach = status.Silent },
	"journal: not formatted":          func(f *Facts) { f.Status.JournalNodes[0].Formatted = false },
	"journal: -rollEdits":             func(f *Facts) { f.Status.JournalNodes[1].Writing = status.No },
	"journal: cannot be judged":       func(f *Facts) { f.Status.JournalNodes[2].Writing = status.Unknown },
	"ensemble: denied":                func(f *Facts) { f.Status.Ensemble[0].Reach = status.Denied },
	"ensemble: looking":               func(f *Facts) { f.Status.Ensemble[2].Mode = status.Looking },
	"ensemble: 3 of the ensemble's 5": election(func(e *status.Election) { e.Voters = 5 }),
	"ensemble: far behind": func(f *Facts) {
		f.Status.Findings = []status.Finding{{Code: status.MemberLagging, Cause: "far behind"}}
	},
	"controllers: has ceded":                    controller("nn2", func(c *Controller) { c.Report.Abstains = "has ceded" }),
	"controllers: busy":                         controller("nn3", func(c *Controller) { c.Report.Doing = "promoting" }),
	"controllers fencing credentials: Hadoop's": controller("nn3", func(c *Controller) { c.Err = ipc.Errorf(ipc.ClassNoSuchMethod, "") }),
	"fencing: has not rehearsed":                controller("nn2", func(c *Controller) { c.Report.Rehearsals = nil }),
	"fencing: could not fence nn2":              controller("nn1", func(c *Controller) { c.Report.Rehearsals[0].Outcome = control.Failed }),
	"credentials: no KDC":                       finding("nn2", login.Finding{Topic: login.TopicTicket, Level: login.Warning, Message: "no KDC"}),
	"credentials: refused":                      finding("nn1", login.Finding{Topic: login.TopicACL, Level: login.Failure, Message: "refused"}),
	"consent: allow-drills":                     controller("nn1", func(c *Controller) { c.Consent.Allowed = false }),
	"process: a proxy":                          controller("nn1", func(c *Controller) { c.Consent.PID, c.Consent.Unverified = 0, "a proxy" }),
	"restart: no way":                           controller("nn1", func(c *Controller) { c.Consent.Restart = "" }),
	"verdict: does not promise":                 func(f *Facts) { f.Status.Verdict.CanFailOver = status.Unknown },
	"maintenance active ensemble: off":          func(f *Facts) { f.Status.Election = nil },
	"upgrade datanodes blocks: its /jmx":        nameNode(1, func(nn *status.NameNode) { nn.Detail, nn.DetailError = nil, "its /jmx" }),

	"schedule controllers fencing credentials consent process restart: not asked": func(f *Facts) {
		f.Controllers["nn1"] = Controller{Err: errors.New("not asked"), Report: f.Controllers["nn1"].Report}
	},
	"upgrade standby lag datanodes blocks: nn3 is down": nameNode(2, func(nn *status.NameNode) {
		*nn = status.NameNode{ID: nn.ID, Contact: status.Contact{Reach: status.Down}}
	}),
	"schedule active lag datanodes blocks checkpoint consent process restart: no single": nameNode(0, func(nn *status.NameNode) { nn.Role = status.Standby }),
}

func closed(f *Facts) (names []string, details string) {
	for _, gate := range (&history.Drill{Gates: Judge(*f)}).Closed() {
		names, details = append(names, gate.Name), details+gate.Detail+"\n"
	}
	return names, details
}

func emptyConfig(t *testing.T) *hdfsconf.Config {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	conf, err := hdfsconf.Load(hdfsconf.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return conf
}

func TestEachFaultClosesItsGates(t *testing.T) {
	conf := emptyConfig(t)
	if names, details := closed(sound(conf)); names != nil {
		t.Fatalf("with no fault: %s", details)
	}
	provoked := map[string]bool{}
	for name, fault := range faults {
		want, text, _ := strings.Cut(name, ": ")
		f := sound(conf)
		fault(f)
		names, details := closed(f)
		if strings.Join(names, " ") != want || !strings.Contains(details, text) {
			t.Errorf("%s: got %v\n%s", name, names, details)
		}
		provoked[want] = true
	}
	for _, g := range table {
		if !provoked[g.name] {
			t.Errorf("no fault closes %s alone", g.name)
		}
	}
}

func TestNoFaultHidesAnother(t *testing.T) {
	conf, names := emptyConfig(t), slices.Sorted(maps.Keys(faults))
	rapid.Check(t, func(t *rapid.T) {
		f := sound(conf)
		chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 6, rapid.ID).Draw(t, "faults")
		for _, name := range chosen {
			faults[name](f)
		}
		got, _ := closed(f)
		for _, name := range chosen {
			gates, _, _ := strings.Cut(name, ":")
			if !slices.ContainsFunc(strings.Fields(gates), func(gate string) bool { return slices.Contains(got, gate) }) {
				t.Fatalf("%q went unnoticed among %v", name, got)
			}
		}
	})
}

func TestWithoutFactsNearlyAllIsClosed(t *testing.T) {
	for _, gate := range Judge(Facts{Status: new(status.Status), Busy: errors.New("no ZooKeeper"), Scheduled: true}) {
		// These say "all" or "none" of what the configuration lists, and here it lists nothing.
		if vacuous := slices.Contains([]string{"upgrade", "journal", "controllers", "fencing", "credentials"}, gate.Name); gate.Open && !vacuous {
			t.Errorf("%+v", gate)
		}
	}
}

func TestAnOperatorIsNotBoundByTheSchedule(t *testing.T) {
	f := sound(emptyConfig(t))
	f.Scheduled = false
	faults["schedule: -acknowledge"](f)
	faults["schedule: 12-24"](f)
	if names, details := closed(f); names != nil {
		t.Error(details)
	}
}

func TestLagExcusesBlocks(t *testing.T) {
	f := sound(emptyConfig(t))
	f.Status.NameNodes[1].Lag, f.Status.NameNodes[1].Detail.Blocks = new(int64(500)), 10_000-610
	if names, details := closed(f); names != nil {
		t.Error(details)
	}
}

func TestReturned(t *testing.T) {
	for name, want := range map[string]string{
		"consent: allow-drills":                             "",
		"standby: nn3 is in safe mode":                      "safe mode",
		"datanodes: sees 49":                                "sees 49",
		"lag: 1001 edits":                                   "",
		"controllers fencing credentials: Hadoop's":         "Hadoop's",
		"upgrade standby lag datanodes blocks: nn3 is down": "is down",
	} {
		f := sound(nil)
		faults[name](f)
		if err := Returned(f.Status, "nn3", f.Controllers["nn3"]); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	f := sound(nil)
	f.Status.NameNodes[2].Detail = nil
	if err := Returned(f.Status, "nn3", f.Controllers["nn3"]); !errors.Is(err, ErrShallow) {
		t.Errorf("after a quick survey: %v", err)
	}
}
