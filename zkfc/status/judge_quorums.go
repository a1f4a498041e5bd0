package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"understudy/hdfsconf"
)

// maxQuorumLag is more transactions than are ever just on their way to a member.
const maxQuorumLag = 10_000

func (j *judge) ensemble() {
	if !j.Automatic {
		j.add(ManualFailover, Advice, j.Nameservice, "automatic failover is off, so nobody is promoted without an operator",
			"Use `haadmin -failover FROM TO`, or set "+hdfsconf.KeyAutomaticFailover+" and run zkfc")
		return
	}
	const lookElsewhere = "Run haadmin on a NameNode's host, as its user"
	e := j.Election
	if e.Lost() && !slices.ContainsFunc(j.Ensemble, Member.Serving) {
		var reasons []string
		for _, m := range j.Ensemble {
			reasons = append(reasons, m.Address+" "+m.trouble())
		}
		why := strings.Join(reasons, "; ")
		if i := slices.IndexFunc(j.Controllers, func(c Controller) bool { return c.Report != nil && c.Report.Connected }); i >= 0 {
			j.add(ElectionUnknown, Doubt, j.Nameservice,
				fmt.Sprintf("ZooKeeper serves %s's controller but not us: %s", j.Controllers[i].NameNode, why), lookElsewhere)
		} else if slices.ContainsFunc(j.Ensemble, func(m Member) bool { return m.Reach == Denied }) {
			j.add(ElectionUnknown, Doubt, j.Nameservice, "ZooKeeper does not serve us: "+why, lookElsewhere)
		} else {
			j.add(NoQuorum, Blocker, j.Nameservice, "ZooKeeper has no quorum: "+why,
				"Start its members until a majority runs. An active carries on meanwhile: do not restart it")
		}
		return
	}

	for _, m := range j.Ensemble {
		if j.astray(m) {
			j.add(MemberDown, Doubt, m.Address, "the ZooKeeper server "+m.Address+" "+m.trouble()+", so a controller that picks it sees other znodes than the rest",
				"Stop it, and give its zoo.cfg the ensemble's server lines")
		} else if !m.Serving() {
			j.add(MemberDown, Warning, m.Address, "the ZooKeeper server "+m.Address+" "+m.trouble(),
				"Start it, or read in its log why it does not join; stop no other member meanwhile")
		} else if m.Lag != nil && *m.Lag > maxQuorumLag {
			j.add(MemberLagging, Warning, m.Address, fmt.Sprintf("the ZooKeeper server %s is %d transactions behind the leader", m.Address, *m.Lag),
				"Look at its disk and its network")
		}
	}
	switch {
	case e.Lost() && !slices.ContainsFunc(j.Ensemble, Member.leads) && slices.ContainsFunc(j.Ensemble, func(m Member) bool { return m.Reach == Silent }):
		j.add(ElectionUnknown, Doubt, j.Nameservice, "ZooKeeper gives us no session, and its leader seems to be the member that is silent",
			"Ask again: the others elect a new one after syncLimit ticks, which is usually 10 s")
	case e.Reach != Up:
		j.add(ElectionUnknown, Doubt, j.Nameservice, "the election in ZooKeeper cannot be read: "+e.Error, lookElsewhere)
	case e.Unformatted:
		j.add(ElectionUnformatted, Blocker, e.Address, "the znode "+e.Address+" does not exist, so no controller can run",
			"Check "+hdfsconf.KeyZKQuorum+"; if it is right, run `zkfc -formatZK` once and start the controllers")
	}
	for _, hold := range e.Maintenance {
		if hold.NameNode == "" {
			j.add(FailoverPaused, Blocker, j.Nameservice, hold.String(),
				"Once that work is over, run `haadmin -maintenance resume`. `haadmin -failover` works meanwhile")
		}
	}
}

// astray reports whether one of several members serves a tree of its own, as it does without server lines.
func (s *Status) astray(m Member) bool { return m.Mode == Standalone && len(s.Ensemble) > 1 }

func (m Member) trouble() string {
	switch {
	case m.Mode == Standalone:
		return "runs standalone"
	case m.Reach == Up:
		return "runs but is in no quorum"
	}
	return m.Contact.trouble()
}

