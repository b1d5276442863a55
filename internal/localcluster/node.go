package localcluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// Node is one `raftid serve`. Its fields may be changed between starts.
type Node struct {
	Name    string
	DataDir string
	Ports   Ports
	// Peers and Join are the values of the flags with those names.
	Peers, Join []string
	Secret      string
	Flags, Env  []string
	// LogFile is empty if the cluster's Config has a Log.
	LogFile string

	binary  string
	token   string
	log     io.Writer
	process atomic.Pointer[Process]
}

// URL is the base URL of the node's HTTP API.
func (n *Node) URL() string { return "http://" + n.HTTPAddress() }

// HTTPAddress is the host and port of the node's HTTP API.
func (n *Node) HTTPAddress() string { return loopback(n.Ports.HTTP) }

// PeerAddress is where the other nodes reach this one.
func (n *Node) PeerAddress() string { return loopback(n.Ports.Peer) }

// RedisAddress is where the node speaks the Redis protocol.
func (n *Node) RedisAddress() string { return loopback(n.Ports.Redis) }

// Start starts the node's process and does not wait for it to be ready.
func (n *Node) Start() error {
	if n.Running() {
		return fmt.Errorf("%s is already running", n.Name)
	}
	cmd := n.command(n.serveArguments()...)
	cmd.Stdout = n.log
	if n.LogFile != "" {
		file, err := os.OpenFile(n.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.Stdout = file
	}
	cmd.Stderr = cmd.Stdout
	process, err := StartProcess(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", n.Name, err)
	}
	n.process.Store(process)
	return nil
}

func (n *Node) serveArguments() []string {
	args := []string{"serve", "--name", n.Name, "--data-dir", n.DataDir, "--http", n.HTTPAddress(), "--peer", n.PeerAddress()}
	if n.Ports.Redis != 0 {
		args = append(args, "--redis", n.RedisAddress())
	}
	if len(n.Peers) > 0 {
		args = append(args, "--peers", strings.Join(n.Peers, ","))
	}
	if len(n.Join) > 0 {
		args = append(args, "--join", strings.Join(n.Join, ","))
	}
	return append(args, n.Flags...)
}

func (n *Node) command(args ...string) *exec.Cmd {
	cmd := exec.Command(n.binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "RAFTID_") })
	cmd.Env = append(cmd.Env, "RAFTID_SECRET="+n.Secret)
	if n.token != "" {
		cmd.Env = append(cmd.Env, "RAFTID_TOKEN="+n.token)
	}
	cmd.Env = append(cmd.Env, n.Env...)
	return cmd
}

// Process returns the node's latest process, or nil before its first start.
func (n *Node) Process() *Process { return n.process.Load() }

// Running reports whether the node has a process, frozen or not.
func (n *Node) Running() bool {
	process := n.Process()
	return process != nil && process.Running()
}

// Signal sends a signal to the running node.
func (n *Node) Signal(signal syscall.Signal) error {
	if !n.Running() {
		return fmt.Errorf("%s is not running", n.Name)
	}
	return n.Process().Signal(signal)
}

// Kill kills the node, if it is running, and waits until it is gone.
func (n *Node) Kill() {
	if n.Running() {
		n.Process().Kill()
	}
}

// Stop stops the node gracefully, if it is running, and kills it when ctx ends.
func (n *Node) Stop(ctx context.Context) error {
	if !n.Running() {
		return nil
	}
	if err := n.Process().Stop(ctx); err != nil {
		return fmt.Errorf("stop %s: %w", n.Name, err)
	}
	return nil
}

// Restart stops the node gracefully, starts it and waits until it is ready.
func (n *Node) Restart(ctx context.Context) error {
	if err := n.Stop(ctx); err != nil {
		return err
	}
	if err := n.Start(); err != nil {
		return err
	}
	return n.WaitReady(ctx)
}
