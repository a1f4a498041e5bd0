package page

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"understudy/hdfsconf/login"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/hooks"
	"understudy/zkfc/status"
)

// fake is a controller whose surveys take a second.
type fake struct {
	*Page
	handler http.Handler
	report  control.Report
	status  status.Status
	stuck   bool
	surveys atomic.Int32
}

func newFake(t *testing.T) *fake {
	f := new(fake)
	report := func(ctx context.Context) (control.Report, error) {
		if f.stuck {
			<-ctx.Done()
		}
		return f.report, ctx.Err()
	}
	f.Page = New(t.Context(), Controller{
		Nameservice: "stage", NameNode: "nn1", Report: report,
		State: func(ctx context.Context) (core.State, error) { r, err := report(ctx); return r.State, err },
		Survey: func(context.Context) *status.Status {
			f.surveys.Add(1)
			time.Sleep(time.Second)
			return &f.status
		},
		History: func(_ context.Context, last int) (listing history.Listing) {
			for i := 600 - min(last, 600); i < 600; i++ {
				listing.Entries = append(listing.Entries, history.Entry{ID: strconv.Itoa(i)})
			}
			return listing
		},
		Hooks:    func() hooks.Counts { return hooks.Counts{} },
		Expiries: func() map[string]time.Time { return map[string]time.Time{"ticket": time.Unix(300, 0)} },
	})
	f.handler = f.Handler(func(next http.Handler) http.Handler { return onlyHosts([]string{"Example.com", "nn1.test."}, next) })
	return f
}

func (f *fake) ask(method, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, httptest.NewRequest(method, target, nil))
	return w
}

func withFake(t *testing.T, test func(*testing.T, *fake)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFake(t)) })
}

func TestViewersShareOneSurvey(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		expect := func(when string, want int32) {
			t.Helper()
			if got := f.surveys.Load(); got != want {
				t.Errorf("%s: %d surveys, want %d", when, got, want)
			}
		}
		for _, path := range []string{"/", "/live", "/active", "/controller.json", "/history.json"} {
			f.ask("GET", path)
		}
		time.Sleep(time.Hour)
		expect("idle", 0)
		var viewers sync.WaitGroup
		for range 50 {
			viewers.Go(func() { f.ask("GET", "/status.json"); f.ask("GET", "/metrics") })
		}
		viewers.Wait()
		expect("fifty viewers", 1)
		time.Sleep(2 * freshFor)
		f.ask("GET", "/status.json")
		expect("later", 2)
	})
}

func TestProbesFailWhileTheLoopIsStuck(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		for _, c := range []struct {
			serving, stuck bool
			live, active   int
		}{{true, false, 200, 200}, {false, false, 200, 503}, {true, true, 503, 503}} {
			f.report.Serving, f.stuck = c.serving, c.stuck
			for _, method := range []string{"GET", "HEAD", "OPTIONS"} {
				if live, active := f.ask(method, "/live").Code, f.ask(method, "/active").Code; live != c.live || active != c.active {
					t.Errorf("%s, %+v: got %d and %d", method, c, live, active)
				}
			}
		}
		if body := f.ask("GET", "/metrics").Body.String(); !strings.Contains(body, `zkfc_live{namenode="nn1",nameservice="stage"} 0`) || strings.Contains(body, "zkfc_serving") {
			t.Errorf("a stuck loop has these metrics:\n%s", body)
		}
	})
}

func TestRefusals(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		for request, want := range map[string]int{
			"GET http://127.0.0.1:8029/": 200, "GET http://[::1]:8029/": 200, "GET http://localhost:1/": 200,
			"GET http://NN1.test:8029/": 200, "GET http://example.com./": 200,
			"GET http://other.test/": 421, "GET http://other.test/metrics": 421, "GET http://127.0.0.1.other.test/status.json": 421,
			"GET http://localhost.other.test/history.json": 421, "GET http://other.test/live": 200,
			"POST /": 405, "DELETE /history.json": 405, "GET /assets/page.html": 404,
			"GET /history.json?last=0": 400, "GET /history.json?last=x": 400, "GET /history.json?last=10001": 400,
		} {
			method, target, _ := strings.Cut(request, " ")
			w := f.ask(method, target)
			if w.Code != want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), denyAll) {
				t.Errorf("%s: got %d %v, want %d", request, w.Code, w.Header(), want)
			}
		}
	})
}

