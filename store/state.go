package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// mappedBytes is the address space that the state file may grow into without
// being mapped again, which would have to wait for every backup and snapshot
// that is being streamed.
const mappedBytes = 64 << 30

// State is the state file.
type State struct {
	dir  string
	disk *Disk

	writing sync.Mutex // held across a write or a swap of db
	mu      sync.RWMutex
	db      *bolt.DB
}

func openState(dir string, disk *Disk) (*State, error) {
	db, err := openStateFile(filepath.Join(dir, stateFile))
	if err != nil {
		return nil, err
	}
	return &State{dir: dir, disk: disk, db: db}, nil
}

func openStateFile(path string) (db *bolt.DB, err error) {
	if err := inspect(path, []byte(metaBucket), nil); err != nil {
		return nil, err
	}
	err = guard(stateFile, func() (err error) {
		// The freelist is saved, unlike the log's: finding it again would read the whole file.
		db, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout: lockTimeout, InitialMmapSize: mappedBytes, FreelistType: bolt.FreelistMapType, NoStatistics: true,
		})
		if err != nil {
			return openError(stateFile, err)
		}
		db.AllocSize = 1 << 20
		return stamp(db)
	})
	if err != nil && db != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, err
}

func stamp(db *bolt.DB) error {
	var stamped bool
	if err := db.View(func(tx *bolt.Tx) error { stamped = tx.Bucket([]byte(metaBucket)) != nil; return nil }); err != nil || stamped {
		return err
	}
	return db.Update(func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucket([]byte(metaBucket))
		if err != nil {
			return err
		}
		return meta.Put(formatKey, formatStamp())
	})
}

// View runs read on a consistent view. Slices are valid until it returns.
func (s *State) View(read func(*Tx) error) error {
	tx, err := s.begin()
	if err != nil {
		return err
	}
	defer tx.end()
	return guard(stateFile, func() error { return read(tx) })
}

func (s *State) begin() (*Tx, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	tx, err := s.db.Begin(false)
	return &Tx{tx: tx}, err
}

// Update runs write atomically and durably. On a full disk it runs write again.
func (s *State) Update(write func(*Tx) error) error { return s.update("state", write) }

func (s *State) update(step string, write func(*Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.disk.write(step, func() error {
		return guard(stateFile, func() error {
			return s.db.Update(func(tx *bolt.Tx) error { return write(&Tx{tx: tx}) })
		})
	})
}

// Stream returns a consistent copy of the file.
func (s *State) Stream() (file io.ReadCloser, size int64, err error) {
	tx, err := s.begin()
	if err != nil {
		return nil, 0, err
	}
	file, size = tx.stream()
	return file, size, nil
}

// Receive writes a copy of a state file beside the current one, for Install.
// A failure leaves nothing behind.
func (s *State) Receive(fill func(io.Writer) error) error {
	file, err := s.createIncoming()
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		return errors.Join(err, file.discard())
	}
	return file.finish()
}

// Install replaces the file with the one received, unless that is older.
func (s *State) Install() error {
	path := filepath.Join(s.dir, incomingFile)
	db, err := openStateFile(path)
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if older, err := appliedLess(db, s.db); err != nil || older {
		return errors.Join(err, db.Close(), os.Remove(path))
	}
	err = s.disk.write("install", func() error { return os.Rename(path, filepath.Join(s.dir, stateFile)) })
	if err != nil {
		return errors.Join(err, db.Close())
	}
	s.mu.Lock()
	old := s.db
	s.db = db
	s.mu.Unlock()
	// Closing waits for whoever is still streaming the old file.
	go func() { _ = old.Close() }()
	return syncDir(s.dir)
}

func appliedLess(a, b *bolt.DB) (bool, error) {
	var applied [2]uint64
	for i, db := range []*bolt.DB{a, b} {
		err := db.View(func(tx *bolt.Tx) (err error) {
			applied[i], err = (&Tx{tx: tx}).Applied()
			return err
		})
		if err != nil {
			return false, err
		}
	}
	return applied[0] < applied[1], nil
}

func (s *State) close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.db.Close()
}

// incoming is a state file that is being received.
type incoming struct {
	file *os.File
	disk *Disk
}

func (s *State) createIncoming() (*incoming, error) {
	file, err := os.OpenFile(filepath.Join(s.dir, incomingFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return &incoming{file: file, disk: s.disk}, err
}

// Write fails on a full disk instead of waiting: discarding the copy frees the room it took.
func (in *incoming) Write(p []byte) (n int, err error) {
	err = in.disk.try("receive", func() error {
		n, err = in.file.Write(p)
		return err
	})
	return n, err
}

func (in *incoming) finish() error {
	if err := in.file.Sync(); err != nil {
		return errors.Join(err, in.discard())
	}
	return in.file.Close()
}

func (in *incoming) discard() error { return errors.Join(in.file.Close(), os.Remove(in.file.Name())) }
