// Package nodetest runs a real cluster inside a test's process, on loopback.
package nodetest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
	_ "time/tzdata" // as the binary has

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/logging"
	"github.com/raftid/raftid/internal/node"
)

const patience = 30 * time.Second

// Cluster is nodes that are stopped when the test ends. Their log is shown if it failed.
type Cluster struct {
	Nodes []*Node

	t       testing.TB
	dir     string
	options []func(*node.Config)
	log     sharedLog
}

// Node is one of them. Config may be changed while it is stopped.
type Node struct {
	Name, URL, RedisAddress string
	Config                  node.Config

	t      testing.TB
	cancel context.CancelFunc
	done   chan error

	mu     sync.Mutex
	client *client.Client
}

// Start founds a cluster and waits until it is ready. Each option is applied to each node.
func Start(t testing.TB, nodes int, options ...func(*node.Config)) *Cluster {
	t.Helper()
	c := New(t, nodes, options...)
	for _, n := range c.Nodes {
		n.Start()
	}
	c.WaitReady()
	return c
}

// New lays a cluster out, and starts nothing.
func New(t testing.TB, nodes int, options ...func(*node.Config)) *Cluster {
	t.Helper()
	c := &Cluster{t: t, dir: t.TempDir(), options: options}
	t.Cleanup(c.stop)
	var peers []string
	for range nodes {
		peers = append(peers, c.Add().Config.Peer)
	}
	if nodes == 1 {
		if err := node.Init(c.Nodes[0].Config.DataDir); err != nil {
			t.Fatal(err)
		}
		return c
	}
	for _, n := range c.Nodes {
		n.Config.Peers = peers
	}
	return c
}

// Add lays out one more node, with neither Peers nor Join, and does not start it.
func (c *Cluster) Add() *Node {
	c.t.Helper()
	name := fmt.Sprintf("n%d", len(c.Nodes)+1)
	config := node.Config{
		Name: name, DataDir: filepath.Join(c.dir, name), Secret: "the secret of a cluster under test", Version: "test",
		HTTP: FreeAddress(c.t), Peer: FreeAddress(c.t), Redis: FreeAddress(c.t),
		Logger: logging.New(&c.log, slog.LevelInfo, false).With("node", name),
	}
	for _, option := range c.options {
		option(&config)
	}
	n := &Node{Name: name, URL: "http://" + config.HTTP, RedisAddress: config.Redis, Config: config, t: c.t}
	c.Nodes = append(c.Nodes, n)
	return n
}

// FreeAddress returns a loopback address that nothing else will take.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := localcluster.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func (c *Cluster) stop() {
	// Together, so that each has a quorum for its last commits.
	var stopping sync.WaitGroup
	for _, n := range c.Nodes {
		if err := n.Client().Close(); err != nil {
			c.t.Error(err)
		}
	}
	for _, n := range c.Nodes {
		stopping.Go(n.Stop)
	}
	stopping.Wait()
	if c.t.Failed() {
		c.t.Logf("the cluster's log:\n%s", c.Log())
	}
}

// Log returns what the nodes have logged.
func (c *Cluster) Log() string {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return c.log.text.String()
}

type sharedLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

// Start starts the node, and does not wait for it.
func (n *Node) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	config, done := n.Config, make(chan error, 1)
	n.cancel, n.done = cancel, done
	go func() { done <- node.Run(ctx, config) }()
}

// Stop stops the node as SIGTERM does, if it is running.
func (n *Node) Stop() {
	if n.done == nil {
		return
	}
	if err := n.Terminate(); err != nil {
		n.t.Errorf("node %s: %v", n.Name, err)
	}
}

// Terminate is Stop for a test that expects an error.
func (n *Node) Terminate() error {
	n.cancel()
	return n.Wait()
}

// Wait waits for the node to stop by itself, and returns why it did.
func (n *Node) Wait() error {
	defer n.cancel()
	done := n.done
	n.done = nil
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
		return errors.New("it did not stop")
	}
}

// Client returns a client that talks to this node alone, with the admin token.
func (n *Node) Client() *client.Client {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.client == nil {
		var err error
		if n.client, err = client.New(client.Config{Servers: []string{n.URL}, Token: n.Config.Token, Timeout: patience}); err != nil {
			panic(err) // the URL is this package's own
		}
	}
	return n.client
}

// get decodes a reply into reply, unless that is nil.
func (n *Node) get(path string, reply *api.Cluster) error {
	request, err := http.NewRequestWithContext(n.t.Context(), http.MethodGet, n.URL+path, nil)
	if err != nil {
		return err
	}
	request.Close = true
	if n.Config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+n.Config.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		var refusal api.ErrorReply
		return errors.Join(json.NewDecoder(response.Body).Decode(&refusal), fmt.Errorf("node %s: %s: %w", n.Name, response.Status, refusal.Error.Err()))
	}
	if reply == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

// Ready returns nil if the node says that it is ready.
func (n *Node) Ready() error { return n.get("/readyz", nil) }

// Status returns the node's view of the cluster.
func (n *Node) Status() (status api.Cluster, err error) {
	err = n.get("/v1/cluster", &status)
	return status, err
}

// Eventually waits until check returns nil, and fails the test if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := localcluster.Poll(ctx, check); err != nil {
		t.Fatal(err)
	}
}

// Running returns the nodes that are not stopped.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n.done == nil })
}

// URLs returns every node's URL.
func (c *Cluster) URLs() (urls []string) {
	for _, n := range c.Nodes {
		urls = append(urls, n.URL)
	}
	return urls
}

// WaitReady waits until every running node is ready.
func (c *Cluster) WaitReady() {
	c.t.Helper()
	for _, n := range c.Running() {
		Eventually(c.t, func() error {
			if len(n.done) > 0 {
				c.t.Fatalf("node %s stopped: %v", n.Name, n.Wait())
			}
			return n.Ready()
		})
	}
}

// Leader waits for a running node to be serving as leader, and returns it.
func (c *Cluster) Leader() (leader *Node) {
	c.t.Helper()
	Eventually(c.t, func() error {
		for _, n := range c.Running() {
			if status, err := n.Status(); err == nil && status.Leader == status.Node && n.Ready() == nil {
				leader = n
				return nil
			}
		}
		return errors.New("no running node leads")
	})
	return leader
}

// Follower returns a running node that is not the leader.
func (c *Cluster) Follower() *Node {
	c.t.Helper()
	leader := c.Leader()
	return slices.DeleteFunc(c.Running(), func(n *Node) bool { return n == leader })[0]
}
