package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolt "go.etcd.io/bbolt"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, options Options) *Dir {
	t.Helper()
	dir, err := Open(path, options)
	must(t, err)
	t.Cleanup(func() { must(t, dir.Close()) })
	return dir
}

// used returns the path of a closed directory with an identity, entries 1 to 50 and a value.
func used(t *testing.T) string {
	t.Helper()
	path := t.TempDir()
	dir := open(t, path, Options{})
	must(t, dir.Log.SaveIdentity("identity", []byte("someone")))
	must(t, dir.Log.StoreLogs(entries(1, 50, 1)))
	must(t, dir.State.Update(func(tx *Tx) error {
		return errors.Join(tx.Put("marks", []byte("a"), []byte("the mark")), tx.SetApplied(50))
	}))
	must(t, dir.Close())
	return path
}

func entries(first, last, term uint64) (logs []*raft.Log) {
	for index := first; index <= last; index++ {
		logs = append(logs, &raft.Log{Index: index, Term: term, Data: fmt.Appendf(make([]byte, 200), "command %d.", index)})
	}
	return logs
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(content), 0o600))
}

func restamp(t *testing.T, path, bucket string) {
	t.Helper()
	db, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte(bucket)).Put(formatKey, binary.BigEndian.AppendUint64(nil, FormatVersion+1))
	}))
	must(t, db.Close())
}

func TestADirectoryThatCannotBeTrustedIsRefused(t *testing.T) {
	overwrite := func(content []byte) []byte {
		pageSize := os.Getpagesize()
		return append(content[:2*pageSize], bytes.Repeat([]byte{0xA5}, len(content)-2*pageSize)...)
	}
	cut := func(content []byte) []byte { return content[:3*os.Getpagesize()] }
	flip := func(content []byte) []byte {
		return bytes.ReplaceAll(content, []byte("command 7."), []byte("command 8."))
	}
	for name, test := range map[string]struct {
		file  string
		spoil func(t *testing.T, path string)
		want  error
	}{
		"locked":            {"", func(t *testing.T, path string) { open(t, path, Options{}) }, ErrLocked},
		"newer log":         {logFile, func(t *testing.T, path string) { restamp(t, path, "conf") }, ErrNewer},
		"newer state":       {stateFile, func(t *testing.T, path string) { restamp(t, path, "meta") }, ErrNewer},
		"missing log":       {logFile, func(t *testing.T, path string) { must(t, os.Remove(path)) }, ErrDamaged},
		"missing state":     {stateFile, func(t *testing.T, path string) { must(t, os.Remove(path)) }, ErrDamaged},
		"overwritten log":   {logFile, func(t *testing.T, path string) { edit(t, path, overwrite) }, ErrDamaged},
		"overwritten state": {stateFile, func(t *testing.T, path string) { edit(t, path, overwrite) }, ErrDamaged},
		"short log":         {logFile, func(t *testing.T, path string) { edit(t, path, cut) }, ErrDamaged},
		"short state":       {stateFile, func(t *testing.T, path string) { edit(t, path, cut) }, ErrDamaged},
		"changed entry":     {logFile, func(t *testing.T, path string) { edit(t, path, flip) }, ErrDamaged},
		"state older than the log": {"", func(t *testing.T, path string) {
			dir := open(t, path, Options{})
			must(t, errors.Join(dir.Log.DeleteRange(1, 20), dir.Close()))
		}, ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := used(t)
			test.spoil(t, filepath.Join(path, test.file))
			// Twice: a refusal must not leave the directory looking new.
			for range 2 {
				if _, err := Open(path, Options{}); !errors.Is(err, test.want) || !bytes.Contains([]byte(err.Error()), []byte(path)) {
					t.Fatalf("got %v, want %v with the path", err, test.want)
				}
			}
		})
	}
}

func TestAChangedValueIsNeverReturned(t *testing.T) {
	path := used(t)
	edit(t, filepath.Join(path, stateFile), func(content []byte) []byte {
		return bytes.ReplaceAll(content, []byte("the mark"), []byte("the mask"))
	})
	err := open(t, path, Options{}).State.View(func(tx *Tx) error {
		_, err := tx.Get("marks", []byte("a"))
		return err
	})
	if !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestACrashInsideAVoteLeavesTheOldVoteWhole(t *testing.T) {
	path := used(t)
	dir := open(t, path, Options{})
	must(t, errors.Join(dir.Log.SetUint64([]byte(voteTermKey), 4), dir.Log.Set([]byte(candidateKey), []byte("a"))))
	must(t, errors.Join(dir.Log.SetUint64([]byte(voteTermKey), 5), dir.Close()))

	log := open(t, path, Options{}).Log
	term, err := log.GetUint64([]byte(voteTermKey))
	must(t, err)
	if candidate, err := log.Get([]byte(candidateKey)); err != nil || term != 4 || string(candidate) != "a" {
		t.Errorf("voted for %q in term %d (%v)", candidate, term, err)
	}
}

func TestAWriteWaitsForRoom(t *testing.T) {
	var full atomic.Bool
	dir := open(t, t.TempDir(), Options{BeforeWrite: func(string) error {
		if full.Load() {
			return errors.New("unable to store logs: " + syscall.ENOSPC.Error()) // as Raft's cache flattens it
		}
		return nil
	}})
	full.Store(true)
	done := make(chan error)
	go func() { done <- dir.Log.SetUint64([]byte(termKey), 9) }()
	for dir.Disk.Trouble() == nil {
		select {
		case err := <-done:
			t.Fatalf("the write ended on a full disk: %v", err)
		case <-time.After(time.Millisecond):
		}
	}
	full.Store(false)
	must(t, errors.Join(<-done, dir.Disk.Trouble()))
	if term, err := dir.Log.GetUint64([]byte(termKey)); err != nil || term != 9 {
		t.Errorf("term %d (%v)", term, err)
	}
}

func TestAnyWriteThatHangsIsTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := new(Disk)
		go func() { _ = disk.write("state", func() error { time.Sleep(2 * hungAfter); return nil }) }()
		time.Sleep(hungAfter - time.Second)
		must(t, errors.Join(disk.write("log", func() error { return nil }), disk.Trouble()))
		if time.Sleep(2 * time.Second); disk.Trouble() == nil {
			t.Error("a quick write hid the one that hangs")
		}
		time.Sleep(hungAfter)
		must(t, disk.Trouble())
	})
}

