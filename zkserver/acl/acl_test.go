package acl

import (
	"crypto"
	"slices"
	"strings"
	"testing"

	"understudy/zkserver/wire"
)

func entry(perms wire.Perm, scheme, id string) wire.ACL {
	return wire.ACL{Perms: perms, Scheme: scheme, ID: id}
}

func TestDigestID(t *testing.T) {
	// printf super:test | openssl sha1 -binary | base64
	if got, want := DigestID(crypto.SHA1, []byte("super:test")), "super:D/InIHSb7yEEbrWz8b9l71RjZJU="; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAllows(t *testing.T) {
	list := New([]wire.ACL{
		entry(wire.PermRead, World, "anyone"), entry(wire.PermWrite, IP, "10.1.2.3/16"), entry(wire.PermCreate, IP, "fd00::1"),
		entry(wire.PermAdmin, Digest, "ann:hash"), entry(wire.PermDelete, "sasl", "hdfs"),
	})
	for _, c := range []struct {
		scheme, id string
		want       wire.Perm
	}{
		{IP, "10.2.0.1", wire.PermRead},
		{IP, "10.1.200.1", wire.PermRead | wire.PermWrite},
		{IP, "fd00::1", wire.PermRead | wire.PermCreate},
		{Digest, "ann:hash", wire.PermRead | wire.PermAdmin},
		{Digest, "ann:other", wire.PermRead},
		{Digest, "hdfs", wire.PermRead},
		{Super, "", wire.PermAll},
	} {
		var got wire.Perm
		for perm := wire.PermRead; perm <= wire.PermAdmin; perm <<= 1 {
			if list.Allows(Identities{}.With(c.scheme, c.id), perm) {
				got |= perm
			}
		}
		if got != c.want {
			t.Errorf("%s:%s has %05b, want %05b", c.scheme, c.id, got, c.want)
		}
	}
	if got := list.Redacted()[3].ID; got != "ann:x" || list.Entries()[3].ID != "ann:hash" {
		t.Errorf("redacted to %q, leaving %q", got, list.Entries()[3].ID)
	}
}

func TestResolve(t *testing.T) {
	anonymous := Identities{}.With(IP, "127.0.0.1")
	ann := anonymous.With(Super, "").With(Digest, "ann:hash").With(Digest, "ann:hash")
	open := wire.OpenACL()[0]
	got := new(Schemes).Resolve([]wire.ACL{open, entry(wire.PermRead, Auth, ""), open}, ann, 1000)
	if want := []wire.ACL{open, entry(wire.PermRead, Digest, "ann:hash")}; !slices.Equal(got.Entries(), want) {
		t.Errorf("got %v, want %v", got.Entries(), want)
	}
	for _, bad := range []wire.ACL{
		entry(1, World, "all"), entry(1, Auth, ""), entry(1, Digest, "ann"), entry(1, Digest, "ann:"), entry(1, Digest, "a:b:c"),
		entry(1, IP, "host"), entry(1, IP, "10.0.0.0/33"), entry(1, "kerberos", "x"), entry(1, Super, ""),
		entry(1, Digest, "ann:"+strings.Repeat("x", 1000)),
	} {
		if new(Schemes).Resolve([]wire.ACL{open, bad}, anonymous, 1000) != nil {
			t.Errorf("%.40v was accepted", bad)
		}
	}
	if new(Schemes).Resolve(nil, ann, 1000) != nil {
		t.Error("an empty list was accepted")
	}
}
