package client

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/buffer"
	"github.com/raftid/raftid/internal/sequence"
)

// share is one caller's part of a request that several have shared.
type share[T any] struct {
	ids T
	err error
}

// await draws count IDs in the next request that the coalescer sends.
func await[T any](ctx context.Context, c *buffer.Coalescer[int64, share[T]], count int64) (ids T, err error) {
	// A request that is queued is sent, and would use up numbers for nobody.
	if err := ctx.Err(); err != nil {
		return ids, err
	}
	got, err := c.Do(ctx, int(count), count)
	if err != nil {
		return ids, err
	}
	return got.ids, got.err
}

// divide fetches the sum of counts at once and splits it. Near the end of a
// sequence the sum may be refused although some callers can be served, so it
// halves the group until they are.
func divide[T any](counts []int64, fetch func(count int64) (T, error), split func(ids T, count int64) (head, rest T)) []share[T] {
	shares := make([]share[T], len(counts))
	// What was too much once stays so, and need not be asked for again.
	tooMany, exhausted := int64(math.MaxInt64), error(nil)

	var serve func(from, to int)
	serve = func(from, to int) {
		var sum int64
		for _, count := range counts[from:to] {
			sum += count
		}
		var ids T
		err := exhausted
		if sum < tooMany {
			ids, err = fetch(sum)
		}
		if errors.Is(err, api.Exhausted) {
			tooMany, exhausted = min(tooMany, sum), err
			if middle := (from + to) / 2; middle > from {
				serve(from, middle)
				serve(middle, to)
				return
			}
		}
		for i := from; i < to; i++ {
			if shares[i].err = err; err == nil {
				shares[i].ids, ids = split(ids, counts[i])
			}
		}
	}
	serve(0, len(counts))
	return shares
}

// errCached sends the callers of a shared request to the sequence's buffer.
// Serving them directly could put their numbers above the buffer's.
var errCached = errors.New("the sequence is cached")

func (s *Sequence) sendRanges(ctx context.Context, counts []int64) ([]share[sequence.Range], error) {
	return divide(counts, func(count int64) (sequence.Range, error) {
		if s.held.Load() != noBuffer {
			return sequence.Range{}, errCached
		}
		drops := s.drops.Load()
		got, err := s.fetchRange(ctx, count)
		if err == nil && got.mode == api.Cached {
			err = cmp.Or(s.startBuffer(got, drops), errCached)
		}
		return got.Range, err
	}, sequence.Range.Split), nil
}

func (s *Sequence) sendTexts(ctx context.Context, counts []int64) ([]share[[]string], error) {
	return divide(counts, func(count int64) ([]string, error) {
		return s.client.fetchIDs(ctx, s.draw("next"), count)
	}, func(ids []string, count int64) (head, rest []string) {
		return ids[:count:count], ids[count:]
	}), nil
}

func (s *Sequence) draw(route string) request {
	return post(freely, "/v1/sequences/%s/%s", s.name, route).with("start", s.start)
}

func (c *Client) fetchIDs(ctx context.Context, r request, count int64) ([]string, error) {
	got, err := call[api.IDs](ctx, c, r.withInt("count", count))
	if err == nil && int64(len(got.IDs)) != count {
		return nil, api.Errorf(api.Internal, "the server sent %d IDs instead of %d", len(got.IDs), count)
	}
	return got.IDs, err
}

// grant is a range with what its reply said about it.
type grant struct {
	sequence.Range
	mode      api.Mode
	clusterID string
}

func (s *Sequence) fetchRange(ctx context.Context, count int64) (grant, error) {
	got, err := s.client.do(ctx, s.draw("ranges").withInt("count", count))
	if err != nil {
		return grant{}, err
	}
	body, err := decode[api.Range](got)
	if err != nil {
		return grant{}, err
	}
	// Counting on from a range that is not the one asked for could repeat numbers.
	if body.Increment < 1 || body.First < 0 || body.Last < body.First || int64((body.Last-body.First)/body.Increment) != count-1 {
		return grant{}, api.Errorf(api.Internal, "the server sent %s to %s by %s, which is not %d numbers", body.First, body.Last, body.Increment, count)
	}
	return grant{
		Range:     sequence.Range{First: int64(body.First), Step: int64(body.Increment), Count: count},
		mode:      api.Mode(got.header.Get(api.ModeHeader)),
		clusterID: got.header.Get(api.ClusterHeader),
	}, nil
}
