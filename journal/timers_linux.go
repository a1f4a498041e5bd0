package journal

import (
	"syscall"
	"time"
)

// relaxTimers lets every timer in the process fire up to a millisecond late.
// While a sync is in the kernel, Go's monitor thread otherwise wakes every few
// dozen microseconds, which costs a fifth of a commit's CPU.
func relaxTimers() {
	// With cgo this fails, and only speed suffers.
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
}
