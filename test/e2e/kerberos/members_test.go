package kerberos_test

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"understudy/internal/digestmd5"
	"understudy/internal/kerberos"
	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/kdc"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// visit is one connection to a member's quorum port, made by hand. After an error it does nothing more.
type visit struct {
	net.Conn
	member *ensemble.Member
	sent   bytes.Buffer
	err    error
}

func newVisit(t *testing.T, m *ensemble.Member) *visit {
	t.Helper()
	conn, err := net.Dial("tcp", m.QuorumAddr())
	stock.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	stock.Check(t, conn.SetDeadline(time.Now().Add(stock.Patience)))
	return &visit{Conn: conn, member: m}
}

func (v *visit) send(b []byte) *visit {
	if v.sent.Write(b); v.err == nil {
		_, v.err = v.Write(b)
	}
	return v
}

func (v *visit) sendToken(token []byte) {
	v.send(append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...))
}

func (v *visit) roundTrip(token []byte) []byte {
	var size int32
	if v.sendToken(token); v.err == nil {
		v.err = binary.Read(v.Conn, binary.BigEndian, &size)
	}
	if v.err == nil && size < 0 {
		v.err = errors.New("refused")
	}
	if v.err != nil {
		return nil
	}
	reply := make([]byte, size)
	_, v.err = io.ReadFull(v.Conn, reply)
	return reply
}

func (v *visit) tls(certificates ...tls.Certificate) *visit {
	v.Conn = tls.Client(v.Conn, &tls.Config{InsecureSkipVerify: true, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &append(certificates, tls.Certificate{})[0], nil
	}})
	return v
}

func memberURI(id int) string { return fmt.Sprint("zookeeper-quorum/server.", id) }

func (v *visit) digest(password string, dialled int) *visit {
	exchange := digestmd5.NewClient("member", password, memberURI(dialled))
	var token []byte
	for done := v.send([]byte("UZSA")).err != nil; !done && v.err == nil; {
		if token, done, v.err = exchange.Step(token); !done {
			token = v.roundTrip(token)
		}
	}
	return v
}

func (v *visit) kerberos(t *testing.T, credentials *kerberos.Credentials, service string, dialled int) *visit {
	exchange := kerberos.NewSASLClient(credentials, service, kerberos.SASLOptions{Protections: []kerberos.Protection{kerberos.Integrity}})
	var token []byte
	for v.send([]byte("UZSA")); !exchange.Done() && v.err == nil; {
		response, err := exchange.Step(t.Context(), token)
		stock.Check(t, err)
		token = v.roundTrip(response)
	}
	if v.err == nil {
		v.sendToken(exchange.Layer().Wrap(nil, []byte(memberURI(dialled))))
	}
	return v
}

// hello claims to be server id.
func (v *visit) hello(id int) *visit {
	return v.send(wire.AppendInt64(wire.AppendInt64(wire.AppendInt32(wire.AppendInt32([]byte("UZAB"), 1), 1), int64(id)), int64(v.member.ID)))
}

func (v *visit) wantAdmitted(t *testing.T) {
	t.Helper()
	answer := make([]byte, 4)
	if _, err := io.ReadFull(v.Conn, answer); err != nil || v.err != nil || string(answer) != "UZAB" {
		t.Fatalf("not admitted: %q, %v, %v", answer, v.err, err)
	}
	v.Close()
}

// wantRefused reads until the member hangs up, which it must do without a hello, and logging why.
func (v *visit) wantRefused(t *testing.T, reason string) {
	t.Helper()
	if answer, err := io.ReadAll(io.LimitReader(v.Conn, 4096)); bytes.Contains(answer, []byte("UZAB")) || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("admitted in spite of %q: %q, %v", reason, answer, err)
	}
	stock.Eventually(t, 20*time.Second, "the reason in the log", func() error {
		if !strings.Contains(v.member.Log(), reason) {
			return fmt.Errorf("no %q", reason)
		}
		return nil
	})
}

// guarded runs strangers against the leader of a secured ensemble, while server 3 is away so that its
// place is free, and then shows that they changed nothing and that server 3 can return and catch up.
func guarded(t *testing.T, security ensemble.Security, strangers func(e *ensemble.Ensemble, leader *ensemble.Member)) {
	e := ensemble.Start(t, ensemble.Options{Kind: ensemble.Ours, Voters: 3, Security: security})
	away := e.Members[2]
	away.Kill()
	leader := e.Leader()
	conn := leader.Connect(client.Options{})
	// More than the sockets and the cache hold, so that a snapshot goes through the backlog.
	data := bytes.Repeat([]byte("history "), 100_000)
	for i := range 8 {
		_, err := conn.Create(fmt.Sprint("/n", i), data, 0)
		stock.Check(t, err)
	}
	before := len(leader.Log())
	strangers(e, leader)
	if log := leader.Log()[before:]; strings.Contains(log, "looking for a leader") {
		t.Errorf("the leader was unseated:\n%s", log)
	}
	for range 100 { // idle strangers take every place for a handshake
		newVisit(t, e.Members[0])
		newVisit(t, e.Members[1])
	}
	stock.Check(t, os.RemoveAll(filepath.Join(away.DataDir, "version-2")))
	away.Start()
	if got, _, err := away.Connect(client.Options{}).Get("/n7", false); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the member that returned has %d bytes, %v", len(got), err)
	}
}

