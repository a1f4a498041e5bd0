package stock

import (
	"cmp"
	"net"
	"os/exec"
	"strconv"
)

// Host is where a process runs. The zero Host is this machine's loopback.
type Host struct {
	ip, name string
	enter    []string // the command prefix that enters its network namespace
}

// IP returns the address that servers on the host bind.
func (h Host) IP() string { return cmp.Or(h.ip, "127.0.0.1") }

// Name returns what IP resolves to, and back from.
func (h Host) Name() string { return cmp.Or(h.name, "localhost") }

// Address returns IP:port.
func (h Host) Address(port int) string { return net.JoinHostPort(h.IP(), strconv.Itoa(port)) }

// Place returns cmd changed to run on the host, with the same process id.
func (h Host) Place(cmd *exec.Cmd) *exec.Cmd {
	if len(h.enter) > 0 {
		outer := exec.Command(h.enter[0], append(append(h.enter[1:len(h.enter):len(h.enter)], cmd.Path), cmd.Args[1:]...)...)
		cmd.Path, cmd.Args = outer.Path, outer.Args
	}
	return cmd
}
