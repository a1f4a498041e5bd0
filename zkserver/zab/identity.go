package zab

// Identity tells one ensemble's history from another's, whose zxids are the same.
// The first leader picks it, and a member stores it before that leader's epoch.
type Identity struct {
	// ID is 0 if there is none yet. It is even for a history that left an ensemble to
	// run standalone, and otherwise odd.
	ID uint64
	// Confirmed is set once a quorum is known to hold ID. No leader can then change it.
	Confirmed bool
}

// disowns reports whether t's history cannot be a part, or a continuation, of s's.
func (s *State) disowns(t *State) bool {
	if !s.Identity.Confirmed || t.Identity.ID == s.Identity.ID {
		return false
	}
	// A member that lacks the name is one of ours only if it dates from before the
	// naming, as with Java's files. All that a branch shares with those is their past.
	branched := s.Identity.ID%2 == 0
	return t.Identity.Confirmed || t.ahead(s) || branched && t.CurrentEpoch > 0
}

// foreign reports whether p's history and ours are apart. Such members ignore each other.
func (n *Node) foreign(p *peer) bool { return n.state.disowns(&p.state) || p.state.disowns(&n.state) }

func (n *Node) setIdentity(identity Identity) {
	if identity != n.state.Identity && !n.state.Identity.Confirmed {
		n.state.Identity = identity
		n.persist(Op{Kind: OpIdentity, Identity: identity})
	}
}

// branch renames the history of a former member that is about to run standalone.
// Its new epoch would otherwise outvote all that the ensemble did meanwhile.
func (n *Node) branch() {
	n.state.Identity = Identity{}
	n.setIdentity(Identity{ID: n.rand.Uint64()&^1 | 2, Confirmed: true})
}

// candidateIdentity is the name that this member would lead under.
func (n *Node) candidateIdentity() uint64 {
	own := n.state.Identity
	for _, p := range n.peers {
		// Java may have rebuilt this member, without our files, since the naming.
		if !own.Confirmed && p.state.Identity.Confirmed && !n.foreign(p) && !p.state.ahead(&n.state) {
			return p.state.Identity.ID
		}
	}
	if own.ID == 0 {
		return n.rand.Uint64() | 1
	}
	return own.ID
}
