package cluster

import (
	"context"
	"slices"
	"time"
)

// surveyEvery is how often a settled node greets its peers, to compare clocks
// and learn addresses.
const surveyEvery = 2 * time.Second

// survey is the node's one loop for all that needs no leader: it founds or
// joins the cluster, and keeps the address book and the clock up to date.
func (n *Node) survey() {
	lost := false
	for wait := tick / 10; ; {
		var err error
		if lost, err = n.surveyOnce(lost); err != nil {
			n.stop(err)
			return
		}
		if wait = min(wait+wait/4, 5*tick); !lost && n.identity.Load().Joined && n.Now() != 0 {
			wait = surveyEvery
		}
		select {
		case <-n.surveyNow:
			wait = tick / 10
		case <-time.After(wait):
		case <-n.ctx.Done():
			return
		}
	}
}

// surveyOnce reports whether some member did not answer. After that, the
// addresses in the node's flags are tried too: the member may have moved to one.
func (n *Node) surveyOnce(wasLost bool) (lost bool, err error) {
	ctx, cancel := context.WithTimeout(n.ctx, greetingTimeout)
	defer cancel()
	if err := n.acceptInvitation(); err != nil {
		return false, err
	}
	n.clock.agree(n.id, n.voters())

	var seeds []string
	joined := n.identity.Load().Joined
	if wasLost || !joined {
		seeds = n.seeds()
	}
	fromSeeds := make(chan []answer)
	go func() { fromSeeds <- inParallel(seeds, func(address string) answer { return n.greet(ctx, address) }) }()
	members := n.members()
	fromMembers := n.greetMembers(ctx, members)
	seedAnswers := <-fromSeeds
	if n.ctx.Err() != nil {
		return false, nil
	}
	for i, answer := range fromMembers {
		n.noteAnswer(members[i], answer.err)
		lost = lost || answer.err != nil
		// The entry that gave this node its vote may have been lost with its leader.
		if joined && answer.Leader == members[i].ID && slices.Contains(answer.Learners, n.id) {
			return lost, n.updateIdentity("identity", func(i *identity) { i.Joined = false })
		}
	}
	if !joined {
		err = n.enter(seeds, seedAnswers, fromMembers)
	}
	if err == nil {
		err = n.savePeers()
	}
	return lost, err
}

func (n *Node) seeds() []string {
	seeds := slices.Concat(n.config.Founders, n.config.Seeds)
	if invited := n.invitation.Load(); invited != nil {
		seeds = append(seeds, invited.Addresses...)
	}
	return seeds
}

func (n *Node) noteAnswer(m member, err error) {
	if err != nil {
		n.clock.forget(m.ID)
		if n.notices.changed(m.ID, kindOf(err)) && !n.leaving.Load() {
			n.log.Warn("a member does not answer", "member", m.Name, "address", m.Address, "error", err)
		}
	} else if n.notices.changed(m.ID, "") {
		n.log.Info("a member answers again", "member", m.Name, "address", m.Address)
	}
}

func (n *Node) savePeers() error {
	peers := slices.DeleteFunc(n.members(), func(m member) bool { return m.ID == n.id })
	if len(peers) == 0 || slices.Equal(peers, n.identity.Load().Peers) {
		return nil
	}
	return n.updateIdentity("identity", func(i *identity) { i.Peers = peers })
}
