package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// Raft notices a dead leader after about two of its timeouts, and timeouts that
// are short enough to make that quick also cause elections on a busy machine.
// So its timeouts stay long, and a follower that has better evidence asks the
// others. If a majority has no leader, the one with the best log stands at
// once. This only decides when an election is held: Raft still runs it.
const (
	raftTimeout    = 1500 * time.Millisecond
	canvassTimeout = 150 * time.Millisecond
	// ballotTime is how long an election that is under way is left alone.
	ballotTime = 500 * time.Millisecond
)

// connectionLost is called when a connection on which Raft messages came has closed.
func (n *Node) connectionLost() {
	n.contact.doubt()
	n.electNow.send()
}

// leaderID returns the node that this one takes to be leading, if any.
func (n *Node) leaderID() string {
	r := n.raft.Load()
	if r == nil {
		return ""
	}
	if r.State() == raft.Leader && n.config.Dir.Disk.Trouble() == nil {
		return n.id
	}
	if last := n.contact.get(); last.live(r.CurrentTerm()) {
		return last.leader
	}
	return ""
}

func (n *Node) elect(r *raft.Raft) {
	term, termSeenAt := r.CurrentTerm(), time.Time{}
	for {
		select {
		case <-n.electNow:
		case <-n.ctx.Done():
			return
		}
		n.checkOnLeader()
		for wait := 5 * time.Millisecond; n.leaderID() == "" && n.mayStand(r); wait = min(2*wait, 2*tick) {
			if current := r.CurrentTerm(); current != term {
				term, termSeenAt = current, time.Now()
			}
			balloting := n.contact.get().term < term && time.Since(termSeenAt) < ballotTime
			if !balloting && n.canvass() && n.leaderID() == "" && n.mayStand(r) && r.CurrentTerm() == term {
				n.stand(r, term)
			}
			if !pause(n.ctx, wait) {
				return
			}
		}
	}
}

// stand has Raft hold an election now, as it does for a leader's heir, and
// waits until others can see that from the term. Two that stood would split the vote.
func (n *Node) stand(r *raft.Raft, term uint64) {
	n.standing.Store(true)
	n.transport.offer(&raft.TimeoutNowRequest{RPCHeader: n.transport.header()})
	for began := time.Now(); r.CurrentTerm() == term && time.Since(began) < ballotTime && pause(n.ctx, time.Millisecond); {
		continue
	}
	n.standing.Store(false)
}

// checkOnLeader follows up a closed connection. With a leader that then does
// not answer, it is good evidence of a dead process.
func (n *Node) checkOnLeader() {
	last := n.contact.get()
	if !last.doubted || last.leader == "" {
		return
	}
	ctx, cancel := context.WithTimeout(n.ctx, canvassTimeout)
	defer cancel()
	leader, _ := n.seat(last.leader)
	answer := n.greetMember(ctx, leader.member)
	n.contact.settle(last, answer.err != nil || answer.Leader != last.leader)
	n.superviseNow.send()
}

func (n *Node) mayStand(r *raft.Raft) bool {
	own, _ := n.seat(n.id)
	return own.voter && r.State() == raft.Follower && !n.leaving.Load() && !n.removed.Load() && n.config.Dir.Disk.Trouble() == nil
}

// canvass reports whether a majority has no leader, and this node is the one to stand.
func (n *Node) canvass() bool {
	ctx, cancel := context.WithTimeout(n.ctx, canvassTimeout)
	defer cancel()
	own, voters, last := n.greeting(), n.voters(), n.contact.get()
	// A leader that was heard a moment ago may be frozen: do not wait for its answer.
	asked := slices.DeleteFunc(slices.Clone(voters), func(m member) bool {
		return m.ID == n.id || m.ID == last.leader && time.Since(last.at) < 2*silenceLimit
	})
	leaderless := 1
	for _, other := range n.greetMembers(ctx, asked) {
		if other.err != nil || other.Leader != "" && other.Leader != other.ID {
			continue
		}
		betterLog := cmp.Or(cmp.Compare(other.LastTerm, own.LastTerm), cmp.Compare(other.LastIndex, own.LastIndex))
		// With no term it is a founder that is a moment from being able to vote.
		underWay := other.Leader != "" || other.Standing || other.Term > own.Term || other.Term == 0
		if underWay || betterLog > 0 || betterLog == 0 && other.MayStand && other.ID < own.ID {
			return false
		}
		leaderless++
	}
	return leaderless >= majorityOf(voters)
}
