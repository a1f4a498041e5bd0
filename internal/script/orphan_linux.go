package script

import "syscall"

// dieWithUs has the kernel kill the shell when the thread that starts it ends.
func dieWithUs(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
