package history

import (
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	// shortHistory is how many operations go to porcupine, whose search needs
	// memory that is quadratic in their number. Check covers any length.
	shortHistory  = 10_000
	searchTimeout = time.Minute
)

// operation is a draw of Run, or an advance above Last.
type operation struct {
	Run
	Span
	advance bool
}

// counter is a counter that may skip numbers. Leaving an operation out keeps a
// history valid for it, so calls with an unknown outcome need no entry.
var counter = porcupine.Model{
	Init: func() any { return int64(-1) },
	Step: func(state, input, _ any) (bool, any) {
		mark, _ := state.(int64)
		op, _ := input.(operation)
		return op.advance || op.First > mark, max(mark, op.Last)
	},
}

func (s *Stream) open(op operation) {
	if s.order == Total && len(s.opening) < shortHistory {
		s.opening = append(s.opening, op)
	}
}

// Linearize checks the opening of a totally ordered stream with porcupine, as
// a second opinion on Check.
func (s *Stream) Linearize() error {
	s.mu.Lock()
	operations := make([]porcupine.Operation, len(s.opening))
	for i, op := range s.opening {
		operations[i] = porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)}
	}
	s.mu.Unlock()
	if result := porcupine.CheckOperationsTimeout(counter, operations, searchTimeout); result != porcupine.Ok {
		return Rising.Broken("%s: porcupine's verdict on the first %d operations is %s", s.name, len(operations), result)
	}
	return nil
}
