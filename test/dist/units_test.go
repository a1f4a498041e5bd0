//go:build dist

package dist

import (
	"strings"
	"testing"

	"understudy/test/cluster"
)

// exerciseUnits needs the cluster of setup.md, with host2 active.
func exerciseUnits(t *testing.T, host1, host2 *host) {
	const (
		dropIns = "/etc/systemd/system/" + zkfc + ".service.d"
		restart = "systemctl daemon-reload; systemctl restart " + zkfc
		settled = "sudo -u hdfs haadmin -status"
		revive  = "sudo -u hdfs hdfs --daemon start namenode"
	)
	t.Log("the active's controller restarts, confined by zkfc-strict.conf, and keeps the lock")
	// With every sample setting on, but for the certificate, which this host lacks.
	host2.run(`sed -E '/http-tls/d; s/^( +)#(\S|  )/\1\2/' /usr/local/share/understudy/examples/understudy.yaml > /etc/hadoop/conf/understudy.yaml`)
	logged := host2.expectLog(zkfc)
	host2.run("install -D -t " + dropIns + " /usr/local/share/understudy/examples/zkfc-strict.conf; " + restart)
	logged("adopting")
	logged("stays active")
	host1.run(`echo 'hdfs ALL=NOPASSWD: /usr/bin/touch' > /etc/sudoers.d/hdfs
		printf 'zkfc:\n  hook:\n    - sleep 1000 > /dev/null 2>&1 & echo $! > /tmp/child; sudo touch /run/hooked\n' > /etc/hadoop/conf/understudy.yaml
		` + restart)
	host1.await(settled)

	t.Log("it kills its stopped NameNode; the deb's controller fences over SSH, takes over, and runs a hook with sudo")
	logged = host1.expectLog(zkfc)
	host2.run("kill -STOP " + namePID)
	logged(`nn1 is active in place of nn2.*sshfence`)
	host2.run("test ! -e /proc/" + namePID)
	host1.await("test -O /run/hooked")
	host1.run("sudo -u hdfs hdfs dfs -put /etc/hosts /second")
	host2.run(revive)
	host1.await(settled)

	t.Log("what a command has started outlives the controller")
	logged = host1.expectLog(zkfc)
	host1.run("child=$(cat /tmp/child); " + restart + "; kill -0 $child")
	logged("stays active")

	t.Log("kill -9: the deb's controller sees the death, and that of `make install` takes over")
	logged = host2.expectLog(zkfc)
	host1.run("kill -KILL " + namePID)
	logged(`nn2 is active in place of nn1: its process died .the kernel shows`)
	host2.run("sudo -u hdfs hdfs dfs -put /etc/hosts /third; sudo -u hdfs hdfs dfs -cat /second | cmp - /etc/hosts")
	host1.run(revive)
	host1.await(settled)

	t.Log("each daemon feeds the watchdog, and is restarted when it is stuck")
	for unit := range strings.FieldsSeq(allUnits) {
		host1.run("mkdir -p /etc/systemd/system/" + unit + ".service.d; printf '[Service]\nWatchdogSec=4s\nWatchdogSignal=SIGKILL\n' > $_/quick.conf; systemctl daemon-reload; systemctl restart " + unit)
	}
	host1.run("sleep 9") // two timeouts, in which nothing may happen
	cluster.Contains(t, strings.Join(strings.Fields(host1.run("systemctl show --value -p NRestarts "+allUnits)), " "), "0 0 0")
	host1.run("kill -STOP $(systemctl show --value -p MainPID " + allUnits + ")")
	for unit := range strings.FieldsSeq(allUnits) {
		host1.await("journalctl -q -u " + unit + " | grep 'Watchdog timeout' && systemctl is-active " + unit + " && test $(systemctl show --value -p NRestarts " + unit + ") = 1")
	}
}
