package secure_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/test/cluster"
	"understudy/test/stock"
)

const (
	alice         = "alice alice@EXAMPLE.TEST"
	authorization = "hadoop.security.authorization"
)

func TestWhomAClientBelieves(t *testing.T) {
	r := newRealm(t)
	t.Setenv("HADOOP_USER_NAME", "ignored")
	here := r.serve(t, hdfsconf.ZKFC, nil)
	elsewhere := r.serve(t, hdfsconf.ZKFC, keys{hdfsconf.KeyRPCAddress: "elsewhere:1"})
	journal := r.serve(t, hdfsconf.JournalNode, nil)
	simple := serve(t, ipc.ServerOptions{})
	described := func(rpc, principal string) keys {
		return keys{
			hdfsconf.KeyNameservices: "ns", hdfsconf.KeyNameNodes + ".ns": "a", hdfsconf.KeyNameNodePrincipal + ".ns.a": principal,
			hdfsconf.KeyRPCAddress + ".ns.a": rpc, hdfsconf.KeyServiceAddress + ".ns.a": elsewhere,
		}
	}
	for name, test := range map[string]struct {
		addr string
		conf keys
		want string
	}{
		"_HOST from the address":  {here, nil, alice},
		"another host":            {elsewhere, nil, "denied: presents nn/elsewhere@EXAMPLE.TEST, but dfs.namenode.kerberos.principal makes it nn/localhost@EXAMPLE.TEST"},
		"another service":         {journal, nil, "denied: presents jn/localhost@"},
		"no principal configured": {here, keys{hdfsconf.KeyNameNodePrincipal: ""}, "denied: dfs.namenode.kerberos.principal is not set"},
		"a NameNode's own key":    {elsewhere, described("other:1", "nn/elsewhere"), alice},
		"its rpc-address's host":  {elsewhere, described("Elsewhere:1", "nn/_HOST"), alice},
		"a pattern":               {elsewhere, keys{hdfsconf.KeyServicePattern: "nn/*@EXAMPLE.TEST"}, alice},
		"a pattern that fails":    {here, keys{hdfsconf.KeyServicePattern: "nn/else*"}, "denied: does not match " + hdfsconf.KeyServicePattern},
		"the clients' pattern":    {elsewhere, keys{hdfsconf.KeyNameNodePrincipal + ".pattern": "*"}, "denied: presents nn/elsewhere"},
		"no level in common":      {here, keys{hdfsconf.KeyRPCProtection: "integrity"}, "denied: integrity"},
		"no Kerberos":             {simple, nil, "denied: " + hdfsconf.KeyFallbackToSimple},
		"fallback allowed":        {simple, keys{hdfsconf.KeyFallbackToSimple: "true"}, "alice "},
	} {
		t.Run(name, func(t *testing.T) {
			wantOutcome(t, test.addr, ha.ZKFCProtocol, r.login(t, hdfsconf.HAAdmin, test.conf).IPCClient(), test.want)
		})
	}
}

func TestWhomAServerAdmits(t *testing.T) {
	r := newRealm(t)
	as := func(program hdfsconf.Program, more keys) ipc.ClientOptions {
		return r.login(t, program, more).IPCClient()
	}
	user, nameNode, journalNode := as(hdfsconf.HAAdmin, nil), as(hdfsconf.ZKFC, nil), as(hdfsconf.JournalNode, nil)

	journal := r.serve(t, hdfsconf.JournalNode, keys{authorization: "true"})
	wantOutcome(t, journal, journalProtocol, nameNode, "hdfs nn/localhost@EXAMPLE.TEST")
	wantOutcome(t, journal, interJournalProtocol, journalNode, "hdfs jn/localhost@EXAMPLE.TEST")
	wantOutcome(t, journal, interJournalProtocol, nameNode, "denied: only accessible by jn/localhost@EXAMPLE.TEST")
	for _, other := range []ipc.ClientOptions{user, journalNode, as(hdfsconf.ZKFC, keys{hdfsconf.KeyRPCAddress: "elsewhere:1"})} {
		wantOutcome(t, journal, journalProtocol, other, "denied: only accessible by nn/localhost@EXAMPLE.TEST")
	}

	// Admission to one protocol is none to another on the same port.
	client := ipc.NewClient(journal, interJournalProtocol, journalNode)
	defer client.Close()
	if _, err := method(journalProtocol, "whoami").Call(t.Context(), client, &blob{}); !ipc.IsClass(err, ipc.ClassAuthorization) {
		t.Errorf("a call in another protocol gave %v", err)
	}

	noRule := r.serve(t, hdfsconf.ZKFC, keys{hdfsconf.KeyAuthToLocal: "RULE:[2:$1](nn)s/.*/hdfs/"})
	wantOutcome(t, noRule, ha.ZKFCProtocol, user, "denied: alice@EXAMPLE.TEST")
}

