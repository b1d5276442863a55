//go:build !linux

package workerrun

import "syscall"

// dieWithParent has no parent-death signal to ask for here. The guard does the job alone.
func dieWithParent(*syscall.SysProcAttr) {}
