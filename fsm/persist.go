package fsm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/raftid/raftid/internal/codec"
	"github.com/raftid/raftid/store"
)

const (
	metaBucket      store.Bucket = "cluster"
	sequenceBucket  store.Bucket = "sequences"
	namespaceBucket store.Bucket = "namespaces"
	leaseBucket     store.Bucket = "leases"
	tokenBucket     store.Bucket = "tokens"
	recordBucket    store.Bucket = "records"

	metaKey = "meta"
)

// Records are flushed in the background past the first size. Past the second,
// applying waits for the disk. Other changes wait for the next snapshot, unless
// so many sequences have changed that a later flush would need much memory.
const (
	flushSoonSequences = 20_000

	flushSoonBytes = 8 << 20
	flushNowBytes  = 24 << 20
)

type urgency int

const (
	flushLater urgency = iota
	flushSoon
	flushNow
)

func (s *state) urgency() urgency {
	switch {
	// A node checks tokens before it has heard from a leader, so a restart must not bring one back.
	case len(s.dirty.tokens) > 0 || s.records.freshBytes > flushNowBytes:
		return flushNow
	case s.records.freshBytes > flushSoonBytes || len(s.dirty.sequences) > flushSoonSequences:
		return flushSoon
	}
	return flushLater
}

// changes holds what differs from the state file, by key. A nil value is a deletion.
type changes struct {
	sequences  map[string]*Sequence
	namespaces map[string]*Namespace
	leases     map[string]*lease
	tokens     map[string]*Token
}

func newChanges() changes {
	return changes{map[string]*Sequence{}, map[string]*Namespace{}, map[string]*lease{}, map[string]*Token{}}
}

// detach replaces each value with a copy, which later commands leave alone.
func detach[T any](changed map[string]*T) {
	for key, value := range changed {
		if value != nil {
			changed[key] = new(*value)
		}
	}
}

func save[T any](tx *store.Tx, bucket store.Bucket, changed map[string]*T) error {
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		if changed[key] == nil {
			if err := tx.Delete(bucket, []byte(key)); err != nil {
				return err
			}
			continue
		}
		value, err := codec.Strict.Marshal(changed[key])
		if err != nil {
			return err
		}
		if err := tx.Put(bucket, []byte(key), value); err != nil {
			return err
		}
	}
	return nil
}

func loadAll[T any](tx *store.Tx, bucket store.Bucket, add func(*T)) error {
	return tx.Scan(bucket, store.Span{}, func(key, encoded []byte) (bool, error) {
		value := new(T)
		if err := codec.Strict.Unmarshal(encoded, value); err != nil {
			return false, fmt.Errorf("%s %q: %w", bucket, key, err)
		}
		add(value)
		return true, nil
	})
}

// Flush writes all that has been applied to the state file.
func (f *FSM) Flush() error {
	f.flushMu.Lock()
	defer f.flushMu.Unlock()
	return f.flush()
}

// Close flushes for the last time. The directory may be closed afterwards.
func (f *FSM) Close() error {
	f.flushMu.Lock()
	defer f.flushMu.Unlock()
	defer f.fail(errors.New("the node has stopped"))
	return f.flush()
}

func (f *FSM) flushInBackground() {
	if f.flushQueued.CompareAndSwap(false, true) {
		go func() {
			defer f.flushQueued.Store(false)
			_ = f.Flush() // a failure is kept in f.failed
		}()
	}
}

func (f *FSM) flush() error {
	f.mu.Lock()
	if f.failed.Err() != nil {
		f.mu.Unlock()
		return context.Cause(f.failed)
	}
	s := f.state
	applied, meta, dirty, records := s.applied, s.meta, s.dirty, s.records.beginFlush()
	s.dirty = newChanges()
	detach(dirty.sequences)
	detach(dirty.namespaces)
	detach(dirty.leases)
	f.mu.Unlock()

	err := f.dir.State.Update(func(tx *store.Tx) error {
		return errors.Join(
			save(tx, metaBucket, map[string]*Meta{metaKey: &meta}),
			save(tx, sequenceBucket, dirty.sequences),
			save(tx, namespaceBucket, dirty.namespaces),
			save(tx, leaseBucket, dirty.leases),
			save(tx, tokenBucket, dirty.tokens),
			records.save(tx),
			tx.SetApplied(applied),
		)
	})
	if err != nil {
		f.fail(fmt.Errorf("the state cannot be written: %w", err))
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s.records.endFlush()
	return nil
}

// load replaces the state in memory with the state file's.
func (f *FSM) load() error {
	s := newState()
	err := f.dir.State.View(func(tx *store.Tx) (err error) {
		if s.applied, err = tx.Applied(); err != nil {
			return err
		}
		if err := loadAll(tx, namespaceBucket, s.addNamespace); err != nil {
			return err
		}
		return errors.Join(
			loadAll(tx, metaBucket, func(meta *Meta) { s.meta = *meta }),
			loadAll(tx, sequenceBucket, s.addSequence),
			loadAll(tx, leaseBucket, func(l *lease) { s.namespace(l.Namespace).add(l) }),
			loadAll(tx, tokenBucket, s.tokens.add),
		)
	})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state = s
	if f.watcher != nil {
		f.watcher.StateReplaced()
	}
	f.publish()
	return nil
}

// Digest flushes, and returns a hash of the state that is equal on replicas
// that have applied the same entries.
func (f *FSM) Digest() (applied uint64, digest string, err error) {
	if err := f.Flush(); err != nil {
		return 0, "", err
	}
	hash := sha256.New()
	err = f.dir.State.View(func(tx *store.Tx) (err error) {
		for _, bucket := range []store.Bucket{metaBucket, sequenceBucket, namespaceBucket, leaseBucket, tokenBucket, recordBucket} {
			err := tx.Scan(bucket, store.Span{}, func(key, value []byte) (bool, error) {
				_, err := fmt.Fprintf(hash, "%s %q %d %s", bucket, key, len(value), value)
				return true, err
			})
			if err != nil {
				return err
			}
		}
		applied, err = tx.Applied()
		return err
	})
	return applied, hex.EncodeToString(hash.Sum(nil)), err
}
