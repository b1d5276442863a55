package fsm

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/raftid/raftid/internal/codec"
	"github.com/raftid/raftid/store"
)

// recordLog holds every record: the newest in memory, until a flush has put
// them in the state file. A sequence's records are added in rising order.
type recordLog struct {
	// unflushed has each sequence's newest blocks, by its life. Those that a
	// flush is writing may be in the file too.
	unflushed, flushing     blocksByLife
	freshKeys, flushingKeys keyPositions
	freshBytes              int
}

type blocksByLife map[uint64][]*block

// keyPositions finds unflushed records by their key's hash. A hash that is
// taken goes under the next one that is free.
type keyPositions map[uint64]Position

// hashOf is stored, so it must never change.
func hashOf(life uint64, key string) uint64 { return xxhash.Sum64String(key) + life*0x9E3779B97F4A7C15 }

// These are roughly the memory that an unflushed block and record take, beside keys and data.
const blockOverhead, recordOverhead = 256, 64

// EndOfRecords is after every record's position.
var EndOfRecords = Position{Period: math.MaxInt32}

func fileKey(life uint64, position Position) []byte {
	ref := position.ref()
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(ref)), life), ref[:]...)
}

// indexEntries yields the hash and position of each of a block's records.
func (b *block) indexEntries(life uint64, yield func(uint64, Position)) {
	for i, record := range b.Contents.all() {
		yield(hashOf(life, record.Key), Position{b.Numbers.Period, b.Numbers.At(int64(i))})
	}
}

func (l *recordLog) add(life uint64, b *block) {
	if l.unflushed == nil {
		l.unflushed = blocksByLife{}
	}
	if l.freshKeys == nil {
		l.freshKeys = keyPositions{}
	}
	l.unflushed[life] = append(l.unflushed[life], b)
	l.freshBytes += b.Contents.Bytes() + blockOverhead + b.Contents.Len()*recordOverhead
	b.indexEntries(life, func(hash uint64, position Position) {
		for _, taken := l.freshKeys[hash]; taken; _, taken = l.freshKeys[hash] {
			hash++
		}
		l.freshKeys[hash] = position
	})
}

func (l *recordLog) beginFlush() blocksByLife {
	l.flushing, l.flushingKeys = maps.Clone(l.unflushed), l.freshKeys
	l.freshKeys, l.freshBytes = make(keyPositions, len(l.flushingKeys)), 0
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

func (blocks blocksByLife) save(tx *store.Tx) error {
	var index store.IndexBatch
	var value bytes.Buffer
	for _, life := range slices.Sorted(maps.Keys(blocks)) {
		for _, b := range blocks[life] {
			value.Reset()
			if err := codec.Strict.MarshalToBuffer(b, &value); err != nil {
				return err
			}
			if err := tx.Append(recordBucket, fileKey(life, b.last()), value.Bytes()); err != nil {
				return err
			}
			b.indexEntries(life, func(hash uint64, position Position) { index.Add(hash, position.ref()) })
		}
	}
	return tx.Index(&index)
}

func (l *recordLog) byKey(tx *store.Tx, life uint64, key string) (record Record, found bool, err error) {
	// Another key, of any sequence, may have the same hash.
	isAt := func(position Position) bool {
		err = l.scan(tx, life, RecordSpan{From: position, To: position.Next()}, func(there Record) bool {
			record, found = there, there.Key == key
			return false
		})
		return found || err != nil
	}
	hash := hashOf(life, key)
	for _, keys := range [...]keyPositions{l.freshKeys, l.flushingKeys} {
		for at := hash; ; at++ {
			position, taken := keys[at]
			if !taken {
				break
			}
			if isAt(position) {
				return record, found, err
			}
		}
	}
	for _, ref := range tx.Lookup(nil, hash) {
		if isAt(positionOf(ref)) {
			break
		}
	}
	return record, found, err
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
	more := true
	visitBlock := func(b *block) bool {
		records := b.within(span)
		if span.Descending {
			slices.Reverse(records)
		}
		for i := 0; more && i < len(records); i++ {
			more = visit(records[i])
		}
		return more
	}
	if !span.Descending {
		return l.eachBlock(tx, life, RecordSpan{From: span.From, To: EndOfRecords}, func(b *block) bool {
			return b.first().compare(span.To) < 0 && visitBlock(b)
		})
	}
	// The span may end inside a block.
	err := l.eachBlock(tx, life, RecordSpan{From: span.To, To: EndOfRecords}, func(b *block) bool {
		visitBlock(b)
		return false
	})
	if err != nil || !more {
		return err
	}
	return l.eachBlock(tx, life, span, visitBlock)
}

// eachBlock calls visit for each block whose last record is in the span, while it returns true.
func (l *recordLog) eachBlock(tx *store.Tx, life uint64, span RecordSpan, visit func(*block) bool) error {
	newest, fileEnd := l.unflushed[life], span.To
	if len(newest) > 0 && newest[0].last().compare(fileEnd) < 0 {
		fileEnd = newest[0].last()
	}
	from := func(position Position) int {
		return sort.Search(len(newest), func(i int) bool { return newest[i].last().compare(position) >= 0 })
	}
	newest = newest[:from(span.To)]
	newest = newest[from(span.From):]
	if span.Descending {
		for _, b := range slices.Backward(newest) {
			if !visit(b) {
				return nil
			}
		}
		newest = nil
	}
	more := true
	inFile := store.Span{From: fileKey(life, span.From), To: fileKey(life, fileEnd), Descending: span.Descending}
	err := tx.Scan(recordBucket, inFile, func(_, value []byte) (bool, error) {
		var b block
		if err := codec.Strict.Unmarshal(value, &b); err != nil {
			return false, err
		}
		more = visit(&b)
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
