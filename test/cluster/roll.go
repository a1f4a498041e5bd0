package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/test/stock"
)

// RollEdits is `hdfs dfsadmin -rollEdits`, without the cost of a JVM.
func (nn *NameNode) RollEdits() {
	nn.c.t.Helper()
	client := ipc.NewClient(nn.RPC, ha.ClientProtocol, nn.c.IPCClient())
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), stock.Patience)
	defer cancel()
	_, err := ha.RollEdits.Call(ctx, client, &hadooppb.Empty{})
	stock.Check(nn.c.t, err)
}

// Rejoin rolls the log until jn takes edits again, as an operator would after restarting it.
func (jn *JournalNode) Rejoin() {
	t := jn.c.t
	t.Helper()
	active := jn.c.AwaitActive()
	active.AwaitWritable()
	client, err := active.Client(stock.Patience)
	stock.Check(t, err)
	defer client.Close()
	jn.Await("to take edits", func() error {
		// The first roll may fail on the NameNode's connection to the old process.
		active.RollEdits()
		// The files tell, since Hadoop's /jmx is up to 10 s old.
		marker := rand.Text()
		stock.Check(t, client.Mkdir("/"+marker, 0o755))
		for range 20 {
			open, _ := filepath.Glob(filepath.Join(jn.EditsDir, Nameservice, "current", "edits_inprogress_*"))
			for _, path := range open {
				if edits, _ := os.ReadFile(path); bytes.Contains(edits, []byte(marker)) { // it may have been renamed
					return nil
				}
			}
			time.Sleep(25 * time.Millisecond)
		}
		return errors.New("a new edit has not reached it")
	})
}
