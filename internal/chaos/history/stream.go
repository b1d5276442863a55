package history

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
)

// Order is what a stream promises beyond uniqueness.
type Order int

const (
	// Unordered promises nothing more.
	Unordered Order = iota
	// PerSource numbers rise in real time on each node.
	PerSource
	// Total numbers rise in real time across all nodes.
	Total
)

// Source numbers a node or a client process.
type Source int32

// Untimed is the span of a number whose time of issue says nothing, such as
// one from a range that a client holds. It is checked for uniqueness only.
var Untimed = Span{0, math.MaxInt64}

// Run is the numbers from First to Last.
type Run struct{ First, Last int64 }

// Runs joins adjacent numbers and keeps their order.
func Runs(numbers []int64) []Run {
	var runs []Run
	for _, number := range numbers {
		if last := len(runs) - 1; last >= 0 && number == runs[last].Last+1 {
			runs[last].Last = number
		} else {
			runs = append(runs, Run{number, number})
		}
	}
	return runs
}

type draw struct {
	Run
	Span
	source Source
}

func (d draw) String() string {
	if d.Span == Untimed {
		return fmt.Sprintf("%d-%d from source %d", d.First, d.Last, d.source)
	}
	return fmt.Sprintf("%d-%d from source %d at %s", d.First, d.Last, d.source, d.Span)
}

type advance struct {
	above int64
	Span
}

// Stream is the numbers that one sequence, namespace or key has issued.
type Stream struct {
	name  string
	order Order

	mu       sync.Mutex
	draws    []draw
	advances []advance
	highest  int64
	// opening is the first few operations, for the linearizability checker.
	opening  []operation
	disorder error
	// checked is the length of the history when verdict was reached.
	checked int
	verdict error
}

// Add records one reply.
func (s *Stream) Add(source Source, span Span, runs ...Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, run := range runs {
		d := draw{run, span, source}
		if s.order != Unordered && i > 0 && run.First <= runs[i-1].Last && s.disorder == nil {
			s.disorder = Rising.Broken("%s: one reply holds %d and then %s", s.name, runs[i-1].Last, d)
		}
		s.draws = append(s.draws, d)
		s.highest = max(s.highest, run.Last)
		s.open(operation{Run: run, Span: span})
	}
}

// Advanced records an advance that succeeded.
func (s *Stream) Advanced(span Span, above int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advances = append(s.advances, advance{above, span})
	s.open(operation{Run: Run{Last: above}, Span: span, advance: true})
}

// Highest returns the highest number seen.
func (s *Stream) Highest() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.highest
}

// Skipped counts the numbers from 1 to the highest that nobody was given.
func (s *Stream) Skipped() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	skipped := s.highest
	for _, d := range s.draws {
		skipped -= d.Last - d.First + 1
	}
	return skipped
}

// Check returns the first violation of each promise.
func (s *Stream) Check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if length := len(s.draws) + len(s.advances); length != s.checked {
		slices.SortFunc(s.draws, func(a, b draw) int { return cmp.Compare(a.First, b.First) })
		s.checked, s.verdict = length, errors.Join(s.disorder, s.checkUnique(), s.checkRising(), s.checkAdvances())
	}
	return s.verdict
}

// checkUnique needs to compare only neighbours: if two runs overlap, the lower
// one also overlaps the run that is sorted right after it.
func (s *Stream) checkUnique() error {
	for i := 1; i < len(s.draws); i++ {
		if lower, higher := s.draws[i-1], s.draws[i]; higher.First <= lower.Last {
			return Unique.Broken("%s issued %d twice: %s, and %s", s.name, higher.First, lower, higher)
		}
	}
	return nil
}

// checkRising looks for a draw that had finished before a lower one started.
func (s *Stream) checkRising() error {
	if s.order == Unordered {
		return nil
	}
	latestStarted := map[Source]draw{}
	for _, d := range s.draws {
		var group Source
		if s.order == PerSource {
			group = d.source
		}
		lower := latestStarted[group]
		if d.Return < lower.Call {
			return Rising.Broken("%s issued %s, and only then %s", s.name, d, lower)
		}
		if d.Call > lower.Call {
			latestStarted[group] = d
		}
	}
	return nil
}

// checkAdvances looks for a draw that started after an advance past it had finished.
func (s *Stream) checkAdvances() error {
	slices.SortFunc(s.advances, func(a, b advance) int { return cmp.Compare(a.above, b.above) })
	var latestStarted draw
	next := 0
	for _, a := range s.advances {
		for ; next < len(s.draws) && s.draws[next].First <= a.above; next++ {
			if s.draws[next].Call > latestStarted.Call {
				latestStarted = s.draws[next]
			}
		}
		if latestStarted.Call > a.Return {
			return Advanced.Broken("%s was advanced above %d at %s, and then issued %s", s.name, a.above, a.Span, latestStarted)
		}
	}
	return nil
}
