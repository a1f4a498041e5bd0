package admin

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/internal/pause"
	"understudy/internal/plain"
	"understudy/internal/prompt"
	"understudy/zkfc/status"
)

const (
	// rollSettles is how long the JournalNodes get to show that they are in a new segment.
	rollSettles = 5 * time.Second
	// The pause between surveys grows from the first of these to the second.
	firstRetry, lastRetry = 100 * time.Millisecond, 3 * time.Second
	lookupTimeout         = 5 * time.Second
)

// stopAnswer is the JSON of -okToStop.
type stopAnswer struct {
	Member string         `json:"member"`
	OK     status.Answer  `json:"ok"`
	Parts  []status.Leave `json:"parts"`
	// Rolled lists the nameservices whose edits we rolled.
	Rolled []string `json:"rolled"`
}

func (s *session) okToStop(ctx context.Context) error {
	wait, err := s.duration(waitFlag)
	if err != nil {
		return err
	}
	options, err := s.surveyOptions(ctx)
	if err != nil {
		return err
	}
	all := newSurveyors(options)
	defer all.close()

	answer := stopAnswer{Member: s.operands[0], Rolled: []string{}}
	// A nameservice is rolled once at most, and its operator asked once.
	offered := make([]bool, len(options))
	deadline, said := time.Now().Add(wait), ""
	for retry := firstRetry; ; retry = min(2*retry, lastRetry) {
		statuses := all.survey(ctx, (*status.Surveyor).SurveyFresh)
		if err := answer.judge(ctx, statuses); err != nil {
			return err
		}
		for i, ns := range statuses {
			if offered[i] || !answer.rollHelps(ns.Nameservice) {
				continue
			}
			if offered[i] = true; !s.mayRoll(answer, ns.Nameservice) {
				continue
			}
			if err := s.rollEdits(ctx, options[i].Nameservice.NameNode(ns.Active().ID)); err != nil {
				return fmt.Errorf("rolling the edits of %s: %w", ns.Nameservice, err)
			}
			answer.Rolled, retry = append(answer.Rolled, ns.Nameservice), firstRetry
			if settled := time.Now().Add(rollSettles); settled.After(deadline) {
				deadline = settled
			}
		}
		left := time.Until(deadline)
		if answer.OK == status.Yes || left <= 0 {
			break
		}
		if why := answer.objection(); why != said && wait > 0 {
			said = why
			fmt.Fprintln(s.Err, "Waiting:", why)
		}
		if !pause.For(ctx, min(retry, left)) {
			return ctx.Err()
		}
	}

	if s.has(asJSON) {
		err = printJSON(s, answer)
	} else {
		err = s.printf("%s", answer.format(len(options) > 1))
	}
	if err != nil {
		return err
	}
	return exitWith(answer.OK, nil)
}

func (a *stopAnswer) judge(ctx context.Context, statuses []*status.Status) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	a.OK, a.Parts = status.Yes, nil
	var known []string
	for _, ns := range statuses {
		a.Parts = append(a.Parts, status.OKToStop(ns, ns.Select(ctx, a.Member))...)
		parts, _ := ns.Parts()
		for _, part := range parts {
			known = append(known, part.String())
		}
	}
	if len(a.Parts) == 0 {
		slices.Sort(known)
		return failf("Illegal argument: %q is no member, nor the host of one. These are: %s", a.Member, plain.Line(strings.Join(slices.Compact(known), ", ")))
	}
	for _, ns := range statuses {
		a.Parts = append(a.Parts, status.Unseen(ns, a.Member)...)
	}
	for _, leave := range a.Parts {
		a.OK = a.OK.Worse(leave.OK)
	}
	return nil
}

func (a stopAnswer) rollHelps(nameservice string) bool {
	return slices.ContainsFunc(a.Parts, func(l status.Leave) bool { return l.Nameservice == nameservice && l.RollHelps })
}

// objection is the first reason against.
func (a stopAnswer) objection() string {
	l := a.Parts[slices.IndexFunc(a.Parts, func(l status.Leave) bool { return l.OK != status.Yes })]
	return plain.Line(l.String() + ": " + l.Reason)
}

func (s *session) mayRoll(a stopAnswer, nameservice string) bool {
	if in, _ := s.In.(*os.File); s.has(rollFlag) || s.has(asJSON) || !isTerminal(in) {
		return s.has(rollFlag)
	}
	return prompt.Confirm(s.In, s.Err, fmt.Sprintf("%s.\nRoll the edits of %s now, to bring it in?", a.objection(), nameservice))
}

// rollEdits is `hdfs dfsadmin -rollEdits`, which needs the superuser.
func (s *session) rollEdits(ctx context.Context, active *hdfsconf.NameNode) error {
	client := ipc.NewClient(active.RPC.String(), ha.ClientProtocol, s.client)
	defer client.Close()
	return within(ctx, s.timers.NewActiveTimeout, func(ctx context.Context) error {
		_, err := ha.RollEdits.Call(ctx, client, &hadooppb.Empty{})
		return err
	})
}

func (a stopAnswer) format(severalNameservices bool) string {
	var out screen
	for _, id := range a.Rolled {
		out.line("Rolled the edits of ", id, ".")
	}
	for _, l := range a.Parts {
		where := ""
		if severalNameservices {
			where = " in " + l.Nameservice
		}
		out.line(l.String(), where, ": ", strings.ToLower(answerWord(l.OK)), ": ", l.Reason)
		if l.Remedy != "" {
			out.line("    -> ", l.Remedy)
		}
	}
	out.line("OK to stop ", a.Member, "? ", answerWord(a.OK))
	return out.String()
}
