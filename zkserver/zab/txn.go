package zab

import (
	"encoding/binary"
	"io"
	"math"
)

// Epoch returns the high half of a zxid: the leadership that issued it.
func Epoch(zxid int64) uint32 { return uint32(zxid >> 32) }

// Counter returns the low half of a zxid. An epoch's transactions count from 1.
func Counter(zxid int64) uint32 { return uint32(zxid) }

// Zxid joins an epoch and a counter.
func Zxid(epoch, counter uint32) int64 { return int64(epoch)<<32 | int64(counter) }

// maxEpoch keeps zxids positive.
const maxEpoch = math.MaxInt32

// Follows reports whether next can come straight after prev in a history.
func Follows(prev, next int64) bool {
	return next == prev+1 || Epoch(next) > Epoch(prev) && Counter(next) == 1
}

// Txn is the payload of a ZooKeeper log record: long session, int cxid, long
// zxid, long time, int type, body. Once logged it is never changed.
type Txn []byte

const (
	// TxnHeaderSize is the least that a Txn holds.
	TxnHeaderSize = 32
	// MaxTxnSize bounds a Txn, and so what a log reader or a peer will accept.
	MaxTxnSize = 256 << 20
)

// Zxid returns the transaction's place in history.
func (t Txn) Zxid() int64 { return int64(binary.BigEndian.Uint64(t[12:])) }

// Snapshot is the replicated state at one zxid. WriteTo, called at most once
// and on any goroutine, writes an uncompressed ZooKeeper snapshot file.
type Snapshot interface {
	io.WriterTo
	io.Closer
}
