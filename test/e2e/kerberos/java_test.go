package kerberos_test

import (
	"fmt"
	"strings"
	"testing"

	"understudy/internal/kerberos"
	"understudy/test/kdc"
	"understudy/test/stock"
)

var (
	enctypes = []string{"aes128-cts-hmac-sha1-96", "aes256-cts-hmac-sha1-96", "aes128-cts-hmac-sha256-128", "aes256-cts-hmac-sha384-192"}
	qops     = map[kerberos.Protection]string{kerberos.Authentication: "auth", kerberos.Integrity: "auth-int", kerberos.Privacy: "auth-conf"}
)

func TestAgainstJava(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{Enctypes: enctypes})
	j := startJava(t, r)
	for _, enctype := range enctypes {
		// Both the long-term keys and the session keys are of this type alone.
		user, service := "user-"+enctype, enctype+"/localhost"
		r.Admin(t, "addprinc -randkey -e "+enctype+" "+user, "addprinc -randkey -e "+enctype+" "+service, "setstr "+service+" session_enctypes "+enctype)
		keytab := r.Keytab(t, user, service)
		credentials, acceptor := r.login(t, keytab, user), r.acceptor(t, keytab, service)
		for level, qop := range qops {
			options := kerberos.SASLOptions{Protections: []kerberos.Protection{level}}
			t.Run(fmt.Sprintf("to Java/%s/%v", enctype, level), func(t *testing.T) {
				j.do(t, "login", keytab, service)
				j.do(t, "server", enctype, "auth,auth-int,auth-conf")
				client := kerberos.NewSASLClient(credentials, service, options)
				for challenge := ""; !client.Done(); {
					response, err := client.Step(t.Context(), []byte(challenge))
					stock.Check(t, err)
					challenge = j.do(t, "step", string(response))
				}
				if got, want := j.do(t, "agreed"), r.Principal(user)+" "+qop; got != want {
					t.Fatalf("Java agreed on %s, want %s", got, want)
				}
				exchangeMessages(t, j, client.Layer(), level)
			})
			// Hadoop's client asks for mutual authentication, and ZooKeeper's does not.
			for _, mutual := range []string{"true", "false"} {
				t.Run(fmt.Sprintf("from Java/%s/%v/mutual %s", enctype, level, mutual), func(t *testing.T) {
					j.do(t, "login", keytab, user)
					j.do(t, "client", enctype, "auth-conf,auth-int,auth", mutual, r.Principal(user))
					server := kerberos.NewSASLServer(acceptor, options)
					_, err := acceptJava(t, j, server)
					stock.Check(t, err)
					if got := j.do(t, "agreed"); got != qop || server.Peer() != r.Principal(user) {
						t.Fatalf("agreed on %s with %s", got, server.Peer())
					}
					exchangeMessages(t, j, server.Layer(), level)
				})
			}
		}
		if log := strings.Join(r.Requests(), "\n"); !strings.Contains(log, "ses="+enctype) {
			t.Errorf("the KDC issued no session key of %s:\n%s", enctype, log)
		}
	}

	keytab := r.Keytab(t, "alice", "nn/localhost", "HTTP/localhost")
	j.do(t, "login", keytab, "alice")
	t.Run("another's authorization id", func(t *testing.T) {
		server := kerberos.NewSASLServer(r.acceptor(t, keytab, "nn/localhost"), kerberos.SASLOptions{})
		j.do(t, "client", "nn", "auth", "true", "hdfs")
		_, err := acceptJava(t, j, server)
		wantError(t, err, kerberos.ErrWrongPrincipal, "alice@", "hdfs")
	})
	for _, mutual := range []string{"true", "false"} {
		t.Run("a whole exchange replayed/mutual "+mutual, func(t *testing.T) {
			acceptor := r.acceptor(t, keytab, "nn/localhost")
			j.do(t, "login", keytab, "alice")
			j.do(t, "client", "nn", "auth", mutual, "")
			recording, err := acceptJava(t, j, kerberos.NewSASLServer(acceptor, kerberos.SASLOptions{}))
			stock.Check(t, err)
			_, err = kerberos.NewSASLServer(acceptor, kerberos.SASLOptions{}).Step(recording[0])
			wantError(t, err, kerberos.ErrReplay, "alice@")

			j.do(t, "login", keytab, "alice") // lets a millisecond pass
			restarted := kerberos.NewSASLServer(r.acceptor(t, keytab, "nn/localhost"), kerberos.SASLOptions{})
			for _, response := range recording {
				_, err = restarted.Step(response)
			}
			if err == nil || restarted.Done() {
				t.Fatal("the recording was accepted after a restart")
			}
		})
	}
	t.Run("SPNEGO", func(t *testing.T) { testSPNEGO(t, r, j, keytab) })
	t.Run("auth_to_local", func(t *testing.T) { testRules(t, r, j) })
}

