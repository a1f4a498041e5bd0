package status

import (
	"encoding/json"
	"errors"
	"net/netip"
	"testing"
)

func journalStatus(report string) string {
	text, _ := json.Marshal([]map[string]string{{"stream": "EditLogFileOutputStream(/data/edits_inprogress_7)"}, {"stream": report}})
	return string(text)
}

const writerReport = "Writing segment beginning at txid 7. \n" +
	"10.0.0.1:8485 (Written txid 20), " +
	"10.0.0.2:8485 (Written txid 9 (11 txns/5ms behind) (will try to re-sync on next segment)), " +
	"10.0.0.3:8485 (Written txid 0 (never written), " +
	"fd00::4:8485 (Written txid 18 (2 txns/1ms behind))"

func TestWhoIsInTheCurrentSegment(t *testing.T) {
	view, err := parseWriterView(journalStatus(writerReport))
	if err != nil {
		t.Fatal(err)
	}
	broken := errors.New("no web server")
	for _, c := range []struct {
		name, endpoint    string
		bean              journalBean
		ownErr, writerErr error
		want              Answer
		lag               int64
	}{
		{"in step", "10.0.0.1:8485", journalBean{LastWrittenTxID: 20, BatchesWritten: 5}, nil, nil, Yes, 0},
		{"a little behind", "[fd00::4]:8485", journalBean{LastWrittenTxID: 18, BatchesWritten: 5}, nil, nil, Yes, 2},
		{"dropped by the active", "10.0.0.2:8485", journalBean{LastWrittenTxID: 9, BatchesWritten: 5}, nil, nil, No, 11},
		{"never written to", "10.0.0.3:8485", journalBean{LastWrittenTxID: 6, BatchesWritten: 5}, nil, nil, No, 14},
		{"restarted unnoticed", "10.0.0.1:8485", journalBean{LastWrittenTxID: 20}, nil, nil, No, 0},
		{"Java's figures date from before the roll", "10.0.0.1:8485", journalBean{LastWrittenTxID: 6}, nil, nil, Yes, 0},
		{"Java's figures date from its start", "10.0.0.1:8485", journalBean{}, nil, nil, Unknown, 0},
		{"and from an earlier writer", "10.0.0.1:8485", journalBean{LastPromisedEpoch: -1}, nil, nil, Yes, 0},
		{"ours has dropped its segment", "10.0.0.1:8485", journalBean{LastWrittenTxID: 20, BatchesWritten: 5, SegmentOpen: new(int64)}, nil, nil, No, 0},
		{"only the active's word", "10.0.0.1:8485", journalBean{}, broken, nil, Unknown, 0},
		{"only its own word", "10.0.0.1:8485", journalBean{LastWrittenTxID: 20, BatchesWritten: 5, CurrentLagTxns: 3}, nil, broken, Unknown, 3},
		{"a stranger to the active", "10.0.0.9:8485", journalBean{LastWrittenTxID: 20, BatchesWritten: 5}, nil, nil, Unknown, 0},
	} {
		jn, writer := JournalNode{Formatted: true}, reading[writerView]{view, nil}
		if c.writerErr != nil {
			writer = reading[writerView]{err: c.writerErr}
		}
		jn.relate([]netip.AddrPort{netip.MustParseAddrPort(c.endpoint)}, reading[journalBean]{c.bean, c.ownErr}, &writer)
		if jn.Writing != c.want || *jn.Lag != c.lag || (jn.WritingError != "") != (c.want == Unknown) {
			t.Errorf("%s: got %+v with lag %d, want %s and %d", c.name, jn, *jn.Lag, c.want, c.lag)
		}
	}
}

const srvrAnswer = "Zookeeper version: 3.9.6-abc, built on 2026-01-01 00:00 UTC\nLatency min/avg/max: 0/0.0/0\nZxid: 0x200000005\nMode: leader\nNode count: 7\n"

func TestMembers(t *testing.T) {
	leader, err := parseSrvr(srvrAnswer)
	if want := (Member{Maker: Java, Version: "3.9.6", Mode: "leader", Zxid: 0x200000005}); err != nil || leader != want {
		t.Errorf("got %+v and %v, want %+v", leader, err, want)
	}
	if _, err := parseSrvr("HTTP/1.1 400 Bad Request\r\n"); err == nil {
		t.Error("a web server passes for a member")
	}
	// A follower shows the old epoch until the new one's first write.
	members := []Member{leader, {Mode: "follower", Zxid: 0x200000002}, {Mode: "follower", Zxid: 0x1000000ff}, {Mode: Looking}}
	setMemberLag(members)
	if *members[0].Lag != 0 || *members[1].Lag != 3 || *members[2].Lag != 5 || members[3].Lag != nil {
		t.Errorf("the lags are %d, %d, %d and %v", *members[0].Lag, *members[1].Lag, *members[2].Lag, members[3].Lag)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(writerReport)
	f.Add(srvrAnswer)
	f.Fuzz(func(t *testing.T, text string) {
		view, _ := parseWriterView(journalStatus(text))
		for endpoint, ch := range view.channels {
			if !endpoint.IsValid() || ch.acknowledged < 0 || ch.acknowledged > view.newest {
				t.Errorf("%v is %+v in %+v", endpoint, ch, view)
			}
		}
		if m, err := parseSrvr(text); err == nil && m.Mode == "" {
			t.Errorf("%+v has no mode", m)
		}
	})
}
