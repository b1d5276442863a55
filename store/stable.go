package store

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// The first three are the keys that hashicorp/raft uses.
const (
	termKey      = "CurrentTerm"
	voteTermKey  = "LastVoteTerm"
	candidateKey = "LastVoteCand"
	voteKey      = "RaftidVote"
	identityKey  = "RaftidIdentity"
)

// Identity returns what SaveIdentity saved, or nil in a new directory.
func (l *Log) Identity() ([]byte, error) { return l.load(identityKey) }

// SaveIdentity saves who the node is. It lives in the log's file so that a
// node cannot lose its votes and keep its ID. step names the write.
func (l *Log) SaveIdentity(step string, identity []byte) error {
	return l.save(step, identityKey, identity)
}

// Found writes a founder's first entry, unless the log has begun. Unlike
// raft.BootstrapCluster, it can finish what a crash interrupted.
func (l *Log) Found(members raft.Configuration) error {
	if last, err := l.LastIndex(); err != nil || last > 0 {
		return err
	}
	if err := l.raiseTerm(1); err != nil {
		return err
	}
	return l.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members)})
}

func (l *Log) raiseTerm(term uint64) error {
	if current, err := l.GetUint64([]byte(termKey)); err != nil || current >= term {
		return err
	}
	return l.SetUint64([]byte(termKey), term)
}

// SetUint64 implements raft.StableStore. Raft saves a vote as its term and
// then its candidate, and a crash between the two would give the new term's
// vote to the old candidate (hashicorp/raft#661). So the term waits in memory,
// and Set writes both at once.
func (l *Log) SetUint64(key []byte, value uint64) error {
	if string(key) == voteTermKey {
		l.voteTerm = value
		return nil
	}
	return l.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

// Set implements raft.StableStore.
func (l *Log) Set(key, value []byte) error {
	if string(key) == candidateKey {
		return l.save("vote", voteKey, append(binary.BigEndian.AppendUint64(nil, l.voteTerm), value...))
	}
	return l.save("vote", string(key), value)
}

// Get implements raft.StableStore.
func (l *Log) Get(key []byte) ([]byte, error) {
	if string(key) != voteTermKey && string(key) != candidateKey {
		return l.load(string(key))
	}
	vote, err := l.load(voteKey)
	switch {
	case vote == nil:
		return nil, err
	case string(key) == voteTermKey:
		return vote[:8], nil
	}
	return vote[8:], nil
}

// GetUint64 implements raft.StableStore.
func (l *Log) GetUint64(key []byte) (uint64, error) {
	value, err := l.Get(key)
	if value == nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

// save skips a write that changes nothing. Raft saves its term at every start.
func (l *Log) save(step, key string, value []byte) error {
	if old, err := l.load(key); err != nil || bytes.Equal(old, value) {
		return err
	}
	return l.disk.write(step, func() error { return l.bolt.Set([]byte(key), seal([]byte(key), value)) })
}

func (l *Log) load(key string) ([]byte, error) {
	sealed, err := l.bolt.Get([]byte(key))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return unseal(logFile, []byte(key), sealed)
}
