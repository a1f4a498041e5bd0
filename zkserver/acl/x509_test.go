package acl

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"

	"understudy/zkserver/wire"
)

func TestX509ID(t *testing.T) {
	part := func(value string, oid ...int) pkix.AttributeTypeAndValue {
		return pkix.AttributeTypeAndValue{Type: oid, Value: value}
	}
	subject, err := asn1.Marshal(pkix.RDNSequence{
		{part("x", 2, 5, 4, 3)}, {part("com", 0, 9, 2342, 19200300, 100, 1, 25)}, {part(" A, B=é ", 2, 5, 4, 10)},
		{part("a", 2, 5, 4, 3), part("b", 2, 5, 4, 11)}, {part("7", 2, 5, 4, 5)},
	})
	if err != nil {
		t.Fatal(err)
	}
	const want = `2.5.4.5=#130137,CN=a+OU=b,O=\ A\, B\=é\ ,DC=com,CN=x`
	got, err := X509ID(&x509.Certificate{RawSubject: subject})
	if got != want || !valid(wire.ACL{Scheme: X509, ID: got}) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
