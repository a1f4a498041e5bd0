package zab

import (
	"time"

	"understudy/zkserver/config"
)

// Host carries out what a Node decides.
type Host interface {
	// Send queues a message. m and its Data are valid only during the call. A
	// Snapshot in it becomes the host's to close.
	Send(to int64, m *Message)
	// Disconnect ends a link that the Node has already forgotten.
	Disconnect(peer int64, reason string)
	// Persist queues a change to the disk.
	Persist(op Op)

	// Prepare, Apply, Snapshot, RoleChanged and MembersChanged are those of
	// replica.StateMachine.
	Prepare(dst, request []byte, zxid int64) (txn []byte, ok bool)
	Apply(txns []Txn)
	Snapshot() Snapshot
	RoleChanged(role Role)
	MembersChanged(members config.Membership)
	// Synced answers the oldest unanswered call of Node.Sync under this role.
	Synced()

	// Warn tells the operator of something unusual.
	Warn(text string)
	// Fail stops the member for good.
	Fail(err error)
}

// Config holds a member's settings.
type Config struct {
	ID int64
	// Members is empty for a standalone server.
	Members config.Membership
	// Reconfig lets transactions and peers replace Members with a later version.
	Reconfig bool
	// BlankAbstains keeps a blank member out of every election, even a new ensemble's.
	BlankAbstains bool

	Heartbeat   time.Duration
	SyncTimeout time.Duration // how long a link may be silent
	InitTimeout time.Duration // how long a candidate may take to gain a quorum

	// A snapshot is due after between half and all of either limit. SnapBytes may be 0.
	SnapCount int
	SnapBytes int64
	// A member keeps its last CacheBytes of applied transactions, or its last
	// CacheCount if that is more, to bring others up to date without a snapshot.
	CacheCount int
	CacheBytes int

	// MaxCounter is the last counter of an epoch; 0 means all that fit.
	MaxCounter uint32
	// Seed must be random. It spreads snapshots and names a new ensemble.
	Seed uint64
}

// Recovered is what a member found on its disk, all of it durable.
type Recovered struct {
	AcceptedEpoch, CurrentEpoch uint32
	// Blank is set if the disk records no promise. The member is either new or has
	// lost what it once acknowledged, and cannot tell which.
	Blank    bool
	Identity Identity
	// Members is the last reconfig known to have committed, if any.
	Members config.Membership
	// Applied is the zxid of the state machine, and Tail the rest of the log,
	// which is not known to have committed.
	Applied int64
	Tail    []Txn
	// SinceSnapshot counts the transactions applied on top of the snapshot.
	SinceSnapshot int
}

// OpKind names a change to the disk.
type OpKind uint8

// The kinds of Op, with the fields that each uses.
const (
	OpAppend        OpKind = iota // Txns
	OpTruncate                    // drop all after Zxid
	OpAcceptEpoch                 // Epoch
	OpCurrentEpoch                // Epoch
	OpIdentity                    // Identity
	OpMembers                     // Members
	OpCommitted                   // all up to Zxid has committed; need not be durable
	OpSnapshot                    // start saving Snapshot, taken at Zxid; then call SnapshotDone
	OpSnapshotChunk               // Data of the leader's snapshot, at Offset; need not be durable
	OpInstall                     // make the chunks the history and the state machine, as of Zxid
)

// Op is a change to the disk. It must not become durable before earlier ones.
// Nothing that it refers to is changed afterwards.
type Op struct {
	Kind     OpKind
	Epoch    uint32
	Zxid     int64
	Txns     []Txn
	Identity Identity
	Members  config.Membership
	Snapshot Snapshot
	Offset   int64
	Data     []byte

	mark diskMark
}

// diskMark is a position in the sequence of Ops.
type diskMark struct {
	seq   uint64
	last  int64 // of the log
	bytes int64 // appended since the start
}
