package buffer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/raftid/raftid/internal/sequence"
)

// ErrClosed is what a closed Buffer answers.
var ErrClosed = errors.New("buffer is closed")

// Reserve fetches numbers that nobody else holds. A Buffer runs one call at a
// time, on a goroutine of its own, and the call must end in bounded time. It
// fails with api.Exhausted if fewer than demand.Least remain.
type Reserve func(demand sequence.Demand) (sequence.Range, error)

// Buffer hands out numbers in the order that they were reserved, each at most
// once, so they rise if the reservations do. It keeps no goroutine or timer
// while it is not refilling.
type Buffer struct {
	// open is the part of the numbers that callers take without the lock.
	open atomic.Pointer[segment]

	policy  *Policy
	reserve Reserve

	mu      sync.Mutex
	held    []sequence.Range // in order, after open
	waiters []*waiter
	demand  demand
	refill  refill
	taken   int64          // not counting open
	last    sequence.Range // the newest of those taken
	closed  bool
}

// segment is a range that is used up by counting. Taken may pass Count.
type segment struct {
	sequence.Range
	taken atomic.Int64
}

var emptySegment = new(segment)

type waiter struct {
	count int64
	got   sequence.Range
	err   error
	done  chan struct{}
}

// New returns an empty Buffer.
func New(policy *Policy, reserve Reserve) *Buffer {
	b := &Buffer{policy: policy, reserve: reserve}
	b.open.Store(emptySegment)
	return b
}

// One takes a number if that needs no lock. It is small enough to be inlined.
func (b *Buffer) One() (int64, bool) {
	s := b.open.Load()
	taken := s.taken.Add(1)
	return s.First + (taken-1)*s.Step, taken <= s.Count
}

// TryTake takes count consecutive numbers if the buffer holds them.
func (b *Buffer) TryTake(count int64) (sequence.Range, bool) {
	s := b.open.Load()
	// Adding and then checking would lose the numbers of a take that overshoots.
	for taken := s.taken.Load(); count <= s.Count-taken; taken = s.taken.Load() {
		if s.taken.CompareAndSwap(taken, taken+count) {
			return sequence.Range{First: s.At(taken), Step: s.Step, Count: count, Period: s.Period}, true
		}
	}
	b.lock()
	defer b.unlock()
	got, ok := b.cut(count)
	if ok {
		b.demand.add(count)
	}
	return got, ok
}

// Take takes count consecutive numbers, and waits for a refill if it must.
func (b *Buffer) Take(ctx context.Context, count int64) (sequence.Range, error) {
	b.lock()
	if b.closed {
		b.unlock()
		return sequence.Range{}, ErrClosed
	}
	b.demand.add(count)
	if got, ok := b.cut(count); ok {
		b.unlock()
		return got, nil
	}
	w := &waiter{count: count, done: make(chan struct{})}
	b.waiters = append(b.waiters, w)
	b.unlock()

	select {
	case <-w.done:
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		if i := slices.Index(b.waiters, w); i >= 0 {
			b.waiters = slices.Delete(b.waiters, i, i+1)
			return sequence.Range{}, ctx.Err()
		}
	}
	return w.got, w.err
}

// Progress is how far a Buffer has got.
type Progress struct {
	// Taken counts the numbers handed out, and Last ends with the newest of them.
	Taken int64
	Last  sequence.Range
	// Held counts the numbers that are left, and Run those that can be taken
	// at once without abandoning any.
	Held, Run int64
	Refilling bool
}

// Progress returns the buffer's state, and changes nothing.
func (b *Buffer) Progress() Progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.open.Load()
	used := min(s.taken.Load(), s.Count)
	p := Progress{Taken: b.taken + used, Last: b.last, Held: b.holding() + s.Count - used, Refilling: b.refill.done != nil}
	if used > 0 {
		p.Last, _ = s.Split(used)
	}
	if p.Run = s.Count - used; len(b.held) > 0 && (p.Run == 0 || s.Precedes(b.held[0])) {
		p.Run += b.held[0].Count
	}
	return p
}

func (b *Buffer) holding() (count int64) {
	for _, r := range b.held {
		count += r.Count
	}
	return count
}

// Close stops the buffer: nothing is taken from it once Close has returned,
// and waiting callers get ErrClosed. It reports whether it was open.
func (b *Buffer) Close() bool {
	b.lock()
	defer b.unlock()
	wasOpen := !b.closed
	b.closed = true
	b.fail(len(b.waiters), ErrClosed)
	return wasOpen
}

// Tail waits for a closed buffer's last refill, and returns the unused numbers
// at the end of what it reserved.
func (b *Buffer) Tail() sequence.Range {
	b.mu.Lock()
	defer b.mu.Unlock()
	if done := b.refill.done; done != nil {
		b.mu.Unlock()
		<-done
		b.mu.Lock()
	}
	if len(b.held) == 0 {
		return sequence.Range{}
	}
	return b.held[len(b.held)-1]
}

// lock also moves what is left of the open segment back into held, so that
// the code under the lock deals with held alone.
func (b *Buffer) lock() {
	b.mu.Lock()
	s := b.open.Swap(emptySegment)
	used := min(s.taken.Swap(s.Count), s.Count)
	b.taken += used
	b.demand.age(b.policy, used, used < s.Count || len(b.held) > 0 || b.refill.planned)
	gone, rest := s.Split(used)
	if used > 0 {
		b.last = gone
	}
	switch {
	case rest.Count == 0:
	case len(b.held) > 0 && rest.Precedes(b.held[0]):
		rest.Count += b.held[0].Count
		b.held[0] = rest
	default:
		b.held = slices.Insert(b.held, 0, rest)
	}
}

// unlock starts a refill if one is due, and opens a segment that ends where
// the next one will be.
func (b *Buffer) unlock() {
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	holding := b.holding()
	spare := holding - b.demand.ahead/2
	if (len(b.waiters) > 0 || spare <= 0) && b.wantsRefill() {
		b.startRefill()
	}
	b.refill.onBeat = false
	if holding == 0 {
		return
	}
	if spare <= 0 {
		// Come back before the buffer is empty, in case the refill fails.
		spare = holding/4 + 1
	}
	s := new(segment)
	s.Range = b.behead(spare)
	b.open.Store(s)
}

// cut takes count consecutive numbers from held. Ranges that are too short
// are abandoned once a later one is used, to keep the order.
func (b *Buffer) cut(count int64) (sequence.Range, bool) {
	i := slices.IndexFunc(b.held, func(r sequence.Range) bool { return r.Count >= count })
	if i < 0 || b.closed {
		return sequence.Range{}, false
	}
	b.held = slices.Delete(b.held, 0, i)
	b.taken, b.last = b.taken+count, b.behead(count)
	return b.last, true
}

// behead removes up to count numbers from the first held range.
func (b *Buffer) behead(count int64) sequence.Range {
	head, rest := b.held[0].Split(count)
	if b.held[0] = rest; rest.Count == 0 {
		b.held = slices.Delete(b.held, 0, 1)
	}
	return head
}

// fail ends the wait of the first n waiters.
func (b *Buffer) fail(n int, err error) {
	for _, w := range b.waiters[:n] {
		w.err = err
		close(w.done)
	}
	b.waiters = slices.Delete(b.waiters, 0, n)
}
