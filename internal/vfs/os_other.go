//go:build !linux

package vfs

import "golang.org/x/sys/unix"

const setLock = unix.F_SETLK
