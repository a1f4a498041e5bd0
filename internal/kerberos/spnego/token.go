// Package spnego is HTTP Negotiate authentication (RFC 4559), as Hadoop and curl speak it.
package spnego

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"

	"understudy/internal/kerberos"
)

const (
	scheme = "Negotiate"
	// The DER of two OIDs: SPNEGO's, and the one by which Windows knows Kerberos.
	spnegoOID  = "\x06\x06\x2b\x06\x01\x05\x05\x02"
	windowsOID = "\x06\x09\x2a\x86\x48\x82\xf7\x12\x01\x02\x02"

	initialTag = asn1.Tag(0x60)
	// acceptCompleted is the DER of that state.
	acceptCompleted = "\x0a\x01\x00"
)

var errMalformed = fmt.Errorf("%w: the Negotiate header holds no Kerberos token (NTLM is not supported); run kinit", kerberos.ErrToken)

func field(n uint8) asn1.Tag { return asn1.Tag(n).ContextSpecific().Constructed() }

func der(tag asn1.Tag, content ...[]byte) []byte {
	var b cryptobyte.Builder
	b.AddASN1(tag, func(b *cryptobyte.Builder) { b.AddBytes(bytes.Join(content, nil)) })
	return b.BytesOrPanic()
}

// inside returns the content of the first element of data, and of the first of that, and so on.
func inside(data cryptobyte.String, tags ...asn1.Tag) cryptobyte.String {
	for _, tag := range tags {
		var content cryptobyte.String
		if !data.ReadASN1(&content, tag) {
			return nil
		}
		data = content
	}
	return data
}

// mechanismToken returns field 2, where both kinds of SPNEGO message have the token.
func mechanismToken(fields cryptobyte.String) []byte {
	fields.SkipOptionalASN1(field(0))
	fields.SkipOptionalASN1(field(1))
	return inside(fields, field(2), asn1.OCTET_STRING)
}

func wrapRequest(token []byte) []byte {
	return der(initialTag, []byte(spnegoOID), der(field(0), der(asn1.SEQUENCE,
		der(field(0), der(asn1.SEQUENCE, []byte(kerberos.Mechanism))),
		der(field(2), der(asn1.OCTET_STRING, token)))))
}

// unwrapRequest returns the Kerberos token, and the OID by which the client knows
// the mechanism. That is "" for a token without SPNEGO around it, as Hadoop's client sends.
func unwrapRequest(request []byte) (token []byte, mechanism string, err error) {
	rest, wrapped := bytes.CutPrefix(inside(request, initialTag), []byte(spnegoOID))
	if !wrapped {
		return request, "", nil
	}
	fields := inside(rest, field(0), asn1.SEQUENCE)
	// The token is for the client's first choice. Taking that needs no MIC over the list.
	for _, oid := range []string{kerberos.Mechanism, windowsOID} {
		if bytes.HasPrefix(inside(fields, field(0), asn1.SEQUENCE), []byte(oid)) {
			return mechanismToken(fields), oid, nil
		}
	}
	return nil, "", errMalformed
}

func wrapReply(token []byte, mechanism string) []byte {
	if mechanism == "" {
		return token
	}
	if token != nil {
		token = der(field(2), der(asn1.OCTET_STRING, token))
	}
	return der(field(1), der(asn1.SEQUENCE, der(field(0), []byte(acceptCompleted)), der(field(1), []byte(mechanism)), token))
}

func unwrapReply(reply []byte) []byte {
	if fields := inside(reply, field(1), asn1.SEQUENCE); fields != nil {
		return mechanismToken(fields)
	}
	return reply
}

func encodeHeader(token []byte) string {
	return scheme + " " + base64.StdEncoding.EncodeToString(token)
}

// decodeHeader returns the token of the first Negotiate value that has one, or nil.
func decodeHeader(values []string) ([]byte, error) {
	for _, value := range values {
		if name, text, _ := strings.Cut(value, " "); strings.EqualFold(name, scheme) && text != "" {
			token, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
			if err != nil {
				return nil, errMalformed
			}
			return token, nil
		}
	}
	return nil, nil
}
