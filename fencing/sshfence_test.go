package fencing

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/proc"
	"understudy/test/sshd"
	"understudy/test/stock"
	"understudy/test/victim"
)

const nobody = 65534

func sshMethods(t *testing.T, server *sshd.Server, addr string, settings ...string) Methods {
	t.Helper()
	settings = append([]string{hdfsconf.KeySSHKeyFiles + "=" + server.KeyFile}, settings...)
	return methodsOf(t, nameNode(t, addr, server.Method(), settings...), Options{KnownHosts: server.KnownHosts})
}

// watch returns a function that tells whether p can still run.
func watch(t *testing.T, p *stock.Process) (alive func() bool) {
	t.Helper()
	handle, err := proc.Open(p.PID())
	stock.Check(t, err)
	t.Cleanup(handle.Close)
	return func() bool {
		state, err := handle.State()
		stock.Check(t, err)
		return !state.Dead()
	}
}

// startUnprivileged starts a server whose sessions are not root's, and returns
// the UID option that makes a victim theirs.
func startUnprivileged(t *testing.T) (*sshd.Server, int) {
	if os.Geteuid() != 0 {
		return sshd.Start(t, sshd.Options{}), 0
	}
	force := fmt.Sprintf(`ForceCommand cd / && setpriv --reuid %d --regid %[1]d --clear-groups sh -c "$SSH_ORIGINAL_COMMAND"`, nobody)
	return sshd.Start(t, sshd.Options{Config: []string{force}}), nobody
}

func TestKillsThePortsOwnerAndNobodyElse(t *testing.T) {
	server := sshd.Start(t, sshd.Options{})
	for name, options := range map[string]victim.Options{
		"IPv4":            {Listen: "127.0.0.1"},
		"as Java binds":   {Listen: "[::ffff:127.0.0.1]"},
		"slow to exit":    {Listen: "127.0.0.1", HeapMB: 200},
		"misleading name": {Listen: "127.0.0.1", Name: "a) Z 4 4 * 4 4"},
	} {
		t.Run(name, func(t *testing.T) {
			port := stock.Port(t)
			options.Listen += fmt.Sprint(":", port)
			p := victim.Start(t, options)
			alive := watch(t, p)
			samePort := watch(t, victim.Start(t, victim.Options{Listen: fmt.Sprint("127.0.0.2:", port)}))
			client, err := net.Dial("tcp", stock.Loopback(port))
			stock.Check(t, err)
			defer client.Close()

			methods := sshMethods(t, server, stock.Loopback(port))
			wantFenced(t, methods, fmt.Sprintf("killed process %d,", p.PID()))
			if alive() {
				t.Error("the victim outlived a successful fence")
			}
			p.ExitCode()
			wantFenced(t, methods, "nothing listens")
			if !samePort() {
				t.Error("killed a listener on another address")
			}
		})
	}
}

func TestKillsAStoppedWildcardListener(t *testing.T) {
	server, uid := startUnprivileged(t)
	for _, wildcard := range []string{"0.0.0.0", "[::]"} {
		port := stock.Port(t)
		p := victim.Start(t, victim.Options{Listen: fmt.Sprint(wildcard, ":", port), UID: uid})
		alive := watch(t, p)
		p.Signal(syscall.SIGSTOP)
		wantFenced(t, sshMethods(t, server, fmt.Sprint("localhost:", port)), "killed")
		if alive() {
			t.Errorf("%s: the victim outlived a successful fence", wildcard)
		}
	}
}

func TestAVictimThatIsAlreadyExitingIsFenced(t *testing.T) {
	unprivileged, uid := startUnprivileged(t)
	for _, server := range []*sshd.Server{unprivileged, sshd.Start(t, sshd.Options{})} {
		addr := stock.Loopback(stock.Port(t))
		p := victim.Start(t, victim.Options{Listen: addr, UID: uid, HeapMB: 600})
		alive, methods := watch(t, p), sshMethods(t, server, addr)
		p.Signal(syscall.SIGKILL)
		wantFenced(t, methods, "")
		if alive() {
			t.Error("the victim outlived a successful fence")
		}
	}
}

