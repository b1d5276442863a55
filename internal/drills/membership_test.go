package drills

import (
	"fmt"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/localcluster"
)

// addWaiting starts a node that waits for `cluster join`.
func (d *drill) addWaiting(c *localcluster.Cluster) *localcluster.Node {
	d.Helper()
	node := d.add(c)
	d.awaitListening(node)
	if node.Ready(d.ctx) == nil {
		d.Fatalf("%s is ready before it has joined", node.Name)
	}
	return node
}

func TestClusterOfOneGrowsMovesItsLeaderAndShrinks(t *testing.T) {
	d := newDrill(t)
	c := d.layOut("cluster", 1)
	n1 := c.Nodes()[0]
	d.raftid("init", "--data-dir", n1.DataDir)
	d.says(d.refused("init", "--data-dir", n1.DataDir), n1.DataDir, "already")
	d.check(c.Start(d.ctx))
	d.at(n1.URL()).create("orders", `{}`)
	last := d.at(n1.URL()).drawAbove(0, "orders", 1)
	d.refused("cluster", "remove", "n1", "--server", n1.URL())

	n2, n3 := d.addWaiting(c), d.addWaiting(c)
	d.raftid("cluster", "join", n2.PeerAddress(), "--server", n1.URL())
	d.check(n2.WaitReady(d.ctx))
	d.raftid("cluster", "join", n3.PeerAddress(), "--server", n2.URL())
	d.at(n3.URL()).awaitVoters("n1", "n2", "n3")
	d.check(c.WaitReady(d.ctx))

	d.says(d.refused("cluster", "transfer", "n9", "--server", n1.URL()), "n9")
	d.says(d.refused("cluster", "remove", "n9", "--server", n1.URL()), "n9")
	d.raftid("cluster", "transfer", "n3", "--server", n2.URL())
	d.eventually(func() error {
		if status, err := n1.Status(d.ctx); err != nil || status.Leader != "n3" {
			return fmt.Errorf("the leader is %q (%w)", status.Leader, err)
		}
		return nil
	})
	last = d.at(n2.URL()).drawAbove(last, "orders", 1)

	// Removing the leader itself.
	d.raftid("cluster", "remove", "n3", "--server", n1.URL())
	d.at(n1.URL()).awaitVoters("n1", "n2")
	d.at(n1.URL()).drawAbove(last, "orders", 1)
}

func TestChangeThatWouldLoseTheQuorumIsRefused(t *testing.T) {
	d := newDrill(t)
	c := d.start("cluster", 3)
	n1, n3 := c.Nodes()[0], c.Nodes()[2]
	app := d.at(n1.URL())
	app.create("orders", `{}`)
	n3.Kill()
	_, err := c.Leader(d.ctx)
	d.check(err)

	// One of the two is the leader.
	for _, name := range []string{"n1", "n2"} {
		d.says(d.refused("cluster", "remove", name, "--server", n1.URL()), "without a quorum", "n3")
	}
	unused, err := localcluster.FreeAddress()
	d.check(err)
	d.says(d.refused("cluster", "join", unused, "--server", n1.URL()), unused)
	if nodes := must[api.Cluster](app, "GET /v1/cluster", "").Nodes; len(nodes) != 3 {
		t.Fatalf("refused changes left the members %+v", nodes)
	}

	d.raftid("cluster", "remove", "n3", "--server", n1.URL())
	app.awaitVoters("n1", "n2")
	app.drawAbove(0, "orders", 1)
}
