// Package backup frames a node's state file so that a damaged copy is never
// restored. It streams, and knows nothing of what the state holds.
//
// A backup file is, with numbers in big-endian order:
//
//	8 bytes   "RAFTIDBK"
//	4 bytes   format version
//	8 bytes   size of the state
//	          the state
//	32 bytes  SHA-256 of everything before it
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	magic      = "RAFTIDBK"
	version    = 1
	headerSize = len(magic) + 4 + 8
)

// The reasons for which Extract refuses a file.
var (
	ErrForeign = errors.New("the file is not a raftid backup; give one that `raftid backup` wrote")
	ErrDamaged = errors.New("the backup is damaged")
	ErrNewer   = errors.New("the backup was written by a newer raftid")
)

// Size returns the size of the backup of a state of the given size.
func Size(stateSize int64) int64 { return int64(headerSize) + stateSize + sha256.Size }

// Write writes a backup of state, which must hold exactly stateSize bytes.
// When it fails it has written no checksum, so Extract refuses the result.
func Write(w io.Writer, state io.Reader, stateSize int64) error {
	if stateSize < 0 {
		return fmt.Errorf("write the backup: the state's size, %d, is negative", stateSize)
	}
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	header := binary.BigEndian.AppendUint32([]byte(magic), version)
	header = binary.BigEndian.AppendUint64(header, uint64(stateSize))
	if _, err := summed.Write(header); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	if copied, err := io.CopyN(summed, state, stateSize); err != nil {
		return fmt.Errorf("write the backup, after %d of %d bytes: %w", copied, stateSize, err)
	}
	if more, err := hasMore(state); err != nil {
		return fmt.Errorf("read the state: %w", err)
	} else if more {
		return fmt.Errorf("write the backup: the state is longer than its announced %d bytes", stateSize)
	}
	if _, err := w.Write(sum.Sum(nil)); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	return nil
}

// Extract copies the state out of the backup in r. The checksum comes last, so
// after an error the caller must discard whatever state has received.
func Extract(state io.Writer, r io.Reader) error {
	sum := sha256.New()
	summed := io.TeeReader(r, sum)
	stateSize, err := readHeader(summed)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(state, summed, stateSize); err != nil {
		return readError(err)
	}
	var stored [sha256.Size]byte
	if _, err := io.ReadFull(r, stored[:]); err != nil {
		return readError(err)
	}
	if !bytes.Equal(stored[:], sum.Sum(nil)) {
		return damaged("its checksum does not match")
	}
	if more, err := hasMore(r); err != nil {
		return readError(err)
	} else if more {
		return damaged("more bytes follow its end")
	}
	return nil
}

func readHeader(r io.Reader) (stateSize int64, err error) {
	var header [headerSize]byte
	read, err := io.ReadFull(r, header[:])
	if seen := min(read, len(magic)); string(header[:seen]) != magic[:seen] {
		return 0, ErrForeign
	}
	if err != nil {
		return 0, readError(err)
	}
	fileVersion := binary.BigEndian.Uint32(header[len(magic):])
	if fileVersion > version {
		return 0, fmt.Errorf("%w (format %d; this one reads format %d); upgrade raftid", ErrNewer, fileVersion, version)
	}
	stateSize = int64(binary.BigEndian.Uint64(header[len(magic)+4:]))
	if fileVersion != version || stateSize < 0 {
		return 0, damaged("its header is invalid")
	}
	return stateSize, nil
}

func hasMore(r io.Reader) (bool, error) {
	_, err := io.CopyN(io.Discard, r, 1)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

// readError tells a short file from a failing disk or network, which another
// copy of the backup would not cure.
func readError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged("it is cut short")
	}
	return fmt.Errorf("extract the backup: %w", err)
}

func damaged(how string) error {
	return fmt.Errorf("%w: %s; copy it again or use another backup", ErrDamaged, how)
}