func TestNoSuccessForAnOwnerOutOfSight(t *testing.T) {
	server, uid := startUnprivileged(t)
	cases := map[string]victim.Options{
		"did not see the owner": {Hidden: true, UID: uid},
		"docker-proxy":          {Name: "docker-proxy", UID: uid},
	}
	if uid != 0 {
		cases["belongs to uid 0"] = victim.Options{}
	}
	for reason, options := range cases {
		t.Run(reason, func(t *testing.T) {
			options.Listen = stock.Loopback(stock.Port(t))
			alive := watch(t, victim.Start(t, options))
			methods := sshMethods(t, server, options.Listen)
			if options.Hidden {
				methods[0].timeout = 3 * time.Second
			}
			wantFailure(t, methods, reason)
			if !alive() {
				t.Error("the owner was killed")
			}
		})
	}
}

func TestADeadLeaderIsNotADeadProcess(t *testing.T) {
	addr := stock.Loopback(stock.Port(t))
	alive := watch(t, victim.Start(t, victim.Options{Listen: addr, LeaderExits: true}))
	wantFenced(t, sshMethods(t, sshd.Start(t, sshd.Options{}), addr), "killed")
	if alive() {
		t.Error("the victim outlived a successful fence")
	}
}

func TestNoSuccessWithoutOurScriptsWord(t *testing.T) {
	addr := stock.Loopback(stock.Port(t))
	victim.Start(t, victim.Options{Listen: addr})
	for command, reason := range map[string]string{
		"true": "without running our script",
		// What a login in another network namespace would report.
		"echo understudy: absent": "accepts connections",
	} {
		wantFailure(t, sshMethods(t, sshd.Start(t, sshd.Options{Config: []string{"ForceCommand " + command}}), addr), reason)
	}
}

func TestSilenceIsNotAbsence(t *testing.T) {
	addr := stock.Loopback(stock.Port(t))
	victim.Start(t, victim.Options{Listen: addr})
	for { // the victim accepts nothing, so its queue fills
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			break
		}
		defer conn.Close()
	}
	server := sshd.Start(t, sshd.Options{Config: []string{"ForceCommand echo understudy: absent"}})
	wantFailure(t, sshMethods(t, server, addr), "is silent")
}

func TestDeadlines(t *testing.T) {
	addr := stock.Loopback(stock.Port(t))
	server := sshd.Start(t, sshd.Options{Config: []string{"ForceCommand while echo; do sleep 0.1; done"}})
	methods := sshMethods(t, server, addr)
	methods[0].timeout = shortTimeout
	wantFailure(t, methods, "fence-timeout")

	server.Signal(syscall.SIGSTOP)
	wantFailure(t, sshMethods(t, server, addr, hdfsconf.KeySSHConnectTimeout+"=100"), hdfsconf.KeySSHConnectTimeout)
	server.Kill()
	wantFailure(t, sshMethods(t, server, addr), "refused")
}

func TestKeyFormats(t *testing.T) {
	server, addr, dir := sshd.Start(t, sshd.Options{}), stock.Loopback(stock.Port(t)), t.TempDir()
	keys := func(files ...string) Methods {
		return sshMethods(t, server, addr, hdfsconf.KeySSHKeyFiles+"="+strings.Join(files, ","))
	}
	stranger := sshd.NewKey(t, filepath.Join(dir, "stranger"), "-t", "ed25519")
	locked := sshd.NewKey(t, filepath.Join(dir, "locked"), "-t", "ed25519", "-a", "1", "-N", "passphrase")
	for i, args := range []string{"rsa -b 2048", "rsa -b 2048 -m PEM", "rsa -b 2048 -m PKCS8", "ecdsa", "ecdsa -b 384 -m PEM", "ed25519"} {
		key := sshd.NewKey(t, filepath.Join(dir, fmt.Sprint(i)), strings.Fields("-t "+args)...)
		server.Authorize(t, key)
		wantFenced(t, keys(filepath.Join(dir, "missing"), locked, stranger, key), "nothing listens")
	}

	text, err := os.ReadFile(server.KeyFile)
	stock.Check(t, err)
	stock.WriteFile(t, filepath.Join(dir, "crlf"), strings.ReplaceAll(string(text), "\n", "\r\n"))
	wantFenced(t, keys(filepath.Join(dir, "crlf")), "nothing listens")

	wantFailure(t, keys(stranger), "unable to authenticate")
	wantFailure(t, keys(locked), "has a passphrase")
	wantFailure(t, keys(stranger+".pub"), "is not a private key")
	if bad, good := keys(locked).Check(), keys(stranger).Check(); len(bad) != 1 || len(good) != 0 {
		t.Errorf("Check found %v and %v", bad, good)
	}
}

