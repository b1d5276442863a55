package workerrun

import "syscall"

// dieWithParent covers the case that the guard is killed together with this process.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
