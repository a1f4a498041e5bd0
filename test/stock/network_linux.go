package stock

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const isolatedVariable = "UNDERSTUDY_TEST_ISOLATED"

// Isolate runs this program again in network and mount namespaces of its own,
// from which no packet can leave, and exits as that run does. In that run it
// returns. Nothing can be downloaded there, so prepare is called first, outside.
func Isolate(prepare func(T)) {
	traceIfAsked()
	if os.Getenv(isolatedVariable) != "" {
		if Main(func(t T) { MustRun(t, system("ip", "link", "set", "lo", "up")) }) != 0 {
			os.Exit(1)
		}
		return
	}
	if Main(prepare) != 0 {
		os.Exit(1)
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), isolatedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		// The user stays who they are, with power over the new namespaces alone.
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE}
	}
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		fmt.Fprintln(os.Stderr, "cannot make a network namespace: run as root, or allow unprivileged user namespaces:", err)
	}
	if err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// system finds a command that may be in an sbin folder, which users often lack on their PATH.
func system(name string, args ...string) *exec.Cmd {
	for _, path := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
		if found, err := exec.LookPath(path); err == nil {
			name = found
			break
		}
	}
	return exec.Command(name, args...)
}

// Network is a set of hosts, each a network namespace, around a router. The
// test itself runs on the router. It needs Isolate.
type Network struct {
	t     T
	hosts map[string]Host
}

// networkHosts numbers the hosts of all networks in this process.
var networkHosts int

// NewNetwork makes the named hosts.
func NewNetwork(t T, names ...string) *Network {
	t.Helper()
	if os.Getenv(isolatedVariable) == "" {
		t.Fatalf("a Network needs Isolate in TestMain")
	}
	n := &Network{t: t, hosts: map[string]Host{}}
	// Names must resolve from a file: there is no name server, and Java would wait for one.
	hostname, err := os.Hostname()
	Check(t, err)
	hostsFile := "127.0.0.1 localhost " + hostname + "\n"
	Check(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	for _, name := range names {
		networkHosts++
		link, subnet := fmt.Sprint("host", networkHosts), fmt.Sprintf("10.77.%d.", networkHosts)
		keeper := exec.Command("sleep", "infinity")
		keeper.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		pid := strconv.Itoa(Start(quiet{t}, name, t.TempDir()+"/log", keeper).PID())
		host := Host{ip: subnet + "2", name: name, enter: []string{"nsenter", "--target", pid, "--net", "--"}}
		n.run(Host{}, "ip", fmt.Sprintf("link add %s type veth peer name eth0 netns %s\naddr add %s1/24 dev %[1]s\nlink set %[1]s up\n", link, pid, subnet), "-batch", "-")
		n.run(host, "ip", fmt.Sprintf("link set lo up\naddr add %s2/24 dev eth0\nlink set eth0 up\nroute add default via %[1]s1\n", subnet), "-batch", "-")
		n.hosts[name] = host
		hostsFile += fmt.Sprintf("%s2 %s\n%[1]s1 router\n", subnet, name)
	}
	path := t.TempDir() + "/hosts"
	WriteFile(t, path, hostsFile)
	Check(t, syscall.Mount(path, "/etc/hosts", "", syscall.MS_BIND, ""))
	t.Cleanup(func() { _ = syscall.Unmount("/etc/hosts", syscall.MNT_DETACH) })
	n.Heal()
	return n
}

func (n *Network) run(host Host, command, input string, args ...string) {
	n.t.Helper()
	cmd := host.Place(system(command, args...))
	cmd.Stdin = strings.NewReader(input)
	MustRun(n.t, cmd)
}

// Host returns a host by its name.
func (n *Network) Host(name string) Host {
	n.t.Helper()
	host, ok := n.hosts[name]
	if !ok {
		n.t.Fatalf("no host %s", name)
	}
	return host
}

// Drop has the router discard, in silence, all that one host sends to another.
func (n *Network) Drop(from, to Host) {
	n.t.Helper()
	n.run(Host{}, "nft", fmt.Sprintf("add rule ip faults forward ip saddr %s ip daddr %s drop\n", from.ip, to.ip), "-f", "-")
}

// CutOff parts a host from all other hosts, both ways, but not from the test.
func (n *Network) CutOff(host Host) {
	n.t.Helper()
	n.run(Host{}, "nft", fmt.Sprintf("add rule ip faults forward ip saddr %s drop\nadd rule ip faults forward ip daddr %[1]s drop\n", host.ip), "-f", "-")
}

// Unplug silences a host altogether.
func (n *Network) Unplug(host Host) {
	n.t.Helper()
	n.run(Host{}, "nft", fmt.Sprintf("add rule ip faults prerouting ip saddr %s drop\nadd rule ip faults postrouting ip daddr %[1]s drop\n", host.ip), "-f", "-")
}

// Heal undoes every Drop, CutOff and Unplug.
func (n *Network) Heal() {
	n.t.Helper()
	rules := "flush ruleset\nadd table ip faults\n"
	for _, hook := range []string{"prerouting", "forward", "postrouting"} {
		rules += fmt.Sprintf("add chain ip faults %s { type filter hook %[1]s priority 0; }\n", hook)
	}
	n.run(Host{}, "nft", rules, "-f", "-")
}

// Disk mounts a small file system of its own on dir, and returns a function
// that fills it up or frees it again. It needs Isolate.
func Disk(t T, dir string, megabytes int) (setFull func(bool)) {
	t.Helper()
	Check(t, os.MkdirAll(dir, 0o755))
	Check(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dm,mode=755", megabytes)))
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return func(full bool) {
		t.Helper()
		ballast, err := os.Create(dir + "/ballast")
		Check(t, err)
		defer ballast.Close()
		for size, offset := int64(megabytes)<<20, int64(0); full && size >= 4096; {
			if unix.Fallocate(int(ballast.Fd()), 0, offset, size) == nil {
				offset += size
			} else {
				size /= 2
			}
		}
	}
}
