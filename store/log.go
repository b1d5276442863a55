package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolt "go.etcd.io/bbolt"
)

// cachedEntries is small because an entry can be megabytes long.
const cachedEntries = 16

// Log is the Raft log and stable store.
type Log struct {
	raft.LogStore // the cache, in front of entryStore

	bolt *raftboltdb.BoltStore
	disk *Disk

	voteTerm uint64 // see SetUint64
	appended atomic.Int64

	mu         sync.Mutex
	newestTerm uint64
	receivedAt time.Time // of the last entry or snapshot
	olderAt    time.Time // receivedAt as it was when newestTerm began
}

func openLog(path string, disk *Disk) (*Log, error) {
	if err := inspect(path, []byte("conf"), walk); err != nil {
		return nil, err
	}
	db, err := raftboltdb.New(raftboltdb.Options{Path: path, MsgpackUseNewTimeFormat: true, BoltOptions: &bolt.Options{
		Timeout: lockTimeout, NoFreelistSync: true, FreelistType: bolt.FreelistMapType, NoStatistics: true,
	}})
	if err != nil {
		return nil, openError(logFile, err)
	}
	// Nothing says when the entries on disk arrived, so they count as arriving now.
	l := &Log{bolt: db, disk: disk, receivedAt: time.Now()}
	if l.LogStore, err = raft.NewLogCache(cachedEntries, entryStore{db}); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := l.check(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return l, nil
}

// walk visits every page. Without a saved freelist bbolt does so too, but on a
// goroutine of its own, where a damaged page would crash the process.
func walk(tx *bolt.Tx) error {
	return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
		return bucket.ForEach(func(_, _ []byte) error { return nil })
	})
}

// check stamps a new file and reads every entry, since Raft panics on a bad one.
func (l *Log) check() error {
	if _, err := l.bolt.Get(formatKey); errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return l.bolt.Set(formatKey, formatStamp())
	}
	return l.Replay(0, func(*raft.Log) error { return nil })
}

// Replay calls visit for each entry after the given index.
func (l *Log) Replay(after uint64, visit func(*raft.Log) error) error {
	first, err := l.FirstIndex()
	if err != nil {
		return err
	}
	last, err := l.LastIndex()
	if err != nil {
		return err
	}
	for index := max(first, after+1); index <= last; index++ {
		var entry raft.Log
		if err := l.GetLog(index, &entry); err != nil {
			return damaged(logFile, fmt.Sprintf("entry %d cannot be read (%v)", index, err))
		}
		if err := visit(&entry); err != nil {
			return err
		}
	}
	return nil
}

// Last returns the index and term of the newest entry, or zeros.
func (l *Log) Last() (index, term uint64) {
	var entry raft.Log
	if index, err := l.LastIndex(); err != nil || l.GetLog(index, &entry) != nil {
		return 0, 0
	}
	return entry.Index, entry.Term
}

// StoreLog appends one entry.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs appends entries durably.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	for _, entry := range entries {
		l.noteReceipt(entry.Term)
		l.appended.Add(int64(len(entry.Data)))
	}
	return l.disk.write("log", func() error { return l.LogStore.StoreLogs(entries) })
}

// DeleteRange removes entries, both ends included.
func (l *Log) DeleteRange(first, last uint64) error {
	return l.disk.write("log", func() error { return l.LogStore.DeleteRange(first, last) })
}

// AppendedBytes counts the command bytes appended since the log was opened.
func (l *Log) AppendedBytes() int64 { return l.appended.Load() }

func (l *Log) noteReceipt(term uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if term > l.newestTerm {
		l.newestTerm, l.olderAt = term, l.receivedAt
	}
	l.receivedAt = time.Now()
}

// LastReceivedBefore returns the latest time at which this node can have
// received an entry of a term before the given one, which it leads.
func (l *Log) LastReceivedBefore(term uint64) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newestTerm == term {
		return l.olderAt
	}
	return l.receivedAt
}

// anchor makes the log agree with a snapshot that came from elsewhere. Raft
// leaves the older entries in place, and could later replicate uncommitted
// ones among them. It also looks in the log for the snapshot's last entry when
// an append is repeated, and asks for the snapshot again if that is missing.
// The stand-in is never replicated, since the entry before it is gone.
func (l *Log) anchor(snapshot *raft.SnapshotMeta) error {
	var entry raft.Log
	if l.GetLog(snapshot.Index, &entry) == nil && entry.Term == snapshot.Term {
		return nil
	}
	if err := l.DeleteRange(0, snapshot.Index); err != nil {
		return err
	}
	return l.StoreLog(&raft.Log{Index: snapshot.Index, Term: snapshot.Term, Type: raft.LogNoop})
}
