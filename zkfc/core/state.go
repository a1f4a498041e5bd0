package core

import (
	"fmt"

	"understudy/internal/ha"
)

// State is a controller's account of itself.
type State struct {
	// Role is the local NameNode's, as it last said or was last told. It is empty unless the NameNode answers.
	Role    string `json:"role,omitempty"`
	Healthy bool   `json:"healthy"`
	// Trouble is why it is not healthy.
	Trouble string `json:"trouble,omitempty"`
	// Serving says that clients belong here: it is active, not known to be dead or
	// replaced, and not stopped. Losing ZooKeeper does not change that.
	Serving bool `json:"serving"`

	// Connected is to ZooKeeper. HoldsLock is as last read from there.
	Connected bool `json:"connected"`
	HoldsLock bool `json:"holdsLock"`
	// Holds are those in force, as last read.
	Holds []Hold `json:"holds,omitempty"`
	// Abstains is why the controller would not take a vacant lock now, if it would not.
	Abstains string `json:"abstains,omitempty"`
	// Doing is the step of a role change that is under way, if any.
	Doing string `json:"doing,omitempty"`
	// Refusal is its last Blocked record, until a NameNode is next promoted or resumes.
	Refusal *Record `json:"refusal,omitempty"`

	// Process is zero if the NameNode's process cannot be seen.
	Process ProcessID `json:"-"`
}

// State describes the controller as of the last Step.
func (c *Controller) State() State {
	// Looking at a deadline asks for a wake-up, which only a Step may do.
	wake := c.wake
	defer func() { c.wake = wake }()

	l, e := &c.local, &c.election
	s := State{
		Healthy: l.healthy(), Connected: e.connected, HoldsLock: c.term != nil,
		Abstains: c.abstains(), Doing: c.doing(), Refusal: e.refusal, Process: l.process,
	}
	s.Holds = InForce(e.holds, c.now)
	answering := l.healthy() || l.trouble.cause == Unhealthy
	if answering {
		s.Role = l.status.State.String()
	}
	if !l.known {
		s.Trouble = "it has not answered yet"
	} else if !s.Healthy {
		s.Trouble = fmt.Sprintf("%s (%s)", causeText[l.trouble.cause], l.trouble.evidence)
	}
	replaced := e.view.Breadcrumb.Exists() && !c.ownBreadcrumb()
	s.Serving = answering && l.status.State == ha.Active && !l.stopped && !replaced && !l.transition.busy()
	return s
}

func (c *Controller) abstains() string {
	if why := c.ineligible(); why != "" {
		return why
	}
	hold, held := c.heldBack()
	switch {
	case held:
		return hold.String()
	case !c.election.connected:
		return c.config.Self + "'s controller cannot reach ZooKeeper"
	case c.ceding():
		return c.config.Self + " has ceded at the request of " + c.cession.caller
	}
	return ""
}

func (c *Controller) doing() string {
	switch t := c.term; {
	case c.local.promotionOpen:
		return "promoting " + c.config.Self
	case c.local.transition.busy():
		return "making " + c.config.Self + " step down"
	case t != nil && t.fence != nil:
		return "fencing " + t.fence.victim
	case t != nil && !t.served:
		return "preparing to promote " + c.config.Self
	case c.handover != nil:
		return "a graceful failover to " + c.config.Self
	}
	return ""
}
