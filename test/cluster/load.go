package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/test/stock"
)

// Client returns a fresh HDFS client that talks to this NameNode alone, and
// gives up on a call after timeout. It backs off for 5 s after any failure, so
// take a new one then.
func (nn *NameNode) Client(timeout time.Duration) (*hdfs.Client, error) {
	identity, protection := nn.c.IPCClient(), ""
	identity.Dial = (&net.Dialer{Timeout: min(timeout, time.Second)}).DialContext
	if nn.c.Realm != nil {
		protection = dataTransferProtection
	}
	return hdfs.NewClient(hdfs.ClientOptions{
		Addresses: []string{nn.RPC}, User: identity.User,
		NamenodeDialFunc: func(ctx context.Context, _, addr string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			return ipc.Tunnel(ctx, addr, ha.ClientProtocol, identity)
		},
		DatanodeDialFunc: identity.Dial, DataTransferProtection: protection,
		NamenodeReadTimeout: timeout, NamenodeWriteTimeout: timeout,
	})
}

var serial atomic.Int64

// Write makes one new directory through this NameNode.
func (nn *NameNode) Write() error {
	client, err := nn.Client(30 * time.Second)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.MkdirAll(fmt.Sprintf("/probe/%d", serial.Add(1)), 0o755)
}

// AwaitWritable waits until this NameNode serves a write.
func (nn *NameNode) AwaitWritable() {
	nn.c.t.Helper()
	nn.Await("to serve a write", nn.Write)
}

// AwaitFirstWrite returns when a standby that is about to be promoted first
// serves a write. It asks for the state, which costs the NameNode almost
// nothing and waits out the promotion, and writes only then.
func (nn *NameNode) AwaitFirstWrite(limit time.Duration) time.Time {
	nn.c.t.Helper()
	service := nn.Service()
	defer service.Close()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for ; ; time.Sleep(5 * time.Millisecond) {
		status, err := service.Status(ctx)
		if err == nil && status.State == Active {
			if err = nn.Write(); err == nil {
				return time.Now()
			}
		}
		if ctx.Err() != nil {
			nn.c.t.Fatalf("%s has served no write after %v: %v", nn.Name, limit, err)
		}
	}
}

// Load writes to whichever NameNode will have it, and remembers what was
// acknowledged: directories, and with a DataNode some files too.
type Load struct {
	c    *Cluster
	root string
	stop context.CancelFunc
	done chan struct{}

	mu    sync.Mutex
	acked []Ack
}

// Ack is one acknowledged write.
type Ack struct {
	Path   string
	By     *NameNode
	At     time.Time
	isFile bool
}

// StartLoad starts one writer, at up to 100 writes a second, and waits for its first write.
func (c *Cluster) StartLoad() *Load {
	c.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	load := &Load{c: c, root: fmt.Sprintf("/load-%d", serial.Add(1)), stop: stop, done: make(chan struct{})}
	go load.run(ctx)
	c.t.Cleanup(load.Stop)
	load.AwaitWrites(1)
	return load
}

func (l *Load) run(ctx context.Context) {
	defer close(l.done)
	pace := time.NewTicker(10 * time.Millisecond)
	defer pace.Stop()
	for attempt, turn := 0, 0; ctx.Err() == nil; turn++ {
		nn := l.c.NameNodes[turn%len(l.c.NameNodes)]
		client, err := nn.Client(3 * time.Second)
		for <-pace.C; err == nil && ctx.Err() == nil; <-pace.C {
			attempt++
			ack := Ack{Path: fmt.Sprintf("%s/%d/%d", l.root, attempt/1000, attempt), By: nn, isFile: l.c.DataNode != nil && attempt%20 == 10}
			if err = ack.write(client); err == nil {
				ack.At = time.Now()
				l.mu.Lock()
				l.acked = append(l.acked, ack)
				l.mu.Unlock()
			}
		}
		if client != nil {
			_ = client.Close()
		}
	}
}

func (a Ack) content() []byte { return []byte(strings.Repeat(a.Path+"\n", 100)) }

func (a Ack) write(client *hdfs.Client) error {
	if !a.isFile {
		return client.MkdirAll(a.Path, 0o755)
	}
	file, err := client.Create(a.Path)
	if err != nil {
		return err
	}
	if _, err := file.Write(a.content()); err != nil {
		return err
	}
	// The DataNode's word to the NameNode trails its acknowledgement to us.
	err = file.Close()
	for tries := 0; hdfs.IsErrReplicating(err) && tries < 20; tries++ {
		time.Sleep(5 * time.Millisecond)
		err = file.Close()
	}
	return err
}

// Acked returns the writes acknowledged so far, oldest first.
func (l *Load) Acked() []Ack {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.acked[:len(l.acked):len(l.acked)]
}

// AwaitWrites waits until n more writes are acknowledged.
func (l *Load) AwaitWrites(n int) {
	l.c.t.Helper()
	want := len(l.Acked()) + n
	stock.Eventually(l.c.t, stock.Patience, "writes to be acknowledged", func() error {
		if got := len(l.Acked()); got < want {
			return fmt.Errorf("%d of %d", got, want)
		}
		return nil
	})
}

// Stop ends the writing.
func (l *Load) Stop() {
	l.stop()
	<-l.done
}

// Verify fails unless the active NameNode has every write acknowledged before
// the call, and returns their number. The writer may go on.
func (l *Load) Verify() int {
	l.c.t.Helper()
	acked := l.Acked()
	nn := l.c.AwaitActive()
	nn.AwaitWritable()
	client, err := nn.Client(stock.Patience)
	stock.Check(l.c.t, err)
	defer client.Close()

	found := map[string]bool{}
	for _, ack := range acked {
		if dir := path.Dir(ack.Path); !found[dir] {
			entries, err := client.ReadDir(dir)
			if !errors.Is(err, os.ErrNotExist) {
				stock.Check(l.c.t, err)
			}
			found[dir] = true
			for _, entry := range entries {
				found[path.Join(dir, entry.Name())] = true
			}
		}
		if !found[ack.Path] {
			l.c.t.Fatalf("%s acknowledged %s at %v, and %s does not have it", ack.By.Name, ack.Path, ack.At, nn.Name)
		}
		if ack.isFile {
			// A NameNode learns where blocks are only from the DataNode's reports.
			stock.Eventually(l.c.t, stock.Patience, "the content of "+ack.Path, func() error {
				got, err := client.ReadFile(ack.Path)
				if err == nil && !bytes.Equal(got, ack.content()) {
					l.c.t.Fatalf("%s holds %q", ack.Path, got)
				}
				return err
			})
		}
	}
	return len(acked)
}
