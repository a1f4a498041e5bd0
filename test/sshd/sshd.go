// Package sshd runs a real OpenSSH server with keys of its own, for sshfence.
package sshd

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"understudy/test/stock"
)

// Options adjust a [Server]. The zero value listens on a free loopback port.
type Options struct {
	Host stock.Host
	Port int
	// Config holds lines of sshd_config, which win over ours.
	Config []string
	// Like makes the server accept the same KeyFile as another.
	Like *Server
}

// Server admits the current user, by key only.
type Server struct {
	*stock.Process
	User string
	Port int
	// Dir holds the host keys, host_ed25519 and host_ecdsa.
	Dir string
	// KeyFile is an accepted ECDSA key in PEM, which stock's JSch can read too.
	KeyFile string
	// KnownHosts is a path for clients to record host keys in, to keep them out of ~/.ssh.
	KnownHosts string
}

// Start returns once the server accepts connections. It is killed when t ends.
func Start(t stock.T, options Options) *Server {
	t.Helper()
	current, err := user.Current()
	stock.Check(t, err)
	s := &Server{User: current.Username, Port: options.Port, Dir: t.TempDir()}
	if s.Port == 0 {
		s.Port = stock.Port(t)
	}
	s.KnownHosts = s.path("known_hosts")
	if options.Like != nil {
		s.KeyFile = options.Like.KeyFile
	} else {
		s.KeyFile = NewKey(t, s.path("id_ecdsa"), "-t", "ecdsa", "-m", "PEM")
	}
	s.Authorize(t, s.KeyFile)

	config := slices.Concat(options.Config, []string{
		"ListenAddress " + options.Host.Address(s.Port),
		"HostKey " + NewKey(t, s.path("host_ed25519"), "-t", "ed25519"),
		"HostKey " + NewKey(t, s.path("host_ecdsa"), "-t", "ecdsa"),
		"AuthorizedKeysFile " + s.path("authorized_keys"),
		"AllowUsers " + s.User,
		"AuthenticationMethods publickey",
		"PermitRootLogin prohibit-password",
		"DisableForwarding yes",
		"StrictModes no",
		"PidFile none",
		// Keeps the user's start-up files out of the tests and their timings.
		"SetEnv HOME=" + s.Dir,
		"PermitUserRC no",
	})
	stock.WriteFile(t, s.path("sshd_config"), strings.Join(config, "\n")+"\n")
	if os.Geteuid() == 0 {
		// As root, sshd needs the empty folder that its service would have made.
		stock.Check(t, os.MkdirAll("/run/sshd", 0o755))
	}
	program, err := exec.LookPath("sshd")
	if err != nil {
		program = "/usr/sbin/sshd"
	}
	s.Process = stock.Start(t, "sshd", s.path("sshd.log"), options.Host.Place(exec.Command(program, "-D", "-e", "-f", s.path("sshd_config"))))
	s.AwaitPort(options.Host.Address(s.Port))
	return s
}

// Method returns the line for dfs.ha.fencing.methods.
func (s *Server) Method() string { return fmt.Sprintf("sshfence(%s:%d)", s.User, s.Port) }

// Authorize accepts a key made by [NewKey] from now on.
func (s *Server) Authorize(t stock.T, keyFile string) {
	t.Helper()
	public, err := os.ReadFile(keyFile + ".pub")
	stock.Check(t, err)
	earlier, _ := os.ReadFile(s.path("authorized_keys")) // absent at first
	stock.WriteFile(t, s.path("authorized_keys"), string(earlier)+string(public))
}

func (s *Server) path(name string) string { return filepath.Join(s.Dir, name) }

// NewKey runs ssh-keygen with args, and returns path. Unless args give a
// passphrase, there is none.
func NewKey(t stock.T, path string, args ...string) string {
	t.Helper()
	stock.MustRun(t, exec.Command("ssh-keygen", append([]string{"-q", "-f", path, "-C", "test", "-N", ""}, args...)...))
	return path
}
