package ipc_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/test/stock"
)

type controller struct{ ceded chan string }

func (c controller) CedeActive(ctx context.Context, d time.Duration) error {
	time.Sleep(100 * time.Millisecond) // long enough for Hadoop's client to ping
	c.ceded <- fmt.Sprint(ipc.CallerOf(ctx).User, " ", d)
	return nil
}

func (controller) GracefulFailover(ctx context.Context) error {
	if ipc.CallerOf(ctx).User == "token" {
		return ipc.Errorf(ipc.ClassAccessControl, "not für you")
	}
	return errors.New("not now")
}

// Each call goes from our client to Hadoop's server, and on from Hadoop's client to our server.
func TestCallsSurviveARelayThroughHadoop(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	stock.Check(t, err)
	server, ours := ipc.NewServer(ipc.ServerOptions{}), controller{make(chan string, 1)}
	ha.RegisterZKFC(server, ours)
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() { stock.Check(t, <-served) })

	port := stock.Port(t)
	relay := stock.Start(t, "relay", filepath.Join(t.TempDir(), "log"),
		stock.Java(stock.Compile(t, stock.Hadoop(t), "testdata/Relay.java"), stock.QuickStart, "Relay",
			strconv.Itoa(port), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)))
	relay.AwaitPort(stock.Loopback(port))
	ctx, cancel := context.WithTimeout(t.Context(), stock.Patience)
	defer cancel()

	for user, refusal := range map[string]struct{ class, text string }{
		"zoë":   {ha.ClassServiceFailed, "not now"},
		"token": {ipc.ClassAccessControl, "not für you"},
	} {
		client := ha.NewZKFCClient(stock.Loopback(port), ipc.ClientOptions{User: user})
		defer client.Close()
		for _, d := range []time.Duration{10 * time.Second, ha.Rejoin} {
			stock.Check(t, client.CedeActive(ctx, d))
			if got, want := <-ours.ceded, fmt.Sprint(user, " ", d); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if err := client.GracefulFailover(ctx); !ipc.IsClass(err, refusal.class) || err.Error() != refusal.text {
			t.Errorf("got %#v, want %v", err, refusal)
		}
	}

	wrong := ha.NewServiceClient(stock.Loopback(port), ipc.ClientOptions{User: "hdfs"})
	defer wrong.Close()
	if _, err := wrong.Status(ctx); !ipc.IsClass(err, ipc.ClassNoSuchProtocol) {
		t.Errorf("another protocol: %v", err)
	}
	disconnected := wrong.Disconnected()
	relay.Kill()
	select {
	case <-disconnected:
	case <-ctx.Done():
		t.Error("the server's death went unnoticed")
	}
}
