package cluster

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// tick is how often the node looks for what nothing announces, such as silence.
	tick = 100 * time.Millisecond
	// replyGrace is how long a forwarded call outlives the leader that it went
	// to. After a handover the reply is already on its way, with numbers in it.
	replyGrace = 100 * time.Millisecond
)

// view is who leads, as far as this node knows. It is replaced when that
// changes, and when this node's Term opens.
type view struct {
	leader   string
	replaced chan struct{}
	// calls ends soon after the view does, and with it the calls forwarded to its leader.
	calls    context.Context
	endCalls context.CancelFunc
}

func (n *Node) newView(leader string) *view {
	v := &view{leader: leader, replaced: make(chan struct{})}
	v.calls, v.endCalls = context.WithCancel(n.ctx)
	return v
}

// supervisor keeps the node's view and Term in step with Raft.
type supervisor struct {
	*Node
	raft      *raft.Raft
	current   *Term // it may not be open yet
	announced *Term
	compactor compactor
	// lastLeader and lastTerm are the last election that was logged.
	lastLeader string
	lastTerm   uint64
}

func (n *Node) supervise(r *raft.Raft) {
	changes := make(chan raft.Observation, 1)
	r.RegisterObserver(raft.NewObserver(changes, false, func(o *raft.Observation) bool {
		_, stateChanged := o.Data.(raft.RaftState)
		return stateChanged
	}))
	s := supervisor{Node: n, raft: r, compactor: compactor{node: n, raft: r}}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for woke := time.Now(); ; woke = time.Now() {
		s.trackTerm()
		s.trackLeader()
		s.compactor.check()
		if n.clock.stepped() {
			n.surveyNow.send()
		}
		select {
		case <-changes:
		case <-n.superviseNow:
		case <-ticker.C:
		case <-n.ctx.Done():
			return
		}
		if gap := time.Since(woke); gap > 3*tick {
			n.contact.excuse(gap)
		}
	}
}

func (s *supervisor) trackTerm() {
	leads := s.leaderID() == s.id
	if s.current != nil {
		if leads && s.raft.CurrentTerm() == s.current.number && s.current.ctx.Err() == nil {
			return
		}
		s.current.end()
		s.current = nil
	}
	if leads && !s.handingOver.Load() && !s.leaving.Load() {
		s.current = s.newTerm(s.raft)
		s.tasks.Go(s.current.run)
	}
}

func (s *supervisor) trackLeader() {
	leader, term, old := s.leaderID(), s.term.Load(), s.view.Load()
	if leader == "" {
		s.electNow.send()
	}
	if leader == old.leader && term == s.announced {
		return
	}
	s.announced = term
	s.view.Store(s.newView(leader))
	close(old.replaced)
	time.AfterFunc(replyGrace, old.endCalls)

	number := max(s.raft.CurrentTerm(), s.contact.get().term)
	if leader != "" && (leader != s.lastLeader || number != s.lastTerm) {
		s.lastLeader, s.lastTerm = leader, number
		s.counters.elections.Add(1)
		seat, _ := s.seat(leader)
		s.log.Info("leader elected", "leader", seat.Name, "term", number)
	}
	s.surveyNow.send()
}
