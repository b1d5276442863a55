package main

import (
	"context"
	"fmt"
	"math/bits"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// acquire takes leases in a new namespace that has room for them.
func (s *session) acquire(c *cluster, namespace string, count int) []api.Lease {
	workerBits := max(bits.Len(uint(count)), 10)
	_, _, err := c.leader.client.CreateNamespace(s.ctx, namespace, api.NamespaceSpec{
		Epoch: time.Now().Truncate(24 * time.Hour).Add(-24 * time.Hour), Tick: api.Duration(time.Millisecond),
		TimeBits: 41, WorkerBits: workerBits, SequenceBits: 22 - workerBits,
	})
	check(err)
	leases := make([]api.Lease, count)
	var taken atomic.Int64
	s.repeat(connectionless(func(ctx context.Context, t *bench.Tally) error {
		lease, err := c.leader.client.Acquire(ctx, namespace, api.LeaseRequest{Module: "bench", Host: "bench"})
		if err == nil {
			leases[taken.Add(1)-1] = lease
			t.Add(0, lease.Worker)
		}
		return err
	}), usual, count)
	return leases
}

// renewing renews the leases in turn.
func renewing(n *node, namespace string, leases []api.Lease) bench.Opener {
	var turn atomic.Int64
	return bench.OverHTTP(n.http, func(conn *bench.HTTPConn) func(*bench.Tally) error {
		return func(*bench.Tally) error {
			lease := leases[int(turn.Add(1))%len(leases)]
			_, err := conn.Do(http.MethodPost, fmt.Sprintf("/v1/snowflakes/%s/workers/%d/renew", namespace, lease.Worker), fmt.Appendf(nil, `{"token":%q}`, lease.Token))
			return err
		}
	})
}

func measureLeases(s *session) {
	const namespace = "leases"
	c := s.startCluster(shape{})
	renew := renewing(c.leader, namespace, s.acquire(c, namespace, s.leases))
	renewals := func(connections int) *trial {
		return s.load(report.Case{System: c.leader.role, Call: counted("renew %s leases", s.leases), Via: viaHTTP, Connections: connections, Batch: 1}, renew)
	}
	w := s.workload(c, bench.Ordered, 1)
	alone, beside := s.draw(w, viaHTTP, c.leader, usual), s.draw(w, viaHTTP, c.leader, usual).as("ordered, beside renewals")
	// Each lease is renewed about once a second, 200 times as often as by default.
	background := bench.Load{Open: renew, Connections: usual, Pause: usual * time.Second / time.Duration(s.leases)}
	beside.run = func(length time.Duration) (result bench.Result, err error) {
		renewed := s.during(background, func() { result, err = alone.run(length) })
		result.AddFaults(renewed)
		return result, err
	}
	s.measure(0.75, alone, beside, renewals(usual))
	s.ratio("ordered while every lease is renewed each second / alone", beside, alone, none)

	// A lone caller's writes share nothing, so each is a commit.
	before := s.applied(c)
	result := must(renewals(1).run(s.duration))
	check(result.Err())
	s.figure("commits a second, one after another", float64(s.applied(c)-before)/(result.Seconds*(1+warmupShare)), "", none)
}
