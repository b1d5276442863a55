package localcluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/raftid/raftid/internal/api"
)

const (
	pollInterval = 20 * time.Millisecond
	// probeTimeout bounds the wait for a frozen node.
	probeTimeout = 2 * time.Second
)

// probes uses no proxy, and keeps no connection that would delay a node's stop.
var probes = &http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

// Ready returns nil if the node's /readyz succeeds, and otherwise the reason.
func (n *Node) Ready(ctx context.Context) error {
	_, err := n.get(ctx, "/readyz")
	return err
}

// Status returns the node's view of the cluster.
func (n *Node) Status(ctx context.Context) (status api.Cluster, err error) {
	body, err := n.get(ctx, "/v1/cluster")
	if err != nil {
		return status, err
	}
	err = json.Unmarshal(body, &status)
	return status, err
}

func (n *Node) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL()+path, nil)
	if err != nil {
		return nil, err
	}
	if n.token != "" {
		request.Header.Set("Authorization", "Bearer "+n.token)
	}
	reply, err := probes.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, reply.Status, bytes.TrimSpace(body))
	}
	return body, err
}

// WaitReady waits until the node is ready. It fails at once if the node exits.
func (n *Node) WaitReady(ctx context.Context) error { return waitReady(ctx, n) }

// WaitReady waits until every running node is ready. It fails at once if one
// of them exits.
func (c *Cluster) WaitReady(ctx context.Context) error { return waitReady(ctx, c.Running()...) }

func waitReady(ctx context.Context, nodes ...*Node) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, node := range nodes {
		process := node.Process()
		if process == nil {
			return fmt.Errorf("%s has not been started", node.Name)
		}
		go func() {
			select {
			case <-process.Done():
				cancel(node.exitError(process))
			case <-ctx.Done():
			}
		}()
	}
	for _, node := range nodes {
		if err := Poll(ctx, func() error { return node.Ready(ctx) }); err != nil {
			return fmt.Errorf("%s is not ready: %w", node.Name, err)
		}
	}
	return nil
}

func (n *Node) exitError(process *Process) error {
	_ = process.Wait()
	if n.LogFile == "" {
		return fmt.Errorf("%s ended (%s)", n.Name, process.cmd.ProcessState)
	}
	return fmt.Errorf("%s ended (%s; see %s)", n.Name, process.cmd.ProcessState, n.LogFile)
}

// Leader waits until a running node says that it is the leader itself.
func (c *Cluster) Leader(ctx context.Context) (leader *Node, err error) {
	err = Poll(ctx, func() error {
		var newest uint64
		for _, node := range c.Running() {
			if status, err := node.Status(ctx); err == nil && status.Leader == node.Name && status.Term >= newest {
				leader, newest = node, status.Term
			}
		}
		if leader == nil {
			return errors.New("no node is the leader")
		}
		return nil
	})
	return leader, err
}

// Poll calls condition until it returns nil. If ctx ends first, the error
// holds the cause and the condition's last complaint.
func Poll(ctx context.Context, condition func() error) error {
	var complaint error
	for {
		err := condition()
		if err == nil {
			return nil
		}
		if complaint == nil || ctx.Err() == nil {
			complaint = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; last seen: %w", context.Cause(ctx), complaint)
		case <-time.After(pollInterval):
		}
	}
}
