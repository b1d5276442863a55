package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
)

// drainLimit bounds the wait for calls under way at a handover.
const drainLimit = time.Second

// Transfer hands leadership to the named node, or with no name to the one that
// is furthest along. It is for use inside a Call. The Term then ends.
func (t *Term) Transfer(ctx context.Context, name string) error {
	heir, err := t.pickHeir(ctx, name)
	if err != nil {
		return err
	}
	return t.handOver(ctx, &heir, 1)
}

func (t *Term) pickHeir(ctx context.Context, name string) (member, error) {
	n := t.node
	var candidates []member
	for _, voter := range n.voters() {
		if voter.ID != n.id && (name == "" || voter.Name == name) {
			candidates = append(candidates, voter)
		}
	}
	switch {
	case len(candidates) == 0 && name != "":
		return member{}, api.Errorf(api.NotFound, "no voter is named %q; `raftid cluster status` shows them", name)
	case len(candidates) == 0:
		return member{}, api.Errorf(api.Conflict, "%s is the only voter, so there is nobody to hand leadership to", n.config.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout/2)
	defer cancel()
	// An heir that is far behind would leave Raft stuck in the transfer (hashicorp/raft#696).
	committed, best, answers := t.raft.CommitIndex(), -1, n.greetMembers(ctx, candidates)
	for i, answer := range answers {
		fit := answer.err == nil && answer.MayStand && answer.LastIndex+caughtUpEntries >= committed
		if fit && (best < 0 || answer.LastIndex > answers[best].LastIndex) {
			best = i
		}
	}
	if best < 0 {
		return member{}, api.Errorf(api.Conflict, "%s can take over only if it answers, is caught up and is not stopping; "+
			"`raftid cluster status` says what is wrong", cmp.Or(name, "another voter"))
	}
	return candidates[best], nil
}

// handOver ends the Term without skipping a number, and then passes leadership
// to the heir, if there is one. ownCalls is how many calls the caller has entered.
func (t *Term) handOver(ctx context.Context, heir *member, ownCalls int64) error {
	n := t.node
	if !t.closing.CompareAndSwap(false, true) {
		return errNotLeading
	}
	n.handingOver.Store(true)
	defer n.superviseNow.send()
	defer n.handingOver.Store(false)

	// Whoever asked may go away, but a Term that is half closed serves nobody.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), api.MaxWait)
	defer cancel()
	for began := time.Now(); t.calls.Load() > ownCalls && time.Since(began) < drainLimit; {
		time.Sleep(time.Millisecond)
	}
	t.office.Vacate(ctx)
	// The lease is given up before the entry that says so is proposed.
	t.ended.Store(true)
	_, err := t.Commit(ctx, fsm.Handover{})
	t.end()
	if err != nil || heir == nil {
		return err
	}
	_, err = await(ctx, func() raft.Future { return t.raft.LeadershipTransferToServer(raft.ServerID(heir.ID), heir.label()) })
	return err
}

// Leave begins a planned stop: the node will not lead again, and hands over
// if it leads and another can. Otherwise it goes on serving until Resign.
func (n *Node) Leave(ctx context.Context) {
	n.leaving.Store(true)
	t := n.term.Load()
	if t == nil || t.closing.Load() {
		return
	}
	if heir, err := t.pickHeir(ctx, ""); err == nil {
		if err := t.handOver(ctx, &heir, 0); err != nil {
			n.log.Warn("could not hand leadership over", "to", heir.Name, "error", err)
		}
	}
}

// Resign ends a planned stop, once the node takes no more requests. A leader
// returns its unused numbers. A follower stays until a leader that is also
// stopping has done so, since that needs a quorum.
func (n *Node) Resign(ctx context.Context) {
	if t := n.term.Load(); t != nil && !t.closing.Load() {
		_ = t.handOver(ctx, nil, 0) // without a quorum the numbers are skipped, which is safe
		return
	}
	for leader := n.leaderID(); leader != "" && leader != n.id && pause(ctx, tick/5); leader = n.leaderID() {
		seat, _ := n.seat(leader)
		if answer := n.greetMember(ctx, seat.member); answer.err != nil || !answer.Leaving {
			return
		}
	}
}
