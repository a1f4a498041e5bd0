package tree

import (
	"bytes"
	"fmt"

	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// operation is a write to one node, alone or in a multi. It aliases the request.
// Each kind makes its checks in stock's order, since the first failure is the answer.
type operation struct {
	op              wire.Op
	path, data, acl []byte
	version         int32
	mode            wire.CreateMode
	ttlMillis       int64
}

func (w *operation) decode(op wire.Op, d *wire.Decoder) bool {
	w.op, w.path, w.ttlMillis = op, d.Buffer(), -1
	switch op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		w.data, w.acl, w.mode = d.Buffer(), d.RawACLs(), wire.CreateMode(d.Int32())
		if op == wire.OpCreateTTL {
			w.ttlMillis = d.Int64()
		}
	case wire.OpDelete, wire.OpCheck:
		w.version = d.Int32()
	case wire.OpSetData:
		w.data, w.version = d.Buffer(), d.Int32()
	case wire.OpSetACL:
		w.acl, w.version = d.RawACLs(), d.Int32()
	default:
		return false
	}
	return d.Err() == nil
}

// operate checks w. If it passes, it appends the transaction's body and notes its effects.
func (p *Preparer) operate(w *operation) wire.Code {
	switch w.op {
	case wire.OpDelete:
		return p.delete(w)
	case wire.OpSetData:
		return p.setData(w)
	case wire.OpSetACL:
		return p.setACL(w)
	case wire.OpCheck:
		return p.check(w)
	default:
		return p.create(w)
	}
}

func (p *Preparer) create(w *operation) wire.Code {
	if code := p.checkMode(w); code != wire.OK {
		return code
	}
	parentPath, ok := splitParent(w.path)
	if !ok {
		return wire.BadArguments
	}
	list := p.resolveACL(w.acl)
	if list == nil {
		return wire.InvalidACL
	}
	parent := p.node(parentPath)
	if code := p.access(parent, wire.PermCreate); code != wire.OK {
		return code
	}
	name := w.path
	if w.mode.IsSequential() {
		name = fmt.Appendf(bytes.Clone(name), "%010d", parent.creates)
	}
	path := string(name)
	switch {
	case !wire.ValidPath(path):
		return wire.BadArguments
	case p.node(name).exists():
		return wire.NodeExists
	case isSession(parent.owner):
		return wire.NoChildrenForEphemerals
	case !p.withinQuota(path, 1, len(w.data)):
		return wire.QuotaExceeded
	}

	parent.creates++
	parent.children++
	n := summary{path: path, acl: list, mtime: p.header.TimeMillis, size: len(w.data)}
	p.out = append(wire.AppendBuffer(wire.AppendString(p.out, path), w.data), list.Encoded()...)
	switch w.op {
	case wire.OpCreateContainer:
		n.owner = containerOwner
		p.out = wire.AppendInt32(p.out, parent.creates)
	case wire.OpCreateTTL:
		n.owner = ttlOwner | w.ttlMillis
		p.out = wire.AppendInt64(wire.AppendInt32(p.out, parent.creates), w.ttlMillis)
	default:
		if w.mode.IsEphemeral() {
			n.owner = p.header.Session
			p.noteEphemeral(path)
		}
		p.out = wire.AppendInt32(wire.AppendBool(p.out, w.mode.IsEphemeral()), parent.creates)
	}
	p.note(parent)
	p.note(n)
	return wire.OK
}

func (p *Preparer) checkMode(w *operation) wire.Code {
	switch {
	case w.mode < wire.Persistent || w.mode > wire.PersistentSequentialTTL:
		return wire.BadArguments
	case w.mode.IsTTL() && !p.options.ExtendedTypes:
		return wire.Unimplemented
	case w.mode.IsTTL() && (w.ttlMillis <= 0 || w.ttlMillis > maxTTLMillis):
		return wire.BadArguments
	case !w.mode.IsTTL() && w.op == wire.OpCreateTTL:
		return wire.BadArguments
	}
	return wire.OK
}

func (p *Preparer) delete(w *operation) wire.Code {
	parentPath, ok := splitParent(w.path)
	if !ok || reserved(string(w.path)) {
		return wire.BadArguments
	}
	if code := p.access(p.node(parentPath), wire.PermDelete); code != wire.OK {
		return code
	}
	n := p.node(w.path)
	switch {
	case !n.exists():
		return wire.NoNode
	case !w.matches(n.version):
		return wire.BadVersion
	case n.children > 0:
		return wire.NotEmpty
	}
	p.remove(n)
	p.out = wire.AppendString(p.out, n.path)
	return wire.OK
}

