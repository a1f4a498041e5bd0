// Package status answers one question about a nameservice: could it fail over
// now? A Surveyor gathers facts from every member, and Judge, which does no
// I/O, turns them into findings and a verdict.
//
// The JSON form of Status is documented in docs/status.md. Its texts come from
// other hosts: escape them, or pass them through plain.Line.
package status

import (
	"time"

	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/znodes"
)

// Status is what one survey learnt of one nameservice.
type Status struct {
	Nameservice string        `json:"nameservice"`
	At          time.Time     `json:"at"`
	Took        time.Duration `json:"nanoseconds"`
	// Via names the NameNode whose controller surveyed on our behalf, if one did.
	Via       string `json:"via,omitempty"`
	Automatic bool   `json:"automaticFailover"`

	Verdict Verdict `json:"verdict"`
	// Findings are ordered by severity, and root causes come first.
	Findings []Finding `json:"findings"`

	NameNodes []NameNode `json:"namenodes"`
	// Controllers[i] looks after NameNodes[i]. With manual failover there are
	// no controllers, no Election and no Ensemble.
	Controllers []Controller `json:"controllers"`
	Election    *Election    `json:"election,omitempty"`
	// SharedEdits is empty if the configuration is a client's, and JournalNodes unless it is qjournal://.
	SharedEdits  string        `json:"sharedEdits"`
	JournalNodes []JournalNode `json:"journalnodes"`
	Ensemble     []Member      `json:"ensemble"`
}

// Reach says how asking a member went.
type Reach string

const (
	Up Reach = "up"
	// Down is a refused connection, a name that does not resolve, or an error in place of an answer.
	Down Reach = "down"
	// Silent is no answer in time.
	Silent Reach = "silent"
	// Denied is a member that runs, but will not tell us.
	Denied Reach = "denied"
)

// Contact is where a member is, and whether it answered.
type Contact struct {
	Address string `json:"address"`
	Reach   Reach  `json:"reach"`
	Error   string `json:"error,omitempty"`
}

// Lost reports whether the member is down or silent.
func (c Contact) Lost() bool { return c.Reach == Down || c.Reach == Silent }

// Maker is whose program a member runs, or "" if that is not known.
type Maker string

const (
	Ours Maker = "understudy"
	Java Maker = "java"
)

// Answer is a yes or no that may not be known.
type Answer string

const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

// Role is a NameNode's state in haadmin's words, or "" if that is not known.
type Role string

const (
	Active       Role = "active"
	Standby      Role = "standby"
	Observer     Role = "observer"
	Initializing Role = "initializing"
)

// NameNode is one NameNode. A nil number is not known.
type NameNode struct {
	ID string `json:"id"`
	Contact
	Role Role `json:"role,omitempty"`
	// Ready is its own word on becoming active.
	Ready bool `json:"ready"`
	// SafeMode is its explanation if it is in safe mode.
	SafeMode string `json:"safeMode,omitempty"`
	// Unhealthy is its explanation if it fails its health check.
	Unhealthy string `json:"unhealthy,omitempty"`
	TxID      *int64 `json:"txid,omitempty"`
	// Lag is how many transactions it is behind the foremost NameNode.
	Lag *int64 `json:"lag,omitempty"`

	// A deep survey sets one of these for a NameNode that is up.
	Detail      *NameNodeDetail `json:"detail,omitempty"`
	DetailError string          `json:"detailError,omitempty"`
}

// NameNodeDetail is read from /jmx.
type NameNodeDetail struct {
	Version       string `json:"version"`
	LiveDataNodes int64  `json:"liveDataNodes"`
	DeadDataNodes int64  `json:"deadDataNodes"`
	Blocks        int64  `json:"blocks"`
	// MissingBlocks is counted only by an active.
	MissingBlocks int64 `json:"missingBlocks"`
	// Checkpoint is when this NameNode last saved or received an image, and
	// SinceCheckpoint how many transactions a restart would replay.
	Checkpoint      time.Time `json:"checkpoint"`
	SinceCheckpoint int64     `json:"txnsSinceCheckpoint"`
	RollingUpgrade  bool      `json:"rollingUpgrade"`
	// Upgrade is an ordinary upgrade that has not been finalized.
	Upgrade bool `json:"upgrade"`
	// KeepsTickets says that its JVM was started with KeepTicketsFlag.
	KeepsTickets bool `json:"keepsTickets"`
}

