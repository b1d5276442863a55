package issuer

import (
	"context"
	"errors"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// Cluster returns this node's view of the cluster. It needs no quorum.
func (s *Issuer) Cluster(ctx context.Context, c auth.Caller) (api.Cluster, error) {
	if err := c.CheckSome(auth.Read); err != nil {
		return api.Cluster{}, err
	}
	return s.node.Status(ctx), nil
}

// Join adds the empty node that waits at a peer address. Like Remove and
// Transfer, it returns the leader's view of the result.
func (s *Issuer) Join(ctx context.Context, c auth.Caller, address string) (api.Cluster, error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return api.Cluster{}, err
	}
	return joinCall.Ask(ctx, s.node, address)
}

var joinCall = newSlowCall("join", cluster.JoinPatience, func(l *leader, ctx context.Context, address string) (api.Cluster, error) {
	return l.statusAfter(ctx, l.term.Join(ctx, address))
})

func (l *leader) statusAfter(ctx context.Context, err error) (api.Cluster, error) {
	if err != nil {
		return api.Cluster{}, err
	}
	return l.node.Status(ctx), nil
}

// Remove takes the named node out of the cluster.
func (s *Issuer) Remove(ctx context.Context, c auth.Caller, name string) (api.Cluster, error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return api.Cluster{}, err
	}
	if err := api.CheckName("node", name); err != nil {
		return api.Cluster{}, err
	}
	// The ID is fixed first, so that a retry cannot remove a namesake that has joined since.
	id, err := memberIDCall.Ask(ctx, s.node, name)
	if err != nil {
		return api.Cluster{}, err
	}
	return removeCall.Ask(ctx, s.node, id)
}

var memberIDCall = newRead("member-id", func(l *leader, _ context.Context, name string) (string, error) {
	if name == "" {
		return l.node.ID(), nil
	}
	return l.node.MemberID(name)
})

var removeCall = newCall("remove", func(l *leader, ctx context.Context, id string) (api.Cluster, error) {
	return l.statusAfter(ctx, l.term.Remove(ctx, id))
})

// transfer names the next leader, or else the ID of the one to move away from.
type transfer struct{ To, From string }

// Transfer hands leadership to the named node, or with no name to any other.
func (s *Issuer) Transfer(ctx context.Context, c auth.Caller, name string) (_ api.Cluster, err error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return api.Cluster{}, err
	}
	asked := transfer{To: name}
	if name == "" {
		asked.From, err = memberIDCall.Ask(ctx, s.node, "")
	} else {
		err = api.CheckName("node", name)
	}
	if err != nil {
		return api.Cluster{}, err
	}
	return transferCall.Ask(ctx, s.node, asked)
}

var errTransferring = errors.New("leadership is being transferred")

// transferCall is answered by the new leader, so the caller knows that it serves.
var transferCall = newCall("transfer", func(l *leader, ctx context.Context, asked transfer) (api.Cluster, error) {
	if asked.To == l.node.Name() || asked.To == "" && asked.From != l.node.ID() {
		return l.statusAfter(ctx, l.term.Confirm(ctx))
	}
	if err := l.term.Transfer(ctx, asked.To); err != nil {
		return api.Cluster{}, err
	}
	return api.Cluster{}, errTransferring
})
