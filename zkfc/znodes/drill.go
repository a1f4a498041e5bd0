package znodes

import (
	"errors"
	"path"

	"github.com/go-zookeeper/zk"
)

const (
	// DrillNode holds a nameservice's drill record.
	DrillNode = "UnderstudyDrill"
	// drillLockNode is ephemeral, and holds the name of a running drill's coordinator.
	drillLockNode = "UnderstudyDrillLock"
)

// DrillLock is one of the two locks that a coordinator holds.
type DrillLock bool

// The locks.
const (
	// NameserviceLock lies below the nameservice's znode.
	NameserviceLock DrillLock = false
	// ClusterLock lies beside it, so it is shared by the nameservices under one parent.
	ClusterLock DrillLock = true
)

func (s *Session) drillLockPath(lock DrillLock) string {
	if lock == ClusterLock {
		return path.Join(path.Dir(s.config.Znode), drillLockNode)
	}
	return s.path(drillLockNode)
}

// LockDrills takes a lock until the session ends, and reports whether it was free.
func (s *Session) LockDrills(lock DrillLock, holder string) (bool, error) {
	_, err := s.conn.Create(s.drillLockPath(lock), []byte(holder), zk.FlagEphemeral, s.acl)
	if errors.Is(err, zk.ErrNodeExists) {
		return false, nil
	}
	return err == nil, s.explain(s.drillLockPath(lock), err)
}

// DrillLockHolder returns what the holder of a lock gave as its name, or "" if it is free.
func (s *Session) DrillLockHolder(lock DrillLock) (string, error) {
	data, _, err := s.conn.Get(s.drillLockPath(lock))
	switch {
	case errors.Is(err, zk.ErrNoNode):
		return "", nil
	case errors.Is(err, zk.ErrNoAuth) || err == nil && len(data) == 0:
		return "a drill that we may not read about", nil
	}
	return string(data), s.explain(s.drillLockPath(lock), err)
}

// OtherDrillRecords returns the drill records of the other nameservices under our parent, as far as ACLs show them.
func (s *Session) OtherDrillRecords() (map[string][]byte, error) {
	parent, own := path.Split(s.config.Znode)
	names, _, err := s.conn.Children(path.Clean(parent))
	if err != nil && !errors.Is(err, zk.ErrNoAuth) {
		return nil, s.explain(parent, err)
	}
	records := map[string][]byte{}
	for _, name := range names {
		if name == own {
			continue
		}
		data, _, err := s.conn.Get(path.Join(parent, name, DrillNode))
		if err == nil {
			records[name] = data
		} else if !errors.Is(err, zk.ErrNoNode) && !errors.Is(err, zk.ErrNoAuth) {
			return nil, s.explain(parent, err)
		}
	}
	return records, nil
}
