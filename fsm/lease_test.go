package fsm_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
)

func withWorkers(t *testing.T, count int64) *replica {
	t.Helper()
	r := newReplica(t)
	r.do(r.createNamespace("n", api.NamespaceSpec{Workers: &api.WorkerRange{Max: count - 1}, MaxTTL: api.Duration(time.Hour)}))
	return r
}

func acquire(token string, ttl time.Duration) fsm.Acquire {
	return fsm.Acquire{Namespace: "n", Holder: fsm.HolderOf(token), TTL: ttl, Module: "same", Host: "same"}
}

func TestCrashingHoldersNeverOverlapOrRunTheWorkersDry(t *testing.T) {
	r, random := withWorkers(t, 8), rand.New(rand.NewPCG(1, 2))
	ends, refusals := map[int64]time.Time{}, 0
	for cycle := 0; cycle < 1000; r.now += random.Int64N(2000) {
		result := r.commit(acquire(fmt.Sprint(r.request()), 10*time.Second))[0]
		if result.Err != nil {
			equal(t, "refusal", api.AsError(result.Err).Code, api.Exhausted)
			if refusals++; refusals > 5000 {
				t.Fatalf("the workers ran dry after %d cycles", cycle)
			}
			continue
		}
		if l := result.Lease; !l.NotBefore.After(ends[l.Worker]) {
			t.Fatalf("%+v overlaps a window that ended at %s", l, ends[l.Worker])
		}
		ends[result.Lease.Worker] = result.Lease.NotAfter
		cycle++
	}
	equal(t, "workers used", len(ends), 8)
	equal(t, "ever full", refusals > 0, true)
}

func TestTheLongestIdleWorkerIsRecycledFirst(t *testing.T) {
	r := withWorkers(t, 3)
	for i, ttl := range []time.Duration{30 * time.Second, 10 * time.Second, 20 * time.Second} {
		r.do(acquire(fmt.Sprint(i), ttl))
	}
	r.now += time.Minute.Milliseconds()
	for i, want := range []int64{1, 2, 0} {
		equal(t, "worker", r.do(acquire(fmt.Sprint("later", i), time.Minute)).Lease.Worker, want)
	}
}

func TestARetriedAcquireGetsTheSameLease(t *testing.T) {
	r := withWorkers(t, 2)
	first := r.do(acquire("a", time.Minute)).Lease
	equal(t, "lease", r.do(acquire("a", time.Minute)).Lease, first)
}

func TestRenewalOnlyRaisesTheEndAndNeverPastMaxTTL(t *testing.T) {
	r := withWorkers(t, 1)
	granted := r.do(acquire("a", time.Minute)).Lease
	renew := fsm.Renew{Namespace: "n", Holder: fsm.HolderOf("a"), TTL: 2 * time.Second}
	equal(t, "after a short renewal", r.do(renew).Lease.NotAfter, granted.NotAfter)
	renew.TTL = time.Hour + time.Millisecond
	r.refuses(renew, api.Invalid)
	renew.TTL = time.Hour
	r.do(renew)
	equal(t, "after two long ones", r.do(renew).Lease.NotAfter, api.Time(r.now).Add(time.Hour))

	r.refuses(fsm.Renew{Namespace: "n", Holder: fsm.HolderOf("b")}, api.LeaseLost)
	r.now += time.Hour.Milliseconds() + 1
	r.refuses(renew, api.LeaseLost)
}

func TestReleaseKillsTheTokenAndFreesOnlyWhatWasNotUsed(t *testing.T) {
	for name, test := range map[string]struct {
		lastUsed *int64
		nextFrom int64 // zero if the worker stays taken
	}{
		"last used in the window": {new(int64(newYear + 500)), newYear + 501},
		"last used before it":     {new(int64(newYear - 9000)), newYear + 1},
		"last used after it":      {new(int64(newYear + 9_000_000)), 0},
		"last used not given":     {nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := withWorkers(t, 1)
			r.do(acquire("a", time.Minute))
			release := fsm.Release{Namespace: "n", Holder: fsm.HolderOf("a"), LastUsed: test.lastUsed, Request: 1}
			r.do(release)
			r.do(release)
			release.Request = 2
			r.refuses(release, api.LeaseLost)
			r.refuses(fsm.Renew{Namespace: "n", Holder: fsm.HolderOf("a")}, api.LeaseLost)
			if test.nextFrom == 0 {
				r.refuses(acquire("b", time.Minute), api.Exhausted)
			} else {
				equal(t, "the next window's start", r.do(acquire("b", time.Minute)).Lease.NotBefore, api.Time(test.nextFrom))
			}
		})
	}
}

func TestARangeOfWorkersCanBeWidenedButNotNarrowed(t *testing.T) {
	r := newReplica(t)
	between := func(low, high int64) fsm.Command {
		return r.createNamespace("n", api.NamespaceSpec{Workers: &api.WorkerRange{Min: low, Max: high}})
	}
	r.do(between(5, 5))
	r.do(acquire("a", 0))
	r.refuses(acquire("b", 0), api.Exhausted)
	r.refuses(between(6, 9), api.Conflict)
	r.do(between(4, 5))
	equal(t, "worker", r.do(acquire("b", 0)).Lease.Worker, 4)
}
