package ipc

import (
	"bytes"
	"testing"

	"understudy/internal/hadooppb"
)

// FuzzToken compares the reader that does not copy with protobuf's own.
func FuzzToken(f *testing.F) {
	for _, state := range []hadooppb.RpcSasl_State{hadooppb.RpcSasl_WRAP, hadooppb.RpcSasl_RESPONSE} {
		f.Add(encodePart(&hadooppb.RpcSasl{Version: new(uint32(1)), State: &state, Token: []byte("token")}))
	}
	conn := wrapReplies(nil, nil, nil, 0)
	header := encodePart(requestHeader(callIDSASL, []byte{}))
	f.Fuzz(func(t *testing.T, part []byte) {
		token, err := conn.tokenOf(append(bytes.Clone(header), part...))
		var want hadooppb.RpcSasl
		if _, wantErr := decodePart(part, &want); wantErr != nil {
			return
		}
		if err == nil && (want.GetState() != hadooppb.RpcSasl_WRAP || !bytes.Equal(token, want.GetToken())) {
			t.Fatalf("got %q from %v", token, &want)
		}
		if err != nil && want.GetState() == hadooppb.RpcSasl_WRAP && bytes.Equal(part, encodePart(&want)) {
			t.Fatalf("%v from %v", err, &want)
		}
	})
}
