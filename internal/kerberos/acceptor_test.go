package kerberos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const service = "nn/host@R"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func keytabWith(t testing.TB, password string) string {
	table := keytab.New()
	if err := table.AddEntry("nn/host", "R", password, time.Unix(1, 0), 1, 17); err != nil {
		t.Fatal(err)
	}
	return string(must(table.Marshal()))
}

func newTestAcceptor(t testing.TB) *Acceptor {
	dir := t.TempDir()
	conf := must(LoadConfig(writeFile(t, dir+"/krb5.conf", "[libdefaults]\ndefault_realm = R\n")))
	return must(NewAcceptor(conf, writeFile(t, dir+"/keytab", keytabWith(t, "first")), "nn/host"))
}

// holder returns credentials with a ticket such as a KDC would issue for a, after change.
func holder(a *Acceptor, change func(*messages.EncTicketPart)) *Credentials {
	client, realm := toWire("alice@R")
	now, session := time.Now().UTC(), key{&enctypes[0], make([]byte, 32)}
	part := messages.EncTicketPart{Flags: types.NewKrbFlags(), Key: session.wire(), CRealm: realm, CName: client, AuthTime: now, EndTime: now.Add(100 * time.Hour)}
	if change != nil {
		change(&part)
	}
	t := &ticket{session: session, expires: now.Add(100 * time.Hour)}
	t.SName, t.Realm = toWire(service)
	t.EncPart = a.keytab.entries[0].encrypt(keyusage.KDC_REP_TICKET, asn1tools.AddASNAppTag(must(asn1.Marshal(part)), asnAppTag.EncTicketPart))
	c := newCredentials(a.conf, "alice@R", nil)
	c.slots[service] = &slot{current: t}
	return c
}

func firstToken(c *Credentials) []byte {
	_, token, _ := c.Initiate(context.Background(), service)
	return token
}

func wantError(t *testing.T, err, cause error, text string) {
	t.Helper()
	if !errors.Is(err, cause) || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %v, with %q", err, cause, text)
	}
}

func TestAcceptorChecksTheTicket(t *testing.T) {
	a := newTestAcceptor(t)
	for _, c := range []struct {
		change func(*messages.EncTicketPart)
		cause  error
		text   string
	}{
		{nil, nil, ""},
		{func(p *messages.EncTicketPart) { p.EndTime = p.AuthTime.Add(-4 * time.Minute) }, nil, ""},
		{func(p *messages.EncTicketPart) { p.EndTime = p.AuthTime.Add(-6 * time.Minute) }, ErrExpired, "alice@R"},
		{func(p *messages.EncTicketPart) { p.StartTime = p.AuthTime.Add(time.Hour) }, ErrClockSkew, "ahead"},
		{func(p *messages.EncTicketPart) { types.SetFlag(&p.Flags, flags.Invalid) }, ErrToken, "postdated"},
		{func(p *messages.EncTicketPart) { p.CRealm = "OTHER" }, ErrToken, "did not prove"},
		{func(p *messages.EncTicketPart) { p.Key = enctypes[0].randomKey().wire() }, ErrToken, "did not prove"},
		{func(p *messages.EncTicketPart) { p.Key.KeyType = 23 }, ErrToken, "AES"},
		{func(p *messages.EncTicketPart) { p.CName.NameString = []string{"nn/host"} }, ErrWrongPrincipal, "mistaken"},
		{func(p *messages.EncTicketPart) { p.CName.NameString = []string{"WELLKNOWN", "ANONYMOUS"} }, ErrWrongPrincipal, "anonymous"},
	} {
		_, err := a.Accept(firstToken(holder(a, c.change)))
		wantError(t, err, c.cause, c.text)
	}
}

func TestAcceptorChecksTheRealmsCrossed(t *testing.T) {
	a := newTestAcceptor(t)
	a.conf.profile.values[profileKey([]string{"capaths", "FAR", "R"})] = []string{"CORP.COM", "EU.CORP.COM"}
	for _, c := range []struct {
		crossed string
		checked bool
		cause   error
	}{
		{"", false, nil},
		{"ROGUE", true, nil},
		{"CORP.COM,EU.", false, nil},
		{"ROGUE", false, ErrWrongPrincipal},
		{"CORP.COM,US.", false, ErrWrongPrincipal},
		{",CORP.COM", false, ErrWrongPrincipal},
	} {
		alice := holder(a, func(p *messages.EncTicketPart) {
			p.CRealm, p.Transited = "FAR", messages.TransitedEncoding{TRType: 1, Contents: []byte(c.crossed)}
			if c.checked {
				types.SetFlag(&p.Flags, flags.TransitedPolicyChecked)
			}
		})
		alice.principal = "alice@FAR"
		_, err := a.Accept(firstToken(alice))
		wantError(t, err, c.cause, "[capaths]")
	}
}

func TestAcceptorTakesOnlyPermittedKeys(t *testing.T) {
	a := newTestAcceptor(t)
	alice := holder(a, nil) // her session key is of type 18
	initiator, _, _ := alice.Initiate(t.Context(), service)
	initiator.authenticator.SubKey = findEnctype(19).randomKey().wire()
	withSubkey := frame(requestToken, must(initiator.ticket.present(initiator.authenticator, keyusage.AP_REQ_AUTHENTICATOR)))

	a.conf.permitted = []int32{17, 18}
	_, err := a.Accept(withSubkey)
	wantError(t, err, ErrToken, "permitted_enctypes")
	a.conf.permitted = []int32{17}
	_, err = a.Accept(firstToken(alice))
	wantError(t, err, ErrToken, "permitted_enctypes")
}

func TestAcceptorOverTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newTestAcceptor(t)
		alice := holder(a, nil)
		accept := func(a *Acceptor, token []byte, cause error, text string) {
			t.Helper()
			_, err := a.Accept(token)
			wantError(t, err, cause, text)
		}
		token, late := firstToken(alice), firstToken(alice)
		accept(a, token, nil, "")
		time.Sleep(4 * time.Minute)
		accept(a, token, ErrReplay, "presented before")
		restarted := must(NewAcceptor(a.conf, a.keytab.path, service))
		accept(restarted, token, ErrReplay, "4m0s before this server started")
		// A client with a slow clock must still get through SASL at once.
		_, err := NewSASLServer(restarted, SASLOptions{}).Step(late)
		wantError(t, err, nil, "")
		time.Sleep(2 * time.Minute)
		accept(a, late, ErrClockSkew, "6m0s behind")

		// A broken file costs no key, but one that is taken out of the file is revoked.
		writeFile(t, a.keytab.path, "half a file")
		accept(a, firstToken(alice), nil, "")
		writeFile(t, a.keytab.path, keytabWith(t, "second"))
		accept(a, firstToken(alice), ErrKeytab, a.keytab.path)
		accept(a, firstToken(holder(a, nil)), nil, "")
	})
}

func TestInitiatorChecksTheReply(t *testing.T) {
	a := newTestAcceptor(t)
	alice := holder(a, nil)
	earlier := must(a.Accept(firstToken(alice))).Reply
	time.Sleep(time.Millisecond)
	initiator, token, _ := alice.Initiate(t.Context(), service)
	reply := must(a.Accept(token)).Reply
	altered := slices.Clone(reply)
	altered[len(altered)-1]++
	for cause, reply := range map[error][]byte{ErrReplay: earlier, ErrWrongPrincipal: altered, ErrToken: nil, nil: reply} {
		_, err := initiator.Finish(reply)
		wantError(t, err, cause, service)
	}
}

func TestSASLAllowsNoLowerProtection(t *testing.T) {
	a := newTestAcceptor(t)
	for _, cheat := range []bool{false, true} {
		client, server := NewSASLClient(holder(a, nil), service, SASLOptions{}), NewSASLServer(a, SASLOptions{Protections: []Protection{Privacy}})
		var token []byte
		for range 2 {
			token = must(server.Step(must(client.Step(t.Context(), token))))
		}
		_, err := client.Step(t.Context(), token)
		if cheat {
			_, err = server.Step(client.layer.Wrap(nil, []byte{byte(Authentication), 0, 0, 0}))
		}
		wantError(t, err, ErrProtection, "privacy")
		if client.Done() || server.Done() || server.Peer() != "" {
			t.Error("the exchange went on")
		}
	}
}

func TestReplayCacheIsBoundedAndAFloodHarmsOnlyItsSender(t *testing.T) {
	cache, start := newReplayCache(time.Minute, 100), time.Now()
	admit := func(peer string, n int) error {
		return cache.admit(peer, start.Add(time.Duration(n)*time.Millisecond), fmt.Append(nil, peer, n), false)
	}
	wantError(t, admit("quiet", 2), nil, "")
	for n := range 1000 {
		wantError(t, admit("flood", n+1), nil, "")
	}
	for n := range 1000 {
		wantError(t, admit("flood", n+1), ErrReplay, "flood")
	}
	wantError(t, admit("quiet", 1), nil, "")
	wantError(t, admit("quiet", 2), ErrReplay, "quiet")
	if cache.size > 100 {
		t.Errorf("it holds %d", cache.size)
	}
}

func TestKeytabErrorsHoldNoKeys(t *testing.T) {
	a := newTestAcceptor(t)
	content, secret := keytabWith(t, "first"), a.keytab.entries[0].value
	for end := range len(content) - 4 {
		_, err := a.keytab.parse([]byte(content[:end]))
		if !errors.Is(err, ErrKeytab) || strings.Contains(err.Error(), string(secret[:4])) {
			t.Errorf("cut at %d: %q", end, err)
		}
	}
}

// FuzzTokens gives the same bytes to all that reads from a peer, a KDC or a binary file.
func FuzzTokens(f *testing.F) {
	a := newTestAcceptor(f)
	initiator, token, _ := holder(a, nil).Initiate(context.Background(), service)
	refused := messages.NewKRBError(types.PrincipalName{}, "R", 37, "skew")
	for _, seed := range []string{string(token), string(must(a.Accept(token)).Reply), string(frame(errorToken, must(refused.Marshal()))),
		keytabWith(f, "first"), "\x05\x04\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01R\x00\x00\x00\x01a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if accepted, err := a.Accept(data); err == nil && accepted.Peer != "alice@R" {
			t.Errorf("accepted %s", accepted.Peer)
		}
		_, _ = initiator.Finish(data)
		_, _ = a.keytab.parse(data)
		parseCache(data)
		preauthEnctypes(data)
	})
}

func BenchmarkSASL(b *testing.B) {
	a := newTestAcceptor(b)
	alice := holder(a, nil)
	for b.Loop() {
		client, server := NewSASLClient(alice, service, SASLOptions{}), NewSASLServer(a, SASLOptions{})
		for token := []byte(nil); !server.Done(); {
			token = must(server.Step(must(client.Step(b.Context(), token))))
		}
	}
}
