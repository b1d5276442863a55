package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// counter draws from an ordered sequence, and checks that no number is skipped.
type counter struct {
	t    *testing.T
	last int64
}

func (c *counter) next(n *nodetest.Node) {
	c.t.Helper()
	got, err := n.Client().SequenceFrom("s", 1).Next(c.t.Context())
	if c.last++; err != nil || got != c.last {
		c.t.Fatalf("from %s: got %d, want %d (%v)", n.Name, got, c.last, err)
	}
}

// burst draws fast enough for the leader to hold numbers.
func (c *counter) burst(n *nodetest.Node) {
	c.t.Helper()
	for range 20 {
		c.next(n)
	}
}

func voters(n *nodetest.Node, want string) func() error {
	return func() error {
		status, err := n.Status()
		var names []string
		for _, member := range status.Nodes {
			if names = append(names, member.Name); !member.Voter || !member.Reachable {
				return fmt.Errorf("not a live voter: %+v", member)
			}
		}
		if got := strings.Join(names, " "); got != want {
			return errors.Join(err, fmt.Errorf("the voters are %q, want %q", got, want))
		}
		return nil
	}
}

func says(n *nodetest.Node, want string) func() error {
	return func() error {
		if err := n.Ready(); err == nil || !strings.Contains(err.Error(), want) {
			return fmt.Errorf("readiness is %v, want %q", err, want) //nolint:errorlint // it may be nil
		}
		return nil
	}
}

func TestTransfersAndRestartsSkipNoNumber(t *testing.T) {
	t.Parallel()
	c, count := nodetest.Start(t, 3), counter{t: t}
	for _, n := range c.Nodes {
		count.burst(n)
		status, err := c.Nodes[0].Client().Transfer(t.Context(), n.Name)
		if err != nil || status.Leader != n.Name {
			t.Fatalf("%s leads, want %s (%v)", status.Leader, n.Name, err)
		}
	}
	for range 2 {
		leader := c.Leader()
		count.burst(leader)
		leader.Stop()
		count.burst(c.Running()[0])
		leader.Start()
		c.WaitReady()
	}
}

func TestAClusterOfOneSkipsNoNumberAcrossARestartAndGrows(t *testing.T) {
	t.Parallel()
	c, count := nodetest.Start(t, 1), counter{t: t}
	first := c.Nodes[0]
	count.burst(first)
	first.Stop()
	first.Start()
	c.WaitReady()

	joiner, waiter := c.Add(), c.Add()
	joiner.Config.Join = []string{first.Config.Peer}
	joiner.Start()
	waiter.Start()
	nodetest.Eventually(t, says(waiter, "raftid cluster join"))
	_, err := first.Client().Join(t.Context(), waiter.Config.Peer)
	must(t, err)
	nodetest.Eventually(t, voters(first, "n1 n2 n3"))
	c.WaitReady()
	first.Stop()
	count.burst(waiter)
}

func TestNothingIsFoundedUntilEveryFounderAnswers(t *testing.T) {
	t.Parallel()
	c := nodetest.New(t, 3)
	c.Nodes[0].Start()
	c.Nodes[1].Start()
	nodetest.Eventually(t, says(c.Nodes[0], c.Nodes[2].Config.Peer+": nothing listens"))
	c.Nodes[2].Start()
	c.WaitReady()
}

func TestAWipedClusterOfOneDoesNotFoundAnother(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1).Nodes[0]
	n.Stop()
	must(t, os.RemoveAll(n.Config.DataDir))
	n.Start()
	nodetest.Eventually(t, says(n, "not in a cluster"))
}

func TestADeadNamesakeIsReplacedAndALiveOneIsNot(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 3, func(config *node.Config) { config.Seams.SnapshotEvery = 4 })
	victim, twin := c.Follower(), c.Add()
	twin.Config.Name, twin.Config.Join = victim.Name, []string{victim.Config.Peer, c.Leader().Config.Peer}
	twin.Start()
	if err := twin.Wait(); !errors.Is(err, api.Conflict) {
		t.Fatalf("the twin of a live node stopped with %v", err)
	}
	victim.Stop()
	twin.Start()
	nodetest.Eventually(t, voters(twin, "n1 n2 n3"))

	victim.Start()
	nodetest.Eventually(t, says(victim, "removed"))
}

