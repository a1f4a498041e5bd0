package replica

import (
	"sync"

	"understudy/zkserver/wire"
)

// keptBufferBytes is the largest buffer that is kept for reuse.
const keptBufferBytes = 2 << 20

func emptied(b []byte) []byte {
	if cap(b) > keptBufferBytes {
		return nil
	}
	return b[:0]
}

// inbox holds Submits and Syncs until the Node's lock is free. Its own lock is
// never held during a callback, so callers may hold theirs.
type inbox struct {
	mu       sync.Mutex
	open     bool   // the role is Serving
	requests []byte // jute buffers; a null one stands for the next of syncs
	syncs    []func()
	wake     chan struct{}

	spare []byte // guarded by the Replica's lock
}

func (in *inbox) signal() {
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

// reset drops what was meant for the last role.
func (in *inbox) reset(open bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.open, in.requests, in.syncs = open, emptied(in.requests), nil
}

// Submit copies requests and sends them, in order, to the leader's Prepare. It
// never blocks. A request is dropped if the role is or becomes Looking first, and
// then so are all later ones until the role is Serving again.
func (r *Replica) Submit(requests ...[]byte) {
	in := &r.inbox
	in.mu.Lock()
	if in.open {
		for _, request := range requests {
			in.requests = append(wire.AppendInt32(in.requests, int32(len(request))), request...)
		}
	}
	in.mu.Unlock()
	in.signal()
}

// Sync calls done once a quorum has confirmed the leader, after Apply of all that
// the leader had proposed when the call reached it and before Apply of anything
// later. It keeps its order with Submit and is dropped in the same cases.
func (r *Replica) Sync(done func()) {
	in := &r.inbox
	in.mu.Lock()
	if in.open {
		in.requests, in.syncs = wire.AppendBuffer(in.requests, nil), append(in.syncs, done)
	}
	in.mu.Unlock()
	in.signal()
}

func (r *Replica) drainInbox() {
	in := &r.inbox
	in.mu.Lock()
	requests, syncs := in.requests, in.syncs
	in.requests, in.syncs = in.spare, nil
	in.mu.Unlock()

	for d := wire.NewDecoder(requests); d.Len() > 0 && r.role.Serving(); {
		if request := d.Buffer(); request != nil {
			r.node.Submit(request)
		} else {
			r.syncs, syncs = append(r.syncs, syncs[0]), syncs[1:]
			r.node.Sync()
		}
	}
	in.spare = emptied(requests)
}
