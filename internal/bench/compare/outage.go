package main

import (
	"errors"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

func measureOutage(s *session) {
	s.scope(s.rollingRestart)
	s.scope(s.loseQuorum)
}

// rollingRestart restarts the leader first, so the leadership moves at least once.
func (s *session) rollingRestart() {
	const connections = 10
	c := s.startCluster(shape{})
	w := s.workload(c, bench.Ordered, 1)
	var total bench.Result
	for i, n := range c.nodes {
		others := bench.Spread(w.HTTP(c.nodes[(i+1)%3].http), w.HTTP(c.nodes[(i+2)%3].http))
		result := s.during(bench.Load{Open: others, Connections: connections}, func() {
			s.sleep(s.rounded(0.3))
			check(n.Restart(s.patient(startTimeout)))
		})
		total.AddFaults(result)
		total.IDs, total.Max = total.IDs+result.IDs, max(total.Max, result.Max)
	}
	next := must(c.leader.client.Sequence(w.Names[0]).Next(s.ctx))
	s.faultFigure("rolling restart: failed calls on running nodes", total)
	s.figure("rolling restart: ordered numbers skipped", float64(next-1-total.IDs), "", report.AtMost(0))
	s.figure("rolling restart: slowest call", total.Max.Seconds(), "s", none)
}

func (s *session) loseQuorum() {
	const earlierCalls, laterCalls = 5000, 500
	c := s.startCluster(shape{})
	ordered := s.workload(c, bench.Ordered, 1)
	var held []bench.Opener
	for _, kind := range []bench.Kind{bench.Cached, bench.Snowflake} {
		open := s.workload(c, kind, 1).HTTP(c.follower.http)
		s.repeat(open, usual, earlierCalls)
		held = append(held, open)
	}
	c.nodes[0].Kill()
	c.nodes[2].Kill()

	caller := must(ordered.HTTP(c.follower.http)(s.ctx, 0))
	defer caller.Close()
	refusal := timed(func() {
		if err := caller.Call(new(bench.Tally)); !errors.Is(err, api.Unavailable) {
			check(errors.Join(errors.New("an ordered call without a quorum did not end as unavailable"), err))
		}
	})
	s.figure("no quorum: time to refuse an ordered call", refusal, "s", report.AtMost(5))
	var total bench.Result
	for _, open := range held {
		total.AddFaults(must(bench.Run(s.ctx, bench.Load{Open: open, Connections: 1, Duration: api.MaxWait, Calls: laterCalls})))
	}
	s.faultFigure("no quorum: failed cached and snowflake calls", total)
}
