// Package localcluster runs `raftid serve` processes on loopback, for
// `raftid dev`, the benchmarks and the fault tests. The processes die with the
// one that started them.
package localcluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Config describes a cluster. Binary and Dir are required.
type Config struct {
	Binary string
	// Dir holds a data directory for each node: n1, n2 and so on.
	Dir string
	// Nodes is the number of founders; 0 means 3.
	Nodes int
	// FirstPorts are the ports of n1; each later node adds one to each. Left
	// out, every node gets free ports.
	FirstPorts Ports
	// Secret is the cluster secret; left out, it is random.
	Secret string
	// Token is the admin token; left out, the nodes need none.
	Token string
	// Flags and Env are added to those of every node. No RAFTID_ variable is
	// inherited, since each of them is a flag.
	Flags, Env []string
	// Log returns the destination of a node's output. Left out, the output is
	// appended to NAME.log in Dir.
	Log func(name string) io.Writer
}

// Cluster is a set of nodes, running or not.
type Cluster struct {
	config Config

	mu    sync.Mutex
	nodes []*Node
}

// New lays out a cluster and starts nothing.
func New(config Config) (*Cluster, error) {
	config.Secret = cmp.Or(config.Secret, rand.Text()+rand.Text())
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	c := &Cluster{config: config}
	var peers []string
	for range cmp.Or(config.Nodes, 3) {
		node, err := c.Add()
		if err != nil {
			return nil, err
		}
		peers = append(peers, node.PeerAddress())
	}
	if len(peers) > 1 {
		for _, node := range c.nodes {
			node.Peers = peers
		}
	}
	return c, nil
}

// Start starts a cluster and waits until all of its nodes are ready.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	c, err := New(config)
	if err != nil {
		return nil, err
	}
	if err := c.Start(ctx); err != nil {
		c.Kill()
		return nil, err
	}
	return c, nil
}

// Start starts the nodes that are not running and waits until all are ready.
// A lone node with no data directory is founded first.
func (c *Cluster) Start(ctx context.Context) error {
	nodes := c.Nodes()
	if _, err := os.Stat(nodes[0].DataDir); len(nodes) == 1 && errors.Is(err, os.ErrNotExist) {
		if output, err := nodes[0].command("init", "--data-dir", nodes[0].DataDir).CombinedOutput(); err != nil {
			return fmt.Errorf("raftid init: %w: %s", err, output)
		}
	}
	for _, node := range nodes {
		if !node.Running() {
			if err := node.Start(); err != nil {
				return err
			}
		}
	}
	return waitReady(ctx, nodes...)
}

// Add lays out one more node and does not start it. Unless its Join is set,
// it will wait for `cluster join`.
func (c *Cluster) Add() (*Node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ports := c.config.FirstPorts.plus(len(c.nodes))
	if c.config.FirstPorts == (Ports{}) {
		var err error
		if ports, err = FreePorts(); err != nil {
			return nil, err
		}
	}
	name := fmt.Sprintf("n%d", len(c.nodes)+1)
	node := &Node{
		Name:    name,
		DataDir: filepath.Join(c.config.Dir, name),
		Ports:   ports,
		Secret:  c.config.Secret,
		Flags:   slices.Clone(c.config.Flags),
		Env:     slices.Clone(c.config.Env),
		binary:  c.config.Binary,
		token:   c.config.Token,
	}
	if c.config.Log != nil {
		node.log = c.config.Log(name)
	} else {
		node.LogFile = node.DataDir + ".log"
	}
	c.nodes = append(c.nodes, node)
	return node, nil
}

// Nodes returns every node that was laid out, in order.
func (c *Cluster) Nodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

// Running returns the nodes that have a process.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(c.Nodes(), func(node *Node) bool { return !node.Running() })
}

// URLs returns the base URL of every node.
func (c *Cluster) URLs() []string {
	var urls []string
	for _, node := range c.Nodes() {
		urls = append(urls, node.URL())
	}
	return urls
}

// Stop stops all nodes gracefully, and kills those that outlast ctx.
func (c *Cluster) Stop(ctx context.Context) error {
	nodes := c.Running()
	failures := make([]error, len(nodes))
	var stopping sync.WaitGroup
	for i, node := range nodes {
		stopping.Go(func() { failures[i] = node.Stop(ctx) })
	}
	stopping.Wait()
	return errors.Join(failures...)
}

// Kill kills all nodes and waits until they are gone.
func (c *Cluster) Kill() {
	for _, node := range c.Nodes() {
		node.Kill()
	}
}
