package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	bolt "go.etcd.io/bbolt"
)

// Bucket names a sorted table in the state file.
type Bucket string

// metaBucket holds the store's own keys.
const metaBucket Bucket = "meta"

var appliedKey = []byte("applied")

// Tx is a transaction on the state file. Every value carries a checksum.
type Tx struct {
	tx      *bolt.Tx
	buckets map[Bucket]*bolt.Bucket
	runs    map[byte][][]byte // of the index shards that have been looked in
}

func (t *Tx) end() { _ = t.tx.Rollback() } // a read has nothing to undo

// reading returns a bucket, or nil if nothing was ever put in it.
func (t *Tx) reading(name Bucket) *bolt.Bucket {
	bucket, known := t.buckets[name]
	if !known {
		bucket = t.tx.Bucket([]byte(name))
		if t.buckets == nil {
			t.buckets = make(map[Bucket]*bolt.Bucket)
		}
		t.buckets[name] = bucket
	}
	return bucket
}

func (t *Tx) writing(name Bucket) (bucket *bolt.Bucket, err error) {
	if bucket = t.reading(name); bucket == nil {
		bucket, err = t.tx.CreateBucket([]byte(name))
		t.buckets[name] = bucket
	}
	return bucket, err
}

// Get returns a key's value, or nil.
func (t *Tx) Get(name Bucket, key []byte) ([]byte, error) {
	sealed := t.getSealed(name, key)
	if sealed == nil {
		return nil, nil
	}
	return unseal(stateFile, key, sealed)
}

func (t *Tx) getSealed(name Bucket, key []byte) []byte {
	if bucket := t.reading(name); bucket != nil {
		return bucket.Get(key)
	}
	return nil
}

// Put copies value into the bucket. Many keys are best put in rising order.
// A page is left only the room for its values to grow a little, since a write
// holds every page that it touches in memory.
func (t *Tx) Put(name Bucket, key, value []byte) error { return t.put(name, key, value, 0.8) }

// Append is Put for a bucket whose pages are never inserted into, and so are best left full.
func (t *Tx) Append(name Bucket, key, value []byte) error { return t.put(name, key, value, 1) }

func (t *Tx) put(name Bucket, key, value []byte, fill float64) error {
	bucket, err := t.writing(name)
	if err != nil {
		return err
	}
	bucket.FillPercent = fill
	return bucket.Put(key, seal(key, value))
}

// Delete removes a key, if it is there.
func (t *Tx) Delete(name Bucket, key []byte) error {
	if bucket := t.reading(name); bucket != nil {
		return bucket.Delete(key)
	}
	return nil
}

// Span is the keys from From up to, but not including, To. A nil To has no end.
type Span struct {
	From, To   []byte
	Descending bool
}

// Scan calls visit for each key in the span, while visit returns true.
func (t *Tx) Scan(name Bucket, span Span, visit func(key, value []byte) (bool, error)) error {
	bucket := t.reading(name)
	if bucket == nil {
		return nil
	}
	cursor := bucket.Cursor()
	key, sealed := cursor.Seek(span.From)
	step := cursor.Next
	if span.Descending {
		step = cursor.Prev
		if key, _ = cursor.Seek(span.To); key == nil || span.To == nil {
			key, sealed = cursor.Last()
		} else {
			key, sealed = cursor.Prev()
		}
	}
	for ; key != nil && bytes.Compare(key, span.From) >= 0 && (span.To == nil || bytes.Compare(key, span.To) < 0); key, sealed = step() {
		value, err := unseal(stateFile, key, sealed)
		if err != nil {
			return err
		}
		if more, err := visit(key, value); err != nil || !more {
			return err
		}
	}
	return nil
}

// Applied returns the index of the last log entry that the file reflects.
func (t *Tx) Applied() (uint64, error) {
	value, err := t.Get(metaBucket, appliedKey)
	if value == nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

// SetApplied notes the index, in the same transaction as its effects.
func (t *Tx) SetApplied(index uint64) error {
	return t.Put(metaBucket, appliedKey, binary.BigEndian.AppendUint64(nil, index))
}

// stream copies the file as this transaction sees it, and then ends the transaction.
func (t *Tx) stream() (file io.ReadCloser, size int64) {
	size = t.tx.Size()
	reader, writer := io.Pipe()
	go func() {
		defer t.end()
		buffered := bufio.NewWriterSize(writer, 256<<10)
		_, err := t.tx.WriteTo(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		writer.CloseWithError(err)
	}()
	return reader, size
}
