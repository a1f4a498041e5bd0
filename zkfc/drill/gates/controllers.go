package gates

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/zkfc/control"
	"understudy/zkfc/status"
)

func (f Facts) controller(id string) Controller {
	if c, asked := f.Controllers[id]; asked {
		return c
	}
	return Controller{Err: errors.New("it was not asked")}
}

func (c Controller) answers(id string) error {
	if c.Err != nil {
		return control.ExplainDrillCall(id, c.Err)
	}
	return nil
}

func (c Controller) competes(id string) error {
	if c.Err == nil && c.Report.Abstains != "" {
		return fmt.Errorf("%s's controller would not take the lock: %s", id, c.Report.Abstains)
	}
	return c.answers(id)
}

// electable returns the NameNodes whose controllers matter.
func (f Facts) electable() (ids []string) {
	for _, nn := range f.Status.NameNodes {
		if nn.Role != status.Observer {
			ids = append(ids, nn.ID)
		}
	}
	return ids
}

func controllers(f Facts) (string, error) {
	for _, id := range f.electable() {
		c := f.controller(id)
		if err := c.competes(id); err != nil {
			return "", err
		}
		if c.Report.Doing != "" {
			return "", fmt.Errorf("%s's controller is busy with %s", id, c.Report.Doing)
		}
	}
	return "all are Understudy's, and in the election", nil
}

// fencing wants every direction to work. If the victim's controller could not
// fence the successor, the drill would leave a cluster that cannot fail over.
func fencing(f Facts) (string, error) {
	ids := f.electable()
	var seen []string
	for _, id := range ids {
		c := f.controller(id)
		if err := c.answers(id); err != nil {
			return "", unjudged("%w", err)
		}
		for _, peer := range ids {
			tried := peer == id
			for _, r := range c.Report.Rehearsals {
				if r.Victim != peer {
					continue
				}
				tried = true
				switch r.Outcome {
				case control.Passed:
					seen = append(seen, r.Method+" passed its rehearsal")
				case control.NotRun:
					seen = append(seen, r.Method+" is a shell command, so only the drill will try it")
				default:
					return "", fmt.Errorf("%s's controller could not fence %s with %s: %s", id, peer, r.Method, r.Detail)
				}
			}
			if !tried {
				return "", unjudged("%s's controller has not rehearsed fencing %s", id, peer)
			}
		}
	}
	slices.Sort(seen)
	return strings.Join(slices.Compact(seen), "; "), nil
}

// credentials wants the KDC up even if the NameNodes keep their tickets: the victim must log in again.
func credentials(f Facts) (string, error) {
	seen := "the cluster asks for none"
	for _, id := range f.electable() {
		c := f.controller(id)
		if err := c.answers(id); err != nil {
			return "", unjudged("%w", err)
		}
		for _, finding := range c.Report.Credentials {
			if control.BarsPromotion(finding) {
				return "", errors.New(strings.TrimSuffix(id+"'s controller: "+finding.Message+": "+finding.Remedy, ": "))
			}
			seen = "every controller's have just passed their tests"
		}
	}
	return seen, nil
}

func (f Facts) victim() (id string, c Controller, err error) {
	nn, err := f.active()
	if err != nil {
		return "", c, err
	}
	c = f.controller(nn.ID)
	if err := c.answers(nn.ID); err != nil {
		return "", c, unjudged("%w", err)
	}
	return nn.ID, c, nil
}

func consent(f Facts) (string, error) {
	id, c, err := f.victim()
	if err == nil && !c.Consent.Allowed {
		err = fmt.Errorf("%s's controller does not allow drills: set allow-drills in its settings", id)
	}
	return id + "'s controller allows drills", err
}

func process(f Facts) (string, error) {
	id, c, err := f.victim()
	if err == nil && c.Consent.PID == 0 {
		err = fmt.Errorf("%s's controller cannot verify its NameNode's process: %s", id, c.Consent.Unverified)
	}
	return fmt.Sprintf("process %d is a NameNode, and owns %s's port", c.Consent.PID, id), err
}

func restart(f Facts) (string, error) {
	id, c, err := f.victim()
	if err == nil && c.Consent.Restart == "" {
		err = fmt.Errorf("%s's controller knows no way to restart it: %s", id, c.Consent.NoRestart)
	}
	return id + " will be restarted by " + c.Consent.Restart, err
}
