// Package history records what clients were told and checks it against
// raftid's promises. It shares no logic with the server, so that one mistake
// cannot hide in both.
//
// A reply is stored as runs of adjacent numbers, so memory grows with the
// number of requests and not with the number of IDs.
package history

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// Promise names what a violation broke. It is an error itself, so that
// errors.Is(err, history.Unique) tests for the kind.
type Promise string

// The promises.
const (
	Unique    Promise = "no ID twice"
	Rising    Promise = "numbers rise"
	Advanced  Promise = "nothing at or below an advance"
	InWindow  Promise = "snowflakes lie in their lease's window"
	Disjoint  Promise = "windows never overlap"
	Gapless   Promise = "one number for each key and no hole"
	FirstIs1  Promise = "a new key starts at 1"
	OnTime    Promise = "dates and expiry follow the majority's time"
	Replicas  Promise = "replicas hold equal state"
	Available Promise = "service resumes"
	Expected  Promise = "no unexpected reply or exit"
	Traffic   Promise = "enough traffic to prove something"
)

func (p Promise) Error() string { return string(p) }

// Broken returns a violation of the promise.
func (p Promise) Broken(format string, args ...any) error {
	return fmt.Errorf("broken promise (%w): %s", p, fmt.Sprintf(format, args...))
}

// maxReported bounds the violations kept: the first ones explain the rest.
const maxReported = 10

// Span is when a call was sent and when its reply arrived, on one clock.
type Span struct{ Call, Return time.Duration }

func (s Span) String() string {
	return fmt.Sprintf("%.4fs-%.4fs", s.Call.Seconds(), s.Return.Seconds())
}

// History is everything that the clients of one cluster have seen. It is safe
// for concurrent use.
type History struct {
	mu       sync.Mutex
	streams  map[string]*Stream
	windows  map[string]*Windows
	reported []error
}

// New returns an empty history.
func New() *History {
	return &History{streams: map[string]*Stream{}, windows: map[string]*Windows{}}
}

// Stream returns the record of one sequence, namespace or key.
func (h *History) Stream(name string, order Order) *Stream {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.streams[name] == nil {
		h.streams[name] = &Stream{name: name, order: order}
	}
	return h.streams[name]
}

// Windows returns the record of one namespace's leases.
func (h *History) Windows(namespace string) *Windows {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.windows[namespace] == nil {
		h.windows[namespace] = &Windows{namespace: namespace, byWorker: map[int64][]*window{}}
	}
	return h.windows[namespace]
}

// Report keeps a violation that a client saw by itself. It ignores nil.
func (h *History) Report(violation error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if violation != nil && len(h.reported) < maxReported {
		h.reported = append(h.reported, violation)
	}
}

// Check returns the violations so far. Clients may still be running.
func (h *History) Check() error {
	h.mu.Lock()
	violations := slices.Clone(h.reported)
	streams, windows := maps.Clone(h.streams), maps.Clone(h.windows)
	h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		violations = append(violations, streams[name].Check())
	}
	for _, name := range slices.Sorted(maps.Keys(windows)) {
		violations = append(violations, windows[name].Check())
	}
	return errors.Join(violations...)
}
