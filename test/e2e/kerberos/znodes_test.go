package kerberos_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/kdc"
	"understudy/test/stock"
	"understudy/zkfc/znodes"
)

// zooKeeperConfig is what a controller makes of these JVM options and Hadoop settings.
func zooKeeperConfig(t *testing.T, quorum string, flags []string, settings ...string) hdfsconf.ZooKeeper {
	t.Helper()
	xml := "<configuration>"
	for _, setting := range append([]string{"dfs.nameservices=ns", "dfs.ha.namenodes.ns=a,b", "dfs.ha.automatic-failover.enabled=true",
		"dfs.namenode.rpc-address.ns.a=localhost:1", "dfs.namenode.rpc-address.ns.b=localhost:2", "ha.zookeeper.quorum=" + quorum,
		"ha.zookeeper.session-timeout.ms=30000"}, settings...) {
		name, value, _ := strings.Cut(setting, "=")
		xml += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
	}
	dir := t.TempDir()
	stock.WriteFile(t, filepath.Join(dir, "hdfs-site.xml"), xml+"</configuration>")
	conf, err := hdfsconf.Load(hdfsconf.Options{Program: hdfsconf.ZKFC, Dir: dir, LookupEnv: func(name string) (string, bool) {
		return strings.Join(flags, " "), name == "HDFS_ZKFC_OPTS"
	}})
	stock.Check(t, err)
	controller, err := conf.Controller("ns", "a")
	stock.Check(t, err)
	return controller.ZooKeeper
}

func openSession(t *testing.T, config hdfsconf.ZooKeeper) *znodes.Session {
	t.Helper()
	session, err := znodes.Open(t.Context(), config, zap.NewNop(), func() {})
	stock.Check(t, err)
	t.Cleanup(session.Close)
	return session
}

func readElection(t *testing.T, config hdfsconf.ZooKeeper) error {
	session, err := znodes.Open(t.Context(), config, zap.NewNop(), func() {})
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Read()
	return err
}

func wantFinding(t *testing.T, config hdfsconf.ZooKeeper, level login.Level, text string) {
	t.Helper()
	findings := znodes.Check(t.Context(), config)
	if len(findings) == 0 || findings[0].Level != level || !strings.Contains(findings[0].Message, text) {
		t.Errorf("got %+v, want %s: %s", findings, level, text)
	}
}

// hadoopTLS returns the settings by which Hadoop's controller presents cert and trusts ca.
func hadoopTLS(t *testing.T, cert, ca *certs.Cert) []string {
	dir := t.TempDir()
	return []string{"hadoop.zk.ssl.enabled=true",
		"hadoop.zk.ssl.keystore.location=" + cert.WriteKeyStore(filepath.Join(dir, "keys.jks"), certs.JKS).Path, "hadoop.zk.ssl.keystore.password=" + certs.Password,
		"hadoop.zk.ssl.truststore.location=" + ca.WriteTrustStore(filepath.Join(dir, "trust.jks"), certs.JKS).Path, "hadoop.zk.ssl.truststore.password=" + certs.Password}
}

