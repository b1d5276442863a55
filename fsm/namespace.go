package fsm

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/snowflake"
)

// Namespace is a snowflake layout and the worker IDs that it may lease.
type Namespace struct {
	Name       string               `cbor:"1,keyasint"`
	Definition snowflake.Definition `cbor:"2,keyasint"`
	// Requester is the request that created it.
	Requester uint64 `cbor:"3,keyasint,omitempty"`
}

// namespace is a Namespace with the last lease of every worker ID that has had one.
type namespace struct {
	*Namespace
	leases   btree.Map[int64, *lease]
	byEnd    *btree.BTreeG[*lease]
	byHolder map[Holder]*lease
	// unusedFrom is where the search for a worker ID that was never leased goes on.
	unusedFrom int64
}

func (s *state) addNamespace(stored *Namespace) {
	s.namespaces.Set(stored.Name, &namespace{
		Namespace: stored,
		byEnd: btree.NewBTreeGOptions(func(a, b *lease) bool {
			return cmp.Or(cmp.Compare(a.LastTick, b.LastTick), cmp.Compare(a.Worker, b.Worker)) < 0
		}, btree.Options{NoLocks: true}),
		byHolder: map[Holder]*lease{},
	})
}

func (s *state) namespace(name string) *namespace {
	n, _ := s.namespaces.Get(name)
	return n
}

// MissingNamespace is the error for a name that has no namespace.
func MissingNamespace(name string) error {
	return api.Errorf(api.NotFound, "snowflake namespace %q does not exist; create it with PUT /v1/snowflakes/%s, or use %q",
		name, name, api.DefaultNamespace)
}

// CreateNamespace makes a namespace, or widens its range of workers. Its
// Result is Done if this request made it.
type CreateNamespace struct {
	Name       string               `cbor:"1,keyasint"`
	Definition snowflake.Definition `cbor:"2,keyasint"`
	Request    uint64               `cbor:"3,keyasint,omitempty"`
}

func (c CreateNamespace) apply(s *state) (Result, error) {
	n := s.namespace(c.Name)
	if n == nil {
		stored := &Namespace{Name: c.Name, Definition: c.Definition, Requester: c.Request}
		s.addNamespace(stored)
		s.dirty.namespaces[c.Name] = stored
		return Result{Done: true}, nil
	}
	old, asked := n.Definition, c.Definition
	switch {
	case old.Layout != asked.Layout:
		return Result{}, api.Errorf(api.Conflict, "snowflake namespace %q exists with another layout or datacenter, which cannot be changed; use a new name", c.Name)
	case old.Above != asked.Above || old.MaxTTL != asked.MaxTTL:
		return Result{}, api.Errorf(api.Conflict, "snowflake namespace %q exists with above %d and max_ttl %s, which cannot be changed", c.Name, old.Above, old.MaxTTL)
	case asked.MinWorker > old.MinWorker || asked.MaxWorker < old.MaxWorker:
		return Result{}, api.Errorf(api.Conflict, "snowflake namespace %q leases workers %d to %d; that range can be widened but not narrowed", c.Name, old.MinWorker, old.MaxWorker)
	}
	n.Definition.MinWorker, n.Definition.MaxWorker, n.unusedFrom = asked.MinWorker, asked.MaxWorker, 0
	s.dirty.namespaces[c.Name] = n.Namespace
	return Result{Done: n.Requester == c.Request}, nil
}

// Namespace returns a namespace's definition.
func (f *FSM) Namespace(name string) (definition snowflake.Definition, found bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if n := f.state.namespace(name); n != nil {
		return n.Definition, true
	}
	return definition, false
}

// Namespaces calls visit for each namespace from the given name on, as it is
// at the given time, while it returns true. visit must not call the FSM.
func (f *FSM) Namespaces(from string, now int64, visit func(api.Namespace) bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.state.namespaces.Ascend(from, func(name string, n *namespace) bool {
		shown := api.Namespace{Name: name, NamespaceSpec: n.Definition.Spec(), LastUsable: n.Definition.Layout.LastUsable()}
		tick := n.Definition.Layout.TickAt(now)
		n.byEnd.Reverse(func(l *lease) bool {
			if l.LastTick >= tick {
				shown.Leased++
			}
			return l.LastTick >= tick
		})
		return visit(shown)
	})
}

// Workers calls visit for each lease of a namespace that has not ended at the
// given time, from the given worker ID on, while it returns true.
func (f *FSM) Workers(name string, from, now int64, visit func(api.Worker) bool) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	n := f.state.namespace(name)
	if n == nil {
		return MissingNamespace(name)
	}
	tick := n.Definition.Layout.TickAt(now)
	n.leases.Ascend(from, func(_ int64, l *lease) bool {
		window := n.grant(l, now)
		return l.LastTick < tick || visit(api.Worker{
			Worker: l.Worker, Module: l.Module, Host: l.Host, Released: l.Dead,
			CreatedAt: api.Time(l.CreatedAt), RenewedAt: api.Time(l.RenewedAt), NotBefore: window.NotBefore, NotAfter: window.NotAfter,
		})
	})
	return nil
}
