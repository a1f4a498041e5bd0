package securezk

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// recorder keeps each of a client's requests.
type recorder struct {
	net.Conn
	requests [][]byte
}

func (r *recorder) Write(b []byte) (int, error) {
	r.requests = append(r.requests, slices.Clone(b))
	return r.Conn.Write(b)
}

// greeted returns a connection that has had the connect reply and sent nothing since.
func greeted(t *testing.T, addr string, flags []string) net.Conn {
	conn, err := net.Dial("tcp", addr)
	stock.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	stock.Check(t, conn.SetDeadline(time.Now().Add(stock.Patience)))
	secured, err := ensemble.Client(t, flags...).Secure(t.Context(), conn, "localhost")
	stock.Check(t, err)
	_, err = secured.Write(wire.AppendFrame(nil, wire.ConnectRequest{TimeoutMillis: 30_000}))
	stock.Check(t, err)
	_, err = wire.ReadFrame(secured, nil, 1024)
	stock.Check(t, err)
	return secured
}

var readSecret = wire.AppendFrame(nil, wire.RequestHeader{Xid: 9, Op: wire.OpGetData}, wire.PathWatchRequest{Path: "/confidential"})

// demandRefusal sends requests and then a read, which a client that got in could make.
func demandRefusal(t *testing.T, conn net.Conn, requests ...[]byte) {
	t.Helper()
	_, err := conn.Write(append(slices.Concat(requests...), readSecret...))
	stock.Check(t, err)
	var last wire.ReplyHeader
	for err == nil && last.Xid != 9 {
		var frame []byte
		if frame, err = wire.ReadFrame(conn, nil, 1<<16); err == nil {
			last.Decode(wire.NewDecoder(frame))
		}
	}
	if last.Err != wire.SessionClosedRequireSASL {
		t.Errorf("the last reply was %+v", last)
	}
}

func TestEveryClientPortRefusesStrangers(t *testing.T) {
	admin := stock.Port(t)
	e := ensemble.Start(t, ensemble.Options{
		Kind: ensemble.Ours, Security: ensemble.Security{KDC: realm, CA: authority, Required: true},
		Settings: []string{"4lw.commands.whitelist=", "admin.enableServer=true", "admin.serverAddress=127.0.0.1", fmt.Sprint("admin.serverPort=", admin)},
	})
	m, ann, certificate := e.Members[0], e.Security.SASLFlags(t, "ann"), e.Security.TLSFlags(t, authority.Issue("ann"))
	owner := mustDial(t, m.Addr, ann...)
	_, err := owner.Create("/confidential", []byte("confidential"), wire.Ephemeral)
	stock.Check(t, err)
	_, err = owner.CreateWith("/owned", nil, owned, wire.Persistent, 0)
	stock.Check(t, err)
	_, _, err = owner.Get("/confidential", true)
	stock.Check(t, err)
	realm.Keytab(t, "other/localhost")

	for port, c := range map[string]struct {
		addr      string
		transport []string
	}{"clientPort": {m.Addr, nil}, "secureClientPort": {m.SecureAddr, certificate}} {
		refused := func(t *testing.T, flags []string, cause ...string) {
			awaitLog(t, m, func() {
				if _, err := dial(t, c.addr, slices.Concat(c.transport, flags)...); err == nil {
					t.Fatal("it got in")
				}
			}, cause...)
		}
		t.Run(port+" no credentials", func(t *testing.T) {
			awaitLog(t, m, func() { demandRefusal(t, greeted(t, c.addr, c.transport)) }, "has not authenticated")
		})
		t.Run(port+" a ticket for another service", func(t *testing.T) {
			refused(t, append(ann, "-Dzookeeper.sasl.client.username=other"), "other/localhost", m.Principal())
		})
		t.Run(port+" a principal that the ACL lacks", func(t *testing.T) {
			eve := mustDial(t, c.addr, slices.Concat(c.transport, e.Security.SASLFlags(t, "eve"))...)
			if _, _, err := eve.Get("/owned", false); !errors.Is(err, wire.NoAuth) {
				t.Errorf("got %v", err)
			}
		})
		t.Run(port+" a replayed login", func(t *testing.T) {
			login := &recorder{Conn: greeted(t, c.addr, c.transport)}
			stock.Check(t, ensemble.Client(t, ann...).Authenticate(t.Context(), login, "localhost"))
			awaitLog(t, m, func() { demandRefusal(t, greeted(t, c.addr, c.transport), login.requests...) }, "replay")
		})
		t.Run(port+" a weaker scheme", func(t *testing.T) {
			refused(t, ensemble.Security{Users: users}.SASLFlags(t, "bob"), "failed SASL")
			for _, scheme := range []string{"digest", "ip"} {
				auth := wire.AuthRequest{Scheme: scheme, Auth: []byte("ann:pw")}
				demandRefusal(t, greeted(t, c.addr, c.transport), wire.AppendFrame(nil, wire.RequestHeader{Xid: wire.XidAuth, Op: wire.OpAuth}, auth))
			}
		})
	}

	expired := authority.IssueFor(certs.Request{Name: "ann", NotAfter: time.Now().Add(-time.Minute)})
	for cause, flags := range map[string][]string{
		"plain text":            nil,
		"provide a certificate": append(slices.Clone(certificate), "-Dzookeeper.ssl.keyStore.location="),
		"CN=mallory":            e.Security.TLSFlags(t, certs.NewCA("ca").Issue("mallory")),
		"expired":               e.Security.TLSFlags(t, expired),
	} {
		t.Run("secureClientPort "+cause, func(t *testing.T) {
			awaitLog(t, m, func() {
				if _, err := dial(t, m.SecureAddr, slices.Concat(ann, flags)...); err == nil {
					t.Fatal("it got in")
				}
			}, cause)
		})
	}
	t.Run("secureClientPort old TLS", func(t *testing.T) {
		config := &tls.Config{RootCAs: authority.Pool(), MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11, Certificates: []tls.Certificate{authority.Issue("ann").TLS()}}
		awaitLog(t, m, func() {
			if conn, err := tls.Dial("tcp", m.SecureAddr, config); err == nil {
				t.Fatal("it got in", conn.Close())
			}
		}, "unsupported versions")
	})

	t.Run("monitoring shows no nodes or sessions", func(t *testing.T) {
		var shown string
		for word := range strings.FieldsSeq("conf cons crst dirs dump envi gtmk hash isro mntr ruok srst srvr stat stmk wchc wchp wchs") {
			answer, err := client.Word(t.Context(), m.Addr, word)
			stock.Check(t, err)
			shown += answer
		}
		for path := range strings.FieldsSeq("metrics commands/mntr commands/stat commands/leader commands/dump commands/cons commands/wchp commands/snapshot debug/pprof/heap") {
			response, err := http.Get("http://" + stock.Loopback(admin) + "/" + path)
			stock.Check(t, err)
			body, err := io.ReadAll(response.Body)
			stock.Check(t, errors.Join(err, response.Body.Close()))
			shown += string(body)
		}
		id := owner.Session().ID
		for _, secret := range []string{"confidential", "ann@", fmt.Sprintf("%x", id), fmt.Sprint(id), m.DataDir} {
			if strings.Contains(shown, secret) || !strings.Contains(shown, "znode_count") {
				t.Errorf("a stranger sees %q, or no figures:\n%s", secret, shown)
			}
		}
	})
}
