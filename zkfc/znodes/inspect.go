package znodes

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"understudy/hdfsconf"
)

// Voters returns the ensemble's own count of its voting members, or 0 if it
// gives none, as a standalone server does. A connect string may name fewer.
// If they are weighted, in groups, a majority of them need not be a quorum.
func (s *Session) Voters() (voters int, weighted bool) {
	config, _, _ := s.conn.Get("/zookeeper/config")
	return parseVoters(string(config))
}

func parseVoters(config string) (voters int, weighted bool) {
	for line := range strings.Lines(config) {
		if strings.HasPrefix(line, "server.") && !strings.Contains(line, ":observer") {
			voters++
		}
		weighted = weighted || strings.HasPrefix(line, "group.") || strings.HasPrefix(line, "weight.")
	}
	return voters, weighted
}

// Guard is a znode's ACL.
type Guard struct {
	Path string `json:"path"`
	// ACL is as DescribeACL gives it.
	ACL []string `json:"acl"`
}

// DescribeACL writes the entries as SCHEME:ID:PERMISSIONS, sorted. It hides a
// digest's hash, from which the password could be guessed.
func DescribeACL(acl []hdfsconf.ZKACL) (entries []string) {
	for _, entry := range acl {
		if user, _, _ := strings.Cut(entry.ID, ":"); entry.Scheme == "digest" {
			entry.ID = user + ":x"
		}
		text := entry.Scheme + ":" + entry.ID + ":"
		for bit, letter := range "rwcda" {
			if entry.Perms&(1<<bit) != 0 {
				text += string(letter)
			}
		}
		entries = append(entries, text)
	}
	slices.Sort(entries)
	return slices.Compact(entries)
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
	slices.Sort(children)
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
		entries := make([]hdfsconf.ZKACL, len(acl))
		for i, entry := range acl {
			entries[i] = hdfsconf.ZKACL(entry)
		}
		guards = append(guards, Guard{path, DescribeACL(entries)})
	}
	return guards, nil
}
