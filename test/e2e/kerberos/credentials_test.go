package kerberos_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/internal/kerberos"
	"understudy/test/kdc"
	"understudy/test/stock"
)

const nn = "nn/localhost"

func (r *realm) awaitIssued(t *testing.T, service string, count int) {
	t.Helper()
	stock.Eventually(t, stock.Patience, "tickets for "+service, func() error {
		issued := 0
		for _, line := range r.Requests() {
			if strings.Contains(line, "ISSUE") && strings.HasSuffix(line, " for "+r.Principal(service)) {
				issued++
			}
		}
		if issued < count {
			return fmt.Errorf("%d of %d", issued, count)
		}
		return nil
	})
}

// ended is a context with which only a ticket already held can be used.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestRenewsThroughExpiriesAndAnOutage(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{TicketLife: 4 * time.Second})
	acceptor := r.acceptor(t, r.Keytab(t, nn), nn)
	credentials := r.user(t, "zkfc")
	credentials.KeepFresh(nn)
	r.awaitIssued(t, nn, 4) // with nobody asking
	stock.Check(t, connect(t.Context(), credentials, nn, acceptor))
	if n := len(r.Requests()); n > 30 {
		t.Errorf("four renewals took %d requests", n)
	}

	r.Kill()
	var err error
	stock.Eventually(t, stock.Patience, "the ticket to expire", func() error {
		if err = connect(t.Context(), credentials, nn, acceptor); err == nil {
			return errors.New("it still works")
		}
		return nil
	})
	wantError(t, err, kerberos.ErrExpired, nn)
	wantError(t, err, kerberos.ErrUnreachable, r.Address)
	_, err = credentials.State()
	wantError(t, err, kerberos.ErrUnreachable)

	r.Restart(t)
	stock.Eventually(t, stock.Patience, "renewal in the background", func() error { return connect(ended(), credentials, nn, acceptor) })
}

func TestHeldTicketsNeedNoKDC(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{})
	acceptor := r.acceptor(t, r.Keytab(t, nn, "jn/localhost"), "*")
	credentials := r.user(t, "zkfc")
	credentials.KeepFresh(nn)
	r.awaitIssued(t, nn, 1)
	stock.Check(t, connect(t.Context(), credentials, nn, acceptor))
	before := len(r.Requests())
	for range 20 {
		stock.Check(t, connect(ended(), credentials, nn, acceptor))
	}
	if after := len(r.Requests()); after != before || after != 3 {
		t.Errorf("the KDC had %d requests, then %d; want 3", before, after)
	}

	r.Signal(syscall.SIGSTOP)
	stock.Check(t, connect(t.Context(), credentials, nn, acceptor))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantError(t, connect(ctx, credentials, "jn/localhost", acceptor), kerberos.ErrUnreachable, "jn/localhost")
	wantError(t, credentials.Check(ctx), kerberos.ErrUnreachable)
	stock.Check(t, connect(t.Context(), credentials, nn, acceptor))
}

func TestRotation(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{})
	t.Run("of our own key", func(t *testing.T) {
		keytab := r.Keytab(t, "zkfc")
		credentials := r.login(t, keytab, "zkfc")
		stock.Check(t, credentials.Check(t.Context()))
		r.Rotate(t, keytab, "zkfc")
		stock.Check(t, credentials.Check(t.Context()))
		r.Rotate(t, "", "zkfc")
		wantError(t, credentials.Check(t.Context()), kerberos.ErrKeytab, keytab, "stale", "kvno [2 1]")
		if expires, _ := credentials.State(); time.Until(expires) < time.Hour {
			t.Errorf("the failure cost the login, which now ends at %v", expires)
		}
		copyFile(t, r.Keytab(t, "zkfc"), keytab)
		stock.Check(t, credentials.Check(t.Context()))

		// A keytab that arrives before the KDC has its key.
		other := kdc.Start(t, kdc.Options{})
		early := other.Keytab(t, "zkfc")
		other.Rotate(t, early, "zkfc")
		copyFile(t, early, keytab)
		stock.Check(t, credentials.Check(t.Context()))
	})
	t.Run("of a service's key", func(t *testing.T) {
		keytab := r.Keytab(t, nn)
		stale := r.acceptor(t, r.Keytab(t, nn), nn)
		acceptor, early := r.acceptor(t, keytab, nn), r.user(t, "early")
		stock.Check(t, connect(t.Context(), early, nn, acceptor))
		r.Rotate(t, "", nn)
		wantError(t, connect(t.Context(), r.user(t, "late"), nn, acceptor), kerberos.ErrKeytab, keytab, "kvno 2", "kvno [1]")

		// The service keeps the old key through a broken file, and loses it with a new one.
		renewed := r.user(t, "renewed")
		stock.WriteFile(t, keytab, "half a file")
		stock.Check(t, connect(t.Context(), early, nn, acceptor))
		copyFile(t, r.Keytab(t, nn), keytab)
		stock.Check(t, connect(t.Context(), renewed, nn, acceptor))
		_, token, err := early.Initiate(t.Context(), nn)
		stock.Check(t, err)
		_, err = acceptor.Accept(token)
		wantError(t, err, kerberos.ErrKeytab, "kvno 1", "kvno [2]")

		// A client with the old ticket gets a new one, and keeps the old for a service that has only that key.
		stock.Check(t, connect(t.Context(), early, nn, acceptor))
		stock.Check(t, connect(ended(), early, nn, stale))
	})
	t.Run("of the KDC's key", func(t *testing.T) {
		credentials := r.user(t, "jn")
		stock.Check(t, credentials.Check(t.Context()))
		r.Admin(t, "cpw -randkey krbtgt/"+r.Realm)
		stock.Check(t, connect(t.Context(), credentials, nn, r.acceptor(t, r.Keytab(t, nn), nn)))
	})
}

