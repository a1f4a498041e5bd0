package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/fencing"
	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/ha"
	"understudy/zkfc/control"
	"understudy/zkfc/status"
	"understudy/zkfc/znodes"
)

// rehearsalTimeout outlasts the 10 s that a controller gives its round.
const rehearsalTimeout = 15 * time.Second

// rehearse has each of our controllers repeat its rehearsals, and stands in for
// Java's. It returns the controllers with their new reports, for Judge to read.
func (n *notes) rehearse(ctx context.Context, o Options, ns *hdfsconf.Nameservice, s *status.Status) []status.Controller {
	ctx, cancel := context.WithTimeout(ctx, rehearsalTimeout)
	defer cancel()

	var wg sync.WaitGroup
	controllers, errs := slices.Clone(s.Controllers), make([]error, len(s.Controllers))
	for i, c := range controllers {
		if c.Report == nil {
			continue
		}
		wg.Go(func() {
			client := ha.NewZKFCClient(c.Address, o.Login.IPCClient())
			defer client.Close()
			report, err := control.Rehearse.Call(ctx, client, control.None{})
			if errs[i] = err; err == nil {
				controllers[i].Report = &report
			}
		})
	}
	fromHere := make([][]control.Rehearsal, len(ns.NameNodes))
	for i, victim := range ns.NameNodes {
		if seen := s.NameNode(victim.ID); seen == nil || seen.Lost() || whyFromHere(s, victim.ID) == "" {
			continue
		}
		// A malformed method is among the offline errors.
		if methods, err := fencing.New(victim, o.Fencing); err == nil {
			wg.Go(func() { fromHere[i] = control.RehearseFencing(ctx, victim.ID, methods) })
		}
	}
	wg.Wait()

	for i, c := range controllers {
		n.controller(s, c, errs[i])
	}
	for _, rehearsals := range fromHere {
		n.rehearsedHere(s, rehearsals)
	}
	return controllers
}

// whyFromHere says why no controller of ours can rehearse all fencing of the victim, if none can.
func whyFromHere(s *status.Status, victim string) string {
	if !s.Automatic {
		return "since failover is manual"
	}
	for _, c := range s.Controllers {
		if c.NameNode != victim && c.Maker == status.Java {
			return "since " + c.NameNode + "'s controller is Java's, whose host, user and keys may differ"
		}
	}
	return ""
}

func (n *notes) controller(s *status.Status, c status.Controller, err error) {
	who := c.NameNode + "'s controller"
	switch {
	case c.Reach == status.Denied:
		n.find(NotChecked, status.Doubt, c.NameNode, who+" does not rehearse for us: "+c.Error,
			"Run haadmin as the controller's user or one of "+hdfsconf.KeyAdministrators)
	case err != nil:
		n.find(NotChecked, status.Doubt, c.NameNode, who+" did not finish its rehearsal: "+err.Error(), "Look at the SSH ports and the KDC from its host")
	case c.Report != nil:
		for _, r := range c.Report.Rehearsals {
			if victim := s.NameNode(r.Victim); r.Outcome == control.Failed && victim != nil && victim.Lost() {
				n.skip("fencing", fmt.Sprintf("%s cannot fence %s by %s while that is down: %s", who, r.Victim, r.Method, r.Detail))
			}
			n.rehearsal(who, r)
		}
		for _, f := range c.Report.Credentials {
			if f.Level == login.OK {
				n.pass(string(f.Topic), who+": "+f.Message)
			} else if status.Untested(f) {
				n.skip(string(f.Topic), who+": "+f.Message)
			}
		}
	}
}

// rehearsal notes one that did not fail.
func (n *notes) rehearsal(who string, r control.Rehearsal) {
	switch r.Outcome {
	case control.Passed:
		n.pass("fencing", fmt.Sprintf("%s could fence %s by %s: %s", who, r.Victim, r.Method, r.Detail))
	case control.NotRun:
		n.skip("fencing", fmt.Sprintf("%s against %s: a shell method is never rehearsed", r.Method, r.Victim))
	}
}

// rehearsedHere notes the rehearsals of one victim's methods.
func (n *notes) rehearsedHere(s *status.Status, rehearsals []control.Rehearsal) {
	allFailed := !slices.ContainsFunc(rehearsals, func(r control.Rehearsal) bool { return r.Outcome != control.Failed })
	for _, r := range rehearsals {
		r.Detail += " (rehearsed here " + whyFromHere(s, r.Victim) + ")"
		if n.rehearsal("this host", r); r.Outcome != control.Failed {
			continue
		}
		f := status.RehearsalFinding("this host", r)
		if active := s.Active(); allFailed && active != nil && active.ID == r.Victim {
			f.Severity = status.Doubt
		}
		n.find(f.Code, f.Severity, f.Subject, f.Cause, f.Remedy)
	}
}

// ownCredentials tests ours against the members that are up. JournalNodes are
// left to the controllers, as they may admit only the NameNodes' principal.
func (n *notes) ownCredentials(ctx context.Context, o Options, surveyed []Nameservice) {
	running := map[string]bool{}
	for _, ns := range surveyed {
		for _, nn := range ns.NameNodes {
			running[nn.Address] = !nn.Lost()
		}
		for _, c := range ns.Controllers {
			running[c.Address] = !c.Lost()
		}
	}
	var peers []login.Peer
	var ensemble *hdfsconf.ZooKeeper
	for i, options := range o.Nameservices {
		peers = append(peers, login.PeersOf(options.Nameservice)...)
		// Whom a controller serves needs no credentials for ZooKeeper.
		if surveyed[i].Via == "" && len(options.ZooKeeper.Servers) > 0 {
			ensemble = &options.ZooKeeper
		}
	}
	peers = slices.DeleteFunc(peers, func(p login.Peer) bool { return !running[p.Address.String()] })
	ctx, cancel := context.WithTimeout(ctx, rehearsalTimeout)
	defer cancel()
	findings := o.Login.Check(ctx, peers...)
	if ensemble != nil {
		findings = append(findings, znodes.Check(ctx, *ensemble)...)
	}
	for _, f := range findings {
		if f.Level == login.OK {
			n.pass(string(f.Topic), "here: "+f.Message)
		} else if status.Untested(f) {
			n.skip(string(f.Topic), "here: "+f.Message)
		} else {
			n.find(OwnCredentials, status.Warning, string(f.Topic), "on this host: "+strings.TrimSuffix(f.Message, "."), cmp.Or(f.Remedy, "Mend what the message names"))
		}
	}
}
