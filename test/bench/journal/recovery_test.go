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
	trial := func(r rival) time.Duration {
		bytes, _ = w.write(r.uri(3), batches, opsPerBatch)
		time.Sleep(300 * time.Millisecond) // for the member that the quorum did not wait for
		settle()
		return w.recover(r.uri(3))
	}

	for _, r := range rivals {
		trial(r) // warms the JVMs
	}
	times := make([][]time.Duration, len(rivals))
	for range scaled(5) {
		for i, r := range rivals {
			times[i] = append(times[i], trial(r))
		}
	}
	var table stock.Table
	for i, r := range rivals[1:] {
		table.Lower("Recovery, "+r.name, "ms", millis(stock.Median(times[0])), millis(stock.Median(times[i+1])), 2)
	}
	fmt.Printf("\nAn open segment of %d edits (%d MB)\n\n%s", batches*opsPerBatch, batches*bytes/1e6, &table)
}