// KeepTicketsFlag makes a JVM keep its tickets for web servers, and not ask the KDC at each use.
const KeepTicketsFlag = "-Djavax.security.auth.useSubjectCredsOnly=true"

// Controller is one NameNode's failover controller.
type Controller struct {
	NameNode string `json:"namenode"`
	Contact
	Maker   Maker  `json:"maker,omitempty"`
	Version string `json:"version,omitempty"`
	// Report is its own view, which only ours give, and only to administrators.
	Report *control.Report `json:"report,omitempty"`
}

// Election is the nameservice's znodes. Its Address is their path.
type Election struct {
	Contact
	Unformatted bool `json:"unformatted,omitempty"`
	// Holder is the NameNode whose controller holds the lock, if any does.
	Holder string `json:"holder,omitempty"`
	// Breadcrumb is the last NameNode that may be active, if there is one.
	Breadcrumb string `json:"breadcrumb,omitempty"`
	// Proof is why that NameNode needs no fencing, if it needs none.
	Proof core.Proof `json:"proof,omitempty"`
	// Maintenance has the holds in force.
	Maintenance []core.Hold `json:"maintenance"`
	// Drill names the running drill and its coordinator, if there is one.
	Drill string `json:"drill,omitempty"`
	// Voters is the size of the ensemble by its own account, or 0 if it gives none.
	Voters int `json:"voters,omitempty"`
	// Weighted says that its quorums are made of weighted groups, and are not plain majorities.
	Weighted bool `json:"weighted,omitempty"`
	// Guards are set by a deep survey, if it may read them.
	Guards []znodes.Guard `json:"acls,omitempty"`
}

// JournalNode is one member of the journal. A nil number is not known.
type JournalNode struct {
	Contact
	Maker     Maker  `json:"maker,omitempty"`
	Version   string `json:"version,omitempty"`
	Formatted bool   `json:"formatted"`
	// Epoch is the last that it promised.
	Epoch int64 `json:"epoch,omitempty"`
	// Lag is how many committed transactions it lacks.
	Lag *int64 `json:"lag,omitempty"`
	// Writing says whether it is in the active's current segment. One that has
	// restarted, or missed a write, is not until the edits are next rolled.
	Writing Answer `json:"writing"`
	// WritingError is why Writing is Unknown, if there is an active.
	WritingError string `json:"writingError,omitempty"`
	// Disk is set by a deep survey, for our JournalNodes: Java's do not tell.
	Disk *Disk `json:"disk,omitempty"`
}

// Disk is the file system that holds a journal.
type Disk struct {
	FreeBytes  int64 `json:"freeBytes"`
	TotalBytes int64 `json:"totalBytes"`
}

// Member is one ZooKeeper server.
type Member struct {
	Contact
	Maker   Maker  `json:"maker,omitempty"`
	Version string `json:"version,omitempty"`
	// Mode is leader, follower, observer, standalone, read-only, or Looking.
	Mode string `json:"mode,omitempty"`
	Zxid int64  `json:"zxid,omitempty"`
	// Lag is how many transactions it is behind the leader, if that is known.
	Lag *int64 `json:"lag,omitempty"`
}

const (
	// Looking is the Mode of a member that runs but is part of no quorum.
	Looking = "looking"
	// Standalone is that of one that knows of no others.
	Standalone = "standalone"
)

// Voting reports whether the member is a voter in a working quorum.
func (m Member) Voting() bool { return m.leads() || m.Mode == "follower" }

func (m Member) leads() bool { return m.Mode == "leader" || m.Mode == Standalone }

// Serving reports whether the member takes writes.
func (m Member) Serving() bool { return m.Voting() || m.Mode == "observer" }

// Active returns the active NameNode, or nil unless there is exactly one.
func (s *Status) Active() *NameNode {
	var active *NameNode
	for i, nn := range s.NameNodes {
		if nn.Role == Active {
			if active != nil {
				return nil
			}
			active = &s.NameNodes[i]
		}
	}
	return active
}

// NameNode returns the NameNode with this id, or nil.
func (s *Status) NameNode(id string) *NameNode {
	for i := range s.NameNodes {
		if s.NameNodes[i].ID == id {
			return &s.NameNodes[i]
		}
	}
	return nil
}

// Controller returns the controller of the NameNode with this id, or nil.
func (s *Status) Controller(id string) *Controller {
	for i := range s.Controllers {
		if s.Controllers[i].NameNode == id {
			return &s.Controllers[i]
		}
	}
	return nil
}
