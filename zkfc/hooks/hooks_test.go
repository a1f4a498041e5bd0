package hooks

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"understudy/test/stock"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
)

// newRunner's commands run in an empty folder.
func newRunner(t *testing.T, timeout time.Duration, commands ...string) (*Runner, *observer.ObservedLogs) {
	t.Chdir(t.TempDir())
	sink, logs := observer.New(zap.InfoLevel)
	r, err := New(Settings{commands, timeout}, "stage", "nn1", zap.New(sink))
	stock.Check(t, err)
	return r, logs
}

func start(t *testing.T, r *Runner) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { r.Run(ctx); close(done) }()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

func await(t *testing.T, r *Runner, want Counts) {
	t.Helper()
	stock.Eventually(t, stock.Patience, fmt.Sprintf("%+v", want), func() error {
		if got := r.Counts(); got != want {
			return fmt.Errorf("%+v", got)
		}
		return nil
	})
}

func read(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	stock.Check(t, err)
	return string(data)
}

func TestFactsArriveAsData(t *testing.T) {
	r, _ := newRunner(t, stock.Patience, `cat >json; printf %s "$UNDERSTUDY_EVENT $UNDERSTUDY_EVENT_LOCAL $UNDERSTUDY_EVENT_SUMMARY" >env`)
	start(t, r)
	const summary = "$(touch ran) `touch ran`'; touch ran; \"\n\x00"
	r.Fire(history.Entry{Kind: core.Promoted, Summary: summary})
	await(t, r, Counts{Succeeded: 1})
	var event Event
	stock.Check(t, json.Unmarshal([]byte(read(t, "json")), &event))
	if event.Summary != summary || event.Nameservice != "stage" {
		t.Errorf("stdin had %+v", event)
	}
	if got := read(t, "env"); got != "promoted nn1 "+strings.ReplaceAll(summary, "\x00", " ") {
		t.Errorf("the environment had %q", got)
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the summary ran as a command")
	}
}

func TestAFullQueueKeepsTheLatestInOrder(t *testing.T) {
	r, _ := newRunner(t, stock.Patience, `echo $UNDERSTUDY_EVENT_SUMMARY >>seen`)
	var want string
	for i := range queueSize + 10 {
		r.Fire(history.Entry{Summary: strconv.Itoa(i)})
		if i >= 10 {
			want += fmt.Sprintln(i)
		}
	}
	start(t, r)
	await(t, r, Counts{Succeeded: queueSize, Dropped: 10})
	if got := read(t, "seen"); got != want {
		t.Errorf("the hook saw %q", got)
	}
}

func TestAHangHoldsUpNeitherOtherHooksNorAStop(t *testing.T) {
	r, logs := newRunner(t, time.Hour, "sleep 600 # secret", "true", "false")
	stop := start(t, r)
	for range 3 {
		r.Fire(history.Entry{})
	}
	await(t, r, Counts{Succeeded: 3, Failed: 3})
	stop()
	await(t, r, Counts{Succeeded: 3, Failed: 4, Dropped: 2})
	if all := fmt.Sprint(logs.All()); strings.Contains(all, "secret") {
		t.Errorf("the command is in the log: %s", all)
	}
}

func TestTheDeadlineMovesOnToTheNextEvent(t *testing.T) {
	r, _ := newRunner(t, 50*time.Millisecond, "sleep 600")
	start(t, r)
	r.Fire(history.Entry{})
	r.Fire(history.Entry{})
	await(t, r, Counts{TimedOut: 2})
}

func TestBadSettings(t *testing.T) {
	for want, settings := range map[string]Settings{"hook-timeout": {}, "hook 2 is empty": {[]string{"true", " "}, time.Second}} {
		if _, err := New(settings, "stage", "nn1", zap.NewNop()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