func (p *Preparer) setData(w *operation) wire.Code {
	n, code := p.find(w.path, wire.PermWrite)
	switch {
	case code != wire.OK:
		return code
	case !p.withinQuota(n.path, 0, len(w.data)-n.size):
		return wire.QuotaExceeded
	case !w.matches(n.version):
		return wire.BadVersion
	}
	p.store(n, w.data, n.version+1)
	return wire.OK
}

func (p *Preparer) setACL(w *operation) wire.Code {
	n, code := p.find(w.path, wire.PermAdmin)
	list := p.resolveACL(w.acl)
	switch {
	case list == nil && code != wire.BadArguments:
		return wire.InvalidACL
	case code != wire.OK:
		return code
	case !w.matches(n.aversion):
		return wire.BadVersion
	}
	n.acl, n.aversion = list, n.aversion+1
	p.note(n)
	p.out = wire.AppendInt32(append(wire.AppendString(p.out, n.path), list.Encoded()...), n.aversion)
	return wire.OK
}

func (p *Preparer) check(w *operation) wire.Code {
	n, code := p.find(w.path, wire.PermRead)
	switch {
	case code != wire.OK:
		return code
	case !w.matches(n.version):
		return wire.BadVersion
	}
	p.out = wire.AppendInt32(wire.AppendString(p.out, n.path), n.version+1)
	return wire.OK
}

func (w *operation) matches(version int32) bool {
	return w.version == wire.AnyVersion || w.version == version
}

// find looks up a node that the caller needs a permission on.
func (p *Preparer) find(path []byte, want wire.Perm) (summary, wire.Code) {
	n := p.node(path)
	if !n.exists() && !wire.ValidPath(string(path)) {
		return n, wire.BadArguments
	}
	return n, p.access(n, want)
}

func (p *Preparer) access(n summary, want wire.Perm) wire.Code {
	switch {
	case !n.exists():
		return wire.NoNode
	case !p.allowed(n, want):
		return wire.NoAuth
	}
	return wire.OK
}

func (p *Preparer) allowed(n summary, want wire.Perm) bool {
	return p.options.SkipACL || n.acl.Allows(p.request.Identities, want)
}

func (p *Preparer) resolveACL(encoded []byte) *acl.List {
	if string(encoded) == acl.Open.Encoded() {
		return acl.Open
	}
	return p.options.Schemes.Resolve(wire.NewDecoder(encoded).ACLs(), p.request.Identities, p.options.MaxTxnBytes)
}

func (p *Preparer) withinQuota(path string, count, bytes int) bool {
	subject, soft, hard := p.tree.exceedsQuota(path, count, bytes)
	if hard && p.options.EnforceQuota {
		return false
	}
	if (soft || hard) && p.options.OverSoftQuota != nil {
		p.options.OverSoftQuota(subject)
	}
	return true
}

func (p *Preparer) note(n summary) { p.nodes.set(n.path, n, p.header.Zxid) }

func (p *Preparer) noteEphemeral(path string) {
	session := p.session(p.header.Session)
	for len(session.created) > 0 && session.created[0].zxid <= p.tree.zxid {
		session.created = session.created[1:]
	}
	session.created = append(session.created, createdNode{path, p.header.Zxid})
	p.sessions.set(p.header.Session, session, p.header.Zxid)
}

func (p *Preparer) store(n summary, data []byte, version int32) {
	n.version, n.mtime, n.size = version, p.header.TimeMillis, len(data)
	p.note(n)
	p.out = wire.AppendInt32(wire.AppendBuffer(wire.AppendString(p.out, n.path), data), version)
}

func (p *Preparer) remove(n summary) {
	parent := p.node([]byte(parentOf(n.path)))
	parent.children--
	p.note(parent)
	p.nodes.set(n.path, summary{}, p.header.Zxid)
}

// splitParent is the loose first look that create and delete take at a path.
func splitParent(path []byte) (parent []byte, ok bool) {
	slash := bytes.LastIndexByte(path, '/')
	if slash < 0 || bytes.IndexByte(path, 0) >= 0 {
		return nil, false
	}
	return path[:max(slash, 1)], true
}
