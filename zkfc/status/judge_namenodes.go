package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/plain"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/znodes"
)

// maxStandbyLag takes a promotion some tens of seconds to replay. Hadoop's
// default tailing leaves a standby minutes behind, so less than this is normal.
const maxStandbyLag = 1_000_000

func (j *judge) nameNodes() {
	var actives []string
	for _, nn := range j.NameNodes {
		if nn.Role == Active {
			actives = append(actives, nn.ID)
		}
	}
	if len(actives) > 1 {
		j.severalActive(actives)
	}

	// What keeps one NameNode from being promoted stops a failover only if no other could be.
	var obstacles []Finding
	for _, nn := range j.NameNodes {
		obstacle, found := j.obstacle(nn)
		switch {
		case nn.Role == Active || nn.Role == Observer:
			if found {
				j.add(obstacle.Code, Warning, nn.ID, obstacle.Cause, obstacle.Remedy)
			}
		case found:
			obstacles = append(obstacles, obstacle)
		default:
			j.candidates = append(j.candidates, nn.ID)
		}
	}
	mayHaveOne := slices.ContainsFunc(obstacles, func(f Finding) bool { return f.Severity == Doubt })
	for _, f := range obstacles {
		if len(j.candidates) > 0 && (f.Severity == Blocker || len(actives) > 0) || f.Severity == Blocker && mayHaveOne {
			f.Severity = Warning
		}
		j.add(f.Code, f.Severity, f.Subject, f.Cause, f.Remedy)
	}
	if len(j.candidates)+len(obstacles) == 0 && len(actives) <= 1 {
		j.add(NoStandby, Blocker, j.Nameservice, "there is no standby, and an observer is never promoted",
			"Make an observer a standby: `haadmin -transitionToStandby ID`")
	}

	for _, nn := range j.NameNodes {
		j.warnings(nn)
	}
	if j.leaderless() {
		j.whyNoActive()
	}
}

func (j *judge) severalActive(ids []string) {
	remedy := "Stop all but the one with the highest transaction id"
	if j.Automatic && slices.Contains(ids, j.Election.Holder) {
		remedy = "If this lasts, stop all but " + j.Election.Holder + ", whose controller holds the lock"
	}
	j.add(SeveralActive, Blocker, j.Nameservice, strings.Join(ids, " and ")+" each say that they are active, so clients may get stale reads", remedy)
}

func (j *judge) report(id string) *control.Report {
	if c := j.Controller(id); c != nil {
		return c.Report
	}
	return nil
}

// obstacle returns the first thing that is wrong with a NameNode or its controller.
func (j *judge) obstacle(nn NameNode) (Finding, bool) {
	found := func(code Code, severity Severity, cause, remedy string) (Finding, bool) {
		return Finding{code, severity, nn.ID, cause, remedy}, true
	}
	controller, report := j.Controller(nn.ID), j.report(nn.ID)
	name := fmt.Sprintf("%s (%s)", nn.ID, nn.Address)
	switch {
	case nn.Reach == Denied:
		return found(NameNodeUnknown, Doubt, name+" "+nn.trouble(), "Mend what the message names; `haadmin -check` tests your credentials")
	case nn.Lost() && report != nil && report.Doing != "" && j.leaderless():
		// It answers no call during a transition.
		return Finding{}, false
	case nn.Reach == Silent && report != nil && report.Healthy:
		return found(NameNodeUnknown, Doubt, name+" "+nn.trouble()+", though its controller last found it healthy",
			"Ask again: it may be in a long pause, or out of this host's reach")
	case nn.Reach == Silent && controller != nil && controller.Reach == Silent:
		return found(NameNodeDown, Blocker, "neither "+name+" nor its controller answers", "Look at its host and the network")
	case nn.Reach == Silent:
		return found(NameNodeDown, Blocker, name+" "+nn.trouble(), "Look for a long garbage collection or a stuck disk, and restart it if it is hung")
	case nn.Lost():
		return found(NameNodeDown, Blocker, name+" "+nn.trouble(), "Start it; if it has just been started, it is loading its image")
	case nn.Role == Initializing:
		return found(NameNodeStarting, Blocker, nn.ID+" is still starting", "Wait; its web page shows the progress")
	case nn.Unhealthy != "" && (nn.SafeMode == "" || nn.Role == Active):
		return found(NameNodeUnhealthy, Blocker, nn.ID+" reports itself unhealthy: "+nn.Unhealthy, "Free some space on the disks that hold its edits")
	case nn.Role == Observer:
		return Finding{}, false
	case controller != nil && controller.Lost() && !j.has(ElectionUnformatted):
		remedy := "Start zkfc on its host"
		if nn.Role == Active {
			remedy += " at once: its lock lasts only as long as its ZooKeeper session"
		}
		return found(ControllerDown, Blocker, fmt.Sprintf("%s's controller (%s) %s", nn.ID, controller.Address, controller.trouble()), remedy)
	case nn.Role == Active:
		return Finding{}, false
	}

	if j.Automatic {
		if i := slices.IndexFunc(j.Election.Maintenance, func(h core.Hold) bool { return h.NameNode == nn.ID }); i >= 0 {
			return found(NameNodeHeld, Blocker, j.Election.Maintenance[i].String(), "Once that work is over, run `haadmin -maintenance allow "+nn.ID+"`")
		}
	}
	if nn.SafeMode != "" {
		return found(StandbySafeMode, Blocker, nn.ID+" is in safe mode, so it would take no writes if promoted: "+nn.SafeMode,
			"Wait for the DataNodes' reports; if it was entered by hand, run `hdfs dfsadmin -fs hdfs://HOST:PORT -safemode leave`")
	}
	if report == nil {
		return Finding{}, false
	}
	if report.Abstains != "" && !j.has(NoQuorum, FailoverPaused) {
		return found(ControllerAside, Blocker, nn.ID+"'s controller would not take the lock: "+cmp.Or(report.Trouble, report.Abstains),
			"Ask again in a few seconds, and then read that controller's log")
	}
	if i := slices.IndexFunc(report.Credentials, func(f login.Finding) bool { return f.Level == login.Failure }); i >= 0 {
		f := credentialFinding(nn.ID, report.Credentials[i])
		return found(f.Code, Blocker, f.Cause, f.Remedy)
	}
	if active := j.Active(); active != nil && j.cannotFence(report, active.ID) {
		i := slices.IndexFunc(report.Rehearsals, func(r control.Rehearsal) bool { return r.Victim == active.ID })
		f := j.failedRehearsal(report, report.Rehearsals[i])
		return found(f.Code, Blocker, f.Cause, f.Remedy)
	}
	if i := slices.IndexFunc(report.Credentials, control.LostKDC); i >= 0 && len(j.JournalNodes) > 0 {
		// Only a deep survey tells whether the NameNode can do without.
		if f := credentialFinding(nn.ID, report.Credentials[i]); nn.Detail == nil {
			return found(f.Code, Doubt, f.Cause, f.Remedy)
		} else if !nn.Detail.KeepsTickets {
			return found(f.Code, Blocker, f.Cause, f.Remedy)
		}
	}
	return Finding{}, false
}

