package tree

import (
	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// Options are the settings that decide whether a write is allowed.
type Options struct {
	SkipACL       bool
	Schemes       acl.Schemes
	ExtendedTypes bool // allows TTL nodes
	EnforceQuota  bool
	// NeverUsedMillis is how long a container that never had a child may stay. 0 is for ever.
	NeverUsedMillis int64
	// MaxTxnBytes bounds a transaction, which the auth scheme can make much
	// larger than its request. 0 is the most that Java reads by default.
	MaxTxnBytes int
	// OverSoftQuota, if set, hears of each write past a soft limit.
	OverSoftQuota func(subject string)
	// Reconfig checks a change of membership and returns the new config node's
	// text. It must change nothing. If nil, reconfig is disabled.
	Reconfig func(request wire.ReconfigRequest, zxid int64) ([]byte, wire.Code)
}

// Preparer turns requests into transactions for one term of leadership. It
// assumes that the tree has applied all earlier history, and will apply every
// transaction that Prepare returns, in order.
type Preparer struct {
	tree     *Tree
	options  Options
	nodes    overlay[string, summary]
	sessions overlay[int64, pendingSession]

	// The request in hand.
	request Request
	header  Header
	out     []byte
	limit   int // for len(out)
}

// NewPreparer returns a Preparer with nothing in flight.
func NewPreparer(t *Tree, options Options) *Preparer {
	if options.MaxTxnBytes == 0 {
		options.MaxTxnBytes = 2 * wire.DefaultMaxFrame
	}
	return &Preparer{tree: t, options: options}
}

// Prepare appends to dst the transaction for r, which is an error transaction
// if the write is refused. It returns false, and leaves zxid unused, if nobody
// can be waiting for an answer: the session has ended or moved, or the node to
// sweep is back in use.
func (p *Preparer) Prepare(dst []byte, r Request, zxid, nowMillis int64) ([]byte, bool) {
	p.nodes.retire(p.tree.zxid)
	p.sessions.retire(p.tree.zxid)
	p.request = r
	p.header = Header{Session: r.Session, Cxid: r.Cxid, Zxid: zxid, TimeMillis: nowMillis, Op: r.Op}
	p.out, p.limit = p.header.Append(dst), len(dst)+p.options.MaxTxnBytes

	ok := true
	d := wire.NewDecoder(r.Body)
	switch session := p.session(r.Session); {
	case r.Op == wire.OpCreateSession:
		ok = p.createSession(session, d)
	case r.Op == wire.OpDeleteContainer:
		ok = p.deleteContainer(d)
	case r.Attachment != 0 && r.Attachment != session.attachment:
		ok = false
	case r.Op == wire.OpCloseSession:
		ok = p.closeSession(session)
	case !session.live:
		ok = false
	default:
		if code := p.write(d); code != wire.OK {
			p.nodes.undo(zxid)
			p.header.Op = wire.OpError
			p.out = wire.AppendInt32(p.header.Append(p.out[:len(dst)]), int32(code))
		}
	}
	if ok {
		dst = p.out
	}
	p.request, p.out = Request{}, nil
	return dst, ok
}

func (p *Preparer) write(d *wire.Decoder) (code wire.Code) {
	switch op := p.request.Op; op {
	case wire.OpMulti:
		code = p.multi(d)
	case wire.OpReconfig:
		code = p.reconfig(d)
	case wire.OpCheck:
		return wire.Unimplemented // Java cannot read a log with a lone check in it
	default:
		var w operation
		if !w.decode(op, d) {
			return wire.MarshallingError
		}
		code = p.operate(&w)
	}
	if code == wire.OK && len(p.out) > p.limit {
		return wire.BadArguments
	}
	return code
}

// multi logs a refusal as a multi of errors, which is what the reply lists.
func (p *Preparer) multi(d *wire.Decoder) wire.Code {
	start := len(p.out)
	p.out = wire.AppendInt32(p.out, 0)
	count, culprit, failure := 0, 0, wire.OK
	for ; ; count++ {
		var h wire.MultiHeader
		if h.Decode(d); h.Done {
			break
		}
		var w operation
		if h.Op == wire.OpSetACL || !w.decode(h.Op, d) {
			return wire.MarshallingError
		}
		if failure != wire.OK {
			continue
		}
		if w.mode == wire.Container && w.op != wire.OpCreateTTL {
			w.op = wire.OpCreateContainer
		}
		var body int
		p.out, body = wire.BeginFrame(wire.AppendInt32(p.out, int32(w.op)))
		culprit, failure = count, p.operate(&w)
		wire.EndFrame(p.out, body)
		if len(p.out) > p.limit {
			return wire.BadArguments
		}
	}
	if failure != wire.OK {
		p.nodes.undo(p.header.Zxid)
		p.out = p.out[:start+4]
		for i := range count {
			code := wire.OK
			if i == culprit {
				code = failure
			} else if i > culprit {
				code = wire.RuntimeInconsistency
			}
			p.out = wire.AppendInt32(p.out, int32(wire.OpError))
			p.out = wire.AppendInt32(wire.AppendInt32(p.out, 4), int32(code))
		}
	}
	wire.PutInt32(p.out[start:], int32(count))
	return wire.OK
}

func (p *Preparer) reconfig(d *wire.Decoder) wire.Code {
	var r wire.ReconfigRequest
	if r.Decode(d); d.Err() != nil {
		return wire.MarshallingError
	}
	if p.options.Reconfig == nil {
		return wire.ReconfigDisabled
	}
	text, code := p.options.Reconfig(r, p.header.Zxid)
	if code != wire.OK {
		return code
	}
	n := p.node([]byte(ConfigPath))
	if !p.allowed(n, wire.PermWrite) {
		return wire.NoAuth
	}
	p.store(n, text, -1)
	return wire.OK
}

func (p *Preparer) createSession(session pendingSession, d *wire.Decoder) bool {
	var r SessionRequest
	if r.Decode(d); d.Err() != nil || r.Resume != session.live || !isSession(p.header.Session) {
		return false
	}
	session.live, session.attachment = true, p.header.Zxid
	p.sessions.set(p.header.Session, session, p.header.Zxid)
	p.out = appendCreateSession(p.out, r.TimeoutMillis, r.Verifier)
	return true
}

func (p *Preparer) closeSession(session pendingSession) bool {
	id := p.header.Session
	owned := 0
	remove := func(path string) {
		if n := p.node([]byte(path)); n.exists() && n.owner == id {
			p.remove(n)
			owned++
		}
	}
	for owned := range p.tree.ephemerals[id] {
		remove(p.tree.path(owned))
	}
	for _, n := range session.created {
		remove(n.path)
	}
	if !session.live && owned == 0 {
		return false
	}
	p.sessions.set(id, pendingSession{}, p.header.Zxid)
	return true
}

func (p *Preparer) deleteContainer(d *wire.Decoder) bool {
	n := p.node(d.Buffer())
	if !n.expired(p.header.TimeMillis, p.options.NeverUsedMillis) {
		return false
	}
	p.remove(n)
	p.out = wire.AppendString(p.out, n.path)
	return true
}
