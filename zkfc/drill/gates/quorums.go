package gates

import (
	"errors"
	"fmt"

	"understudy/zkfc/status"
)

func journal(f Facts) (string, error) {
	nodes := f.Status.JournalNodes
	if len(nodes) == 0 {
		return "the shared edits are not on JournalNodes", nil
	}
	for _, jn := range nodes {
		switch {
		case jn.Reach != status.Up:
			return "", fmt.Errorf("%s is %s: %s", jn.Address, jn.Reach, jn.Error)
		case !jn.Formatted:
			return "", fmt.Errorf("%s is not formatted", jn.Address)
		case jn.Writing == status.No:
			return "", fmt.Errorf("%s is not writing the current segment: it joins the next, which `hdfs dfsadmin -rollEdits` begins", jn.Address)
		case jn.Writing != status.Yes:
			return "", unjudged("%s may not be writing: %s", jn.Address, jn.WritingError)
		}
	}
	return fmt.Sprintf("%d of %[1]d JournalNodes are writing", len(nodes)), nil
}

func ensemble(f Facts) (string, error) {
	voters := 0
	for _, m := range f.Status.Ensemble {
		switch {
		case m.Reach != status.Up:
			return "", fmt.Errorf("%s is %s: %s", m.Address, m.Reach, m.Error)
		case !m.Serving():
			return "", fmt.Errorf("%s is not serving: it is %s", m.Address, m.Mode)
		case m.Voting():
			voters++
		}
	}
	for _, finding := range f.Status.Findings {
		if finding.Code == status.MemberLagging || finding.Code == status.NoQuorum {
			return "", errors.New(finding.Cause)
		}
	}
	election, err := f.election()
	if err != nil {
		return "", err
	}
	if voters < max(1, election.Voters) {
		return "", unjudged("ha.zookeeper.quorum leads to only %d of the ensemble's %d voters", voters, election.Voters)
	}
	return fmt.Sprintf("%d of %[1]d members are serving", len(f.Status.Ensemble)), nil
}

func (f Facts) election() (*status.Election, error) {
	switch e := f.Status.Election; {
	case e == nil:
		return nil, unjudged("automatic failover is off")
	case e.Reach != status.Up:
		return nil, unjudged("the election's znodes cannot be read: %s", e.Error)
	default:
		return e, nil
	}
}

func maintenance(f Facts) (string, error) {
	election, err := f.election()
	if err != nil {
		return "", err
	}
	if len(election.Maintenance) > 0 {
		hold := election.Maintenance[0]
		return "", fmt.Errorf("%s has declared maintenance (%s): see `haadmin -maintenance`", hold.By, hold.Reason)
	}
	return "none is declared", nil
}