// cannotFence reports whether every method of fencing the victim failed its rehearsal.
func (j *judge) cannotFence(report *control.Report, victim string) (failed bool) {
	for _, r := range report.Rehearsals {
		if r.Victim == victim {
			if failed = r.Outcome == control.Failed; !failed {
				return false
			}
		}
	}
	return failed
}

// failedRehearsal gives the age of one that the fault may not have outlasted.
func (j *judge) failedRehearsal(report *control.Report, r control.Rehearsal) Finding {
	if age := j.At.Sub(report.RehearsedAt).Round(time.Second); age > 0 {
		r.Detail += fmt.Sprintf(" (rehearsed %v ago)", age)
	}
	return RehearsalFinding(report.NameNode+"'s controller", r)
}

// RehearsalFinding is the warning for a rehearsal that failed.
func RehearsalFinding(who string, r control.Rehearsal) Finding {
	return Finding{FencingBroken, Warning, r.Victim, fmt.Sprintf("%s could not fence %s by %s: %s", who, r.Victim, r.Method, r.Detail),
		"Mend what the message names, such as " + hdfsconf.KeySSHKeyFiles + " or authorized_keys, and rehearse again with `haadmin -check`"}
}

// Untested reports whether a finding says only that a ZooKeeper server was down, which a survey knows better.
func Untested(f login.Finding) bool {
	return f.Topic == znodes.TopicZooKeeper && f.Level == login.Warning && f.Expires.IsZero()
}

// credentialFinding is the warning for a test of a controller's credentials that did not pass.
func credentialFinding(nameNode string, f login.Finding) Finding {
	return Finding{Credentials, Warning, nameNode, fmt.Sprintf("%s's controller has trouble with its %s: %s", nameNode, f.Topic, f.Message),
		cmp.Or(f.Remedy, "Mend what the message names, and test again with `haadmin -check`")}
}

