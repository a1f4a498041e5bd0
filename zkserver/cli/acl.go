package cli

import (
	"fmt"
	"strings"

	"understudy/zkserver/wire"
)

// permLetters are in the order that zkCli prints.
var permLetters = []struct {
	letter string
	perm   wire.Perm
}{{"c", wire.PermCreate}, {"d", wire.PermDelete}, {"r", wire.PermRead}, {"w", wire.PermWrite}, {"a", wire.PermAdmin}}

// parseACL reads scheme:id:perms[,...]; an id may hold colons.
func parseACL(text string) ([]wire.ACL, error) {
	var acl []wire.ACL
	for entry := range strings.SplitSeq(text, ",") {
		first, last := strings.Index(entry, ":"), strings.LastIndex(entry, ":")
		if first == last {
			return nil, fmt.Errorf("%q is not scheme:id:permissions, such as world:anyone:r", entry)
		}
		a := wire.ACL{Scheme: entry[:first], ID: entry[first+1 : last]}
		letters := entry[last+1:]
		for _, p := range permLetters {
			if strings.Contains(letters, p.letter) {
				a.Perms |= p.perm
				letters = strings.ReplaceAll(letters, p.letter, "")
			}
		}
		if letters != "" {
			return nil, fmt.Errorf("the permissions after the last colon of the %s entry must be letters from cdrwa", a.Scheme)
		}
		acl = append(acl, a)
	}
	return acl, nil
}

func (s *shell) getACL(a arguments) error {
	acl, stat, err := a.conn.GetACL(a.path)
	if err != nil {
		return err
	}
	for _, entry := range acl {
		letters := ""
		for _, p := range permLetters {
			if entry.Perms&p.perm != 0 {
				letters += p.letter
			}
		}
		s.printf("'%s,'%s\n: %s\n", entry.Scheme, entry.ID, letters)
	}
	s.statIfAsked(a, stat)
	return nil
}

func (s *shell) setACL(a arguments) error {
	acl, err := parseACL(a.words[1])
	if err != nil {
		return err
	}
	version, err := a.version()
	if err != nil {
		return err
	}
	paths := []string{a.path}
	if a.has("R") {
		// Listed first, since the new ACL may forbid listing.
		if paths, err = s.subtree(a.conn, a.path, false); err != nil {
			return err
		}
	}
	for _, path := range paths {
		stat, err := a.conn.SetACL(path, acl, version)
		if err != nil {
			return explain(err, s.session.relative(path))
		}
		if path == a.path {
			s.statIfAsked(a, stat)
		}
	}
	return nil
}
