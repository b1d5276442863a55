package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/raftid/raftid/internal/api"
)

// AddRecord takes the next number of a gapless sequence and stores data, which
// is JSON, under it. The same key gives the same record for ever, and
// ErrConflict if the data differs.
//
// An empty key is replaced by a random one, which makes the client's own
// retries safe. To repeat a call that has failed, you need a key of your own.
func (s *Sequence) AddRecord(ctx context.Context, key string, data json.RawMessage) (Record, error) {
	added, err := s.AddRecords(ctx, []Record{{Key: key, Data: data}})
	if err != nil {
		return Record{}, err
	}
	return added[0], nil
}

// AddRecords is AddRecord for up to MaxRecordsPerCall records: all or none.
func (s *Sequence) AddRecords(ctx context.Context, records []Record) ([]Record, error) {
	if len(records) == 0 {
		return nil, nil
	}
	keyed := slices.Clone(records)
	for i := range keyed {
		switch key := keyed[i].Key; {
		case key == "":
			keyed[i].Key = rand.Text()
		case !utf8.ValidString(key):
			// JSON would replace the odd bytes, and so merge different keys.
			return nil, api.Errorf(api.Invalid, "record key %.80q is not UTF-8; encode binary keys as hex", key)
		}
	}
	added, err := call[[]Record](ctx, s.client, post(freely, "/v1/sequences/%s/records", s.name).withJSON(keyed))
	if err == nil && len(added) != len(records) {
		return nil, api.Errorf(api.Internal, "the server sent %d records instead of %d", len(added), len(records))
	}
	return added, err
}

// Record returns the record with the given number, formatted as it was issued.
func (s *Sequence) Record(ctx context.Context, id string) (Record, error) {
	return call[Record](ctx, s.client, get("/v1/sequences/%s/records/%s", s.name, id))
}

// RecordByKey returns the record that was added with key.
func (s *Sequence) RecordByKey(ctx context.Context, key string) (Record, error) {
	if key == "" {
		return Record{}, api.Errorf(api.Invalid, "a record's key must not be empty")
	}
	for record, err := range s.Records(ctx, RecordQuery{Key: key, Limit: 1}) {
		return record, err
	}
	return Record{}, api.Errorf(api.NotFound, "sequence %q has no record with key %q", s.name, key)
}

// RecordQuery selects records. The zero value selects all, oldest first.
type RecordQuery struct {
	// After is the ID of the record to continue from.
	After string
	// Limit, unless zero, is the most records to yield.
	Limit int
	// Key selects the one record that has it.
	Key string
	// Period selects a year, month or day of a sequence that resets: 2027, 2027-01, 2027-01-02.
	Period string
	// Descending puts the newest first.
	Descending bool
}

// Records yields the records that query selects.
func (s *Sequence) Records(ctx context.Context, query RecordQuery) iter.Seq2[Record, error] {
	r := get("/v1/sequences/%s/records", s.name).with("after", query.After).with("key", query.Key).with("period", query.Period)
	if query.Descending {
		r = r.with("order", "desc")
	}
	if query.Limit < 0 {
		r.err = api.Errorf(api.Invalid, "the limit must not be negative")
	}
	return list(ctx, s.client, r, query.Limit, func(page api.RecordList) ([]Record, string) { return page.Records, page.Next })
}
