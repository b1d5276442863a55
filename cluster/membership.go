package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/codec"
)

const (
	// JoinPatience is how long Join waits for the new node to become a voter.
	JoinPatience = 20 * time.Second
	// wordTimeout is how long a member has to confirm that it has applied an entry.
	wordTimeout = 2 * time.Second
)

// admission is a node's request to join.
type admission struct {
	Cluster string `cbor:"1,keyasint"`
	Joiner  member `cbor:"2,keyasint"`
}

// admit takes a joiner as far as it can go now: in as a non-voter, in place of
// its dead namesake, and on to a vote once it has caught up. The joiner asks
// until it has one, so a change of leader loses nothing.
func (n *Node) admit(ctx context.Context, asked admission) (none struct{}, err error) {
	t := n.term.Load()
	if t == nil || t.closing.Load() || asked.Cluster != n.ClusterID() {
		return none, errNotLeading
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	if own, _ := n.seat(asked.Joiner.ID); own.voter {
		return none, nil
	}
	dead, err := n.namesake(ctx, asked.Joiner)
	if err != nil {
		return none, err
	}
	// Only a name that is taken makes the joiner give up.
	if err := t.advance(ctx, asked.Joiner, dead); err != nil {
		return none, errors.New(err.Error())
	}
	return none, nil
}

func (t *Term) advance(ctx context.Context, joiner member, deadNamesake *member) error {
	n := t.node
	committed, reached := t.raft.CommitIndex(), n.probe(ctx, joiner)[0]
	if reached.err != nil {
		return fmt.Errorf("the leader cannot reach this node at %s; check --advertise: %s", joiner.Address, kindOf(reached.err))
	}
	n.book.note(joiner)
	if deadNamesake != nil {
		if err := t.remove(ctx, *deadNamesake); err != nil {
			return err
		}
		n.log.Info("replacing a dead node with its namesake", "member", joiner.Name)
	}
	id := raft.ServerID(joiner.ID)
	if _, seated := n.seat(joiner.ID); !seated {
		n.log.Info("adding a node as a non-voter", "member", joiner.Name, "address", joiner.Address)
		return t.change(ctx, n.voters(), func() raft.IndexFuture { return t.raft.AddNonvoter(id, joiner.label(), 0, 0) })
	}
	if reached.Applied == 0 || reached.Applied+caughtUpEntries < committed {
		return nil
	}
	n.log.Info("giving a node its vote", "member", joiner.Name)
	return t.change(ctx, append(n.voters(), joiner), func() raft.IndexFuture { return t.raft.AddVoter(id, joiner.label(), 0, 0) })
}

func (n *Node) probe(ctx context.Context, members ...member) []answer {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	return n.greetMembers(ctx, members)
}

// namesake returns the member whose name the joiner would take over, and
// refuses if that member is alive.
func (n *Node) namesake(ctx context.Context, joiner member) (*member, error) {
	for _, m := range n.members() {
		if m.Name != joiner.Name || m.ID == joiner.ID {
			continue
		}
		if n.probe(ctx, m)[0].err == nil {
			return nil, api.Errorf(api.Conflict, "the cluster already has a running node named %q, at %s; choose another --name, or stop that node first", m.Name, m.Address)
		}
		return &m, ctx.Err()
	}
	return nil, nil //nolint:nilnil // having no namesake is no error
}

// checkQuorum refuses a change of members unless a majority of the voters that it leaves answers.
func (n *Node) checkQuorum(ctx context.Context, voters []member) error {
	var silent []string
	for i, answer := range n.probe(ctx, voters...) {
		if answer.err != nil {
			silent = append(silent, voters[i].Name)
		}
	}
	if len(voters) > 0 && len(voters)-len(silent) < majorityOf(voters) {
		return api.Errorf(api.Conflict, "the change would leave the cluster without a quorum, with no answer from %s; "+
			"bring back or remove what is down first", strings.Join(silent, " and "))
	}
	return nil
}

func (t *Term) change(ctx context.Context, voters []member, start func() raft.IndexFuture) error {
	if err := t.node.checkQuorum(ctx, voters); err != nil {
		return err
	}
	_, err := await(ctx, start)
	t.node.surveyNow.send()
	return err
}

func (n *Node) votersWithout(id string) []member {
	return slices.DeleteFunc(n.voters(), func(m member) bool { return m.ID == id })
}

func (t *Term) remove(ctx context.Context, leaver member) error {
	return t.change(ctx, t.node.votersWithout(leaver.ID), func() raft.IndexFuture { return t.raft.RemoveServer(raft.ServerID(leaver.ID), 0, 0) })
}

// MemberID returns the ID of the member that has a name.
func (n *Node) MemberID(name string) (string, error) {
	for _, m := range n.members() {
		if m.Name == name {
			return m.ID, nil
		}
	}
	return "", api.Errorf(api.NotFound, "no node is named %q; `raftid cluster status` shows them", name)
}

// Remove takes a member out, if it is in. It is for use inside a Call. A
// leader that is to go hands over, and leaves the rest to its heir.
func (t *Term) Remove(ctx context.Context, id string) error {
	n := t.node
	if id == n.id {
		if err := n.checkQuorum(ctx, n.votersWithout(id)); err != nil {
			return err
		}
		if err := t.Transfer(ctx, ""); err != nil {
			return err
		}
		return errNotLeading
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	leaver, seated := n.seat(id)
	if !seated {
		return t.Confirm(ctx)
	}
	if err := t.remove(ctx, leaver.member); err != nil {
		return err
	}
	n.log.Info("removed a node", "member", leaver.Name)
	// If it is running, the greeting tells it to drop the numbers that it holds.
	n.probe(ctx, leaver.member)
	return nil
}

// Join invites the node at a peer address, and waits for it to become a voter.
// One that has much to catch up on is left to finish by itself.
func (t *Term) Join(ctx context.Context, address string) error {
	n := t.node
	if _, _, err := net.SplitHostPort(address); err != nil {
		return api.Errorf(api.Invalid, "%q is not a peer address; write it as HOST:PORT", address)
	}
	brief, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	joiner := n.greet(brief, address)
	if joiner.err != nil {
		return api.Errorf(api.Invalid, "no raftid node can be reached at %s, which must be its --peer address: %s", address, kindOf(joiner.err))
	}
	if own, _ := n.seat(joiner.ID); own.voter {
		return nil
	}
	if _, err := n.namesake(ctx, joiner.sender()); err != nil {
		return err
	}
	invited := invitation{Cluster: n.ClusterID()}
	for _, m := range n.members() {
		invited.Addresses = append(invited.Addresses, m.Address)
	}
	if _, err := post[struct{}](ctx, n.greeter, codec.Lenient, "http://"+address+"/invite", invited); err != nil {
		return err
	}
	for began := time.Now(); !t.closing.Load() && pause(ctx, tick/5); {
		own, seated := n.seat(joiner.ID)
		if late := time.Since(began) > JoinPatience-api.MaxWait; own.voter || seated && late {
			return nil
		} else if late {
			return api.Errorf(api.Unavailable, "%s has not joined yet; its log says why", joiner.Name)
		}
	}
	return errNotLeading
}

// AwaitMembers waits until every member has applied the entry at index, and
// returns the names of those that did not say so in time.
func (t *Term) AwaitMembers(ctx context.Context, index uint64) (silent []string) {
	n := t.node
	ctx, cancel := context.WithTimeout(ctx, wordTimeout)
	defer cancel()
	t.Announce()
	members := slices.DeleteFunc(n.members(), func(m member) bool { return m.ID == n.id })
	confirmed := inParallel(members, func(m member) bool {
		id, err := post[string](ctx, n.greeter, codec.Lenient, "http://"+m.Address+"/applied", index)
		return err == nil && id == m.ID
	})
	for i, m := range members {
		if !confirmed[i] {
			silent = append(silent, m.Name)
		}
	}
	return silent
}
