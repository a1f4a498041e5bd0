package acl

import (
	"crypto"
	_ "crypto/sha1" // these register the algorithms of DigestID
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"encoding/base64"
	"iter"
	"slices"
	"strings"

	"understudy/zkserver/wire"
)

// The schemes that we evaluate or produce.
const (
	World  = "world"
	Auth   = "auth"
	Digest = "digest"
	IP     = "ip"
	SASL   = "sasl"
	X509   = "x509"
	Super  = "super"
)

// Schemes says which of the optional schemes a server has. The zero value is stock's default.
type Schemes struct{ NoDigest, SASL, X509 bool }

// Has reports whether a client can have an identity in scheme.
func (s Schemes) Has(scheme string) bool {
	return scheme == IP || scheme == Digest && !s.NoDigest || scheme == SASL && s.SASL || scheme == X509 && s.X509
}

// Identities is what one connection has authenticated as. It stays encoded
// (scheme, id, scheme, id, ...) because it travels to the leader with every
// write and is seldom looked at.
type Identities []byte

// With returns the set with one more identity. It leaves the receiver unchanged.
func (ids Identities) With(scheme, id string) Identities {
	if ids.has(scheme, id) {
		return ids
	}
	return wire.Identity{Scheme: scheme, ID: id}.Append(slices.Clip(ids))
}

// All yields each scheme and id.
func (ids Identities) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(scheme, id []byte) bool) {
		for d := wire.NewDecoder(ids); d.Len() > 0; {
			if !yield(d.Buffer(), d.Buffer()) {
				return
			}
		}
	}
}

func (ids Identities) has(scheme, id string) bool {
	for s, i := range ids.All() {
		if string(s) == scheme && string(i) == id {
			return true
		}
	}
	return false
}

// Users lists the identities as whoAmI shows them, without password hashes.
func (ids Identities) Users() []wire.Identity {
	var users []wire.Identity
	for scheme, id := range ids.All() {
		user := wire.Identity{Scheme: string(scheme), ID: string(id)}
		if user.Scheme == Digest {
			user.ID, _, _ = strings.Cut(user.ID, ":")
		}
		users = append(users, user)
	}
	return users
}

// DigestID returns the digest scheme's id for "user:password".
func DigestID(algorithm crypto.Hash, credentials []byte) string {
	user, _, _ := strings.Cut(string(credentials), ":")
	hash := algorithm.New()
	hash.Write(credentials)
	return user + ":" + base64.StdEncoding.EncodeToString(hash.Sum(nil))
}
