package zab

import "errors"

var (
	// ErrReconfigInProgress refuses a change of membership while another is uncommitted.
	ErrReconfigInProgress = errors.New("another change of membership has not yet committed")
	// ErrNoQuorum refuses a membership most of whose voters are not in step with the leader.
	ErrNoQuorum = errors.New("a majority of the new voters is not connected and in step")
)
