package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/peer"
	"github.com/raftid/raftid/internal/bench/report"
)

const (
	redisBenchmark  = "redis-benchmark"
	oneThreadLeader = "leader with GOMAXPROCS=1"
)

func newKey() string { return string(bench.AppendKey(nil)) }

// incr returns a trial of redis-benchmark. That takes a count and not a time,
// so each round's warm-up also finds the count that fills the round.
func (s *session) incr(c report.Case, endpoint bench.Endpoint) *trial {
	tool := peer.Incr{Endpoint: endpoint, Connections: c.Connections, Pipeline: c.Batch, Key: newKey()}
	return &trial{Row: report.Row{Case: c}, run: func(length time.Duration) (bench.Result, error) {
		var warmup bench.Result
		for count := int64(20 * c.Connections * c.Batch); warmup.Seconds < warmupShare*length.Seconds()/2; count *= 3 {
			var err error
			if warmup, err = tool.Run(s.ctx, count); cmp.Or(err, warmup.Err()) != nil {
				return warmup, err
			}
		}
		return tool.Run(s.ctx, int64(warmup.Rate*length.Seconds()))
	}}
}

// redisLine is one load on each of the four servers.
type redisLine struct{ leader, follower, memory, durable *trial }

// redisLines starts the servers. It returns raftid, and a function that makes a line.
func (s *session) redisLines(makeTrial func(report.Case, bench.Endpoint) *trial) (*cluster, func(connections, pipeline int) redisLine) {
	c := s.startCluster(shape{})
	memory, durable := s.startRedis(memoryRedis), s.startRedis(durableRedis)
	return c, func(connections, pipeline int) redisLine {
		at := func(system string, isPeer bool, endpoint bench.Endpoint) *trial {
			return makeTrial(report.Case{System: system, Call: "INCR", Via: redisBenchmark, Connections: connections, Batch: pipeline, Peer: isPeer}, endpoint)
		}
		return redisLine{
			at(c.leader.role, false, c.leader.redis), at(c.follower.role, false, c.follower.redis),
			at(memoryRedis, true, memory.Endpoint), at(durableRedis, true, durable.Endpoint),
		}
	}
}

func (l redisLine) trials() []*trial { return []*trial{l.memory, l.leader, l.durable, l.follower} }

func (l redisLine) name() string {
	switch {
	case l.leader.Connections == 1:
		return "one connection"
	case l.leader.Batch == 1:
		return "unpipelined"
	}
	return fmt.Sprint("pipeline ", l.leader.Batch)
}

// compareLine holds the leader to its targets against each Redis.
func (s *session) compareLine(l redisLine, memory, durable report.Target) {
	s.ratio(l.name()+", leader / "+memoryRedis, l.leader, l.memory, memory)
	s.ratio(l.name()+", leader / "+durableRedis, l.leader, l.durable, durable)
	s.ratio(l.name()+", follower / "+memoryRedis, l.follower, l.memory, none)
	s.ratio(l.name()+", follower / "+durableRedis, l.follower, l.durable, none)
}

func measureRedis(s *session) {
	c, line := s.redisLines(s.incr)
	single, bare := s.startCluster(shape{oneThread: true}), s.startBare(peer.BareRESP, c)
	for _, spec := range []struct {
		connections, pipeline int
		memory, durable       report.Target
	}{
		{usual, 1, report.AtLeast(0.9), report.AtLeast(1.5)},
		{usual, 16, none, report.AtLeast(2)},
		{usual, 128, report.AtLeast(2), none},
		{1, 1, none, report.AtLeast(2)},
	} {
		l := line(spec.connections, spec.pipeline)
		load := l.leader.Case
		load.System = oneThreadLeader
		oneThread := s.incr(load, single.leader.redis)
		ceiling := s.incr(peerCase("bare responder", "INCR", redisBenchmark, spec.connections, spec.pipeline), bare)
		s.measure(1, append(l.trials(), oneThread, ceiling)...)
		s.compareLine(l, spec.memory, spec.durable)
		for _, t := range []*trial{oneThread, ceiling} {
			s.ratio(l.name()+", "+t.System+" / "+memoryRedis, t, l.memory, none)
			s.ratio(l.name()+", "+t.System+" / "+durableRedis, t, l.durable, none)
		}
	}
}

// measureRedisKeys starts every round on an empty key space, and sends a fifth
// as many commands as it has keys. Nine in ten of them make a key.
func measureRedisKeys(s *session) {
	var c *cluster
	commandsPerEntry := make(map[report.Case][]float64)
	c, line := s.redisLines(func(load report.Case, endpoint bench.Endpoint) *trial {
		tool := peer.Incr{Endpoint: endpoint, Connections: load.Connections, Pipeline: load.Batch, Keys: s.sequences}
		return &trial{Row: report.Row{Case: load}, run: func(time.Duration) (bench.Result, error) {
			tool.Key = newKey()
			before := s.applied(c)
			result, err := tool.Run(s.ctx, int64(s.sequences/5))
			entries := cmp.Or(s.applied(c)-before, 1)
			commandsPerEntry[load] = append(commandsPerEntry[load], float64(result.Calls)/float64(entries))
			return result, err
		}}
	})
	for _, pipeline := range []int{1, 16} {
		l := line(usual, pipeline)
		s.measure(1, l.trials()...)
		s.compareLine(l, none, none)
		for _, t := range []*trial{l.leader, l.follower} {
			if t.measured() {
				s.figure(l.name()+", "+t.System+": commands that share a commit", report.Median(commandsPerEntry[t.Case]), "", report.AtLeast(2))
			}
		}
	}
}
