package main

import (
	"crypto/rand"
	"os"
	"slices"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/profile"
	"github.com/raftid/raftid/internal/localcluster"
)

const startTimeout = time.Minute

// cluster is three raftid processes.
type cluster struct {
	*localcluster.Cluster
	shape
	binary, token string
	// nodes has the leader first. The roles are those of term.
	nodes            []*node
	leader, follower *node
	term             uint64
}

// shape is how a cluster differs from the usual one, which needs a token.
type shape struct {
	open, profiled bool
	// oneThread runs the nodes with GOMAXPROCS=1, which leaves the load generator a core.
	oneThread bool
	// network, if set, carries the traffic between the nodes.
	network *network
}

// node is a process with the ways to reach it.
type node struct {
	*localcluster.Node
	role, binary string
	http, redis  bench.Endpoint
	client       *client.Client
	profile      profile.Node
}

func (s *session) startCluster(shape shape) *cluster {
	shape.profiled = shape.profiled || s.profile != ""
	c := &cluster{shape: shape, binary: must(s.build(shape.profiled))}
	if !shape.open {
		c.token = rand.Text() + rand.Text()
	}
	c.Cluster = must(localcluster.New(localcluster.Config{Binary: c.binary, Dir: must(os.MkdirTemp(s.dir, "raftid")), Token: c.token}))
	s.cleanup(c.Kill)
	var advertised []string
	for _, process := range c.Nodes() {
		c.nodes = append(c.nodes, s.wrap(c, process))
		advertised = append(advertised, must(shape.network.advertise(process.PeerAddress())))
	}
	for i, n := range c.nodes {
		n.Peers, n.Flags = advertised, []string{"--advertise", advertised[i]}
	}
	ctx := s.patient(startTimeout)
	check(c.Start(ctx))

	leader := must(c.Leader(ctx))
	at := slices.IndexFunc(c.nodes, func(n *node) bool { return n.Node == leader })
	c.nodes[0], c.nodes[at] = c.nodes[at], c.nodes[0]
	c.leader, c.follower = c.nodes[0], c.nodes[1]
	c.leader.role, c.term = "leader", must(leader.Status(ctx)).Term
	s.clusters = append(s.clusters, c)
	return c
}

// wrap prepares a node that has not been started.
func (s *session) wrap(c *cluster, process *localcluster.Node) *node {
	n := &node{
		Node: process, role: "follower", binary: c.binary,
		http:   bench.Endpoint{Address: process.HTTPAddress(), Token: c.token},
		redis:  bench.Endpoint{Address: process.RedisAddress(), Token: c.token},
		client: s.connect(process, c.token),
	}
	if c.oneThread {
		n.Env = append(n.Env, "GOMAXPROCS=1")
	}
	if c.profiled {
		n.profile = profile.Node(must(localcluster.FreeAddress()))
		n.Env = append(n.Env, profile.AddressVariable+"="+string(n.profile))
	}
	return n
}

func (s *session) connect(process *localcluster.Node, token string) *client.Client {
	c := must(client.New(client.Config{Servers: []string{process.URL()}, Token: token}))
	s.cleanup(func() { _ = c.Close() }) // its leases end with the cluster
	return c
}

// workload creates sequences of one kind.
func (s *session) workload(c *cluster, kind bench.Kind, sequences int) bench.Workload {
	w := bench.NewWorkload(kind, sequences)
	check(w.Create(s.ctx, c.leader.client))
	return w
}

// applied is the number of entries in the leader's log so far.
func (s *session) applied(c *cluster) (index uint64) {
	for _, member := range must(c.leader.Status(s.ctx)).Nodes {
		index = max(index, member.Applied)
	}
	return index
}

// restart kills a node, and returns the seconds from its new start until it is ready.
func (s *session) restart(n *node) float64 {
	n.Kill()
	return timed(func() {
		check(n.Start())
		check(n.WaitReady(s.patient(startTimeout)))
	})
}
