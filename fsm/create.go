package fsm

import (
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

// Create makes a sequence, or brings a deleted one back. Its Result has the
// Sequence, and Done if this request made it.
type Create struct {
	Name       string              `cbor:"1,keyasint"`
	Definition sequence.Definition `cbor:"2,keyasint"`
	Period     sequence.Period     `cbor:"3,keyasint,omitempty"`
	Request    uint64              `cbor:"4,keyasint"`
	// Draw, for creation on first use, is how many numbers the request wants.
	// If the sequence is new they are its First; if not, it is left as it is.
	Draw  int64 `cbor:"5,keyasint,omitempty"`
	Redis bool  `cbor:"6,keyasint,omitempty"`
}

func (c Create) apply(s *state) (Result, error) {
	q := s.sequence(c.Name)
	if q.Exists() && (c.Draw > 0 || q.Definition == c.Definition) {
		return Result{Sequence: new(*q), Done: q.Requester == c.Request}, nil
	}
	if q != nil && q.Definition != c.Definition {
		return Result{}, differs(q, c.Definition.Spec())
	}
	if err := s.checkMayCreate(c.Name, c.Draw > 0); err != nil {
		return Result{}, err
	}
	var first sequence.Range
	if q == nil {
		q = s.newSequence(c.Name, c.Definition, c.Period)
		q.Redis = c.Redis
		if c.Draw > 0 {
			var err error
			if first, err = q.take(c.Period, sequence.Demand{Least: c.Draw, Need: c.Draw}); err != nil {
				return Result{}, err
			}
		}
	}
	// Whoever brings a key back other than through Redis takes it never to expire.
	q.Deleted, q.Redis = false, q.Redis && c.Redis
	s.renew(q)
	q.Requester, q.First = c.Request, first
	return Result{Sequence: new(*q), Done: true}, nil
}

func (s *state) checkMayCreate(name string, onFirstUse bool) error {
	if err := s.checkUnsealed(); err != nil {
		return err
	}
	if onFirstUse && s.meta.CreateOff {
		return api.Errorf(api.Sealed, "sequence %q does not exist, and may have been lost in a restore, so it is not created on first use; "+
			"import a floor for it, or run `raftid unseal --allow-create`", name)
	}
	if s.now == 0 {
		return ErrNoTime
	}
	return nil
}

func differs(q *Sequence, spec api.SequenceSpec) error {
	difference := q.Definition.Differs(spec)
	if difference == "" {
		difference = "it has a format, reset or scramble that the request leaves out"
	}
	if q.Deleted {
		return api.Errorf(api.Conflict, "sequence %q was deleted, and can be created again only as it was: %s", q.Name, difference)
	}
	return api.Errorf(api.Conflict, "sequence %q exists with another definition, which cannot be changed: %s", q.Name, difference)
}

// Delete stops a sequence. All that it knows is kept, so that it can never
// start again from the beginning. Its Result has the Sequence, and Done if
// this request deleted it.
type Delete struct {
	Name    string `cbor:"1,keyasint"`
	Force   bool   `cbor:"2,keyasint,omitempty"`
	Request uint64 `cbor:"3,keyasint"`
}

func (c Delete) apply(s *state) (Result, error) {
	q := s.sequence(c.Name)
	switch {
	case q == nil:
		return Result{}, Missing(c.Name, nil)
	case q.Deleted:
		return Result{Sequence: new(*q), Done: q.Requester == c.Request}, nil
	case q.Records > 0 && !c.Force:
		return Result{}, api.Errorf(api.Conflict, "sequence %q holds %d records; pass force to delete it all the same", c.Name, q.Records)
	}
	s.setExpiry(q, 0)
	q.Deleted = true
	s.renew(q)
	q.Requester = c.Request
	return Result{Sequence: new(*q), Done: true}, nil
}
