package workerrun

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// child is the program, in a process group that it shares with its guard and
// with whatever it starts.
type child struct {
	cmd   *exec.Cmd
	guard *guard
	// signals are those that this process gets, to be passed on.
	signals chan os.Signal
	done    chan struct{}
}

func start(command, guardCommand []string, variables ...string) (*child, error) {
	g, err := startGuard(guardCommand)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), variables...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.group(), Foreground: ownsTerminal()}
	dieWithParent(cmd.SysProcAttr)

	c := &child{cmd: cmd, guard: g, signals: make(chan os.Signal, 16), done: make(chan struct{})}
	signal.Notify(c.signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	// Under nohup the program must inherit that SIGHUP is ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(c.signals, syscall.SIGHUP)
	}
	// Suspended, this process could neither renew the lease nor stop the
	// program. The program inherits this, so Ctrl-Z does nothing.
	signal.Ignore(syscall.SIGTSTP)

	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // status reads the outcome
		}
	}()
	err = <-started
	// Nor may using the terminal from the background suspend this process.
	signal.Ignore(syscall.SIGTTIN, syscall.SIGTTOU)
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// ownsTerminal reports whether standard input is a terminal with this process in its foreground.
func ownsTerminal() bool {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

func (c *child) signal(signal os.Signal) {
	_ = c.cmd.Process.Signal(signal) // fails only if it has ended
}

// kill ends the program, even if it has left its group, and all in that group.
func (c *child) kill() {
	c.signal(syscall.SIGKILL)
	c.guard.killGroup()
}

// status returns the exit status of a program that is done.
func (c *child) status() int {
	const signalled = 128
	status := c.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return signalled + int(status.Signal())
	}
	return status.ExitStatus()
}

// close kills what the program has left behind, which would mint without a
// lease, and takes the terminal back.
func (c *child) close() {
	c.guard.close()
	signal.Stop(c.signals)
	if c.cmd.SysProcAttr.Foreground {
		_ = unix.IoctlSetPointerInt(syscall.Stdin, unix.TIOCSPGRP, syscall.Getpgrp()) // fails only if the terminal is gone
	}
}
