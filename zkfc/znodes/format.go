package znodes

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-zookeeper/zk"

	"understudy/zkfc/core"
)

// Format leaves the nameservice's znode present and empty. It fails, having
// changed nothing, if the lock is held.
func (s *Session) Format() error {
	base := s.config.Znode
	// Taking the lock ourselves keeps any controller from winning it meanwhile.
	lock := s.path(core.LockNode)
	_, err := s.conn.Create(lock, nil, zk.FlagEphemeral, s.acl)
	switch {
	case errors.Is(err, zk.ErrNodeExists):
		return fmt.Errorf("a controller has just taken the lock in %s: stop every controller first", base)
	case errors.Is(err, zk.ErrNoNode):
		for end := 1; end <= len(base); end++ {
			if end == len(base) || base[end] == '/' {
				if err := s.ensure(base[:end]); err != nil {
					return err
				}
			}
		}
	case err != nil:
		return s.explain(lock, err)
	default:
		if err := s.empty(base, lock); err != nil {
			return err
		}
		if err := s.conn.Delete(lock, core.AnyVersion); err != nil {
			return s.explain(lock, err)
		}
	}

	// As in Hadoop, the configured ACL reaches every znode on the way, but not the chroot.
	for path := base; len(path) > len(s.config.Chroot); path = path[:strings.LastIndexByte(path, '/')] {
		if _, err := s.conn.SetACL(path, s.acl, core.AnyVersion); err != nil {
			return s.explain(path, err)
		}
	}
	return nil
}

func (s *Session) ensure(path string) error {
	exists, _, err := s.conn.Exists(path)
	if err == nil && !exists {
		_, err = s.conn.Create(path, nil, 0, s.acl)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return s.explain(path, err)
}

// empty deletes all below path except keep.
func (s *Session) empty(path, keep string) error {
	children, _, err := s.conn.Children(path)
	if err != nil {
		return s.explain(path, err)
	}
	for _, name := range children {
		child := path + "/" + name
		if child == keep {
			continue
		}
		err := s.empty(child, keep)
		if err == nil {
			err = s.explain(child, s.conn.Delete(child, core.AnyVersion))
		}
		if err != nil && !errors.Is(err, zk.ErrNoNode) {
			return err
		}
	}
	return nil
}
