package hdfsconf

import (
	"context"
	"os/exec"
	"slices"
	"strings"
)

const keyStaticGroups = "hadoop.user.group.static.mapping.overrides"

// AccessList is Hadoop's "user,user group,group", or "*" for everyone.
type AccessList struct {
	Everyone      bool
	Users, Groups []string
	// staticGroups replaces the operating system's answer for some users.
	staticGroups map[string][]string
}

func (r *Reader) accessList(key string) AccessList {
	// The value is not trimmed: a leading space means "no users".
	users, groups, _ := strings.Cut(r.Value(key).Text, " ")
	if trim(users) == "*" || trim(groups) == "*" {
		return AccessList{Everyone: true}
	}
	list := AccessList{Users: splitTrimmed(users, ",\n"), Groups: splitTrimmed(groups, ",\n"), staticGroups: map[string][]string{}}
	for _, mapping := range splitTrimmed(r.String(keyStaticGroups), ";") {
		user, groups, _ := strings.Cut(mapping, "=")
		list.staticGroups[user] = splitTrimmed(groups, ",")
	}
	return list
}

// Allows reports whether the list admits a user. Groups come from id(1), which
// unlike a static binary sees LDAP and SSSD; a user unknown to it has none.
func (l AccessList) Allows(ctx context.Context, user string) bool {
	if l.Everyone || slices.Contains(l.Users, user) {
		return true
	}
	groups, static := l.staticGroups[user]
	// id would take a number for a uid.
	if !static && len(l.Groups) > 0 && strings.Trim(user, "+0123456789") != "" {
		out, _ := exec.CommandContext(ctx, "id", "-Gn", "--", user).Output()
		groups = strings.Fields(string(out))
	}
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(l.Groups, group) })
}
