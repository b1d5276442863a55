package issuer

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
)

var drawCall = newRead("draw", (*leader).serveDraws)

// serveDraws settles each draw, or says that its sequence is cached. Those
// that need a commit wait side by side, and so share one.
func (l *leader) serveDraws(ctx context.Context, draws []draw) ([]drawn, error) {
	out := make([]drawn, len(draws))
	var waiting errgroup.Group
	for i := range draws {
		d := &draws[i]
		if l.tryTake(l.ordered.get(d.Name), d, &out[i]) {
			continue
		}
		if len(draws) == 1 {
			return out, l.settle(ctx, d, &out[i])
		}
		waiting.Go(func() error { return l.settle(ctx, d, &out[i]) })
	}
	return out, waiting.Wait()
}

// settle serves one draw. It fails only if the whole call must be made again.
func (l *leader) settle(ctx context.Context, d *draw, out *drawn) (err error) {
	for err = errOutdated; errors.Is(err, errOutdated); {
		*out, err = l.attempt(ctx, d)
	}
	if refusal, final := errors.AsType[*api.Error](err); final {
		out.Refusal, err = refusal, nil
	}
	return err
}

func (l *leader) attempt(ctx context.Context, d *draw) (drawn, error) {
	q, err := l.current(ctx, d.Name)
	if err == nil && !q.Exists() {
		q, err = l.createFor(ctx, d, q)
	}
	if err == nil {
		err = d.check(q)
	}
	switch {
	case err != nil:
		return drawn{}, err
	case d.isRetryOf(q):
		return drawn{Range: q.First}, nil
	case q.Definition.Mode == api.Cached:
		return drawn{Cached: &cachedSequence{q, l.keyOf(q.Name, q.Definition)}}, nil
	}
	h, err := l.hold(q)
	if err != nil {
		return drawn{}, err
	}
	return l.take(ctx, &l.ordered, h, d)
}

// createFor creates a draw's sequence on first use, if the draw allows it.
func (l *leader) createFor(ctx context.Context, d *draw, deleted *fsm.Sequence) (*fsm.Sequence, error) {
	if d.Request == 0 {
		return nil, fsm.Missing(d.Name, deleted)
	}
	create := fsm.Create{Name: d.Name, Definition: fsm.KeyDefinition, Request: d.Request, Draw: d.Count, Redis: d.Kind >= drawIncr}
	create.Definition.Start = d.Start
	result, err := l.term.Commit(ctx, create)
	return result.Sequence, err
}

// hold returns the holding of an ordered sequence, unless it has changed since seen was read.
func (l *leader) hold(seen *fsm.Sequence) (h *holding, err error) {
	if h = l.ordered.get(seen.Name); h != nil {
		return h, nil
	}
	// With the FSM held still, a change is either seen here or heard of later.
	l.fsm.WithSequence(seen.Name, func(q *fsm.Sequence) {
		if q == nil || q.Generation != seen.Generation {
			err = errOutdated
			return
		}
		*seen = *q
		if h, err = l.newHolding(seen, l.keyOf(q.Name, q.Definition), l.reserve); err == nil {
			h = l.ordered.put(h)
		}
	})
	return h, err
}

func (l *leader) reserve(reserve fsm.Reserve) (reservation, error) {
	result, err := l.term.Commit(l.term.Context(), reserve)
	return reservation{result.Range, result.Serial}, err
}

// lastIssued returns the highest number of a sequence's current period that can
// have been issued. The FSM must be held still.
func (l *leader) lastIssued(q *fsm.Sequence) int64 {
	h := l.ordered.get(q.Name)
	if h == nil {
		return q.Mark
	}
	if last := h.buffer.Progress().Last; last.Count > 0 && last.Period == q.Period {
		return last.Last()
	}
	return h.sequence.MarkIn(q.Period)
}
