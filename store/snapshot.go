package store

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/internal/codec"
)

var snapshotKey = []byte("snapshot")

// snapshotNote says how much of the log the state file makes unnecessary.
type snapshotNote struct {
	Index        uint64 `cbor:"1,keyasint"`
	Term         uint64 `cbor:"2,keyasint"`
	Members      []byte `cbor:"3,keyasint"`
	MembersIndex uint64 `cbor:"4,keyasint"`
}

func (n snapshotNote) meta() *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: fmt.Sprintf("%d-%d", n.Term, n.Index), Index: n.Index, Term: n.Term,
		Configuration: raft.DecodeConfiguration(n.Members), ConfigurationIndex: n.MembersIndex,
	}
}

func (t *Tx) snapshot() (*raft.SnapshotMeta, error) {
	value, err := t.Get(metaBucket, snapshotKey)
	if value == nil {
		return nil, err
	}
	var note snapshotNote
	if err := codec.Strict.Unmarshal(value, &note); err != nil {
		return nil, err
	}
	return note.meta(), nil
}

// Snapshots implements raft.SnapshotStore on the state file.
type Snapshots struct {
	state   *State
	log     *Log
	sending atomic.Int32

	mu       sync.Mutex
	received *snapshotNote // until Install
}

// receivedID names a snapshot that has arrived and is not yet installed.
const receivedID = "received"

// List returns the one snapshot, if there is one.
func (s *Snapshots) List() (list []*raft.SnapshotMeta, err error) {
	err = s.state.View(func(tx *Tx) error {
		meta, err := tx.snapshot()
		if meta != nil {
			list = append(list, meta)
		}
		return err
	})
	return list, err
}

// Open streams the current snapshot, whichever was asked for. One that was
// just received has no bytes: the FSM calls Install instead of copying it again.
func (s *Snapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if id == receivedID {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.received.meta(), io.NopCloser(strings.NewReader("")), nil
	}
	tx, err := s.state.begin()
	if err != nil {
		return nil, nil, err
	}
	meta, err := tx.snapshot()
	if meta == nil {
		tx.end()
		return nil, nil, errors.Join(errors.New("there is no snapshot"), err)
	}
	file, size := tx.stream()
	meta.Size = size
	s.sending.Add(1)
	return meta, outgoing{file, sync.OnceFunc(func() { s.sending.Add(-1) })}, nil
}

// Sending reports whether a snapshot is being sent. Its receiver will need the log that follows it.
func (s *Snapshots) Sending() bool { return s.sending.Load() > 0 }

type outgoing struct {
	io.ReadCloser
	closed func()
}

func (o outgoing) Close() error {
	o.closed()
	return o.ReadCloser.Close()
}

// Install makes the snapshot that was received the node's state.
func (s *Snapshots) Install() error {
	s.mu.Lock()
	note := *s.received
	s.mu.Unlock()
	s.log.noteReceipt(note.Term)
	if err := s.state.Install(); err != nil {
		return err
	}
	if err := s.save(note); err != nil {
		return err
	}
	return s.log.anchor(note.meta())
}

// Restart begins a new log, with the given members, on top of a restored
// state. The log starts past the state's index, so that whoever joins needs
// the snapshot.
func (s *Snapshots) Restart(members raft.Configuration) error {
	note := snapshotNote{Term: 1, Members: raft.EncodeConfiguration(members)}
	err := s.state.update("snapshot", func(tx *Tx) error {
		applied, err := tx.Applied()
		if err != nil {
			return err
		}
		note.Index, note.MembersIndex = applied+2, applied+2
		return tx.putSnapshot(note)
	})
	if err != nil {
		return err
	}
	return s.log.raiseTerm(note.Term)
}

func (s *Snapshots) save(note snapshotNote) error {
	return s.state.update("snapshot", func(tx *Tx) error {
		if current, err := tx.snapshot(); err != nil || current != nil && current.Index >= note.Index {
			return err
		}
		return tx.putSnapshot(note)
	})
}

func (t *Tx) putSnapshot(note snapshotNote) error {
	value, err := codec.Strict.Marshal(note)
	if err != nil {
		return err
	}
	return t.Put(metaBucket, snapshotKey, value)
}

// Create begins a snapshot. Raft writes the bytes of one that it receives. For
// one of the node's own, the FSM flushes and writes nothing.
func (s *Snapshots) Create(_ raft.SnapshotVersion, index, term uint64, members raft.Configuration,
	membersIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	note := snapshotNote{Index: index, Term: term, Members: raft.EncodeConfiguration(members), MembersIndex: membersIndex}
	return &sink{snapshots: s, note: note}, nil
}

type sink struct {
	snapshots *Snapshots
	note      snapshotNote
	incoming  *incoming
}

func (k *sink) ID() string {
	if k.incoming != nil {
		return receivedID
	}
	return k.note.meta().ID
}

func (k *sink) Write(p []byte) (int, error) {
	if k.incoming == nil {
		incoming, err := k.snapshots.state.createIncoming()
		if err != nil {
			return 0, err
		}
		k.incoming = incoming
	}
	return k.incoming.Write(p)
}

func (k *sink) Close() error {
	if k.incoming == nil {
		return k.snapshots.save(k.note)
	}
	k.snapshots.mu.Lock()
	k.snapshots.received = &k.note
	k.snapshots.mu.Unlock()
	return k.incoming.finish()
}

func (k *sink) Cancel() error {
	if k.incoming == nil {
		return nil
	}
	return k.incoming.discard()
}
