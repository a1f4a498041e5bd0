// Package kerberos_test judges internal/kerberos against MIT's KDC and tools, the JDK and Hadoop.
package kerberos_test

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/internal/kerberos"
	"understudy/test/kdc"
	"understudy/test/stock"
)

type realm struct {
	*kdc.KDC
	conf *kerberos.Config
}

func newRealm(t *testing.T, options kdc.Options) *realm {
	t.Helper()
	r := &realm{KDC: kdc.Start(t, options)}
	r.loadConfig(t)
	return r
}

func (r *realm) loadConfig(t *testing.T) {
	t.Helper()
	var err error
	r.conf, err = kerberos.LoadConfig(r.Conf)
	stock.Check(t, err)
}

func (r *realm) login(t *testing.T, keytab, name string) *kerberos.Credentials {
	t.Helper()
	credentials, err := kerberos.FromKeytab(r.conf, keytab, name, nil)
	stock.Check(t, err)
	t.Cleanup(credentials.Close)
	return credentials
}

func (r *realm) user(t *testing.T, name string) *kerberos.Credentials {
	t.Helper()
	return r.login(t, r.Keytab(t, name), name)
}

func (r *realm) acceptor(t *testing.T, keytab, name string) *kerberos.Acceptor {
	t.Helper()
	acceptor, err := kerberos.NewAcceptor(r.conf, keytab, name)
	stock.Check(t, err)
	return acceptor
}

// connect runs SASL between two of ours as a real client does: once more if a refusal has brought another ticket.
func connect(ctx context.Context, credentials *kerberos.Credentials, service string, acceptor *kerberos.Acceptor) error {
	for retried := false; ; retried = true {
		client := kerberos.NewSASLClient(credentials, service, kerberos.SASLOptions{})
		server := kerberos.NewSASLServer(acceptor, kerberos.SASLOptions{})
		var token []byte
		var err error
		for !server.Done() && err == nil {
			if token, err = client.Step(ctx, token); err != nil {
				return err
			}
			token, err = server.Step(token)
		}
		if err == nil && server.Peer() != credentials.Principal() {
			return fmt.Errorf("%s was taken for %s", credentials.Principal(), server.Peer())
		}
		if err == nil || retried || !client.Refused(ctx) {
			return err
		}
	}
}

func wantError(t *testing.T, err, cause error, texts ...string) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Fatalf("got %v, want an error of the kind %q", err, cause)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not mention %q", err, text)
		}
	}
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	content, err := os.ReadFile(from)
	stock.Check(t, err)
	stock.WriteFile(t, to, string(content))
}

// java is a running testdata/Peer.java.
type java struct {
	in  io.Writer
	out *bufio.Reader
}

func startJava(t *testing.T, r *realm) *java {
	t.Helper()
	path := stock.Compile(t, stock.Hadoop(t), filepath.Join(stock.Root(t), "test/e2e/kerberos/testdata/Peer.java"))
	cmd := stock.Java(path, append([]string{r.JavaFlag()}, stock.QuickStart...), "Peer")
	in, err := cmd.StdinPipe()
	stock.Check(t, err)
	out, err := cmd.StdoutPipe()
	stock.Check(t, err)
	stock.Start(t, "Peer", filepath.Join(t.TempDir(), "peer.log"), cmd)
	return &java{in, bufio.NewReader(out)}
}

func (j *java) try(t *testing.T, words ...string) (string, error) {
	t.Helper()
	encoded := make([]string, len(words))
	for i, word := range words {
		encoded[i] = hex.EncodeToString([]byte(word))
	}
	_, err := fmt.Fprintln(j.in, strings.Join(encoded, " "))
	stock.Check(t, err)
	line, err := j.out.ReadString('\n')
	stock.Check(t, err)
	result, ok := strings.CutPrefix(line, "ok ")
	if !ok {
		return "", errors.New(line)
	}
	decoded, err := hex.DecodeString(strings.TrimSpace(result))
	stock.Check(t, err)
	return string(decoded), nil
}

func (j *java) do(t *testing.T, words ...string) string {
	t.Helper()
	result, err := j.try(t, words...)
	if err != nil {
		t.Fatalf("Java's %s: %v", words[0], err)
	}
	return result
}