func TestAChangeThatWouldLoseTheQuorumIsRefused(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 3)
	dead := c.Follower()
	dead.Stop()
	leader, live := c.Leader(), c.Follower()
	for _, n := range []*nodetest.Node{live, leader} {
		if _, err := leader.Client().Remove(t.Context(), n.Name); !errors.Is(err, api.Conflict) || !strings.Contains(err.Error(), dead.Name) {
			t.Fatalf("removing %s, which is live: %v", n.Name, err)
		}
	}
	status, err := live.Client().Remove(t.Context(), dead.Name)
	if err != nil || len(status.Nodes) != 2 {
		t.Fatalf("removing the dead one: %+v, %v", status, err)
	}
}

func TestARemovedLeaderIssuesNothingUntilItIsAddedBack(t *testing.T) {
	t.Parallel()
	c, count := nodetest.Start(t, 3), counter{t: t}
	leaver, other := c.Leader(), c.Follower()
	count.burst(leaver)
	_, err := other.Client().Remove(t.Context(), leaver.Name)
	must(t, err)
	count.burst(other)
	leaver.Stop()
	leaver.Start()
	nodetest.Eventually(t, says(leaver, "removed"))

	_, err = other.Client().Join(t.Context(), leaver.Config.Peer)
	must(t, err)
	nodetest.Eventually(t, voters(other, "n1 n2 n3"))
	c.WaitReady()
	if got, err := leaver.Client().Sequence("s").Next(t.Context()); err != nil || got != count.last+1 {
		t.Errorf("got %d after %d (%v)", got, count.last, err)
	}
}

func TestEveryAddressCanChangeAtOnce(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 3)
	before, err := c.Nodes[0].Status()
	must(t, err)
	// Each takes another's address, so that whoever answers at an old one is the wrong node.
	peers := c.Nodes[0].Config.Peers
	for i, n := range c.Nodes {
		n.Stop()
		n.Config.Peer = peers[(i+1)%len(peers)]
	}
	for _, n := range c.Nodes {
		n.Start()
	}
	c.WaitReady()
	if after, err := c.Nodes[1].Status(); err != nil || after.ID != before.ID {
		t.Errorf("cluster %q became %q (%v)", before.ID, after.ID, err)
	}
}

func TestANodeWithAnotherSecretIsToldSo(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 1)
	stranger := c.Add()
	stranger.Config.Join, stranger.Config.Secret = []string{c.Nodes[0].Config.Peer}, strings.Repeat("x", 32)
	stranger.Start()
	nodetest.Eventually(t, says(stranger, "different cluster secret"))
}

func TestALeaderWhoseTransferFailedServesAgainAfterANewEntry(t *testing.T) {
	t.Parallel()
	c, count := nodetest.New(t, 3), counter{t: t}
	var stalled atomic.Pointer[nodetest.Node]
	defer stalled.Store(nil)
	for _, n := range c.Nodes {
		// An heir that cannot save its new term never asks for votes.
		n.Config.Seams.BeforeWrite = func(step string) error {
			for step == "vote" && stalled.Load() == n {
				time.Sleep(time.Millisecond)
			}
			return nil
		}
		n.Start()
	}
	c.WaitReady()
	leader, heir := c.Leader(), c.Follower()
	count.burst(leader)

	stalled.Store(heir)
	ctx, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
	defer cancel()
	if _, err := leader.Client().Transfer(ctx, heir.Name); err == nil {
		t.Fatal("the transfer succeeded")
	}
	count.burst(leader)

	// The heir now stands after all. It lacks the new entries, so it cannot
	// win and take the handover for a release.
	stalled.Store(nil)
	if got, err := heir.Client().Sequence("s").Next(t.Context()); err != nil || got <= count.last {
		t.Errorf("got %d after %d (%v)", got, count.last, err)
	}
}
