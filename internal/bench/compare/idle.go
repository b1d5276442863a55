package main

import (
	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// measureIdle first uses the cluster, so that its buffers and leases exist.
func measureIdle(s *session) {
	c := s.startCluster(shape{})
	for _, kind := range bench.Kinds {
		w := s.workload(c, kind, 1)
		for _, n := range c.nodes {
			s.repeat(w.HTTP(n.http), 1, 10)
		}
	}
	s.sleep(s.rounded(2))
	before := s.applied(c)
	s.figure("idle CPU of a node", s.idleCPU(c, s.rounded(10)), "%", report.AtMost(1))
	s.figure("log entries while idle", float64(s.applied(c)-before), "", none)
	s.figure("resident memory of a node", c.memory(resident), "MB", none)
}

// measureBurst gives each kind a cluster of its own, so that no burst finds
// its cluster woken by another. A burst has no warm-up and one round.
func measureBurst(s *session) {
	kinds := []bench.Kind{bench.Ordered, bench.Cached, bench.Snowflake}
	var trials []*trial
	var openers []bench.Opener
	for _, kind := range kinds {
		c := s.startCluster(shape{})
		w := s.workload(c, kind, 1)
		t := s.draw(w, viaHTTP, c.leader, usual)
		check(must(t.run(s.duration)).Err())
		trials, openers = append(trials, t), append(openers, w.HTTP(c.leader.http))
	}
	s.figure("pause", s.idle.Minutes(), "min", none)
	s.figure("idle CPU of a node", s.idleCPU(s.clusters[0], s.idle), "%", report.AtMost(1))

	for i, steady := range trials {
		result := must(bench.Run(s.ctx, bench.Load{Open: openers[i], Connections: usual, Duration: s.duration}))
		burst := &trial{Row: report.NewRow(steady.Case, []bench.Result{result})}
		s.result.Rows = append(s.result.Rows, burst.as(steady.Call+", burst").Row)
		s.measure(1, steady)
		s.ratio(burst.Call+" / steady", burst, steady, none)
		s.figure(burst.Call+": slowest call", burst.Max.Seconds()*1000, "ms", none)
	}
}
