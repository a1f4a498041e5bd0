package gates

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"understudy/zkfc/check"
	"understudy/zkfc/status"
)

// blockSlack allows for counts that were not taken at one instant.
const blockSlack = 10

func (f Facts) active() (*status.NameNode, error) {
	if nn := f.Status.Active(); nn != nil {
		return nn, nil
	}
	return nil, unjudged("there is no single active NameNode")
}

// eachStandby judges every NameNode that might win the election, since we do not choose the winner.
func (f Facts) eachStandby(judge func(*status.NameNode) (string, error)) (string, error) {
	var seen []string
	for i := range f.Status.NameNodes {
		nn := &f.Status.NameNodes[i]
		if nn.Role == status.Active || nn.Role == status.Observer {
			continue
		}
		text, err := judge(nn)
		if err != nil {
			return "", err
		}
		seen = append(seen, text)
	}
	if len(seen) == 0 {
		return "", errors.New("there is no standby")
	}
	return strings.Join(seen, "; "), nil
}

func detailOf(nn *status.NameNode) (*status.NameNodeDetail, error) {
	switch {
	case nn.Detail != nil:
		return nn.Detail, nil
	case nn.Reach != status.Up:
		return nil, unjudged("%s is %s", nn.ID, nn.Reach)
	}
	return nil, unjudged("%s's /jmx cannot be read: %s", nn.ID, nn.DetailError)
}

func (f Facts) activeDetail() (*status.NameNode, *status.NameNodeDetail, error) {
	nn, err := f.active()
	if err != nil {
		return nil, nil, err
	}
	detail, err := detailOf(nn)
	return nn, detail, err
}

// compare judges each standby's detail beside the active's.
func (f Facts) compare(judge func(standby *status.NameNode, active *status.NameNodeDetail) (string, error)) (string, error) {
	_, detail, err := f.activeDetail()
	if err != nil {
		return "", err
	}
	return f.eachStandby(func(standby *status.NameNode) (string, error) {
		if _, err := detailOf(standby); err != nil {
			return "", err
		}
		return judge(standby, detail)
	})
}

func fit(nn *status.NameNode) error {
	switch {
	case nn.Reach != status.Up:
		return fmt.Errorf("%s is %s: %s", nn.ID, nn.Reach, nn.Error)
	case nn.Unhealthy != "":
		return fmt.Errorf("%s is unhealthy: %s", nn.ID, nn.Unhealthy)
	case nn.SafeMode != "":
		return fmt.Errorf("%s is in safe mode: %s", nn.ID, nn.SafeMode)
	}
	return nil
}

func active(f Facts) (string, error) {
	nn, election := f.Status.Active(), f.Status.Election
	switch {
	case nn == nil:
		return "", errors.New("there is no single active NameNode: see `haadmin -status`")
	case election == nil || election.Reach != status.Up:
		return "", unjudged("the election's znodes cannot be read")
	case election.Holder != nn.ID:
		return "", fmt.Errorf("%s is active, but its controller does not hold the lock", nn.ID)
	}
	return nn.ID + " is active, and its controller holds the lock", fit(nn)
}

func ready(nn *status.NameNode) (string, error) {
	err := fit(nn)
	if err == nil && (nn.Role != status.Standby || !nn.Ready) {
		err = fmt.Errorf("%s is %s, and no ready standby", nn.ID, nn.Role)
	}
	return nn.ID + " is ready", err
}

func standby(f Facts) (string, error) { return f.eachStandby(ready) }

func lagOf(nn *status.NameNode) (int64, error) {
	if nn.Lag == nil {
		return 0, unjudged("%s's last transaction is not known", nn.ID)
	}
	return *nn.Lag, nil
}

func lag(f Facts) (string, error) {
	nn, err := f.active()
	if err == nil {
		// Without the active's, the standbys have been compared only with one another.
		_, err = lagOf(nn)
	}
	if err != nil {
		return "", err
	}
	return f.eachStandby(func(nn *status.NameNode) (string, error) {
		behind, err := lagOf(nn)
		if behind > f.MaxLag {
			err = fmt.Errorf("%s is %d edits behind, and drill-max-lag is %d: `haadmin -check` names the settings that keep it closer", nn.ID, behind, f.MaxLag)
		}
		return fmt.Sprintf("%s is %d edits behind", nn.ID, behind), err
	})
}

