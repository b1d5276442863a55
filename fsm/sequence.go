package fsm

import (
	"strings"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

// Sequence is a counter and its definition.
type Sequence struct {
	Name       string              `cbor:"1,keyasint"`
	Definition sequence.Definition `cbor:"2,keyasint"`
	CreatedAt  int64               `cbor:"3,keyasint,omitempty"`

	// Life tells a Redis key from an earlier one of the same name.
	Life uint64 `cbor:"4,keyasint"`
	// Generation changes whenever buffers must be dropped.
	Generation uint64 `cbor:"5,keyasint"`
	// Newest is the serial of the one reservation that may be handed back.
	Newest uint64 `cbor:"6,keyasint,omitempty"`

	// Period is the newest period. Earlier ones are never drawn from again.
	Period sequence.Period `cbor:"7,keyasint,omitempty"`
	// Mark is the highest number of the period that is reserved or passed over.
	Mark int64 `cbor:"8,keyasint,omitempty"`
	// Floor is the mark as it was when the generation or the period began.
	Floor int64 `cbor:"9,keyasint,omitempty"`

	// Requester is the request that created or deleted the sequence, and First
	// the numbers that it drew, so that its retry gets the same answer.
	Requester uint64         `cbor:"10,keyasint,omitempty"`
	First     sequence.Range `cbor:"11,keyasint,omitzero"`

	Redis     bool  `cbor:"12,keyasint,omitempty"`
	ExpiresAt int64 `cbor:"13,keyasint,omitempty"`
	Deleted   bool  `cbor:"14,keyasint,omitempty"`
	// Unsure is set from a restore until the sequence is given a floor.
	Unsure bool `cbor:"15,keyasint,omitempty"`

	Records int64 `cbor:"16,keyasint,omitempty"`
	// Gaps is replaced, never changed in place: copies of the sequence share it.
	Gaps []Gap `cbor:"17,keyasint,omitempty"`
}

// Gap is a run of gapless numbers that has no records.
type Gap = sequence.Range

// Exists reports whether the sequence is there and not deleted. q may be nil.
func (q *Sequence) Exists() bool { return q != nil && !q.Deleted }

// Expired reports whether the sequence's expiry is due at the given time.
func (q *Sequence) Expired(now int64) bool { return q.ExpiresAt != 0 && q.ExpiresAt <= now }

// MarkIn returns the mark that a period has, or would begin with.
func (q *Sequence) MarkIn(period sequence.Period) int64 {
	if period > q.Period {
		return 0
	}
	return q.Mark
}

// Remaining returns the numbers that are left in a period. A period that is
// over stands for the current one.
func (q *Sequence) Remaining(period sequence.Period) sequence.Range {
	return q.Definition.Above(q.MarkIn(period), max(period, q.Period))
}

// MarkWithout returns the mark as it would be had unused never been reserved.
func (q *Sequence) MarkWithout(unused sequence.Range) int64 {
	return max(q.Floor, unused.First-unused.Step)
}

// reach moves the counter to a mark in a period that is not over.
func (q *Sequence) reach(period sequence.Period, mark int64) {
	if period > q.Period {
		q.Period, q.Floor = period, 0
	}
	q.Mark = mark
}

// take reserves the demand's share of what remains.
func (q *Sequence) take(period sequence.Period, demand sequence.Demand) (sequence.Range, error) {
	remaining := q.Remaining(period)
	count := demand.Share(remaining.Count)
	if count == 0 {
		return sequence.Range{}, q.exhausted(remaining)
	}
	taken, _ := remaining.Split(count)
	q.reach(taken.Period, taken.Last())
	return taken, nil
}

func (q *Sequence) exhausted(remaining sequence.Range) error {
	switch {
	case remaining.Count > 0:
		return api.Errorf(api.Exhausted, "sequence %q has too few numbers left below its maximum of %d; ask for fewer", q.Name, q.Definition.Max)
	case q.Period != 0:
		return api.Errorf(api.Exhausted, "sequence %q is exhausted until its next period: it has reached its maximum of %d", q.Name, q.Definition.Max)
	}
	return api.Errorf(api.Exhausted, "sequence %q is exhausted: it has reached its maximum of %d and never wraps; create another", q.Name, q.Definition.Max)
}

// Missing is the error for a name that has no sequence. q is nil, or was deleted.
func Missing(name string, q *Sequence) error {
	if q != nil {
		return api.Errorf(api.NotFound, "sequence %q was deleted; create it again as it was, and it continues above %d", name, q.Mark)
	}
	if err := api.CheckName("sequence", name); err != nil && !strings.Contains(name, "~") {
		return err
	}
	return api.Errorf(api.NotFound, "sequence %q does not exist; create it with PUT /v1/sequences/%s, or pass start", name, name)
}

func (s *state) newSequence(name string, definition sequence.Definition, period sequence.Period) *Sequence {
	return &Sequence{Name: name, Definition: definition, CreatedAt: s.now, Period: period, Mark: definition.Start - 1}
}

func (s *state) addSequence(q *Sequence) {
	s.sequences[q.Name] = q
	s.byName.Set(q.Name, q)
	s.byLife.Set(q.Life, q)
	if q.ExpiresAt != 0 {
		s.expiring.Set(q)
	}
}

// sequence returns the named sequence, deleted or not, after expiring it if that is due.
func (s *state) sequence(name string) *Sequence {
	q := s.sequences[name]
	if q != nil && q.Expired(s.now) {
		s.expire(q)
		return nil
	}
	return q
}

// existing is sequence for a command that needs the sequence to be there.
func (s *state) existing(name string) (*Sequence, error) {
	q := s.sequence(name)
	if !q.Exists() {
		return nil, Missing(name, q)
	}
	return q, nil
}

func (s *state) touch(q *Sequence) { s.dirty.sequences[q.Name] = q }

// renew starts a generation, of a sequence that may be new. It voids the newest reservation.
func (s *state) renew(q *Sequence) {
	q.Generation, q.Newest, q.Floor = s.nextSerial(), 0, q.Mark
	q.Requester, q.First = 0, sequence.Range{}
	if q.Life == 0 {
		q.Life = q.Generation
		s.addSequence(q)
	}
	s.touch(q)
	s.announce(q)
}

func (s *state) announce(q *Sequence) {
	if s.watcher != nil {
		s.watcher.SequenceChanged(q)
	}
}

// WithSequence calls read with the named sequence, deleted or not, or with
// nil. No change is applied, and no Watcher called, until read returns.
func (f *FSM) WithSequence(name string, read func(*Sequence)) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	read(f.state.sequences[name])
}

// Sequence returns a copy of the named sequence, deleted or not, or nil.
func (f *FSM) Sequence(name string) (found *Sequence) {
	f.WithSequence(name, func(q *Sequence) {
		if q != nil {
			found = new(*q)
		}
	})
	return found
}

// Sequences calls visit, as WithSequence does, for each sequence from the
// given name on, in the order of their names, while it returns true.
func (f *FSM) Sequences(from string, visit func(*Sequence) bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.state.byName.Ascend(from, func(_ string, q *Sequence) bool { return visit(q) })
}

// SequencesByLife is Sequences in the order of creation.
func (f *FSM) SequencesByLife(from uint64, visit func(*Sequence) bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.state.byLife.Ascend(from, func(_ uint64, q *Sequence) bool { return visit(q) })
}
