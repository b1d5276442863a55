package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
	"github.com/raftid/raftid/internal/localcluster"
)

const (
	probeInterval = 5 * time.Millisecond
	// The fault falls at a random point of the heartbeat's cycle.
	beforeFault, faultJitter = 500 * time.Millisecond, 200 * time.Millisecond
	failoverTimeout          = 30 * time.Second
)

// victim is a cluster of either system, seen from outside.
type victim struct {
	leader      *localcluster.Process
	peerAddress string
	network     *network
	survivors   bench.Opener
	// patient means that calls under way are waited for, to see if they fail.
	// etcd holds a call that it sent to a lost leader for seven seconds.
	patient bool
}

func (s *session) raftidVictim(network *network) victim {
	c := s.startCluster(shape{network: network})
	w := s.workload(c, bench.Ordered, 1)
	survivors := bench.Spread(w.HTTP(c.nodes[1].http), w.HTTP(c.nodes[2].http))
	s.repeat(survivors, 2, 2)
	return victim{c.leader.Process(), c.leader.PeerAddress(), network, survivors, true}
}

func (s *session) etcdVictim(network *network) victim {
	etcd := s.startEtcd(network)
	leader := must(etcd.Leader(s.ctx))
	var survivors []bench.Opener
	for _, member := range etcd.Members {
		if member != leader {
			survivors = append(survivors, member.Counter)
		}
	}
	s.repeat(bench.Spread(survivors...), 2, 2)
	return victim{leader.Process, leader.PeerAddress, network, bench.Spread(survivors...), false}
}

type fault struct {
	name string
	// signal is 0 for a partition.
	signal syscall.Signal
	bound  float64
}

func (f fault) strike(v victim) {
	if f.signal == 0 {
		v.network.isolate(v.leader.PID(), v.peerAddress)
	} else {
		check(v.leader.Signal(f.signal))
	}
}

// failOver returns the seconds from the fault to the first ID for a call that
// was sent after it. Calls start at a fixed pace, each on a new connection, so
// that no client's timeout or back-off is measured.
func (s *session) failOver(v victim, f fault) (seconds float64, faults bench.Result) {
	ctx, cancel := context.WithTimeout(s.ctx, failoverTimeout)
	defer cancel()
	var (
		probes sync.WaitGroup
		ledger bench.Ledger
		mu     sync.Mutex
		struck time.Time
	)
	served := make(chan time.Time, 1)
	probe := func(index int, afterFault bool) {
		var tally bench.Tally
		caller, err := v.survivors(ctx, index)
		if err == nil {
			err = caller.Call(&tally)
			caller.Close()
		}
		if err == nil && afterFault {
			select {
			case served <- time.Now():
			default:
			}
		}
		ledger.Take(&tally)
		if mu.Lock(); err != nil {
			faults.AddFaults(bench.Result{Failures: 1, FirstError: err.Error()})
		}
		mu.Unlock()
	}

	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	due := time.After(beforeFault + rand.N(faultJitter))
	for index := 0; seconds == 0; index++ {
		select {
		case <-ticker.C:
			// A signal takes a moment to stop every thread.
			afterFault := !struck.IsZero() && time.Since(struck) > probeInterval
			probes.Go(func() { probe(index, afterFault) })
		case <-due:
			f.strike(v)
			struck = time.Now()
		case at := <-served:
			seconds = at.Sub(struck).Seconds()
		case <-ctx.Done():
			check(fmt.Errorf("no ID came after the leader was %s: %w", f.name, ctx.Err()))
		}
	}
	if !v.patient {
		cancel()
	}
	probes.Wait()
	faults.Duplicates = ledger.Duplicates()
	return seconds, faults
}

// measureFailover uses a new cluster for each fault. Only partitions go through
// the proxies, which would hide that a dead process refuses connections.
func measureFailover(s *session) {
	for _, f := range []fault{{"killed", syscall.SIGKILL, 0.4}, {"frozen", syscall.SIGSTOP, 1}, {"partitioned", 0, 1}} {
		if s.cases != nil && !s.cases.MatchString(f.name) {
			continue
		}
		once := func(start func(*network) victim) (seconds float64, faults bench.Result) {
			s.scope(func() {
				var network *network
				if f.signal == 0 {
					network = s.newNetwork(0, true)
				}
				seconds, faults = s.failOver(start(network), f)
			})
			return seconds, faults
		}
		var ourTimes, etcdTimes []float64
		var total bench.Result
		// Election timeouts are random, so a median needs more rounds here.
		for round := range 2*s.rounds - 1 {
			showProgress(fmt.Sprintf("leader %s, round %d", f.name, round+1))
			seconds, faults := once(s.raftidVictim)
			total.AddFaults(faults)
			etcdSeconds, _ := once(s.etcdVictim)
			ourTimes, etcdTimes = append(ourTimes, seconds), append(etcdTimes, etcdSeconds)
		}
		showProgress("")
		name := "leader " + f.name + ": "
		s.figure(name+"raftid's median", report.Median(ourTimes), "s", none)
		s.figure(name+"raftid's longest", slices.Max(ourTimes), "s", none)
		s.figure(name+"etcd's median", report.Median(etcdTimes), "s", none)
		ratio := report.Ratio(name+"time to the next ID / etcd's", report.Median(ourTimes), report.Median(etcdTimes), report.AtMost(f.bound))
		ratio.PeerWins = ratio.Value > 1
		s.add(ratio)
		s.faultFigure(name+"failed calls on the other nodes", total)
	}
}

// faultFigure holds a run to no failed call and no duplicate.
func (s *session) faultFigure(name string, result bench.Result) {
	figure := report.Figure{Name: name, Value: float64(result.Failures), Target: report.AtMost(0)}
	if err := result.Err(); err != nil {
		figure.Problem = err.Error()
	}
	s.add(figure)
}
