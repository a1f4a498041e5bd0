package vfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// An open-file-description lock conflicts with Java's POSIX lock but, unlike
// one, survives this process closing another descriptor for the same file.
const setLock = unix.F_OFD_SETLK

func (f osFile) Sync() error {
	for {
		err := unix.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}

func (f osFile) evict() { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) } // advice only

func (f osFile) setDirect(direct bool) {
	if flags, err := unix.FcntlInt(f.Fd(), unix.F_GETFL, 0); err == nil {
		if flags &^= unix.O_DIRECT; direct {
			flags |= unix.O_DIRECT
		}
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, flags) // a request only
	}
}
