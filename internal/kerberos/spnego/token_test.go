package spnego

import (
	"bytes"
	"testing"

	"understudy/internal/kerberos"
)

func FuzzEnvelope(f *testing.F) {
	f.Add(wrapRequest([]byte("token")))
	f.Add(wrapReply([]byte("token"), windowsOID))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, _ = unwrapRequest(data)
		unwrapReply(data)
		if got, mechanism, err := unwrapRequest(wrapRequest(data)); err != nil || mechanism != kerberos.Mechanism || !bytes.Equal(got, data) {
			t.Errorf("a request came back as %x, %v", got, err)
		}
		if got := unwrapReply(wrapReply(data, windowsOID)); !bytes.Equal(got, data) {
			t.Errorf("a reply came back as %x", got)
		}
	})
}
