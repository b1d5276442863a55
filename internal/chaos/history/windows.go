package history

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// Lease is a worker ID and a window of ticks, as its holder was told.
type Lease struct {
	Holder   Source
	Worker   int64
	From, To int64
}

func (l Lease) String() string {
	return fmt.Sprintf("worker %d for ticks %d-%d, held by source %d", l.Worker, l.From, l.To, l.Holder)
}

// window is the part of a lease that is known to be its holder's.
type window struct {
	Lease
	// used is the last tick in which the holder has minted.
	used     int64
	released bool
	// listed is set for a lease known only from the list of workers. Its holder
	// may release it unseen, so it counts only as far as it was used.
	listed bool
}

func (w *window) end() int64 {
	if w.listed {
		return max(w.From, w.used)
	}
	return w.To
}

// Windows is the leases of one namespace.
type Windows struct {
	namespace string

	mu       sync.Mutex
	byWorker map[int64][]*window
}

// Granted records a grant or a renewal.
func (w *Windows) Granted(lease Lease) { w.extend(lease, false) }

// Listed records a lease from the list of workers.
func (w *Windows) Listed(lease Lease) { w.extend(lease, true) }

func (w *Windows) extend(lease Lease, listed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.find(lease)
	if known == nil {
		w.byWorker[lease.Worker] = append(w.byWorker[lease.Worker], &window{Lease: lease, listed: listed})
	} else if !known.released {
		known.To = max(known.To, lease.To)
	}
}

// Released records that the holder of a granted lease is about to give up the
// ticks after lastUsed.
func (w *Windows) Released(lease Lease, lastUsed int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.find(lease)
	if known == nil {
		return InWindow.Broken("%s: release of %s, which was never granted", w.namespace, lease)
	}
	known.released, known.To = true, max(known.From, min(known.To, lastUsed))
	if known.used > known.To {
		return InWindow.Broken("%s: %s was released, but had been used in tick %d", w.namespace, known.Lease, known.used)
	}
	return nil
}

// Minted records that a holder used a worker ID in a tick, and fails if none of
// its windows allows that.
func (w *Windows) Minted(holder Source, worker, tick int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.newest(worker, func(known *window) bool { return known.Holder == holder && known.From <= tick && tick <= known.To })
	if known == nil {
		return InWindow.Broken("%s: source %d minted as worker %d in tick %d, outside its windows", w.namespace, holder, worker, tick)
	}
	known.used = max(known.used, tick)
	return nil
}

func (w *Windows) find(lease Lease) *window {
	return w.newest(lease.Worker, func(known *window) bool { return known.Holder == lease.Holder && known.From == lease.From })
}

func (w *Windows) newest(worker int64, matches func(*window) bool) *window {
	for _, known := range slices.Backward(w.byWorker[worker]) {
		if matches(known) {
			return known
		}
	}
	return nil
}

// Check looks for two windows of one worker ID that share a tick.
func (w *Windows) Check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, windows := range w.byWorker {
		slices.SortFunc(windows, func(a, b *window) int { return cmp.Compare(a.From, b.From) })
		for i := 1; i < len(windows); i++ {
			if earlier, later := windows[i-1], windows[i]; later.From <= earlier.end() {
				return Disjoint.Broken("%s: %s, and %s", w.namespace, earlier.Lease, later.Lease)
			}
		}
	}
	return nil
}
