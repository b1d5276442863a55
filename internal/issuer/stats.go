package issuer

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
)

// reported bounds the sequences, and the namespaces, that Gauges names.
const reported = 20

type counters struct {
	ordered, cached, gapless, snowflakes, bufferWaits atomic.Uint64
}

// Stats is the node's counters since it started, and its state.
type Stats struct {
	cluster.Stats
	// These count the IDs that the node has answered with.
	Ordered, Cached, Gapless, Snowflakes uint64
	// BufferWaits counts the draws that found no numbers in the buffer.
	BufferWaits uint64
	Sealed      bool
}

// Stats returns the node's counters.
func (s *Issuer) Stats() Stats {
	c := &s.counters
	return Stats{
		Stats: s.node.Stats(), Ordered: c.ordered.Load(), Cached: c.cached.Load(), Gapless: c.gapless.Load(),
		Snowflakes: c.snowflakes.Load(), BufferWaits: c.bufferWaits.Load(), Sealed: s.fsm.Meta().Sealed,
	}
}

// Gauges is what is nearest to running out, going by this node's copy of the state.
type Gauges struct {
	// Sequences counts the sequences, and Fullest has those that have used most of their numbers.
	Sequences int
	Fullest   []Headroom
	// Leased counts the leases in use, and Namespaces has the namespaces that
	// are nearest to their last date or their last free worker ID.
	Leased     int
	Namespaces []api.Namespace
}

// Headroom is how many of a sequence's numbers are left, in its latest period.
type Headroom struct {
	Name             string
	Remaining, Total int64
}

func (h Headroom) left() float64 { return float64(h.Remaining) / float64(h.Total) }

// Gauges looks through the whole state, which takes a few milliseconds for 100,000 sequences.
func (s *Issuer) Gauges() (g Gauges) {
	s.fsm.Sequences("", func(q *fsm.Sequence) bool {
		if q.Deleted {
			return true
		}
		g.Sequences++
		h := Headroom{q.Name, q.Remaining(q.Period).Count, q.Definition.Above(min(q.Definition.Start-1, q.Mark), q.Period).Count}
		if len(g.Fullest) < reported || h.left() < g.Fullest[reported-1].left() {
			at, _ := slices.BinarySearchFunc(g.Fullest, h, func(a, b Headroom) int { return cmp.Or(cmp.Compare(a.left(), b.left()), -1) })
			g.Fullest = slices.Insert(g.Fullest, at, h)
			g.Fullest = g.Fullest[:min(len(g.Fullest), reported)]
		}
		return true
	})
	s.fsm.Namespaces("", s.node.Now(), func(n api.Namespace) bool {
		g.Leased, g.Namespaces = g.Leased+n.Leased, append(g.Namespaces, n)
		return true
	})
	if len(g.Namespaces) > reported {
		free := func(n api.Namespace) float64 { return 1 - float64(n.Leased)/float64(n.Workers.Max-n.Workers.Min+1) }
		slices.SortStableFunc(g.Namespaces, func(a, b api.Namespace) int { return a.LastUsable.Compare(b.LastUsable) })
		slices.SortStableFunc(g.Namespaces[reported/2:], func(a, b api.Namespace) int { return cmp.Compare(free(a), free(b)) })
		g.Namespaces = g.Namespaces[:reported]
	}
	return g
}
