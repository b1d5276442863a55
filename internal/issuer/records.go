package issuer

import (
	"bytes"
	"context"
	"crypto/rand"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/internal/sequence"
)

// submission is records that ask for numbers.
type submission struct {
	Name    string
	Records fsm.Contents
	// Lost has, by their place in Records, those that bring their own ID.
	Lost []lostRecord
}

type lostRecord struct {
	Place     int
	ID        string
	CreatedAt int64
}

// receipt is what a record was given.
type receipt struct {
	_         struct{} `cbor:",toarray"`
	ID        string
	CreatedAt int64
}

// AddRecords numbers all of the records or none, and returns them, filled in.
// Their data must be valid JSON.
func (s *Issuer) AddRecords(ctx context.Context, c auth.Caller, name string, records []api.Record) ([]api.Record, error) {
	if err := checkUser(c, auth.Issue, name); err != nil {
		return nil, err
	}
	switch {
	case len(records) == 0:
		return nil, api.Errorf(api.Invalid, "the array of records is empty")
	case len(records) > api.MaxRecordsPerCall:
		return nil, api.Errorf(api.TooLarge, "a call can add at most %d records, not %d; split it", api.MaxRecordsPerCall, len(records))
	}
	var keyBytes, dataBytes int
	for i := range records {
		if err := prepare(&records[i], i+1); err != nil {
			return nil, err
		}
		keyBytes, dataBytes = keyBytes+len(records[i].Key), dataBytes+len(records[i].Data)
	}
	asked := submission{Name: name, Records: fsm.Contents{
		Keys: make([]byte, 0, keyBytes), Data: make([]byte, 0, dataBytes), Sizes: make([]uint32, 0, 2*len(records)),
	}}
	for i := range records {
		record := &records[i]
		asked.Records.Add(record.Key, record.Data)
		if record.ID == "" {
			continue
		}
		if err := c.Check(auth.Admin, name); err != nil {
			return nil, err
		}
		asked.Lost = append(asked.Lost, lostRecord{Place: i, ID: record.ID, CreatedAt: max(0, record.CreatedAt.UnixMilli())})
	}
	receipts, err := addRecordsCall.Ask(ctx, s.node, asked)
	if err != nil {
		return nil, err
	}
	for i, given := range receipts {
		records[i].ID, records[i].CreatedAt = given.ID, api.Time(given.CreatedAt)
	}
	s.counters.gapless.Add(uint64(len(records)))
	return records, nil
}

// prepare checks the place-th record of a call, drops the white space between
// its data's tokens, and gives it a key so that the node's own retries record it once.
func prepare(record *api.Record, place int) error {
	if bytes.ContainsAny(record.Data, " \t\r\n") {
		if err := (*jsontext.Value)(&record.Data).Compact(); err != nil {
			return api.Errorf(api.Invalid, "the data of record %d is not JSON: %v", place, err)
		}
	}
	switch {
	case len(record.Key) > api.MaxRecordKeyBytes:
		return api.Errorf(api.Invalid, "the key of record %d is %d bytes long; the limit is %d", place, len(record.Key), api.MaxRecordKeyBytes)
	case len(record.Data) > api.MaxRecordBytes:
		return api.Errorf(api.TooLarge, "the data of record %d is %d bytes long; the limit is %d", place, len(record.Data), api.MaxRecordBytes)
	case !utf8.Valid(record.Data):
		return api.Errorf(api.Invalid, "the data of record %d is not UTF-8", place)
	case record.ID == "" && !record.CreatedAt.IsZero():
		return api.Errorf(api.Invalid, "record %d gives created_at, which the cluster sets; leave it out", place)
	case record.Key == "":
		record.Key = rand.Text()
	}
	return nil
}

// ledger is a gapless sequence and the renderer of its IDs.
type ledger struct {
	*fsm.Sequence
	renderer *sequence.Renderer
}

func (l *leader) ledger(ctx context.Context, name string) (ledger, error) {
	q, err := l.existing(ctx, name)
	if err != nil {
		return ledger{}, err
	}
	if err := q.CheckGapless(); err != nil {
		return ledger{}, err
	}
	renderer, err := sequence.NewRenderer(q.Definition, l.keyOf(name, q.Definition))
	return ledger{q, renderer}, api.AsError(err).Err()
}

func (g ledger) idOf(stamp fsm.Stamp) string {
	return string(g.renderer.Append(make([]byte, 0, 64), stamp.Day, stamp.Counter))
}

func (g ledger) foreignID(id string) error {
	return api.Errorf(api.Invalid, "%.200q is not an ID of sequence %q, whose format is %q", id, g.Name, g.format())
}

func (g ledger) format() string {
	if g.Definition.Format == "" {
		return "{seq}"
	}
	return g.Definition.Format
}

var addRecordsCall = newCall("add-records", func(l *leader, ctx context.Context, asked submission) ([]receipt, error) {
	g, err := l.ledger(ctx, asked.Name)
	if err != nil {
		return nil, err
	}
	add := fsm.AddRecords{Name: asked.Name, Records: asked.Records, Lost: map[int]*fsm.LostRecord{}}
	if add.Period, _, err = l.currentPeriod(g.Definition, g.renderer); err != nil {
		return nil, err
	}
	add.Day = g.renderer.DayAt(l.node.Now(), add.Period)
	for _, lost := range asked.Lost {
		period, counter, ok := g.renderer.Parse(lost.ID)
		if !ok || period > add.Period {
			return nil, g.foreignID(lost.ID)
		}
		day, _, _ := g.renderer.ParseDay(lost.ID)
		add.Lost[lost.Place] = &fsm.LostRecord{Period: period, Counter: counter, Day: day, CreatedAt: lost.CreatedAt}
	}
	result, err := l.term.CommitLarge(ctx, add.Records.Bytes(), add)
	receipts := make([]receipt, len(result.Stamps))
	for i, stamp := range result.Stamps {
		receipts[i] = receipt{ID: g.idOf(stamp), CreatedAt: stamp.CreatedAt}
	}
	return receipts, err
})
