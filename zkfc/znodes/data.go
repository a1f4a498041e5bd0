package znodes

import (
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"

	"understudy/zkfc/core"
)

// These calls keep our own records. A node is a path below the nameservice's znode.

// Sync makes the reads that follow as fresh as a quorum's.
func (s *Session) Sync() error {
	_, err := s.conn.Sync("/")
	return err
}

// Get returns a node's data, or nil if it does not exist.
func (s *Session) Get(node string) ([]byte, error) {
	data, _, err := s.conn.Get(s.path(node))
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil
	}
	return append([]byte{}, data...), s.explain(s.path(node), err)
}

// List returns a node's children in no order, and none if it does not exist.
func (s *Session) List(node string) ([]string, error) {
	children, _, err := s.conn.Children(s.path(node))
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil
	}
	return children, s.explain(s.path(node), err)
}

// Add creates a child of folder, and folder too if need be. It may be repeated: an existing child is left alone.
func (s *Session) Add(folder, name string, data []byte) error {
	path := s.path(folder + "/" + name)
	_, err := s.conn.Create(path, data, 0, s.acl)
	if errors.Is(err, zk.ErrNoNode) {
		if err := s.ensure(s.path(folder)); err != nil {
			return err
		}
		_, err = s.conn.Create(path, data, 0, s.acl)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return s.explain(path, err)
}

// Remove deletes a node, if it exists.
func (s *Session) Remove(node string) error {
	if err := s.conn.Delete(s.path(node), core.AnyVersion); !errors.Is(err, zk.ErrNoNode) {
		return s.explain(s.path(node), err)
	}
	return nil
}

// Update replaces a node's data, which is nil if it does not exist, by what change
// makes of it. If another writer comes between, change is called again.
func (s *Session) Update(node string, change func(old []byte) ([]byte, error)) error {
	path := s.path(node)
	for range 20 {
		if err := s.Sync(); err != nil {
			return err
		}
		old, stat, err := s.conn.Get(path)
		exists := err == nil
		if !exists && !errors.Is(err, zk.ErrNoNode) {
			return s.explain(path, err)
		}
		data, err := change(old)
		if err != nil {
			return err
		}
		if exists {
			_, err = s.conn.Set(path, data, stat.Version)
		} else if _, err = s.conn.Create(path, data, 0, s.acl); errors.Is(err, zk.ErrNoNode) {
			return s.explain(s.config.Znode, ErrNotFormatted)
		}
		if !errors.Is(err, zk.ErrBadVersion) && !errors.Is(err, zk.ErrNodeExists) && !errors.Is(err, zk.ErrNoNode) {
			return s.explain(path, err)
		}
	}
	return fmt.Errorf("%s keeps changing while it is updated", path)
}
