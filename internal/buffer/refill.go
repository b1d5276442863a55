package buffer

import (
	"errors"
	"slices"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

const (
	// prefetchPause is how long a failed refill puts off fetching ahead. A caller
	// who finds the buffer empty always starts a refill.
	prefetchPause = 250 * time.Millisecond
	// A buffer that fetches fewer than unhurriedBelow numbers ahead does so on
	// the next beat, so that thousands of such buffers share a few commits.
	unhurriedBelow = 256
	beat           = 50 * time.Millisecond
)

type refill struct {
	done     chan struct{} // nil unless a refill is under way
	failedAt time.Time
	// planned is set while a refill waits for the beat, and onBeat when that has come.
	planned, onBeat bool
}

// wantsRefill reports whether a buffer that is running low should refill now.
func (b *Buffer) wantsRefill() bool {
	switch {
	case b.refill.done != nil:
		return false
	case len(b.waiters) > 0:
		return true
	// A buffer that nobody has drawn from yet, or a slow one, fetches nothing ahead.
	case b.taken == 0 || b.demand.ahead == 0 || b.demand.at.Sub(b.refill.failedAt) < prefetchPause:
		return false
	case b.demand.ahead >= unhurriedBelow || b.refill.onBeat:
		return true
	}
	if !b.refill.planned {
		b.refill.planned = true
		time.AfterFunc(beat-time.Duration(b.demand.at.UnixNano())%beat, b.refillOnBeat)
	}
	return false
}

func (b *Buffer) refillOnBeat() {
	b.lock()
	defer b.unlock()
	b.refill.planned, b.refill.onBeat = false, true
}

func (b *Buffer) startRefill() {
	// Need ignores what is held: other callers may take that in the meantime.
	demand := sequence.Demand{Least: 1, Ahead: b.demand.ahead}
	for _, w := range b.waiters {
		demand.Need += w.count
	}
	if len(b.waiters) > 0 {
		demand.Least = b.waiters[0].count
		if b.policy.Sole && len(b.held) > 0 {
			demand.Least -= b.held[len(b.held)-1].Count
		}
	}
	b.refill.done = make(chan struct{})
	go b.runRefill(demand, slices.Clone(b.waiters))
}

// runRefill fetches numbers for askers. Callers that came later are not failed
// by its error: they get a refill of their own.
func (b *Buffer) runRefill(demand sequence.Demand, askers []*waiter) {
	got, err := b.reserve(demand)

	b.lock()
	defer b.unlock()
	close(b.refill.done)
	b.refill.done = nil
	if err == nil {
		b.store(got)
	} else {
		b.refuse(askers, err)
	}
	// The takes that this refill served are no reason for another. Callers that
	// still wait are, and theirs must grow with demand or it would never catch up.
	if len(b.waiters) == 0 {
		b.demand.ahead = min(b.demand.ahead, demand.Ahead)
	}
}

// refuse fails the askers of a refill that failed.
func (b *Buffer) refuse(askers []*waiter, err error) {
	b.refill.failedAt = b.demand.at
	if errors.Is(err, api.Exhausted) {
		// The others may be asking for fewer.
		askers = askers[:min(1, len(askers))]
	}
	// Askers that still wait are at the front of the queue, in the same order.
	waiting := 0
	for _, w := range askers {
		if waiting < len(b.waiters) && b.waiters[waiting] == w {
			waiting++
		}
	}
	b.fail(waiting, err)
}

// store adds a reservation and serves the waiters that it can.
func (b *Buffer) store(got sequence.Range) {
	if last := len(b.held) - 1; last >= 0 && b.held[last].Precedes(got) {
		b.held[last].Count += got.Count
	} else {
		b.held = append(b.held, got)
	}
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) (served bool) {
		if w.got, served = b.cut(w.count); served {
			close(w.done)
		}
		return served
	})
}
