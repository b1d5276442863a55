package fsm

import (
	"math"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

// KeyDefinition is the definition of a sequence that a Redis client creates.
var KeyDefinition = sequence.Definition{Mode: api.Ordered, Start: 1, Increment: 1, Max: math.MaxInt64}

// expireBatch bounds the keys that one Expire removes.
const expireBatch = 1000

// Expiry is a Unix time in milliseconds, or a span of them from now.
type Expiry struct {
	Millis   int64 `cbor:"1,keyasint,omitempty"`
	Absolute bool  `cbor:"2,keyasint,omitempty"`
}

// at returns the expiry's time, which is never zero, or zero for a nil expiry.
func (e *Expiry) at(now int64) int64 {
	switch {
	case e == nil:
		return 0
	case e.Absolute:
		return max(1, e.Millis)
	}
	return max(1, now+min(e.Millis, math.MaxInt64-now))
}

// CheckCounter refuses a sequence whose IDs are not bare numbers, as Redis's are.
func (q *Sequence) CheckCounter() error {
	switch {
	case q.Definition.Mode == api.Gapless:
		return api.Errorf(api.Conflict, "sequence %q is gapless, so each number needs a record; use POST /v1/sequences/%s/records", q.Name, q.Name)
	case q.Definition.Format != "":
		return api.Errorf(api.Conflict, "sequence %q is formatted, so its IDs are not bare numbers; use POST /v1/sequences/%s/next", q.Name, q.Name)
	}
	return nil
}

func (q *Sequence) checkMayExpire() error {
	if !q.Redis {
		return api.Errorf(api.Conflict, "sequence %q was not made through Redis, so it cannot expire: it would start again and repeat its numbers", q.Name)
	}
	return nil
}

// SetKey is Redis's SET. Its Result is Done if the key was set, and has the Sequence then.
type SetKey struct {
	Name      string  `cbor:"1,keyasint"`
	Value     int64   `cbor:"2,keyasint,omitempty"`
	IfMissing bool    `cbor:"3,keyasint,omitempty"`
	IfExists  bool    `cbor:"4,keyasint,omitempty"`
	KeepTTL   bool    `cbor:"5,keyasint,omitempty"`
	Expiry    *Expiry `cbor:"6,keyasint,omitempty"`
	Request   uint64  `cbor:"7,keyasint"`
	// MayCreate and MayAdvance say whether the caller may make a key, and
	// whether it may move a sequence that was not made through Redis.
	MayCreate  bool `cbor:"8,keyasint,omitempty"`
	MayAdvance bool `cbor:"9,keyasint,omitempty"`
}

// Skips reports whether the command's condition leaves q, which may be nil, alone.
func (c SetKey) Skips(q *Sequence) bool {
	if q.Exists() {
		return c.IfMissing && q.Requester != c.Request
	}
	return c.IfExists
}

func (c SetKey) apply(s *state) (Result, error) {
	q := s.sequence(c.Name)
	if c.Skips(q) {
		return Result{}, nil
	}
	if q.Exists() && q.Requester == c.Request {
		return Result{Done: true, Sequence: new(*q)}, nil
	}
	if err := c.check(s, q); err != nil {
		return Result{}, err
	}
	if q == nil {
		q = s.newSequence(c.Name, KeyDefinition, 0)
		q.Redis = true
	}
	q.Mark, q.Deleted = c.Value, false
	s.renew(q)
	q.Requester = c.Request
	if !c.KeepTTL {
		s.setExpiry(q, c.Expiry.at(s.now))
	}
	return Result{Done: true, Sequence: new(*q)}, nil
}

func (c SetKey) check(s *state, q *Sequence) error {
	if !q.Exists() && !c.MayCreate {
		return MayNotCreate(c.Name)
	}
	if err := s.checkMayCreate(c.Name, !q.Exists()); err != nil || q == nil {
		return err
	}
	if err := q.CheckCounter(); err != nil {
		return err
	}
	switch {
	case !q.Redis && !c.MayAdvance:
		return api.Errorf(api.Forbidden, "sequence %q was not made through Redis; only an admin token can move it", c.Name)
	case c.Value < q.Mark:
		return api.Errorf(api.Conflict, "%q is at %d; setting it to %d would lower it and repeat numbers", c.Name, q.Mark, c.Value)
	case c.Value > q.Definition.Max:
		return api.Errorf(api.Invalid, "%d is above the maximum of sequence %q, which is %d", c.Value, c.Name, q.Definition.Max)
	case c.Expiry != nil:
		return q.checkMayExpire()
	}
	return nil
}

// MayNotCreate is the error for a missing Redis key that the caller may not create.
func MayNotCreate(name string) error {
	return api.Errorf(api.NotFound, "key %q does not exist, and this caller may not create it; "+
		"create the sequence first, or check the token and --redis-create", name)
}

// SetExpiry is Redis's EXPIRE, or PERSIST without an Expiry. Its Result is Done
// if the expiry changed.
type SetExpiry struct {
	Name   string  `cbor:"1,keyasint"`
	Expiry *Expiry `cbor:"2,keyasint,omitempty"`
	NX     bool    `cbor:"3,keyasint,omitempty"`
	XX     bool    `cbor:"4,keyasint,omitempty"`
	GT     bool    `cbor:"5,keyasint,omitempty"`
	LT     bool    `cbor:"6,keyasint,omitempty"`
	// Life is the key that the request meant. A retry must not expire its successor.
	Life uint64 `cbor:"7,keyasint"`
}

func (c SetExpiry) apply(s *state) (Result, error) {
	if s.now == 0 {
		return Result{}, ErrNoTime
	}
	q := s.sequence(c.Name)
	if !q.Exists() || q.Life != c.Life || c.Expiry == nil && q.ExpiresAt == 0 {
		return Result{}, nil
	}
	if err := q.checkMayExpire(); err != nil {
		return Result{}, err
	}
	// To Redis, no expiry is later than any time.
	at, has := c.Expiry.at(s.now), q.ExpiresAt != 0
	if c.NX && has || c.XX && !has || c.GT && (!has || at <= q.ExpiresAt) || c.LT && has && at >= q.ExpiresAt {
		return Result{}, nil
	}
	s.setExpiry(q, at)
	return Result{Done: true}, nil
}

func (s *state) setExpiry(q *Sequence, at int64) {
	s.expiring.Delete(q)
	if q.ExpiresAt = at; at != 0 {
		s.expiring.Set(q)
	}
	s.touch(q)
	s.announce(q)
}

// Expire removes the named key if its time has come, or with no name, a batch of such keys.
type Expire struct {
	Name string `cbor:"1,keyasint,omitempty"`
}

func (c Expire) apply(s *state) (Result, error) {
	if s.now == 0 {
		return Result{}, ErrNoTime
	}
	if c.Name != "" {
		s.sequence(c.Name)
		return Result{}, nil
	}
	for range expireBatch {
		q, found := s.expiring.Min()
		if !found || !q.Expired(s.now) {
			break
		}
		s.expire(q)
	}
	return Result{}, nil
}

func (s *state) expire(q *Sequence) {
	s.renew(q)
	s.expiring.Delete(q)
	delete(s.sequences, q.Name)
	s.byName.Delete(q.Name)
	s.byLife.Delete(q.Life)
	s.dirty.sequences[q.Name] = nil
}

// ExpiryDue reports whether some key's time has come.
func (f *FSM) ExpiryDue(now int64) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	q, found := f.state.expiring.Min()
	return found && q.Expired(now)
}
