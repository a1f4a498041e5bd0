package server

import (
	"cmp"
	"strings"
	"time"

	"understudy/zkserver/tree"
	"understudy/zkserver/watch"
	"understudy/zkserver/wire"
)

// The methods here need c.mu, and Server.mu at least shared.

// isRead reports whether op is answered from this member's own state.
func isRead(op wire.Op) bool {
	switch op {
	case wire.OpExists, wire.OpGetData, wire.OpGetACL, wire.OpGetChildren, wire.OpGetChildren2,
		wire.OpGetAllChildrenNumber, wire.OpGetEphemerals, wire.OpMultiRead, wire.OpPing, wire.OpWhoAmI,
		wire.OpSetWatches, wire.OpSetWatches2, wire.OpAddWatch, wire.OpCheckWatches, wire.OpRemoveWatches:
		return true
	}
	return false
}

// answer replies to any call but a write.
func (c *conn) answer(k *call, now time.Duration) {
	s := c.server
	code, zxid := k.verdict, s.zxid()
	switch {
	case k.op == wire.OpAuth || k.op == wire.OpSASL:
		zxid = 0
	case k.op == wire.OpSetWatches || k.op == wire.OpSetWatches2:
		if code = c.setWatches(k); c.ended() { // its events come before its reply
			return
		}
	case code == wire.Unimplemented:
		zxid = -1
	}

	start := c.beginReply(k, zxid, code)
	if body := len(c.out); code == wire.OK {
		d := wire.NewDecoder(k.body)
		if code = c.read(k, d); d.Err() != nil {
			code = wire.MarshallingError
		}
		if code != wire.OK {
			c.out = c.out[:body]
			wire.PutInt32(c.out[body-4:], int32(code))
		}
	} else if k.op == wire.OpSASL {
		c.out = append(c.out, k.body...) // Java's client reads a token even from a refusal
	}
	c.endReply(k, start, now)

	if code == wire.AuthFailed || code == wire.SessionClosedRequireSASL || code == wire.Unimplemented || k.op == wire.OpCloseSession {
		c.finish()
	}
}

// read appends the reply's body. It must have no effect if d fails.
func (c *conn) read(k *call, d *wire.Decoder) wire.Code {
	switch k.op {
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2:
		path, watched := d.Buffer(), d.Bool()
		return c.readNode(k, k.op, path, watched)
	case wire.OpGetAllChildrenNumber:
		return c.readNode(k, k.op, d.Buffer(), false)
	case wire.OpGetACL:
		return c.getACL(k, d.Buffer())
	case wire.OpMultiRead:
		return c.multiRead(k, d)
	case wire.OpGetEphemerals:
		c.getEphemerals(d.Text())
	case wire.OpSync, wire.OpSASL: // take has replaced a SASL request with its answer
		c.out = wire.AppendBuffer(c.out, d.Buffer())
	case wire.OpWhoAmI:
		c.out = wire.WhoAmIReply{Identities: k.identities.Users()}.Append(c.out)
	case wire.OpAddWatch:
		return c.addWatch(d)
	case wire.OpCheckWatches, wire.OpRemoveWatches:
		return c.findWatches(k.op, d)
	}
	return wire.OK
}

func (c *conn) allowed(k *call, n *tree.Node, want wire.Perm) bool {
	return c.server.cfg.SkipACL || n.ACL().Allows(k.identities, want)
}

func (c *conn) readNode(k *call, op wire.Op, path []byte, watched bool) wire.Code {
	n := c.server.tree.Get(path)
	switch {
	case n == nil && op == wire.OpExists:
		if strings.ContainsRune(string(path), 0) {
			return wire.BadArguments
		}
		if watched {
			c.watch(string(path), watch.Data)
		}
		return wire.NoNode
	case n == nil:
		return wire.NoNode
	case !c.allowed(k, n, wire.PermRead):
		return wire.NoAuth
	}

	kind := watch.Data
	switch op {
	case wire.OpExists:
		c.out = n.Stat().Append(c.out)
	case wire.OpGetData:
		c.out = n.Stat().Append(wire.AppendBuffer(c.out, n.Data()))
	case wire.OpGetChildren:
		c.out, kind = n.AppendChildren(c.out), watch.Children
	case wire.OpGetChildren2:
		c.out, kind = n.Stat().Append(n.AppendChildren(c.out)), watch.Children
	case wire.OpGetAllChildrenNumber:
		c.out = wire.AppendInt32(c.out, int32(n.Descendants()))
	}
	if watched {
		c.watch(cmp.Or(string(path), "/"), kind)
	}
	return wire.OK
}

func (c *conn) getACL(k *call, path []byte) wire.Code {
	n := c.server.tree.Get(path)
	switch {
	case n == nil:
		return wire.NoNode
	case c.allowed(k, n, wire.PermAdmin):
		c.out = append(c.out, n.ACL().Encoded()...)
	case c.allowed(k, n, wire.PermRead):
		c.out = wire.AppendACLs(c.out, n.ACL().Redacted())
	default:
		return wire.NoAuth
	}
	c.out = n.Stat().Append(c.out)
	return wire.OK
}

func (c *conn) multiRead(k *call, d *wire.Decoder) wire.Code {
	limit := len(c.out) + c.server.limits.reply
	for {
		var h wire.MultiHeader
		if h.Decode(d); h.Done {
			c.out = wire.MultiEnd.Append(c.out)
			return wire.OK
		}
		path, _ := d.Buffer(), d.Bool()
		if h.Op != wire.OpGetData && h.Op != wire.OpGetChildren {
			return wire.MarshallingError
		}
		part := len(c.out)
		c.out = wire.MultiHeader{Op: h.Op}.Append(c.out)
		if code := c.readNode(k, h.Op, path, false); code != wire.OK {
			c.out = wire.AppendInt32(wire.MultiHeader{Op: wire.OpError, Err: code}.Append(c.out[:part]), int32(code))
		}
		if len(c.out) > limit {
			return wire.MarshallingError
		}
	}
}

func (c *conn) getEphemerals(prefix string) {
	if trimmed := strings.TrimSpace(prefix); trimmed == "" || trimmed == "/" {
		prefix = ""
	}
	var paths []string
	for _, path := range c.server.tree.Ephemerals(c.session) {
		if strings.HasPrefix(path, prefix) {
			paths = append(paths, path)
		}
	}
	c.out = wire.AppendStrings(c.out, paths)
}

// expectedReply guesses the size of a queued read's answer. Such a read must
// run before the write behind it applies, whether or not the client is reading,
// so the guess holds its place in the window.
func (c *conn) expectedReply(k *call) int {
	const nameBytes = 32
	switch k.op {
	case wire.OpMultiRead, wire.OpGetEphemerals:
		return c.server.limits.window / 4
	case wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2:
		size := c.queue.largestWrite
		if n := c.server.tree.Get(wire.NewDecoder(k.body).Buffer()); n == nil {
			return size
		} else if k.op == wire.OpGetData {
			return max(size, len(n.Data()))
		} else {
			return nameBytes * (n.NumChildren() + c.queue.len())
		}
	}
	return 0
}
