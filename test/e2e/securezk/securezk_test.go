// Package securezk judges zkserver's client ports against a real KDC, stock ZooKeeper and its Java client.
package securezk

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/kdc"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

var (
	realm     *kdc.KDC
	authority = certs.NewCA("ca")
	users     = map[string]string{"bob": "bob's secret", "super": "unused", "zoe": "pässword"}
)

func TestMain(m *testing.M) {
	code := 0
	failed := stock.Main(func(t stock.T) {
		stock.Exclusive(t)
		realm = kdc.Start(t, kdc.Options{})
		code = m.Run()
	})
	os.Exit(max(failed, code))
}

// dial makes one attempt, as a client with these -D flags.
func dial(t *testing.T, addr string, flags ...string) (*client.Conn, error) {
	t.Helper()
	c, err := client.Dial(t.Context(), addr, client.Options{Security: ensemble.Client(t, flags...)})
	if err == nil {
		t.Cleanup(c.Drop)
	}
	return c, err
}

func mustDial(t *testing.T, addr string, flags ...string) *client.Conn {
	t.Helper()
	c, err := dial(t, addr, flags...)
	stock.Check(t, err)
	return c
}

// owned is an ACL for whoever the caller has authenticated as.
var owned = []wire.ACL{{Perms: wire.PermAll, Scheme: "auth"}}

// awaitLog waits for a cause to be named. The server logs at most ten a second, so provoke runs each time.
func awaitLog(t *testing.T, m *ensemble.Member, provoke func(), phrases ...string) {
	t.Helper()
	before := len(m.Log())
	m.Await(fmt.Sprintf("to log %q", phrases), func() error {
		provoke()
		log := m.Log()[before:]
		for _, phrase := range phrases {
			if !strings.Contains(log, phrase) {
				return errors.New("it logged " + log[max(0, len(log)-1000):])
			}
		}
		return nil
	})
}