// warnings adds what is amiss with a NameNode without being an obstacle.
func (j *judge) warnings(nn NameNode) {
	if nn.Role == Active && nn.SafeMode != "" {
		j.add(ActiveSafeMode, Warning, nn.ID, nn.ID+" is active but in safe mode, so it takes no writes: "+nn.SafeMode,
			"Wait for the DataNodes' reports, or mend what the message names and run `hdfs dfsadmin -safemode leave`")
	}
	if nn.Role != Active && nn.Lag != nil && *nn.Lag > maxStandbyLag {
		j.add(StandbyLagging, Warning, nn.ID, fmt.Sprintf("%s is %s behind, which it must replay before it can serve", nn.ID, transactions(*nn.Lag)),
			"Look in its log for trouble in tailing the edits; `haadmin -check` gives the settings for closer tailing")
	}
	if nn.TxID == nil && (nn.Role == Active || nn.Role == Standby) {
		j.unknowns = append(j.unknowns, nn.ID+"'s transaction id")
	}
	controller := j.Controller(nn.ID)
	if controller == nil {
		return
	}
	if controller.Reach == Denied {
		j.unknowns = append(j.unknowns, "into "+nn.ID+"'s controller")
	}
	if e := j.Election; j.Active() != nil && nn.Role == Active && e.Reach == Up && !e.Unformatted && e.Holder != nn.ID && !controller.Lost() {
		j.add(LockMismatch, Warning, nn.ID, fmt.Sprintf("%s is active, but %s holds the lock", nn.ID, cmp.Or(e.Holder, "nobody")),
			"Ask again in a few seconds: the controllers settle this. If it lasts, read the log of "+nn.ID+"'s")
	}
	if controller.Report == nil {
		return
	}
	addOnce := func(f Finding) {
		if !slices.ContainsFunc(j.findings, func(old Finding) bool { return old.Cause == plain.Line(f.Cause) }) {
			j.add(f.Code, f.Severity, f.Subject, f.Cause, f.Remedy)
		}
	}
	for _, r := range controller.Report.Rehearsals {
		// That a lost host cannot be logged in to is no news.
		if victim := j.NameNode(r.Victim); r.Outcome == control.Failed && victim != nil && !victim.Lost() {
			addOnce(j.failedRehearsal(controller.Report, r))
		}
	}
	for _, f := range controller.Report.Credentials {
		if f.Level != login.OK && !Untested(f) {
			addOnce(credentialFinding(nn.ID, f))
		}
	}
}

// whyNoActive looks for the cause among the controllers, unless it has been found elsewhere.
func (j *judge) whyNoActive() {
	if j.has(NoQuorum, ElectionUnformatted, NoJournalMajority, FailoverPaused) {
		return
	}
	for _, c := range j.Controllers {
		if c.Report != nil && c.Report.Refusal != nil && j.refusal(*c.Report.Refusal) {
			return
		}
	}
	if len(j.candidates) == 0 || j.has(ElectionUnknown) {
		return
	}
	if !j.Automatic {
		j.add(NoActive, Blocker, j.Nameservice, "automatic failover is off, and nobody has promoted one",
			"Make sure that the last active is down or a standby, and run `haadmin -transitionToActive "+j.candidates[0]+"`")
		return
	}

	const askAgain = "Follow it with `haadmin -status -watch`"
	e := j.Election
	last := j.NameNode(e.Breadcrumb)
	i := slices.IndexFunc(j.Controllers, func(c Controller) bool { return c.Report != nil && c.Report.Doing != "" })
	switch {
	case i >= 0:
		j.add(FailoverUnderWay, Doubt, j.Controllers[i].NameNode,
			fmt.Sprintf("no NameNode serves just now, and %s's controller is busy with %s", j.Controllers[i].NameNode, j.Controllers[i].Report.Doing), askAgain)
	case last != nil && last.Lost() && e.Holder == last.ID:
		j.add(FailoverUnderWay, Doubt, last.ID,
			last.ID+" does not answer but still has the lock, which is freed when its health check or its controller's session times out", askAgain)
	case last != nil && last.Lost() && e.Proof != core.OperatorProof && j.report(j.candidates[0]) == nil:
		j.add(FencingBlocked, Blocker, last.ID,
			last.ID+" was the last active and cannot be asked to step down, so unless this passes in a minute, fencing it is failing",
			fmt.Sprintf("Read the log of %s's controller. Start %s again, or mend the fencing method; Java's controller ignores -confirmFenced", j.candidates[0], last.ID))
	case e.Holder != "":
		j.add(FailoverUnderWay, Doubt, e.Holder, "no NameNode serves just now, but "+e.Holder+"'s controller has the lock and should be promoting it", askAgain)
	default:
		j.add(NoActive, Blocker, j.Nameservice, "nobody holds the lock, though "+strings.Join(j.candidates, " and ")+" could",
			"Ask again in a few seconds, and then read the controllers' logs")
	}
}

// refusal adds a controller's reason for giving up a promotion, and reports whether it still stands.
func (j *judge) refusal(r core.Record) bool {
	switch e := j.Election; {
	case r.Cause == core.NotFenced && e.Proof != core.OperatorProof:
		victim := cmp.Or(r.From, e.Breadcrumb, "ID")
		evidence, _, _ := strings.Cut(r.Evidence, ". Once you are sure")
		j.add(FencingBlocked, Blocker, victim, fmt.Sprintf("%s is not promoted, because %s could not be fenced (%s)", r.NameNode, victim, evidence),
			fmt.Sprintf("Make sure that %s is down, and run `haadmin -confirmFenced %[1]s`; or mend the fencing method", victim))
	case r.Cause == core.NoJournal:
		j.add(NoJournalMajority, Blocker, r.NameNode, r.Summary(), "Look at the network between "+r.NameNode+"'s host and the JournalNodes")
	case r.Cause == core.PromotionError:
		j.add(PromotionFailed, Blocker, r.NameNode, r.Summary(), "Read the log of the NameNode "+r.NameNode)
	default:
		return false
	}
	return true
}
