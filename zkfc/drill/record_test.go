package drill

import (
	"encoding/json"
	"errors"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"pgregory.net/rapid"

	"understudy/zkfc/history"
)

const someID = "20270501-110000-abcd"

func running(s stage) *record {
	return &record{Format: 1, Running: &progress{Owner: "ours", Stage: s, Report: history.Drill{ID: someID, Victim: "nn1"}}}
}

// A record that this release stored must open in every later one.
func TestFormat1(t *testing.T) {
	r, err := decodeRecord([]byte(`{"format":1,"slot":"2027-05-01T11:00:00Z","restarted":"20270501-110000-abcd","later":true,
		"running":{"report":{"id":"20270501-110000-abcd","victim":"nn1"},"owner":"o","stage":"measured","parent":"/tmp","return_timeout_nanoseconds":5},
		"halted":{"id":"20270401-110000-abcd","result":"failed","failures":["slow"]}}`))
	if err != nil {
		t.Fatal(err)
	}
	if p := r.Running; p.dir() != "/tmp/understudy-drill-"+someID || p.Stage != measured || p.ReturnTimeout != 5 || p.Owner != "o" ||
		r.Slot.Hour() != 11 || r.Restarted != someID || r.Halted.Summary() != "drill 20270401-110000-abcd failed: slow" {
		t.Errorf("got %+v and %+v", r, p)
	}
}

func TestBadRecords(t *testing.T) {
	for data, want := range map[string]string{
		`{"format":2,"running":7}`: "upgrade this controller",
		`{}`:                       "delete it",
		`junk`:                     "delete it",
		`{"format":1,"running":{"report":{"id":"x/../user"}}}`: "delete it",
	} {
		if _, err := decodeRecord([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", data, err)
		}
	}
}

// Whatever the znode holds, the clean-up stays within a directory with a drill's name.
func FuzzRecord(f *testing.F) {
	seed, _ := json.Marshal(running(struck))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := decodeRecord(data); err == nil && r.Running != nil && path.Base(r.Running.dir()) != dirPrefix+r.Running.Report.ID {
			t.Fatalf("got %s", r.Running.dir())
		}
	})
}

func TestOnlyAnArmedDrillStrikes(t *testing.T) {
	scheduled := running(armed)
	scheduled.Running.Report.Slot = time.Now()
	for name, c := range map[string]struct {
		record                     *record
		id, self, holder, blackout string
		ok                         bool
	}{
		"armed":                   {running(armed), someID, "nn1", "ours", "", true},
		"by hand in a blackout":   {running(armed), someID, "nn1", "ours", "12-24", true},
		"scheduled in a blackout": {scheduled, someID, "nn1", "ours", "12-24", false},
		"no drill":                {&record{}, someID, "nn1", "ours", "", false},
		"another drill":           {running(armed), "20270501-110000-zzzz", "nn1", "ours", "", false},
		"another victim":          {running(armed), someID, "nn2", "ours", "", false},
		"no coordinator":          {running(armed), someID, "nn1", "", "", false},
		"another coordinator":     {running(armed), someID, "nn1", "theirs", "", false},
		"too early":               {running(preparing), someID, "nn1", "ours", "", false},
		"called off":              {running(calledOff), someID, "nn1", "ours", "", false},
		"a second time":           {running(struck), someID, "nn1", "ours", "", false},
		"an unknown stage":        {running("later"), someID, "nn1", "ours", "", false},
	} {
		if err := markStruck(c.id, c.self, c.holder, c.blackout)(c.record); (err == nil) != c.ok || c.ok && c.record.Running.Stage != struck {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestConclude(t *testing.T) {
	report := func(result history.DrillResult) *history.Drill {
		return &history.Drill{ID: someID, Result: result, Ended: time.Unix(1, 0)}
	}
	earlier := &history.Drill{ID: "earlier"}
	for _, result := range []history.DrillResult{history.DrillPassed, history.DrillFailed, history.DrillRefused} {
		stored, ours := running(revived), report(result)
		stored.Last, stored.Halted = earlier, earlier
		if err := conclude(ours, "theirs")(stored); !errors.Is(err, errTakenOver) {
			t.Errorf("%s by another: %v", result, err)
		}
		for range 2 { // the first reply is lost
			if err := conclude(ours, "ours")(stored); err != nil || stored.Running != nil ||
				(stored.Last == ours) == (result == history.DrillRefused) || (stored.Halted == ours) != (result == history.DrillFailed) || stored.Halted == nil {
				t.Errorf("%s: %v, %+v", result, err, stored)
			}
		}
	}
	finished := &record{Last: &history.Drill{ID: someID, Result: history.DrillFailed, Ended: time.Unix(2, 0)}}
	if err := conclude(report(history.DrillPassed), "ours")(finished); !errors.Is(err, errTakenOver) {
		t.Errorf("after another has finished it: %v", err)
	}
}

func TestASlotIsClaimedOnceAndNeverMadeUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stored record
		latest := int64(-1)
		for _, minute := range rapid.SliceOf(rapid.Int64Range(0, 200)).Draw(t, "claims") {
			if won := claim(time.Unix(60*minute, 0))(&stored) == nil; won != (minute > latest) {
				t.Fatalf("minute %d after %d: won %v", minute, latest, won)
			}
			latest = max(latest, minute)
		}
	})
}

func TestRepeatedRefusalsAreRecordedHourly(t *testing.T) {
	var recorded refusals
	for _, c := range []struct {
		minute int64
		gate   string
		news   bool
	}{{0, "lag", true}, {1, "lag", false}, {2, "journal", true}, {3, "lag", false}, {60, "lag", true}, {61, "journal", false}} {
		if got := recorded.isNews(&history.Drill{Slot: time.Unix(60*c.minute, 0), Gates: []history.Gate{{Name: c.gate}}}); got != c.news {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for args, want := range map[string]string{
		"": "",
		"--drill-supervised --drill-restart-command=x": "choose one",
		"--drill-mode=gentle":                          "kill or graceful",
		"--drill-budget=0":                             "drill-budget",
		"--drill-return-timeout=100h":                  "at most 24h",
		"--drill-dir=tmp":                              "begins with /",
		"--drill-max-lag=-1":                           "drill-max-lag",
		"--drill-schedule=tuesday":                     "drill schedule",
		"--drill-time-zone=CEST":                       "drill time zone",
		"--drill-blackout=12-24,christmas":             `drill blackout "christmas"`,
	} {
		var settings Settings
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		settings.AddFlags(flags)
		if err := flags.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		if _, err := New(Host{}, settings); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