func (jn JournalNode) trouble() string {
	switch {
	case jn.Reach != Up:
		return jn.Contact.trouble()
	case !jn.Formatted:
		return "is not formatted"
	case jn.Writing == No:
		return "is not in the current segment"
	}
	return "may not be in the current segment (" + cmp.Or(jn.WritingError, "no NameNode is active") + ")"
}

func (j *judge) journal() {
	if j.SharedEdits == "" {
		j.add(JournalUnknown, Doubt, j.Nameservice, "these files do not say where the journal is: they lack "+hdfsconf.KeySharedEdits,
			"Run haadmin with a NameNode's HADOOP_CONF_DIR")
	}
	if len(j.JournalNodes) == 0 {
		return
	}
	var usable, hidden, dropped int
	var reasons []string
	for _, jn := range j.JournalNodes {
		if jn.Formatted {
			usable++
		} else {
			reasons = append(reasons, jn.Address+" "+jn.trouble())
		}
		if jn.Reach == Denied {
			hidden++
		}
		if jn.Writing == No {
			dropped++
		}
	}
	all, needed, why := len(j.JournalNodes), majority(len(j.JournalNodes)), strings.Join(reasons, "; ")
	switch {
	case usable+hidden < needed:
		j.add(NoJournalMajority, Blocker, j.Nameservice, fmt.Sprintf("only %d of %d JournalNodes can be used, and a promotion needs %d: %s", usable, all, needed, why),
			"Bring those JournalNodes back first, and then any NameNode that has exited for want of them")
	case usable < needed:
		j.add(JournalUnknown, Doubt, j.Nameservice, "too few JournalNodes tell us how they are: "+why,
			"Run haadmin as the NameNodes' principal, or as an administrator of an Understudy controller, which then asks for you")
	case all-dropped < needed && j.Active() != nil:
		j.add(JournalMinority, Warning, j.Nameservice,
			fmt.Sprintf("only %d of %d JournalNodes are in the current segment, so %s will exit at its next write", all-dropped, all, j.Active().ID),
			"Rolling the edits is such a write. Expect a failover, which brings them all back in, and then start "+j.Active().ID+" again")
	}
	for _, jn := range j.JournalNodes {
		j.journalNode(jn)
	}
}

func (j *judge) journalNode(jn JournalNode) {
	name := "the JournalNode " + jn.Address
	switch {
	case jn.Reach == Up && !jn.Formatted:
		j.add(JournalNodeEmpty, Warning, jn.Address, name+" is not formatted, so it takes no edits",
			"See that its disk is mounted. If its edits are lost, run `journalnode join` on its host; never format the shared edits again")
	case j.has(NoJournalMajority, JournalUnknown):
	case jn.Lost():
		j.add(JournalNodeDown, Warning, jn.Address, name+" "+jn.trouble(), "Start it, and then roll the edits; stop no other JournalNode meanwhile")
	case jn.Reach == Denied:
		j.unknowns = append(j.unknowns, name+" ("+jn.Error+")")
	case j.has(JournalMinority):
	case jn.Writing == No:
		cause := name + " is not in the current segment, as it has restarted or missed a write"
		if jn.Lag != nil && *jn.Lag > 0 {
			cause += fmt.Sprintf(", and is %s behind", transactions(*jn.Lag))
		}
		j.add(JournalNodeLagging, Warning, jn.Address, cause, "Run `hdfs dfsadmin -rollEdits`, or wait for the next roll; stop no other JournalNode meanwhile")
	case jn.Lag != nil && *jn.Lag > maxQuorumLag:
		j.add(JournalNodeLagging, Warning, jn.Address, fmt.Sprintf("%s is %s behind", name, transactions(*jn.Lag)), "Look at its disk and its network")
	case jn.WritingError != "":
		j.unknowns = append(j.unknowns, "whether "+jn.Address+" is in the current segment ("+jn.WritingError+")")
	}
}

func transactions(n int64) string {
	if n == 1 {
		return "1 transaction"
	}
	return fmt.Sprintf("%d transactions", n)
}
