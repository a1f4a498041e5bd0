package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/zkfc/control"
)

// SurveyRequest asks a controller to survey its nameservice.
type SurveyRequest struct {
	Depth   depth         `json:"depth"`
	Timeout time.Duration `json:"nanoseconds"`
}

// SurveyMethod exists for secure clusters, where JournalNodes and znodes may
// admit only the NameNodes' principal, as which a controller logs in.
const SurveyMethod control.Method[SurveyRequest, *Status] = "survey"

// Serve answers SurveyMethod.
func (s *Surveyor) Serve(server control.Server) {
	control.Handle(server, SurveyMethod, func(ctx context.Context, _ string, request SurveyRequest) (*Status, error) {
		ctx, cancel := context.WithTimeout(ctx, request.Timeout)
		defer cancel()
		return s.survey(ctx, min(request.Depth, deep)), nil
	})
}

// delegation is a controller's survey on our behalf. It starts at the first
// denial, so that both surveys wait for a silent host at the same time.
type delegation struct {
	wanted chan struct{}
	want   func()
	// willing has the first controller that admitted us.
	willing chan *controllerLines
}

func newDelegation() *delegation {
	d := &delegation{wanted: make(chan struct{}), willing: make(chan *controllerLines, 1)}
	d.want = sync.OnceFunc(func() { close(d.wanted) })
	return d
}

// note is told how each call went.
func (d *delegation) note(err error) {
	if denied(err) {
		d.want()
	}
}

func (d *delegation) offer(controller *controllerLines) {
	select {
	case d.willing <- controller:
	default:
	}
}

// start returns the function to call after our own survey. That returns the controller's, or nil.
func (d *delegation) start(ctx context.Context, ns *hdfsconf.Nameservice, depth depth) func() *Status {
	gathered, result := make(chan struct{}), make(chan *Status, 1)
	go func() {
		defer close(result)
		if _, ok := before(d.wanted, gathered); !ok {
			return
		}
		controller, ok := before(d.willing, gathered)
		if !ok {
			return
		}
		deadline, _ := ctx.Deadline()
		// Its answer needs time to come back.
		request := SurveyRequest{Depth: depth, Timeout: time.Until(deadline) * 9 / 10}
		if status, err := SurveyMethod.Call(ctx, controller.client, request); err == nil && status.describes(ns) {
			status.Via = controller.id
			result <- status
		}
	}()
	return func() *Status {
		close(gathered)
		return <-result
	}
}

// before receives from c, unless end is closed while c is not ready.
func before[T any](c <-chan T, end <-chan struct{}) (value T, ok bool) {
	select {
	case value = <-c:
		return value, true
	case <-end:
	}
	select {
	case value = <-c:
		return value, true
	default:
		return value, false
	}
}

// describes reports whether a controller's Status is of the NameNodes that we know, in the shape that its readers count on.
func (s *Status) describes(ns *hdfsconf.Nameservice) bool {
	return s != nil && s.Automatic && s.Election != nil && len(s.NameNodes) == len(ns.NameNodes) && len(s.Controllers) == len(ns.NameNodes) &&
		!slices.ContainsFunc(ns.NameNodes, func(nn *hdfsconf.NameNode) bool { return s.NameNode(nn.ID) == nil || s.Controller(nn.ID) == nil })
}
