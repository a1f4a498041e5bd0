// Package timerslack trades the precision of timers for CPU.
package timerslack

import "time"

// Relax lets every timer in the process fire up to a millisecond late. While a
// sync is in the kernel, Go's monitor thread otherwise wakes every few dozen
// microseconds, which costs a fifth of the CPU of a server that syncs all the time.
func Relax() { set(time.Millisecond) }
