package status

import (
	"context"
	"sync"
	"time"

	"understudy/zkfc/control"
)

// SurveyRequest asks a controller to survey its nameservice.
type SurveyRequest struct {
	Deep    bool          `json:"deep,omitempty"`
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
		return s.survey(ctx, depth(request.Deep)), nil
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
func (d *delegation) start(ctx context.Context, depth depth) func() *Status {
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
		request := SurveyRequest{Deep: bool(depth), Timeout: time.Until(deadline) * 9 / 10}
		if status, err := SurveyMethod.Call(ctx, controller.client, request); err == nil && status.wellFormed() {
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

// wellFormed reports whether a controller's Status has the shape that its readers count on.
func (s *Status) wellFormed() bool {
	return s != nil && s.Automatic && s.Election != nil && len(s.Controllers) == len(s.NameNodes)
}
