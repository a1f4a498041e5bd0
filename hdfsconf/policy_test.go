package hdfsconf

import (
	"net/netip"
	"strings"
	"testing"
)

func TestPolicy(t *testing.T) {
	const hosts, defaults = "security.zkfc.protocol.hosts", "security.service.authorization.default."
	for _, test := range []struct{ rules, user, ip, refusal string }{
		{"", "alice", "192.0.2.1", ""},
		{KeyZKFCACL + "=alice,bob", "bob", "192.0.2.1", ""},
		{KeyZKFCACL + "=alice,bob", "eve", "192.0.2.1", "the user eve is not in " + KeyZKFCACL + " ("},
		{KeyZKFCACL + "= ", "alice", "192.0.2.1", "is not in"},
		{KeyZKFCACL + "= ops", "carol", "192.0.2.1", ""},
		{KeyJournalACL + "=bob", "alice", "192.0.2.1", ""},
		{defaults + "acl=bob", "alice", "192.0.2.1", "is not in " + defaults + "acl"},
		{defaults + "acl=bob|" + KeyZKFCACL + "=alice", "alice", "192.0.2.1", ""},
		{KeyZKFCACL + "=*|" + KeyZKFCACL + ".blocked=eve", "eve", "192.0.2.1", "is in " + KeyZKFCACL + ".blocked"},
		{defaults + "acl.blocked= ops", "carol", "192.0.2.1", "is in " + defaults + "acl.blocked"},
		{defaults + "acl.blocked= ops", "no-such-user", "192.0.2.1", ""},
		{hosts + "=*", "alice", "192.0.2.1", ""},
		{hosts + "=192.0.2.9/24", "alice", "192.0.2.1", ""},
		{hosts + "=192.0.2.2,\n localhost", "alice", "127.0.0.1", ""},
		{hosts + "=192.0.2.2,localhost", "alice", "192.0.2.1", "the host 192.0.2.1 is not in " + hosts},
		{defaults + "hosts=192.0.2.2", "alice", "192.0.2.1", "is not in " + defaults + "hosts"},
		{hosts + "=192.0.2.0/24|" + hosts + ".blocked=192.0.2.1", "alice", "192.0.2.1", "is in " + hosts + ".blocked"},
		{defaults + "hosts.blocked=localhost", "alice", "127.0.0.1", "is in " + defaults + "hosts.blocked"},
	} {
		var lines []string
		for rule := range strings.SplitSeq(test.rules, "|") {
			if key, value, ok := strings.Cut(rule, "="); ok {
				lines = append(lines, property(key, value))
			}
		}
		dir := writeFiles(t, "core-site.xml", site(property(keyStaticGroups, "carol=ops")), "hadoop-policy.xml", site(lines...))
		policy := must(must(Load(Options{Program: ZKFC, Dir: dir})).Policy())
		equal(t, len(policy.Resolve(t.Context())), 0)
		wantError(t, policy.Admit(t.Context(), KeyZKFCACL, test.user, netip.MustParseAddr(test.ip)), test.refusal)
		wantError(t, policy.Admit(t.Context(), KeyJournalACL, test.user, netip.MustParseAddr(test.ip)), "not served")
	}
}

func TestBlockedGroupsFailClosed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	policy := must(fixture(t, "single", ZKFC, KeyZKFCACL+".blocked= banned").Policy())
	wantError(t, policy.Admit(t.Context(), KeyZKFCACL, "alice", netip.MustParseAddr("192.0.2.1")), "cannot find the groups")
}

func TestServerPatterns(t *testing.T) {
	for _, test := range []struct {
		glob, name string
		want       bool
	}{
		{"*", "nn/a.b@R", true},
		{"nn/*@R", "nn/a.b@R", true},
		{"nn/*@R", "xnn/a@R", false},
		{"nn/*@R", "nn/a@RX", false},
		{"nn/a.b@R", "nn/axb@R", false},
		{"{nn,hdfs}/nn?@R", "hdfs/nn1@R", true},
		{"{nn,hdfs}/nn?@R", "nn", false},
		{"nn/nn[1-3]@R", "nn/nn2@R", true},
		{"nn/nn[!1-3]@R", "nn/nn2@R", false},
		{`nn/\*@R`, "nn/a@R", false},
		{"a|b", "a", false},
	} {
		if got := must(compileGlob(test.glob)).MatchString(test.name); got != test.want {
			t.Errorf("%s matches %s: %v", test.glob, test.name, got)
		}
	}
	for _, bad := range []string{"{nn", "nn[1"} {
		r := fixture(t, "single", ZKFC, KeyServicePattern+"="+bad).Reader()
		r.ServerPrincipal(KeyNameNodePrincipal, KeyServicePattern)
		wantError(t, r.Err(), "is not a pattern")
	}
}

func TestIdentity(t *testing.T) {
	identity := func(settings ...string) (Identity, error) {
		return fixture(t, "single", ZKFC, settings...).ForNameNode("prod", "nn2").Identity()
	}
	id := must(identity(KeyNameNodeKeytab+"=/all", KeyNameNodeKeytab+".prod.nn2=/own", KeyNameNodePrincipal+"= nn/_HOST@R\n", KeyRPCAddress+".prod.nn2=b:1"))
	equal(t, []string{id.Keytab, id.Principal, id.Host.Host}, []string{"/own", "nn/_HOST@R", "b"})
	_, err := identity(KeyNameNodePrincipal + "=nn/_HOST@R")
	wantError(t, err, KeyNameNodeKeytab+": not set")
	_, err = identity(KeyNameNodeKeytab+"=/k", KeyNameNodePrincipal+"=hdfs@R")
	wantError(t, err, "is not a principal such as")
	_, err = identity(KeyNameNodeKeytab+"=/k", KeyNameNodePrincipal+"=nn/_HOST@${realm}")
	wantError(t, err, "cannot be expanded")
}

func TestPolicyFileIsTheOneThatHadoopsScriptsName(t *testing.T) {
	for _, test := range []struct{ variable, script, want string }{
		{"", "# export HADOOP_POLICYFILE=site.xml\nexport HADOOP_POLICYFILE=\"hadoop-policy.xml\"\r\n", ""},
		{"HADOOP_POLICYFILE=site.xml", "export HADOOP_POLICYFILE=site.xml", "eve is not in"},
		{"HADOOP_OPTS=-Dhadoop.policy.file=site.xml", "", "eve is not in"},
		{"HADOOP_POLICYFILE=gone.xml", "", "does not exist"},
		{"", "export HADOOP_POLICYFILE=site.xml", "export HADOOP_POLICYFILE to it too"},
		{"", `HADOOP_OPTS="$HADOOP_OPTS -Dhadoop.policy.file=site.xml"`, "export HADOOP_POLICYFILE to it too"},
	} {
		dir := writeFiles(t, "core-site.xml", site(), "site.xml", site(property(KeyZKFCACL, "alice")), "hadoop-env.sh", test.script)
		policy, err := must(Load(Options{Program: ZKFC, Dir: dir, LookupEnv: environment(test.variable)})).Policy()
		if err == nil {
			err = policy.Admit(t.Context(), KeyZKFCACL, "eve", netip.IPv6Loopback())
		}
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
