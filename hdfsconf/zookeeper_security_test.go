package hdfsconf

import (
	"fmt"
	"strings"
	"testing"
)

func zooKeeperOf(t *testing.T, program Program, settings ...string) ZooKeeper {
	t.Helper()
	controller, err := fixture(t, "single", program, settings...).Controller("", "nn1")
	if err != nil {
		t.Fatal(err)
	}
	return controller.ZooKeeper
}

func TestZooKeeperClientProperties(t *testing.T) {
	const jaas = "java.security.auth.login.config"
	tls := []string{keyZKFCTLS + "=true", "hadoop.zk.ssl.keystore.location=/k.jks", "hadoop.zk.ssl.keystore.password=" + password, "hadoop.zk.ssl.truststore.location=/t.jks"}
	for _, c := range []struct {
		program         Program
		settings        []string
		sasl, tls       bool
		property, value string
	}{
		{ZKFC, []string{"HADOOP_OPTS=-Dx=y"}, false, false, "x", ""},
		{ZKFC, []string{"JAVA_TOOL_OPTIONS=-D" + jaas + `="/j"`}, true, false, jaas, "/j"},
		{HAAdmin, []string{"JDK_JAVA_OPTIONS=-D" + jaas + "=/all", "HDFS_ZKFC_OPTS=-D" + jaas + "=/j"}, true, false, jaas, "/j"},
		{ZKFC, []string{"_JAVA_OPTIONS=-D" + jaas + "=/last", "HDFS_ZKFC_OPTS=-D" + jaas + "=/j"}, true, false, jaas, "/last"},
		{ZKFC, []string{"HDFS_ZKFC_OPTS=-D" + jaas + "=/j -Dzookeeper.sasl.client=false"}, false, false, jaas, ""},
		{ZKFC, []string{"HDFS_ZKFC_OPTS=-D" + jaas + "=/j", KeyZKACL + "=sasl:nn:rwcda"}, true, false, jaas, "/j"},
		{HAAdmin, []string{"HADOOP_OPTS=-D" + jaas + "=/all", "HDFS_ZKFC_OPTS=-D" + jaas + "=/j"}, true, false, jaas, "/j"},
		{HAAdmin, []string{"HDFS_ZKFC_OPTS=-D" + jaas + "=/j", "HADOOP_CLIENT_OPTS=-D" + jaas + "=/mine"}, true, false, jaas, "/mine"},
		{ZKFC, []string{"HADOOP_OPTS=-Dzookeeper.client.secure=yes"}, false, true, "zookeeper.client.secure", "yes"},
		{ZKFC, append(tls, "HADOOP_OPTS=-Dzookeeper.ssl.keyStore.location=/other"), false, true, "zookeeper.ssl.keyStore.location", "/k.jks"},
		{HAAdmin, tls, false, true, "zookeeper.ssl.keyStore.password", password},
	} {
		zk := zooKeeperOf(t, c.program, c.settings...)
		if s := zk.Security; s.SASL != c.sasl || s.TLS != c.tls || s.Properties()[c.property] != c.value || s.Unusable != nil {
			t.Errorf("%s with %q: got %+v, %v", c.program, c.settings, s, s.Properties())
		}
		if printed := fmt.Sprintf("%+v %#v", zk, zk); strings.Contains(printed, password) {
			t.Errorf("a password is shown: %s", printed)
		}
	}
}

func TestOnlyAControllerStopsForWantOfAZooKeeperIdentity(t *testing.T) {
	for _, setting := range []string{keyZKTLS + "=true", KeyZKAuth + "=@/no/such/file", KeyZKACL + "=sasl:nn:rwcda"} {
		key, _, _ := strings.Cut(setting, "=")
		_, err := fixture(t, "single", ZKFC, setting).Controller("", "nn1")
		wantError(t, err, key)
		wantError(t, zooKeeperOf(t, HAAdmin, setting).Security.Unusable, key)
	}
}