func TestAgent(t *testing.T) {
	server, addr, dir := sshd.Start(t, sshd.Options{}), stock.Loopback(stock.Port(t)), t.TempDir()
	socket := filepath.Join(dir, "agent")
	t.Setenv("SSH_AUTH_SOCK", socket)
	agent := stock.Start(t, "ssh-agent", filepath.Join(dir, "log"), exec.Command("ssh-agent", "-D", "-a", socket))
	agent.Await("the agent to take a key", func() error { return exec.Command("ssh-add", server.KeyFile).Run() })
	stranger := sshd.NewKey(t, filepath.Join(dir, "stranger"), "-t", "ed25519")
	wantFenced(t, sshMethods(t, server, addr, hdfsconf.KeySSHKeyFiles+"="+stranger), "nothing listens")

	agent.Signal(syscall.SIGSTOP)
	wantFenced(t, sshMethods(t, server, addr), "nothing listens")
}

func TestHostKeys(t *testing.T) {
	first, addr := sshd.Start(t, sshd.Options{}), stock.Loopback(stock.Port(t))
	host := fmt.Sprintf("[127.0.0.1]:%d", first.Port)
	stock.WriteFile(t, first.KnownHosts, "# no newline")
	recording := sshMethods(t, first, addr)
	readOnly := methodsOf(t, nameNode(t, addr, first.Method(), hdfsconf.KeySSHKeyFiles+"="+first.KeyFile),
		Options{KnownHosts: filepath.Join(first.KeyFile, "not-a-folder")})
	for range 2 {
		wantFenced(t, recording, "nothing listens")
		wantFenced(t, readOnly, "nothing listens")
	}
	if found := stock.MustRun(t, exec.Command("ssh-keygen", "-f", first.KnownHosts, "-F", host)); strings.Count(found, "ssh-ed25519") != 1 {
		t.Fatalf("OpenSSH finds %q", found)
	}

	// A hashed entry, of a kind that is not our first choice, is no change.
	public, err := os.ReadFile(filepath.Join(first.Dir, "host_ecdsa.pub"))
	stock.Check(t, err)
	stock.WriteFile(t, first.KnownHosts, host+" "+string(public))
	stock.MustRun(t, exec.Command("ssh-keygen", "-H", "-f", first.KnownHosts))
	wantFenced(t, recording, "nothing listens")

	first.Kill()
	sshd.Start(t, sshd.Options{Port: first.Port, Like: first})
	wantFailure(t, recording, "ssh-keygen -f "+first.KnownHosts+" -R '"+host+"'")
	wantFailure(t, readOnly, "host key has changed")
	stock.MustRun(t, exec.Command("ssh-keygen", "-f", first.KnownHosts, "-R", host))
	wantFenced(t, recording, "nothing listens")
}

func TestHostCertificates(t *testing.T) {
	dir, addr := t.TempDir(), stock.Loopback(stock.Port(t))
	authority := sshd.NewKey(t, filepath.Join(dir, "ca"), "-t", "ed25519")
	key := sshd.NewKey(t, filepath.Join(dir, "host"), "-t", "ed25519")
	stock.MustRun(t, exec.Command("ssh-keygen", "-s", authority, "-h", "-I", "host", "-n", "127.0.0.1", key+".pub"))
	server := sshd.Start(t, sshd.Options{Config: []string{"HostKey " + key, "HostCertificate " + key + "-cert.pub"}})
	wantFenced(t, sshMethods(t, server, addr), "nothing listens")

	public, err := os.ReadFile(authority + ".pub")
	stock.Check(t, err)
	stock.WriteFile(t, server.KnownHosts, fmt.Sprintf("@cert-authority [127.0.0.1]:%d %s", server.Port, public))
	wantFenced(t, sshMethods(t, server, addr), "nothing listens")
}
