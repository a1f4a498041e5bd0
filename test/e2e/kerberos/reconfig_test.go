package kerberos_test

import (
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

// startWithout runs a secured ensemble whose members' files do not list the last voter, which is left stopped.
func startWithout(t *testing.T, voters int, security ensemble.Security) (e *ensemble.Ensemble, joiner *ensemble.Member) {
	e = ensemble.New(t, ensemble.Options{Kind: ensemble.Ours, Voters: voters, Security: security,
		Settings: []string{"reconfigEnabled=true", "standaloneEnabled=false", "skipACL=yes"}})
	joiner = e.Members[voters-1]
	for _, m := range e.Members[:voters-1] {
		text, err := os.ReadFile(m.Config)
		stock.Check(t, err)
		stock.WriteFile(t, m.Config, strings.Replace(string(text), joiner.ServerLine(), "", 1))
		m.Start()
	}
	_, err := e.Leader().Connect(client.Options{}).Create("/history", []byte("ours"), 0)
	stock.Check(t, err)
	return e, joiner
}

func reconfig(t *testing.T, e *ensemble.Ensemble, joining, leaving string) {
	t.Helper()
	conn := e.Members[0].Connect(client.Options{})
	stock.Eventually(t, stock.Patience, "the reconfig", func() error {
		_, _, err := conn.Reconfig(wire.ReconfigRequest{Joining: joining, Leaving: leaving, ConfigID: -1})
		return err
	})
}

func wantHistory(t *testing.T, m *ensemble.Member) {
	t.Helper()
	if got, _, err := m.Connect(client.Options{}).Get("/history", false); err != nil || string(got) != "ours" {
		t.Fatalf("server %d has %q, %v", m.ID, got, err)
	}
}

// A link carries the history and can announce a membership, so a trusted certificate alone must not get one.
func TestReconfigWithTLSAlone(t *testing.T) {
	t.Parallel()
	ca := certs.NewCA("members")
	e, joiner := startWithout(t, 2, ensemble.Security{CA: ca, MemberTLS: true})
	first, trusted := e.Members[0], ca.Issue("any host", "127.0.0.1").TLS()
	newVisit(t, first).tls(trusted).hello(9).wantRefused(t, "no line for server.9")

	// A second voter is part of every majority, so it can come in only as an observer.
	reconfig(t, e, strings.Replace(joiner.ServerLine(), "participant", "observer", 1), "")
	joiner.Start()
	wantHistory(t, joiner)
	reconfig(t, e, joiner.ServerLine(), "")

	reconfig(t, e, "", fmt.Sprint(joiner.ID))
	joiner.Kill()
	newVisit(t, first).tls(trusted).hello(joiner.ID).wantRefused(t, "no line for server.2")
}

// SASL tells a member from a stranger, so with it a new one may catch up before it is added, as in stock.
func TestReconfigWithSASL(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"passwords", "Kerberos"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			security := ensemble.Security{CA: certs.NewCA("members"), MemberTLS: true, MemberSASL: true}
			if mechanism == "Kerberos" {
				security.KDC = kdc.Start(t, kdc.Options{})
			}
			e, joiner := startWithout(t, 2, security)
			newVisit(t, e.Members[0]).tls(security.CA.Issue("any host", "127.0.0.1").TLS()).hello(9).wantRefused(t, "has not authenticated")
			joiner.Start()
			reconfig(t, e, joiner.ServerLine(), "")
			wantHistory(t, joiner)
		})
	}
}
