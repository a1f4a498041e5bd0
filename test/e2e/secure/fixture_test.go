// Package secure_test judges Kerberos and authorization on the Hadoop side against MIT's KDC and real NameNodes.
package secure_test

import (
	"context"
	"maps"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/test/cluster"
	"understudy/test/kdc"
	"understudy/test/stock"
)

type (
	blob = wrapperspb.BytesValue
	keys = map[string]string
)

const (
	journalProtocol      = "org.apache.hadoop.hdfs.qjournal.protocol.QJournalProtocol"
	interJournalProtocol = "org.apache.hadoop.hdfs.qjournal.protocol.InterQJournalProtocol"
)

func method(protocol, name string) ipc.Method[*blob, *blob] {
	return ipc.Method[*blob, *blob]{Protocol: protocol, Name: name}
}

// realm is a KDC with the keys of a NameNode and a JournalNode on this host.
type realm struct {
	*kdc.KDC
	keytab string
}

func newRealm(t testing.TB) *realm {
	r := &realm{KDC: kdc.Start(t, kdc.Options{})}
	r.keytab = r.Keytab(t, "nn/localhost", "jn/localhost", "nn/elsewhere")
	t.Setenv("KRB5_CONFIG", r.Conf)
	t.Setenv("KRB5CCNAME", r.Kinit(t, "alice"))
	return r
}

// load writes a configuration with more on top, and reads it as a program.
func (r *realm) load(t testing.TB, program hdfsconf.Program, more keys) *hdfsconf.Config {
	t.Helper()
	conf := keys{
		hdfsconf.KeyAuthentication: "kerberos", hdfsconf.KeyRPCProtection: "privacy",
		hdfsconf.KeyAuthToLocal:       "RULE:[2:$1](nn|jn)s/.*/hdfs/ DEFAULT",
		hdfsconf.KeyNameNodePrincipal: r.Principal("nn/_HOST"), hdfsconf.KeyNameNodeKeytab: r.keytab, hdfsconf.KeyRPCAddress: "localhost:1",
		hdfsconf.KeyJournalPrincipal: "jn/_HOST", hdfsconf.KeyJournalKeytab: r.keytab, hdfsconf.KeyJournalRPCAddress: "127.0.0.1:1",
	}
	maps.Copy(conf, more)
	dir := t.TempDir()
	cluster.WriteXML(t, filepath.Join(dir, "hdfs-site.xml"), conf)
	loaded, err := hdfsconf.Load(hdfsconf.Options{Program: program, Dir: dir})
	stock.Check(t, err)
	return loaded
}

func open(t testing.TB, conf *hdfsconf.Config) *login.Login {
	t.Helper()
	l, err := login.Open(t.Context(), conf, nil)
	stock.Check(t, err)
	return l
}

func (r *realm) login(t testing.TB, program hdfsconf.Program, more keys) *login.Login {
	t.Helper()
	return open(t, r.load(t, program, more))
}

// serve answers echo and whoami in each protocol, and returns the address.
func serve(t testing.TB, options ipc.ServerOptions) string {
	server := ipc.NewServer(options)
	for _, protocol := range []string{ha.ZKFCProtocol, journalProtocol, interJournalProtocol} {
		ipc.Handle(server, method(protocol, "echo"), func(_ context.Context, req *blob) (*blob, error) { return req, nil })
		ipc.HandleWire(server, method(protocol, "discard"), func(context.Context, []byte) (*blob, error) { return &blob{}, nil })
		ipc.Handle(server, method(protocol, "whoami"), func(ctx context.Context, _ *blob) (*blob, error) {
			caller := ipc.CallerOf(ctx)
			return &blob{Value: []byte(caller.User + " " + caller.Principal)}, nil
		})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	stock.Check(t, err)
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() { stock.Check(t, <-served) })
	return listener.Addr().String()
}

func (r *realm) serve(t testing.TB, program hdfsconf.Program, more keys) string {
	t.Helper()
	return serve(t, r.login(t, program, more).IPCServer(ipc.ServerOptions{}))
}

// whoami makes one call on a new connection.
func whoami(t testing.TB, addr, protocol string, options ipc.ClientOptions) (string, error) {
	client := ipc.NewClient(addr, protocol, options)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), stock.Patience)
	defer cancel()
	resp, err := method(protocol, "whoami").Call(ctx, client, &blob{})
	return string(resp.GetValue()), err
}

func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", texts)
	}
	cluster.Contains(t, err.Error(), texts...)
}

// wantOutcome takes who the server saw, or "denied: " and a part of the reason.
func wantOutcome(t testing.TB, addr, protocol string, options ipc.ClientOptions, want string) {
	t.Helper()
	got, err := whoami(t, addr, protocol, options)
	if cause, denied := strings.CutPrefix(want, "denied: "); !denied && got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	} else if denied && (!ipc.IsDenied(err) || !strings.Contains(err.Error(), cause)) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
