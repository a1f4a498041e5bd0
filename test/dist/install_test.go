//go:build dist

// Package dist installs what `make dist` built, as docs/install.md and docs/setup.md say.
package dist

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"understudy/test/manual"
	"understudy/test/stock"
)

func TestMain(m *testing.M) {
	if os.Getuid() != 0 {
		fmt.Fprintln(os.Stderr, "these tests boot systemd in namespaces, which needs root")
		os.Exit(1)
	}
	stock.Isolate(func(t stock.T) {
		stock.Hadoop(t)
		kubernetesSchema(t)
	})
	os.Exit(m.Run())
}

const (
	zkfc     = "understudy-zkfc"
	allUnits = zkfc + " understudy-journalnode understudy-zkserver"
	namePID  = "$(cat /tmp/hadoop-hdfs-namenode.pid)"
)

// installation returns install.md's commands for one kind of system.
func installation(t *testing.T, where string) string {
	for _, block := range manual.Read(t, "install.md") {
		if strings.HasPrefix(block.Where, where) {
			return strings.ReplaceAll(block.Script(), "amd64", runtime.GOARCH)
		}
	}
	t.Fatalf("install.md has no commands for %q", where)
	return ""
}

// installFromClone leaves in dir what `make install` does, and removes the clone.
func installFromClone(t *testing.T, dir string) {
	clone := t.TempDir()
	stock.MustRun(t, exec.Command("git", "clone", "-q", "file://"+stock.Root(t), clone))
	stock.MustRun(t, exec.Command("make", "-C", clone, "install", "DESTDIR="+dir))
	stock.Check(t, os.RemoveAll(clone))
}

// TestNewCluster has the deb on host1, `make install` on host2, and the rpm and then the tarball on host3.
func TestNewCluster(t *testing.T) {
	media := newMedia(t)
	installFromClone(t, filepath.Join(media, "installed"))
	stock.Exclusive(t)
	network := stock.NewNetwork(t, "host1", "host2", "host3")
	var hosts []*host
	for _, name := range []string{"host1", "host2", "host3"} {
		hosts = append(hosts, boot(t, name, network.Host(name), media))
	}
	host1, host2, host3 := hosts[0], hosts[1], hosts[2]
	host1.run("test ! -e " + stock.Root(t) + "/go.mod")

	t.Log("installing changes nothing under /etc, and starts nothing")
	const (
		etc     = "find /etc -type f,l -printf '%p %s %T@\n' | sort | md5sum"
		dormant = "for u in " + allUnits + "; do [ $(systemctl is-enabled $u)/$(systemctl is-active $u) = disabled/inactive ]; done; zkserver version"
		gone    = "if command -v zkfc || ls /usr/share/understudy || systemctl cat " + zkfc + "; then exit 1; fi"
	)
	for _, step := range []struct {
		on              *host
		install, remove string
	}{
		{host1, installation(t, "Debian"), ""},
		{host2, "cp -r installed/usr/local /usr; systemctl daemon-reload", ""},
		// This host's rpm database does not know of its bash.
		{host3, strings.Replace(installation(t, "Red Hat"), "rpm ", "rpm --nodeps ", 1), "rpm -e understudy"},
		{host3, installation(t, "Any Linux"), ""},
	} {
		before := step.on.run(etc)
		step.on.run(step.install)
		step.on.run(dormant)
		if step.on.run(etc) != before {
			t.Errorf("%s changed /etc", step.install)
		}
		if step.remove != "" {
			step.on.run(step.remove + "; " + gone)
		}
	}

	for _, block := range manual.Read(t, "setup.md") {
		t.Logf("%s: %s", block.Section, block.Where)
		ran := false
		for _, h := range hosts {
			if block.Where == "On every host" || block.Where == "On "+h.name {
				h.run(block.Script())
				ran = true
			}
		}
		if !ran {
			t.Fatalf("setup.md: no host is meant by %q", block.Where)
		}
	}
	runProbes(t, host1)
	exerciseUnits(t, host1, host2)

	t.Log("upgrading and removing the package leave the daemons running")
	const pids = "systemctl show --value -p MainPID " + allUnits
	before := host1.run(pids)
	for _, script := range []string{installation(t, "Debian"), "dpkg --purge understudy; " + gone} {
		host1.run(script)
		if after := host1.run(pids); after != before {
			t.Errorf("%s: the processes were %q, and are %q", script, before, after)
		}
	}
	host1.run("sudo -u hdfs hdfs dfs -cat /hello | cmp - /etc/hosts")
}
