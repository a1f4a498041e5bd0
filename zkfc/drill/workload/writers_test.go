package workload

import (
	"testing"
	"time"
)

func TestTheOutageIsTheLongestPauseSinceTheOldActive(t *testing.T) {
	at := func(by string, second int64) ack { return ack{by: by, at: time.Unix(second, 0)} }
	for _, c := range []struct {
		acks      []ack
		successor string
		outage    time.Duration
	}{
		{[]ack{at("old", 0), at("old", 9)}, "", 0},
		{[]ack{at("old", 0), at("old", 9), at("new", 11), at("new", 12)}, "new", 2 * time.Second},
		{[]ack{at("old", 0), at("new", 1), at("new", 41), at("new", 42)}, "new", 40 * time.Second},
	} {
		if successor, outage := handover(c.acks, "old"); successor != c.successor || outage != c.outage {
			t.Errorf("got %q and %v, want %q and %v", successor, outage, c.successor, c.outage)
		}
	}
}
