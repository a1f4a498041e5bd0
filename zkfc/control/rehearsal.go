package control

import (
	"context"
	"time"

	"understudy/fencing"
	"understudy/hdfsconf/login"
	"understudy/internal/plain"
)

// Outcome is how a rehearsal ended.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// NotRun is a shell method, which cannot be tried without its effects.
	NotRun Outcome = "not-run"
)

// Rehearsal is a trial of one method of fencing one NameNode.
type Rehearsal struct {
	Victim  string        `json:"victim"`
	Method  string        `json:"method"`
	Outcome Outcome       `json:"outcome"`
	Detail  string        `json:"detail"`
	Took    time.Duration `json:"nanoseconds"`
}

// LostKDC reports whether a test of a controller's credentials found no KDC. Its own
// tickets last, but a NameNode asks for one while it is promoted, and exits if it gets none.
func LostKDC(f login.Finding) bool { return f.Topic == login.TopicTicket && f.Level == login.Warning }

// BarsPromotion reports whether a test of a controller's credentials could make a failover fail.
func BarsPromotion(f login.Finding) bool { return f.Level == login.Failure || LostKDC(f) }

// RehearseFencing tries each of the victim's methods from this process, killing nothing.
func RehearseFencing(ctx context.Context, victim string, methods fencing.Methods) (rehearsals []Rehearsal) {
	for _, method := range methods {
		attempt, rehearsed := method.Rehearse(ctx)
		r := Rehearsal{Victim: victim, Method: attempt.Method, Outcome: Passed, Detail: attempt.Evidence, Took: attempt.Duration}
		if !rehearsed {
			r.Outcome, r.Detail = NotRun, "a shell method is never rehearsed"
		} else if attempt.Err != nil {
			r.Outcome, r.Detail = Failed, attempt.Err.Error()
		}
		r.Detail = plain.Line(r.Detail)
		rehearsals = append(rehearsals, r)
	}
	return rehearsals
}
