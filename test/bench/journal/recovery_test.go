//go:build bench

package journal_test

import (
	"fmt"
	"testing"
	"time"

	"understudy/test/stock"
)

func TestRecovery(t *testing.T) {
	const opsPerBatch = 1000
	rivals := startRivals(t)
	w := startWriter(t, rivals[0].Cluster)
	batches := scaled(1000)
	var bytes int
	trial := func(r rival, restart bool) time.Duration {
		bytes, _ = w.write(r.uri(3), batches, opsPerBatch)
		time.Sleep(300 * time.Millisecond) // for the member that the quorum did not wait for
		if restart {
			for _, jn := range r.JournalNodes {
				jn.Kill()
			}
			r.StartJournalNodes()
		}
		settle()
		return w.recover(r.uri(3))
	}

	var table stock.Table
	for _, r := range rivals {
		trial(r, false) // warms the JVMs
	}
	for _, c := range []struct {
		what    string
		restart bool
		trials  int
	}{{"Recovery", false, 5}, {"Recovery after kill -9 of every JournalNode", true, 3}} {
		times := make([][]time.Duration, len(rivals))
		for range scaled(c.trials) {
			for i, r := range rivals {
				times[i] = append(times[i], trial(r, c.restart))
			}
		}
		for i, r := range rivals[1:] {
			table.Lower(c.what+", "+r.name, "ms", millis(stock.Median(times[0])), millis(stock.Median(times[i+1])), 2)
		}
	}
	fmt.Printf("\nAn open segment of %d edits (%d MB)\n\n%s", batches*opsPerBatch, batches*bytes/1e6, &table)
}
