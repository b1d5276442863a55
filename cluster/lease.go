package cluster

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// servingLease is how long a committed entry lets the leader answer from
	// memory, and so how long the death of a busy leader holds up its successor.
	servingLease = 250 * time.Millisecond
	// driftMargin allows for clocks that tick at different rates.
	driftMargin = servingLease / 10
)

// lease is the leader's proof that no other node is serving.
type lease struct {
	since    atomic.Pointer[time.Time] // before the last committed entry was proposed
	renewing atomic.Bool
}

func (l *lease) extend(since time.Time) {
	l.since.Store(&since)
	l.renewing.Store(false)
}

// elapsed returns how long ago a reading was. The monotonic clock stops while
// the machine is suspended, and the wall clock can be stepped, so it trusts
// whichever says longer.
func elapsed(since, now time.Time) time.Duration {
	return longer(now.Sub(since), time.Duration(now.UnixNano()-since.UnixNano()))
}

func longer(monotonic, wall time.Duration) time.Duration { return max(monotonic, wall.Abs()) }

// Leased reports whether what was taken or read from memory before this call
// may be answered with. It renews the lease in the background when that is
// half gone, so only a leader that is in use writes entries for it.
func (t *Term) Leased() bool {
	age := elapsed(*t.lease.since.Load(), time.Now())
	if age >= servingLease || t.ended.Load() {
		return false
	}
	if age >= servingLease/2 && t.lease.renewing.CompareAndSwap(false, true) {
		t.commits.Queue(0)
	}
	return true
}

// Confirm is Leased, but commits an entry if the lease has run out. That
// entry proves that nobody else had been elected by the time of the call.
func (t *Term) Confirm(ctx context.Context) error {
	if t.Leased() {
		return nil
	}
	_, err := t.commits.Queue(0).Wait(ctx)
	return err
}

// outwaitPredecessor waits until no earlier leader can hold a lease. Each of
// its leases began before it proposed an entry that was committed, and so
// before this node, which has every such entry, received that one.
func (t *Term) outwaitPredecessor() error {
	if t.node.config.FSM.Meta().HandedOver {
		return nil
	}
	received := t.node.config.Dir.Log.LastReceivedBefore(t.number)
	if !pause(t.ctx, servingLease+driftMargin-time.Since(received)) {
		return errNotLeading
	}
	return nil
}
