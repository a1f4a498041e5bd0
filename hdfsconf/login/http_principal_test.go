package login

import (
	"testing"

	"understudy/internal/kerberos"
)

func TestAShortHostNameFindsItsWebPrincipal(t *testing.T) {
	for _, c := range []struct {
		name, canonical string
		kdc             error
		want            string
	}{
		{"JN1", "jn1.example.com", nil, "HTTP/jn1.example.com"},
		{"jn-0.journal", "jn-0.journal.hdfs.svc", nil, "HTTP/jn-0.journal.hdfs.svc"},
		{"jn1", "jn1.example.com", kerberos.ErrUnreachable, "HTTP/jn1.example.com"},
		{"jn1", "jn1.example.com", kerberos.ErrWrongPrincipal, "HTTP/jn1"},
		{"jn1", "jn10.example.com", nil, "HTTP/jn1"},
		{"jn1.example.com", "other.example.com", nil, "HTTP/jn1.example.com"},
	} {
		if got := chooseWebPrincipal(c.name, c.canonical, func(string) error { return c.kdc }); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
