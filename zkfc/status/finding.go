package status

import (
	"cmp"
	"slices"
)

// Verdict says whether the nameservice could fail over now.
type Verdict struct {
	CanFailOver Answer `json:"canFailOver"`
	// Code is that of the finding behind a No or an Unknown.
	Code    Code   `json:"code,omitempty"`
	Summary string `json:"summary"`
	Remedy  string `json:"remedy,omitempty"`
	// Candidates are the NameNodes that are fit to be promoted.
	Candidates []string `json:"candidates"`
}

// Severity is what a finding means for a failover.
type Severity string

const (
	// Blocker stops a failover.
	Blocker Severity = "blocker"
	// Doubt is something that a failover needs and that we cannot find out.
	Doubt Severity = "doubt"
	// Warning needs attention, but stops no failover.
	Warning Severity = "warning"
	// Advice would make failover quicker or safer, or is just worth knowing.
	Advice Severity = "advice"
)

// Severities lists them from the worst.
var Severities = []Severity{Blocker, Doubt, Warning, Advice}

// Finding is one thing that is wrong, or that we cannot know.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Subject is a NameNode's id, a member's address, a key, or the nameservice.
	Subject string `json:"subject"`
	Cause   string `json:"cause"`
	Remedy  string `json:"remedy"`
}

// Code names a kind of finding. Codes are stable, and docs/runbook.md explains each.
type Code string

// The codes of Judge.
const (
	SeveralActive       Code = "several-active"
	NoQuorum            Code = "no-quorum"
	ElectionUnformatted Code = "election-unformatted"
	ElectionUnknown     Code = "election-unknown"
	NoJournalMajority   Code = "no-journal-majority"
	JournalUnknown      Code = "journal-unknown"
	FailoverPaused      Code = "failover-paused"
	FencingBlocked      Code = "fencing-blocked"
	PromotionFailed     Code = "promotion-failed"
	FailoverUnderWay    Code = "failover-under-way"
	NameNodeDown        Code = "namenode-down"
	NameNodeUnknown     Code = "namenode-unknown"
	NameNodeStarting    Code = "namenode-starting"
	NameNodeUnhealthy   Code = "namenode-unhealthy"
	ControllerDown      Code = "controller-down"
	ControllerAside     Code = "controller-aside"
	NameNodeHeld        Code = "namenode-held"
	StandbySafeMode     Code = "standby-safe-mode"
	Credentials         Code = "credentials"
	FencingBroken       Code = "fencing-broken"
	NoStandby           Code = "no-standby"
	NoActive            Code = "no-active"
	JournalMinority     Code = "journal-minority"
	JournalNodeDown     Code = "journalnode-down"
	JournalNodeEmpty    Code = "journalnode-unformatted"
	JournalNodeLagging  Code = "journalnode-lagging"
	MemberDown          Code = "member-down"
	MemberLagging       Code = "member-lagging"
	LockMismatch        Code = "lock-mismatch"
	ActiveSafeMode      Code = "active-safe-mode"
	StandbyLagging      Code = "standby-lagging"
	ManualFailover      Code = "manual-failover"
	PartialView         Code = "partial-view"
)

// Codes lists those of Judge, causes before their effects.
var Codes = []Code{
	SeveralActive, NoQuorum, ElectionUnformatted, ElectionUnknown, NoJournalMajority, JournalUnknown, FailoverPaused,
	FencingBlocked, PromotionFailed, FailoverUnderWay, NameNodeDown, NameNodeUnknown, NameNodeStarting, NameNodeUnhealthy,
	ControllerDown, NameNodeHeld, StandbySafeMode, ControllerAside, Credentials, FencingBroken, NoStandby, NoActive,
	JournalMinority, JournalNodeDown, JournalNodeEmpty, JournalNodeLagging, MemberDown, MemberLagging,
	LockMismatch, ActiveSafeMode, StandbyLagging, ManualFailover, PartialView,
}

// Compare orders findings by severity, and then as Codes does. Other codes come after those.
func Compare(a, b Finding) int {
	rank := func(code Code) uint { return uint(slices.Index(Codes, code)) }
	return cmp.Or(
		cmp.Compare(slices.Index(Severities, a.Severity), slices.Index(Severities, b.Severity)),
		cmp.Compare(rank(a.Code), rank(b.Code)))
}