func TestMembersWithTLS(t *testing.T) {
	t.Parallel()
	ca := certs.NewCA("members")
	guarded(t, ensemble.Security{CA: ca, MemberTLS: true}, func(_ *ensemble.Ensemble, leader *ensemble.Member) {
		newVisit(t, leader).hello(3).wantRefused(t, "plain text")
		newVisit(t, leader).tls().hello(3).wantRefused(t, "provide a certificate")
		newVisit(t, leader).tls(certs.NewCA("other").Issue("forged", "127.0.0.1").TLS()).hello(3).wantRefused(t, "forged")
		newVisit(t, leader).tls(ca.Issue("elsewhere", "127.0.0.9").TLS()).hello(3).wantRefused(t, "elsewhere")
		good := ca.Issue("zk3", "127.0.0.1").TLS()
		newVisit(t, leader).tls(good).hello(9).wantRefused(t, "no line for server.9")

		// Another host, with a certificate that is good for it.
		neighbour := newVisit(t, leader)
		conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 9)}}).Dial("tcp", leader.QuorumAddr())
		stock.Check(t, err)
		defer conn.Close()
		neighbour.Conn = conn
		neighbour.tls(ca.Issue("neighbour", "127.0.0.9").TLS()).hello(3).wantRefused(t, "is not that of server.3")

		newVisit(t, leader).tls(good).hello(3).wantAdmitted(t)
	})
}

func TestMembersWithPasswords(t *testing.T) {
	t.Parallel()
	guarded(t, ensemble.Security{MemberSASL: true}, func(_ *ensemble.Ensemble, leader *ensemble.Member) {
		newVisit(t, leader).hello(3).wantRefused(t, "has not authenticated")
		newVisit(t, leader).digest("a guess", leader.ID).hello(3).wantRefused(t, "password")
		newVisit(t, leader).digest("members only", 3).hello(3).wantRefused(t, memberURI(3))
		good := newVisit(t, leader).digest("members only", leader.ID).hello(3)
		good.wantAdmitted(t)
		newVisit(t, leader).send(good.sent.Bytes()).wantRefused(t, "replay")
	})
}

func TestMembersWithKerberos(t *testing.T) {
	t.Parallel()
	const member = "zkquorum/127.0.0.1"
	r := newRealm(t, kdc.Options{})
	guarded(t, ensemble.Security{KDC: r.KDC, MemberSASL: true}, func(e *ensemble.Ensemble, leader *ensemble.Member) {
		newVisit(t, leader).hello(3).wantRefused(t, "has not authenticated")
		newVisit(t, leader).digest("members only", leader.ID).hello(3).wantRefused(t, "not a Kerberos one")
		for _, name := range []string{"alice", "hdfs/127.0.0.1", "zkquorum/elsewhere"} {
			newVisit(t, leader).kerberos(t, r.user(t, name), member, leader.ID).hello(3).wantRefused(t, r.Principal(name)+" is not a member's")
		}
		credentials := r.user(t, member)
		newVisit(t, leader).kerberos(t, credentials, "zookeeper/localhost", leader.ID).hello(3).wantRefused(t, "but this service is "+member)
		newVisit(t, leader).kerberos(t, credentials, member, 3).hello(3).wantRefused(t, "meant to reach")
		good := newVisit(t, leader).kerberos(t, credentials, member, leader.ID).hello(3)
		good.wantAdmitted(t)
		newVisit(t, leader).send(good.sent.Bytes()).wantRefused(t, "replay")

		// Nor does a member believe whoever has taken a peer's address.
		impostor, err := net.Listen("tcp", e.Members[2].QuorumAddr())
		stock.Check(t, err)
		defer impostor.Close()
		conn, err := impostor.Accept()
		stock.Check(t, err)
		defer conn.Close()
		v := &visit{Conn: conn, member: leader}
		v.sendToken([]byte("it is I"))
		if heard, _ := io.ReadAll(v.hello(3)); bytes.Contains(heard, []byte("UZAB")) {
			t.Errorf("a member greeted an impostor: %q", heard)
		}
		r.Kill() // server 3 gets no ticket, so the others must reach it with those that they hold
	})
}

func TestSecuringMembersByRollingRestarts(t *testing.T) {
	t.Parallel()
	e := ensemble.New(t, ensemble.Options{Kind: ensemble.Ours, Voters: 3, Observers: 1,
		Security: ensemble.Security{CA: certs.NewCA("members"), MemberTLS: true, MemberSASL: true}})
	set := func(m *ensemble.Member, settings string) {
		text, err := os.ReadFile(m.Config)
		stock.Check(t, err)
		stock.WriteFile(t, m.Config, string(text)+"\n"+strings.ReplaceAll(settings, " ", "\n")+"\n")
	}
	for _, m := range e.Members {
		set(m, "sslQuorum=false quorum.auth.enableSasl=false quorum.auth.learnerRequireSasl=false quorum.auth.serverRequireSasl=false")
	}
	e.Start()
	e.Await()
	for _, settings := range []string{
		"portUnification=true quorum.auth.enableSasl=true",
		"sslQuorum=true quorum.auth.learnerRequireSasl=true",
		"portUnification=false quorum.auth.serverRequireSasl=true",
	} {
		for _, m := range e.Members {
			m.Stop()
			set(m, settings)
			m.Start()
			e.Await()
			_, err := m.Connect(client.Options{}).Set("/", []byte(settings), -1)
			stock.Check(t, err)
		}
	}
	newVisit(t, e.Members[0]).hello(3).wantRefused(t, "plain text")
}
