package znodes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-zookeeper/zk"
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
	"understudy/zkfc/core"
)

// ErrNotFormatted is matched when the nameservice's znode does not exist.
var ErrNotFormatted = errors.New("does not exist: run `zkfc -formatZK` once")

// unreadable stands for the NameNode of a lock or breadcrumb that is not an ActiveNodeInfo.
const unreadable = "unknown"

// Reading is a core.View with what only the caller can judge.
type Reading struct {
	core.View
	// These are nil if there is no such znode, or it cannot be decoded.
	LockInfo, BreadcrumbInfo *hadooppb.ActiveNodeInfo
	// Holds may include expired ones.
	Holds []core.Hold
}

type znode struct {
	data []byte
	stat *zk.Stat // nil if absent
}

// Read reads the election's znodes and leaves watches on them.
func (s *Session) Read() (Reading, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	// The reads are not atomic, so they are repeated until the list of children agrees with them.
	for range 100 {
		if err := s.catchUp(); err != nil {
			return Reading{}, err
		}
		reading, settled, err := s.readOnce()
		if settled && s.synced == s.conn.SessionID() || err != nil {
			return reading, err
		}
	}
	return Reading{}, fmt.Errorf("%s keeps changing while it is read", s.config.Znode)
}

func (s *Session) readOnce() (r Reading, settled bool, err error) {
	nodeNames := [...]string{core.LockNode, core.BreadcrumbNode, core.NoteNode, core.MaintenanceNode}
	var (
		nodes [len(nodeNames)]znode
		errs  [len(nodeNames)]error
		wg    sync.WaitGroup
	)
	for i, name := range nodeNames {
		wg.Go(func() { nodes[i], errs[i] = s.get(s.path(name)) })
	}
	// Asking after the likely marker beside the rest saves a round trip.
	likely, likelyStat := "", (*zk.Stat)(nil)
	if marker := s.marker.Swap(nil); marker != nil {
		likely = *marker
		wg.Go(func() {
			if exists, stat, err := s.conn.Exists(s.path(likely)); exists && err == nil {
				likelyStat = stat
			}
		})
	}
	children, err := s.children()
	wg.Wait()
	if err := cmp.Or(append(errs[:], err)...); err != nil {
		return r, false, err
	}
	for i, name := range nodeNames {
		if slices.Contains(children, name) != (nodes[i].stat != nil) {
			return r, false, nil
		}
	}

	r.SessionTimeout = s.Timeout()
	if lock := nodes[0]; lock.stat != nil {
		r.Lock = core.Lock{Czxid: lock.stat.Czxid, Ours: lock.stat.EphemeralOwner == s.conn.SessionID()}
		r.Lock.NameNode, r.LockInfo = decodeInfo(lock.data)
	}
	if crumb := nodes[1]; crumb.stat != nil {
		r.Breadcrumb = core.Breadcrumb{Mzxid: crumb.stat.Mzxid, Version: crumb.stat.Version}
		r.Breadcrumb.NameNode, r.BreadcrumbInfo = decodeInfo(crumb.data)
	}
	if note := nodes[2]; note.stat != nil {
		r.NoteMzxid = note.stat.Mzxid
		if json.Unmarshal(note.data, &r.Note) != nil {
			r.Note = core.Note{} // it proves nothing, and the next one replaces it
		}
	}
	r.Holds = decodeHolds(nodes[3].data)
	for _, child := range children {
		if !strings.HasPrefix(child, core.MarkerPrefix) {
			continue
		}
		stat := likelyStat
		if child != likely || stat == nil {
			var exists bool
			if exists, stat, err = s.conn.Exists(s.path(child)); err != nil || !exists {
				return r, false, s.explain(s.path(child), err)
			}
		}
		switch {
		case stat.Czxid == r.Lock.Czxid:
			r.Lock.Marker, r.Lock.Served = child, stat.Version > 0
		case stat.Czxid > r.Lock.Czxid && r.Lock.Held():
			return r, false, nil
		default:
			r.StrayMarker = child
		}
	}
	return r, true, nil
}

func decodeInfo(data []byte) (nameNode string, info *hadooppb.ActiveNodeInfo) {
	info = new(hadooppb.ActiveNodeInfo)
	if proto.Unmarshal(data, info) != nil {
		return unreadable, nil
	}
	return info.GetNamenodeId(), info
}

// watched reports whether the last watch on path has yet to fire.
func (s *Session) watched(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.watches[path]:
		delete(s.watches, path)
	default:
	}
	return s.watches[path] != nil
}

func (s *Session) keepWatch(path string, watch <-chan zk.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches[path] = watch
}

// withWatch runs read with a watch unless one is set. The library calls back
// before it signals a watch's channel, but signals before it passes on a later
// reply; so a watch that still looks set after the read really is.
func (s *Session) withWatch(path string, read func() error, readAndWatch func() (<-chan zk.Event, error)) error {
	if s.watched(path) {
		if err := read(); s.watched(path) {
			return err
		}
	}
	watch, err := readAndWatch()
	s.keepWatch(path, watch)
	return err
}

func (s *Session) get(path string) (node znode, err error) {
	err = s.withWatch(path,
		func() (err error) { node.data, node.stat, err = s.conn.Get(path); return },
		func() (watch <-chan zk.Event, err error) {
			node.data, node.stat, watch, err = s.conn.GetW(path)
			return
		})
	if errors.Is(err, zk.ErrNoNode) {
		return znode{}, nil
	}
	return node, s.explain(path, err)
}

func (s *Session) children() (children []string, err error) {
	path := s.config.Znode
	err = s.withWatch(path,
		func() (err error) { children, _, err = s.conn.Children(path); return },
		func() (watch <-chan zk.Event, err error) { children, _, watch, err = s.conn.ChildrenW(path); return })
	if errors.Is(err, zk.ErrNoNode) {
		err = ErrNotFormatted
	}
	return children, s.explain(path, err)
}
