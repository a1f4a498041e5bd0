package zkauth

import (
	"fmt"
	"testing"
)

func TestProtocolIsTheOnlyOneForClientsAndTheNewestForMembers(t *testing.T) {
	for prefix, want := range map[string]string{ClientPrefix: "[TLSv1.3]", QuorumPrefix: "[]"} {
		settings, err := ParseTLS(map[string]string{prefix + "protocol": "TLSv1.3"}, prefix)
		if got := fmt.Sprint(settings.Protocols); err != nil || got != want {
			t.Errorf("%sprotocol=TLSv1.3 allows %s, want %s: %v", prefix, got, want, err)
		}
	}
}