func TestHistoryGivesTheLastEntries(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		for query, want := range map[string]int{"": history.DefaultSize, "?last=3": 3, "?last=550": 550, "?last=10000": 600} {
			var got history.Listing
			err := json.Unmarshal(f.ask("GET", "/history.json"+query).Body.Bytes(), &got)
			if err != nil || len(got.Entries) != want || got.Entries[want-1].ID != "599" {
				t.Errorf("%q: %d entries, %v", query, len(got.Entries), err)
			}
		}
	})
}

func TestAnUnchangedHistoryIsNotSentAgain(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		tag := f.ask("GET", "/history.json?last=3").Header().Get("ETag")
		for query, want := range map[string]int{"?last=3": http.StatusNotModified, "?last=4": http.StatusOK} {
			w, r := httptest.NewRecorder(), httptest.NewRequest("GET", "/history.json"+query, nil)
			r.Header.Set("If-None-Match", tag)
			if f.handler.ServeHTTP(w, r); w.Code != want {
				t.Errorf("%s: got %d, want %d", query, w.Code, want)
			}
		}
	})
}

func TestMetricsSurviveRepeatsAndBadText(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		finding := status.Finding{Code: status.MemberDown, Severity: status.Warning, Subject: "a\xff\"\n"}
		f.status.Findings = []status.Finding{finding, finding}
		f.report.Rehearsals = []control.Rehearsal{{Victim: "nn2", Method: "sshfence", Outcome: control.Passed}, {Victim: "nn2", Method: "sshfence", Outcome: control.Failed}}
		f.report.Credentials = []login.Finding{
			{Topic: login.TopicCertificate, Level: login.Failure, Expires: time.Unix(100, 0)},
			{Topic: login.TopicCertificate, Level: login.OK, Expires: time.Unix(200, 0)},
			{Topic: login.TopicKeytab, Level: login.OK, Expires: time.Unix(50, 0)},
		}
		f.Observe(history.Entry{Kind: core.Promoted, Cause: core.NoActive})
		f.Observe(history.Entry{Kind: core.Promoted, From: "nn2", Cause: core.Died, Phases: []core.Phase{{Name: "sshfence", Took: time.Second}, {Name: "sshfence", Took: time.Second}}})
		f.Observe(history.Entry{Kind: core.Blocked, Cause: core.NotFenced})
		body := strings.NewReplacer(`namenode="nn1",nameservice="stage"`, "_").Replace(f.ask("GET", "/metrics").Body.String())
		for _, want := range []string{
			`zkfc_finding{code="member-down",_,severity="warning",subject="a?\"\n"} 1`,
			`zkfc_rehearsal{method="sshfence",_,outcome="failed",position="2",victim="nn2"} 1`,
			`zkfc_credential_failed{_,topic="certificate"} 1`,
			`zkfc_credential_expiry_timestamp_seconds{_,topic="certificate"} 100`,
			`zkfc_credential_expiry_timestamp_seconds{_,topic="ticket"} 300`,
			`zkfc_events_total{event="promoted",_} 2`,
			`zkfc_failovers_total{cause="died",_} 1`,
			`zkfc_failovers_total{cause="no-active",_} 0`,
			`zkfc_refusals_total{cause="fencing-failed",_} 1`,
			`zkfc_last_failover_phase_seconds{_,phase="sshfence"} 2`,
		} {
			if !strings.Contains(body, want+"\n") {
				t.Errorf("no %s", want)
			}
		}
		if strings.Contains(body, `expiry_timestamp_seconds{_,topic="keytab"}`) {
			t.Error("a ticket's end is given as the keytab's")
		}
	})
}
