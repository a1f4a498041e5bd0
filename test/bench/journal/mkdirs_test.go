//go:build bench

package journal_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"understudy/test/cluster"
	"understudy/test/stock"
)

func TestMkdirs(t *testing.T) {
	rivals := startRivals(t)
	for _, r := range rivals {
		nn := r.NameNodes[0]
		nn.MustRun("-format", "-nonInteractive")
		nn.Start()
		nn.Transition(cluster.Active)
		nn.AwaitWritable()
		mkdirs(t, nn, 16, time.Duration(scaled(20))*time.Second) // warms the JVMs
	}
	var table stock.Table
	for _, clients := range []int{1, 16} {
		rates := make([][]float64, len(rivals))
		for round := range scaled(9) {
			for i := range rivals {
				i = (i + round) % len(rivals)
				settle()
				rates[i] = append(rates[i], mkdirs(t, rivals[i].NameNodes[0], clients, time.Second))
			}
		}
		for i, r := range rivals[1:] {
			table.Higher(fmt.Sprintf("mkdirs, %d at a time, %s", clients, r.name), "/s", stock.Median(rates[0]), stock.Median(rates[i+1]), 0)
		}
	}
	fmt.Print("\n", &table)
}

var turns atomic.Int64

// mkdirs returns how many directories a second the clients make together.
func mkdirs(t *testing.T, nn *cluster.NameNode, clients int, period time.Duration) float64 {
	var made atomic.Int64
	var group errgroup.Group
	turn, start := turns.Add(1), time.Now()
	for id := range clients {
		group.Go(func() error {
			client, err := nn.Client(stock.Patience)
			if err != nil {
				return err
			}
			defer client.Close()
			dir := fmt.Sprintf("/%d-%d", turn, id)
			err = client.Mkdir(dir, 0o755)
			for i := 0; err == nil && time.Since(start) < period; i++ {
				err = client.Mkdir(fmt.Sprintf("%s/%07d", dir, i), 0o755)
				made.Add(1)
			}
			return err
		})
	}
	stock.Check(t, group.Wait())
	return float64(made.Load()) / time.Since(start).Seconds()
}
