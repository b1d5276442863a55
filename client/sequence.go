package client

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/buffer"
	"github.com/raftid/raftid/internal/sequence"
)

// Sequence draws from one sequence. It is safe for concurrent use.
type Sequence struct {
	// held is noBuffer until the cluster has said that the sequence is cached.
	held atomic.Pointer[buffer.Buffer]
	// drops counts the times that what was held became unusable.
	drops atomic.Int64

	client *Client
	sequenceKey
	// withStart lists, in the handle without a start, the name's other handles.
	// The client's mu guards it.
	withStart []*Sequence

	ranges buffer.Coalescer[int64, share[sequence.Range]]
	texts  buffer.Coalescer[int64, share[[]string]]
}

type sequenceKey struct {
	name string
	// start is the query parameter, or empty.
	start string
}

// noBuffer never holds a number. It spares Next a test for nil.
var noBuffer = buffer.New(buffer.Cached, nil)

// Sequence returns the handle of a sequence, without calling the cluster. The
// same name gives the same handle; keep it to save the look-up.
func (c *Client) Sequence(name string) *Sequence {
	return c.handle(sequenceKey{name: name})
}

// SequenceFrom is like Sequence, but a draw that finds the sequence missing
// creates it, as an ordered one that begins at start.
func (c *Client) SequenceFrom(name string, start int64) *Sequence {
	return c.handle(sequenceKey{name: name, start: Int64(start).String()})
}

func (c *Client) handle(key sequenceKey) *Sequence {
	if known, ok := c.sequences.Load(key); ok {
		return known.(*Sequence)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.handleLocked(key)
}

func (c *Client) handleLocked(key sequenceKey) *Sequence {
	if known, ok := c.sequences.Load(key); ok {
		return known.(*Sequence)
	}
	s := &Sequence{client: c, sequenceKey: key}
	s.held.Store(noBuffer)
	s.ranges.Send, s.ranges.Timeout, s.ranges.Limit = s.sendRanges, c.timeout, api.MaxRangeCount
	s.texts.Send, s.texts.Timeout, s.texts.Limit = s.sendTexts, c.timeout, api.MaxCount
	if key.start != "" {
		plain := c.handleLocked(sequenceKey{name: key.name})
		plain.withStart = append(plain.withStart, s)
	}
	c.sequences.Store(key, s)
	return s
}

// Next returns the next number. It refuses a formatted sequence, which needs
// NextText, and a gapless one, which needs AddRecord.
func (s *Sequence) Next(ctx context.Context) (int64, error) {
	if id, ok := s.held.Load().One(); ok {
		return id, nil
	}
	got, err := s.take(ctx, 1)
	return got.First, err
}

// Batch returns count rising numbers, at most MaxCount, or none at all.
func (s *Sequence) Batch(ctx context.Context, count int) ([]int64, error) {
	if err := api.CheckCount(int64(count), api.MaxCount); err != nil {
		return nil, err
	}
	got, err := s.take(ctx, int64(count))
	if err != nil {
		return nil, err
	}
	ids := make([]int64, count)
	for i := range ids {
		ids[i] = got.At(int64(i))
	}
	return ids, nil
}

// Range is numbers that belong to the caller: First, First+Increment and so
// on up to Last.
type Range struct {
	First, Last, Increment int64
}

// Range returns count consecutive numbers, at most MaxRangeCount, or none at all.
func (s *Sequence) Range(ctx context.Context, count int64) (Range, error) {
	if err := api.CheckCount(count, api.MaxRangeCount); err != nil {
		return Range{}, err
	}
	got, err := s.take(ctx, count)
	if err != nil {
		return Range{}, err
	}
	return Range{First: got.First, Last: got.Last(), Increment: got.Step}, nil
}

// All yields the range's numbers. The zero Range has none.
func (r Range) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if r.Increment < 1 || r.First > r.Last {
			return
		}
		// Stopping before the addition keeps it from passing the largest int64.
		for id := r.First; yield(id) && id <= r.Last-r.Increment; {
			id += r.Increment
		}
	}
}

// All yields numbers until the loop ends or an error does, which is
// yielded last. It is the cheapest way to draw many.
//
// It takes runs of numbers that double in length, and looks at ctx between
// them. Leaving the loop skips the rest of the run, which is shorter than what
// the loop has used. An ordered run is ordered as of when it was taken.
func (s *Sequence) All(ctx context.Context) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		for want := int64(1); ; {
			drops := s.drops.Load()
			run, err := s.takeUpTo(ctx, want)
			if err != nil {
				yield(0, err)
				return
			}
			for id, left := run.First, run.Count; left > 0 && s.drops.Load() == drops; id, left = id+run.Step, left-1 {
				if !yield(id, nil) {
					return
				}
			}
			if want = min(2*run.Count, api.MaxCount); s.drops.Load() != drops {
				want = 1
			}
		}
	}
}

// takeUpTo takes between one and count numbers.
func (s *Sequence) takeUpTo(ctx context.Context, count int64) (sequence.Range, error) {
	if err := ctx.Err(); err != nil {
		return sequence.Range{}, err
	}
	// What is held must be used up before the end of the sequence is believed.
	if held := s.held.Load(); held != noBuffer {
		if left := held.Progress().Run; left > 0 {
			count = min(count, left)
		}
	}
	for ; ; count /= 2 {
		got, err := s.take(ctx, count)
		if count == 1 || !errors.Is(err, api.Exhausted) {
			return got, err
		}
	}
}

// take draws count consecutive numbers by the path that the mode calls for.
func (s *Sequence) take(ctx context.Context, count int64) (sequence.Range, error) {
	for {
		held := s.held.Load()
		if held == noBuffer {
			got, err := await(ctx, &s.ranges, count)
			if !errors.Is(err, errCached) {
				return got, err
			}
			continue
		}
		if got, ok := held.TryTake(count); ok {
			return got, nil
		}
		got, err := held.Take(ctx, count)
		if !errors.Is(err, buffer.ErrClosed) {
			return got, err
		}
	}
}

// NextText returns the next ID as the cluster writes it: in the sequence's
// format, or else in decimal.
func (s *Sequence) NextText(ctx context.Context) (string, error) {
	ids, err := s.Texts(ctx, 1)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// Texts is NextText for count IDs, at most MaxCount. It fetches nothing ahead,
// whatever the mode; concurrent calls share a request.
func (s *Sequence) Texts(ctx context.Context, count int) ([]string, error) {
	if err := api.CheckCount(int64(count), api.MaxCount); err != nil {
		return nil, err
	}
	return await(ctx, &s.texts, int64(count))
}
