package kerberos

import (
	"bytes"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// MaxToken bounds a context token. Active Directory's largest are 64 KiB.
const MaxToken = 128 << 10

// Mechanism is the DER encoding of the Kerberos 5 mechanism's OID, 1.2.840.113554.1.2.2.
const Mechanism = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"

// The kinds of context token (RFC 4121, 4.1).
const (
	requestToken = 1
	replyToken   = 2
	errorToken   = 3
)

// The authenticator's checksum carries channel bindings, which we do not use, and the context's flags.
const (
	gssChecksum     = 0x8003
	gssChecksumSize = 24
	gssFlagsAt      = 20

	flagMutual = 2
	// Detection of replay and of reordering, confidentiality and integrity.
	flagsProtected = 4 | 8 | 16 | 32
)

const tokenTag = asn1.Tag(0x60)

func frame(kind byte, message []byte) []byte {
	var b cryptobyte.Builder
	b.AddASN1(tokenTag, func(b *cryptobyte.Builder) {
		b.AddBytes(append([]byte(Mechanism), kind, 0))
		b.AddBytes(message)
	})
	return b.BytesOrPanic()
}

func unframe(token []byte) (kind byte, message []byte, err error) {
	if len(token) > MaxToken {
		return 0, nil, fail(ErrToken, "a Kerberos token of %d bytes is over the limit of %d", len(token), MaxToken)
	}
	outer, inner := cryptobyte.String(token), cryptobyte.String(nil)
	if outer.ReadASN1(&inner, tokenTag) {
		if rest, ok := bytes.CutPrefix(inner, []byte(Mechanism)); ok && len(rest) > 2 && rest[1] == 0 {
			return rest[0], rest[2:], nil
		}
	}
	return 0, nil, fail(ErrToken, "the peer's token is not a Kerberos one")
}
