// Package proc watches one local process through the kernel.
//
// It works on Linux. Elsewhere [FindListener] reports [ErrCannotSee].
package proc

import "errors"

var (
	// ErrNoListener means that nothing in this network namespace listens on the address.
	ErrNoListener = errors.New("nothing listens on that address")
	// ErrCannotSee means that a listener's owner is hidden: it is another
	// user's, in another PID namespace, already exiting, or this is not Linux.
	ErrCannotSee = errors.New("cannot see the process")
)

// State describes a whole process, not just its first thread.
type State int

const (
	// Running covers everything else, such as sleeping and waiting for a disk.
	Running State = iota
	// Stopped means that a signal has stopped every thread, with no debugger attached.
	Stopped
	// Traced means held by a debugger.
	Traced
	// Exiting means that no thread will run the program's code again, though
	// its memory and sockets may take seconds more to go.
	Exiting
	// Gone means that it has exited, whether or not its parent has noticed.
	Gone
)

func (s State) String() string {
	return [...]string{"running", "stopped", "traced", "exiting", "gone"}[s]
}

// Dead reports whether the process can do nothing more.
func (s State) Dead() bool { return s == Exiting || s == Gone }
