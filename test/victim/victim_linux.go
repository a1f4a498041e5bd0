// Package victim runs a process for a test to watch or kill: the test's own
// binary, listening on a port from several threads. Call [Main] from TestMain.
package victim

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"understudy/test/stock"
)

const variable = "UNDERSTUDY_TEST_VICTIM"

// Options say what kind of process to be.
type Options struct {
	// Listen is IP:port. An IPv4-mapped address gives the socket that Java makes.
	Listen string
	// UID, unless zero, is assumed as user and group before listening. It needs root.
	UID int
	// Hidden hides the descriptors from all but root.
	Hidden bool
	// LeaderExits ends the first thread, and leaves the others running.
	LeaderExits bool
	// HeapMB is touched in small pages, so that exiting takes a while.
	HeapMB int
	// Name replaces the name that the kernel shows.
	Name string
}

// Start returns once the process is as the options say.
func Start(t stock.T, options Options) *stock.Process {
	t.Helper()
	self, err := os.Executable()
	stock.Check(t, err)
	text, err := json.Marshal(options)
	stock.Check(t, err)
	cmd := exec.Command(self, "victim")
	cmd.Env = append(os.Environ(), variable+"="+string(text))
	p := stock.Start(t, "victim", filepath.Join(t.TempDir(), "victim.log"), cmd)
	p.Await("the victim to be ready", func() error {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
		if !strings.Contains(p.Log(), "ready") || options.LeaderExits && !strings.Contains(string(stat), ") Z ") {
			return fmt.Errorf("its state is %s", stat)
		}
		return nil
	})
	return p
}

func init() {
	if os.Getenv(variable) != "" {
		runtime.LockOSThread() // keeps Main on the first thread
	}
}

// Main returns at once, unless this process was made by [Start].
func Main() {
	text := os.Getenv(variable)
	if text == "" {
		return
	}
	var options Options
	must(json.Unmarshal([]byte(text), &options))
	if options.Name != "" {
		must(os.WriteFile("/proc/self/comm", []byte(options.Name), 0))
	}
	if options.UID != 0 {
		must(syscall.Setgid(options.UID))
		must(syscall.Setuid(options.UID))
		must(unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
	}
	if options.Hidden {
		must(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	}
	if options.HeapMB > 0 {
		heap, err := unix.Mmap(-1, 0, options.HeapMB<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		must(err)
		_ = unix.Madvise(heap, unix.MADV_NOHUGEPAGE) // fails where there are none
		for i := 0; i < len(heap); i += os.Getpagesize() {
			heap[i] = 1
		}
	}
	listen(netip.MustParseAddrPort(options.Listen))
	fmt.Println("ready")
	if options.LeaderExits {
		_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
	}
	time.Sleep(10 * time.Minute)
	os.Exit(1)
}

// listen goes round package net, which would unmap an IPv4-mapped address.
func listen(addr netip.AddrPort) {
	family, name := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Port: int(addr.Port()), Addr: addr.Addr().As16()})
	if addr.Addr().Is4() {
		family, name = unix.AF_INET, &unix.SockaddrInet4{Port: int(addr.Port()), Addr: addr.Addr().As4()}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	must(err)
	must(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	must(unix.Bind(fd, name))
	must(unix.Listen(fd, 16))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
