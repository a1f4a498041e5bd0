package control

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"understudy/hdfsconf"
	"understudy/zkfc/core"
)

const (
	// MaxHold keeps a forgotten hold from lasting for ever.
	MaxHold        = 30 * 24 * time.Hour
	maxReasonBytes = 500
)

// MaintainRequest places or lifts a hold. It gives a duration, so that the caller's clock does not matter.
type MaintainRequest struct {
	// NameNode is empty for the pause of automatic failover.
	NameNode string `json:"namenode,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// For is zero to lift the hold.
	For time.Duration `json:"nanoseconds"`
}

// MaintainReply has the holds now in force.
type MaintainReply struct {
	Holds   []core.Hold `json:"holds"`
	Changed bool        `json:"changed"`
}

// Validate says what is wrong with the request, in haadmin's words.
func (r MaintainRequest) Validate(ns *hdfsconf.Nameservice) error {
	switch {
	case r.For == 0:
		return nil // a hold may have outlasted its NameNode's place in the configuration
	case r.NameNode != "" && ns.NameNode(r.NameNode) == nil:
		return fmt.Errorf("%s has no NameNode %q", ns.ID, r.NameNode)
	case r.For < 0 || r.For > MaxHold:
		return fmt.Errorf("-for must be positive and at most %gh; repeat the command to extend a hold", MaxHold.Hours())
	case strings.TrimSpace(r.Reason) == "":
		return errors.New("give a -reason, for whoever is paged meanwhile")
	case len(r.Reason) > maxReasonBytes:
		return fmt.Errorf("-reason may have at most %d bytes", maxReasonBytes)
	}
	return nil
}
