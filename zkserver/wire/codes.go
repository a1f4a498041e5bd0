package wire

import "strconv"

// Op is an opcode, and also the type of a transaction.
type Op int32

// The opcodes through ZooKeeper 3.9.
const (
	OpNotification         Op = 0
	OpCreate               Op = 1
	OpDelete               Op = 2
	OpExists               Op = 3
	OpGetData              Op = 4
	OpSetData              Op = 5
	OpGetACL               Op = 6
	OpSetACL               Op = 7
	OpGetChildren          Op = 8
	OpSync                 Op = 9
	OpPing                 Op = 11
	OpGetChildren2         Op = 12
	OpCheck                Op = 13
	OpMulti                Op = 14
	OpCreate2              Op = 15
	OpReconfig             Op = 16
	OpCheckWatches         Op = 17
	OpRemoveWatches        Op = 18
	OpCreateContainer      Op = 19
	OpDeleteContainer      Op = 20
	OpCreateTTL            Op = 21
	OpMultiRead            Op = 22
	OpAuth                 Op = 100
	OpSetWatches           Op = 101
	OpSASL                 Op = 102
	OpGetEphemerals        Op = 103
	OpGetAllChildrenNumber Op = 104
	OpSetWatches2          Op = 105
	OpAddWatch             Op = 106
	OpWhoAmI               Op = 107
	OpCreateSession        Op = -10
	OpCloseSession         Op = -11
	OpError                Op = -1
)

var opNames = map[Op]string{
	OpNotification:         "notification",
	OpCreate:               "create",
	OpDelete:               "delete",
	OpExists:               "exists",
	OpGetData:              "getData",
	OpSetData:              "setData",
	OpGetACL:               "getACL",
	OpSetACL:               "setACL",
	OpGetChildren:          "getChildren",
	OpSync:                 "sync",
	OpPing:                 "ping",
	OpGetChildren2:         "getChildren2",
	OpCheck:                "check",
	OpMulti:                "multi",
	OpCreate2:              "create2",
	OpReconfig:             "reconfig",
	OpCheckWatches:         "checkWatches",
	OpRemoveWatches:        "removeWatches",
	OpCreateContainer:      "createContainer",
	OpDeleteContainer:      "deleteContainer",
	OpCreateTTL:            "createTTL",
	OpMultiRead:            "multiRead",
	OpAuth:                 "auth",
	OpSetWatches:           "setWatches",
	OpSASL:                 "sasl",
	OpGetEphemerals:        "getEphemerals",
	OpGetAllChildrenNumber: "getAllChildrenNumber",
	OpSetWatches2:          "setWatches2",
	OpAddWatch:             "addWatch",
	OpWhoAmI:               "whoAmI",
	OpCreateSession:        "createSession",
	OpCloseSession:         "closeSession",
	OpError:                "error",
}

func (o Op) String() string {
	if name, ok := opNames[o]; ok {
		return name
	}
	return "opcode " + strconv.Itoa(int(o))
}

// Code is the err field of a reply. Every Code but OK can serve as an error.
type Code int32

// The error codes through ZooKeeper 3.9.
const (
	OK                       Code = 0
	SystemError              Code = -1
	RuntimeInconsistency     Code = -2
	DataInconsistency        Code = -3
	ConnectionLoss           Code = -4
	MarshallingError         Code = -5
	Unimplemented            Code = -6
	OperationTimeout         Code = -7
	BadArguments             Code = -8
	UnknownSession           Code = -12
	NewConfigNoQuorum        Code = -13
	ReconfigInProgress       Code = -14
	APIError                 Code = -100
	NoNode                   Code = -101
	NoAuth                   Code = -102
	BadVersion               Code = -103
	NoChildrenForEphemerals  Code = -108
	NodeExists               Code = -110
	NotEmpty                 Code = -111
	SessionExpired           Code = -112
	InvalidCallback          Code = -113
	InvalidACL               Code = -114
	AuthFailed               Code = -115
	SessionMoved             Code = -118
	NotReadOnly              Code = -119
	EphemeralOnLocalSession  Code = -120
	NoWatcher                Code = -121
	RequestTimeout           Code = -122
	ReconfigDisabled         Code = -123
	SessionClosedRequireSASL Code = -124
	QuotaExceeded            Code = -125
	ThrottledOp              Code = -127
)

