package zk

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"understudy/zkserver/wire"
)

const beyondBMP = "\U0001f600"

// generator makes requests about one small subtree, so that they collide often.
type generator struct {
	*rand.Rand
	root  string
	known []string // paths that probably exist
	// plain leaves out the requests that restrict access.
	plain bool
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// learn follows the reference server's events, so that most requests can succeed.
func (g *generator) learn(event wire.WatcherEvent) {
	switch event.Type {
	case wire.NodeCreated:
		g.known = append(g.known, event.Path)
	case wire.NodeDeleted:
		g.known = slices.DeleteFunc(g.known, func(p string) bool { return p == event.Path })
	}
	slices.Sort(g.known)
}

func (g *generator) existing() string {
	if len(g.known) == 0 || g.oneIn(8) {
		return g.root
	}
	return pick(g, g.known...)
}

func (g *generator) child() string {
	parent := g.existing()
	for strings.Count(parent, "/") > 3 {
		parent = path.Dir(parent)
	}
	return parent + "/" + pick(g, "a", "b", "ab", "ü")
}

func (g *generator) odd() string {
	if g.oneIn(4) {
		return pick(g, "relative", "/missing/x", "/zookeeper/")
	}
	return g.existing() + pick(g, "/", "//x", "/.", "/..", "/x/../y", "/\x01", "/\u009f", "/\uf000", "/"+beyondBMP, "/...", "/a b")
}

func (g *generator) path() string {
	switch {
	case g.oneIn(40):
		return g.odd()
	case g.oneIn(5):
		return g.child()
	}
	return g.existing()
}

func (g *generator) paths() []string {
	var paths []string
	for range g.IntN(4) {
		paths = append(paths, pick(g, g.existing(), g.child()))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (g *generator) data() []byte {
	switch g.IntN(8) {
	case 0:
		return nil
	case 1:
		return []byte{}
	}
	return fmt.Appendf(nil, "%x", g.Uint64()>>g.IntN(64))
}

func (g *generator) version() int32 { return pick[int32](g, -1, -1, -1, -1, 0, 0, 1, 2, -2) }

func (g *generator) acl() []wire.ACL {
	if g.plain || !g.oneIn(4) {
		return wire.OpenACL()
	}
	var acl []wire.ACL
	for range pick(g, 0, 1, 1, 2, 2, 2, 3, 3, 3, 3) {
		id := pick(g,
			[2]string{"world", "anyone"}, [2]string{"world", "anyone"}, [2]string{"auth", ""},
			[2]string{"digest", digest("ann", "1")}, [2]string{"digest", digest("bob", "2")},
			[2]string{"ip", "127.0.0.1"}, [2]string{"ip", "127.0.0.0/8"}, [2]string{"ip", "192.0.2.0/24"})
		if g.oneIn(15) {
			id = pick(g, [2]string{"world", "all"}, [2]string{"digest", "ann"}, [2]string{"digest", "a:b:c"}, [2]string{"ip", "host"},
				[2]string{"ip", "127.0.0.1/33"}, [2]string{"magic", "x"}, [2]string{"super", ""})
		}
		acl = append(acl, wire.ACL{Perms: pick(g, wire.PermAll, wire.Perm(g.IntN(32))), Scheme: id[0], ID: id[1]})
	}
	return acl
}

func (g *generator) create() wire.MultiPart {
	p := g.child()
	if g.oneIn(8) {
		p = g.path()
	}
	switch g.IntN(10) {
	case 0:
		return wire.MultiPart{Op: wire.OpCreateContainer, Body: wire.CreateRequest{Path: p, Data: g.data(), ACL: g.acl(), Mode: wire.Container}}
	case 1:
		return wire.MultiPart{Op: wire.OpCreateTTL, Body: wire.CreateTTLRequest{Path: p, Data: g.data(), ACL: g.acl(),
			Mode: pick(g, wire.PersistentTTL, wire.PersistentSequentialTTL), TTLMillis: pick[int64](g, 1e9, 1e9, 1e9, 1<<40-1, 1<<40, 0)}}
	}
	mode := pick(g, wire.Persistent, wire.Persistent, wire.Persistent, wire.Persistent, wire.Ephemeral, wire.PersistentSequential, wire.EphemeralSequential)
	return wire.MultiPart{Op: pick(g, wire.OpCreate, wire.OpCreate2), Body: wire.CreateRequest{Path: p, Data: g.data(), ACL: g.acl(), Mode: mode}}
}

// change is a write that a multi may hold.
func (g *generator) change() wire.MultiPart {
	switch n := g.IntN(10); {
	case n < 4:
		return g.create()
	case n < 7:
		return wire.MultiPart{Op: wire.OpSetData, Body: wire.SetDataRequest{Path: g.path(), Data: g.data(), Version: g.version()}}
	}
	p := g.path()
	if p == g.root {
		p = pick(g, g.child(), g.child(), "/", "/zookeeper", "/zookeeper/quota")
	}
	return wire.MultiPart{Op: wire.OpDelete, Body: wire.PathVersionRequest{Path: p, Version: g.version()}}
}

func (g *generator) multi() wire.MultiPart {
	parts := wire.MultiRequest{}
	for range g.IntN(5) {
		part := g.change()
		if g.oneIn(4) {
			part = wire.MultiPart{Op: wire.OpCheck, Body: wire.PathVersionRequest{Path: g.path(), Version: g.version()}}
		}
		parts = append(parts, part)
		// Later parts see the earlier ones.
		if c, ok := part.Body.(wire.CreateRequest); ok && g.oneIn(2) {
			parts = append(parts, pick(g,
				wire.MultiPart{Op: wire.OpSetData, Body: wire.SetDataRequest{Path: c.Path, Data: g.data()}},
				wire.MultiPart{Op: wire.OpCreate, Body: wire.CreateRequest{Path: c.Path + "/m", ACL: g.acl()}},
				wire.MultiPart{Op: wire.OpDelete, Body: wire.PathVersionRequest{Path: c.Path}}))
		}
	}
	return wire.MultiPart{Op: wire.OpMulti, Body: parts}
}

func (g *generator) write() wire.MultiPart {
	switch n := g.IntN(10); {
	case n < 2:
		return g.multi()
	case g.oneIn(50): // not within a multi, where stock fails to decode it
		return wire.MultiPart{Op: wire.OpCreate, Body: wire.CreateRequest{Path: g.child(), ACL: g.acl(), Mode: pick(g, wire.PersistentTTL, 7, -1)}}
	case n < 3:
		p := g.path()
		if p == g.root {
			p = g.child()
		}
		return wire.MultiPart{Op: wire.OpSetACL, Body: wire.SetACLRequest{Path: p, ACL: g.acl(), Version: g.version()}}
	}
	return g.change()
}

func (g *generator) read() wire.MultiPart {
	switch g.IntN(20) {
	case 0, 1:
		return wire.MultiPart{Op: wire.OpGetACL, Body: wire.PathRequest{Path: g.path()}}
	case 2:
		return wire.MultiPart{Op: wire.OpGetAllChildrenNumber, Body: wire.PathRequest{Path: pick(g, g.existing(), g.child())}}
	case 3:
		return wire.MultiPart{Op: wire.OpGetEphemerals, Body: wire.PathRequest{Path: pick(g, "/", g.path())}}
	case 4:
		// Sync echoes even a bad path, and stock garbles what is beyond the BMP.
		echoed := strings.ReplaceAll(g.path(), beyondBMP, "x")
		return pick(g, wire.MultiPart{Op: wire.OpWhoAmI}, wire.MultiPart{Op: wire.OpSync, Body: wire.PathRequest{Path: echoed}})
	case 5:
		parts := wire.MultiRequest{}
		for range 1 + g.IntN(3) {
			parts = append(parts, wire.MultiPart{Op: pick(g, wire.OpGetData, wire.OpGetChildren), Body: wire.PathWatchRequest{Path: g.path()}})
		}
		return wire.MultiPart{Op: wire.OpMultiRead, Body: parts}
	case 6:
		return wire.MultiPart{Op: wire.OpAddWatch, Body: wire.AddWatchRequest{Path: pick(g, g.existing(), g.child()), Mode: pick(g, wire.WatchPersistent, wire.WatchRecursive)}}
	case 7, 8:
		return wire.MultiPart{Op: pick(g, wire.OpCheckWatches, wire.OpRemoveWatches), Body: wire.WatchesRequest{Path: g.existing(), Type: wire.WatcherType(1 + g.IntN(5))}}
	}
	return wire.MultiPart{Op: pick(g, wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2), Body: wire.PathWatchRequest{Path: g.path(), Watch: g.oneIn(2)}}
}

func (g *generator) request() wire.MultiPart {
	if g.oneIn(2) {
		return g.write()
	}
	return g.read()
}
