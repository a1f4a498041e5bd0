package server

import (
	"understudy/zkserver/tree"
	"understudy/zkserver/watch"
	"understudy/zkserver/wire"
)

// fire tells the watchers of a change. It needs Server.mu exclusively.
func (s *Server) fire(zxid int64, event tree.Event) {
	s.watches.Fire(event.Type, event.Path, func(c *conn) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if s.cfg.SkipACL || event.ACL.Allows(c.identities, wire.PermRead) {
			c.sendEvent(zxid, event.Type, event.Path)
			s.markDirty(c)
		}
	})
}

// The methods below need c.mu, and Server.mu at least shared.

func (c *conn) watch(path string, kind watch.Kind) {
	s := c.server
	if !c.closed { // or release may have dropped its watches already
		s.watchMu.Lock()
		defer s.watchMu.Unlock()
		if s.watches.Add(&c.watcher, path, kind); s.watches.Bytes() > s.limits.watchBytes {
			s.overBudget.raise()
		}
	}
}

func (c *conn) addWatch(d *wire.Decoder) wire.Code {
	var request wire.AddWatchRequest
	switch request.Decode(d); {
	case d.Err() == nil && request.Mode == wire.WatchPersistent:
		c.watch(request.Path, watch.Persistent)
	case d.Err() == nil && request.Mode == wire.WatchRecursive:
		c.watch(request.Path, watch.Recursive)
	default:
		return wire.MarshallingError
	}
	c.out = wire.AppendInt32(c.out, 0)
	return wire.OK
}

var watcherKinds = map[wire.WatcherType]watch.Kind{
	wire.WatcherChildren: watch.Children, wire.WatcherData: watch.Data, wire.WatcherAny: watch.Any,
	wire.WatcherPersistent: watch.Persistent, wire.WatcherRecursive: watch.Recursive,
}

// findWatches serves checkWatches and removeWatches.
func (c *conn) findWatches(op wire.Op, d *wire.Decoder) wire.Code {
	var request wire.WatchesRequest
	request.Decode(d)
	kinds, known := watcherKinds[request.Type]
	if !known {
		return wire.MarshallingError
	}
	s := c.server
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	if !s.watches.Has(&c.watcher, request.Path, kinds) {
		return wire.NoWatcher
	}
	if op == wire.OpRemoveWatches {
		s.watches.Remove(&c.watcher, request.Path, kinds)
	}
	return wire.OK
}

// setWatches restores the watches of the session's last connection, and fires
// those that missed a change in between.
func (c *conn) setWatches(k *call) wire.Code {
	d := wire.NewDecoder(k.body)
	seen, data, exist, child := d.Int64(), d.Strings(), d.Strings(), d.Strings()
	var persistent, recursive []string
	if k.op == wire.OpSetWatches2 {
		persistent, recursive = d.Strings(), d.Strings()
	}
	if d.Err() != nil {
		return wire.MarshallingError
	}
	restore := func(paths []string, kind watch.Kind, missed func(*tree.Node) wire.EventType) {
		for _, path := range paths {
			n := c.server.tree.Get([]byte(path))
			if event := missed(n); event == 0 {
				c.watch(path, kind)
			} else if n == nil || c.allowed(k, n, wire.PermRead) {
				c.sendEvent(-1, event, path)
			}
		}
	}
	restore(data, watch.Data, func(n *tree.Node) wire.EventType {
		if n == nil {
			return wire.NodeDeleted
		}
		return eventIf(n.Stat().Mzxid > seen, wire.NodeDataChanged)
	})
	restore(exist, watch.Data, func(n *tree.Node) wire.EventType { return eventIf(n != nil, wire.NodeCreated) })
	restore(child, watch.Children, func(n *tree.Node) wire.EventType {
		if n == nil {
			return wire.NodeDeleted
		}
		return eventIf(n.Stat().Pzxid > seen, wire.NodeChildrenChanged)
	})
	for _, path := range persistent {
		c.watch(path, watch.Persistent)
	}
	for _, path := range recursive {
		c.watch(path, watch.Recursive)
	}
	return wire.OK
}

func eventIf(happened bool, event wire.EventType) wire.EventType {
	if happened {
		return event
	}
	return 0
}
