package znodes

import (
	"errors"
	"strings"

	"github.com/go-zookeeper/zk"

	"understudy/hdfsconf"
)

// Voters returns the ensemble's own count of its voting members, or 0 if it
// gives none, as a standalone server does. A connect string may name fewer.
func (s *Session) Voters() (voters int) {
	config, _, _ := s.conn.Get("/zookeeper/config")
	for line := range strings.Lines(string(config)) {
		if strings.HasPrefix(line, "server.") && !strings.Contains(line, ":observer") {
			voters++
		}
	}
	return voters
}

// Guard is a znode's ACL.
type Guard struct {
	Path string           `json:"path"`
	ACL  []hdfsconf.ZKACL `json:"acl"`
}

// Guards returns the ACLs that protect the election: those of the nameservice's
// znode, of its parent and of its children, in that order.
func (s *Session) Guards() ([]Guard, error) {
	base := s.config.Znode
	children, _, err := s.conn.Children(base)
	if err != nil {
		return nil, s.explain(base, err)
	}
	paths := []string{base}
	if parent := base[:strings.LastIndexByte(base, '/')]; len(parent) > len(s.config.Chroot) {
		paths = append(paths, parent)
	}
	for _, child := range children {
		paths = append(paths, s.path(child))
	}
	var guards []Guard
	for _, path := range paths {
		acl, _, err := s.conn.GetACL(path)
		if errors.Is(err, zk.ErrNoNode) {
			continue
		} else if err != nil {
			return nil, s.explain(path, err)
		}
		guard := Guard{Path: path}
		for _, entry := range acl {
			guard.ACL = append(guard.ACL, hdfsconf.ZKACL(entry))
		}
		guards = append(guards, guard)
	}
	return guards, nil
}
