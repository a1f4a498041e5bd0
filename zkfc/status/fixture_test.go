package status

import (
	"fmt"
	"time"

	"understudy/zkfc/control"
	"understudy/zkfc/core"
)

// healthy has nn1 active among n NameNodes. The first three hosts also have a JournalNode and a member each.
func healthy(n int) *Status {
	up := func(i, port int) Contact { return Contact{Address: fmt.Sprintf("127.0.0.%d:%d", i+1, port), Reach: Up} }
	s := &Status{
		Nameservice: "ns", Automatic: true, SharedEdits: "qjournal://a;b;c/ns",
		Election: &Election{Contact: Contact{Address: "/hadoop-ha/ns", Reach: Up}, Holder: "nn1", Breadcrumb: "nn1", Voters: 3},
	}
	for i := range n {
		id := fmt.Sprint("nn", i+1)
		s.NameNodes = append(s.NameNodes, NameNode{ID: id, Contact: up(i, 8020), Role: Standby, Ready: true, TxID: new(int64(9)), Lag: new(int64)})
		report := &control.Report{NameNode: id, State: core.State{Healthy: true, Connected: true}}
		s.Controllers = append(s.Controllers, Controller{NameNode: id, Contact: up(i, 8019), Maker: Ours, Report: report})
	}
	for i := range 3 {
		s.JournalNodes = append(s.JournalNodes, JournalNode{Contact: up(i, 8485), Formatted: true, Writing: Yes, Lag: new(int64)})
		s.Ensemble = append(s.Ensemble, Member{Contact: up(i, 2181), Mode: "follower", Lag: new(int64)})
	}
	s.NameNodes[0].Role, s.Ensemble[0].Mode = Active, "leader"
	return s
}

// fault changes a Status as a survey would find it.
type fault func(*Status)

func with(n int, faults ...fault) *Status {
	s := healthy(n)
	for _, f := range faults {
		f(s)
	}
	s.Verdict, s.Findings = Judge(s)
	return s
}

func lost(c Contact, reach Reach) Contact { return Contact{c.Address, reach, "because"} }

func nameNode(i int, reach Reach) fault {
	return func(s *Status) {
		s.NameNodes[i] = NameNode{ID: s.NameNodes[i].ID, Contact: lost(s.NameNodes[i].Contact, reach)}
		report(i, func(r *control.Report) { r.Healthy = false })(s)
	}
}

func controller(i int, reach Reach) fault {
	return func(s *Status) {
		if s.Automatic {
			s.Controllers[i] = Controller{NameNode: s.Controllers[i].NameNode, Contact: lost(s.Controllers[i].Contact, reach)}
		}
	}
}

func java(i int) fault {
	return func(s *Status) {
		if s.Automatic {
			s.Controllers[i].Maker, s.Controllers[i].Report = Java, nil
		}
	}
}

func report(i int, change func(*control.Report)) fault {
	return func(s *Status) {
		if s.Automatic && s.Controllers[i].Report != nil {
			change(s.Controllers[i].Report)
		}
	}
}

func role(i int, role Role) fault {
	return func(s *Status) {
		if s.NameNodes[i].Reach == Up {
			s.NameNodes[i].Role = role
		}
	}
}

func safeMode(i int) fault { return func(s *Status) { s.NameNodes[i].SafeMode = "by hand" } }

func journalNode(i int, reach Reach) fault {
	return func(s *Status) {
		s.JournalNodes[i] = JournalNode{Contact: lost(s.JournalNodes[i].Contact, reach)}
		s.JournalNodes[i].relate(nil, reading[journalBean]{}, nil)
	}
}

func unformatted(i int) fault { return journalNode(i, Up) }

func writing(i int, answer Answer) fault {
	return func(s *Status) { s.JournalNodes[i].Writing = answer }
}

func member(i int, reach Reach) fault {
	return func(s *Status) {
		if s.Automatic {
			s.Ensemble[i] = Member{Contact: lost(s.Ensemble[i].Contact, reach)}
		}
	}
}

func election(change func(*Election)) fault {
	return func(s *Status) {
		if s.Automatic {
			change(s.Election)
		}
	}
}

func holder(id string) fault { return election(func(e *Election) { e.Holder = id }) }

func hold(id string) fault {
	h := core.Hold{NameNode: id, Reason: "work", Until: time.Time{}.Add(time.Hour)}
	return election(func(e *Election) { e.Maintenance = append(e.Maintenance, h) })
}

func standalone(i int) fault {
	return func(s *Status) {
		if s.Automatic && s.Ensemble[i].Reach == Up {
			s.Ensemble[i].Mode = "standalone"
		}
	}
}

// unreachableEnsemble is as seen from here: the controllers may still have their sessions.
func unreachableEnsemble(s *Status) {
	if s.Automatic {
		member(0, Down)(s)
		member(1, Silent)(s)
		s.Ensemble[2].Mode, s.Election = Looking, &Election{Contact: lost(s.Election.Contact, Down)}
	}
}

func noQuorum(s *Status) {
	unreachableEnsemble(s)
	for i := range s.Controllers {
		report(i, func(r *control.Report) { r.Connected, r.Abstains = false, "cannot reach ZooKeeper" })(s)
	}
}

func manual(s *Status) { s.Automatic, s.Controllers, s.Election, s.Ensemble = false, nil, nil, nil }

func rehearsed(i int, victim string, outcomes ...control.Outcome) fault {
	return report(i, func(r *control.Report) {
		for _, outcome := range outcomes {
			r.Rehearsals = append(r.Rehearsals, control.Rehearsal{Victim: victim, Method: "sshfence", Outcome: outcome, Detail: "no key is accepted"})
		}
	})
}

func refused(i int, cause core.Cause) fault {
	return report(i, func(r *control.Report) {
		r.Refusal = &core.Record{Kind: core.Blocked, NameNode: r.NameNode, From: "nn1", Cause: cause, Evidence: "it timed out"}
	})
}

func doing(i int, what string) fault { return report(i, func(r *control.Report) { r.Doing = what }) }
