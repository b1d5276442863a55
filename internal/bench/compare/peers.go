package main

import (
	"fmt"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/peer"
	"github.com/raftid/raftid/internal/bench/report"
)

func peerCase(system, call, via string, connections, batch int) report.Case {
	return report.Case{System: system, Call: call, Via: via, Connections: connections, Batch: batch, Peer: true}
}

func (s *session) startBare(bare peer.Bare, c *cluster) bench.Endpoint {
	server := must(bare.Start(s.ctx, s.dir, c.token))
	s.cleanup(server.Kill)
	return server.Endpoint
}

// echo gets the very requests that raftid does.
func (s *session) echo(c *cluster, w bench.Workload) *trial {
	return s.load(peerCase("bare echo", "counter", viaHTTP, usual, 1), w.HTTP(s.startBare(peer.BareEcho, c)))
}

const (
	memoryRedis  = "Redis in memory"
	durableRedis = "Redis with fsync"
)

func (s *session) startRedis(system string) *peer.Redis {
	server := must(peer.StartRedis(s.ctx, s.dir, system == durableRedis))
	s.cleanup(server.Kill)
	return server
}

func (s *session) startPostgres() *peer.Postgres {
	server := must(peer.StartPostgres(s.ctx, s.root))
	s.cleanup(server.Stop)
	return server
}

func (s *session) pgbench(server *peer.Postgres, call, script string, prepared bool, clients int) *trial {
	return &trial{
		Row: report.Row{Case: peerCase("PostgreSQL", call, "pgbench", clients, 1)},
		run: func(length time.Duration) (bench.Result, error) {
			return server.Run(s.ctx, script, prepared, clients, length)
		},
	}
}

func (s *session) startEtcd(network *network) *peer.Etcd {
	etcd := must(peer.StartEtcd(s.ctx, s.dir, network.advertise))
	s.cleanup(etcd.Kill)
	return etcd
}

func (s *session) etcdCounter(network *network) *trial {
	leader := must(s.startEtcd(network).Leader(s.ctx))
	return s.load(peerCase("etcd leader", "revision", "gRPC", usual, 1), leader.Counter)
}

func measureHTTP(s *session) {
	c := s.startCluster(shape{})
	w := s.workload(c, bench.Ordered, 1)
	cachedWorkload := s.workload(c, bench.Cached, 1)
	echo := s.echo(c, w)
	ordered, follower := s.draw(w, viaHTTP, c.leader, usual), s.draw(w, viaHTTP, c.follower, usual)
	cached := s.draw(cachedWorkload, viaHTTP, c.leader, usual)
	snowflake := s.draw(s.workload(c, bench.Snowflake, 1), viaHTTP, c.leader, usual)
	orderedBatch := s.draw(w.InBatches(1000), viaHTTP, c.leader, usual)
	cachedBatch := s.draw(cachedWorkload.InBatches(1000), viaHTTP, c.leader, usual)
	s.measure(1.5, ordered, echo, cached, snowflake, follower, orderedBatch, cachedBatch)

	for _, t := range []*trial{ordered, cached, snowflake} {
		s.ratio(t.Call+" at the leader / bare echo", t, echo, report.AtLeast(0.85))
	}
	s.ratio("ordered through a follower / bare echo", follower, echo, report.AtLeast(0.6))
	s.ratio("ordered in batches of 1,000 / singly", orderedBatch, ordered, report.AtLeast(200))
	s.ratio("cached in batches of 1,000 / singly", cachedBatch, cached, report.AtLeast(200))
	for _, t := range []*trial{ordered, cached, snowflake} {
		s.timeRatio(fmt.Sprintf("p99 of %s / bare echo's", t.Call), t, echo, p99, report.AtMost(1.5))
	}
	s.figure("peak resident memory of a node", c.memory(peakResident), "MB", report.AtMost(60))
	s.saveHeaps(c, "end")
}

