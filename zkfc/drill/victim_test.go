package drill

import (
	"context"
	"strings"
	"testing"

	"understudy/hdfsconf"
	"understudy/zkfc/core"
)

// The gates are seconds old by the strike, and an operator who has been told that a hold is in force relies on it.
func TestTheVictimHonoursAHoldThatTheGatesDidNotSee(t *testing.T) {
	state := core.State{Connected: true, HoldsLock: true, Serving: true, Healthy: true}
	v := &victim{Drills: &Drills{Host: Host{
		Config: &hdfsconf.Controller{Local: &hdfsconf.NameNode{ID: "nn1"}},
		State:  func(context.Context) (core.State, error) { return state, nil },
	}}}
	if err := v.mayGo(t.Context()); err != nil {
		t.Fatal(err)
	}
	state.Holds = []core.Hold{{Reason: "new switches"}}
	if err := v.mayGo(t.Context()); err == nil || !strings.Contains(err.Error(), "new switches") {
		t.Errorf("got %v", err)
	}
}