var codeNames = map[Code]string{
	OK:                       "OK",
	SystemError:              "SystemError",
	RuntimeInconsistency:     "RuntimeInconsistency",
	DataInconsistency:        "DataInconsistency",
	ConnectionLoss:           "ConnectionLoss",
	MarshallingError:         "MarshallingError",
	Unimplemented:            "Unimplemented",
	OperationTimeout:         "OperationTimeout",
	BadArguments:             "BadArguments",
	UnknownSession:           "UnknownSession",
	NewConfigNoQuorum:        "NewConfigNoQuorum",
	ReconfigInProgress:       "ReconfigInProgress",
	APIError:                 "APIError",
	NoNode:                   "NoNode",
	NoAuth:                   "NoAuth",
	BadVersion:               "BadVersion",
	NoChildrenForEphemerals:  "NoChildrenForEphemerals",
	NodeExists:               "NodeExists",
	NotEmpty:                 "NotEmpty",
	SessionExpired:           "SessionExpired",
	InvalidCallback:          "InvalidCallback",
	InvalidACL:               "InvalidACL",
	AuthFailed:               "AuthFailed",
	SessionMoved:             "SessionMoved",
	NotReadOnly:              "NotReadOnly",
	EphemeralOnLocalSession:  "EphemeralOnLocalSession",
	NoWatcher:                "NoWatcher",
	RequestTimeout:           "RequestTimeout",
	ReconfigDisabled:         "ReconfigDisabled",
	SessionClosedRequireSASL: "SessionClosedRequireSASL",
	QuotaExceeded:            "QuotaExceeded",
	ThrottledOp:              "ThrottledOp",
}

func (c Code) Error() string {
	if name, ok := codeNames[c]; ok {
		return name
	}
	return "error " + strconv.Itoa(int(c))
}

// Reserved xids. Clients may also send these requests under ordinary xids.
const (
	XidEvent      int32 = -1
	XidPing       int32 = -2
	XidAuth       int32 = -4
	XidSetWatches int32 = -8
)

// AnyVersion matches every version.
const AnyVersion int32 = -1

// PasswordSize is the length of a session's password.
const PasswordSize = 16

// CreateMode is the flags field of a create: an enumeration, not a bit set.
type CreateMode int32

// The kinds of node.
const (
	Persistent CreateMode = iota
	Ephemeral
	PersistentSequential
	EphemeralSequential
	Container
	PersistentTTL
	PersistentSequentialTTL
)

// IsEphemeral reports whether the node ends with its session.
func (m CreateMode) IsEphemeral() bool { return m == Ephemeral || m == EphemeralSequential }

// IsSequential reports whether the server appends a counter to the name.
func (m CreateMode) IsSequential() bool {
	return m == PersistentSequential || m == EphemeralSequential || m == PersistentSequentialTTL
}

// IsTTL reports whether the node has a time to live.
func (m CreateMode) IsTTL() bool { return m == PersistentTTL || m == PersistentSequentialTTL }

// Perm is a set of ACL permissions.
type Perm int32

// The permissions.
const (
	PermRead Perm = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll Perm = 31
)

// EventType says what a watch saw.
type EventType int32

// The events that a server sends.
const (
	NodeCreated EventType = iota + 1
	NodeDeleted
	NodeDataChanged
	NodeChildrenChanged
)

// StateConnected is the state in every event that a server sends.
const StateConnected int32 = 3

// WatcherType selects watches for checkWatches and removeWatches.
type WatcherType int32

// The watcher types.
const (
	WatcherChildren WatcherType = iota + 1
	WatcherData
	WatcherAny
	WatcherPersistent
	WatcherRecursive
)

// WatchMode is the mode of addWatch.
type WatchMode int32

// The modes of addWatch.
const (
	WatchPersistent WatchMode = iota
	WatchRecursive
)
