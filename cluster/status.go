package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/internal/api"
)

// caughtUpEntries is how far behind the leader a node may be and count as caught up.
const caughtUpEntries = 64

// Ready returns nil if the node is a voter, caught up and in touch with a
// leader, and otherwise says what it lacks.
func (n *Node) Ready() error {
	if err := n.obstacle(); err != nil {
		return err
	}
	if own, _ := n.seat(n.id); !own.voter {
		return errors.New("this node is catching up, and has no vote yet")
	}
	switch leader, term := n.leaderID(), n.term.Load(); {
	case n.leaving.Load():
		return errStopped
	case leader == "":
		return errNoLeader
	case leader == n.id && (term == nil || term.closing.Load()):
		return errNotLeading
	case leader == n.id:
		return nil
	case n.raft.Load().State() != raft.Follower:
		// A candidate that lost stays one, with its leader known, until its timer fires.
		return errNotLeading
	}
	committed, applied := n.contact.get().committed, n.config.FSM.Applied()
	if committed == 0 || applied == 0 || applied+caughtUpEntries < committed {
		return errors.New("this node is catching up with the leader")
	}
	return nil
}

// obstacle says what, of the node's own, keeps it from taking part.
func (n *Node) obstacle() error {
	switch {
	case n.removed.Load():
		return errRemoved
	case n.ClusterID() == "":
		return errors.New("this node is not in a cluster yet: " + cmp.Or(n.notices.waitingFor(), "it is starting"))
	}
	return n.config.Dir.Disk.Trouble()
}

// Status asks every member how it is. It needs no quorum.
func (n *Node) Status(ctx context.Context) api.Cluster {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout/2)
	defer cancel()
	status := api.Cluster{ID: n.ClusterID(), Node: n.config.Name, Recovery: n.config.FSM.Meta().Recovery(), Nodes: []api.Node{}}
	seats := n.seats()
	answers := inParallel(seats, func(s seat) answer { return n.greetMember(ctx, s.member) })
	leader := n.leaderID()
	var newest uint64
	for _, a := range answers {
		newest, status.Term = max(newest, a.Applied), max(status.Term, a.Term)
	}
	for i, s := range seats {
		a, m := answers[i], n.book.latest(s.member)
		node := api.Node{Name: m.Name, ID: m.ID, Address: m.Address, Voter: s.voter, Leader: m.ID == leader}
		if node.Reachable = a.err == nil; node.Reachable {
			node.Version, node.Problem, node.Applied, node.Lag = a.Version, a.Problem, a.Applied, newest-a.Applied
			node.SkewMillis = n.clock.skew(n.id, m.ID).Milliseconds()
		} else {
			node.Problem = kindOf(a.err)
		}
		if node.Leader {
			status.Leader = m.Name
		}
		status.Nodes = append(status.Nodes, node)
	}
	slices.SortFunc(status.Nodes, func(a, b api.Node) int { return cmp.Compare(a.Name, b.Name) })
	if now := n.Now(); now != 0 {
		status.Time = api.Time(now)
	}
	return status
}

// ID returns the node's own ID.
func (n *Node) ID() string { return n.id }

type counters struct {
	commits, commitNanos, elections, forwards atomic.Uint64
}

// Stats is what a node can say about itself without asking another.
type Stats struct {
	// Commits counts the entries that this node has committed as leader, and CommitTime adds up their latency.
	Commits    uint64
	CommitTime time.Duration
	// Elections counts the leaders that this node has seen take office.
	Elections uint64
	// Forwards counts the calls that it has sent to a leader.
	Forwards uint64

	Leading, HasLeader, Ready, DiskTrouble bool
	// Replaying is set while the node has heard of no commit since it started,
	// and so has not applied the end of its own log.
	Replaying     bool
	Term, Applied uint64
	// Voters counts the voters, and SilentMembers the members that did not answer the last greeting.
	Voters, SilentMembers int
	// Skew is how far this node's clock is ahead of the cluster's time, if TimeAgreed.
	Skew       time.Duration
	TimeAgreed bool
}

// Stats returns the node's counters and state.
func (n *Node) Stats() Stats {
	leader := n.leaderID()
	stats := Stats{
		Commits: n.counters.commits.Load(), CommitTime: time.Duration(n.counters.commitNanos.Load()),
		Elections: n.counters.elections.Load(), Forwards: n.counters.forwards.Load(),
		Leading: leader == n.id, HasLeader: leader != "", Ready: n.Ready() == nil, DiskTrouble: n.config.Dir.Disk.Trouble() != nil,
		Applied: n.config.FSM.Applied(), Voters: len(n.voters()), Skew: n.clock.skew(n.id, n.id), TimeAgreed: n.Now() != 0,
	}
	if r := n.raft.Load(); r != nil {
		stats.Term, stats.Replaying = r.CurrentTerm(), r.CommitIndex() == 0
	}
	for _, m := range n.members() {
		if n.notices.get(m.ID) != "" {
			stats.SilentMembers++
		}
	}
	return stats
}