func TestPolicyFollowsItsFile(t *testing.T) {
	r := newRealm(t)
	conf := r.load(t, hdfsconf.ZKFC, keys{authorization: "true"})
	file := filepath.Join(conf.Dir(), "hadoop-policy.xml")
	cluster.WriteXML(t, file, keys{hdfsconf.KeyZKFCACL: "hdfs"})
	server := open(t, conf)
	addr, user := serve(t, server.IPCServer(ipc.ServerOptions{})), r.login(t, hdfsconf.HAAdmin, nil).IPCClient()
	wantOutcome(t, addr, ha.ZKFCProtocol, user, "denied: the user alice is not in security.zkfc.protocol.acl ("+file+":")

	for cause, damage := range map[string]func(){
		"is gone":    func() { stock.Check(t, os.Remove(file)) },
		file + ":1:": func() { stock.WriteFile(t, file, "<configuration><prop") },
	} {
		damage()
		stock.Eventually(t, stock.Patience, "the damage to be noticed", func() error {
			return hasFinding(server.Check(t.Context()), login.TopicACL, login.Warning, cause)
		})
		wantOutcome(t, addr, ha.ZKFCProtocol, user, "denied: is not in")
	}
	cluster.WriteXML(t, file, keys{hdfsconf.KeyZKFCACL: "hdfs,alice"})
	stock.Eventually(t, stock.Patience, "the new ACL", func() error { return ipc.Probe(t.Context(), addr, ha.ZKFCProtocol, user) })
}

func hasFinding(findings []login.Finding, topic login.Topic, level login.Level, text string) error {
	if !slices.ContainsFunc(findings, func(f login.Finding) bool {
		return f.Topic == topic && f.Level == level && strings.Contains(f.Message, text)
	}) {
		return fmt.Errorf("no %s of %s with %q in %+v", level, topic, text, findings)
	}
	return nil
}

func peer(protocol, addr string) login.Peer {
	parsed := netip.MustParseAddrPort(addr)
	return login.Peer{Protocol: protocol, Address: hdfsconf.Address{Host: parsed.Addr().String(), Port: int(parsed.Port())}}
}

func TestFailuresNameTheirCause(t *testing.T) {
	r := newRealm(t)
	refused := func(program hdfsconf.Program, more keys, texts ...string) {
		t.Helper()
		_, err := login.Open(t.Context(), r.load(t, program, more), nil)
		wantError(t, err, texts...)
	}
	refused(hdfsconf.ZKFC, keys{hdfsconf.KeyNameNodeKeytab: "/no/such.keytab"}, "hdfs-site.xml:", hdfsconf.KeyNameNodeKeytab, "/no/such.keytab")
	refused(hdfsconf.JournalNode, keys{hdfsconf.KeyJournalPrincipal: "qj/_HOST"}, r.keytab, "qj/localhost@EXAMPLE.TEST", "jn/localhost")
	refused(hdfsconf.ZKFC, keys{hdfsconf.KeyAuthToLocal: "RULE:[oops"}, hdfsconf.KeyAuthToLocal)

	peers := []login.Peer{
		peer(ha.ZKFCProtocol, r.serve(t, hdfsconf.ZKFC, nil)),
		peer(ha.ZKFCProtocol, r.serve(t, hdfsconf.ZKFC, keys{hdfsconf.KeyRPCAddress: "elsewhere:1"})),
		peer(journalProtocol, r.serve(t, hdfsconf.JournalNode, keys{authorization: "true", hdfsconf.KeyJournalACL + ".blocked": "hdfs"})),
	}
	controller := r.login(t, hdfsconf.ZKFC, nil)
	findings := controller.Check(t.Context(), peers...)
	stock.Check(t, errors.Join(
		hasFinding(findings, login.TopicKeytab, login.OK, r.keytab),
		hasFinding(findings, login.TopicACL, login.OK, peers[0].Address.String()),
		hasFinding(findings, login.TopicPrincipal, login.Failure, "nn/elsewhere"),
		hasFinding(findings, login.TopicACL, login.Failure, hdfsconf.KeyJournalACL+".blocked"),
	))

	r.Kill()
	stock.Check(t, hasFinding(controller.Check(t.Context()), login.TopicTicket, login.Warning, r.Address))
	wantOutcome(t, peers[0].Address.String(), ha.ZKFCProtocol, r.login(t, hdfsconf.HAAdmin, nil).IPCClient(), "denied: "+r.Address)
	r.Restart(t)
	r.Rotate(t, "", "nn/localhost")
	stock.Check(t, hasFinding(controller.Check(t.Context()), login.TopicKeytab, login.Failure, r.keytab))

	t.Setenv("KRB5CCNAME", r.Kinit(t, "alice", "-l", "5m"))
	stock.Check(t, hasFinding(r.login(t, hdfsconf.HAAdmin, nil).Check(t.Context()), login.TopicTicket, login.Warning, "expires in"))
	t.Setenv("KRB5CCNAME", filepath.Join(t.TempDir(), "none"))
	refused(hdfsconf.HAAdmin, nil, "kinit")
}
