package zab

// Type names a message.
type Type uint8

// The messages, with the fields that each uses. Their numbers are on the wire.
const (
	// Between any two members.
	MsgHeartbeat Type = iota + 1
	MsgState          // State; it also serves as the vote and as FOLLOWERINFO
	MsgMembers        // Data: the text of a committed reconfig

	// From the leader.
	MsgLeaderInfo // Epoch, Round, Identity, Standing
	MsgDiff       // Zxid: keep your log up to here (TRUNC, if it is longer)
	MsgSnapChunk  // Offset, Data
	MsgSnap       // Zxid; Snapshot, which the link sends ahead of it in chunks
	MsgDiverged   // Zxid: you applied what this history lacks
	MsgNewLeader  //
	MsgUpToDate   //
	MsgPropose    // Txns
	MsgCommit     // Zxid: all up to here
	MsgPing       // Round
	MsgSynced     //

	// To the leader.
	MsgAckEpoch // Epoch, Round, Zxid applied, Ends
	MsgAck      // Zxid: all up to here is durable; the first also answers NEWLEADER
	MsgPong     // Round
	MsgRequest  // Data
	MsgSync     //
	MsgDecline  // Epoch, Round: not as a candidate
)

// Message is what members send one another.
type Message struct {
	Type     Type
	Standing Standing
	Epoch    uint32
	Round    uint64
	Zxid     int64
	Offset   int64
	Identity uint64
	// Ends holds the last zxid of each epoch in the part of the log not yet applied.
	Ends     []int64
	Txns     []Txn
	Data     []byte
	State    State
	Snapshot Snapshot
}

// Standing is how far a leader has come when it offers its epoch.
type Standing uint8

// The standings.
const (
	Candidate   Standing = iota
	Founder              // a candidate in an ensemble that has no history yet
	Established          // a quorum holds its history
)

// Phase is a member's part in the protocol. Unlike Mode, it changes as soon as
// the member starts to lead or follow.
type Phase uint8

// The phases.
const (
	PhaseLooking Phase = iota
	PhaseFollowing
	PhaseLeading
)

// State is what a member tells every peer, whenever it changes.
type State struct {
	Phase Phase
	Blank bool
	// Round counts the times that the member has started looking. An offer names
	// it, so a stale one is never taken.
	Round         uint64
	Leader        int64 // while following
	AcceptedEpoch uint32
	CurrentEpoch  uint32
	Last          int64 // of the log when the round began; fixed while looking
	Identity      Identity
}

// ahead reports whether s may hold committed transactions that t lacks.
func (s *State) ahead(t *State) bool {
	if s.CurrentEpoch != t.CurrentEpoch {
		return s.CurrentEpoch > t.CurrentEpoch
	}
	return s.Last > t.Last
}
