package issuer

import (
	"context"
	"errors"
	"slices"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/internal/sequence"
)

// Incr is Redis's INCR or INCRBY on one key, and its outcome.
type Incr struct {
	Name  string
	Count int64
	// Block is set if the caller takes the numbers to be adjacent integers.
	Block bool
	Got   sequence.Range
	Err   error
}

// Incr draws from keys that are all different, side by side. A missing key is created at 1.
func (s *Issuer) Incr(ctx context.Context, c auth.Caller, incrs []Incr) {
	const few = 4
	draws, out := slices.Grow(make([]draw, 0, few), len(incrs)), slices.Grow(make([]drawn, 0, few), len(incrs))
	for i := range incrs {
		d := draw{Name: incrs[i].Name, Count: incrs[i].Count, Kind: drawIncr}
		if incrs[i].Block {
			d.Kind = drawBlock
		}
		if s.access.mayCreateKey(c, d.Name) {
			d.Request, d.Start = newRequest(), 1
		}
		draws, out = append(draws, d), append(out, drawn{Refusal: api.AsError(d.admit(c, api.MaxRangeCount))})
	}
	s.drawAll(ctx, draws, out)
	for i := range incrs {
		incrs[i].Got, incrs[i].Err = out[i].Range, out[i].Refusal.Err()
		if errors.Is(incrs[i].Err, api.NotFound) {
			incrs[i].Err = fsm.MayNotCreate(incrs[i].Name)
		}
	}
}

// Key is a sequence as a Redis client sees it.
type Key struct {
	Exists bool
	// Value is the highest number that can have been issued.
	Value int64
	// ExpiresAtMillis is zero for a key that does not expire. NowMillis is the cluster's time.
	ExpiresAtMillis, NowMillis int64
}

// ReadKeys looks keys up.
func (s *Issuer) ReadKeys(ctx context.Context, c auth.Caller, names []string) ([]Key, error) {
	for _, name := range names {
		if err := checkUser(c, auth.Show, name); err != nil {
			return nil, err
		}
	}
	return readKeysCall.Ask(ctx, s.node, names)
}

var readKeysCall = newRead("read-keys", func(l *leader, ctx context.Context, names []string) ([]Key, error) {
	keys := make([]Key, len(names))
	for i, name := range names {
		now := l.node.Now() // read first, so that a key that is there has time left
		if _, err := l.current(ctx, name); err != nil {
			return nil, err
		}
		l.fsm.WithSequence(name, func(q *fsm.Sequence) {
			if q.Exists() {
				keys[i] = Key{Exists: true, Value: l.lastIssued(q), ExpiresAtMillis: q.ExpiresAt, NowMillis: now}
			}
		})
	}
	return keys, nil
})

// Expiry is a Unix time in milliseconds, or a span of them from now.
type Expiry = fsm.Expiry

// SetKey is Redis's SET, which here can only raise a counter.
type SetKey struct {
	Name                         string
	Value                        int64
	IfMissing, IfExists, KeepTTL bool
	Expiry                       *Expiry
}

// SetKey reports whether the key was set.
func (s *Issuer) SetKey(ctx context.Context, c auth.Caller, set SetKey) (bool, error) {
	if err := checkUser(c, auth.Issue, set.Name); err != nil {
		return false, err
	}
	if set.Value < 0 {
		return false, api.Errorf(api.Invalid, "a counter cannot be negative, and %d is", set.Value)
	}
	return setKeyCall.Ask(ctx, s.node, fsm.SetKey{
		Name: set.Name, Value: set.Value, IfMissing: set.IfMissing, IfExists: set.IfExists, KeepTTL: set.KeepTTL, Expiry: set.Expiry,
		Request: newRequest(), MayCreate: s.access.mayCreateKey(c, set.Name), MayAdvance: c.May(auth.Admin, set.Name),
	})
}

var setKeyCall = newCall("set-key", func(l *leader, ctx context.Context, set fsm.SetKey) (bool, error) {
	q, err := l.current(ctx, set.Name)
	if err != nil {
		return false, err
	}
	// Many clients send SETNX before each INCR, which must not cost a commit.
	if set.Skips(q) {
		return false, l.term.Confirm(ctx)
	}
	result, err := l.change(ctx, set.Name, set)
	return result.Done, err
})

// ExpireKey is Redis's EXPIRE, or PERSIST without an Expiry.
type ExpireKey struct {
	Name           string
	Expiry         *Expiry
	NX, XX, GT, LT bool
}

// ExpireKey reports whether the key's expiry changed.
func (s *Issuer) ExpireKey(ctx context.Context, c auth.Caller, expire ExpireKey) (bool, error) {
	if err := checkUser(c, auth.Issue, expire.Name); err != nil {
		return false, err
	}
	command := fsm.SetExpiry{Name: expire.Name, Expiry: expire.Expiry, NX: expire.NX, XX: expire.XX, GT: expire.GT, LT: expire.LT}
	// The key's life is fixed first, so that a retry cannot expire its successor.
	var err error
	if command.Life, err = lifeCall.Ask(ctx, s.node, expire.Name); err != nil || command.Life == 0 {
		return false, err
	}
	return expireKeyCall.Ask(ctx, s.node, command)
}

var lifeCall = newRead("life", func(l *leader, ctx context.Context, name string) (uint64, error) {
	q, err := l.current(ctx, name)
	if !q.Exists() {
		return 0, err
	}
	return q.Life, err
})

var expireKeyCall = newCall("expire-key", func(l *leader, ctx context.Context, command fsm.SetExpiry) (bool, error) {
	result, err := l.term.Commit(ctx, command)
	return result.Done, err
})

type keyScan struct {
	Cursor   uint64
	Count    int
	Patterns auth.Patterns
}

type keyPage struct {
	Names []string
	Next  uint64
}

// ScanKeys looks at count sequences from a cursor on, in the order of their
// creation. It returns the names of those that the caller may see, and the
// next cursor, which is zero at the end.
func (s *Issuer) ScanKeys(ctx context.Context, c auth.Caller, cursor uint64, count int) (names []string, next uint64, err error) {
	if err := c.CheckSome(auth.Read); err != nil {
		return nil, 0, err
	}
	reply, err := scanKeysCall.Ask(ctx, s.node, keyScan{cursor, min(max(count, 1), 10*api.MaxPageSize), c.Patterns()})
	return reply.Names, reply.Next, err
}

var scanKeysCall = newRead("scan-keys", func(l *leader, _ context.Context, scan keyScan) (reply keyPage, _ error) {
	now := l.node.Now()
	l.fsm.SequencesByLife(scan.Cursor, func(q *fsm.Sequence) bool {
		if scan.Count--; scan.Count < 0 {
			reply.Next = q.Life
		} else if q.Exists() && !q.Expired(now) && scan.Patterns.Allow(q.Name) {
			reply.Names = append(reply.Names, q.Name)
		}
		return reply.Next == 0
	})
	return reply, nil
})