func seesDataNodes(nn *status.NameNode, active *status.NameNodeDetail) (string, error) {
	if nn.Detail.LiveDataNodes < active.LiveDataNodes {
		return "", fmt.Errorf("%s sees %d live DataNodes, and the active sees %d", nn.ID, nn.Detail.LiveDataNodes, active.LiveDataNodes)
	}
	return fmt.Sprintf("%s and the active both see %d live", nn.ID, active.LiveDataNodes), nil
}

func dataNodes(f Facts) (string, error) {
	return f.compare(func(nn *status.NameNode, active *status.NameNodeDetail) (string, error) {
		if nn.Detail.LiveDataNodes > active.LiveDataNodes {
			return "", fmt.Errorf("%s sees %d live DataNodes, and the active only %d", nn.ID, nn.Detail.LiveDataNodes, active.LiveDataNodes)
		}
		return seesDataNodes(nn, active)
	})
}

func blocks(f Facts) (string, error) {
	return f.compare(func(nn *status.NameNode, active *status.NameNodeDetail) (string, error) {
		behind, err := lagOf(nn)
		if err != nil {
			return "", err
		}
		// An edit that has yet to be replayed accounts for one block.
		allowed, own := behind+active.Blocks/100+blockSlack, nn.Detail.Blocks
		seen := fmt.Sprintf("%s counts %d blocks, and the active %d", nn.ID, own, active.Blocks)
		if max(own-active.Blocks, active.Blocks-own) > allowed {
			return "", fmt.Errorf("%s: they may differ by %d", seen, allowed)
		}
		return seen, nil
	})
}

// checkpoint looks at the victim's own image, from which it will have to start.
func checkpoint(f Facts) (string, error) {
	nn, detail, err := f.activeDetail()
	if err != nil {
		return "", err
	}
	if detail.Checkpoint.IsZero() {
		return "", unjudged("%s does not say when it last had one", nn.ID)
	}
	if finding, stale := check.Checkpoint(f.Config, f.Status); stale {
		return "", errors.New(finding.Cause + ". " + finding.Remedy)
	}
	return fmt.Sprintf("%s's is %v and %d edits old", nn.ID, max(0, f.Status.At.Sub(detail.Checkpoint)).Round(time.Second), detail.SinceCheckpoint), nil
}

func upgrade(f Facts) (string, error) {
	var unknown error
	for i := range f.Status.NameNodes {
		nn := &f.Status.NameNodes[i]
		switch detail, err := detailOf(nn); {
		case err != nil:
			unknown = err
		case detail.RollingUpgrade:
			return "", fmt.Errorf("%s is in a rolling upgrade", nn.ID)
		case detail.Upgrade:
			return "", fmt.Errorf("%s has an upgrade that is not finalized", nn.ID)
		case i > 0 && unknown == nil && detail.Version != f.Status.NameNodes[0].Detail.Version:
			return "", fmt.Errorf("%s and %s run different versions of Hadoop", f.Status.NameNodes[0].ID, nn.ID)
		}
	}
	return "none is in progress", unknown
}

// Returned says what keeps a drill's victim from counting as back. A survey
// that is not deep can show only that it is not, and then gives ErrShallow.
func Returned(s *status.Status, victim string, controller Controller) error {
	nn, active := s.NameNode(victim), s.Active()
	if nn == nil {
		return fmt.Errorf("%s is not in this controller's configuration", victim)
	}
	if active == nil {
		return errors.Join(errors.New("there is no single active NameNode"), fit(nn))
	}
	if nn == active {
		return fit(nn)
	}
	if _, err := ready(nn); err != nil {
		return err
	}
	if err := controller.competes(victim); err != nil {
		return err
	}
	if nn.Detail == nil && nn.DetailError == "" {
		return ErrShallow
	}
	_, err := Facts{Status: &status.Status{NameNodes: []status.NameNode{*nn, *active}}}.compare(seesDataNodes)
	return err
}

// ErrShallow asks for a deep survey.
var ErrShallow = errors.New("its DataNodes have not been counted")
