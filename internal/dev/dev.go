// Package dev runs the three-node cluster of `raftid dev`: real processes on
// loopback, with no set-up and no token.
package dev

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/localcluster"
)

// Sequence is created so that there is something to try.
const Sequence = "demo"

const (
	startTimeout = time.Minute
	stopTimeout  = 10 * time.Second
)

// DefaultPorts are those of the first node. The others add one and two.
var DefaultPorts = localcluster.Ports{HTTP: 7701, Peer: 7801, Redis: 7601}

// Config says where the cluster lives.
type Config struct {
	// Binary is the raftid to run.
	Binary string
	// Dir keeps the secret, and each node's data and log, between runs.
	Dir string
	// FirstPorts are those of the first node. Left out, all are free ones.
	FirstPorts localcluster.Ports
}

// Cluster is a running development cluster.
type Cluster struct {
	nodes *localcluster.Cluster
}

// Node is what a user needs to know of one node.
type Node struct {
	Name  string `json:"name"`
	PID   int    `json:"pid"`
	URL   string `json:"url"`
	Redis string `json:"redis,omitempty"`
	Log   string `json:"log"`
}

// Start starts the nodes and waits until they serve Sequence. If it fails, no
// process is left.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	secret, err := loadSecret(config.Dir)
	if err != nil {
		return nil, err
	}
	nodes, err := localcluster.New(localcluster.Config{Binary: config.Binary, Dir: config.Dir, FirstPorts: config.FirstPorts, Secret: secret})
	if err != nil {
		return nil, err
	}
	// A probe for readiness would otherwise be answered by whoever holds the port.
	if err := checkPorts(nodes.Nodes()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err = nodes.Start(ctx); err != nil {
		err = explainExit(nodes.Nodes(), err)
	} else {
		err = createSequence(ctx, nodes.URLs())
	}
	if err != nil {
		nodes.Kill()
		return nil, err
	}
	return &Cluster{nodes: nodes}, nil
}

func createSequence(ctx context.Context, servers []string) (err error) {
	c, err := client.New(client.Config{Servers: servers})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if _, _, err := c.Sequence(Sequence).Create(ctx, client.SequenceSpec{}); err != nil {
		return fmt.Errorf("create the sequence %s: %w", Sequence, err)
	}
	return nil
}

// Nodes describes the nodes.
func (c *Cluster) Nodes() []Node {
	var nodes []Node
	for _, node := range c.nodes.Nodes() {
		described := Node{Name: node.Name, PID: node.Process().PID(), URL: node.URL(), Log: node.LogFile}
		if node.Ports.Redis != 0 {
			described.Redis = node.RedisAddress()
		}
		nodes = append(nodes, described)
	}
	return nodes
}

// Watch reports each node that ends, and stops the rest when ctx does. It
// fails if no node is left before that.
func (c *Cluster) Watch(ctx context.Context, report func(news string)) error {
	nodes := c.nodes.Nodes()
	ended := make(chan string, len(nodes))
	for _, node := range nodes {
		go func() {
			how := "stopped"
			if err := node.Process().Wait(); err != nil {
				how = fmt.Sprintf("ended (%v)", err)
			}
			ended <- fmt.Sprintf("%s (PID %d) has %s", node.Name, node.Process().PID(), how)
		}()
	}
	for left := len(nodes) - 1; ; left-- {
		select {
		case <-ctx.Done():
			return c.Stop()
		case news := <-ended:
			switch {
			case left == 0:
				return errors.New(news + ", and no node is left")
			case left > len(nodes)/2:
				report(news + "; the other nodes carry on.")
			default:
				report(news + "; without a majority, ordered IDs stop. Restart raftid dev to bring all nodes back.")
			}
		}
	}
}

// Stop stops the nodes that still run, and kills those that take too long.
func (c *Cluster) Stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return c.nodes.Stop(ctx)
}
