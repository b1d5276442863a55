package fsm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
	"github.com/raftid/raftid/store"
)

// Position is a record's place in its sequence.
type Position struct {
	Period  sequence.Period
	Counter int64
}

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Period, other.Period), cmp.Compare(p.Counter, other.Counter))
}

// Next returns the least position that is after p.
func (p Position) Next() Position {
	if p.Counter == math.MaxInt64 {
		return Position{Period: p.Period + 1}
	}
	return Position{p.Period, p.Counter + 1}
}

// ref returns bytes that sort as positions do.
func (p Position) ref() (ref store.Ref) {
	binary.BigEndian.PutUint32(ref[:], uint32(p.Period))
	binary.BigEndian.PutUint64(ref[4:], uint64(p.Counter))
	return ref
}

func positionOf(ref store.Ref) Position {
	return Position{sequence.Period(binary.BigEndian.Uint32(ref[:])), int64(binary.BigEndian.Uint64(ref[4:]))}
}

// Record is a gapless number and what was stored with it.
type Record struct {
	Position  `cbor:"-"`
	Key       string       `cbor:"1,keyasint"`
	Data      []byte       `cbor:"2,keyasint,omitempty"`
	CreatedAt int64        `cbor:"3,keyasint"`
	Day       sequence.Day `cbor:"4,keyasint,omitempty"`
}

// NewRecord is a record that asks for a number.
type NewRecord struct {
	_    struct{} `cbor:",toarray"`
	Key  string
	Data []byte
	// Lost is set for a record that had a number before a restore.
	Lost *LostRecord
}

// LostRecord is what a record had been given by the cluster that was lost.
type LostRecord struct {
	Period    sequence.Period `cbor:"1,keyasint,omitempty"`
	Counter   int64           `cbor:"2,keyasint,omitempty"`
	Day       sequence.Day    `cbor:"3,keyasint,omitempty"`
	CreatedAt int64           `cbor:"4,keyasint,omitempty"`
}

// AddRecords numbers all of the records or none. A key that is known keeps its
// number. The Result has the Records in the same order.
type AddRecords struct {
	Name    string          `cbor:"1,keyasint"`
	Period  sequence.Period `cbor:"2,keyasint,omitempty"`
	Day     sequence.Day    `cbor:"3,keyasint,omitempty"`
	Records []NewRecord     `cbor:"4,keyasint"`
}

// CheckGapless refuses a sequence that has no records.
func (q *Sequence) CheckGapless() error {
	if q.Definition.Mode != api.Gapless {
		return api.Errorf(api.Conflict, "sequence %q is %s, and only gapless sequences have records; use POST /v1/sequences/%s/next",
			q.Name, q.Definition.Mode, q.Name)
	}
	return nil
}

func (c AddRecords) apply(s *state) (Result, error) {
	q, err := s.existing(c.Name)
	if err != nil {
		return Result{}, err
	}
	if err := q.CheckGapless(); err != nil {
		return Result{}, err
	}
	if s.now == 0 {
		return Result{}, ErrNoTime
	}
	// Numbering works on a copy, so that a refusal half-way changes nothing.
	batch := numbering{AddRecords: c, state: s, draft: *q, records: make([]Record, len(c.Records))}
	var refusal error
	s.broken = s.records.file.View(func(tx *store.Tx) (err error) {
		refusal, err = batch.run(tx)
		return err
	})
	if s.broken != nil || refusal != nil {
		return Result{}, refusal
	}
	for _, i := range batch.added {
		s.records.add(q.Life, batch.records[i])
	}
	*q = batch.draft
	s.touch(q)
	return Result{Records: batch.records}, nil
}

// numbering is an AddRecords under way.
type numbering struct {
	AddRecords
	state   *state
	draft   Sequence
	records []Record
	added   []int // indexes of the records that are new
}

func (n *numbering) run(tx *store.Tx) (refusal, err error) {
	var seen map[string]int
	if len(n.Records) > 1 {
		seen = make(map[string]int, len(n.Records))
	}
	n.added = make([]int, 0, len(n.Records))
	for i, asked := range n.Records {
		var known bool
		if earlier, repeated := seen[asked.Key]; repeated {
			n.records[i], known = n.records[earlier], true
		} else if n.records[i], known, err = n.state.records.byKey(tx, n.draft.Life, asked.Key); err != nil {
			return nil, err
		}
		if seen != nil {
			seen[asked.Key] = i
		}
		if known {
			refusal = n.checkSame(asked, n.records[i])
		} else {
			n.records[i], refusal = n.number(asked)
			n.added = append(n.added, i)
		}
		if refusal != nil {
			return refusal, nil
		}
	}
	return nil, nil
}

func (n *numbering) checkSame(asked NewRecord, known Record) error {
	if !bytes.Equal(asked.Data, known.Data) {
		return api.Errorf(api.Conflict, "key %q of sequence %q already has a record with other data; send the same data, or use a new key", asked.Key, n.Name)
	}
	if lost := asked.Lost; lost != nil && known.Position != (Position{lost.Period, lost.Counter}) {
		return api.Errorf(api.Conflict, "key %q of sequence %q already has another number", asked.Key, n.Name)
	}
	return nil
}

func (n *numbering) number(asked NewRecord) (Record, error) {
	record := Record{Key: asked.Key, Data: asked.Data, CreatedAt: n.state.now, Day: n.Day}
	period := n.Period
	if lost := asked.Lost; lost != nil {
		if err := n.skipTo(lost); err != nil {
			return Record{}, err
		}
		period, record.Day, record.CreatedAt = lost.Period, lost.Day, cmp.Or(lost.CreatedAt, n.state.now)
	} else if err := n.state.checkUnsealed(); err != nil {
		return Record{}, err
	}
	taken, err := n.draft.take(period, sequence.Demand{Least: 1, Need: 1})
	record.Position = Position{taken.Period, taken.First}
	// A proposer whose clock is behind must not date a record before its period.
	record.Day = max(record.Day, sequence.Day(taken.Period))
	n.draft.Records++
	return record, err
}

// skipTo makes a lost record's number the next one.
func (n *numbering) skipTo(lost *LostRecord) error {
	if !n.state.meta.Sealed {
		return api.Errorf(api.Invalid, "a record can bring its own id only while the cluster is sealed after a restore; leave the id out")
	}
	free := n.draft.Remaining(lost.Period)
	if lost.Period < n.draft.Period || free.Count == 0 || lost.Counter < free.First ||
		lost.Counter > n.draft.Definition.Max || (lost.Counter-free.First)%free.Step != 0 {
		return api.Errorf(api.Conflict, "number %d of sequence %q is taken or passed over; put lost records back in order, before any floor", lost.Counter, n.Name)
	}
	n.draft.noteGap(lost.Period, lost.Counter-1)
	n.draft.reach(lost.Period, lost.Counter-1)
	return nil
}
