package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"understudy/internal/pause"
	"understudy/zkfc/status"
)

const (
	minInterval = 100 * time.Millisecond
	clearScreen = "\x1b[H\x1b[2J"
)

// overview is the JSON of -status.
type overview struct {
	CanFailOver  status.Answer    `json:"canFailOver"`
	Nameservices []*status.Status `json:"nameservices"`
}

func newOverview(statuses []*status.Status) overview {
	o := overview{status.Yes, statuses}
	for _, s := range statuses {
		o.CanFailOver = o.CanFailOver.Worse(s.Verdict.CanFailOver)
	}
	return o
}

func (o overview) exit() error {
	var findings []status.Finding
	for _, s := range o.Nameservices {
		findings = append(findings, s.Findings...)
	}
	return exitWith(o.CanFailOver, findings)
}

// gist leaves out the figures that change all the time.
func (o overview) gist() string {
	var text strings.Builder
	for _, s := range o.Nameservices {
		for _, nn := range s.NameNodes {
			fmt.Fprintln(&text, nn.Role)
		}
		for _, f := range s.Findings {
			fmt.Fprintln(&text, f.Severity, f.Code, f.Subject)
		}
	}
	return text.String()
}

func (s *session) status(ctx context.Context) error {
	interval, _ := s.flags.GetDuration(intervalFlag)
	if interval < minInterval {
		return failf("Illegal argument: -%s must be at least %v", intervalFlag, minInterval)
	}
	options, err := s.surveyOptions(ctx)
	if err != nil {
		return err
	}
	all := newSurveyors(options)
	defer all.close()
	if s.has(watchFlag) {
		return s.watch(ctx, all, interval)
	}
	o := newOverview(all.survey(ctx, (*status.Surveyor).Survey))
	if s.has(asJSON) {
		err = printJSON(s, o)
	} else {
		err = s.printf("%s", formatOverview(o))
	}
	if err != nil {
		return err
	}
	return o.exit()
}

// watch redraws a terminal. To anything else it writes each survey as a line of JSON, or each change as text.
func (s *session) watch(ctx context.Context, all surveyors, interval time.Duration) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	out, _ := s.Out.(*os.File)
	last := overview{CanFailOver: status.Unknown}
	for {
		o := newOverview(all.survey(ctx, (*status.Surveyor).Survey))
		var err error
		switch {
		case ctx.Err() != nil:
			return last.exit()
		case s.has(asJSON):
			err = json.NewEncoder(s.Out).Encode(o)
		case isTerminal(out):
			err = s.printf("%s%s\nEvery %v; ^C ends.\n", clearScreen, formatOverview(o), interval)
		case o.gist() != last.gist():
			err = s.printf("%s\n", formatOverview(o))
		}
		if err != nil {
			return err
		}
		last = o
		if !pause.For(ctx, interval) {
			return last.exit()
		}
	}
}

func isTerminal(file *os.File) bool {
	return file != nil && term.IsTerminal(int(file.Fd()))
}
