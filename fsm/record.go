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

// Stamp is what a record is given.
type Stamp struct {
	Position
	CreatedAt int64
	// Day is the date that its ID shows.
	Day sequence.Day
}

// Record is a gapless number and what was stored with it.
type Record struct {
	Stamp
	Key  string
	Data []byte
}

// LostRecord is what a record had been given by a cluster that was lost.
type LostRecord struct {
	Period    sequence.Period `cbor:"1,keyasint,omitempty"`
	Counter   int64           `cbor:"2,keyasint,omitempty"`
	Day       sequence.Day    `cbor:"3,keyasint,omitempty"`
	CreatedAt int64           `cbor:"4,keyasint,omitempty"`
}

// AddRecords numbers all of the records or none. A key that is known keeps its
// number. The Result has their Stamps, in the same order.
type AddRecords struct {
	Name    string          `cbor:"1,keyasint"`
	Period  sequence.Period `cbor:"2,keyasint,omitempty"`
	Day     sequence.Day    `cbor:"3,keyasint,omitempty"`
	Records Contents        `cbor:"4,keyasint"`
	// Lost has, by their place in Records, those that had a number before a restore.
	Lost map[int]*LostRecord `cbor:"5,keyasint,omitempty"`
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
	batch := numbering{AddRecords: c, state: s, draft: *q, left: c.Records, stamps: make([]Stamp, c.Records.Len())}
	if err := batch.run(); err != nil {
		return Result{}, err
	}
	for _, b := range batch.blocks {
		s.records.add(q.Life, b)
	}
	*q = batch.draft
	s.touch(q)
	return Result{Stamps: batch.stamps}, nil
}

// numbering is an AddRecords under way.
type numbering struct {
	AddRecords
	state  *state
	draft  Sequence
	stamps []Stamp
	blocks []*block // of the records that are new
	open   *block   // the last of them, unless a known record has come since
	// left is the records that have not been stamped yet.
	left Contents
}

func (n *numbering) run() error {
	s := n.state
	defer clear(s.batchKeys)
	for i, asked := range n.Records.all() {
		record, known := s.batchKeys[asked.Key]
		if !known {
			if record, known, s.broken = s.records.byKey(s.file, n.draft.Life, asked.Key); s.broken != nil {
				return s.broken
			}
		}
		var err error
		if known {
			n.open, err = nil, n.checkSame(&asked, n.Lost[i], &record)
		} else {
			record = asked
			err = n.number(&record, n.Lost[i])
			s.batchKeys[record.Key] = record
		}
		if err != nil {
			return err
		}
		n.stamps[i] = record.Stamp
		n.left.dropFirst()
	}
	return nil
}

func (n *numbering) checkSame(asked *Record, lost *LostRecord, known *Record) error {
	if !bytes.Equal(asked.Data, known.Data) {
		return api.Errorf(api.Conflict, "key %q of sequence %q already has a record with other data; send the same data, or use a new key", asked.Key, n.Name)
	}
	if lost != nil && known.Position != (Position{lost.Period, lost.Counter}) {
		return api.Errorf(api.Conflict, "key %q of sequence %q already has another number", asked.Key, n.Name)
	}
	return nil
}

// number stamps a new record, and puts it in a block.
func (n *numbering) number(record *Record, lost *LostRecord) error {
	period := n.Period
	record.CreatedAt, record.Day = n.state.now, n.Day
	if lost != nil {
		if err := n.skipTo(lost); err != nil {
			return err
		}
		period, record.Day, record.CreatedAt = lost.Period, lost.Day, cmp.Or(lost.CreatedAt, n.state.now)
	} else if err := n.state.checkUnsealed(); err != nil {
		return err
	}
	taken, err := n.draft.take(period, sequence.Demand{Least: 1, Need: 1})
	if err != nil {
		return err
	}
	record.Position = Position{taken.Period, taken.First}
	// A proposer whose clock is behind must not date a record before its period.
	record.Day = max(record.Day, sequence.Day(taken.Period))
	n.draft.Records++

	if n.open != nil && n.open.takes(record) {
		n.open.Numbers.Count++
	} else {
		// The block fills the memory that the command's own records lie in, with the same bytes.
		n.open = &block{Numbers: taken, CreatedAt: record.CreatedAt, Day: record.Day}
		n.open.Contents = Contents{Keys: n.left.Keys[:0], Data: n.left.Data[:0], Sizes: n.left.Sizes[:0]}
		n.blocks = append(n.blocks, n.open)
	}
	n.open.Contents.Add(record.Key, record.Data)
	return nil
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