func forBothServers(t *testing.T, test func(*testing.T, ensemble.Kind)) {
	t.Parallel()
	for _, kind := range []ensemble.Kind{ensemble.Stock, ensemble.Ours} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func TestZooKeeperWithKerberosAndTLS(t *testing.T) {
	forBothServers(t, func(t *testing.T, kind ensemble.Kind) {
		r, ca := newRealm(t, kdc.Options{}), certs.NewCA("zk")
		e := ensemble.Start(t, ensemble.Options{Kind: kind, Security: ensemble.Security{KDC: r.KDC, CA: ca},
			Settings: []string{"kerberos.removeHostFromPrincipal=true", "kerberos.removeRealmFromPrincipal=true"}})
		server, flags, cert := e.Members[0], e.Security.SASLFlags(t, nn), ca.Issue("zkfc", "localhost")
		config := zooKeeperConfig(t, server.SecureAddr, flags, append(hadoopTLS(t, cert, ca), "ha.zookeeper.acl=sasl:nn:rwcda")...)
		session := openSession(t, config)
		stock.Check(t, session.Format())
		wantFinding(t, config, login.OK, server.SecureAddr)
		conn, err := znodes.DialMember(t.Context(), config, config.Servers[0])
		stock.Check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "srvr")
		stock.Check(t, err)
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "Mode: standalone") {
			t.Errorf("srvr gave %q", answer)
		}

		wantError(t, readElection(t, zooKeeperConfig(t, server.Addr, nil)), znodes.ErrDenied, "ACL")
		wantError(t, readElection(t, zooKeeperConfig(t, server.Addr, e.Security.SASLFlags(t, "alice"))), znodes.ErrDenied, "ACL", "alice@")
		misnamed := zooKeeperConfig(t, server.Addr, append(flags, "-Dzookeeper.server.principal=zk/nowhere"))
		wantError(t, readElection(t, misnamed), znodes.ErrDenied, "zk/nowhere@")
		wantFinding(t, misnamed, login.Failure, "zk/nowhere@")
		other := certs.NewCA("other")
		distrustful := zooKeeperConfig(t, server.SecureAddr, flags, hadoopTLS(t, cert, other)...)
		wantError(t, readElection(t, distrustful), znodes.ErrDenied, "CN=zk1")
		wantFinding(t, distrustful, login.Failure, "CN=zk1")
		wantError(t, readElection(t, zooKeeperConfig(t, server.Addr, []string{"-Djava.security.auth.login.config=/no/jaas"})), znodes.ErrDenied, "/no/jaas")

		// The server comes back with a new key alone, which takes a new ticket.
		server.Kill()
		r.Rotate(t, "", server.Principal())
		copyFile(t, r.Keytab(t, server.Principal()), server.Keytab)
		server.Start()
		stock.Eventually(t, stock.Patience, "the session's return", func() error { return readIfConnected(session) })

		r.Kill()
		stock.Check(t, readElection(t, config))
	})
}

func readIfConnected(session *znodes.Session) error {
	if !session.Connected() {
		return errors.New("not connected")
	}
	_, err := session.Read()
	return err
}

func TestZooKeeperWithPasswords(t *testing.T) {
	forBothServers(t, func(t *testing.T, kind ensemble.Kind) {
		e := ensemble.Start(t, ensemble.Options{Kind: kind, Security: ensemble.Security{Users: map[string]string{"zkfc": "secret"}, Required: true}})
		config := zooKeeperConfig(t, e.ConnectString(), e.Security.SASLFlags(t, "zkfc"), "ha.zookeeper.acl=sasl:zkfc:rwcda")
		stock.Check(t, openSession(t, config).Format())
		stock.Check(t, readElection(t, config))
		guess := ensemble.Security{Users: map[string]string{"zkfc": "guess"}}
		wantError(t, readElection(t, zooKeeperConfig(t, e.ConnectString(), guess.SASLFlags(t, "zkfc"))), znodes.ErrDenied, "zkfc", "refused")
		wantError(t, readElection(t, zooKeeperConfig(t, e.ConnectString(), nil)), znodes.ErrDenied, "requires authentication")
	})
}

// A controller that cannot log in cannot release its lock, so it must let it expire.
func TestSessionThatCannotLogInExpires(t *testing.T) {
	t.Parallel()
	e := ensemble.Start(t, ensemble.Options{Kind: ensemble.Ours, Tick: 500 * time.Millisecond,
		Security: ensemble.Security{Users: map[string]string{"holder": "changing", "watcher": "fixed"}}})
	server := e.Members[0]
	holder := openSession(t, zooKeeperConfig(t, server.Addr, e.Security.SASLFlags(t, "holder"), "ha.zookeeper.session-timeout.ms=5000"))
	stock.Check(t, holder.Format())
	if taken, err := holder.LockDrills(znodes.ClusterLock, "holder"); err != nil || !taken {
		t.Fatal(taken, err)
	}
	server.Kill()
	jaas := filepath.Join(filepath.Dir(server.Config), "jaas.conf")
	text, err := os.ReadFile(jaas)
	stock.Check(t, err)
	stock.WriteFile(t, jaas, strings.Replace(string(text), "changing", "changed", 1))
	server.Start()
	watcher := openSession(t, zooKeeperConfig(t, server.Addr, e.Security.SASLFlags(t, "watcher")))
	stock.Eventually(t, 30*time.Second, "the lock to go", func() error {
		if name, err := watcher.DrillLockHolder(znodes.ClusterLock); err != nil || name != "" {
			return fmt.Errorf("held by %q, %w", name, err)
		}
		return nil
	})

	server.Kill()
	stock.WriteFile(t, jaas, string(text))
	server.Start()
	stock.Eventually(t, stock.Patience, "a new session", func() error { return readIfConnected(holder) })
}
