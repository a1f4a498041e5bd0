//go:build dist

package dist

import (
	"strings"
	"testing"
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
		echo 'zkfc: {hook: [sudo touch /run/hooked], allow-drills: true, drill-restart-command: hdfs --daemon start namenode}' > /etc/hadoop/conf/understudy.yaml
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

	t.Log("kill -9: the deb's controller sees the death, and that of `make install` takes over")
	logged = host2.expectLog(zkfc)
	host1.run("kill -KILL " + namePID)
	logged(`nn2 is active in place of nn1: its process died .the kernel shows`)
	host2.run("sudo -u hdfs hdfs dfs -put /etc/hosts /third; sudo -u hdfs hdfs dfs -cat /second | cmp - /etc/hosts")
	host1.run(revive)
	host1.await(settled)

	t.Log("a NameNode that a drill has restarted outlives the controller")
	host1.run("sudo -u hdfs haadmin -failover nn2 nn1")
	host1.await("sudo -u hdfs haadmin -drill -dryRun")
	host1.run("sudo -u hdfs haadmin -drill; grep " + zkfc + " /proc/" + namePID + "/cgroup; " + restart + "; haadmin -getServiceState nn1")

	t.Log("each daemon feeds the watchdog, and is restarted when it is stuck")
	for unit := range strings.FieldsSeq(allUnits) {
		host1.run("mkdir -p /etc/systemd/system/" + unit + ".service.d; printf '[Service]\nWatchdogSec=4s\nWatchdogSignal=SIGKILL\n' > $_/quick.conf; systemctl daemon-reload; systemctl restart " + unit)
	}
	host1.run("sleep 9") // two timeouts, in which nothing may happen
	host1.run(`test "$(systemctl show --value -p NRestarts ` + allUnits + ` | xargs)" = "0 0 0"`)
	host1.run("kill -STOP $(systemctl show --value -p MainPID " + allUnits + ")")
	for unit := range strings.FieldsSeq(allUnits) {
		host1.await("journalctl -q -u " + unit + " | grep 'Watchdog timeout' && systemctl is-active " + unit + " && test $(systemctl show --value -p NRestarts " + unit + ") = 1")
	}
}
