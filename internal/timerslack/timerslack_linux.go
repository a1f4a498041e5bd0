package timerslack

import (
	"syscall"
	"time"
)

func set(slack time.Duration) {
	// With cgo this fails, and only speed suffers.
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(slack), 0)
}
