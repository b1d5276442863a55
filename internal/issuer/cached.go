package issuer

import (
	"context"
	"errors"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

// cachedSequence is what a node needs to buffer a sequence itself.
type cachedSequence struct {
	Sequence *fsm.Sequence
	Key      sequence.Key
}

// alreadyHeld stands for a cached sequence that the node has a holding of.
var alreadyHeld = new(cachedSequence)

// drawCached serves a draw from this node's own buffer, waiting for a refill.
func (s *Issuer) drawCached(ctx context.Context, d draw, known *cachedSequence) drawn {
	ctx, cancel := context.WithTimeout(ctx, api.MaxWait)
	defer cancel()
	for ; ; known = alreadyHeld {
		out, err := s.takeCached(ctx, &d, known)
		if err == nil {
			return out
		}
		if !errors.Is(err, errOutdated) {
			return drawn{Refusal: api.AsError(cluster.Unavailable(err))}
		}
	}
}

func (s *Issuer) takeCached(ctx context.Context, d *draw, known *cachedSequence) (drawn, error) {
	if h := s.cached.get(d.Name); h != nil {
		return s.take(ctx, &s.cached, h, d)
	}
	if known == alreadyHeld {
		replies, err := s.ask(ctx, []draw{*d})
		if err != nil {
			return drawn{}, err
		}
		if known = replies[0].Cached; known == nil {
			return replies[0], nil
		}
	}
	h, err := s.newHolding(known.Sequence, known.Key, s.reserveCached)
	if err != nil {
		return drawn{}, err
	}
	return s.take(ctx, &s.cached, s.cached.put(h), d)
}

func (s *Issuer) reserveCached(reserve fsm.Reserve) (reservation, error) {
	got, err := reserveCall.Ask(s.ctx, s.node, reserve)
	if err == nil && got.Range.Count == 0 {
		err = fsm.ErrStale
	}
	return got, err
}

// reserveCall answers a stale reservation with an empty range.
var reserveCall = newCall("reserve", func(l *leader, ctx context.Context, reserve fsm.Reserve) (reservation, error) {
	result, err := l.term.Commit(ctx, reserve)
	if errors.Is(err, fsm.ErrStale) {
		err = nil
	}
	return reservation{Range: result.Range}, err
})
