package fsm

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/raftid/raftid/store"
)

// state is everything that commands read and change.
type state struct {
	applied uint64
	meta    Meta

	sequences map[string]*Sequence
	byName    btree.Map[string, *Sequence]
	byLife    btree.Map[uint64, *Sequence]
	expiring  *btree.BTreeG[*Sequence]

	namespaces btree.Map[string, *namespace]
	tokens     *tokenSet
	records    recordLog

	dirty changes

	// now and watcher belong to the entry that is being applied.
	now     int64
	watcher Watcher
	// file is a view of the state file, if the entry adds records.
	file *store.Tx
	// batchKeys has the new records of the command that is being applied.
	batchKeys map[string]Record
	// broken is set by a command that met a storage error.
	broken error
}

// Meta is the state that belongs to no sequence, namespace or token.
type Meta struct {
	// Serial is the last number used to name a life, generation or reservation.
	Serial uint64 `cbor:"1,keyasint,omitempty"`
	// RootKey is what scramble keys are derived from.
	RootKey []byte `cbor:"2,keyasint,omitempty"`
	// HandedOver is set while the last command in the log is a Handover.
	HandedOver bool `cbor:"3,keyasint,omitempty"`

	Sealed    bool `cbor:"4,keyasint,omitempty"`
	CreateOff bool `cbor:"5,keyasint,omitempty"`
	// UnsealedAt is a time after which the lost cluster granted nothing.
	UnsealedAt int64 `cbor:"6,keyasint,omitempty"`
	// HoldersStoppedAt is a time after which its lease holders minted nothing.
	HoldersStoppedAt int64 `cbor:"7,keyasint,omitempty"`

	// Revoker is the request that last revoked a token.
	Revoker uint64 `cbor:"8,keyasint,omitempty"`
}

func newState() *state {
	return &state{
		sequences: map[string]*Sequence{},
		expiring: btree.NewBTreeGOptions(func(a, b *Sequence) bool {
			return cmp.Or(cmp.Compare(a.ExpiresAt, b.ExpiresAt), cmp.Compare(a.Life, b.Life)) < 0
		}, btree.Options{NoLocks: true}),
		tokens:    new(tokenSet),
		dirty:     newChanges(),
		batchKeys: map[string]Record{},
	}
}

func (s *state) nextSerial() uint64 {
	s.meta.Serial++
	return s.meta.Serial
}

// Meta returns a copy of the cluster-wide state.
func (f *FSM) Meta() Meta {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.state.meta
}

// Init gives a new cluster its root key and its default namespace. Every
// leader begins with it, and it does nothing after the first time.
type Init struct {
	RootKey []byte          `cbor:"1,keyasint"`
	Default CreateNamespace `cbor:"2,keyasint"`
}

func (c Init) apply(s *state) (Result, error) {
	if s.meta.RootKey != nil {
		return Result{}, nil
	}
	s.meta.RootKey = c.RootKey
	return c.Default.apply(s)
}

// Handover says that the leader has stopped serving, so that the next one need
// not wait out its lease. Any entry or command after it takes that back.
type Handover struct{}

func (Handover) apply(s *state) (Result, error) {
	s.meta.HandedOver = true
	return Result{}, nil
}
