package fsm

import (
	"time"

	"github.com/raftid/raftid/internal/api"
)

// Seal marks a state that came from a backup, before any node runs on it. The
// cluster that was lost may have gone on, so no mark is trusted and no lease
// can be renewed: its worker ID may have passed to someone else.
func (f *FSM) Seal() error {
	f.mu.Lock()
	s := f.state
	s.meta.Sealed, s.meta.CreateOff, s.meta.HandedOver = true, true, false
	s.meta.UnsealedAt, s.meta.HoldersStoppedAt = 0, 0
	for _, q := range s.byName.Values() {
		q.Unsure = true
		s.renew(q)
	}
	for _, n := range s.namespaces.Values() {
		for _, l := range n.leases.Values() {
			dead := *l
			dead.Dead = true
			s.putLease(n, dead)
		}
	}
	f.mu.Unlock()
	return f.Flush()
}

func (s *state) checkUnsealed() error {
	if s.meta.Sealed {
		return api.Errorf(api.Sealed, "the cluster was restored from a backup, and issues nothing until `raftid unseal` is given floors or a skip")
	}
	return nil
}

// firstSafeTick returns the first tick in which no holder from before a restore can mint.
func (s *state) firstSafeTick(n *namespace) (int64, error) {
	if err := s.checkUnsealed(); err != nil || s.meta.UnsealedAt == 0 {
		return 0, err
	}
	safe := n.tickIn(s.meta.UnsealedAt, n.Definition.MaxTTL) + 1
	if s.meta.HoldersStoppedAt != 0 {
		safe = min(safe, n.tickIn(s.meta.HoldersStoppedAt, 0)+1)
	}
	if safe > n.tickIn(s.now, api.MinLeaseTTL) {
		return 0, api.Errorf(api.Sealed, "after the restore, snowflake namespace %q grants no lease until %s, since older ones may be in use; "+
			"if all their holders are stopped, run `raftid unseal --holders-stopped`", n.Name, n.timeOf(safe).Format(time.RFC3339))
	}
	return safe, nil
}

// Unseal lets a restored cluster issue again, once every sequence has a floor.
type Unseal struct {
	HoldersStopped bool `cbor:"1,keyasint,omitempty"`
	AllowCreate    bool `cbor:"2,keyasint,omitempty"`
}

// Plan returns meta as the command would leave it.
func (c Unseal) Plan(meta Meta, now int64) Meta {
	if meta.Sealed {
		meta.Sealed, meta.UnsealedAt = false, now
	}
	if c.HoldersStopped && meta.UnsealedAt != 0 && meta.HoldersStoppedAt == 0 {
		meta.HoldersStoppedAt = now
	}
	meta.CreateOff = meta.CreateOff && !c.AllowCreate
	return meta
}

func (c Unseal) apply(s *state) (Result, error) {
	if s.now == 0 {
		return Result{}, ErrNoTime
	}
	var example string
	var unsure int
	s.byName.Reverse(func(name string, q *Sequence) bool {
		if q.Unsure {
			example, unsure = name, unsure+1
		}
		return true
	})
	if unsure > 0 {
		return Result{}, api.Errorf(api.Invalid, "%d of the sequences, such as %q, may have issued numbers since the backup and have no floor for their current period; "+
			"give them floors, or a skip", unsure, example)
	}
	s.meta = c.Plan(s.meta, s.now)
	return Result{}, nil
}

// Recovery says what is still held back after a restore.
func (m Meta) Recovery() api.Recovery {
	recovery := api.Recovery{Sealed: m.Sealed, CreateOff: m.CreateOff}
	if m.UnsealedAt != 0 && m.HoldersStoppedAt == 0 {
		recovery.WindowsHeldSince = api.Time(m.UnsealedAt)
	}
	return recovery
}
