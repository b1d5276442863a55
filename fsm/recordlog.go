package fsm

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/raftid/raftid/internal/codec"
	"github.com/raftid/raftid/store"
)

// recordLog holds every record: the newest in memory, until a flush has put
// them in the state file. A sequence's records are added in rising order.
type recordLog struct {
	file *store.State

	// unflushed has each sequence's newest records, by its life. Those that a
	// flush is writing may be in the file too.
	unflushed recordsByLife
	// freshKeys and flushingKeys find them by key.
	freshKeys, flushingKeys map[recordKey]Position
	flushing                recordsByLife
	freshBytes              int
}

type recordsByLife map[uint64][]Record

type recordKey struct {
	life uint64
	key  string
}

// hash is stored, so it must never change.
func (k recordKey) hash() uint64 { return xxhash.Sum64String(k.key) + k.life*0x9E3779B97F4A7C15 }

// recordOverhead is roughly the memory that an unflushed record takes beside its key and data.
const recordOverhead = 128

func fileKey(life uint64, position Position) []byte {
	ref := position.ref()
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(ref)), life), ref[:]...)
}

func (l *recordLog) add(life uint64, record Record) {
	if l.unflushed == nil {
		l.unflushed = recordsByLife{}
	}
	if l.freshKeys == nil {
		l.freshKeys = map[recordKey]Position{}
	}
	l.unflushed[life] = append(l.unflushed[life], record)
	l.freshKeys[recordKey{life, record.Key}] = record.Position
	l.freshBytes += len(record.Key) + len(record.Data) + recordOverhead
}

func (l *recordLog) beginFlush() recordsByLife {
	l.flushing, l.flushingKeys = maps.Clone(l.unflushed), l.freshKeys
	l.freshKeys, l.freshBytes = make(map[recordKey]Position, len(l.flushingKeys)), 0
	return l.flushing
}

func (l *recordLog) endFlush() {
	for life, flushed := range l.flushing {
		if l.unflushed[life] = slices.Clone(l.unflushed[life][len(flushed):]); len(l.unflushed[life]) == 0 {
			delete(l.unflushed, life)
		}
	}
	l.flushing, l.flushingKeys = nil, nil
}

func (r recordsByLife) save(tx *store.Tx) error {
	var entries []store.IndexEntry
	var value bytes.Buffer
	for _, life := range slices.Sorted(maps.Keys(r)) {
		entries = slices.Grow(entries, len(r[life]))
		for i := range r[life] {
			record := &r[life][i]
			value.Reset()
			if err := codec.Strict.MarshalToBuffer(record, &value); err != nil {
				return err
			}
			if err := tx.Append(recordBucket, fileKey(life, record.Position), value.Bytes()); err != nil {
				return err
			}
			entries = append(entries, store.IndexEntry{Hash: recordKey{life, record.Key}.hash(), Ref: record.ref()})
		}
	}
	return tx.Index(entries)
}

// firstFrom returns the index of the first record at or after a position.
func firstFrom(records []Record, position Position) int {
	return sort.Search(len(records), func(i int) bool { return records[i].compare(position) >= 0 })
}

func (l *recordLog) at(tx *store.Tx, life uint64, position Position) (record Record, found bool, err error) {
	newest := l.unflushed[life]
	if i := firstFrom(newest, position); i < len(newest) && newest[i].Position == position {
		return newest[i], true, nil
	}
	value, err := tx.Get(recordBucket, fileKey(life, position))
	if value == nil {
		return Record{}, false, err
	}
	record.Position = position
	return record, true, codec.Strict.Unmarshal(value, &record)
}

func (l *recordLog) byKey(tx *store.Tx, life uint64, key string) (Record, bool, error) {
	id := recordKey{life, key}
	for _, keys := range []map[recordKey]Position{l.freshKeys, l.flushingKeys} {
		if position, found := keys[id]; found {
			return l.at(tx, life, position)
		}
	}
	// Another key, of any sequence, may have the same hash.
	for _, ref := range tx.Lookup(nil, id.hash()) {
		if record, found, err := l.at(tx, life, positionOf(ref)); err != nil || found && record.Key == key {
			return record, found, err
		}
	}
	return Record{}, false, nil
}

// RecordSpan is the records from From up to, but not including, To.
type RecordSpan struct {
	From, To   Position
	Descending bool
}

// Holds reports whether a position lies in the span.
func (s RecordSpan) Holds(p Position) bool { return p.compare(s.From) >= 0 && p.compare(s.To) < 0 }

// After returns what is left of the span once it has been read up to a position.
func (s RecordSpan) After(p Position) RecordSpan {
	if s.Descending && p.compare(s.To) < 0 {
		s.To = p
	} else if !s.Descending && p.compare(s.From) >= 0 {
		s.From = p.Next()
	}
	return s
}

func (l *recordLog) scan(tx *store.Tx, life uint64, span RecordSpan, visit func(Record) bool) error {
	newest, fileEnd := l.unflushed[life], span.To
	if len(newest) > 0 && newest[0].compare(fileEnd) < 0 {
		fileEnd = newest[0].Position
	}
	newest = newest[:firstFrom(newest, span.To)]
	newest = newest[firstFrom(newest, span.From):]
	if span.Descending {
		for _, record := range slices.Backward(newest) {
			if !visit(record) {
				return nil
			}
		}
		newest = nil
	}
	more := true
	inFile := store.Span{From: fileKey(life, span.From), To: fileKey(life, fileEnd), Descending: span.Descending}
	err := tx.Scan(recordBucket, inFile, func(key, value []byte) (bool, error) {
		record := Record{Position: positionOf(store.Ref(key[8:]))}
		if err := codec.Strict.Unmarshal(value, &record); err != nil {
			return false, err
		}
		more = visit(record)
		return more, nil
	})
	for ; err == nil && more && len(newest) > 0; newest = newest[1:] {
		more = visit(newest[0])
	}
	return err
}

// Records calls visit for each record of a sequence's life in the span, while it returns true.
func (f *FSM) Records(life uint64, span RecordSpan, visit func(Record) bool) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.dir.State.View(func(tx *store.Tx) error { return f.state.records.scan(tx, life, span, visit) })
}

// RecordByKey returns the record that has a key.
func (f *FSM) RecordByKey(life uint64, key string) (record Record, found bool, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	err = f.dir.State.View(func(tx *store.Tx) (err error) {
		record, found, err = f.state.records.byKey(tx, life, key)
		return err
	})
	return record, found, err
}
