package core

import "time"

// The znodes below the nameservice's. The first two are stock's, and hold the
// local NameNode's ActiveNodeInfo when we write them. Java ignores the rest.
const (
	LockNode       = "ActiveStandbyElectorLock"
	BreadcrumbNode = "ActiveBreadCrumb"
	NoteNode       = "UnderstudyHandover"
	// MarkerPrefix begins the name of an ephemeral node made in one multi with the lock.
	// The lock's version is always 0, so only the marker tells one holding from the next.
	MarkerPrefix = "UnderstudyHolder-"
)

// View is the nameservice's znodes as last read.
type View struct {
	// SessionTimeout is the negotiated one.
	SessionTimeout time.Duration
	Lock           Lock
	Breadcrumb     Breadcrumb
	Note           Note
	// NoteMzxid is zero if there is no such znode.
	NoteMzxid int64
	// StrayMarker is a marker whose lock was deleted by hand.
	StrayMarker string
}

// Lock is the election's lock. Czxid is zero if nobody holds it.
type Lock struct {
	Czxid    int64
	NameNode string
	// Marker is empty if the holder is a Java controller.
	Marker string
	// Served says that the holder's promotion is over: it has rewritten its marker since.
	Served bool
	// Ours says that our present session owns it.
	Ours bool
}

// Held reports whether the lock exists.
func (l Lock) Held() bool { return l.Czxid != 0 }

// Breadcrumb names the last NameNode that may be active. Mzxid is zero if there is none.
type Breadcrumb struct {
	Mzxid    int64
	Version  int32
	NameNode string
	// MovedFrom is the address that it records, if the configuration now gives another or none.
	MovedFrom string
}

// Exists reports whether there is a breadcrumb.
func (b Breadcrumb) Exists() bool { return b.Mzxid != 0 }

// Proof is why a NameNode needs no asking to step down.
type Proof string

const (
	// KernelProof is a death certificate: the NameNode's own controller saw its process exit.
	KernelProof Proof = "kernel"
	// OperatorProof is `haadmin -confirmFenced`.
	OperatorProof Proof = "operator"
)

// Note is what an active's controller, or an operator, leaves for its successor.
type Note struct {
	NameNode string `json:"namenode"`
	// Breadcrumb is the breadcrumb's mzxid, so that no Proof outlives the next promotion.
	Breadcrumb int64  `json:"breadcrumb"`
	Cause      Cause  `json:"cause"`
	Evidence   string `json:"evidence"`
	Proof      Proof  `json:"proof,omitempty"`
}

// Proof returns what is proven of the NameNode that the breadcrumb names.
func (v View) Proof() Proof {
	if v.Breadcrumb.Exists() && v.Note.Breadcrumb == v.Breadcrumb.Mzxid && v.Note.NameNode == v.Breadcrumb.NameNode {
		return v.Note.Proof
	}
	return ""
}

// OpKind is an operation in a multi.
type OpKind int

// The operations.
const (
	Check OpKind = iota
	Create
	Set
	Delete
)

// AnyVersion matches every version of a znode.
const AnyVersion = -1

// Op is one part of a multi. The lock and markers are created ephemeral.
type Op struct {
	Kind    OpKind
	Node    string
	Version int32
	Note    Note // the data, if Node is NoteNode
}

func op(kind OpKind, node string) Op { return Op{Kind: kind, Node: node, Version: AnyVersion} }

// PutNote returns the operation that leaves note.
func (v View) PutNote(note Note) Op {
	put := op(Set, NoteNode)
	if v.NoteMzxid == 0 {
		put.Kind = Create
	}
	put.Note = note
	return put
}

// AtBreadcrumb returns an operation on the breadcrumb that fails if it has been rewritten.
func (v View) AtBreadcrumb(kind OpKind) Op {
	return Op{Kind: kind, Node: BreadcrumbNode, Version: v.Breadcrumb.Version}
}
