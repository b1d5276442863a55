package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockTimeout bounds the wait for a file's lock, which is for ever by default.
const lockTimeout = 500 * time.Millisecond

var formatKey = []byte("RaftidFormat")

// inspect reads a file before anything writes to it. It refuses a newer format
// and a file that is cut short, and runs check, if there is one.
func inspect(path string, formatBucket []byte, check func(*bolt.Tx) error) error {
	if !holdsBytes(path) {
		return nil
	}
	name := filepath.Base(path)
	return guard(name, func() error {
		db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if err != nil {
			return openError(name, err)
		}
		defer func() { _ = db.Close() }() // nothing was written
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		return db.View(func(tx *bolt.Tx) error {
			if tx.Size() > info.Size() {
				return damaged(name, "it is cut short")
			}
			if bucket := tx.Bucket(formatBucket); bucket != nil {
				if err := checkFormat(name, bucket.Get(formatKey)); err != nil {
					return err
				}
			}
			if check == nil {
				return nil
			}
			return check(tx)
		})
	})
}

func checkFormat(name string, stamp []byte) error {
	if stamp == nil {
		return nil // the file's creation was interrupted
	}
	if version := binary.BigEndian.Uint64(stamp); version > FormatVersion {
		return fmt.Errorf("%s %w (format %d; this one reads up to %d)", name, ErrNewer, version, FormatVersion)
	}
	return nil
}

func formatStamp() []byte { return binary.BigEndian.AppendUint64(nil, FormatVersion) }

func openError(name string, err error) error {
	if errors.Is(err, bolterrors.ErrTimeout) {
		return ErrLocked
	}
	if _, fromSystem := errors.AsType[*fs.PathError](err); fromSystem {
		return err
	}
	return damaged(name, err.Error())
}

// guard turns the panic or memory fault with which bbolt meets a damaged page into an error.
func guard(name string, read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(name, fmt.Sprint(cause))
		}
	}()
	return read()
}

// bbolt checks only its two meta pages. A flipped bit in a mark would issue
// numbers again, so values carry a checksum of their own.
var castagnoli = crc32.MakeTable(crc32.Castagnoli)

const checksumSize = 4

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// seal returns a copy of value with the checksum of key and value after it.
func seal(key, value []byte) []byte {
	sealed := append(make([]byte, 0, len(value)+checksumSize), value...)
	return binary.BigEndian.AppendUint32(sealed, checksum(key, value))
}

// unseal undoes seal.
func unseal(name string, key, sealed []byte) ([]byte, error) {
	end := len(sealed) - checksumSize
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != checksum(key, sealed[:end]) {
		return nil, damaged(name, fmt.Sprintf("the value of %.60q fails its checksum", key))
	}
	return sealed[:end:end], nil
}
