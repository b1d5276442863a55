package chaos

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
	"github.com/raftid/raftid/internal/localcluster"
)

// plantedBug is a change to the source, a scenario that brings it out, and the
// promise that the checks must then find broken.
type plantedBug struct {
	name           string
	file           string
	correct, wrong string
	scenario       func(*harness) (violations error)
	breaks         history.Promise
}

var plantedBugs = []plantedBug{
	{
		name: "no serving-lease check", file: "cluster/lease.go",
		correct:  "if age >= servingLease || t.ended.Load() {",
		wrong:    "if t.ended.Load() {",
		scenario: askDeposedLeader, breaks: history.Rising,
	},
	{
		name: "issuing before commit", file: "internal/issuer/cached.go",
		correct: "result, err := l.term.Commit(ctx, reserve)",
		wrong: `free := l.fsm.Sequence(reserve.Name).Remaining(reserve.Period)
			brief, cancel := context.WithTimeout(ctx, api.MaxWait/20)
			defer cancel()
			result, err := l.term.Commit(brief, reserve)
			if err != nil && !errors.Is(err, fsm.ErrStale) {
				result.Range, _ = free.Split(reserve.Demand.Share(free.Count))
				err = nil
			}`,
		scenario: askDeposedLeader, breaks: history.Unique,
	},
	{
		name: "a reused window", file: "fsm/lease.go",
		correct:  "return l.Worker, l.LastTick + 1, nil",
		wrong:    "return l.Worker, l.LastTick, nil",
		scenario: recycleWorker, breaks: history.Disjoint,
	},
	{
		name: "replay applied twice", file: "fsm/fsm.go",
		correct:  "if log.Index <= f.applied.Load() {",
		wrong:    "if false {",
		scenario: replayLog, breaks: history.Replicas,
	},
}

func TestPlantedBugsAreCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("each planted bug needs a build")
	}
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			violations := bug.scenario(newHarness(t, bug.build(t)))
			if !errors.Is(violations, bug.breaks) {
				t.Fatalf("the checks missed it: want %q broken, got %v", bug.breaks, violations)
			}
			t.Log(violations)
		})
	}
}

// The scenarios pass without the bugs, so it is the bugs that the checks catch.

func TestDeposedLeaderIssuesNothingStale(t *testing.T) { passes(t, askDeposedLeader) }
func TestRecycledWorkerGetsANewWindow(t *testing.T)    { passes(t, recycleWorker) }
func TestReplayChangesNothing(t *testing.T)            { passes(t, replayLog) }

func passes(t *testing.T, scenario func(*harness) error) {
	t.Parallel()
	h := newHarness(t, binary)
	h.must(scenario(h))
}

// build compiles raftid with the bug, and leaves the source as it is.
func (b plantedBug) build(t *testing.T) string {
	t.Helper()
	original, err := filepath.Abs(filepath.Join("..", "..", b.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(original)
	if err != nil || strings.Count(string(source), b.correct) != 1 {
		t.Fatalf("%s must hold %q once (%v); plant this bug in the code that has replaced it", b.file, b.correct, err)
	}
	dir := t.TempDir()
	mutant, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: mutant}})
	err = errors.Join(err,
		os.WriteFile(mutant, []byte(strings.Replace(string(source), b.correct, b.wrong, 1)), 0o600),
		os.WriteFile(overlay, replacements, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	path, err := localcluster.Build(t.Context(), dir, "-tags=chaos", "-overlay="+overlay)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// askDeposedLeader draws from a leader that cannot find out that it has been
// replaced: it is cut off, and Raft is stuck in a write to its disk.
func askDeposedLeader(h *harness) error {
	// answerTime is ample for an answer from memory.
	const answerTime = time.Second
	h.heal()
	cachedSequence.define(h)
	h.run(orderedSequence.next(1000, 0))
	h.awaitTraffic(300) // so that the leader holds many numbers
	old, heir := h.leader, h.follower()
	h.await("a first cached number", func() error { return cachedSequence.drawRange(old, 1) })
	h.stopClients()
	h.await("a fresh lease", func() error { return orderedSequence.drawRange(old, 1) })

	old.isolate()
	old.board.DiskDelay.Store(int64(time.Hour))
	var stuck sync.WaitGroup
	// A refill that is under way also keeps the idle buffer from being handed back.
	stuck.Go(func() { _ = orderedSequence.drawRange(old, api.MaxRangeCount) })
	stuck.Go(func() { _ = cachedSequence.drawRange(old, api.MaxRangeCount) })
	h.await("the heir to serve", func() error {
		return errors.Join(orderedSequence.drawRange(heir, 1), cachedSequence.drawRange(heir, api.MaxRangeCount))
	})
	stuck.Go(func() { _ = orderedSequence.drawRange(old, 1) })
	time.Sleep(answerTime)
	h.heal()
	stuck.Wait()
	return h.history.Check()
}

// recycleWorker passes one worker ID from holder to holder as fast as it can.
func recycleWorker(h *harness) error {
	h.heal()
	single := namespace{name: "single", workers: 1}
	single.define(h)
	for range 30 {
		h.await("a lease", func() error { return single.lease(h.leader, false) })
	}
	return h.history.Check()
}

// replayLog restarts a node whose state file is ahead of its last snapshot.
func replayLog(h *harness) error {
	h.useDefaultSnapshots()
	h.heal()
	h.run(orderedSequence.next(10, lightPause))
	h.awaitTraffic(20)
	h.stopClients()
	h.restart(h.follower())
	return errors.Join(h.compareReplicas(), h.history.Check())
}
