package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
)

// FormatVersion is stamped on both files. A directory with a higher one is refused.
const FormatVersion = 1

const (
	logFile      = "raft.db"
	stateFile    = "state.db"
	incomingFile = "incoming.db"
)

// The reasons why a directory cannot be opened.
var (
	ErrLocked  = errors.New("is in use by another raftid process")
	ErrDamaged = errors.New("is damaged")
	ErrNewer   = errors.New("was written by a newer raftid")
)

// Options are a directory's settings.
type Options struct {
	Logger *slog.Logger
	// BeforeWrite, if set, is called before each write with the name of the
	// step, and fails the write by returning an error. Fault tests set it.
	BeforeWrite func(step string) error
}

// Dir is an open data directory, locked against other processes.
type Dir struct {
	Log       *Log
	State     *State
	Snapshots *Snapshots
	Disk      *Disk
}

// Open opens the directory at path, and creates it if it is missing.
func Open(path string, options Options) (*Dir, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	d := &Dir{Disk: &Disk{path: path, options: options}}
	if err := d.open(path); err != nil {
		_ = d.Close() // the first error is the one that helps
		return nil, Explain(path, err)
	}
	return d, nil
}

// Explain adds the directory and the way out to an error from reading it.
func Explain(path string, err error) error {
	switch {
	case errors.Is(err, ErrLocked):
		return fmt.Errorf("data directory %s %w; stop that process or choose another --data-dir", path, ErrLocked)
	case errors.Is(err, ErrNewer):
		return fmt.Errorf("data directory %s: %w; upgrade this binary", path, err)
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("data directory %s: %w; if the other nodes are healthy, move the directory away and "+
			"start this node again with the same flags, otherwise restore a backup", path, err)
	}
	return fmt.Errorf("data directory %s: %w", path, err)
}

func (d *Dir) open(path string) (err error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if d.Log, err = openLog(filepath.Join(path, logFile), d.Disk); err != nil {
		return err
	}
	identity, err := d.Log.Identity()
	if err != nil {
		return err
	}
	// The identity is written last, so with one both files must be there.
	if identity != nil && !holdsBytes(filepath.Join(path, stateFile)) {
		return damaged(stateFile, "it is missing or empty")
	}
	if d.State, err = openState(path, d.Disk); err != nil {
		return err
	}
	d.Snapshots = &Snapshots{state: d.State, log: d.Log}
	if err := os.Remove(filepath.Join(path, incomingFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := syncDir(path); err != nil {
		return err
	}
	return d.checkFilesAgree(identity != nil)
}

// checkFilesAgree refuses a pair of files that cannot have been written together.
func (d *Dir) checkFilesAgree(identified bool) error {
	var applied uint64
	var snapshot *raft.SnapshotMeta
	err := d.State.View(func(tx *Tx) (err error) {
		if applied, err = tx.Applied(); err != nil {
			return err
		}
		snapshot, err = tx.snapshot()
		return err
	})
	if err != nil {
		return err
	}
	if !identified && (applied > 0 || snapshot != nil) {
		return damaged(logFile, "it is missing or empty, and the node's votes with it")
	}
	first, err := d.Log.FirstIndex()
	if err != nil {
		return err
	}
	if first > 1 && (snapshot == nil || first > snapshot.Index+1) {
		return damaged(stateFile, "it is older than the log")
	}
	if snapshot == nil {
		return nil
	}
	return d.Log.anchor(snapshot)
}

// Close closes the files and unlocks the directory.
func (d *Dir) Close() (err error) {
	if d.State != nil {
		err = d.State.close()
	}
	if d.Log != nil {
		err = errors.Join(err, d.Log.bolt.Close())
	}
	return err
}

// Exists reports whether path holds any of a node's data.
func Exists(path string) bool {
	return holdsBytes(filepath.Join(path, logFile)) || holdsBytes(filepath.Join(path, stateFile))
}

// Discard removes the files of a directory that could not be set up.
func Discard(path string) error {
	return errors.Join(os.Remove(filepath.Join(path, stateFile)), os.Remove(filepath.Join(path, logFile)))
}

func holdsBytes(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func damaged(file, cause string) error {
	return fmt.Errorf("%s %w: %s", file, ErrDamaged, cause)
}
