package stock

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// The range lies below the kernel's ephemeral ports, so that no outgoing
// connection takes the port of a server that is restarting.
const (
	firstPort = 10000
	portCount = 10000
)

// Port returns a free loopback port. A counter in the cache keeps concurrent
// test processes from choosing the same one.
func Port(t T) int {
	t.Helper()
	path := filepath.Join(CacheDir(t), "next-port")
	defer lockFile(quiet{t}, path).Close()
	text, _ := os.ReadFile(path)
	next, _ := strconv.Atoi(string(text))
	for range portCount {
		port := firstPort + next%portCount
		next++
		if listener, err := net.Listen("tcp", Loopback(port)); err == nil {
			Check(t, listener.Close())
			WriteFile(t, path, strconv.Itoa(next%portCount))
			return port
		}
	}
	t.Fatalf("no free port from %d to %d", firstPort, firstPort+portCount)
	return 0
}

type quiet struct{ T }

func (quiet) Logf(string, ...any) {}
func (quiet) Failed() bool        { return false }

// Loopback returns 127.0.0.1:port.
func Loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// AwaitPort waits until address accepts connections.
func (p *Process) AwaitPort(address string) {
	p.t.Helper()
	p.Await("to listen on "+address, func() error {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
