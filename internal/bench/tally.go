package bench

import (
	"math/bits"
	"sync"
)

const (
	blockBits = 6
	blockSize = 1 << blockBits
)

// block names 64 adjacent numbers of one sequence.
type block struct {
	sequence int
	index    int64
}

type sighting struct {
	block
	mask uint64
}

// Tally notes the IDs that one caller receives. Noting is an append: the
// search for repeats waits until the clock has stopped, or the tally is large.
type Tally struct {
	sightings []sighting
	count     int64
}

// Add notes an ID. IDs of different sequences may be equal.
func (t *Tally) Add(sequence int, id int64) { t.AddRange(sequence, id, 1) }

// AddRange notes count adjacent IDs.
func (t *Tally) AddRange(sequence int, first, count int64) {
	t.count += count
	for count > 0 {
		offset := first & (blockSize - 1)
		taken := min(count, blockSize-offset)
		next := sighting{block{sequence, first >> blockBits}, ^uint64(0) >> (blockSize - taken) << offset}
		if last := len(t.sightings) - 1; last >= 0 && t.sightings[last].block == next.block && t.sightings[last].mask&next.mask == 0 {
			t.sightings[last].mask |= next.mask
		} else {
			t.sightings = append(t.sightings, next)
		}
		first, count = first+taken, count-taken
	}
}

// Ledger is an exact set of IDs, which counts those that it is given again.
// It is safe for concurrent use.
type Ledger struct {
	mu         sync.Mutex
	masks      map[block]uint64
	duplicates int64
}

// Take moves a tally's IDs into the ledger.
func (l *Ledger) Take(t *Tally) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.masks == nil {
		l.masks = make(map[block]uint64)
	}
	for _, s := range t.sightings {
		known := l.masks[s.block]
		l.duplicates += int64(bits.OnesCount64(known & s.mask))
		l.masks[s.block] = known | s.mask
	}
	t.sightings = t.sightings[:0]
}

// Duplicates counts every arrival of an ID after its first.
func (l *Ledger) Duplicates() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.duplicates
}
