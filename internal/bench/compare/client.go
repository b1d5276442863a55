package main

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	bwmarrin "github.com/bwmarrin/snowflake"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

const (
	// stride is how many IDs a loop draws between looks at the clock.
	stride = 1 << 18
	// ceiling is the default layout's 4,096 IDs a millisecond.
	ceiling        = 4_096_000
	severalWorkers = 8
)

// rising counts the IDs that are not above the one before. It is the only
// check that is cheap enough at a few nanoseconds an ID.
type rising struct{ last, faults int64 }

func (r rising) see(id int64) rising {
	if id <= r.last {
		r.faults++
	}
	r.last = id
	return r
}

// loop returns the trial of one goroutine that draws stride IDs at a time.
// Every draw has a loop of its own: a call through a func would cost as much.
func loop(c report.Case, draw func(rising) (rising, error)) *trial {
	c.Via, c.Connections, c.Batch = "in-process", 1, 1
	var seen rising
	return &trial{Row: report.Row{Case: c}, run: func(length time.Duration) (result bench.Result, err error) {
		for _, phase := range []time.Duration{time.Duration(warmupShare * float64(length)), length} {
			result = bench.Result{}
			for began := time.Now(); err == nil && result.Seconds < phase.Seconds(); result.Seconds = time.Since(began).Seconds() {
				seen, err = draw(seen)
				result.IDs += stride
			}
		}
		if err != nil {
			return bench.Result{}, err
		}
		result.Rate, result.Duplicates = float64(result.IDs)/result.Seconds, seen.faults
		return result, nil
	}}
}

func ours(call string) report.Case { return report.Case{System: "client", Call: call} }

func (s *session) generatorLoop(c *cluster, workers int) *trial {
	generator := must(c.leader.client.Generator(s.ctx, client.DefaultNamespace, client.GeneratorConfig{Workers: workers}))
	return loop(ours(fmt.Sprint("snowflake, workers: ", workers)), func(seen rising) (rising, error) {
		for range stride {
			id, err := generator.Next(s.ctx)
			if err != nil {
				return seen, err
			}
			seen = seen.see(id)
		}
		return seen, nil
	})
}

func (s *session) cachedLoops(c *cluster) (next, iterator *trial) {
	w := s.workload(c, bench.Cached, 2)
	ctx, first, second := s.ctx, c.leader.client.Sequence(w.Names[0]), c.leader.client.Sequence(w.Names[1])
	next = loop(ours("cached Next"), func(seen rising) (rising, error) {
		for range stride {
			id, err := first.Next(ctx)
			if err != nil {
				return seen, err
			}
			seen = seen.see(id)
		}
		return seen, nil
	})
	return next, loop(ours("cached iterator"), func(seen rising) (rising, error) { return iterate(ctx, second, seen) })
}

func iterate(ctx context.Context, sequence *client.Sequence, seen rising) (rising, error) {
	left := stride
	for id, err := range sequence.All(ctx) {
		if err != nil {
			return seen, err
		}
		seen = seen.see(id)
		if left--; left == 0 {
			break
		}
	}
	return seen, nil
}

var counter atomic.Int64

func addAtomically(seen rising) (rising, error) {
	for range stride {
		seen = seen.see(counter.Add(1))
	}
	return seen, nil
}

func bwmarrinLoop() *trial {
	generator := must(bwmarrin.NewNode(1))
	return loop(report.Case{System: "bwmarrin/snowflake", Call: "Generate", Peer: true}, func(seen rising) (rising, error) {
		for range stride {
			seen = seen.see(generator.Generate().Int64())
		}
		return seen, nil
	})
}

// allocations returns the whole process's allocations for each million IDs of a round.
func (s *session) allocations(t *trial) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := must(t.run(s.duration))
	runtime.ReadMemStats(&after)
	return 1e6 * float64(after.Mallocs-before.Mallocs) / float64(result.IDs)
}

func measureClient(s *session) {
	c := s.startCluster(shape{})
	add := loop(report.Case{System: "sync/atomic", Call: "Add", Peer: true}, addAtomically)
	next, iterator := s.cachedLoops(c)
	one, several, other := s.generatorLoop(c, 1), s.generatorLoop(c, severalWorkers), bwmarrinLoop()
	w := s.workload(c, bench.Ordered, 1)
	shared, unshared := s.draw(w, viaClient, c.leader, 1000), s.draw(w, viaHTTP, c.leader, usual)
	s.measure(0.75, next, add, iterator, one, other, several, shared, unshared)

	s.timeRatio("cost of cached Next / an atomic add", next, add, cost, report.AtMost(1.5))
	s.timeRatio("cost of an iterator's ID / an atomic add", iterator, add, cost, report.AtMost(0.5))
	if next.measured() {
		// Next allocates nothing itself; a refill is an HTTP request, which does.
		s.figure("allocations in a million cached Next calls, refills included", s.allocations(next), "", report.AtMost(100))
	}
	if one.measured() {
		s.add(report.RateRatio("one worker / the layout's ceiling", one.Row, report.Row{Rate: ceiling}, report.AtLeast(0.99)))
	}
	s.ratio("one worker / bwmarrin", one, other, none)
	s.ratio(counted("%s workers / bwmarrin", severalWorkers), several, other, report.AtLeast(4))
	s.ratio("ordered from 1,000 goroutines / one HTTP request an ID", shared, unshared, report.AtLeast(10))
}
