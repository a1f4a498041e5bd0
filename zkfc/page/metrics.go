package page

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"understudy/hdfsconf/login"
	"understudy/internal/daemon"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/status"
)

// collector reads the figures when Prometheus asks for them.
type collector struct{ *Page }

// Describe sends nothing, since members and findings come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := sink{out: out, sent: map[string]bool{}}.with("nameservice", c.controller.Nameservice, "namenode", c.controller.NameNode)
	s.with("version", daemon.Version).flag("build_info", "Always 1.", true)
	collectSurvey(s, c.survey.get())
	collectEvents(s, c.events.snapshot())
	hooks := c.controller.Hooks()
	counters(s, "hook_runs", "Events given to hooks, by how they ended.", "result",
		map[string]int64{"succeeded": hooks.Succeeded, "failed": hooks.Failed, "timed-out": hooks.TimedOut, "dropped": hooks.Dropped})

	report, err := c.report(c.life)
	s.flag("live", "1 if the decision loop answers.", err == nil)
	if err == nil {
		collectState(s, report)
		collectRehearsals(s, report)
		collectCredentials(s, report.Credentials, c.controller.Expiries())
		collectDrills(s, report.Drills)
	}
}

func collectState(s sink, r control.Report) {
	const unknown status.Role = "unknown"
	oneOf(s, "role", "1 for the local NameNode's role.", "role", cmp.Or(status.Role(r.Role), unknown),
		status.Active, status.Standby, status.Observer, unknown)
	s.flag("serving", "1 if clients belong on the local NameNode, as /active says.", r.Serving)
	s.flag("namenode_healthy", "1 if the local NameNode passes its health checks.", r.Healthy)
	s.flag("namenode_process_visible", "1 if the kernel would tell us of its death.", r.NameNodePID != 0)
	s.flag("zookeeper_connected", "1 while the election's session is connected.", r.Connected)
	s.flag("holds_lock", "1 if this controller holds the lock, as last read.", r.HoldsLock)
	s.flag("candidate", "1 if this controller would take a vacant lock.", r.Abstains == "")
	s.flag("promotion_blocked", "1 from a refused promotion until a NameNode is next promoted.", r.Refusal != nil)
}

func collectSurvey(s sink, st *status.Status) {
	s.gauge("survey_seconds", "How long the survey took.", st.Took.Seconds())
	oneOf(s, "can_fail_over", "1 for the verdict's answer.", "answer", st.Verdict.CanFailOver, status.Yes, status.No, status.Unknown)
	for _, f := range st.Findings {
		s.with("code", string(f.Code), "severity", string(f.Severity), "subject", f.Subject).flag("finding", "1 for each present finding.", true)
	}
	member := func(part, name string, contact status.Contact, lag *int64) {
		m := s.with("part", part, "member", name)
		m.flag("member_up", "1 unless the member is down or silent, as seen from here.", !contact.Lost())
		if lag != nil {
			m.gauge("member_lag_txns", "Transactions that the member is behind.", float64(*lag))
		}
	}
	var active float64
	for _, nn := range st.NameNodes {
		member("namenode", nn.ID, nn.Contact, nn.Lag)
		if nn.Role == status.Active {
			active++
		}
	}
	s.gauge("active_namenodes", "NameNodes that say they are active.", active)
	for _, z := range st.Controllers {
		member("controller", z.NameNode, z.Contact, nil)
	}
	for _, jn := range st.JournalNodes {
		member("journalnode", jn.Address, jn.Contact, jn.Lag)
	}
	for _, m := range st.Ensemble {
		member("zookeeper", m.Address, m.Contact, m.Lag)
	}
	if e := st.Election; e != nil && e.Reach == status.Up {
		s.flag("failover_paused", "1 while maintenance pauses automatic failover.",
			slices.ContainsFunc(e.Maintenance, func(h core.Hold) bool { return h.NameNode == "" }))
		for _, hold := range e.Maintenance {
			s.with("member", hold.NameNode).timestamp("maintenance_end", "When maintenance expires. A pause has no member.", hold.Until)
		}
	}
}

func collectEvents(s sink, t tally) {
	counters(s, "events", "Entries that this controller has added to the history.", "event", t.kinds)
	counters(s, "failovers", "Promotions of the local NameNode in place of another.", "cause", t.failovers)
	counters(s, "refusals", "Promotions that were given up, not counting retries.", "cause", t.refusals)
	counters(s, "drills", "Drills that this controller has ended.", "result", t.drills)
	if e := t.lastFailover; e != nil {
		s.with("cause", string(e.Cause)).timestamp("last_failover", "When the local NameNode last took over.", e.At)
		phases := map[string]time.Duration{}
		for _, phase := range e.Phases {
			phases[phase.Name] += phase.Took
		}
		for name, took := range phases {
			s.with("phase", name).gauge("last_failover_phase_seconds", "How long each phase of that took.", took.Seconds())
		}
	}
}

func collectRehearsals(s sink, r control.Report) {
	s.timestamp("last_rehearsal", "When fencing and credentials were last tested.", r.RehearsedAt)
	positions := map[string]int{}
	for _, f := range r.Rehearsals {
		positions[f.Victim]++
		oneOf(s.with("victim", f.Victim, "method", f.Method, "position", strconv.Itoa(positions[f.Victim])),
			"rehearsal", "1 for the outcome of a fencing method's last rehearsal.", "outcome", f.Outcome, control.Passed, control.Failed, control.NotRun)
	}
}

func collectCredentials(s sink, findings []login.Finding, current map[string]time.Time) {
	failed, expiries := map[login.Topic]bool{}, maps.Clone(current)
	for _, f := range findings {
		failed[f.Topic] = failed[f.Topic] || f.Level == login.Failure
		soonest := expiries[string(f.Topic)]
		if f.Topic == login.TopicCertificate && !f.Expires.IsZero() && (soonest.IsZero() || f.Expires.Before(soonest)) {
			expiries[string(f.Topic)] = f.Expires
		}
	}
	for topic, failed := range failed {
		s.with("topic", string(topic)).flag("credential_failed", "1 if the last test of credentials failed.", failed)
	}
	for topic, at := range expiries {
		s.with("topic", topic).timestamp("credential_expiry", "When the first ticket or certificate runs out.", at)
	}
}

func collectDrills(s sink, d control.Drills) {
	s.flag("drill_running", "1 during a drill.", d.Running != nil)
	s.flag("drills_halted", "1 while a failed drill has stopped the schedule.", d.Halted != nil)
	s.timestamp("next_drill", "The schedule's next slot.", d.Next)
	if last := d.Last; last != nil {
		s.timestamp("last_drill", "When the last drill that passed or failed ended.", last.Ended)
		s.flag("last_drill_passed", "1 if it passed.", last.Result == history.DrillPassed)
		s.gauge("last_drill_budget_seconds", "How long writes were allowed to pause in it.", last.Budget.Seconds())
		if last.Outage > 0 {
			s.gauge("last_drill_outage_seconds", "How long they did.", last.Outage.Seconds())
		}
	}
}
