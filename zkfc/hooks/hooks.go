// Package hooks runs the operator's commands after role changes and drills.
package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/internal/script"
	"understudy/zkfc/history"
)

const (
	// queueSize is how many events may wait for one hook.
	queueSize = 64
	// lastCall is how long hooks may hold up a stop. A restart must fit well within the session timeout.
	lastCall = time.Second
)

// Settings are the hooks and their deadline.
type Settings struct {
	Commands []string
	Timeout  time.Duration
}

// AddFlags declares the settings --hook and --hook-timeout.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.Commands, "hook", nil, "shell `command` to run after each role change, drill and order; may be repeated")
	flags.DurationVar(&s.Timeout, "hook-timeout", 30*time.Second, "deadline of each run of a hook")
}

// Event is what a hook reads on its standard input.
type Event struct {
	history.Entry
	Nameservice string `json:"nameservice"`
	// Local is the NameNode whose controller runs the hook.
	Local string `json:"local"`
}

// Counts are the ends that events have met, over all hooks.
type Counts struct{ Succeeded, Failed, TimedOut, Dropped int64 }

// Runner gives each hook every event, in order. Each hook has its own queue,
// so one that hangs holds up no other.
type Runner struct {
	nameservice, local string
	timeout            time.Duration
	hooks              []hook

	firing                               sync.Mutex
	succeeded, failed, timedOut, dropped atomic.Int64
}

type hook struct {
	command string
	queue   chan history.Entry
	// log names the hook by its place in the list: the command may hold a secret.
	log *zap.Logger
}

// New checks the settings, and starts nothing.
func New(settings Settings, nameservice, local string, log *zap.Logger) (*Runner, error) {
	if settings.Timeout <= 0 {
		return nil, fmt.Errorf("hook-timeout is %v: it must be positive", settings.Timeout)
	}
	r := &Runner{nameservice: nameservice, local: local, timeout: settings.Timeout}
	for i, command := range settings.Commands {
		if strings.TrimSpace(command) == "" {
			return nil, fmt.Errorf("hook %d is empty: give a command, or leave it out", i+1)
		}
		if _, err := exec.LookPath(script.Shell); err != nil {
			return nil, fmt.Errorf("hooks cannot run: %w", err)
		}
		r.hooks = append(r.hooks, hook{command, make(chan history.Entry, queueSize), log.With(zap.Int("hook", i+1))})
	}
	return r, nil
}

// Fire queues an entry and never waits for a hook. A full queue loses its
// oldest entry, since the latest one tells the present role.
func (r *Runner) Fire(entry history.Entry) {
	r.firing.Lock()
	defer r.firing.Unlock()
	for _, h := range r.hooks {
		if len(h.queue) == queueSize {
			select {
			case old := <-h.queue:
				r.drop(h, old, "its queue is full")
			default:
			}
		}
		h.queue <- entry
	}
}

func (r *Runner) drop(h hook, entry history.Entry, why string) {
	r.dropped.Add(1)
	h.log.Warn("a hook misses an event: "+why, zap.String("on", string(entry.Kind)))
}

// Counts returns the totals so far.
func (r *Runner) Counts() Counts {
	return Counts{r.succeeded.Load(), r.failed.Load(), r.timedOut.Load(), r.dropped.Load()}
}

// Run runs hooks until ctx ends, and then gives those in hand a last moment.
func (r *Runner) Run(ctx context.Context) {
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	var workers sync.WaitGroup
	for _, h := range r.hooks {
		workers.Go(func() {
			for ctx.Err() == nil || len(h.queue) > 0 {
				select {
				case entry := <-h.queue:
					r.run(running, h, entry)
				case <-ctx.Done():
				}
			}
		})
	}
	<-ctx.Done()
	defer time.AfterFunc(lastCall, func() { stop(errors.New("the controller is stopping")) }).Stop()
	workers.Wait()
}

func (r *Runner) run(ctx context.Context, h hook, entry history.Entry) {
	if ctx.Err() != nil {
		r.drop(h, entry, context.Cause(ctx).Error())
		return
	}
	late := fmt.Errorf("not done within %v (hook-timeout)", r.timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, late)
	defer cancel()
	event := Event{entry, r.nameservice, r.local}
	log, began := h.log.With(zap.String("on", string(entry.Kind))), time.Now()
	input, err := json.Marshal(event)
	if err == nil {
		err = script.Command{Purpose: "hook", Text: h.command, Env: event.environment(), Stdin: append(input, '\n'), Log: log}.Run(ctx)
	}
	switch {
	case err == nil:
		r.succeeded.Add(1)
		log.Info("ran a hook", zap.Duration("took", time.Since(began)))
		return
	case errors.Is(err, late):
		r.timedOut.Add(1)
	default:
		r.failed.Add(1)
	}
	log.Warn("a hook failed", zap.Error(err))
}

// environment is ours and the event's main facts. Each is always set, if only to nothing.
func (e Event) environment() []string {
	var result string
	if e.Drill != nil {
		result = string(e.Drill.Result)
	}
	facts := []string{
		"UNDERSTUDY_EVENT=" + string(e.Kind),
		"UNDERSTUDY_EVENT_NAMESERVICE=" + e.Nameservice,
		"UNDERSTUDY_EVENT_LOCAL=" + e.Local,
		"UNDERSTUDY_EVENT_NAMENODE=" + e.NameNode,
		"UNDERSTUDY_EVENT_FROM=" + e.From,
		"UNDERSTUDY_EVENT_CAUSE=" + string(e.Cause),
		"UNDERSTUDY_EVENT_RESULT=" + result,
		"UNDERSTUDY_EVENT_SUMMARY=" + e.Summary,
		"UNDERSTUDY_EVENT_TIME=" + strconv.FormatInt(e.At.Unix(), 10),
	}
	for i, fact := range facts {
		facts[i] = strings.ReplaceAll(fact, "\x00", " ")
	}
	return slices.Concat(os.Environ(), facts)
}
