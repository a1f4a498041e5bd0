package hdfsconf

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	keyGroupMapping = "hadoop.security.group.mapping"
	keyStaticGroups = "hadoop.user.group.static.mapping.overrides"
	keyGroupsCache  = "hadoop.security.groups.cache.secs"
)

// AccessList is Hadoop's "user,user group,group", or "*" for everyone.
type AccessList struct {
	Everyone      bool
	Users, Groups []string
	mapping       *groupMapping // nil without Groups
}

func (r *Reader) accessList(key string) AccessList {
	// The value is not trimmed: a leading space means "no users".
	users, groups, _ := strings.Cut(r.Value(key).Text, " ")
	if trim(users) == "*" || trim(groups) == "*" {
		return AccessList{Everyone: true}
	}
	list := AccessList{Users: splitTrimmed(users, ",\n"), Groups: splitTrimmed(groups, ",\n")}
	if len(list.Groups) > 0 {
		list.mapping = r.groupMapping()
	}
	return list
}

// AccessList reads a list that this program enforces, and so refuses groups
// that the operating system does not decide.
func (r *Reader) AccessList(key string) AccessList {
	list := r.accessList(key)
	switch strings.TrimPrefix(r.String(keyGroupMapping), "org.apache.hadoop.security.") {
	case "", "JniBasedUnixGroupsMappingWithFallback", "JniBasedUnixGroupsMapping", "ShellBasedUnixGroupsMapping":
	default:
		if len(list.Groups) > 0 {
			r.Failf(keyGroupMapping, "Understudy takes groups from the operating system only; name users instead of groups in %s", key)
		}
	}
	return list
}

// Allows reports whether the list is known to hold a user.
func (l AccessList) Allows(ctx context.Context, user string) bool {
	holds, _ := l.holds(ctx, user)
	return holds
}

func (l AccessList) holds(ctx context.Context, user string) (bool, error) {
	if listed := l.Everyone || slices.Contains(l.Users, user); listed || l.mapping == nil {
		return listed, nil
	}
	groups, err := l.mapping.groupsOf(ctx, user)
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(l.Groups, group) }), err
}

// groupMapping finds users' groups with id(1), which unlike a static binary sees LDAP and SSSD.
type groupMapping struct {
	static map[string][]string
	keep   time.Duration

	mu    sync.Mutex
	known map[string]membership // only users whom the system knows, which bounds it
}

type membership struct {
	groups []string
	at     time.Time
}

const groupLookupTimeout = 10 * time.Second

func (r *Reader) groupMapping() *groupMapping {
	m := &groupMapping{static: map[string][]string{}, keep: time.Duration(r.Int(keyGroupsCache)) * time.Second, known: map[string]membership{}}
	for _, mapping := range splitTrimmed(r.String(keyStaticGroups), ";") {
		user, groups, _ := strings.Cut(mapping, "=")
		m.static[trim(user)] = splitTrimmed(groups, ",")
	}
	return m
}

// groupsOf gives none for a user whom the system does not know.
func (m *groupMapping) groupsOf(ctx context.Context, user string) ([]string, error) {
	// id would take a number for a uid.
	if groups, static := m.static[user]; static || strings.Trim(user, "+0123456789") == "" {
		return groups, nil
	}
	m.mu.Lock()
	known, found := m.known[user]
	m.mu.Unlock()
	if found && time.Since(known.at) < m.keep {
		return known.groups, nil
	}
	ctx, cancel := context.WithTimeout(ctx, groupLookupTimeout)
	defer cancel()
	// With -z, a name such as "domain users" stays whole. BusyBox and BSD lack it.
	groups, err := runID(ctx, "-Gnz", user, "\x00")
	if err == nil && len(groups) == 0 {
		groups, err = runID(ctx, "-Gn", user, " \n")
	}
	if len(groups) > 0 {
		m.mu.Lock()
		m.known[user] = membership{groups, time.Now()}
		m.mu.Unlock()
	}
	return groups, err
}

func runID(ctx context.Context, flags, user, separators string) ([]string, error) {
	out, err := exec.CommandContext(ctx, "id", flags, "--", user).Output()
	// It exits with 1 for an unknown user, and for a group that has no name.
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !exit.Exited()) {
		return nil, fmt.Errorf("cannot find the groups of %.100q with id(1): %w", user, err)
	}
	return splitTrimmed(string(out), separators), nil
}
