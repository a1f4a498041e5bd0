package admin

import (
	"context"
	"slices"

	"understudy/zkfc/check"
	"understudy/zkfc/status"
)

func (s *session) check(ctx context.Context) error {
	if s.has(asJSON) && s.has(xmlFlag) {
		return failf("Illegal argument: give -%s or -%s, not both", asJSON, xmlFlag)
	}
	nameservices, err := s.surveyOptions(ctx)
	if err != nil {
		return err
	}
	// A rehearsal from here goes by our fencing settings.
	if err := s.settings.Load(s.conf.Dir()); err != nil {
		return badConfig(err)
	}
	report := check.Run(ctx, check.Options{
		Config: s.conf, Offline: s.conf.Check(s.nameservice, checkFencing), Login: s.login, Fencing: s.fencing, Nameservices: nameservices,
	})
	switch {
	case s.has(asJSON):
		err = printJSON(s, report)
	case s.has(xmlFlag):
		err = s.printf("%s", check.XML(report.Mends))
	default:
		err = s.printf("%s", formatCheck(report))
	}
	if err != nil {
		return err
	}
	findings := slices.Clone(report.Findings)
	for _, ns := range report.Nameservices {
		findings = append(findings, ns.Findings...)
	}
	return exitWith(report.CanFailOver, findings)
}

// formatCheck begins with what all nameservices share, and so ends with a verdict.
func formatCheck(report *check.Report) string {
	var out screen
	out.line("This host and its files")
	out.line()
	out.tests(report.Tests)
	out.findings(report.Findings)
	if len(report.Mends) > 0 {
		out.WriteString(check.XML(report.Mends) + "\n")
	}
	var statuses []*status.Status
	for i, ns := range report.Nameservices {
		if i > 0 {
			out.line()
		}
		out.members(ns.Status)
		out.tests(ns.Tests)
		out.judgement(ns.Status)
		statuses = append(statuses, ns.Status)
	}
	out.summary(statuses)
	return out.String()
}

func (s *screen) tests(tests []check.Test) {
	rows := [][]string{{"TEST", "RESULT", "DETAIL"}}
	for _, test := range tests {
		result := "not run"
		if test.Passed {
			result = "ok"
		}
		rows = append(rows, []string{test.Topic, result, test.Detail})
	}
	s.table(rows)
}
