package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

// freezer makes one node's peer connections go silent without closing, once it
// has written part of a snapshot.
type freezer struct {
	victim atomic.Pointer[nodetest.Node]
	frozen atomic.Bool
	thawed context.Context
}

type freezingConn struct {
	net.Conn
	*freezer
	owner   *nodetest.Node
	written int
}

// snapshotPrefix is more than any other connection of the test carries, and less than the snapshot.
const snapshotPrefix = 200 << 10

func (c *freezingConn) wait() {
	if c.frozen.Load() && c.victim.Load() == c.owner {
		<-c.thawed.Done()
	}
}

func (c *freezingConn) Write(p []byte) (int, error) {
	if c.victim.Load() == c.owner {
		if c.written += len(p); c.written > snapshotPrefix {
			c.frozen.Store(true)
		}
	}
	c.wait()
	return c.Conn.Write(p)
}

func (c *freezingConn) Close() error {
	go func() {
		c.wait()
		_ = c.Conn.Close()
	}()
	return nil
}

func TestALeaderThatFreezesWhileSendingASnapshotIsReplaced(t *testing.T) {
	t.Parallel()
	c, f := nodetest.New(t, 3, func(config *node.Config) { config.Seams.SnapshotEvery = 4 }), freezer{thawed: t.Context()}
	for _, n := range c.Nodes {
		n.Config.Seams.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			return &freezingConn{Conn: conn, freezer: &f, owner: n}, err
		}
		n.Start()
	}
	c.WaitReady()
	laggard := c.Follower()
	laggard.Stop()
	leader, other := c.Leader(), c.Follower()
	ledger := leader.Client().Sequence("g")
	_, _, err := ledger.Create(t.Context(), api.SequenceSpec{Mode: api.Gapless})
	must(t, err)
	// Over several snapshots, which are considered ten times a second.
	for i, began := 0, time.Now(); i < 100 || time.Since(began) < time.Second; i++ {
		_, err := ledger.AddRecord(t.Context(), fmt.Sprint(i), []byte(`"`+strings.Repeat("x", 8000)+`"`))
		must(t, err)
	}

	f.victim.Store(leader)
	laggard.Start()
	nodetest.Eventually(t, func() error {
		if status, err := other.Status(); err != nil || !f.frozen.Load() || status.Leader != other.Name {
			return errors.Join(err, fmt.Errorf("the leader is %q", status.Leader))
		}
		return other.Ready()
	})
}

func TestAFullDiskDoesNotKeepANodeFromStopping(t *testing.T) {
	t.Parallel()
	var full atomic.Bool
	n := nodetest.Start(t, 1, func(config *node.Config) {
		config.Seams.BeforeWrite = func(step string) error {
			if full.Load() && step == "state" {
				return syscall.ENOSPC
			}
			return nil
		}
	}).Nodes[0]
	count := counter{t: t}
	count.next(n)
	full.Store(true)
	if err := n.Terminate(); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("it stopped with %v", err)
	}
	full.Store(false)
	n.Start()
	count.next(n)
}
