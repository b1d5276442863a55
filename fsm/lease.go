package fsm

import (
	"cmp"
	"crypto/sha256"
	"strconv"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// Holder is the hash of a lease's or an access token's secret, which is never stored.
type Holder [sha256.Size]byte

// HolderOf hashes a secret. Secrets are long and random, so a fast hash will do.
func HolderOf(secret string) Holder {
	var onStack [128]byte
	return sha256.Sum256(append(onStack[:0], secret...))
}

// lease is a worker ID and its window of ticks, both ends included.
type lease struct {
	Namespace string        `cbor:"1,keyasint"`
	Worker    int64         `cbor:"2,keyasint"`
	FirstTick int64         `cbor:"3,keyasint"`
	LastTick  int64         `cbor:"4,keyasint"`
	Holder    Holder        `cbor:"5,keyasint"`
	TTL       time.Duration `cbor:"6,keyasint"`
	Module    string        `cbor:"7,keyasint,omitempty"`
	Host      string        `cbor:"8,keyasint,omitempty"`
	CreatedAt int64         `cbor:"9,keyasint"`
	RenewedAt int64         `cbor:"10,keyasint"`
	// Dead is set once the token is void. Releaser is the request that voided it.
	Dead     bool   `cbor:"11,keyasint,omitempty"`
	Releaser uint64 `cbor:"12,keyasint,omitempty"`
}

// add makes l its worker ID's lease.
func (n *namespace) add(l *lease) {
	if old, replaced := n.leases.Set(l.Worker, l); replaced {
		n.byEnd.Delete(old)
		delete(n.byHolder, old.Holder)
	}
	n.byEnd.Set(l)
	n.byHolder[l.Holder] = l
}

// putLease stores a lease. Leases are replaced, never changed in place.
func (s *state) putLease(n *namespace, l lease) Result {
	n.add(&l)
	s.dirty.leases[n.Name+"/"+strconv.FormatInt(l.Worker, 10)] = &l
	return Result{Lease: n.grant(&l, s.now)}
}

func (n *namespace) grant(l *lease, now int64) api.Lease {
	return api.Lease{Worker: l.Worker, Now: api.Time(now), NotBefore: n.timeOf(l.FirstTick), NotAfter: n.timeOf(l.LastTick)}
}

func (n *namespace) timeOf(tick int64) time.Time { return api.Time(n.Definition.Layout.MillisAt(tick)) }

func (n *namespace) tickIn(now int64, span time.Duration) int64 {
	return n.Definition.Layout.TickAt(now + span.Milliseconds())
}

// windowEnd returns the last tick of a window that lasts ttl from now.
func (n *namespace) windowEnd(now int64, ttl time.Duration) (int64, error) {
	if ttl < api.MinLeaseTTL || ttl > n.Definition.MaxTTL {
		return 0, api.Errorf(api.Invalid, "ttl must be from %s to the namespace's max_ttl of %s, not %s", api.MinLeaseTTL, n.Definition.MaxTTL, ttl)
	}
	return min(n.tickIn(now, ttl), n.Definition.Layout.LastTick()), nil
}

// leasing returns the namespace for a command that needs the time.
func (s *state) leasing(name string) (*namespace, error) {
	n := s.namespace(name)
	switch {
	case n == nil:
		return nil, MissingNamespace(name)
	case s.now == 0:
		return nil, ErrNoTime
	}
	return n, nil
}

// Acquire leases a worker ID: the Result's Lease. Sent again with the same
// Holder, it returns the same one.
type Acquire struct {
	Namespace string        `cbor:"1,keyasint"`
	Holder    Holder        `cbor:"2,keyasint"`
	TTL       time.Duration `cbor:"3,keyasint,omitempty"`
	Module    string        `cbor:"4,keyasint,omitempty"`
	Host      string        `cbor:"5,keyasint,omitempty"`
}

func (c Acquire) apply(s *state) (Result, error) {
	n, err := s.leasing(c.Namespace)
	if err != nil {
		return Result{}, err
	}
	if l := n.byHolder[c.Holder]; l != nil {
		if n.lost(l, s.now) {
			return Result{}, api.Errorf(api.Unavailable, "the lease ended before it could be delivered; ask again")
		}
		return Result{Lease: n.grant(l, s.now)}, nil
	}
	l := lease{
		Namespace: n.Name, Holder: c.Holder, Module: c.Module, Host: c.Host, CreatedAt: s.now, RenewedAt: s.now,
		TTL: cmp.Or(c.TTL, min(api.DefaultLeaseTTL, n.Definition.MaxTTL)),
	}
	if l.LastTick, err = n.windowEnd(s.now, l.TTL); err != nil {
		return Result{}, err
	}
	if l.FirstTick, err = s.windowStart(n); err != nil {
		return Result{}, err
	}
	var freeFrom int64
	if l.Worker, freeFrom, err = n.longestIdle(s.now); err != nil {
		return Result{}, err
	}
	if l.FirstTick = max(l.FirstTick, freeFrom); l.FirstTick > l.LastTick {
		return Result{}, api.Errorf(api.Exhausted, "snowflake namespace %q has used up its time bits; create one with a later epoch", n.Name)
	}
	return s.putLease(n, l), nil
}

// windowStart returns the first tick that a new window may have, which is now or very soon.
func (s *state) windowStart(n *namespace) (int64, error) {
	afterRestore, err := s.firstSafeTick(n)
	if err != nil {
		return 0, err
	}
	first := max(n.tickIn(s.now, 0), n.Definition.FirstTick(), afterRestore)
	if first > n.tickIn(s.now, api.MinLeaseTTL) {
		return 0, api.Errorf(api.Unavailable, "snowflake namespace %q begins at %s, when its IDs pass `above`", n.Name, n.timeOf(first).Format(time.RFC3339))
	}
	return first, nil
}

// longestIdle picks a worker ID, and returns the first tick that is free for it.
func (n *namespace) longestIdle(now int64) (worker, freeFrom int64, err error) {
	for n.unusedFrom = max(n.unusedFrom, n.Definition.MinWorker); n.unusedFrom <= n.Definition.MaxWorker; n.unusedFrom++ {
		if _, used := n.leases.Get(n.unusedFrom); !used {
			return n.unusedFrom, 0, nil
		}
	}
	l, _ := n.byEnd.Min()
	// A worker ID that was released a moment ago is free from the next tick on.
	if n.lost(l, now) && l.LastTick < n.tickIn(now, api.MinLeaseTTL) {
		return l.Worker, l.LastTick + 1, nil
	}
	return 0, 0, api.Errorf(api.Exhausted, "all %d worker IDs of snowflake namespace %q are leased, the first until %s; "+
		"release one, use a shorter ttl, or widen the namespace's workers", n.leases.Len(), n.Name, n.timeOf(l.LastTick).Format(time.RFC3339))
}

func (n *namespace) lost(l *lease, now int64) bool { return l.Dead || l.LastTick < n.tickIn(now, 0) }

// held returns the lease that a holder has on a worker ID, lost or not.
func (s *state) held(name string, worker int64, holder Holder) (*namespace, *lease, error) {
	n, err := s.leasing(name)
	if err != nil {
		return nil, nil, err
	}
	if l := n.byHolder[holder]; l != nil && l.Worker == worker {
		return n, l, nil
	}
	return nil, nil, leaseLost(name, worker)
}

func leaseLost(name string, worker int64) error {
	return api.Errorf(api.LeaseLost, "this token does not hold worker %d of snowflake namespace %q: the lease has ended or was released; "+
		"stop minting at its not_after, and take a new one", worker, name)
}

// Renew moves a window's end later: the Result's Lease.
type Renew struct {
	Namespace string        `cbor:"1,keyasint"`
	Worker    int64         `cbor:"2,keyasint"`
	Holder    Holder        `cbor:"3,keyasint"`
	TTL       time.Duration `cbor:"4,keyasint,omitempty"`
}

func (c Renew) apply(s *state) (Result, error) {
	n, l, err := s.held(c.Namespace, c.Worker, c.Holder)
	if err != nil {
		return Result{}, err
	}
	if n.lost(l, s.now) {
		return Result{}, leaseLost(c.Namespace, c.Worker)
	}
	end, err := n.windowEnd(s.now, cmp.Or(c.TTL, l.TTL))
	if err != nil {
		return Result{}, err
	}
	renewed := *l
	renewed.LastTick, renewed.RenewedAt = max(l.LastTick, end), s.now
	return s.putLease(n, renewed), nil
}

// Release voids a lease's token. With LastUsed, in Unix milliseconds, the window ends there.
type Release struct {
	Namespace string `cbor:"1,keyasint"`
	Worker    int64  `cbor:"2,keyasint"`
	Holder    Holder `cbor:"3,keyasint"`
	LastUsed  *int64 `cbor:"4,keyasint,omitempty"`
	Request   uint64 `cbor:"5,keyasint"`
}

func (c Release) apply(s *state) (Result, error) {
	n, l, err := s.held(c.Namespace, c.Worker, c.Holder)
	switch {
	case err != nil:
		return Result{}, err
	case l.Dead && l.Releaser == c.Request:
		return Result{}, nil
	case n.lost(l, s.now):
		return Result{}, leaseLost(c.Namespace, c.Worker)
	}
	released := *l
	released.Dead, released.Releaser = true, c.Request
	if c.LastUsed != nil {
		released.LastTick = min(l.LastTick, max(l.FirstTick, n.Definition.Layout.TickAt(*c.LastUsed)))
	}
	return s.putLease(n, released), nil
}
