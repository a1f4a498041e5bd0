package sim

import (
	"slices"

	"understudy/zkserver/config"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
)

var paths = []string{"/a", "/b", "/a/x", "/a/y", "/b/x"}

// client is a session attached to one process. Like the server's, it stays through
// elections and submits again whatever has not been answered.
type client struct {
	p          *process
	session    int64 // 0 if it has none
	attachment int64 // 0 until createSession is answered
	cxid       int32

	unanswered []tree.Request
	submitted  int     // how many of those under this role
	syncs      []int64 // for each unanswered sync, what had committed when it was made
	proven     bool    // a write was answered after the faults ended
}

func (c *client) satisfied() bool { return c.proven && len(c.unanswered) == 0 && len(c.syncs) == 0 }

func (c *client) think() {
	w := c.p.w
	c.p.after(w.about(w.thinkTime), c.think)
	switch {
	case !c.p.role.Serving() || w.calm && c.proven:
		return
	case c.session == 0:
		c.connect()
	case c.attachment == 0 || len(c.unanswered) > 20:
	case w.chance(0.15):
		c.syncs = append(c.syncs, w.oracle.last())
		c.p.node.Sync()
	default:
		for range pick(w, 1, 1, 2, 6) {
			c.cxid++
			op, body := c.randomWrite()
			c.unanswered = append(c.unanswered, tree.Request{Session: c.session, Attachment: c.attachment, Cxid: c.cxid, Op: op, Body: body.Append(nil)})
		}
	}
	if c.p.role.Leading() && !w.calm && w.chance(0.1) {
		// The session expires with its last writes still on their way.
		c.p.node.Submit(tree.Request{Session: 1 + w.rand.Int64N(w.sessions), Op: wire.OpCloseSession}.Append(nil))
	}
	c.p.flush()
}

// connect opens a session, or takes one over from wherever it was.
func (c *client) connect() {
	w := c.p.w
	w.sessions++
	c.session, c.cxid = w.sessions, int32(w.sessions)<<16
	old := 1 + w.rand.Int64N(w.sessions)
	_, resume := c.p.tree.Session(old)
	if resume = resume && !w.calm; resume {
		c.session = old
	}
	body := tree.SessionRequest{TimeoutMillis: 4000, Resume: resume}.Append(nil)
	c.unanswered = []tree.Request{{Session: c.session, Cxid: c.cxid, Op: wire.OpCreateSession, Body: body}}
}

func (c *client) randomWrite() (wire.Op, wire.Appender) {
	w := c.p.w
	switch {
	case w.settings.Reconfig && !w.calm && w.chance(0.1):
		return wire.OpReconfig, wire.ReconfigRequest{NewMembers: c.randomMembers().String(), ConfigID: -1}
	case w.chance(0.15):
		multi := make(wire.MultiRequest, 1+w.rand.IntN(3))
		for i := range multi {
			op, body := c.randomOperation()
			multi[i] = wire.MultiPart{Op: op, Body: body}
		}
		return wire.OpMulti, multi
	case w.chance(0.1):
		list := []wire.ACL{{Perms: wire.Perm(1 + w.rand.IntN(3)), Scheme: "world", ID: "anyone"}}
		return wire.OpSetACL, wire.SetACLRequest{Path: pick(w, paths...), ACL: list, Version: wire.AnyVersion}
	}
	return c.randomOperation()
}

func (c *client) randomOperation() (wire.Op, wire.Appender) {
	w := c.p.w
	path, data := pick(w, paths...), make([]byte, pick(w, 0, 8, 8, 700))
	for i := range data {
		data[i] = byte(int(c.cxid) + i)
	}
	switch w.rand.IntN(5) {
	case 0, 1:
		mode := pick(w, wire.Persistent, wire.Persistent, wire.Ephemeral)
		return wire.OpCreate, wire.CreateRequest{Path: path, Data: data, ACL: wire.OpenACL(), Mode: mode}
	case 2:
		return wire.OpDelete, wire.PathVersionRequest{Path: path, Version: wire.AnyVersion}
	}
	return wire.OpSetData, wire.SetDataRequest{Path: path, Data: data, Version: pick(w, wire.AnyVersion, wire.AnyVersion, 0)}
}

func (c *client) randomMembers() (next config.Membership) {
	w := c.p.w
	next = next.With(server(pick(w, w.members...).id, false))
	for _, m := range w.members {
		if _, listed := next.Find(m.id); !listed && w.chance(0.8) {
			next = next.With(server(m.id, w.chance(0.2)))
		}
	}
	return next
}

// submit reports whether there was anything to submit.
func (c *client) submit() (some bool) {
	for c.p.role.Serving() && c.submitted < len(c.unanswered) {
		c.submitted, some = c.submitted+1, true
		c.p.node.Submit(c.unanswered[c.submitted-1].Append(nil))
	}
	return some
}

func (c *client) roleChanged() {
	if c.submitted > 0 {
		c.p.w.mark("write in flight across an election")
	}
	c.submitted, c.syncs = 0, nil
}

func (c *client) applied(h tree.Header) {
	switch {
	case h.Session != c.session:
	case h.Op == wire.OpCloseSession:
		c.abandon()
	case len(c.unanswered) > 0 && c.unanswered[0].Cxid == h.Cxid:
		c.unanswered, c.submitted = slices.Delete(c.unanswered, 0, 1), max(0, c.submitted-1)
		if c.proven = c.p.w.calm; c.attachment == 0 {
			c.attachment = h.Zxid
		}
	case h.Op == wire.OpCreateSession && c.attachment != 0: // it has moved away
		c.abandon()
	}
}

// abandon gives up on the unanswered writes, whose outcome is unknown.
func (c *client) abandon() { c.session, c.attachment, c.unanswered, c.submitted = 0, 0, nil, 0 }

func (c *client) synced() {
	if len(c.syncs) == 0 {
		fail("server %d answered a sync that nobody made", c.p.id)
	}
	if c.p.tree.Zxid() < c.syncs[0] {
		fail("stale read after sync: server %d is at %#x, but %#x had committed before", c.p.id, c.p.tree.Zxid(), c.syncs[0])
	}
	c.p.w.mark("sync")
	c.syncs = c.syncs[1:]
}
