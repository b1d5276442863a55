package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/backup"
	"github.com/raftid/raftid/store"
)

// Init makes a new data directory a cluster of one.
func Init(dataDir string) error {
	return create(dataDir, cluster.FoundAlone)
}

// Restore makes a new data directory a sealed cluster of one, with a new
// cluster ID and the state that a backup holds.
func Restore(dataDir string, backupFile io.Reader) error {
	return create(dataDir, func(dir *store.Dir) error {
		state, err := fill(dir, func(w io.Writer) error { return backup.Extract(w, backupFile) })
		if err == nil {
			err = state.Seal()
		}
		if err != nil {
			return err
		}
		return cluster.FoundAlone(dir)
	})
}

// create sets up a directory that holds no data, and leaves none there if that fails.
func create(dataDir string, setUp func(*store.Dir) error) error {
	if store.Exists(dataDir) {
		return fmt.Errorf("data directory %s already holds a node's data, which is never overwritten; choose an empty one", dataDir)
	}
	dir, err := openImpatiently(dataDir)
	if err != nil {
		return err
	}
	if err := errors.Join(setUp(dir), dir.Close()); err != nil {
		return errors.Join(err, store.Discard(dataDir))
	}
	return nil
}

// fill gives a new directory a copy of a state file.
func fill(dir *store.Dir, write func(io.Writer) error) (*fsm.FSM, error) {
	if err := dir.State.Receive(write); err != nil {
		return nil, err
	}
	if err := dir.State.Install(); err != nil {
		return nil, err
	}
	return fsm.Open(dir)
}

// openStopped opens the directory of a node that is not running.
func openStopped(dataDir string) (*store.Dir, *fsm.FSM, error) {
	if !store.Exists(dataDir) {
		return nil, nil, fmt.Errorf("%s is not a raftid data directory", dataDir)
	}
	return open(dataDir, store.Options{})
}

// openImpatiently opens a directory for a command, which should fail on a full disk and not wait.
func openImpatiently(path string) (*store.Dir, error) {
	dir, err := store.Open(path, store.Options{})
	if err == nil {
		dir.Disk.StopWaiting()
	}
	return dir, err
}

// BackupOffline writes a backup of a stopped node. Nothing says how much of
// its log was committed, so all of it is applied, to a copy: too much only
// skips numbers, and too little would repeat them.
func BackupOffline(dataDir string, backupFile io.Writer) (err error) {
	source, _, err := openStopped(dataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	// Beside the data, since a temporary directory may be in memory, or shared.
	scratchPath := filepath.Join(dataDir, "backup.tmp")
	if err := os.RemoveAll(scratchPath); err != nil {
		return err
	}
	scratch, err := openImpatiently(scratchPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Close(), os.RemoveAll(scratchPath)) }()

	state, err := fill(scratch, func(w io.Writer) error {
		return stream(source, func(file io.Reader, _ int64) error {
			_, err := io.Copy(w, file)
			return err
		})
	})
	if err != nil {
		return err
	}
	if err = errors.Join(replay(state, source.Log, math.MaxUint64), state.Close()); err != nil {
		return explainDamage(dataDir, err)
	}
	if state.Applied() == 0 {
		return fmt.Errorf("the node in %s never received its cluster's state; back up another", dataDir)
	}
	return stream(scratch, func(file io.Reader, size int64) error { return backup.Write(backupFile, file, size) })
}

// replay applies the entries of log that state lacks, up to the index last.
func replay(state *fsm.FSM, log *store.Log, last uint64) error {
	return log.Replay(state.Applied(), func(entry *raft.Log) error {
		if entry.Type == raft.LogCommand && entry.Index <= last {
			state.Apply(entry)
		}
		return context.Cause(state.Failed())
	})
}

func stream(dir *store.Dir, read func(file io.Reader, size int64) error) error {
	file, size, err := dir.State.Stream()
	if err != nil {
		return err
	}
	return errors.Join(read(file, size), file.Close())
}
