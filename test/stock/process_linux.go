package stock

import (
	"os/exec"
	"syscall"
)

// dieWithParent leaves no daemon behind when a test binary is killed or panics.
func dieWithParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
