package acl

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxSubjectBytes is more than a connection's identities may take.
const maxSubjectBytes = 16 << 10

// keywords are the attribute types that RFC 2253 names.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
}

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET is a relative name. encoding/asn1 goes by the suffix.
type attributeSET []attribute

// X509ID returns the x509 scheme's id for a certificate: its subject as Java
// prints it. pkix.Name's String reorders the parts and spells some differently,
// so it would not match stored ACLs.
func X509ID(cert *x509.Certificate) (string, error) {
	var subject []attributeSET
	if _, err := asn1.Unmarshal(cert.RawSubject, &subject); err != nil {
		return "", err
	}
	var names []string
	for _, set := range slices.Backward(subject) {
		var parts []string
		for _, a := range set {
			parts = append(parts, a.String())
		}
		names = append(names, strings.Join(parts, "+"))
	}
	return strings.Join(names, ","), nil
}

func (a attribute) String() string {
	keyword, named := keywords[a.Type.String()]
	if !named {
		keyword = a.Type.String()
	}
	var text string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); err != nil || !named {
		return keyword + "=#" + hex.EncodeToString(a.Value.FullBytes)
	}
	const blanks = " \r"
	start, end := len(text)-len(strings.TrimLeft(text, blanks)), len(strings.TrimRight(text, blanks))
	b := []byte(keyword + "=")
	for i, c := range []byte(text) {
		switch {
		case c == 0:
			b = append(b, `\00`...)
		case i < start || i >= end || strings.IndexByte(`,=+<>#;"\`, c) >= 0:
			b = append(b, '\\', c)
		default:
			b = append(b, c)
		}
	}
	return string(b)
}

// distinguishedName matches the names that Java's X500Principal takes.
var distinguishedName = sync.OnceValue(func() *regexp.Regexp {
	const (
		keyword = `(?:CN|C|L|ST|S|O|OU|T|IP|STREET|DC|DNQ|DNQUALIFIER|SURNAME|GIVENNAME|INITIALS|GENERATION|EMAIL|EMAILADDRESS|UID|SERIALNUMBER|(?:OID\.)?\d+(?:\.\d+)+)`
		part    = `\s*` + keyword + `\s*=\s*(?:"(?:[^"\\]|\\.)*"\s*|(?:[^,;+"\\]|\\.)*)`
	)
	return regexp.MustCompile(`(?is)^(?:` + part + `(?:[,;+]` + part + `)*)?$`)
})
