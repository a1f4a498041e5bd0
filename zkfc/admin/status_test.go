package admin

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"understudy/test/stock"
	"understudy/zkfc/status"
)

func TestStatusCoversEveryNameservice(t *testing.T) {
	newFakeCluster(t, 2)
	// Nothing listens for the second, and the third has no failover. The fakes serve no web pages.
	conf := fmt.Sprintf("-D dfs.nameservices=ns,lost,single -D dfs.namenode.shared.edits.dir=file:///nfs -D dfs.namenode.http-address=%s "+
		"-D dfs.ha.namenodes.lost=a,b -D dfs.namenode.rpc-address.lost.a=%s -D dfs.namenode.rpc-address.lost.b=%s ",
		stock.Loopback(stock.Port(t)), stock.Loopback(stock.Port(t)), stock.Loopback(stock.Port(t)))
	code, out, errs := haadmin(t, conf+"-status -timeout 1m -json")
	var o overview
	if err := json.Unmarshal([]byte(out), &o); err != nil || code != exitNo || len(o.Nameservices) != 2 {
		t.Fatalf("exit %d, %v:\n%s%s", code, err, out, errs)
	}
	if ns, lost := o.Nameservices[0].Verdict, o.Nameservices[1].Verdict; ns.CanFailOver != status.Yes || lost.Code != status.NameNodeDown || o.CanFailOver != status.No {
		t.Errorf("got %s", out)
	}
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"-status -timeout 1m":        {exitNo, "lost         -       NO             namenode-down"},
		"-ns ns -status -timeout 1m": {exitOK, "nn2 can take over from nn1, but only by hand"},
		"-ns nope -status":           {exitFailed, "Illegal argument"},
		"-status -timeout -1s":       {exitFailed, "must not be negative"},
		"-status -watch -interval 0": {exitFailed, "at least"},
		"-check -json -xml":          {exitFailed, "not both"},
	} {
		if code, out, errs := haadmin(t, conf+args); code != want.code || !strings.Contains(out+errs, want.text) {
			t.Errorf("%s: exit %d, want %d and %q in:\n%s%s", args, code, want.code, want.text, out, errs)
		}
	}
}

func TestOthersTextCannotActOnTheTerminal(t *testing.T) {
	const hostile = "x\x1b[2J\n\tYES"
	s := &status.Status{
		Nameservice: "ns", Via: hostile, Verdict: status.Verdict{Summary: hostile, Remedy: hostile},
		Findings:     []status.Finding{{Cause: hostile, Remedy: hostile}},
		JournalNodes: []status.JournalNode{{Version: hostile}},
		Election:     &status.Election{Contact: status.Contact{Reach: status.Up}, Holder: hostile},
	}
	if out := formatOverview(newOverview([]*status.Status{s})); strings.ContainsAny(out, "\x1b\t") || strings.Count(out, "x [2J  YES") != 7 {
		t.Errorf("got %q", out)
	}
}
