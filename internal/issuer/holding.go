package issuer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/buffer"
	"github.com/raftid/raftid/internal/sequence"
)

// reservation is a committed range, and the serial that names it.
type reservation struct {
	Range  sequence.Range
	Serial uint64
}

// holding is a buffer for one generation and one period of a sequence.
type holding struct {
	// sequence is as it was when the holding was made.
	sequence  *fsm.Sequence
	renderer  *sequence.Renderer // nil unless formatted
	period    sequence.Period
	periodEnd int64 // zero without resets
	expiresAt atomic.Int64

	buffer *buffer.Buffer
	serial atomic.Uint64 // of the last reservation
	// gone is closed when the holding has left its table. Until then a closed
	// buffer holds its sequence's draws back.
	gone chan struct{}

	// sweptAt is how many numbers had been taken at the last sweep, plus one.
	sweptAt    int64
	idleSweeps int
}

func (s *Issuer) newHolding(q *fsm.Sequence, key sequence.Key, reserve func(fsm.Reserve) (reservation, error)) (*holding, error) {
	h := &holding{sequence: q, gone: make(chan struct{})}
	h.expiresAt.Store(q.ExpiresAt)
	if q.Definition.Format != "" {
		var err error
		if h.renderer, err = sequence.NewRenderer(q.Definition, key); err != nil {
			return nil, api.AsError(err)
		}
		if h.period, h.periodEnd, err = s.currentPeriod(q.Definition, h.renderer); err != nil {
			return nil, err
		}
	}
	policy := buffer.Ordered
	if q.Definition.Mode == api.Cached {
		policy = buffer.Cached
	}
	h.buffer = buffer.New(policy, func(demand sequence.Demand) (sequence.Range, error) {
		got, err := reserve(fsm.Reserve{Name: q.Name, Generation: q.Generation, Period: h.period, Demand: demand})
		if err == nil {
			h.serial.Store(got.Serial)
		}
		return got.Range, err
	})
	return h, nil
}

func (s *Issuer) currentPeriod(definition sequence.Definition, renderer *sequence.Renderer) (period sequence.Period, end int64, err error) {
	if !definition.Dated() {
		return 0, 0, nil
	}
	now, err := s.now()
	if err != nil {
		return 0, 0, err
	}
	return renderer.PeriodAt(now)
}

// lapsed reports whether the holding's period is over or its key has expired.
// Without a time to go by, one that can lapse counts as lapsed.
func (s *Issuer) lapsed(h *holding) bool {
	end := max(h.periodEnd, h.expiresAt.Load()) // a sequence has at most one of them
	if end == 0 {
		return false
	}
	now := s.node.Now()
	return now == 0 || now >= end
}

// check refuses a draw that the sequence cannot serve.
func (d *draw) check(q *fsm.Sequence) error {
	if d.Kind != drawNext || q.Definition.Mode == api.Gapless {
		if err := q.CheckCounter(); err != nil {
			return err
		}
	}
	if d.Kind == drawBlock && q.Definition.Increment != 1 {
		return api.Errorf(api.Conflict, "sequence %q counts in steps of %d, so it has no block of adjacent numbers; use INCR", q.Name, q.Definition.Increment)
	}
	return nil
}

// tryTake serves a draw if the holding, which may be nil, can do so at once.
func (s *Issuer) tryTake(h *holding, d *draw, out *drawn) bool {
	if h == nil || d.isRetryOf(h.sequence) || d.check(h.sequence) != nil || s.lapsed(h) {
		return false
	}
	got, ok := h.buffer.TryTake(d.Count)
	if ok {
		*out = s.render(h, got)
	}
	return ok
}

// errOutdated says that a holding has been dropped, and the draw is to begin again.
var errOutdated = errors.New("the buffer is outdated")

// take serves a draw from a holding of the table, waiting for a refill if it must.
func (s *Issuer) take(ctx context.Context, t *table, h *holding, d *draw) (drawn, error) {
	if err := d.check(h.sequence); err != nil {
		return drawn{}, err
	}
	if s.lapsed(h) {
		t.drop(h)
		return drawn{}, errOutdated
	}
	s.counters.bufferWaits.Add(1)
	got, err := h.buffer.Take(ctx, d.Count)
	switch {
	case err == nil:
		return s.render(h, got), nil
	case errors.Is(err, fsm.ErrStale):
		t.drop(h)
	case !errors.Is(err, buffer.ErrClosed):
		return drawn{}, err
	}
	select {
	case <-h.gone:
		return drawn{}, errOutdated
	case <-ctx.Done():
		return drawn{}, ctx.Err()
	}
}

func (s *Issuer) render(h *holding, got sequence.Range) drawn {
	out := drawn{Range: got, FromCache: h.sequence.Definition.Mode == api.Cached}
	if h.renderer != nil {
		out.Texts = h.renderer.Texts(got, h.renderer.DayAt(s.node.Now(), got.Period))
	}
	return out
}

// table has at most one holding for each sequence.
type table struct {
	mu     sync.RWMutex
	byName map[string]*holding
}

func (t *table) get(name string) *holding {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byName[name]
}

// put adds h, and returns it, unless its sequence has a holding.
func (t *table) put(h *holding) *holding {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old := t.byName[h.sequence.Name]; old != nil {
		return old
	}
	if t.byName == nil {
		t.byName = map[string]*holding{}
	}
	t.byName[h.sequence.Name] = h
	return h
}

// drop closes a holding before another can take its place.
func (t *table) drop(h *holding) {
	h.buffer.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName[h.sequence.Name] == h {
		delete(t.byName, h.sequence.Name)
		close(h.gone)
	}
}

// refresh brings a sequence's holding in line with a change.
func (t *table) refresh(q *fsm.Sequence) {
	// A follower may apply a change that the leader had already told it of.
	switch h := t.get(q.Name); {
	case h == nil:
	case q.Generation > h.sequence.Generation:
		t.drop(h)
	case q.Generation == h.sequence.Generation:
		h.expiresAt.Store(q.ExpiresAt)
	}
}

func (t *table) all() []*holding {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.byName))
}

func (t *table) clear() {
	for _, h := range t.all() {
		t.drop(h)
	}
}