func measurePeers(s *session) {
	c := s.startCluster(shape{})
	w := s.workload(c, bench.Ordered, 1)
	overHTTP, overRedis := s.draw(w, viaHTTP, c.leader, usual), s.draw(w, viaRedis, c.leader, usual)
	overClient := s.draw(w, viaClient, c.leader, usual)
	incr := func(system string) *trial {
		return s.load(peerCase(system, "INCR", viaRedis, usual, 1), w.Redis(s.startRedis(system).Endpoint))
	}
	postgres, etcd := s.startPostgres(), s.etcdCounter(nil)
	nextval := s.pgbench(postgres, "nextval", peer.NextvalScript, true, usual)
	unprepared := s.pgbench(postgres, "nextval unprepared", peer.NextvalScript, false, usual)
	memory, durable := incr(memoryRedis), incr(durableRedis)
	s.measure(1, overClient, overRedis, overHTTP, s.echo(c, w), memory, durable, nextval, unprepared, etcd)

	for _, t := range []*trial{overHTTP, overRedis, overClient} {
		s.ratio("ordered over "+t.Via+" / PostgreSQL nextval", t, nextval, report.AtLeast(2))
		s.ratio("ordered over "+t.Via+" / PostgreSQL nextval unprepared", t, unprepared, none)
		s.ratio("ordered over "+t.Via+" / etcd counter", t, etcd, report.AtLeast(10))
		s.ratio("ordered over "+t.Via+" / "+memoryRedis, t, memory, none)
		s.ratio("ordered over "+t.Via+" / "+durableRedis, t, durable, none)
	}
}

func measureRecords(s *session) {
	c := s.startCluster(shape{})
	w := s.workload(c, bench.Gapless, 1)
	postgres, redis := s.startPostgres(), s.startRedis(durableRedis)
	// Each of these is raftid, PostgreSQL and Redis.
	singly := func(clients int) []*trial {
		return []*trial{
			s.draw(w, viaHTTP, c.leader, clients),
			s.pgbench(postgres, "update, insert", peer.RecordScript, true, clients),
			s.load(peerCase(durableRedis, "Lua script", viaRedis, clients, 1), redis.Records(1)),
		}
	}
	many, one := singly(usual), singly(1)
	batch := s.draw(w.InBatches(100), viaHTTP, c.leader, usual)
	luaBatch := s.load(peerCase(durableRedis, "Lua script", viaRedis, usual, 100), redis.Records(100))
	s.measure(1, append(append(many, one...), batch, luaBatch)...)

	s.ratio("single records, 50 clients / PostgreSQL", many[0], many[1], report.AtLeast(5))
	s.ratio("batches of 100, 50 clients / "+durableRedis+", one record a script", batch, many[2], report.AtLeast(2))
	s.ratio("batches of 100, 50 clients / "+durableRedis+", 100 records a script", batch, luaBatch, report.AtLeast(2))
	s.ratio("single records, 50 clients / "+durableRedis, many[0], many[2], none)
	s.ratio("single records, one client / PostgreSQL", one[0], one[1], none)
	s.ratio("single records, one client / "+durableRedis, one[0], one[2], none)
}

func measureDelay(s *session) {
	network := s.newNetwork(s.roundTrip, false)
	c := s.startCluster(shape{network: network})
	w, records := s.workload(c, bench.Ordered, 1), s.workload(c, bench.Gapless, 1)
	ordered, etcd := s.draw(w, viaHTTP, c.leader, usual), s.etcdCounter(network)
	s.measure(0.5, ordered, etcd,
		s.draw(w, viaHTTP, c.follower, usual),
		s.draw(w, viaHTTP, c.follower, 1),
		s.draw(s.workload(c, bench.Cached, 1), viaHTTP, c.follower, usual),
		s.draw(s.workload(c, bench.Snowflake, 1), viaHTTP, c.follower, usual),
		s.draw(records, viaHTTP, c.leader, usual),
		s.draw(records, viaHTTP, c.follower, usual),
		s.draw(records, viaHTTP, c.leader, 1))
	s.figure("added to a round trip between nodes", s.roundTrip.Seconds()*1000, "ms", none)
	s.ratio("ordered at the leader / etcd counter", ordered, etcd, none)
}
