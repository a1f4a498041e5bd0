//go:build bench

package journal_test

import (
	"fmt"
	"testing"
	"time"

	"understudy/internal/ipc"
	"understudy/test/stock"
)

const rounds = 10

func TestCommit(t *testing.T) {
	timeCommits(t, startRivals(t), startHollow(t, 3, ipc.ServerOptions{}))
}

func TestSecure(t *testing.T) {
	rivals := startSecureRivals(t)
	fmt.Print("\nWith Kerberos, service authorization and hadoop.rpc.protection=privacy\n")
	timeCommits(t, rivals, startHollow(t, 3, privacy(t, rivals[0].Realm)))
}

func timeCommits(t *testing.T, rivals []rival, hollow []string) {
	w := startWriter(t, rivals[0].Cluster)
	for _, members := range []int{3, 1} {
		for _, size := range []struct{ ops, warmUp, batches int }{{1, 10_000, 1000}, {1000, 500, 200}} {
			uris := []string{}
			for _, r := range rivals {
				uris = append(uris, r.uri(members))
			}
			uris = append(uris, journalURI(hollow[:members]))
			var bytes int
			turn := func(uri string, batches int) (commits []time.Duration) {
				bytes, commits = w.write(uri, batches, size.ops)
				w.finalize(uri)
				settle()
				return commits
			}
			for _, uri := range uris {
				turn(uri, scaled(size.warmUp))
			}
			commits := make([][]time.Duration, len(uris))
			var trips, syncs []time.Duration
			for round := range scaled(rounds) {
				for i := range uris {
					i = (i + round) % len(uris)
					commits[i] = append(commits[i], turn(uris[i], size.batches)...)
				}
				trips = append(trips, roundTrips(t, bytes, 200)...)
				syncs = append(syncs, fdatasyncs(t, bytes, 200)...)
			}

			trip, sync, client := stock.Median(trips), stock.Median(syncs), stock.Median(commits[len(rivals)])
			fmt.Printf("\n%d JournalNodes, %d edits (%d bytes) a batch, %d commits each\n", members, size.ops, bytes, len(commits[0]))
			fmt.Printf("Floor: TCP round trip %.0f µs + fdatasync %.0f µs. Hadoop's client alone: median %.0f µs, p99 %.0f µs.\n\n",
				micros(trip), micros(sync), micros(client), micros(stock.Percentile(commits[len(rivals)], 99)))
			var table stock.Table
			for i, r := range rivals[1:] {
				ours, theirs := commits[0], commits[i+1]
				above := func(what string, floor time.Duration, target float64) {
					table.Lower(what+", "+r.name, "µs", micros(stock.Median(ours)-floor), micros(stock.Median(theirs)-floor), target)
				}
				table.Lower("p99, "+r.name, "µs", micros(stock.Percentile(ours, 99)), micros(stock.Percentile(theirs, 99)), 2)
				above("Median", 0, 0)
				above("Median above the floor", trip+sync, 2)
				if stock.Median(ours) > client+sync {
					above("Median above the client and one fdatasync", client+sync, 0)
				}
			}
			fmt.Print(&table)
		}
	}

	var table stock.Table
	for _, r := range rivals[1:] {
		table.Under("Resident after all that, "+r.name, "MB", rivals[0].members[0].ResidentMB(), r.members[0].ResidentMB(), 30)
	}
	fmt.Print("\n", &table)
}
