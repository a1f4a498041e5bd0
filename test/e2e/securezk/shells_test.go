package securezk

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"understudy/test/ensemble"
	"understudy/test/stock"
)

func zkserver(t *testing.T, flags []string, args ...string) *exec.Cmd {
	cmd := exec.Command(stock.Binary(t, "zkserver"), args...)
	cmd.Env = append(os.Environ(), "CLIENT_JVMFLAGS="+strings.Join(flags, " "))
	return cmd
}

func demand(t *testing.T, cmd *exec.Cmd, exitCode int, phrases ...string) {
	t.Helper()
	result := stock.Run(t, cmd)
	output := result.Stdout + result.Stderr
	if result.ExitCode != exitCode || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(output, phrase) }) {
		t.Errorf("exit code %d, want %d with %q:\n%s", result.ExitCode, exitCode, phrases, output)
	}
}

// TestShells logs Java's client in, and ours with the same flags.
func TestShells(t *testing.T) {
	kerberos := ensemble.Start(t, ensemble.Options{Kind: ensemble.Ours, Voters: 3, Security: ensemble.Security{KDC: realm, CA: authority, Required: true}})
	digest := ensemble.Start(t, ensemble.Options{Kind: ensemble.Ours, Security: ensemble.Security{Users: users, Required: true}})
	ann, certificate := kerberos.Security.SASLFlags(t, "ann"), kerberos.Security.TLSFlags(t, authority.Issue("ann"))
	follower := kerberos.Followers()[0]
	for name, c := range map[string]struct {
		server     string
		flags, ids []string
	}{
		"GSSAPI":         {follower.Addr, ann, []string{"'sasl,'ann@" + realm.Realm}},
		"GSSAPI-and-TLS": {follower.SecureAddr, slices.Concat(ann, certificate), []string{"'sasl,'ann@" + realm.Realm, "'x509,'CN=ann"}},
		"DIGEST-MD5":     {digest.ConnectString(), digest.Security.SASLFlags(t, "zoe"), []string{"'sasl,'zoe"}},
	} {
		t.Run(name, func(t *testing.T) {
			java := stock.Java(stock.ZooKeeper(t), slices.Concat(stock.QuickStart, c.flags), "org.apache.zookeeper.ZooKeeperMain", "-server", c.server)
			java.Stdin = strings.NewReader("create /" + name + " confidential auth::cdrwa\ngetAcl /" + name + "\nquit\n")
			demand(t, java, 0, c.ids...)
			demand(t, zkserver(t, c.flags, "cli", "-server", c.server, "get", "/"+name), 0, "confidential")
		})
	}

	t.Run("refusals say why", func(t *testing.T) {
		demand(t, zkserver(t, nil, "cli", "-server", follower.Addr, "ls", "/"), 1, "requires authentication")
		demand(t, zkserver(t, ann, "cli", "-server", follower.SecureAddr, "ls", "/"), 1, "wants TLS")
		demand(t, zkserver(t, certificate, "cli", "-server", follower.Addr, "ls", "/"), 1, "secureClientPort")
	})
	t.Run("ticket cache and client configuration", func(t *testing.T) {
		dir := t.TempDir()
		stock.WriteFile(t, filepath.Join(dir, "jaas"), "Client { com.sun.security.auth.module.Krb5LoginModule required useTicketCache=true; };")
		stock.WriteFile(t, filepath.Join(dir, "client"), strings.ReplaceAll("\n"+strings.Join(certificate, "\n"), "\n-D", "\n"))
		cmd := zkserver(t, []string{"-Djava.security.auth.login.config=" + filepath.Join(dir, "jaas"), realm.JavaFlag()},
			"cli", "-server", follower.SecureAddr, "-client-configuration", filepath.Join(dir, "client"), "whoami")
		cmd.Env = append(cmd.Env, "KRB5CCNAME="+realm.Kinit(t, "carol"))
		demand(t, cmd, 0, "sasl: carol@", "x509: CN=ann")
	})
	t.Run("status", func(t *testing.T) {
		demand(t, zkserver(t, nil, "status", follower.Config), 0, "all 3 members")
		demand(t, zkserver(t, ann, "status", "-server", follower.Addr), 0, "all 3 members")
		demand(t, zkserver(t, certificate, "status", "-server", kerberos.SecureConnectString()), 0, "all 3 members")
	})
}

func TestWithoutAPlainPort(t *testing.T) {
	e := ensemble.New(t, ensemble.Options{Kind: ensemble.Ours, Security: ensemble.Security{CA: authority}})
	m := e.Members[0]
	text, err := os.ReadFile(m.Config)
	stock.Check(t, err)
	stock.WriteFile(t, m.Config, regexp.MustCompile(`(?m)^clientPort.*`).ReplaceAllString(string(text), ""))
	m.Start()
	m.AwaitPort(m.SecureAddr)
	m.Await("to be healthy", func() error { return zkserver(t, nil, "status", m.Config).Run() })
	if _, err := m.Status(); err == nil {
		t.Error("the plain port answers")
	}
}
