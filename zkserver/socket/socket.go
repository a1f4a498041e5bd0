// Package socket reads and writes TCP connections for less CPU than net.Conn
// takes. Its system calls never block, so it does not announce them to the
// scheduler, which would wake the runtime's monitor thread for each.
package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const readBytes = 64 << 10

var readBuffers = sync.Pool{New: func() any { return new([readBytes]byte) }}

// Conn is a TCP connection that can also write without waiting, and wait for
// input with no buffer tied up.
type Conn struct {
	*net.TCPConn
	raw syscall.RawConn

	// The arguments and results of the calls in hand, kept here so that they allocate nothing.
	unsent    []byte
	writeOnce func(fd uintptr) bool
	into      []byte
	got       int
	errno     syscall.Errno
	readOnce  func(fd uintptr) bool
}

// New wraps tcp.
func New(tcp *net.TCPConn) (*Conn, error) {
	raw, err := tcp.SyscallConn()
	s := &Conn{TCPConn: tcp, raw: raw}
	s.writeOnce = func(fd uintptr) bool {
		if n, errno := transfer(unix.SYS_WRITE, fd, s.unsent); errno == 0 {
			s.unsent = s.unsent[n:]
		}
		return true
	}
	s.readOnce = func(fd uintptr) bool {
		s.got, s.errno = transfer(unix.SYS_READ, fd, s.into)
		return s.errno != unix.EAGAIN
	}
	return s, err
}

// Read is net.Conn's, but calls must not overlap.
func (s *Conn) Read(b []byte) (int, error) {
	s.into = b
	err := s.raw.Read(s.readOnce)
	s.into = nil
	switch {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, os.NewSyscallError("read", s.errno)
	case s.got == 0 && len(b) > 0:
		return 0, io.EOF
	}
	return s.got, nil
}

// Receive passes input to consume until that returns false, the input ends or
// the read deadline passes. consume must not keep its argument, or call Close.
func (s *Conn) Receive(consume func([]byte) bool) {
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

// TryWrite returns what the kernel did not take at once. Errors are left for a
// blocking write of that remainder to find. Calls must not overlap.
func (s *Conn) TryWrite(b []byte) []byte {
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
