package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Membership is the set of servers in an ensemble.
type Membership struct {
	Servers []Server // in order of ID
	// Version is the zxid of the reconfig that made it, or 0.
	Version int64
}

// ParseMembership reads the text of /zookeeper/config.
func ParseMembership(text string) (Membership, error) {
	values, err := parseProperties([]byte(text))
	if err != nil {
		return Membership{}, err
	}
	m, err := membership(values)
	if version, ok := values["version"]; ok && err == nil {
		if m.Version, err = strconv.ParseInt(version, 16, 64); err != nil {
			err = fmt.Errorf("version=%q is not a hexadecimal number", version)
		}
	}
	return m, err
}

// membership picks the server lines out of a properties file.
func membership(values map[string]string) (Membership, error) {
	var m Membership
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if strings.HasPrefix(key, "group") || strings.HasPrefix(key, "weight") {
			return m, fmt.Errorf("%s asks for hierarchical quorums, which zkserver does not support; remove the group and weight lines on every member to use a majority", key)
		}
		if !strings.HasPrefix(key, serverPrefix) {
			continue
		}
		s, err := ParseServer(key + "=" + values[key])
		if err != nil {
			return m, err
		}
		if _, twice := m.Find(s.ID); twice {
			return m, fmt.Errorf("server %d is listed twice", s.ID)
		}
		m.Servers = slices.Insert(m.Servers, m.index(s.ID), s)
	}
	return m, nil
}

func (m Membership) index(id int64) int {
	i, _ := slices.BinarySearchFunc(m.Servers, id, func(s Server, id int64) int { return cmp.Compare(s.ID, id) })
	return i
}

// Find returns the server with an ID.
func (m Membership) Find(id int64) (Server, bool) {
	if i := m.index(id); i < len(m.Servers) && m.Servers[i].ID == id {
		return m.Servers[i], true
	}
	return Server{}, false
}

// With returns a copy in which s is added, or replaces the server with its ID.
func (m Membership) With(s Server) Membership {
	m = m.Without(s.ID)
	m.Servers = slices.Insert(m.Servers, m.index(s.ID), s)
	return m
}

// Without returns a copy that lacks the server with an ID.
func (m Membership) Without(id int64) Membership {
	m.Servers = slices.DeleteFunc(slices.Clone(m.Servers), func(s Server) bool { return s.ID == id })
	return m
}

// Voters counts the servers that are not observers.
func (m Membership) Voters() int {
	n := 0
	for _, s := range m.Servers {
		if !s.Observer {
			n++
		}
	}
	return n
}

// Validate refuses a membership that could not work.
func (m Membership) Validate() error {
	if m.Voters() == 0 {
		return errors.New("no server is a participant, so there can be no quorum")
	}
	owners := map[string]int64{}
	for _, s := range m.Servers {
		for _, addr := range []string{s.QuorumAddr(), s.ElectionAddr()} {
			if owner, taken := owners[addr]; taken && !isWildcard(s.Host) {
				return fmt.Errorf("servers %d and %d both use %s; give each its own", owner, s.ID, addr)
			}
			owners[addr] = s.ID
		}
	}
	return nil
}

// String is the text of /zookeeper/config.
func (m Membership) String() string { return fmt.Sprintf("%sversion=%x", m.lines(), m.Version) }

func (m Membership) lines() string {
	var b strings.Builder
	for _, s := range m.Servers {
		b.WriteString(s.String() + "\n")
	}
	return b.String()
}
