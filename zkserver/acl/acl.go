// Package acl holds ZooKeeper's access control: which lists are valid, and
// what they let a connection's identities do.
package acl

import (
	"net/netip"
	"slices"
	"strings"

	"understudy/zkserver/wire"
)

// List is an immutable access control list.
type List struct {
	encoded  string
	entries  []wire.ACL
	networks []network
	anyone   wire.Perm
}

type network struct {
	prefix netip.Prefix
	perms  wire.Perm
}

// Open lets anyone do anything.
var Open = New(wire.OpenACL())

// New builds a List. An entry of an unknown scheme is kept, and matches only
// an identity with the same scheme and id.
func New(entries []wire.ACL) *List {
	l := &List{encoded: string(wire.AppendACLs(nil, entries)), entries: entries}
	if len(entries) == 0 {
		l.anyone = wire.PermAll // only old data holds one, and stock reads it so
	}
	for _, e := range entries {
		switch {
		case e.Scheme == World && e.ID == "anyone":
			l.anyone |= e.Perms
		case e.Scheme == IP:
			if prefix, ok := parseNetwork(e.ID); ok {
				l.networks = append(l.networks, network{prefix, e.Perms})
			}
		}
	}
	return l
}

// Encoded returns the list as a jute vector.
func (l *List) Encoded() string { return l.encoded }

// Entries returns the list's entries, which the caller must not change.
func (l *List) Entries() []wire.ACL { return l.entries }

// Allows reports whether ids hold any of the permissions in want.
func (l *List) Allows(ids Identities, want wire.Perm) bool {
	return l.anyone&want != 0 || l.allowsIdentity(ids, want)
}

func (l *List) allowsIdentity(ids Identities, want wire.Perm) bool {
	for scheme, id := range ids.All() {
		switch string(scheme) {
		case Super:
			return true
		case IP:
			if l.allowsAddress(id, want) {
				return true
			}
		default:
			// In stock, the SASL user called super stands for every SASL user.
			everyone := string(scheme) == SASL && string(id) == Super
			for _, e := range l.entries {
				if e.Perms&want != 0 && e.Scheme == string(scheme) && (everyone || e.ID == string(id)) {
					return true
				}
			}
		}
	}
	return false
}

func (l *List) allowsAddress(id []byte, want wire.Perm) bool {
	if len(l.networks) == 0 {
		return false
	}
	addr, err := netip.ParseAddr(string(id))
	return err == nil && slices.ContainsFunc(l.networks, func(n network) bool {
		return n.perms&want != 0 && n.prefix.Contains(addr)
	})
}

// Redacted returns the entries without password hashes, for a reader who lacks ADMIN.
func (l *List) Redacted() []wire.ACL {
	entries := slices.Clone(l.entries)
	for i, e := range entries {
		if user, _, found := strings.Cut(e.ID, ":"); found && e.Scheme == Digest {
			entries[i].ID = user + ":x"
		}
	}
	return entries
}

// Resolve turns the list that a client sent into the one to store: duplicates
// collapse, and the auth scheme becomes the caller's authenticated identities.
// It returns nil if the list is invalid, or would take more than maxBytes.
func (s Schemes) Resolve(requested []wire.ACL, ids Identities, maxBytes int) *List {
	var entries []wire.ACL
	seen := make(map[wire.ACL]bool)
	add := func(e wire.ACL) {
		entries = append(entries, e)
		maxBytes -= 12 + len(e.Scheme) + len(e.ID)
	}
	for _, e := range requested {
		if seen[e] {
			continue
		}
		seen[e] = true
		before := len(entries)
		if e.Scheme == Auth {
			for scheme, id := range ids.All() {
				if name := string(scheme); name != IP && name != Super {
					add(wire.ACL{Perms: e.Perms, Scheme: name, ID: string(id)})
				}
			}
		} else if (e.Scheme == World || s.Has(e.Scheme)) && valid(e) {
			add(e)
		}
		if len(entries) == before || maxBytes < 0 {
			return nil
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return New(entries)
}

func valid(e wire.ACL) bool {
	switch e.Scheme {
	case World:
		return e.ID == "anyone"
	case Digest:
		return strings.Count(strings.TrimRight(e.ID, ":"), ":") == 1
	case IP:
		_, ok := parseNetwork(e.ID)
		return ok
	case SASL: // any name, but one with an @ must be a Kerberos principal
		name, realm, qualified := strings.Cut(e.ID, "@")
		return !qualified || strings.Count(name, "/") < 2 && !strings.ContainsAny(realm, "/@")
	case X509:
		return len(e.ID) <= maxSubjectBytes && distinguishedName().MatchString(e.ID)
	}
	return false
}

func parseNetwork(id string) (netip.Prefix, bool) {
	if strings.Contains(id, "/") {
		prefix, err := netip.ParsePrefix(id)
		return prefix, err == nil
	}
	addr, err := netip.ParseAddr(id)
	return netip.PrefixFrom(addr, addr.BitLen()), err == nil && addr.Zone() == ""
}
