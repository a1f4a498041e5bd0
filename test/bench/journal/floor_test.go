//go:build bench

package journal_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
	"understudy/internal/qjournalpb"
	"understudy/test/cluster"
	"understudy/test/stock"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	stock.Check(t, err)
	return listener
}

func timeEach(t *testing.T, n int, do func() error) []time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		start := time.Now()
		stock.Check(t, do())
		times[i] = time.Since(start)
	}
	return times
}

// roundTrips times sending size bytes over loopback TCP and getting one back.
func roundTrips(t *testing.T, size, n int) []time.Duration {
	listener := listen(t)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	stock.Check(t, err)
	defer client.Close()
	server, err := listener.Accept()
	stock.Check(t, err)
	go func() {
		defer server.Close()
		for buf, err := make([]byte, size), error(nil); err == nil; {
			if _, err = io.ReadFull(server, buf); err == nil {
				_, err = server.Write(buf[:1])
			}
		}
	}()
	batch := make([]byte, size)
	return timeEach(t, n, func() error {
		_, err := client.Write(batch)
		if err == nil {
			_, err = client.Read(batch[:1])
		}
		return err
	})
}

// fdatasyncs times writing and syncing size bytes at a time, over blocks that
// are on disk already, so that no metadata is involved.
func fdatasyncs(t *testing.T, size, n int) []time.Duration {
	file, err := os.Create(filepath.Join(t.TempDir(), "floor"))
	stock.Check(t, err)
	defer os.Remove(file.Name())
	defer file.Close()
	// Page by page: a larger write makes larger folios, each written back whole.
	page := bytes.Repeat([]byte{0xFF}, os.Getpagesize())
	for offset := 0; offset < size*n; offset += len(page) {
		_, err = file.WriteAt(page, int64(offset))
		stock.Check(t, err)
	}
	stock.Check(t, file.Sync())
	batch := make([]byte, size)
	return timeEach(t, n, func() error {
		if _, err := file.Write(batch); err != nil {
			return err
		}
		return unix.Fdatasync(int(file.Fd()))
	})
}

// startHollow starts servers that acknowledge at once and store nothing. They
// show how much of a commit is the client's, which no JournalNode can change.
func startHollow(t *testing.T, n int, options ipc.ServerOptions) (addrs []string) {
	server := ipc.NewServer(options)
	empty := &hadooppb.Empty{}
	answer(server, qjournalpb.GetJournalState, &qjournalpb.GetJournalStateResponse{PromisedEpoch: new(uint64), HttpPort: new(uint32(1))})
	answer(server, qjournalpb.NewEpoch, &qjournalpb.NewEpochResponse{})
	answer(server, qjournalpb.Format, empty)
	answer(server, qjournalpb.StartLogSegment, empty)
	answer(server, qjournalpb.Journal, empty)
	answer(server, qjournalpb.Heartbeat, empty)
	answer(server, qjournalpb.FinalizeLogSegment, empty)
	answer(server, qjournalpb.PurgeLogs, empty)
	for range n {
		listener, served := listen(t), make(chan error)
		go func() { served <- server.Serve(t.Context(), listener) }()
		t.Cleanup(func() { stock.Check(t, <-served) })
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs
}

// privacy makes a hollow server a JournalNode of the realm.
func privacy(t *testing.T, realm *cluster.Realm) ipc.ServerOptions {
	krb5, err := kerberos.LoadConfig(realm.Conf)
	stock.Check(t, err)
	name := kerberos.Name{Service: "jn", Host: "localhost", Realm: realm.Realm}
	acceptor, err := kerberos.NewAcceptor(krb5, realm.Keytabs["jn"], name.String())
	stock.Check(t, err)
	return ipc.ServerOptions{Kerberos: &ipc.ServerKerberos{
		Name: name, Acceptor: acceptor, Protections: []kerberos.Protection{kerberos.Privacy},
		ShortName: func(string) (string, error) { return "hdfs", nil },
	}}
}

func answer[Req, Resp proto.Message](server *ipc.Server, method ipc.Method[Req, Resp], resp Resp) {
	ipc.HandleWire(server, method, func(context.Context, []byte) (Resp, error) { return resp, nil })
}
