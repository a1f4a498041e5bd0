package cluster

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"understudy/test/kdc"
	"understudy/test/stock"
)

// kdcTap relays the KDC requests of the controllers and JournalNodes. A
// controller shares its NameNode's principal, so the KDC's log cannot tell them apart.
type kdcTap struct {
	conf     string // a krb5.conf that names the relay
	requests atomic.Int64
}

func tapKDC(t stock.T, k *kdc.KDC) *kdcTap {
	t.Helper()
	host, _, _ := net.SplitHostPort(k.Address)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	stock.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	conf, err := os.ReadFile(k.Conf)
	stock.Check(t, err)
	tap := &kdcTap{conf: filepath.Join(k.Dir, "tapped-krb5.conf")}
	stock.WriteFile(t, tap.conf, strings.ReplaceAll(string(conf), k.Address, listener.Addr().String()))
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			tap.requests.Add(1)
			go relay(client, k.Address)
		}
	}()
	return tap
}

func relay(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

// DaemonRequests returns how often the controllers and JournalNodes, ours or
// stock, have turned to the KDC.
func (r *Realm) DaemonRequests() int { return int(r.tap.requests.Load()) }
