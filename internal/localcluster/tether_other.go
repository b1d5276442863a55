//go:build !linux

package localcluster

import (
	"os/exec"
	"strconv"
	"syscall"
)

// startTethered has no parent-death signal to use here. A shell reads from a
// pipe that only this process holds open, and kills the child when it closes.
func startTethered(cmd *exec.Cmd) (untie func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		end(cmd)
		return nil, err
	}
	return func() { end(watcher) }, nil
}

func end(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}
