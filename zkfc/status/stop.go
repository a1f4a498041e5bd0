package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/plain"
	"understudy/zkfc/core"
)

// minPause is the least that must be left of a pause for it to cover a controller's absence.
const minPause = time.Minute

// Leave says whether one daemon may be stopped.
type Leave struct {
	Nameservice string `json:"nameservice"`
	Part
	OK     Answer `json:"ok"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
	// RollHelps says that rolling the edits is safe, and would bring in the JournalNodes that are lacking.
	RollHelps bool `json:"rollHelps,omitempty"`
}

// Worse returns No over Unknown over Yes.
func (a Answer) Worse(b Answer) Answer {
	if a == No || b == Yes {
		return a
	}
	return b
}

// OKToStop judges stopping all these daemons at once, and does no I/O. They may
// stop if the active goes on serving undisturbed and both quorums hold.
func OKToStop(s *Status, parts []Part) []Leave {
	stop := stopping{s, parts}
	leaves := make([]Leave, len(parts))
	for i, part := range parts {
		l := stop.judge(part)
		l.Nameservice, l.Part, l.Reason, l.Remedy = s.Nameservice, part, plain.Line(l.Reason), plain.Line(l.Remedy)
		leaves[i] = l
	}
	return leaves
}

// Unseen answers for the daemons that may run on a whole host without our knowing, for want of their settings.
func Unseen(s *Status, member string) (leaves []Leave) {
	if kind, name := cutKind(member); kind != "" || s.NameNode(name) != nil || splitAddress(name).Port != 0 {
		return nil
	}
	unseen := func(kind Kind) {
		leaves = append(leaves, Leave{
			Nameservice: s.Nameservice, Part: Part{kind, "*"}, OK: Unknown,
			Reason: "we cannot read where these run", Remedy: "Run haadmin as a NameNode's user, with its HADOOP_CONF_DIR",
		})
	}
	if s.SharedEdits == "" {
		unseen(JournalNodeKind)
	}
	if s.Automatic && len(s.Ensemble) == 0 {
		unseen(MemberKind)
	}
	return leaves
}

type stopping struct {
	*Status
	parts []Part
}

func (s stopping) stops(kind Kind, name string) bool {
	return slices.Contains(s.parts, Part{kind, name})
}

func (s stopping) judge(part Part) Leave {
	// The controllers tell only administrators, and the lock is free while a drill is between coordinators.
	if s.Election != nil && s.Election.Drill != "" ||
		slices.ContainsFunc(s.Controllers, func(c Controller) bool { return c.Report != nil && c.Report.Drills.Running != nil }) {
		return Leave{OK: No, Reason: "a drill is running", Remedy: "Wait for it to end"}
	}
	switch part.Kind {
	case JournalNodeKind:
		return s.journalNode()
	case MemberKind:
		return s.member(part.Name)
	}
	nn := s.NameNode(part.Name)
	switch {
	case nn.Role == Active && s.Active() != nil && part.Kind == ControllerKind:
		return s.activeController(nn)
	case nn.Role == Active && s.Active() != nil:
		return Leave{OK: No, Reason: "it is the active", Remedy: s.failOverFirst(nn)}
	}
	return s.bystander(nn)
}

func (s stopping) failOverFirst(active *NameNode) string {
	for _, id := range s.Verdict.Candidates {
		// A pause does not stop a failover that is asked for.
		if !s.stops(NameNodeKind, id) && (s.Verdict.CanFailOver == Yes || s.Verdict.Code == FailoverPaused) {
			return fmt.Sprintf("Fail over first: `haadmin -ns %s -failover %s %s`", s.Nameservice, active.ID, id)
		}
	}
	return "Fail over first, once `haadmin -status` shows a standby on another host that can take over"
}

func (s stopping) activeController(nn *NameNode) Leave {
	pause := slices.IndexFunc(s.Election.Maintenance, func(h core.Hold) bool { return h.NameNode == "" })
	// A pause holds back neither Java's controllers, nor any if there is no breadcrumb.
	if pause >= 0 && s.Election.Breadcrumb == nn.ID && !slices.ContainsFunc(s.Controllers, func(c Controller) bool { return c.Maker != Ours }) {
		left := s.Election.Maintenance[pause].Until.Sub(s.At).Round(time.Second)
		if left < minPause {
			return Leave{OK: No, Reason: fmt.Sprintf("the pause of automatic failover ends in %v", left), Remedy: "Extend it with `haadmin -maintenance pause`"}
		}
		return Leave{OK: Yes, Reason: fmt.Sprintf("automatic failover is paused for another %v, and so long %s stays active", left, nn.ID)}
	}
	l := Leave{OK: No, Reason: "it holds the lock for the active, so its absence would cause a failover", Remedy: s.failOverFirst(nn)}
	if s.Controller(nn.ID).Maker == Ours {
		l.Remedy += ". A mere restart, within two thirds of the session timeout, keeps the lock"
	}
	return l
}

// bystander judges a NameNode that is not the one active, or its controller.
func (s stopping) bystander(nn *NameNode) Leave {
	const seeStatus = "See `haadmin -status`"
	active := s.Active()
	switch {
	case nn.Reach == Denied || active == nil && s.Verdict.CanFailOver == Unknown && !s.leaderless():
		return Leave{OK: Unknown, Reason: "we may not ask which NameNode is active", Remedy: seeStatus}
	case nn.Reach == Down && active == nil:
		return seemsDown(Leave{OK: No, Reason: "we see no active", Remedy: seeStatus})
	case nn.Reach == Down:
		return Leave{OK: Yes, Reason: nn.ID + " is down already"}
	case nn.Role == Observer:
		return Leave{OK: Yes, Reason: nn.ID + " is an observer"}
	case active == nil:
		return Leave{OK: No, Reason: "there is not exactly one active NameNode", Remedy: seeStatus}
	}
	for _, f := range s.Findings {
		atRisk := f.Subject == active.ID && (f.Code == NameNodeUnhealthy || f.Code == ControllerDown || f.Code == LockMismatch)
		if atRisk || f.Code == JournalMinority {
			return Leave{OK: No, Reason: nn.ID + " may soon be needed: " + f.Cause, Remedy: f.Remedy}
		}
	}
	rest := slices.DeleteFunc(slices.Clone(s.Verdict.Candidates), func(id string) bool {
		return s.stops(NameNodeKind, id) || s.stops(ControllerKind, id)
	})
	if len(rest) == 0 {
		return Leave{OK: Yes, Reason: active.ID + " is active, and will have no standby meanwhile"}
	}
	return Leave{OK: Yes, Reason: fmt.Sprintf("%s is active, and %s stands by", active.ID, strings.Join(rest, " and "))}
}

// idle reports whether we know that no NameNode is active. A firewall, too, can
// refuse our connections, so one that seems down counts only if the lock is vacant.
func (s *Status) idle() bool {
	vacant := s.Election != nil && s.Election.Reach == Up && s.Election.Holder == ""
	return s.leaderless() && !slices.ContainsFunc(s.NameNodes, func(nn NameNode) bool { return nn.Reach == Silent || nn.Reach == Down && !vacant })
}

func (s stopping) journalNode() Leave {
	// With no writer there is no segment to miss: the next active starts one on all that answer.
	idle := s.idle()
	var counted, unsure, awaitingRoll, writingNow int
	var reasons []string
	running := false
	for _, jn := range s.JournalNodes {
		if jn.Writing == Yes {
			writingNow++
		}
		if s.stops(JournalNodeKind, jn.Address) {
			running = running || jn.Reach != Down
			continue
		}
		if jn.Formatted && jn.Writing == No {
			awaitingRoll++
		}
		switch {
		case jn.Writing == Yes && jn.Lag != nil && *jn.Lag > maxQuorumLag:
			reasons = append(reasons, fmt.Sprintf("%s is %s behind", jn.Address, transactions(*jn.Lag)))
		case jn.Writing == Yes || jn.Formatted && idle:
			counted++
		default:
			if reasons = append(reasons, jn.Address+" "+jn.trouble()); jn.Writing == Unknown {
				unsure++
			}
		}
	}
	all, needed := len(s.JournalNodes), majority(len(s.JournalNodes))
	l := tally(counted, unsure, all, "JournalNodes", reasons)
	switch active := s.Active(); {
	case !running:
		return seemsDown(l)
	case l.OK == No && counted+awaitingRoll >= needed && writingNow >= needed && active != nil && active.SafeMode == "":
		// A roll is a write, so it needs a majority in the old segment.
		l.RollHelps, l.Remedy = true, "Roll the edits: repeat this with -rollEdits, or run `hdfs dfsadmin -rollEdits`"
	}
	return l
}

func (s stopping) member(address string) Leave {
	var counted, unsure, listed int
	var reasons []string
	var self Member
	for _, m := range s.Ensemble {
		if m.Address == address {
			self = m
		}
		if m.Mode == "observer" {
			continue
		}
		switch listed++; {
		case s.stops(MemberKind, m.Address):
		case m.Voting() && !s.astray(m):
			counted++
		default:
			if reasons = append(reasons, m.Address+" "+m.trouble()); m.Reach == Denied {
				unsure++
			}
		}
	}
	if self.Mode == "observer" {
		return Leave{OK: Yes, Reason: "it is an observer, and has no vote"}
	}
	if s.Election.Weighted {
		return Leave{
			OK: Unknown, Reason: "the ensemble votes in weighted groups, so we cannot tell whether a quorum would remain",
			Remedy: "Judge by the group and weight lines of its zoo.cfg",
		}
	}
	voters := listed
	if s.Election.Voters > 0 {
		voters = s.Election.Voters
	}
	if unlisted := voters - listed; unlisted > 0 {
		unsure, reasons = unsure+unlisted, append(reasons, fmt.Sprintf("ha.zookeeper.quorum leaves out %d", unlisted))
	}
	l := tally(counted, unsure, voters, "ZooKeeper voters", reasons)
	if self.Reach == Down {
		return seemsDown(l)
	}
	if l.OK == Yes && self.Mode == "leader" {
		l.Reason += "; it leads, so they will hold an election"
	}
	return l
}

// seemsDown softens a No, but no further: a firewall, too, can refuse our connections.
func seemsDown(l Leave) Leave {
	if l.OK == No {
		l.OK = Unknown
	}
	l.Reason = "it seems to be down already; " + l.Reason
	return l
}

// tally judges a quorum of all, of which counted are sure to remain and unsure may.
func tally(counted, unsure, all int, noun string, reasons []string) Leave {
	needed := majority(all)
	if counted >= needed {
		return Leave{OK: Yes, Reason: fmt.Sprintf("%d of %d %s remain, which is a majority", counted, all, noun)}
	}
	l := Leave{OK: No, Reason: fmt.Sprintf("only %d of %d %s would remain, and %d are needed", counted, all, noun, needed)}
	if counted+unsure >= needed {
		l.OK, l.Reason = Unknown, fmt.Sprintf("only %d of %d %s are known to remain, and %d are needed", counted, all, noun, needed)
	}
	if len(reasons) > 0 {
		l.Reason, l.Remedy = l.Reason+": "+strings.Join(reasons, "; "), "See to those first"
	}
	return l
}
