package zab

import "understudy/zkserver/config"

// Mode is what a member does for the ensemble.
type Mode uint8

// The modes. A member is Looking until it can serve clients.
const (
	Looking Mode = iota
	Follower
	Observer
	Leader
	Standalone
)

// String is the word that srvr prints.
func (m Mode) String() string {
	return [...]string{"looking", "follower", "observer", "leader", "standalone"}[m]
}

// Role is a member's mode under one leadership.
type Role struct {
	Mode   Mode
	Leader int64  // not set while Looking
	Epoch  uint32 // not set while Looking
}

// Serving reports whether the member is in step with a leader that has a quorum.
func (r Role) Serving() bool { return r.Mode != Looking }

// Leading reports whether the member orders writes.
func (r Role) Leading() bool { return r.Mode == Leader || r.Mode == Standalone }

// Status is a member's view of itself and its peers.
type Status struct {
	Role
	ID      int64
	Logged  int64 // the last zxid in the log
	Applied int64 // the last zxid committed here
	Members config.Membership
	// Waiting says why a member that is Looking cannot serve yet.
	Waiting string
	// Peers lists the connected members, in order of ID.
	Peers []PeerStatus
	// PendingSyncs counts, on the leader, the barriers that await a quorum.
	PendingSyncs int
}

// PeerStatus describes a connected member. All but ID and Voter are known to
// the leader alone.
type PeerStatus struct {
	ID      int64
	Voter   bool
	Learner bool  // it has accepted this leader
	Synced  bool  // it holds the leader's history and gets its proposals
	Lag     int64 // how many of this epoch's transactions it has yet to acknowledge
}
