package znodes

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"understudy/zkfc/core"
)

// maintenance is the data of core.MaintenanceNode.
type maintenance struct {
	Format int         `json:"format"`
	Holds  []core.Hold `json:"holds"`
}

// decodeHolds finds none in what is not ours: garbage must not be able to stop failover for ever.
func decodeHolds(data []byte) []core.Hold {
	var m maintenance
	if len(data) == 0 || json.Unmarshal(data, &m) != nil {
		return nil
	}
	return m.Holds
}

// Holds returns those in force.
func (s *Session) Holds() ([]core.Hold, error) {
	if err := s.Sync(); err != nil {
		return nil, err
	}
	data, err := s.Get(core.MaintenanceNode)
	return core.InForce(decodeHolds(data), time.Now()), err
}

// PutHold replaces any hold on the same subject, so one that has expired already
// only ends that. It returns the holds in force before and after.
func (s *Session) PutHold(hold core.Hold) (before, after []core.Hold, err error) {
	err = s.Update(core.MaintenanceNode, func(old []byte) ([]byte, error) {
		now := time.Now()
		before = core.InForce(decodeHolds(old), now)
		after = slices.DeleteFunc(slices.Clone(before), func(h core.Hold) bool { return h.NameNode == hold.NameNode })
		if hold.InForce(now) {
			after = append(after, hold)
		}
		return json.Marshal(maintenance{Format: 1, Holds: after})
	})
	return before, after, err
}

// ConfirmFenced leaves an operator's word that the last active is down. It names
// the present breadcrumb, so it cannot excuse the fence of any later failover.
func (s *Session) ConfirmFenced(nameNode, by string) error {
	if err := s.Sync(); err != nil {
		return err
	}
	view, err := s.Read()
	switch {
	case err != nil:
		return err
	case !view.Breadcrumb.Exists():
		return fmt.Errorf("no NameNode is waiting to be fenced, so there is nothing to confirm about %s", nameNode)
	case view.Breadcrumb.NameNode != nameNode:
		return fmt.Errorf("the last active was %q, so there is nothing to confirm about %s", view.Breadcrumb.NameNode, nameNode)
	}
	note := core.Note{NameNode: nameNode, Breadcrumb: view.Breadcrumb.Mzxid, Cause: core.ConfirmedByOp, Proof: core.OperatorProof, Evidence: "by " + by}
	if _, err := s.Write(nil, view.AtBreadcrumb(core.Check), view.PutNote(note)); err != nil {
		return fmt.Errorf("%w: the election may have moved on; look at -status", err)
	}
	return nil
}
