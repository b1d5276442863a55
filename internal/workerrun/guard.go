package workerrun

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// guard is a process that leads the program's process group, and kills that
// group when this process dies, however that happens: the kernel then closes
// the pipe that the guard is reading. A parent-death signal would not do. It
// misses what the program starts, as a wrapper script does, and macOS has none.
//
// The pipe carries deadlines, at which the guard kills the group too, in case
// this process is frozen.
type guard struct {
	cmd  *exec.Cmd
	pipe io.Writer
}

// Guard is the whole of the guard process. It returns only if it was not
// started by Run.
func Guard() error {
	if input, err := os.Stdin.Stat(); err != nil || input.Mode()&os.ModeNamedPipe == 0 || syscall.Getpgrp() != os.Getpid() {
		return errors.New(`the guard is started only by "raftid worker run"`)
	}
	// What is sent to the group is meant for the program.
	signal.Ignore()
	fmt.Println()
	deadlines := make(chan int64)
	go func() {
		defer close(deadlines)
		for unixMillis := int64(0); binary.Read(os.Stdin, binary.BigEndian, &unixMillis) == nil; {
			deadlines <- unixMillis
		}
	}()
	poll := time.Tick(clockPoll)
	for deadline, alive := <-deadlines; alive && time.Now().UnixMilli() < deadline; {
		select {
		case deadline, alive = <-deadlines:
		case <-poll:
		}
	}
	return syscall.Kill(0, syscall.SIGKILL)
}

func startGuard(command []string) (_ *guard, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("starting the guard process: %w", err)
		}
	}()
	g := &guard{cmd: exec.Command(command[0], command[1:]...)}
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.pipe, err = g.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	ready, err := g.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := g.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// killAt replaces the guard's deadline.
func (g *guard) killAt(deadline time.Time) {
	_ = binary.Write(g.pipe, binary.BigEndian, deadline.UnixMilli()) // with the guard gone, this process does the job alone
}

// group is the process group's ID. It cannot be reused before close has reaped the guard.
func (g *guard) group() int { return g.cmd.Process.Pid }

func (g *guard) killGroup() {
	_ = syscall.Kill(-g.group(), syscall.SIGKILL) // fails only if all have ended
}

func (g *guard) close() {
	g.killGroup()
	_ = g.cmd.Wait() // reports the kill
}
