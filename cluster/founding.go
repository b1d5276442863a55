package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/codec"
)

// enter takes one step towards being a voter, given what the seeds and the
// known members answered. An error stops the node.
func (n *Node) enter(seeds []string, fromSeeds, fromMembers []answer) error {
	var clustered []answer
	for _, a := range slices.Concat(fromSeeds, fromMembers) {
		if a.err == nil && a.ID != n.id && a.Cluster != "" && cmp.Or(n.ClusterID(), a.Cluster) == a.Cluster {
			clustered = append(clustered, a)
		}
	}
	// A node that was removed may never have received the entry that says so.
	doubted := slices.ContainsFunc(clustered, func(a answer) bool {
		return a.Leader == a.ID && (!a.lists(n.id) || slices.Contains(a.Learners, n.id))
	})
	switch own, _ := n.seat(n.id); {
	case own.voter && !doubted && !n.removed.Load():
		n.notices.wait(n.log, "")
		n.invitation.Store(nil)
		n.log.Info("this node is a voter", "cluster", n.ClusterID())
		return n.updateIdentity("identity", func(i *identity) { i.Joined = true })
	case len(clustered) > 0:
		return n.join(clustered)
	case len(n.config.Founders) > 0 && n.ClusterID() == "":
		return n.found(fromSeeds[:len(n.config.Founders)])
	case len(seeds) == 0:
		n.notices.wait(n.log, "waiting for `raftid cluster join "+n.config.Advertise+"`; to found a cluster instead, use --peers, or stop this node and run `raftid init` on an empty directory")
	default:
		n.notices.wait(n.log, "waiting for a cluster to join"+describeSilence(seeds, fromSeeds))
	}
	return nil
}

func describeSilence(addresses []string, answers []answer) string {
	var text strings.Builder
	for i, a := range answers {
		if a.err != nil {
			fmt.Fprintf(&text, "; %s: %s", addresses[i], kindOf(a.err))
		}
	}
	return text.String()
}

// found pledges the list of founders, and founds the cluster once all have
// pledged the same. A pledge changes if a founder is wiped half-way. Two lists
// cannot both be founded, because each node reads the others' pledges only
// after making its own, and makes no other once it has founded.
func (n *Node) found(answers []answer) error {
	if silence := describeSilence(n.config.Founders, answers); silence != "" {
		n.notices.wait(n.log, "waiting for every address in --peers to answer, to found the cluster"+silence)
		return nil
	}
	var founders []member
	for i, a := range answers {
		for j, other := range founders {
			if other.Name == a.Name {
				return fmt.Errorf("--peers lists %s and %s, which are both named %q; list each node once, with a --name of its own",
					n.config.Founders[j], n.config.Founders[i], a.Name)
			}
		}
		founders = append(founders, a.sender())
	}
	if !slices.Contains(founders, n.self()) {
		return errors.New("--peers does not list this node; add its peer address on every founder, or use --join")
	}
	slices.SortFunc(founders, func(a, b member) int { return cmp.Compare(a.ID, b.ID) })
	if !slices.Equal(founders, n.identity.Load().Pledge) {
		n.surveyNow.send()
		return n.updateIdentity("pledge", func(i *identity) { i.Pledge = founders })
	}
	for _, a := range answers {
		if !slices.Equal(founders, a.Pledge) {
			if len(a.Pledge) > 0 {
				n.notices.wait(n.log, "waiting for "+a.Name+" to agree on the founders; --peers must be the same on each")
			}
			return nil
		}
	}
	return n.adopt(clusterIDOf(founders), founders, founders)
}

// adopt ties the directory to a cluster for good, and starts Raft.
func (n *Node) adopt(cluster string, pledge, members []member) error {
	for _, m := range members {
		if m.ID != n.id {
			n.book.note(m)
		}
	}
	if err := n.updateIdentity("identity", func(i *identity) { i.Cluster, i.Pledge = cluster, pledge }); err != nil {
		return err
	}
	n.surveyNow.send()
	return n.startRaft()
}

// join asks to be admitted to the cluster that the answers come from.
func (n *Node) join(answers []answer) error {
	for _, a := range answers {
		if a.Cluster != answers[0].Cluster {
			n.notices.wait(n.log, fmt.Sprintf("not joining, since %s and %s belong to different clusters; list only one cluster's nodes",
				answers[0].Address, a.Address))
			return nil
		}
	}
	if n.ClusterID() == "" {
		// A founder that was slow or crashed finishes what the others began, with or without a leader.
		for _, a := range answers {
			if pledge := n.identity.Load().Pledge; len(pledge) > 0 && slices.Equal(pledge, a.Pledge) {
				return n.adopt(a.Cluster, pledge, pledge)
			}
		}
		if i := slices.IndexFunc(answers, func(a answer) bool { return a.lists(n.id) }); i >= 0 {
			return n.adopt(answers[i].Cluster, nil, answers[i].Members)
		}
	}
	err := n.askAdmission(answers)
	switch {
	case errors.Is(err, api.Conflict):
		return err
	case err != nil:
		n.notices.wait(n.log, "waiting to join the cluster: "+kindOf(err))
	case n.ClusterID() == "":
		return n.adopt(answers[0].Cluster, nil, answers[0].Members)
	default:
		n.notices.wait(n.log, "catching up with the cluster")
	}
	return nil
}

func (n *Node) askAdmission(answers []answer) error {
	ctx, cancel := context.WithTimeout(n.ctx, api.MaxWait)
	defer cancel()
	for _, a := range answers {
		for _, m := range a.Members {
			if m.ID == a.Leader {
				_, err := post[struct{}](ctx, n.greeter, codec.Lenient, "http://"+m.Address+"/admit", admission{a.Cluster, n.self()})
				return err
			}
		}
	}
	return errNoLeader
}

// invitation tells a node that waits, or was removed, which cluster to join.
type invitation struct {
	Cluster   string   `cbor:"1,keyasint"`
	Addresses []string `cbor:"2,keyasint"`
}

func (n *Node) invite(_ context.Context, invited invitation) (struct{}, error) {
	if own := n.ClusterID(); own != "" && own != invited.Cluster {
		return struct{}{}, api.Errorf(api.Conflict, "node %s belongs to another cluster, %s; only an empty node can join", n.config.Name, own)
	}
	n.invitation.Store(&invited)
	n.surveyNow.send()
	return struct{}{}, nil
}

// acceptInvitation lets a node that was removed ask to join again.
func (n *Node) acceptInvitation() error {
	if n.invitation.Load() == nil || !n.identity.Load().Joined {
		return nil
	}
	return n.updateIdentity("identity", func(i *identity) { i.Joined = false })
}