// install sends from's state to another directory as a snapshot at an index and term.
func install(t *testing.T, from, to *Dir, index, term uint64) {
	t.Helper()
	file, _, err := from.State.Stream()
	must(t, err)
	sink, err := to.Snapshots.Create(raft.SnapshotVersionMax, index, term, raft.Configuration{}, 1, nil)
	must(t, err)
	_, err = io.Copy(sink, file)
	must(t, errors.Join(err, file.Close(), sink.Close(), to.Snapshots.Install()))
}

func TestStartAndSnapshotsCountAsReceivingAnEntry(t *testing.T) {
	path, before := used(t), time.Now()
	dir := open(t, path, Options{})
	if dir.Log.LastReceivedBefore(2).Before(before) {
		t.Error("the start does not count")
	}
	source := open(t, used(t), Options{})
	before = time.Now()
	install(t, source, dir, 50, 1)
	installed := time.Now()
	must(t, dir.Log.StoreLogs(entries(51, 52, 2)))
	if at := dir.Log.LastReceivedBefore(2); at.Before(before) || at.After(installed) {
		t.Errorf("for term 2: %s, want the time of the snapshot", at)
	}
	if dir.Log.LastReceivedBefore(3).Before(installed) {
		t.Error("for term 3, term 2's entries do not count")
	}
}

func TestASnapshotDropsTheEntriesThatItContradicts(t *testing.T) {
	dir := open(t, used(t), Options{})
	install(t, open(t, used(t), Options{}), dir, 80, 3)
	first, err := dir.Log.FirstIndex()
	must(t, err)
	if last, term := dir.Log.Last(); first != 80 || last != 80 || term != 3 {
		t.Errorf("the log runs from %d to %d, ending in term %d", first, last, term)
	}
}

func TestASnapshotNeverTakesTheStateBack(t *testing.T) {
	dir := open(t, used(t), Options{})
	install(t, open(t, t.TempDir(), Options{}), dir, 10, 1)
	must(t, dir.State.View(func(tx *Tx) error {
		applied, err := tx.Applied()
		if applied != 50 {
			t.Errorf("applied is %d", applied)
		}
		return err
	}))
}

func TestALargeEntryIsWrittenOnceAndDeletedWhole(t *testing.T) {
	const size, count = 256 << 10, 20
	path := t.TempDir()
	db, err := raftboltdb.New(raftboltdb.Options{Path: filepath.Join(path, logFile)})
	must(t, err)
	defer func() { must(t, db.Close()) }()
	log := entryStore{db}
	for index := uint64(1); index <= count; index++ {
		must(t, log.StoreLog(&raft.Log{Index: index, Term: 1, Data: make([]byte, size)}))
	}
	stats := db.Stats()
	if written := stats.TxStats.GetPageAlloc(); written > size*count*5/4 {
		t.Errorf("%d bytes were written for %d", written, size*count)
	}
	must(t, errors.Join(log.DeleteRange(1, 3), log.DeleteRange(9, count)))
	first, firstErr := log.FirstIndex()
	last, lastErr := log.LastIndex()
	if err := errors.Join(firstErr, lastErr, log.GetLog(last, new(raft.Log))); err != nil || first != 4 || last != 8 {
		t.Errorf("the log runs from %d to %d (%v)", first, last, err)
	}
}

func TestTheIndexFindsEveryReferenceAtEveryLevel(t *testing.T) {
	state, random := open(t, t.TempDir(), Options{}).State, rand.New(rand.NewPCG(1, 2))
	want := map[uint64][]Ref{}
	for round := range 40 {
		var batch IndexBatch
		for i := range 700 {
			// Two shards only, so that they fill; and some hashes repeat.
			hash, ref := random.Uint64N(50_000)*(1<<57/50_000), Ref{byte(round), byte(i), byte(i >> 8)}
			batch.Add(hash, ref)
			want[hash] = append(want[hash], ref)
		}
		must(t, state.Update(func(tx *Tx) error { return tx.Index(&batch) }))
	}
	must(t, state.View(func(tx *Tx) error {
		if tx.reading(levelBuckets[2]) == nil {
			t.Error("no run reached the third level")
		}
		for hash, refs := range want {
			got := tx.Lookup(nil, hash)
			order := func(a, b Ref) int { return bytes.Compare(a[:], b[:]) }
			slices.SortFunc(got, order)
			if slices.SortFunc(refs, order); !slices.Equal(got, refs) || len(tx.Lookup(nil, hash+1)) > 0 {
				t.Fatalf("hash %d: got %v, want %v", hash, got, refs)
			}
		}
		return nil
	}))
}
