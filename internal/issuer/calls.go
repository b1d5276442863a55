package issuer

import (
	"context"
	"time"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/internal/api"
)

// ForwardPath, with a call's name after it, is where followers post the calls that Answer serves.
const ForwardPath = cluster.ForwardPath

// answerer is any cluster.Call.
type answerer interface {
	Answer(ctx context.Context, n *cluster.Node, body []byte) ([]byte, error)
}

// calls has every call that a follower may forward, by name.
var calls = map[string]answerer{}

type none struct{}

// bulkPatience is for calls that may touch every sequence.
const bulkPatience = time.Minute

// newCall makes a method of leader callable from any node.
func newCall[Request, Reply any](name string, serve func(*leader, context.Context, Request) (Reply, error)) cluster.Call[Request, Reply] {
	return newSlowCall(name, 0, serve)
}

func newSlowCall[Request, Reply any](name string, patience time.Duration,
	serve func(*leader, context.Context, Request) (Reply, error),
) cluster.Call[Request, Reply] {
	call := cluster.Call[Request, Reply]{
		Name: name, Patience: patience,
		Serve: func(ctx context.Context, term *cluster.Term, request Request) (Reply, error) {
			return serve(term.Office().(*leader), ctx, request)
		},
	}
	calls[name] = call
	return call
}

// newRead is newCall for a method that answers from the leader's own state.
// Its reply, or its refusal, is sent only once the leadership is confirmed.
func newRead[Request, Reply any](name string, read func(*leader, context.Context, Request) (Reply, error)) cluster.Call[Request, Reply] {
	return newCall(name, func(l *leader, ctx context.Context, request Request) (Reply, error) {
		reply, err := read(l, ctx, request)
		if unconfirmed := l.term.Confirm(ctx); unconfirmed != nil {
			return reply, unconfirmed
		}
		return reply, err
	})
}

// Answer serves a call that a follower has forwarded. It never forwards it again.
func (s *Issuer) Answer(ctx context.Context, name string, body []byte) ([]byte, error) {
	call, known := calls[name]
	if !known {
		return nil, api.Errorf(api.NotFound, "the leader does not know the call %.40q; finish upgrading the nodes", name)
	}
	return call.Answer(ctx, s.node, body)
}
