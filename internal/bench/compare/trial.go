package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// The usual number of connections, and the share of a round that warms up.
const (
	usual       = 50
	warmupShare = 0.2
)

const forever time.Duration = math.MaxInt64

// trial is a case, the way to run one round of it, and then its result.
type trial struct {
	report.Row
	run func(length time.Duration) (bench.Result, error)
}

func (t *trial) measured() bool { return len(t.Rates) > 0 }

// as renames the trial's call.
func (t *trial) as(call string) *trial {
	t.Call = call
	return t
}

// load returns a trial that keeps the case's connections busy.
func (s *session) load(c report.Case, open bench.Opener) *trial {
	return &trial{Row: report.Row{Case: c}, run: func(length time.Duration) (bench.Result, error) {
		warmup := time.Duration(warmupShare * float64(length))
		return bench.Run(s.ctx, bench.Load{Open: open, Connections: c.Connections, Warmup: warmup, Duration: length})
	}}
}

// measure runs each trial once a round, for a multiple of a round's length.
// Every other round goes backwards, so that neither drift nor what the case
// before left behind always falls on the same side.
func (s *session) measure(multiple float64, trials ...*trial) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return s.cases != nil && !s.cases.MatchString(t.String()) })
	rounds := make(map[*trial][]bench.Result)
	order := slices.Clone(trials)
	for round := range s.rounds {
		for i, t := range order {
			showProgress(fmt.Sprintf("round %d of %d, case %d of %d: %s", round+1, s.rounds, i+1, len(order), t))
			var result bench.Result
			var err error
			s.withProfiles(t, func() { result, err = t.run(s.rounded(multiple)) })
			check(s.ctx.Err())
			if err != nil {
				result.AddFaults(bench.Result{Failures: 1, FirstError: err.Error()})
			}
			rounds[t] = append(rounds[t], result)
		}
		slices.Reverse(order)
	}
	showProgress("")
	for _, t := range trials {
		t.Row = report.NewRow(t.Case, rounds[t])
		s.result.Rows = append(s.result.Rows, t.Row)
	}
	for _, c := range s.clusters {
		if term := must(c.leader.Status(s.ctx)).Term; term != c.term {
			check(fmt.Errorf("the term went from %d to %d under load, so the leader may have changed", c.term, term))
		}
	}
}

// ratio reports the rate of t as a multiple of the rate of base.
func (s *session) ratio(name string, t, base *trial, target report.Target) {
	if t.measured() && base.measured() {
		s.add(report.RateRatio(name, t.Row, base.Row, target))
	}
}

// timeRatio reports a time of t as a multiple of that of base.
func (s *session) timeRatio(name string, t, base *trial, of func(*trial) float64, target report.Target) {
	if t.measured() && base.measured() {
		figure := report.Ratio(name, of(t), of(base), target)
		figure.Problem = cmp.Or(t.Problem, base.Problem, figure.Problem)
		figure.PeerWins = base.Peer && figure.Value > 1
		s.add(figure)
	}
}

func p50(t *trial) float64 { return t.P50.Seconds() }
func p99(t *trial) float64 { return t.P99.Seconds() }

// cost is the time for one ID.
func cost(t *trial) float64 {
	if t.Rate == 0 {
		return 0
	}
	return 1 / t.Rate
}

// during keeps a load going while body runs.
func (s *session) during(load bench.Load, body func()) bench.Result {
	load.Duration, load.Done = forever, new(atomic.Bool)
	var result bench.Result
	var err error
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		result, err = bench.Run(s.ctx, load)
	}()
	func() {
		defer func() { load.Done.Store(true); <-finished }()
		body()
	}()
	check(err)
	return result
}

// repeat makes a number of calls, none of which may fail.
func (s *session) repeat(open bench.Opener, connections, calls int) bench.Result {
	result := must(bench.Run(s.ctx, bench.Load{Open: open, Connections: connections, Duration: forever, Calls: int64(max(calls, 1))}))
	check(cmp.Or(s.ctx.Err(), result.Err()))
	return result
}