// acceptJava returns all that Java's client sent.
func acceptJava(t *testing.T, j *java, server *kerberos.SASLServer) (responses [][]byte, err error) {
	t.Helper()
	for challenge := []byte(nil); !server.Done() && err == nil; {
		responses = append(responses, []byte(j.do(t, "step", string(challenge))))
		challenge, err = server.Step(responses[len(responses)-1])
	}
	return responses, err
}

func exchangeMessages(t *testing.T, j *java, layer *kerberos.Layer, level kerberos.Protection) {
	t.Helper()
	if layer.Protection() != level {
		t.Fatalf("we agreed on %v", layer.Protection())
	}
	if level == kerberos.Authentication {
		return
	}
	for _, size := range []int{1, 15, 16, 17, 31, 32, 33, 1000, layer.MaxMessage()} {
		message := strings.Repeat("edit log", size)[:size]
		token := string(layer.Wrap(nil, []byte(message)))
		if size > 8 && strings.Contains(token, message) != (level == kerberos.Integrity) {
			t.Errorf("the token does not suit %v", level)
		}
		if j.do(t, "unwrap", token) != message {
			t.Errorf("Java misread %d bytes", size)
		}
		if got, err := layer.Unwrap([]byte(j.do(t, "wrap", message))); err != nil || string(got) != message {
			t.Errorf("we misread %d bytes: %v", size, err)
		}
	}
}

func testRules(t *testing.T, r *realm, j *java) {
	principals := []string{"alice", "alice@EXAMPLE.TEST", "Alice@CORP.COM", "nn/a.b.c@EXAMPLE.TEST", "jn/h@EXAMPLE.TEST", "nn/host",
		"joe/admin@CORP.COM", "a.b.c@OTHER", "nn/h@EXAMPLE.TEST.EVIL", "xnn/h@EXAMPLE.TEST", "a@b@c", "a/b/c@EXAMPLE.TEST", "aab@X"}
	for _, rules := range []string{
		"DEFAULT", "DEFAULT/L",
		"RULE:[2:$1@$0]([nj]n@EXAMPLE.TEST)s/.*/hdfs/\n  DEFAULT",
		"RULE:[2:$1/$2@$0]([ndj]n/.*@EXAMPLE\\.TEST)s/.*/hdfs/ RULE:[1:$1@$0](.*@CORP.COM)s/@.*//",
		"RULE:[1:$1@$0](.*@\\QCORP.COM\\E$)s/@\\QCORP.COM\\E$///L\r\nDEFAULT",
		"RULE:[1:$1]/L RULE:[2:$1]", "RULE:[1:$1]L", "RULE:[1:$1@$0]", "RULE:[2:$1;$2](^.*;admin$)s/;admin$//",
		"RULE:[1:$1](a.b.c)s/\\./_/g", "RULE:[1:$1]s/\\./_/", "RULE:[1:$1]s/[A-Z]/X/g/L", "RULE:[1:$1]s/[A-Z]/X/gL",
		"RULE:[1:$1@$0](.*)s/(.*)@(.*)/$2-$1/", "RULE:[1:$1]s/(a)(b)?/$2$1x$10\\$/", "RULE:[1:$1]s/(?<first>.).*/${first}/",
		"RULE:[1:$1]s/.*/hdfs/g", "RULE:[1:$1]s/a*/-/g", "RULE:[1:$1]s/^a*/-/g", "RULE:[2:$1](n|nn)", "RULE:[2:$1](n.*?)s/n/x/",
		"RULE:[1:$2]", "RULE:[1:$]", "RULE:[1:$1]s/a/$1/", "RULE:[1:$1](a(b))", "RULE:[x:$1]", "RULE:[1:$1]s/a/b", "RULE:[1:$1]([)", "NONSENSE",
		"RULE:[1:$1]s/.*//", "RULE:[1:$1]RULE:[2:$2]DEFAULT",
	} {
		for _, mechanism := range []string{"hadoop", "MIT"} {
			for _, principal := range principals {
				want, javaErr := j.try(t, "shortName", rules, mechanism, principal)
				got := ""
				parsed, err := kerberos.ParseRules(rules, mechanism, r.Realm)
				if err == nil {
					got, err = parsed.ShortName(principal)
				}
				if got != want || (err == nil) != (javaErr == nil) {
					t.Errorf("%q (%s) on %s: got %q, %v; Hadoop gives %q, %v", rules, mechanism, principal, got, err, want, javaErr)
				}
			}
		}
	}
}
