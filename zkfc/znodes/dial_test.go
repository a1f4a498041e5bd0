package znodes

import (
	"net"
	"path/filepath"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/zkauth"
	"understudy/test/certs"
)

// A server that once broke off a login, and is now silent, must not use up the other servers' turns.
func TestSilentServerCostsNoMoreAfterAFailedLogin(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	trust := certs.NewCA("zk").WriteTrustStore(filepath.Join(t.TempDir(), "trust.jks"), certs.JKS)
	client, err := zkauth.NewClient(map[string]string{"zookeeper.client.secure": "true",
		"zookeeper.ssl.trustStore.location": trust.Path, "zookeeper.ssl.trustStore.password": certs.Password}, nil)
	if err != nil {
		t.Fatal(err)
	}
	const timeout = 3 * time.Second
	s := &Session{config: hdfsconf.ZooKeeper{SessionTimeout: timeout, Servers: make([]hdfsconf.Address, 1)}, client: client, servers: newServers()}
	address := silent.Addr().String()
	_ = s.servers.record(address, brokenLogin{net.ErrClosed})
	began := time.Now()
	if _, err := s.dial("tcp", address, 0); err == nil || time.Since(began) > timeout {
		t.Errorf("the dial took %v of a session timeout of %v: %v", time.Since(began), timeout, err)
	}
}
