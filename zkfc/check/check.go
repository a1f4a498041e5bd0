// Package check is `haadmin -check`: a deep survey, and the tests that are too
// slow or too noisy for one. It changes nothing in the cluster.
package check

import (
	"context"
	"slices"
	"sync"

	"understudy/fencing"
	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/plain"
	"understudy/zkfc/status"
)

// The codes that only a check gives.
const (
	NotChecked      status.Code = "not-checked"
	OwnCredentials  status.Code = "own-credentials"
	ConfigError     status.Code = "config-error"
	ConfigWarning   status.Code = "config-warning"
	CheckpointStale status.Code = "checkpoint-stale"
	DataNodesDiffer status.Code = "datanodes-differ"
	UpgradeUnderWay status.Code = "upgrade-under-way"
	JournalDiskLow  status.Code = "journal-disk-low"
	ZnodeOpen       status.Code = "znode-open"
	ZnodeACLDiffers status.Code = "znode-acl-differs"
	AdminsEveryone  status.Code = "admins-everyone"
	ServiceACLsOff  status.Code = "service-acls-off"
	NeedsKDC        status.Code = "promotion-needs-kdc"
	SlowPromotion   status.Code = "slow-promotion"
	SlowDetection   status.Code = "slow-detection"
	HastyTimers     status.Code = "hasty-timers"
	SlowClients     status.Code = "slow-clients"
)

// Codes lists them.
var Codes = []status.Code{
	NotChecked, OwnCredentials, ConfigError, ConfigWarning, CheckpointStale, DataNodesDiffer, UpgradeUnderWay, JournalDiskLow,
	ZnodeOpen, ZnodeACLDiffers, AdminsEveryone, ServiceACLsOff, NeedsKDC, SlowPromotion, SlowDetection, HastyTimers, SlowClients,
}

// Options say what to check.
type Options struct {
	Config *hdfsconf.Config
	// Offline is what -checkConfig reports.
	Offline *hdfsconf.Report
	Login   *login.Login
	// Fencing is for rehearsals from here.
	Fencing      fencing.Options
	Nameservices []status.Options
}

// Report is the result of a check.
type Report struct {
	CanFailOver  status.Answer `json:"canFailOver"`
	Nameservices []Nameservice `json:"nameservices"`
	// Findings and Tests are those that belong to no one nameservice.
	Findings []status.Finding `json:"findings"`
	Tests    []Test           `json:"tests"`
	// Mends would clear the findings about settings.
	Mends []Mend `json:"mends"`
}

// Nameservice is a deep Status, whose verdict and findings take in the check's own.
type Nameservice struct {
	*status.Status
	Tests []Test `json:"tests"`
}

// Test is something that was looked at and found in order, or that could not be looked at.
type Test struct {
	Topic string `json:"topic"`
	// Passed is false if it was not run. One that failed is a finding instead.
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
}

// notes collects results.
type notes struct {
	findings []status.Finding
	tests    []Test
	mends    []Mend
}

func newNotes() *notes { return &notes{[]status.Finding{}, []Test{}, []Mend{}} }

func (n *notes) find(code status.Code, severity status.Severity, subject, cause, remedy string) {
	n.findings = append(n.findings, status.Finding{Code: code, Severity: severity, Subject: subject, Cause: plain.Line(cause), Remedy: plain.Line(remedy)})
}

func (n *notes) pass(topic, detail string) {
	n.tests = append(n.tests, Test{topic, true, plain.Line(detail)})
}
func (n *notes) skip(topic, detail string) {
	n.tests = append(n.tests, Test{topic, false, plain.Line(detail)})
}

// Run checks the nameservices side by side.
func Run(ctx context.Context, o Options) *Report {
	report := &Report{CanFailOver: status.Yes, Nameservices: make([]Nameservice, len(o.Nameservices))}
	var wg sync.WaitGroup
	for i, options := range o.Nameservices {
		wg.Go(func() { report.Nameservices[i] = o.nameservice(ctx, options) })
	}
	wg.Wait()
	for _, ns := range report.Nameservices {
		report.CanFailOver = report.CanFailOver.Worse(ns.Verdict.CanFailOver)
	}

	n := newNotes()
	n.ownCredentials(ctx, o, report.Nameservices)
	n.offline(o.Offline)
	n.security(o.Config, o.Login.Security())
	n.settings(o.Config, o.Nameservices)
	slices.SortStableFunc(n.findings, status.Compare)
	report.Findings, report.Tests, report.Mends = n.findings, n.tests, n.mends
	return report
}

func (o Options) nameservice(ctx context.Context, options status.Options) Nameservice {
	surveyor := status.NewSurveyor(options)
	s := *surveyor.SurveyDeep(ctx)
	surveyor.Close()

	n := newNotes()
	s.Controllers = n.rehearse(ctx, o, options.Nameservice, &s)
	n.nameNodes(o.Config, &s)
	n.journalDisks(&s)
	n.znodes(&s, options.ZooKeeper, o.Login.Security().Kerberos)
	if o.Login.Security().Kerberos {
		n.tickets(&s)
	}
	s.Verdict, s.Findings = status.Judge(&s, n.findings...)
	return Nameservice{&s, n.tests}
}

func (n *notes) offline(report *hdfsconf.Report) {
	for _, mistake := range report.Errors {
		n.find(ConfigError, status.Warning, mistake.Key, mistake.Error(), "Mend it before a daemon next starts with these files")
	}
	for _, warning := range report.Warnings {
		n.find(ConfigWarning, status.Advice, warning.Key, warning.Error(), "")
	}
	if len(report.Errors) == 0 {
		n.pass("configuration", "these files have no errors")
	}
}
