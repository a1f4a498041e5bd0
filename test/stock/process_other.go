//go:build !linux

package stock

import "os/exec"

func dieWithParent(*exec.Cmd) {}
