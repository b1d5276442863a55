package client

import (
	"context"
	"errors"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/buffer"
	"github.com/raftid/raftid/internal/sequence"
)

// startBuffer serves the sequence from a buffer, beginning with first. drops is
// the handle's count from before first was asked for.
func (s *Sequence) startBuffer(first grant, drops int64) error {
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return ErrClosed
	}
	// Another call may have advanced the sequence, or heard from a new cluster, meanwhile.
	if s.drops.Load() == drops && (first.clusterID == c.clusterID || first.clusterID == "") {
		source := &prefetcher{sequence: s, first: first.Range, ceiling: api.MaxRangeCount}
		s.held.Store(buffer.New(buffer.Cached, source.reserve))
		c.holders[s] = struct{}{}
	}
	return nil
}

// drop abandons the numbers that the sequence holds. Waiting callers start over.
func (s *Sequence) drop() {
	s.drops.Add(1)
	if held := s.held.Swap(noBuffer); held != noBuffer {
		held.Close()
	}
}

func (s *Sequence) clusterChanged() { s.drop() }

func (s *Sequence) shutDown(context.Context) error {
	s.drop()
	return nil
}

// prefetcher fills one buffer, which calls it once at a time.
type prefetcher struct {
	sequence *Sequence
	// first is the range whose reply showed the sequence to be cached.
	first sequence.Range
	// ceiling bounds what is fetched beyond the least that is of use.
	ceiling int64
}

func (p *prefetcher) reserve(demand sequence.Demand) (sequence.Range, error) {
	if first := p.first; first.Count > 0 {
		p.first = sequence.Range{}
		return first, nil
	}
	for {
		count := max(demand.Least, min(demand.Need+demand.Ahead, p.ceiling))
		got, err := p.sequence.fetchRange(context.Background(), count)
		if count == demand.Least || !errors.Is(err, api.Exhausted) {
			return got.Range, err
		}
		// The end is near. Small steps reach it, and leave other holders their part.
		p.ceiling = count / 16
	}
}
