package status

import (
	"fmt"
	"slices"
	"strings"

	"understudy/internal/plain"
)

// judge collects the findings about one Status.
type judge struct {
	*Status
	findings   []Finding
	candidates []string
	// unknowns are what we could not learn and can do without.
	unknowns []string
}

// Judge turns the facts of a Status into a verdict and its findings. It ignores
// those that s has already, and does no I/O. What merely follows from a finding is left out.
// A caller that has looked further can have more findings count.
func Judge(s *Status, more ...Finding) (Verdict, []Finding) {
	j := &judge{Status: s, findings: []Finding{}, candidates: []string{}}
	j.ensemble()
	j.journal()
	j.nameNodes()
	if len(j.unknowns) > 0 {
		j.add(PartialView, Advice, s.Nameservice, "we could not see "+strings.Join(j.unknowns, ", nor "),
			"Run haadmin as the NameNodes' user or one of dfs.cluster.administrators, on a host that reaches the web ports")
	}
	j.findings = append(j.findings, more...)
	slices.SortStableFunc(j.findings, Compare)
	return j.verdict(), j.findings
}

func (j *judge) add(code Code, severity Severity, subject, cause, remedy string) {
	j.findings = append(j.findings, Finding{code, severity, subject, plain.Line(cause), plain.Line(remedy)})
}

func (j *judge) has(codes ...Code) bool {
	return slices.ContainsFunc(j.findings, func(f Finding) bool { return slices.Contains(codes, f.Code) })
}

func (j *judge) verdict() Verdict {
	if len(j.findings) == 0 || j.findings[0].Severity != Blocker && j.findings[0].Severity != Doubt {
		summary := fmt.Sprintf("%s can take over from %s", strings.Join(j.candidates, " or "), j.Active().ID)
		if !j.Automatic {
			summary += ", but only by hand"
		}
		return Verdict{CanFailOver: Yes, Summary: "Failover is possible: " + summary, Candidates: j.candidates}
	}
	root := j.findings[0]
	v := Verdict{CanFailOver: No, Code: root.Code, Remedy: root.Remedy, Candidates: j.candidates}
	opening := "Failover is not possible"
	switch {
	case root.Severity == Doubt:
		v.CanFailOver, opening = Unknown, "Cannot tell whether failover is possible"
	case j.leaderless():
		opening = "No NameNode is active"
	}
	v.Summary = opening + ": " + root.Cause
	return v
}

// leaderless reports whether no NameNode says that it is active, and none hides its role.
func (s *Status) leaderless() bool {
	return !slices.ContainsFunc(s.NameNodes, func(nn NameNode) bool { return nn.Role == Active || nn.Reach == Denied })
}

// trouble completes a sentence about a member that is not up.
func (c Contact) trouble() string {
	switch c.Reach {
	case Silent:
		return "does not answer (" + c.Error + ")"
	case Denied:
		return "denies us (" + c.Error + ")"
	}
	return "is down (" + c.Error + ")"
}

// majority is the fewest of n that make a quorum.
func majority(n int) int { return n/2 + 1 }
