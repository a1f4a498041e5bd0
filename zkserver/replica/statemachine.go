package replica

import (
	"io"

	"understudy/zkserver/config"
	"understudy/zkserver/zab"
)

// StateMachine is the replicated state and whoever serves it.
//
// Its methods, Load apart, and the functions given to Sync run one at a time,
// though not always on the same goroutine. They must not block on the network.
// They may call any method of the Replica except Run.
type StateMachine interface {
	// Load reads an uncompressed snapshot, or makes the empty state if r is nil.
	// It must not touch the live state, since it can overlap other calls and its
	// result can be thrown away. install makes the result live; the outcome of
	// every unanswered Submit is then unknown. That happens once in Open and
	// afterwards only on a member that has fallen far behind.
	Load(r io.Reader, zxid int64) (install func(), err error)

	// Apply applies committed transactions, in order. It must copy what it keeps.
	// An error stops the replica.
	Apply(txns []zab.Txn) error

	// Snapshot captures the state without copying it. Several may be open at once.
	Snapshot() zab.Snapshot

	// Prepare turns a submitted request into the transaction with this zxid and
	// appends it to dst, or returns false to leave the zxid unused. It runs only
	// while the role is Leading, and must not keep request.
	Prepare(dst, request []byte, zxid, timeMillis int64) (txn []byte, ok bool)

	// RoleChanged reports each change; the first role is Looking and is not
	// reported. Looking always comes between two leaderships. By the time a role is
	// Serving, whatever this member submitted under an earlier leadership has been
	// applied here or never will be, and a leader has applied all that it inherited.
	RoleChanged(role zab.Role)

	// MembersChanged reports the membership in force: after every install, and
	// whenever a reconfig is known to have committed. That can be before the
	// transaction is applied here.
	MembersChanged(members config.Membership)
}
