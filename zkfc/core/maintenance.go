package core

import (
	"fmt"
	"slices"
	"time"
)

// MaintenanceNode holds the operators' Holds.
const MaintenanceNode = "UnderstudyMaintenance"

// Hold is an operator's order that lasts until a set time.
type Hold struct {
	// NameNode is the one that must not be chosen. If it is empty, automatic failover is paused.
	NameNode string    `json:"namenode,omitempty"`
	Reason   string    `json:"reason"`
	By       string    `json:"by"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until"`
}

// InForce reports whether the hold has yet to expire.
func (h Hold) InForce(now time.Time) bool { return h.Until.After(now) }

// InForce returns a copy of holds without the expired.
func InForce(holds []Hold, now time.Time) []Hold {
	return slices.DeleteFunc(slices.Clone(holds), func(h Hold) bool { return !h.InForce(now) })
}

// Equal reports whether the two are one order.
func (h Hold) Equal(other Hold) bool {
	return h.NameNode == other.NameNode && h.Since.Equal(other.Since)
}

func (h Hold) String() string {
	what := "automatic failover is paused"
	if h.NameNode != "" {
		what = h.NameNode + " is kept from being chosen"
	}
	return fmt.Sprintf("%s until %s, by %s: %s", what, h.Until.UTC().Format(time.RFC3339), h.By, h.Reason)
}

// hold returns the order in force about nameNode, or with "" the pause.
func (c *Controller) hold(nameNode string) (Hold, bool) {
	for _, h := range c.election.holds {
		if h.NameNode == nameNode && !c.due(h.Until) {
			return h, true
		}
	}
	return Hold{}, false
}

func (c *Controller) paused() bool {
	_, paused := c.hold("")
	return paused
}

// heldBack returns the order, if any, that keeps us from taking a vacant lock.
func (c *Controller) heldBack() (Hold, bool) {
	if h, ok := c.hold(c.config.Self); ok {
		return h, true
	}
	// A pause stops the role from moving by itself. An operator may move it, and the last active may resume it.
	if c.handover != nil || c.ownBreadcrumb() || !c.election.view.Breadcrumb.Exists() {
		return Hold{}, false
	}
	return c.hold("")
}

// candidate reports whether the peer would take a vacant lock.
func (c *Controller) candidate(p *peer) bool {
	_, avoided := c.hold(p.NameNode)
	return c.readyStandby(p) && !avoided && !c.paused()
}
