package localcluster

import (
	"os/exec"
	"syscall"
)

func startTethered(cmd *exec.Cmd) (untie func(), err error) {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	return func() {}, cmd.Start()
}
