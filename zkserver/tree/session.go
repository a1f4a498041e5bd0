package tree

import (
	"crypto/sha256"
	"crypto/subtle"
	"iter"
	"maps"

	"understudy/zkserver/wire"
)

// Verifier is the hash of a session's password. Logs and snapshots hold only this.
type Verifier [16]byte

// NewVerifier hashes a password.
func NewVerifier(password []byte) Verifier {
	sum := sha256.Sum256(password)
	return Verifier(sum[:len(Verifier{})])
}

// Session is the replicated part of a client's session.
type Session struct {
	TimeoutMillis int32
	// Attachment is the zxid of the createSession that last bound the session
	// to a connection. Resuming logs one too, so every member learns of a move
	// at the same point in history.
	Attachment int64
	verifier   Verifier
}

// Accepts reports whether password is the session's.
func (s Session) Accepts(password []byte) bool {
	offered := NewVerifier(password)
	return subtle.ConstantTimeCompare(offered[:], s.verifier[:]) == 1
}

// Session returns a live session.
func (t *Tree) Session(id int64) (Session, bool) {
	s, ok := t.sessions[id]
	return s, ok
}

// Sessions yields every live session, in no set order.
func (t *Tree) Sessions() iter.Seq2[int64, Session] { return maps.All(t.sessions) }

// SessionCount returns the number of live sessions.
func (t *Tree) SessionCount() int { return len(t.sessions) }

// javaVerifier accepts the password that a Java server gave to session id:
// the first bytes of java.util.Random, seeded from the id.
func javaVerifier(id int64) Verifier {
	const multiplier, increment, mask = 0x5DEECE66D, 11, 1<<48 - 1
	seed := (uint64(id) ^ 0xB3415C00 ^ multiplier) & mask
	password := make([]byte, 0, wire.PasswordSize)
	for len(password) < wire.PasswordSize {
		seed = (seed*multiplier + increment) & mask
		password = append(password, byte(seed>>16), byte(seed>>24), byte(seed>>32), byte(seed>>40))
	}
	return NewVerifier(password)
}

// verifierTag marks a createSession that carries a Verifier. It sits where
// Java expects a digest version, and Java ignores versions that it does not know.
const verifierTag = 0x55530001

func appendCreateSession(b []byte, timeoutMillis int32, v Verifier) []byte {
	b = wire.AppendInt32(b, timeoutMillis)
	b = wire.AppendInt32(b, verifierTag)
	return append(b, v[:]...)
}

func (t *Tree) applyCreateSession(h Header, d *wire.Decoder) {
	s := Session{TimeoutMillis: d.Int32(), Attachment: h.Zxid}
	if d.Len() >= 4 && d.Int32() == verifierTag {
		copy(s.verifier[:], d.Bytes(len(s.verifier)))
		t.fuzzy = false
	} else {
		s.verifier = javaVerifier(h.Session)
	}
	t.sessions[h.Session] = s
}

// applyCloseSession deletes the session's nodes. We log no list of them, which
// could outgrow a record; Java's list matters only over a fuzzy snapshot.
func (t *Tree) applyCloseSession(h Header, d *wire.Decoder) {
	// Java may also follow an empty body with a digest, which reads as no valid list.
	if listed := wire.NewDecoder(d.Rest()); t.fuzzy {
		for _, path := range listed.Strings() {
			if listed.Err() == nil && wire.ValidPath(path) {
				t.delete(h, path)
			}
		}
	}
	for _, path := range t.Ephemerals(h.Session) {
		t.delete(h, path)
	}
	delete(t.sessions, h.Session)
}
