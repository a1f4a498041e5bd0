package core

import "time"

// Action is something that the controller wants done.
type Action interface{ action() }

// Do starts a call. It has no deadline of its own: a Cancel ends it.
type Do struct {
	Call Call
	Task Task
}

// Cancel abandons a call. Its Result, if one still comes, is ignored.
type Cancel struct{ Call Call }

// Write runs Ops as one ZooKeeper multi.
type Write struct {
	Call Call
	Ops  []Op
}

// Reply answers a request: with success if Err is empty.
type Reply struct {
	Request RequestID
	Err     string
}

// Say is a line for the log.
type Say struct {
	Warn bool
	Text string
}

// DumpStacks asks for the local NameNode's threads to be logged. Nothing waits for it.
type DumpStacks struct{}

func (Do) action()         {}
func (Cancel) action()     {}
func (Write) action()      {}
func (Reply) action()      {}
func (Say) action()        {}
func (DumpStacks) action() {}
func (Record) action()     {}

// Task is the work of a call.
type Task interface{ task() }

// CheckHealth is getServiceStatus and monitorHealth on the local NameNode.
// WithTxID adds getTransactionId on a standby, whose failure does not fail the check.
type CheckHealth struct{ WithTxID bool }

// Promote is transitionToActive on the local NameNode. It must not be sent
// after NotAfter, nor, unless Process is zero, to any other process.
type Promote struct {
	Process  ProcessID
	NotAfter time.Time
}

// Demote is transitionToStandby on the local NameNode.
type Demote struct{}

// Kill is kill -9 of the local NameNode.
type Kill struct{ Process ProcessID }

// Probe is getServiceStatus on a peer, with WithTxID as in CheckHealth.
type Probe struct {
	NameNode string
	WithTxID bool
}

// Knock opens a TCP connection and closes it.
type Knock struct{ Address string }

// StepDown is transitionToStandby on the NameNode at Address.
type StepDown struct{ Address string }

// Fence runs one of a NameNode's fencing methods, under the method's own deadline.
type Fence struct {
	NameNode string
	Method   int
	// MovedFrom, if set, is the address to fence in place of the configured one.
	MovedFrom string
}

// CheckJournal succeeds once a majority of JournalNodes say that they are formatted.
type CheckJournal struct{}

// ReadJournal gets the greatest committed transaction that a majority of JournalNodes report.
type ReadJournal struct{}

// AskToCede is cedeActive on a peer's controller.
type AskToCede struct {
	NameNode string
	For      time.Duration
}

func (CheckHealth) task()  {}
func (Promote) task()      {}
func (Demote) task()       {}
func (Kill) task()         {}
func (Probe) task()        {}
func (Knock) task()        {}
func (StepDown) task()     {}
func (Fence) task()        {}
func (CheckJournal) task() {}
func (ReadJournal) task()  {}
func (AskToCede) task()    {}
