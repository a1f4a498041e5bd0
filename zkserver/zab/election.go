package zab

import (
	"math"
	"slices"
	"time"
)

const (
	// deferDelay is how long a member that could lead leaves a better one to try.
	// It runs out only if that one cannot: it is hung, or sees no quorum.
	deferDelay = 200 * time.Millisecond

	never = time.Duration(math.MaxInt64)
)

// election is the state of a member that is looking.
type election struct {
	eligible      bool
	eligibleSince time.Duration
	waiting       string
}

// A franchise decides whose promises make a leader.
//
// A blank member may have acknowledged a write and then lost its disk, so its
// word that it holds nothing newer is worthless. It counts only where there is
// nobody better to ask.
type franchise uint8

const (
	ordinary franchise = iota // a majority, none of it blank
	founding                  // a majority, when nobody in sight has ever had a leader
	everyone                  // every voter, so whatever history survives is found
)

// look gives up leading or following.
func (n *Node) look() {
	mayHaveWritten := n.leader == nil || n.leader.promised
	n.leader, n.follower, n.election = nil, nil, election{}
	for _, p := range n.peers {
		p.learner, p.declined = learner{}, p.declined && !mayHaveWritten
	}
	n.state.Phase, n.state.Leader, n.state.Last = PhaseLooking, 0, n.log.last()
	n.state.Round++
	n.announce()
	n.setRole(Role{})
}

// elect makes this member a candidate if it should be one, and returns when to
// think again. There is no ballot: every member knows its peers' states, and the
// promises that a candidate then collects are what makes it safe.
func (n *Node) elect() time.Duration {
	e := &n.election
	if n.standalone() {
		n.lead(founding)
		return never
	}
	f, ok := n.findFranchise()
	if !ok || !n.diskIdle() {
		e.eligible, e.waiting = false, n.whyIneligible()
		return never
	}
	if !e.eligible {
		e.eligible, e.eligibleSince, e.waiting = true, n.now, "an election is under way"
	}
	start := e.eligibleSince
	for _, p := range n.peers {
		if n.outranks(p) {
			start += deferDelay
		}
	}
	if f == founding && n.state.Blank && !n.voters.unanimous(n.inSight) {
		// An absent voter may hold the history that this member and the others have lost.
		e.waiting = "no member in sight has any data, so it waits up to initLimit for the other voters before it starts a new ensemble; " +
			"a file named initialize in dataDir skips that"
		if n.peerStarting {
			return never
		}
		start = max(start, n.cfg.InitTimeout)
	}
	if n.now < start {
		return start
	}
	n.lead(f)
	return never
}

// SetPeerStarting says whether some member accepts connections but does not yet
// answer, as one does while it loads its data. No new ensemble is begun meanwhile.
func (n *Node) SetPeerStarting(starting bool) { n.peerStarting = starting }

func (n *Node) abstains() bool {
	return !n.voters.hasVoter(n.cfg.ID) || n.state.Blank && n.cfg.BlankAbstains
}

func (n *Node) findFranchise() (franchise, bool) {
	if n.abstains() {
		return ordinary, false
	}
	backers := func(f franchise) func(int64) bool {
		return n.selfOr(f, func(p *peer) bool { return n.wouldBack(p, &n.state, f) })
	}
	hadLeader := func(p *peer) bool { return p.state.CurrentEpoch > 0 }
	if n.state.CurrentEpoch == 0 && !slices.ContainsFunc(n.peers, hadLeader) {
		return founding, n.carries(founding, backers(founding))
	}
	if !n.state.Blank && n.carries(ordinary, backers(ordinary)) {
		return ordinary, true
	}
	// With a sound majority in sight, one of those will lead.
	sound := n.selfOr(ordinary, func(p *peer) bool { return p.known && !p.state.Blank && !n.foreign(p) })
	return everyone, !n.voters.quorum(sound) && n.carries(everyone, backers(everyone))
}

func (n *Node) carries(f franchise, yes func(id int64) bool) bool {
	if f == everyone {
		return n.voters.unanimous(yes)
	}
	return n.voters.quorum(yes)
}

// selfOr extends a test of peers to member IDs.
func (n *Node) selfOr(f franchise, yes func(*peer) bool) func(int64) bool {
	return func(id int64) bool {
		if id == n.cfg.ID {
			return f != ordinary || !n.state.Blank
		}
		p := n.peer(id)
		return p != nil && yes(p)
	}
}

func (n *Node) inSight(id int64) bool {
	p := n.peer(id)
	return id == n.cfg.ID || p != nil && p.known && !n.foreign(p)
}

func (n *Node) looking(p *peer) bool {
	return p.known && p.state.Phase == PhaseLooking && !n.foreign(p)
}

// wouldBack reports whether p's promise would count for a candidate in this state.
func (n *Node) wouldBack(p *peer, candidate *State, f franchise) bool {
	return n.looking(p) && n.voters.hasVoter(p.id) && !p.declined && !p.state.ahead(candidate) && (f != ordinary || !p.state.Blank)
}

// outranks reports whether p should have its turn first.
func (n *Node) outranks(p *peer) bool {
	switch {
	case !n.inSight(p.id) || !n.voters.hasVoter(p.id):
		return false
	case p.state.Phase != PhaseLooking:
		return p.state.Phase == PhaseLeading
	}
	return p.state.ahead(&n.state) || !n.state.ahead(&p.state) && p.id > n.cfg.ID
}

func (n *Node) whyIneligible() string {
	switch {
	case n.abstains():
		return "it has no vote, and no leader is in sight"
	case !n.voters.quorum(n.inSight) && slices.ContainsFunc(n.peers, n.foreign):
		return "its peers' data belongs to another ensemble; move aside the version-2 directories of whoever has the wrong data"
	case !n.voters.quorum(n.inSight):
		return "it cannot reach a majority of the voters"
	case !n.voters.unanimous(n.inSight) && !n.voters.quorum(n.selfOr(ordinary, func(p *peer) bool { return p.known && !p.state.Blank })):
		return "a member that started with an empty data directory cannot vote until it has caught up; " +
			"start the missing voters, or, to accept the loss of whatever only they hold, " +
			"create a file named initialize in the empty member's dataDir and restart it"
	case !n.diskIdle():
		return "its disk is busy"
	}
	return "an election is under way"
}
