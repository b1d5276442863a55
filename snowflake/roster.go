package snowflake

import (
	"sync/atomic"
	"time"
)

// roster is the worker IDs that serve the open tick. It numbers the tick's IDs
// in rising order, and callers claim those positions without a lock. One roster
// serves tick after tick until the set of worker IDs changes.
type roster struct {
	// cursor holds the open tick above its next free position. The position
	// has one bit more than an ID has below its time, so that it can equal size.
	cursor atomic.Uint64
	// closesAt is when the open tick becomes too old to use.
	closesAt atomic.Int64

	// machines are the datacenter and worker fields, rising.
	machines []int64
	// size is the number of IDs in a tick.
	size                                 int64
	timeShift, machineBits, sequenceBits uint8
	workerLast                           bool
}

// run is count IDs of one tick, from a position on.
type run struct {
	roster                *roster
	tick, position, count int64
}

func newRoster(l Layout, machines []int64) *roster {
	r := &roster{
		machines:     machines,
		size:         int64(len(machines)) << l.SequenceBits,
		timeShift:    uint8(l.timeShift()),
		machineBits:  uint8(l.machineBits()),
		sequenceBits: uint8(l.SequenceBits),
		workerLast:   l.WorkerLast,
	}
	r.cursor.Store(uint64(r.size))
	return r
}

func (r *roster) unpack(cursor uint64) (tick, position int64) {
	return int64(cursor >> (r.timeShift + 1)), int64(cursor & (2<<r.timeShift - 1))
}

// claim takes up to count IDs of the open tick, or none if it is full or old.
func (r *roster) claim(now time.Duration, count int64) run {
	for {
		cursor := r.cursor.Load()
		tick, position := r.unpack(cursor)
		if position == r.size || int64(now) >= r.closesAt.Load() {
			return run{}
		}
		claimed := min(count, r.size-position)
		if r.cursor.CompareAndSwap(cursor, cursor+uint64(claimed)) {
			return run{roster: r, tick: tick, position: position, count: claimed}
		}
	}
}

// id returns the ID at a position of a tick.
func (r *roster) id(tick, position int64) int64 {
	id := tick << r.timeShift
	if r.workerLast {
		workers := int64(len(r.machines))
		return id | position/workers<<r.machineBits | r.machines[position%workers]
	}
	return id | r.machines[position>>r.sequenceBits]<<r.sequenceBits | position&(1<<r.sequenceBits-1)
}

// open starts a tick after shut, and claims up to count IDs of it.
//
// The sequence goes on from where the last tick ended, or at low rates every
// ID would end in zeros and fall into one shard. It wraps at a quarter of its
// range, so that most of each tick stays free, and all of it after a full one.
func (r *roster) open(tick, ended, count int64, closesAt time.Duration) run {
	const leastSpread = 16
	sequences := int64(1) << r.sequenceBits
	wrap := max(sequences/4, min(sequences, leastSpread))
	if r.workerLast {
		wrap *= int64(len(r.machines))
	}
	first := run{roster: r, tick: tick, position: ended % wrap}
	first.count = min(count, r.size-first.position)
	r.closesAt.Store(int64(closesAt))
	r.cursor.Store(uint64(tick)<<(r.timeShift+1) | uint64(first.position+first.count))
	return first
}

// shut ends all claims on the open tick, and returns its first unused position.
func (r *roster) shut() (ended int64) {
	_, ended = r.unpack(r.cursor.Swap(uint64(r.size)))
	return ended
}

func (r *roster) full() bool {
	_, position := r.unpack(r.cursor.Load())
	return position == r.size
}
