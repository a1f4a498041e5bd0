package client

import (
	"strings"
	"time"

	"understudy/zkserver/wire"
)

// CreatePart picks the opcode and body that create a node of a mode. ttl counts only for the TTL modes.
func CreatePart(path string, data []byte, acl []wire.ACL, mode wire.CreateMode, ttl time.Duration) wire.MultiPart {
	if mode.IsTTL() {
		return wire.MultiPart{Op: wire.OpCreateTTL, Body: wire.CreateTTLRequest{Path: path, Data: data, ACL: acl, Mode: mode, TTLMillis: ttl.Milliseconds()}}
	}
	op := wire.OpCreate2
	if mode == wire.Container {
		op = wire.OpCreateContainer
	}
	return wire.MultiPart{Op: op, Body: wire.CreateRequest{Path: path, Data: data, ACL: acl, Mode: mode}}
}

// Create makes a node that is open to all, and returns its path.
func (c *Conn) Create(path string, data []byte, mode wire.CreateMode) (string, error) {
	return c.CreateWith(path, data, wire.OpenACL(), mode, 0)
}

// CreateWith makes a node of any kind, and returns its path.
func (c *Conn) CreateWith(path string, data []byte, acl []wire.ACL, mode wire.CreateMode, ttl time.Duration) (string, error) {
	var r wire.Create2Reply
	part := CreatePart(path, data, acl, mode, ttl)
	err := c.Call(part.Op, part.Body, &r)
	return r.Path, err
}

// Delete removes a node that has no children.
func (c *Conn) Delete(path string, version int32) error {
	return c.Call(wire.OpDelete, wire.PathVersionRequest{Path: path, Version: version}, nil)
}

// Exists returns a node's Stat. It sets the watch even if it returns wire.NoNode.
func (c *Conn) Exists(path string, watch bool) (wire.Stat, error) {
	var r wire.Stat
	err := c.Call(wire.OpExists, wire.PathWatchRequest{Path: path, Watch: watch}, &r)
	return r, err
}

// Get returns a node's data.
func (c *Conn) Get(path string, watch bool) ([]byte, wire.Stat, error) {
	var r wire.DataReply
	err := c.Call(wire.OpGetData, wire.PathWatchRequest{Path: path, Watch: watch}, &r)
	return r.Data, r.Stat, err
}

// Set replaces a node's data.
func (c *Conn) Set(path string, data []byte, version int32) (wire.Stat, error) {
	var r wire.Stat
	err := c.Call(wire.OpSetData, wire.SetDataRequest{Path: path, Data: data, Version: version}, &r)
	return r, err
}

// Children returns the names of a node's children, in no order.
func (c *Conn) Children(path string, watch bool) ([]string, wire.Stat, error) {
	var r wire.Children2Reply
	err := c.Call(wire.OpGetChildren2, wire.PathWatchRequest{Path: path, Watch: watch}, &r)
	return r.Names, r.Stat, err
}

// Descendants counts the nodes below path.
func (c *Conn) Descendants(path string) (int32, error) {
	var r wire.IntReply
	err := c.Call(wire.OpGetAllChildrenNumber, wire.PathRequest{Path: path}, &r)
	return r.Value, err
}

// GetACL returns a node's access control list.
func (c *Conn) GetACL(path string) ([]wire.ACL, wire.Stat, error) {
	var r wire.ACLReply
	err := c.Call(wire.OpGetACL, wire.PathRequest{Path: path}, &r)
	return r.ACL, r.Stat, err
}

// SetACL replaces a node's access control list; version is its aversion.
func (c *Conn) SetACL(path string, acl []wire.ACL, version int32) (wire.Stat, error) {
	var r wire.Stat
	err := c.Call(wire.OpSetACL, wire.SetACLRequest{Path: path, ACL: acl, Version: version}, &r)
	return r, err
}

// Sync waits until the server has caught up with the leader.
func (c *Conn) Sync(path string) error {
	return c.Call(wire.OpSync, wire.PathRequest{Path: path}, nil)
}

// Multi applies all of the parts or none. The error of a failed one is its culprit's code.
func (c *Conn) Multi(parts ...wire.MultiPart) (wire.MultiReply, error) {
	var r wire.MultiReply
	if err := c.Call(wire.OpMulti, wire.MultiRequest(parts), &r); err != nil {
		return nil, err
	}
	for _, result := range r {
		if result.Err != wire.OK {
			return r, result.Err
		}
	}
	return r, nil
}

// MultiRead runs getData and getChildren parts on one state; each may fail alone.
func (c *Conn) MultiRead(parts ...wire.MultiPart) (wire.MultiReply, error) {
	var r wire.MultiReply
	err := c.Call(wire.OpMultiRead, wire.MultiRequest(parts), &r)
	return r, err
}

// Ephemerals returns the session's ephemeral nodes whose paths begin with prefix.
func (c *Conn) Ephemerals(prefix string) ([]string, error) {
	var r wire.NamesReply
	err := c.Call(wire.OpGetEphemerals, wire.PathRequest{Path: prefix}, &r)
	return r.Names, err
}

// AddWatch sets a watch that outlasts its events.
func (c *Conn) AddWatch(path string, mode wire.WatchMode) error {
	return c.Call(wire.OpAddWatch, wire.AddWatchRequest{Path: path, Mode: mode}, nil)
}

// CheckWatches returns wire.NoWatcher unless the connection has such a watch.
func (c *Conn) CheckWatches(path string, kind wire.WatcherType) error {
	return c.Call(wire.OpCheckWatches, wire.WatchesRequest{Path: path, Type: kind}, nil)
}

// RemoveWatches cancels the connection's watches of a kind on path.
func (c *Conn) RemoveWatches(path string, kind wire.WatcherType) error {
	return c.Call(wire.OpRemoveWatches, wire.WatchesRequest{Path: path, Type: kind}, nil)
}

// SetWatches sets the watches of an earlier connection again; those that missed a change fire.
func (c *Conn) SetWatches(w wire.SetWatches2Request) error {
	if len(w.Persistent)+len(w.Recursive) > 0 {
		return c.Call(wire.OpSetWatches2, w, nil)
	}
	return c.Call(wire.OpSetWatches, wire.SetWatchesRequest{RelativeZxid: w.RelativeZxid, Data: w.Data, Exist: w.Exist, Child: w.Child}, nil)
}

// AddAuth gives the connection another identity.
func (c *Conn) AddAuth(scheme string, credential []byte) error {
	return c.Call(wire.OpAuth, wire.AuthRequest{Scheme: scheme, Auth: credential}, nil)
}

// WhoAmI returns the connection's identities.
func (c *Conn) WhoAmI() ([]wire.Identity, error) {
	var r wire.WhoAmIReply
	err := c.Call(wire.OpWhoAmI, nil, &r)
	return r.Identities, err
}

// Reconfig changes the membership and returns the new /zookeeper/config.
func (c *Conn) Reconfig(request wire.ReconfigRequest) ([]byte, wire.Stat, error) {
	var r wire.DataReply
	err := c.Call(wire.OpReconfig, request, &r)
	return r.Data, r.Stat, err
}

// Join returns the path of a child.
func Join(parent, name string) string { return strings.TrimSuffix(parent, "/") + "/" + name }
