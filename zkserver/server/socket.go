package server

import (
	"net"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const readBytes = 64 << 10

var readBuffers = sync.Pool{New: func() any { return new([readBytes]byte) }}

// socket adds to a TCP connection the two things that net.Conn lacks: reading
// with no buffer tied up while idle, and writing without waiting. Its calls
// never block, so they bypass the scheduler.
type socket struct {
	*net.TCPConn
	raw syscall.RawConn

	// For tryWrite, kept here so that it allocates nothing.
	unsent    []byte
	writeOnce func(fd uintptr) bool
}

func newSocket(tcp *net.TCPConn) (*socket, error) {
	raw, err := tcp.SyscallConn()
	s := &socket{TCPConn: tcp, raw: raw}
	s.writeOnce = func(fd uintptr) bool {
		if n, errno := transfer(unix.SYS_WRITE, fd, s.unsent); errno == 0 {
			s.unsent = s.unsent[n:]
		}
		return true
	}
	return s, err
}

// receive passes input to consume until that returns false, the input ends or
// the read deadline passes. consume must not keep its argument.
func (s *socket) receive(consume func([]byte) bool) {
	_ = s.raw.Read(func(fd uintptr) (done bool) {
		buf := readBuffers.Get().(*[readBytes]byte)
		defer readBuffers.Put(buf)
		for {
			n, errno := transfer(unix.SYS_READ, fd, buf[:])
			if errno == unix.EAGAIN {
				return false
			}
			if errno != 0 || n == 0 || !consume(buf[:n]) {
				return true
			}
			// A short read drained the socket, and more input will wake us, so we
			// skip the read that would only say so. An end of input that came with
			// these bytes shows when the reply bounces.
			if n < len(buf) {
				return false
			}
		}
	})
}

// tryWrite returns what the kernel did not take at once. Errors are left for a
// blocking write of that remainder to find. Calls must not overlap.
func (s *socket) tryWrite(b []byte) []byte {
	s.unsent = b
	_ = s.raw.Write(s.writeOnce)
	b, s.unsent = s.unsent, nil
	return b
}

func transfer(call, fd uintptr, b []byte) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}