// A KDC may lock a principal out, and with it the NameNode that shares it, after a few wrong keys.
func TestStaleKeytabIsNotTriedForEachCall(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{})
	keytab, acceptor := r.Keytab(t, "zkfc"), r.acceptor(t, r.Keytab(t, nn), nn)
	r.Rotate(t, "", "zkfc")
	credentials := r.login(t, keytab, "zkfc")
	for range 20 {
		wantError(t, connect(t.Context(), credentials, nn, acceptor), kerberos.ErrKeytab, "stale")
	}
	if wrong := strings.Count(strings.Join(r.Requests(), "\n"), "PREAUTH_FAILED"); wrong == 0 || wrong > 3 {
		t.Errorf("20 calls showed the KDC %d wrong keys", wrong)
	}
	copyFile(t, r.Keytab(t, "zkfc"), keytab)
	stock.Check(t, connect(t.Context(), credentials, nn, acceptor))
}

// Nothing protects a request to log in, so the KDC may answer another than the one that we made.
func TestLoginRefusesATicketForAnotherService(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{})
	keytab := r.Keytab(t, "zkfc", "krbtgx/"+r.Realm)
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	stock.Check(t, err)
	defer relay.Close()
	go func() {
		for in, err := relay.Accept(); err == nil; in, err = relay.Accept() {
			request := make([]byte, 4096)
			n, _ := in.Read(request)
			if out, err := net.Dial("tcp", r.Address); err == nil {
				_, _ = out.Write(bytes.ReplaceAll(request[:n], []byte("krbtgt"), []byte("krbtgx")))
				_, _ = io.Copy(in, out)
				out.Close()
			}
			in.Close()
		}
	}()
	conf, err := os.ReadFile(r.Conf)
	stock.Check(t, err)
	stock.WriteFile(t, r.Conf, strings.Replace(string(conf), r.Address, relay.Addr().String(), 1))
	r.loadConfig(t)
	wantError(t, r.login(t, keytab, "zkfc").Check(t.Context()), kerberos.ErrToken, "krbtgx/")
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{})
	keytab := r.Keytab(t, nn, "jn/localhost", "gone", "plain")
	r.Admin(t, "delprinc -force gone", "modprinc -requires_preauth plain", "addprinc -randkey -e camellia128-cts old")
	content, err := os.ReadFile(keytab)
	stock.Check(t, err)
	short := filepath.Join(t.TempDir(), "short")
	stock.WriteFile(t, short, string(content[:100]))
	for _, c := range [][3]string{
		{keytab + ".missing", nn, "does not exist"},
		{r.Conf, nn, "not a keytab"},
		{short, nn, "cut short"},
		{keytab, "nn/other", "jn/localhost@"},
		{r.Keytab(t, "old"), "old", "no AES key"},
	} {
		_, err := kerberos.FromKeytab(r.conf, c[0], c[1], nil)
		wantError(t, err, kerberos.ErrKeytab, c[0], c[2])
	}
	wantError(t, r.login(t, keytab, "gone").Check(t.Context()), kerberos.ErrWrongPrincipal, "gone@")
	plain := r.login(t, keytab, "plain")
	wantError(t, plain.Check(t.Context(), "nn/nowhere"), kerberos.ErrWrongPrincipal, "nn/nowhere@")
	wantError(t, plain.Check(t.Context(), "nn/localhost@NOWHERE.TEST"), kerberos.ErrWrongPrincipal, "no trust")
	wantError(t, connect(t.Context(), r.user(t, "alice"), "jn/localhost", r.acceptor(t, keytab, nn)), kerberos.ErrWrongPrincipal, "jn/localhost@", "nn/localhost@")
	r.Rotate(t, "", "plain")
	wantError(t, plain.Check(t.Context()), kerberos.ErrKeytab, "stale")
}

