package server

import (
	"time"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// callBytes is roughly what a queued call costs beside its body.
const callBytes = 128

// call is a request that has not been answered.
type call struct {
	xid     int32
	op      wire.Op
	arrived time.Duration
	// body is the client's record. For a write it is the whole tree.Request,
	// kept in case a new leader has to be asked.
	body       []byte
	identities acl.Identities // as they were on arrival
	isWrite    bool
	verdict    wire.Code // if not OK, the answer, decided on arrival
	sync       uint64    // a sync waits until conn.syncsDone reaches this
	cost       int       // its share of queue.bytes
}

// queue holds a connection's calls in the order that their replies must keep.
type queue struct {
	calls []call
	head  int
	bytes int // of requests and expected replies
	// largestWrite is since the queue was last empty. A read behind it may return that much.
	largestWrite int
}

func (q *queue) len() int { return len(q.calls) - q.head }

func (q *queue) all() []call { return q.calls[q.head:] }

// front returns nil if the queue is empty.
func (q *queue) front() *call {
	if q.len() == 0 {
		return nil
	}
	return &q.calls[q.head]
}

func (q *queue) push(k call, replyBytes int) {
	if q.head > 0 && len(q.calls) == cap(q.calls) && q.head >= q.len() {
		n := copy(q.calls, q.all())
		clear(q.calls[n:])
		q.calls, q.head = q.calls[:n], 0
	}
	k.cost = callBytes + cap(k.body) + replyBytes
	q.bytes += k.cost
	if k.isWrite {
		q.largestWrite = max(q.largestWrite, len(k.body))
	}
	q.calls = append(q.calls, k)
}

func (q *queue) pop() call {
	k := q.calls[q.head]
	q.calls[q.head] = call{}
	q.bytes -= k.cost
	if q.head++; q.len() == 0 {
		*q = queue{calls: q.calls[:0]}
		if cap(q.calls) > 256 {
			q.calls = nil
		}
	}
	return k
}
