package core

import (
	"time"

	"understudy/internal/ha"
)

// Event is something that the controller learns.
type Event interface{ event() }

// Tick says only that time has passed.
type Tick struct{}

// Call ties a Result to the Action that asked for it.
type Call uint64

// Outcome is how a call ended.
type Outcome int

const (
	// OK is success.
	OK Outcome = iota
	// Failed is an error from the other side: it was reached, and the call is over.
	Failed
	// Refused is a connection refused: the host, or a firewall, is there and the call was not sent.
	Refused
	// NotSent is any other failure before the other side could see the call.
	NotSent
	// Unknown means that the call may have run, or may still run.
	Unknown
	// Sick is a NameNode's own verdict that it is unhealthy.
	Sick
	// Denied is a health check that reached a live server, but failed on credentials.
	Denied
	// timedOut is Unknown, decided by the controller itself.
	timedOut
)

// ProcessID names one run of the local NameNode. Zero is a process that we cannot see.
type ProcessID uint64

// Result answers a call.
type Result struct {
	Call    Call
	Outcome Outcome
	Detail  string    // the error, or what a Fence that succeeded saw
	Status  ha.Status // from CheckHealth and Probe
	TxID    int64     // from ReadJournal, and where WithTxID asked
	Process ProcessID // from CheckHealth: alive, and the port's owner, after the answer
}

// Viewed brings a fresh reading of ZooKeeper, or the news that there is none to be had.
type Viewed struct {
	Connected bool
	View      View   // if Connected
	Holds     []Hold // likewise
	Call      Call   // the Write that came just before, if any
	Err       string // why that Write failed, or may have
}

// ProcessState is what the kernel says of a process.
type ProcessState int

const (
	// Running includes sleeping and being traced.
	Running ProcessState = iota
	// Stopped is by a signal.
	Stopped
	// Dead includes exiting: the process will run no more of its own code.
	Dead
)

// ProcessChanged reports on the local NameNode's process.
type ProcessChanged struct {
	Process ProcessID
	State   ProcessState
	Detail  string
}

// LinkClosed says that the connection to the local NameNode has ended.
type LinkClosed struct{}

// RequestID ties a Reply to its request.
type RequestID uint64

// CedeActive is ZKFCProtocol's call. A duration that is not positive ends a cession.
type CedeActive struct {
	Request RequestID
	For     time.Duration
	Caller  string
}

// GracefulFailover is ZKFCProtocol's call.
type GracefulFailover struct {
	Request RequestID
	Caller  string
}

func (Tick) event()             {}
func (Result) event()           {}
func (Viewed) event()           {}
func (ProcessChanged) event()   {}
func (LinkClosed) event()       {}
func (CedeActive) event()       {}
func (GracefulFailover) event() {}
