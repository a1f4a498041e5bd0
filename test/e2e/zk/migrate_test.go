package zk

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// TestTakeOverAndHandBack passes one set of directories from stock to ours and
// back, with random writes under each.
func TestTakeOverAndHandBack(t *testing.T) {
	for name, c := range map[string]struct {
		voters   int
		settings []string
		end      func(*ensemble.Ensemble)
	}{
		"ensemble stopped":          {3, nil, (*ensemble.Ensemble).Stop},
		"ensemble killed, gzip":     {3, []string{"snapshot.compression.method=gz"}, (*ensemble.Ensemble).Kill},
		"standalone killed, snappy": {1, []string{"snapshot.compression.method=snappy"}, (*ensemble.Ensemble).Kill},
	} {
		t.Run(name, func(t *testing.T) {
			settings := append(c.settings, longSessions, "snapCount=150")
			if c.voters == 1 {
				settings = append(settings, "dataLogDir="+t.TempDir())
			}
			e := start(t, ensemble.Options{Kind: ensemble.Stock, Voters: c.voters, Settings: settings})
			random := rand.New(rand.NewPCG(seed(t), 0))
			owner := e.Members[0].Connect(client.Options{Timeout: longSession})
			_, err := owner.Create("/lock", []byte("held"), wire.Ephemeral)
			stock.Check(t, err)

			for turn, kind := range []ensemble.Kind{ensemble.Kind(*subject), ensemble.Stock} {
				for round := range 3 {
					play(t, random, fmt.Sprintf("/turn%d-%d", turn, round), map[string]int{}, e)
				}
				want := sameEverywhere(t, e)
				c.end(e)
				e.Kind = kind
				e.Start()
				e.Await()
				demandSameTree(t, "after "+string(kind)+" took over", want, sameEverywhere(t, e))

				owner = e.Members[c.voters-1].Connect(client.Options{Timeout: longSession, Resume: owner.Session()})
				if held, err := owner.Ephemerals("/"); err != nil || !slices.Equal(held, []string{"/lock"}) {
					t.Fatalf("under %s the session that stock opened holds %q, %v", kind, held, err)
				}
			}

			stock.Check(t, owner.Close())
			if _, err := connect(e.Leader()).Exists("/lock", false); err != wire.NoNode { //nolint:errorlint // codes are not wrapped
				t.Errorf("after its session's end, exists /lock gives %v", err)
			}
			for _, m := range e.Members {
				mntr, err := client.Word(context.Background(), m.Addr, "mntr")
				if err != nil || !strings.Contains(mntr, "zk_digest_mismatches_count\t0\n") {
					t.Errorf("stock member %d does not report 0 digest mismatches (%v)", m.ID, err)
				}
			}
		})
	}
}

// sameEverywhere returns the tree, having checked that every member has it.
func sameEverywhere(t *testing.T, e *ensemble.Ensemble) []string {
	t.Helper()
	first := dump(t, e.Members[0])
	for _, m := range e.Members[1:] {
		demandSameTree(t, fmt.Sprintf("member %d beside member 1", m.ID), first, dump(t, m))
	}
	return first
}

func demandSameTree(t *testing.T, when string, want, got []string) {
	t.Helper()
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] {
			t.Fatalf("%s:\nwant %s\n got %s", when, want[i], got[i])
		}
	}
	if len(want) != len(got) {
		t.Fatalf("%s: %d nodes, want %d", when, len(got), len(want))
	}
}

// dump lists every node of a member with its data, ACL and Stat.
func dump(t *testing.T, m *ensemble.Member) (lines []string) {
	t.Helper()
	c := connect(m)
	defer c.Close()
	stock.Check(t, c.AddAuth("digest", []byte(superUser)))
	stock.Check(t, c.Sync("/"))
	var visit func(string)
	visit = func(path string) {
		// Each start rewrites the membership node.
		if path == "/zookeeper/config" {
			return
		}
		data, stat, err := c.Get(path, false)
		stock.Check(t, err)
		acl, _, err := c.GetACL(path)
		stock.Check(t, err)
		names, _, err := c.Children(path, false)
		stock.Check(t, err)
		lines = append(lines, fmt.Sprintf("%q %.200s %v %+v", path, showData(data), acl, stat))
		for _, name := range slices.Sorted(slices.Values(names)) {
			visit(client.Join(path, name))
		}
	}
	visit("/")
	return lines
}
