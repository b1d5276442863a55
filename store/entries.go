package store

import (
	"encoding/binary"
	"errors"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// bbolt does not split a page that has four keys or fewer, however large, so
// each append would write the three or four entries before it again. An entry
// that is too large to share a page is therefore followed by empty spacers,
// which are what the next append rewrites. Keys leave room for them.
const (
	keysPerEntry = 8
	spacers      = 4
	spacedBytes  = 1024
)

// entryStore is how entries lie in the file: spaced, and each with a checksum in its Extensions.
type entryStore struct{ file *raftboltdb.BoltStore }

func entryChecksum(entry *raft.Log) []byte {
	header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{byte(entry.Type)}, entry.Index), entry.Term)
	return binary.BigEndian.AppendUint32(nil, checksum(header, entry.Data))
}

func (e entryStore) StoreLog(entry *raft.Log) error { return e.StoreLogs([]*raft.Log{entry}) }

func (e entryStore) StoreLogs(entries []*raft.Log) error {
	stored := make([]*raft.Log, 0, len(entries)+spacers)
	for _, entry := range entries {
		key := entry.Index * keysPerEntry
		stored = append(stored, &raft.Log{Index: key, Term: entry.Term, Type: entry.Type, Data: entry.Data, Extensions: entryChecksum(entry)})
		for i := uint64(1); i <= spacers && len(entry.Data) > spacedBytes; i++ {
			stored = append(stored, &raft.Log{Index: key + i})
		}
	}
	return e.file.StoreLogs(stored)
}

func (e entryStore) GetLog(index uint64, entry *raft.Log) error {
	if err := e.file.GetLog(index*keysPerEntry, entry); err != nil {
		return err
	}
	if entry.Index = index; string(entry.Extensions) != string(entryChecksum(entry)) {
		return errors.New("it fails its checksum")
	}
	entry.Extensions = nil
	return nil
}

func (e entryStore) FirstIndex() (uint64, error) {
	key, err := e.file.FirstIndex()
	return key / keysPerEntry, err
}

func (e entryStore) LastIndex() (uint64, error) {
	key, err := e.file.LastIndex()
	return key / keysPerEntry, err
}

func (e entryStore) DeleteRange(first, last uint64) error {
	return e.file.DeleteRange(first*keysPerEntry, last*keysPerEntry+keysPerEntry-1)
}
