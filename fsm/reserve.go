package fsm

import "github.com/raftid/raftid/internal/sequence"

// Reserve gives a buffer its next numbers: the Result's Range, named by its Serial.
type Reserve struct {
	Name       string          `cbor:"1,keyasint"`
	Generation uint64          `cbor:"2,keyasint"`
	Period     sequence.Period `cbor:"3,keyasint,omitempty"`
	Demand     sequence.Demand `cbor:"4,keyasint"`
}

func (c Reserve) apply(s *state) (Result, error) {
	if err := s.checkUnsealed(); err != nil {
		return Result{}, err
	}
	q := s.sequence(c.Name)
	if !q.Exists() || q.Generation != c.Generation {
		return Result{}, ErrStale
	}
	taken, err := q.take(c.Period, c.Demand)
	if err != nil {
		return Result{}, err
	}
	q.Newest = s.nextSerial()
	s.touch(q)
	return Result{Range: taken, Serial: q.Newest}, nil
}

// HandBack returns the Unused numbers of a holder that has stopped issuing.
// It counts, and is Done, only if the holder's last reservation is still the newest.
type HandBack struct {
	Name   string         `cbor:"1,keyasint"`
	Serial uint64         `cbor:"2,keyasint"`
	Unused sequence.Range `cbor:"3,keyasint"`
}

func (c HandBack) apply(s *state) (Result, error) {
	q := s.sequence(c.Name)
	if q == nil || q.Newest == 0 || q.Newest != c.Serial || q.Period != c.Unused.Period || q.Mark != c.Unused.Last() {
		return Result{}, nil
	}
	q.Mark, q.Newest = q.MarkWithout(c.Unused), 0
	s.touch(q)
	return Result{Done: true}, nil
}
