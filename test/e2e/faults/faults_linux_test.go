// Package faults_test has our whole stack, with real NameNodes on hosts of their own, meet each fault once.
package faults_test

import (
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
	"understudy/test/cluster"
	"understudy/test/stock"
)

func TestMain(m *testing.M) {
	stock.Isolate(cluster.Prefetch)
	m.Run()
}

const shell = "shell(/bin/true)"

// reconfigure restarts our controllers with other keys, which costs no failover.
func reconfigure(s *cluster.Site, conf map[string]string) {
	maps.Copy(s.Conf, conf)
	for _, z := range s.Controllers {
		z.Stop()
		z.Start()
	}
}

func TestFaults(t *testing.T) {
	options := cluster.Stack(cluster.Ours, 2)
	options.ZooKeeper.Tick = 500 * time.Millisecond
	options.Conf = map[string]string{
		"ha.zookeeper.session-timeout.ms":                      "4000",
		"ha.failover-controller.graceful-fence.rpc-timeout.ms": "2000",
	}
	s := cluster.NewSite(t, cluster.Wide, options)
	s.Conf["dfs.ha.fencing.methods"] = s.SSHFence
	s.Start()
	cluster.Contains(t, s.Controllers[0].Log(), "sshfence is the only way to fence nn2")
	run := s.Scenarios()
	scenario := func(name string, step func(old, next *cluster.Controller, logged func(string) string)) {
		t.Helper()
		run(name, func() {
			old, next := s.Pair()
			next.AwaitCandidate()
			step(old, next, next.ExpectLog())
			s.Restore()
			s.AwaitSettled()
		})
	}
	admin := func(args ...string) stock.Result { return stock.Run(t, s.HAAdmin(cluster.Ours, args...)) }

	scenario("a lost host waits for the operator, if sshfence is all there is", func(old, next *cluster.Controller, logged func(string) string) {
		cluster.Contains(t, admin("-confirmFenced", old.NameNode.Name).Stderr, "answers that it is active")
		s.PowerOff(old.Host)
		cluster.Contains(t, logged("was not promoted"), "haadmin -confirmFenced "+old.NameNode.Name, "has been silent")
		next.NameNode.ExpectState(cluster.Standby)
		cluster.Contains(t, admin("-confirmFenced", next.NameNode.Name).Stderr, "nothing to confirm")
		cluster.Contains(t, admin("-confirmFenced", old.NameNode.Name).Stdout, "Recorded")
		cluster.Contains(t, logged("is active in place of"), "confirmed")
	})

	scenario("a certificate stands in for an sshfence that fails", func(old, next *cluster.Controller, logged func(string) string) {
		s.Net.Drop(next.Host, old.Host)
		old.NameNode.Kill()
		cluster.Contains(t, logged("is active in place of"), "the death certificate stands in")
	})

	scenario("a stopped NameNode is killed", func(old, _ *cluster.Controller, logged func(string) string) {
		old.NameNode.Signal(syscall.SIGSTOP)
		cluster.Contains(t, logged("is active in place of"), "stopped by a signal for 5s")
		old.NameNode.ExitCode()
	})

	scenario("no promotion without a journal majority", func(old, next *cluster.Controller, logged func(string) string) {
		for _, jn := range s.JournalNodes[1:] {
			s.Net.Drop(next.Host, jn.Host)
		}
		cluster.Contains(t, admin("-failover", old.NameNode.Name, next.NameNode.Name).Stderr, "no majority of JournalNodes")
		old.NameNode.ExpectState(cluster.Active)
		s.Net.Heal()

		for _, jn := range s.JournalNodes[1:] {
			jn.Kill()
		}
		old.NameNode.Kill()
		logged("was not promoted: no majority of JournalNodes answers")
		next.NameNode.ExpectState(cluster.Standby)
		s.LaunchMissing()
		logged("is active in place of")
	})

	reconfigure(s, map[string]string{"dfs.ha.fencing.methods": s.SSHFence + "\n" + shell, "ha.health-monitor.rpc-timeout.ms": "4000"})

	scenario("a hung NameNode is fenced", func(old, _ *cluster.Controller, logged func(string) string) {
		defer old.NameNode.Hang()()
		cluster.Contains(t, logged("is active in place of"), "did not answer in time", "sshfence")
		old.NameNode.ExitCode()
	})

	scenario("the next slow one is given longer, but not a dead one", func(old, _ *cluster.Controller, logged func(string) string) {
		own := old.ExpectLog()
		resume := old.NameNode.Hang()
		own("it has just replaced a slow NameNode itself")
		old.NameNode.Signal(syscall.SIGKILL)
		resume()
		cluster.Contains(t, logged("is active in place of"), "its process died")
	})

	scenario("a deposed active is pursued", func(old, next *cluster.Controller, logged func(string) string) {
		// With no controller, and hung when the writer comes by, nothing else would tell it.
		old.Kill()
		s.Net.CutOff(old.Host)
		resume := old.NameNode.Hang()
		cluster.Contains(t, logged("is active in place of"), "session ended", "shell")
		s.Net.Heal()
		resume()
		stock.Eventually(t, stock.Patience, "the old active to step down or exit", func() error {
			if state, err := old.NameNode.State(); old.NameNode.Running() && state != cluster.Standby {
				return fmt.Errorf("found %v (%w)", state, err)
			}
			return nil
		})
		next.NameNode.ExpectState(cluster.Active)
	})

	scenario("a breadcrumb with an old address blocks nothing", func(old, next *cluster.Controller, logged func(string) string) {
		conn := cluster.DialZooKeeper(t, s.ZooKeeper)
		old.Kill()
		moved, err := proto.Marshal(&hadooppb.ActiveNodeInfo{
			NameserviceId: new(cluster.Nameservice), NamenodeId: &old.NameNode.Name,
			Hostname: new("charlie"), Port: new(int32(8020)), ZkfcPort: new(int32(8019)),
		})
		stock.Check(t, err)
		_, err = conn.Set(cluster.BreadcrumbPath, moved, -1)
		stock.Check(t, err)
		cluster.Contains(t, logged("is active in place of"), "charlie:8020")
		old.NameNode.ExpectState(cluster.Standby)
		next.NameNode.ExpectState(cluster.Active)
	})

	scenario("a lock or a marker deleted by hand", func(_, _ *cluster.Controller, _ func(string) string) {
		conn := cluster.DialZooKeeper(t, s.ZooKeeper)
		for _, prefix := range []string{"ActiveStandbyElectorLock", "UnderstudyHolder-"} {
			children, _, err := conn.Children(cluster.ElectionPath)
			stock.Check(t, err)
			for _, child := range children {
				if strings.HasPrefix(child, prefix) {
					stock.Check(t, conn.Delete(cluster.ElectionPath+"/"+child, -1))
				}
			}
			awaitMarkedLock(t, conn)
			s.AwaitSettled()
		}
	})
}

func awaitMarkedLock(t *testing.T, conn *zk.Conn) {
	stock.Eventually(t, stock.Patience, "a lock with one marker", func() error {
		children, _, err := conn.Children(cluster.ElectionPath)
		if all := strings.Join(children, " "); strings.Count(all, "UnderstudyHolder-") != 1 || !strings.Contains(all, "ElectorLock") {
			return fmt.Errorf("found %v (%w)", children, err)
		}
		return nil
	})
}
