package fsm

import (
	"slices"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

// Raise makes sure that a sequence never issues Mark or less in Period. It is
// behind advance, import and the skip after a restore. Its Result has the
// Change and the Sequence.
type Raise struct {
	Name   string          `cbor:"1,keyasint"`
	Period sequence.Period `cbor:"2,keyasint,omitempty"`
	Mark   int64           `cbor:"3,keyasint,omitempty"`
	// Import is set for a floor, which may create the sequence or reach a deleted one.
	Import *Import `cbor:"4,keyasint,omitempty"`
	// Current is set if Period is only what the proposer's clock says. The mark
	// is then meant for the sequence's own period, should that be later.
	Current bool `cbor:"5,keyasint,omitempty"`
}

// Import describes the sequence that a floor is for.
type Import struct {
	Definition sequence.Definition `cbor:"1,keyasint"`
	Redis      bool                `cbor:"2,keyasint,omitempty"`
	ExpiresAt  int64               `cbor:"3,keyasint,omitempty"`
	Deleted    bool                `cbor:"4,keyasint,omitempty"`
	// Past is set if the floor's period is over. It then says nothing about
	// what a lost cluster issued in the current one.
	Past bool `cbor:"5,keyasint,omitempty"`
}

// Plan returns what the command would do to q, which is nil if the sequence is
// missing, without doing it.
func (c Raise) Plan(q *Sequence, sealed bool) (api.Change, error) {
	if c.Import == nil && !q.Exists() {
		return api.Change{}, Missing(c.Name, q)
	}
	change := api.Change{Name: c.Name, Action: api.Created, To: api.Int64(c.Mark), Past: c.Import != nil && c.Import.Past}
	if q == nil {
		change.Period = c.Import.Definition.PeriodText(c.Period)
		return change, nil
	}
	if c.Import != nil && c.Import.Definition != q.Definition {
		return api.Change{}, differs(q, c.Import.Definition.Spec())
	}
	change.Period, change.From = q.Definition.PeriodText(max(c.Period, q.Period)), api.Int64(q.MarkIn(c.Period))
	if change.Action = api.Raised; c.Period < q.Period && !c.Current || change.To <= change.From {
		change.Action, change.To = api.Unchanged, change.From
	}
	if q.Definition.Mode == api.Gapless && (c.Import == nil || change.Action == api.Raised && !sealed) {
		return api.Change{}, api.Errorf(api.Conflict,
			"sequence %q is gapless, so it cannot pass over numbers; take them with POST /v1/sequences/%s/records", c.Name, c.Name)
	}
	return change, nil
}

func (c Raise) apply(s *state) (Result, error) {
	q := s.sequence(c.Name)
	change, err := c.Plan(q, s.meta.Sealed)
	if err != nil {
		return Result{}, err
	}
	if q == nil {
		q = s.newSequence(c.Name, c.Import.Definition, c.Period)
		q.Redis, q.ExpiresAt, q.Deleted = c.Import.Redis, c.Import.ExpiresAt, c.Import.Deleted
		q.Mark = min(q.Mark, c.Mark) // a later period begins below start
		q.Unsure = s.meta.Sealed
	} else if c.Import != nil && q.ExpiresAt != 0 && (c.Import.ExpiresAt == 0 || c.Import.ExpiresAt > q.ExpiresAt) {
		// The floor's source has since made the key last longer.
		s.setExpiry(q, c.Import.ExpiresAt)
	}
	if change.Action != api.Unchanged {
		if s.meta.Sealed && q.Definition.Mode == api.Gapless {
			q.noteGap(c.Period, c.Mark)
		}
		q.reach(c.Period, c.Mark)
	}
	if c.Import != nil && !c.Import.Past {
		q.Unsure = false
	}
	s.renew(q)
	return Result{Change: change, Sequence: new(*q)}, nil
}

// noteGap records that the numbers from the next one up to mark have no records.
func (q *Sequence) noteGap(period sequence.Period, mark int64) {
	if gap := q.Remaining(period); gap.Count > 0 && gap.First <= mark {
		gap.Count = (mark-gap.First)/gap.Step + 1
		q.Gaps = append(slices.Clip(q.Gaps), gap)
	}
}
