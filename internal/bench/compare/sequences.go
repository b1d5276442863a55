package main

import (
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// Buffers follow recent demand, which ends during the other cases' turns. Each
// sequence then waits for a few commits before it counts as busy, which for
// thousands of them takes stockingRounds.
const stockingRounds = 6

// overSequences returns the trial of the first count sequences of a workload,
// with a warm-up of some rounds' length.
func (s *session) overSequences(n *node, w bench.Workload, count int, skewed bool, warmup int) *trial {
	w.Names, w.Skewed = w.Names[:count], skewed
	name := counted(string(w.Kind)+" x %s", count)
	if skewed {
		name += ", skewed"
	}
	open := w.HTTP(n.http)
	t := s.draw(w, viaHTTP, n, usual).as(name)
	t.run = func(length time.Duration) (bench.Result, error) {
		return bench.Run(s.ctx, bench.Load{Open: open, Connections: usual, Warmup: time.Duration(warmup) * length, Duration: length})
	}
	return t
}

func measureSequences(s *session) {
	c := s.startCluster(shape{})
	goroutines := func() float64 {
		return c.largest(func(n *node) float64 { return must(n.metric(s.ctx, "go_goroutines")) })
	}
	before := goroutines()
	all, tenth := s.sequences, s.sequences/10
	var w bench.Workload
	// A client of its own, so that its connections are gone before the count.
	s.scope(func() {
		creator := s.connect(c.leader.Node, c.token)
		w = bench.NewWorkload(bench.Ordered, all)
		s.figure("sequences created a second", float64(all)/timed(func() { check(w.Create(s.ctx, creator)) }), "", none)
	})
	one, busy := s.overSequences(c.leader, w, 1, false, 2), s.overSequences(c.leader, w, tenth, false, stockingRounds)
	busySkewed := s.overSequences(c.leader, w, tenth, true, 2)
	most, mostSkewed := s.overSequences(c.leader, w, all, false, 2), s.overSequences(c.leader, w, all, true, 2)
	waking := s.overSequences(c.leader, w, tenth, false, 0).as(busy.Call + ", from idle")
	run := waking.run
	waking.run = func(length time.Duration) (bench.Result, error) {
		s.sleep(stockingRounds * length)
		return run(length)
	}
	s.measure(1, one, busy, busySkewed, most, mostSkewed, waking)
	s.ratio(busy.Call+" / one", busy, one, report.AtLeast(0.7))
	for _, t := range []*trial{waking, busySkewed, most, mostSkewed} {
		s.ratio(t.Call+" / one", t, one, none)
	}

	with := counted("%s sequences: ", all)
	s.saveHeaps(c, "all")
	s.figure(with+"peak resident memory of a node", c.memory(peakResident), "MB", report.AtMost(300))
	s.sleep(s.rounded(2))
	// A timer for each sequence would show here.
	s.figure(with+"idle CPU of a node", s.idleCPU(c, s.rounded(4)), "%", none)
	s.figure(with+"goroutines more than with none", goroutines()-before, "", report.AtMost(100))
	s.figure(with+"ready after kill -9", s.restart(c.nodes[2]), "s", report.AtMost(2))

	cached := s.workload(c, bench.Cached, tenth)
	oneCached, busyCached := s.overSequences(c.leader, cached, 1, false, 2), s.overSequences(c.leader, cached, tenth, false, 2)
	s.measure(1, oneCached, busyCached)
	s.ratio(busyCached.Call+" / one", busyCached, oneCached, report.AtLeast(0.7))
}
