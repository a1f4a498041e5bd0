//go:build !linux

package script

import "syscall"

func dieWithUs(*syscall.SysProcAttr) {}
