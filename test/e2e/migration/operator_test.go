package migration_test

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/ensemble"
	"understudy/test/manual"
	"understudy/test/stock"
)

// prelude hands the commands that start and stop daemons to the test, and waits for each.
const prelude = `
sudo() { [ "$1" != -u ] || shift 2; "$@"; }
harness() { echo "$*" >&3; read -r <&4; }
systemctl() { harness systemctl "$@"; }
hdfs() { harness hdfs "$@"; }
zkServer.sh() { harness zkServer.sh "$@"; }
sleep() { command sleep 0.1; }
`

// host is what the page's commands can reach on one machine.
type host struct {
	controller *cluster.Controller
	journal    *cluster.JournalNode
	member     *ensemble.Member
}

// operator types the page's commands.
type operator struct {
	*cluster.Cluster
	t *testing.T
}

func (o operator) hosts(where string) (hosts []host) {
	for _, z := range o.Controllers {
		if where == "On "+z.NameNode.Name+"'s host" {
			return []host{{controller: z}}
		}
	}
	switch where {
	case "On each JournalNode's host, one after another":
		for _, jn := range o.JournalNodes {
			hosts = append(hosts, host{journal: jn})
		}
	case "On every ZooKeeper host":
		for _, m := range o.ZooKeeper.Members {
			hosts = append(hosts, host{member: m})
		}
	case "On any ZooKeeper host":
		hosts = []host{{member: o.ZooKeeper.Members[0]}}
	default:
		o.t.Fatalf("no host is meant by %q", where)
	}
	return hosts
}

func (o operator) run(block manual.Block) {
	for _, h := range o.hosts(block.Where) {
		o.runOn(h, block.Script())
	}
}

func (o operator) runOn(h host, script string) {
	env := append(os.Environ(), "HADOOP_CONF_DIR="+o.ConfDir(), "PATH="+filepath.Dir(stock.Binary(o.t, "haadmin"))+":"+os.Getenv("PATH"))
	if h.journal != nil {
		env = append(env, "member="+h.journal.RPC)
	}
	if h.member != nil {
		env = append(env, "data="+h.member.DataDir)
		script = strings.ReplaceAll(script, "/etc/zookeeper/conf/zoo.cfg", h.member.Config)
	}
	requests, theirRequests, err := os.Pipe()
	stock.Check(o.t, err)
	defer requests.Close()
	theirReplies, replies, err := os.Pipe()
	stock.Check(o.t, err)
	defer replies.Close()
	// -e overlooks a failure before &&, so each command is checked as a whole.
	var checked strings.Builder
	for command := range strings.Lines(strings.ReplaceAll(script, "&&\n", "&&")) {
		fmt.Fprintf(&checked, "{ %s\n} || exit\n", command)
	}
	cmd := exec.Command("bash", "-c", prelude+checked.String())
	cmd.Env, cmd.ExtraFiles = env, []*os.File{theirRequests, theirReplies}
	shell := stock.Start(quiet{o.t}, "bash", filepath.Join(o.Dir, "logs", "operator.log"), cmd)
	_, _ = theirRequests.Close(), theirReplies.Close()

	stock.Check(o.t, requests.SetReadDeadline(time.Now().Add(stock.Patience)))
	lines := bufio.NewScanner(requests)
	for lines.Scan() {
		o.perform(h, lines.Text())
		fmt.Fprintln(replies)
	}
	if lines.Err() != nil || shell.ExitCode() != 0 {
		log := shell.Log()
		o.t.Fatalf("%s\nfailed (%v):\n%s", script, lines.Err(), log[max(0, len(log)-3000):])
	}
}

// quiet keeps the one shared log from being shown for every shell.
type quiet struct{ *testing.T }

func (quiet) Failed() bool { return false }

// perform does what a command does. Like Hadoop's scripts, it does not wait for a Java daemon to be ready.
func (o operator) perform(h host, command string) {
	stop := func(p *stock.Process, is, want cluster.Impl) {
		if is != want || !p.Running() {
			o.t.Fatalf("%s: that is not running", command)
		}
		if code := p.Stop(); want == cluster.Ours && code != 0 {
			o.t.Fatalf("%s: it exited with %d", command, code)
		}
	}
	impl := cluster.Stock
	if strings.HasPrefix(command, "systemctl") {
		impl = cluster.Ours
	}
	start := func(launch func()) {
		if impl == cluster.Ours {
			o.asSystemd(launch)
		} else {
			launch()
		}
	}
	switch command {
	case "hdfs --daemon stop zkfc", "systemctl disable --now understudy-zkfc":
		stop(h.controller.Process, h.controller.Impl, impl)
	case "hdfs --daemon start zkfc", "systemctl enable --now understudy-zkfc":
		h.controller.Impl = impl
		start(h.controller.Launch)
	case "hdfs --daemon stop journalnode", "systemctl disable --now understudy-journalnode":
		stop(h.journal.Process, h.journal.Impl, impl)
	case "hdfs --daemon start journalnode", "systemctl enable --now understudy-journalnode":
		h.journal.Impl = impl
		start(h.journal.Launch)
	case "zkServer.sh stop", "systemctl disable --now understudy-zkserver":
		stop(h.member.Process, cluster.Impl(o.ZooKeeper.Kind), impl)
	case "zkServer.sh start", "systemctl enable --now understudy-zkserver":
		o.ZooKeeper.Kind = ensemble.Kind(impl)
		start(h.member.Start)
	case "hdfs dfsadmin -rollEdits":
		stock.MustRun(o.t, o.Java("org.apache.hadoop.hdfs.tools.DFSAdmin", "-rollEdits"))
	default:
		o.t.Fatalf("the harness cannot stand in for %q", command)
	}
}

// asSystemd launches a daemon, and waits to hear that it is ready and has passed its first self-check.
func (o operator) asSystemd(launch func()) {
	socket, err := net.ListenPacket("unixgram", fmt.Sprintf("@understudy-%d-%d", os.Getpid(), time.Now().UnixNano()))
	stock.Check(o.t, err)
	defer socket.Close()
	o.t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	o.t.Setenv("WATCHDOG_USEC", fmt.Sprint((24 * time.Hour).Microseconds()))
	launch()
	stock.Check(o.t, cmp.Or(os.Unsetenv("NOTIFY_SOCKET"), os.Unsetenv("WATCHDOG_USEC"), socket.SetReadDeadline(time.Now().Add(stock.Patience))))
	for _, want := range []string{"READY=1", "WATCHDOG=1"} {
		message := make([]byte, 64)
		if n, _, err := socket.ReadFrom(message); err != nil || string(message[:n]) != want {
			o.t.Fatalf("systemd heard %q (%v), want %s", message[:max(n, 0)], err, want)
		}
	}
}