func TestTicketCache(t *testing.T) {
	r := newRealm(t, kdc.Options{})
	acceptor := r.acceptor(t, r.Keytab(t, nn, "jn/localhost"), "*")
	brief, cache := r.Kinit(t, "bob", "-l", "2s"), r.Kinit(t, "alice")
	stock.MustRun(t, r.Command("kvno", "-c", cache, nn))
	collection := t.TempDir()
	stock.MustRun(t, r.Command("kinit", "-c", "DIR:"+collection, "-kt", r.Keytab(t, "alice"), "alice"))
	for _, name := range []string{cache, "FILE:" + cache, "DIR:" + collection} {
		t.Setenv("KRB5CCNAME", name)
		credentials, err := kerberos.FromCache(r.conf, "")
		stock.Check(t, err)
		stock.Check(t, connect(t.Context(), credentials, "jn/localhost", acceptor))
		credentials.Close()
	}
	r.Kill()
	credentials, err := kerberos.FromCache(r.conf, cache)
	stock.Check(t, err)
	defer credentials.Close()
	stock.Check(t, connect(t.Context(), credentials, nn, acceptor))

	for name, text := range map[string]string{"KEYRING:persistent:0": "KRB5CCNAME=FILE:", "KCM:": "KCM", cache + ".missing": "kinit", r.Conf: "not a Kerberos ticket cache"} {
		_, err := kerberos.FromCache(r.conf, name)
		wantError(t, err, kerberos.ErrNoTicket, text)
	}
	stock.Eventually(t, stock.Patience, "expiry", func() error {
		if _, err = kerberos.FromCache(r.conf, brief); err == nil {
			return errors.New("it is still valid")
		}
		return nil
	})
	wantError(t, err, kerberos.ErrExpired, "bob@", "kinit")
}

func TestCrossRealm(t *testing.T) {
	t.Parallel()
	corp, middle, hadoop := newRealm(t, kdc.Options{Realm: "CORP.TEST"}), newRealm(t, kdc.Options{Realm: "MIDDLE.TEST"}), newRealm(t, kdc.Options{})
	corp.Trust(t, middle.KDC)
	middle.Trust(t, hadoop.KDC)
	paths := "[capaths]\nCORP.TEST = {\nEXAMPLE.TEST = MIDDLE.TEST\n}\n"
	conf, err := os.ReadFile(middle.Conf) // it knows all three KDCs
	stock.Check(t, err)
	stock.WriteFile(t, corp.Conf, string(conf)+paths+"[domain_realm]\n.hadoop.test = EXAMPLE.TEST\n")
	stock.WriteFile(t, hadoop.Conf, string(conf)+paths)
	hadoop.Restart(t)
	corp.loadConfig(t)
	alice := corp.user(t, "alice@CORP.TEST")
	stock.Check(t, connect(t.Context(), alice, nn+"@MIDDLE.TEST", middle.acceptor(t, middle.Keytab(t, nn), nn)))
	stock.Check(t, connect(t.Context(), alice, "nn/a.hadoop.test", hadoop.acceptor(t, hadoop.Keytab(t, "nn/a.hadoop.test@EXAMPLE.TEST"), "nn/*")))
}

func TestFindsAKDCThatAnswers(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{})
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	stock.Check(t, err)
	defer silent.Close()
	write := func(addresses ...string) {
		stock.WriteFile(t, r.Conf, "[libdefaults]\ndefault_realm = "+r.Realm+"\n[realms]\n"+r.Realm+" = {\nkdc = "+strings.Join(addresses, "\nkdc = ")+"\n}\n")
		r.loadConfig(t)
	}
	write(stock.Loopback(stock.Port(t)), silent.Addr().String(), r.Address)
	stock.Check(t, r.user(t, "alice").Check(t.Context()))

	// A KDC that serves UDP alone.
	profile, err := os.ReadFile(filepath.Join(r.Dir, "kdc.conf"))
	stock.Check(t, err)
	port := stock.Loopback(stock.Port(t))
	stock.WriteFile(t, filepath.Join(r.Dir, "kdc.conf"), strings.Replace(string(profile), "kdc_listen = "+r.Address, "kdc_listen = "+port, 1))
	r.Restart(t)
	write(port)
	stock.Check(t, r.user(t, "alice").Check(t.Context()))
}
