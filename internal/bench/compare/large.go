package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

const (
	heapInterval   = 100 * time.Millisecond
	catchUpTimeout = 20 * time.Minute
)

// peakHeap runs body, and returns the most megabytes of Go heap that any of
// the nodes had in use meanwhile.
func (s *session) peakHeap(nodes []*node, body func()) float64 {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	peaks := make([]float64, len(nodes))
	sample := func(ctx context.Context, i int) error {
		bytes, err := nodes[i].metric(ctx, "go_memstats_heap_inuse_bytes")
		peaks[i] = max(peaks[i], bytes/megabyte)
		return err
	}
	var watchers sync.WaitGroup
	for i := range nodes {
		watchers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(heapInterval) {
				_ = sample(ctx, i) // a node may still be starting; the last sample must succeed
			}
		})
	}
	body()
	cancel()
	watchers.Wait()
	for i := range nodes {
		check(sample(s.ctx, i))
	}
	return slices.Max(peaks)
}

// archive is a cluster with a number of records.
type archive struct {
	*cluster
	bench.Workload
	size int
}

func (s *session) newArchive(size int) archive {
	c := s.startCluster(shape{})
	return archive{c, s.workload(c, bench.Gapless, 1), size}
}

// fill returns the rate at which each tenth of the records was stored.
func (s *session) fill(a archive) (rates []float64) {
	const connections, steps = 4, 10
	batch := min(a.Kind.MaxBatch(), a.size/steps)
	for step := range steps {
		showProgress(fmt.Sprintf("storing %d records: %d%%", a.size, 100*step/steps))
		calls := (a.size/steps + batch - 1) / batch
		rates = append(rates, s.repeat(a.InBatches(batch).HTTP(a.leader.http), connections, calls).Rate)
	}
	showProgress("")
	return rates
}

// trials returns single writes, batches, lookups by number and lookups by key.
func (s *session) trials(a archive) []*trial {
	const sampledKeys = 2000
	path := "/v1/sequences/" + a.Names[0] + "/records"
	anyID := func() string { return strconv.Itoa(1 + rand.IntN(a.size)) }
	keys := make([]string, min(sampledKeys, a.size))
	for i := range keys {
		keys[i] = must(a.leader.client.Sequence(a.Names[0]).Record(s.ctx, anyID())).Key
	}
	lookup := func(call string, suffix func() string) *trial {
		return s.load(report.Case{System: a.leader.role, Call: counted(call, a.size), Via: viaHTTP, Connections: 1, Batch: 1},
			bench.OverHTTP(a.leader.http, func(conn *bench.HTTPConn) func(*bench.Tally) error {
				return func(*bench.Tally) error {
					reply, err := conn.Do(http.MethodGet, path+suffix(), nil)
					if err == nil && !bytes.Contains(reply, []byte(bench.RecordData)) {
						return errors.New("the lookup found no record")
					}
					return err
				}
			}))
	}
	return []*trial{
		s.draw(a.Workload, viaHTTP, a.leader, usual).as(counted("write to %s", a.size)),
		s.draw(a.InBatches(100), viaHTTP, a.leader, usual).as(counted("write to %s", a.size)),
		lookup("get by number of %s", func() string { return "/" + anyID() }),
		lookup("get by key of %s", func() string { return "?key=" + keys[rand.IntN(len(keys))] }),
	}
}

// measureLarge fills two clusters, so that the sizes can take turns.
func measureLarge(s *session) {
	small, large := s.newArchive(s.records/10), s.newArchive(s.records)
	heapLimit := report.AtMost(200)
	s.fill(small)
	// The nodes take a snapshot after every few megabytes of log.
	var rates []float64
	s.figure("peak Go heap while filling, with its snapshots", s.peakHeap(large.nodes, func() { rates = s.fill(large) }), "MB", heapLimit)
	// Unlike the short rounds below, these include all the work that a node defers.
	s.figure("records stored a second, first tenth", rates[0], "", none)
	s.figure("records stored a second, last tenth", rates[len(rates)-1], "", none)
	s.figure("disk of a node", large.disk(), "MB", none)
	s.saveHeaps(large.cluster, "filled")

	few, many := s.trials(small), s.trials(large)
	// The lookups go first, and the batches are brief, because writes add to both sizes.
	s.measure(1, few[2], many[2], few[3], many[3])
	s.measure(1, few[0], many[0])
	s.measure(0.4, few[1], many[1])
	against := fmt.Sprintf(", %s records / %s", report.Number(float64(large.size)), report.Number(float64(small.size)))
	s.timeRatio("cost of a single write"+against, many[0], few[0], cost, report.AtMost(1.5))
	s.timeRatio("cost of a write in batches"+against, many[1], few[1], cost, report.AtMost(1.5))
	s.timeRatio("lookup by number"+against, many[2], few[2], p50, report.AtMost(1.5))
	s.timeRatio("lookup by key"+against, many[3], few[3], p50, report.AtMost(1.5))

	s.figure("ready after kill -9", s.restart(large.nodes[2]), "s", report.AtMost(5))
	s.figure("peak Go heap during a backup", s.peakHeap(large.nodes, func() {
		file, _, err := large.leader.client.Backup(s.ctx)
		check(err)
		defer file.Close()
		must(io.Copy(io.Discard, file))
	}), "MB", heapLimit)

	newcomer := s.wrap(large.cluster, must(large.Add()))
	newcomer.Join = []string{large.leader.PeerAddress()}
	s.figure("peak Go heap while a new node catches up", s.peakHeap(append(large.nodes, newcomer), func() {
		s.figure("time for a new node to catch up", timed(func() {
			check(newcomer.Start())
			check(newcomer.WaitReady(s.patient(catchUpTimeout)))
		}), "s", none)
	}), "MB", heapLimit)
}
