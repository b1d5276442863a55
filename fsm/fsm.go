package fsm

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/store"
)

// Watcher hears of changes that outdate what a node holds. It is called with
// the FSM locked, so that nobody sees the change first, and must not call back.
type Watcher interface {
	// SequenceChanged reports a new generation or expiry time.
	SequenceChanged(*Sequence)
	// StateReplaced reports that a snapshot was installed.
	StateReplaced()
}

// FSM applies the Raft log to the state, and answers reads of it.
type FSM struct {
	dir *store.Dir

	flushMu     sync.Mutex // taken before mu
	flushQueued atomic.Bool

	mu       sync.RWMutex
	state    *state
	watcher  Watcher
	progress chan struct{} // closed when an entry is applied; nil unless someone waits

	applied atomic.Uint64
	tokens  atomic.Pointer[tokenSet] // readable while a long entry is applied

	failed context.Context
	fail   context.CancelCauseFunc
}

// Open loads the state that dir holds.
func Open(dir *store.Dir) (*FSM, error) {
	f := &FSM{dir: dir}
	f.failed, f.fail = context.WithCancelCause(context.Background())
	return f, f.load()
}

// Watch sets the watcher.
func (f *FSM) Watch(watcher Watcher) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watcher = watcher
}

// Failed ends, with the cause, when an entry cannot be applied. The FSM then
// changes nothing more, and the node must stop: carrying on would fork replicas.
func (f *FSM) Failed() context.Context { return f.failed }

// Apply implements raft.FSM. It returns a []Result, one for each command, or an error.
func (f *FSM) Apply(log *raft.Log) any {
	// Raft replays the log from the last snapshot, which the state may be past.
	if log.Index <= f.applied.Load() {
		return ErrWrongTerm
	}
	entry, err := decodeEntry(log.Data)
	if err != nil {
		f.fail(fmt.Errorf("log entry %d cannot be applied: %w", log.Index, err))
	}
	results, due := f.applyEntry(log, entry)
	switch due {
	case flushNow:
		_ = f.Flush() // a failure is kept in f.failed
	case flushSoon:
		f.flushInBackground()
	case flushLater:
	}
	switch {
	case f.failed.Err() != nil:
		return context.Cause(f.failed)
	case entry.Term != log.Term:
		return ErrWrongTerm
	}
	return results
}

func (f *FSM) applyEntry(log *raft.Log, entry Entry) ([]Result, urgency) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failed.Err() != nil {
		return nil, flushLater
	}
	s := f.state
	s.now, s.watcher, s.meta.HandedOver = entry.Now, f.watcher, false
	if entry.Term != log.Term {
		entry.Commands = nil
	}
	results := make([]Result, len(entry.Commands))
	applyAll := func(file *store.Tx) error {
		s.file = file
		for i := 0; i < len(results) && s.broken == nil; i++ {
			s.meta.HandedOver = false
			result, err := entry.Commands[i].apply(s)
			result.Err, result.Index = err, log.Index
			results[i] = result
		}
		return s.broken
	}
	var err error
	if slices.ContainsFunc(entry.Commands, readsFile) {
		err = f.dir.State.View(applyAll)
	} else {
		err = applyAll(nil)
	}
	if err != nil {
		f.fail(err)
		return nil, flushLater
	}
	s.applied = log.Index
	f.publish()
	return results, s.urgency()
}

func readsFile(command Command) bool {
	switch command.(type) {
	case AddRecords, *AddRecords:
		return true
	}
	return false
}

// publish shows the state's progress to those who do not take the lock.
func (f *FSM) publish() {
	f.tokens.Store(f.state.tokens)
	f.applied.Store(f.state.applied)
	if f.progress != nil {
		close(f.progress)
		f.progress = nil
	}
}

// Applied returns the index of the last entry that was applied.
func (f *FSM) Applied() uint64 { return f.applied.Load() }

// WaitApplied waits until the entry at index has been applied.
func (f *FSM) WaitApplied(ctx context.Context, index uint64) error {
	for {
		f.mu.Lock()
		if f.state.applied >= index {
			f.mu.Unlock()
			return nil
		}
		if f.progress == nil {
			f.progress = make(chan struct{})
		}
		progress := f.progress
		f.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Snapshot implements raft.FSM. The state file is the snapshot; see package store.
func (f *FSM) Snapshot() (raft.FSMSnapshot, error) { return flusher{f}, nil }

type flusher struct{ fsm *FSM }

func (s flusher) Persist(raft.SnapshotSink) error { return s.fsm.Flush() }
func (flusher) Release()                          {}

// Restore implements raft.FSM. The store has already received the bytes.
func (f *FSM) Restore(io.ReadCloser) error {
	f.flushMu.Lock()
	defer f.flushMu.Unlock()
	// With everything flushed, the store can tell a snapshot that would take the state back.
	if err := f.flush(); err != nil {
		return err
	}
	err := f.dir.Snapshots.Install()
	if err == nil {
		err = f.load()
	}
	if err != nil {
		f.fail(fmt.Errorf("a snapshot cannot be installed: %w", err))
	}
	return err
}
