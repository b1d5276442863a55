package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

const (
	soakSamples = 240
	// soakPause leaves the machine free for other work.
	soakPause = 10 * time.Millisecond
)

// expiringKeys makes Redis keys that live for a second, as rate limiters do.
func expiringKeys(n *node) bench.Opener {
	return bench.OverRedis(n.redis, func(conn *bench.RedisConn) func(*bench.Tally) error {
		return func(*bench.Tally) error {
			key := newKey()
			if err := conn.Do(nil, "INCR", key); err != nil {
				return err
			}
			return conn.Do(nil, "EXPIRE", key, "1")
		}
	})
}

// measureSoak has everything but gapless records, which are meant to pile up.
// It compares the peaks of the last and the second quarter: the log's file
// first grows to its working size, and the heap rises and falls.
func measureSoak(s *session) {
	const sequences, leases, namespace = 100, 100, "leases"
	c := s.startCluster(shape{})
	var loads []bench.Opener
	for _, kind := range []bench.Kind{bench.Ordered, bench.Cached, bench.Formatted, bench.Snowflake} {
		w := s.workload(c, kind, sequences)
		loads = append(loads, bench.Spread(w.HTTP(c.nodes[0].http), w.HTTP(c.nodes[1].http), w.HTTP(c.nodes[2].http)))
	}
	loads = append(loads, renewing(c.follower, namespace, s.acquire(c, namespace, leases)), expiringKeys(c.follower))

	var memory, disk []float64
	var total bench.Result
	body := func() {
		for sample := range soakSamples {
			s.sleep(s.soak / soakSamples)
			memory, disk = append(memory, c.memory(resident)), append(disk, c.disk())
			showProgress(fmt.Sprintf("%d%%: %.0f MB resident, %.0f MB on disk", 100*sample/soakSamples, memory[sample], disk[sample]))
		}
		showProgress("")
	}
	// Each load is a run of its own, since each numbers its sequences from 0.
	for _, open := range loads {
		inner := body
		body = func() {
			result := s.during(bench.Load{Open: open, Connections: len(c.nodes), Pause: soakPause}, inner)
			total.AddFaults(result)
			total.Calls += result.Calls
		}
	}
	before := s.applied(c)
	body()

	s.figure("length", s.soak.Minutes(), "min", none)
	s.figure("calls", float64(total.Calls), "", none)
	s.figure("log entries", float64(s.applied(c)-before), "", none)
	s.faultFigure("failed calls", total)
	s.level("resident memory", memory)
	s.level("disk", disk)
	s.saveHeaps(c, "end")
}

func (s *session) level(name string, megabytes []float64) {
	quarter := len(megabytes) / 4
	earlier, later := slices.Max(megabytes[quarter:2*quarter]), slices.Max(megabytes[3*quarter:])
	s.figure("peak "+name+" of a node, last quarter", later, "MB", none)
	s.add(report.Ratio("peak "+name+", last quarter / second", later, earlier, report.AtMost(1.1)))
}
