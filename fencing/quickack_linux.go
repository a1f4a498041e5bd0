package fencing

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// ackAtOnce turns off delayed acknowledgements. sshd leaves Nagle's algorithm
// on, so each delayed one would hold its next packet back for 40 ms.
func ackAtOnce(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return quickAckConn{conn, raw}
		}
	}
	return conn
}

type quickAckConn struct {
	net.Conn
	raw syscall.RawConn
}

// Read sets the option each time because the kernel keeps clearing it. Failing
// to set it costs only time.
func (c quickAckConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	_ = c.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	return n, err
}
