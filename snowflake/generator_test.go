package snowflake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/raftid/raftid/internal/api"
)

// user draws from a generator, and checks what holds of every ID.
type user struct {
	*Generator
	t       *testing.T
	cluster *cluster
	last    int64
}

func newUser(t *testing.T, c *cluster, workers int, ttl time.Duration) *user {
	u := &user{Generator: c.generator(workers, ttl), t: t, cluster: c}
	t.Cleanup(func() { _ = u.Close(context.Background()) })
	return u
}

func (u *user) next() Decoded {
	u.t.Helper()
	id, err := u.Next(u.t.Context())
	if err != nil {
		u.t.Fatal(err)
	}
	got, _ := u.cluster.layout.Decode(id)
	switch now := u.cluster.nowMillis(); {
	case id <= u.last:
		u.t.Fatalf("%d follows %d", id, u.last)
	case u.cluster.windowOf(id) < 0:
		u.t.Fatalf("%+v lies in no window", got)
	case got.UnixMillis > now:
		u.t.Fatalf("%+v was minted %d ms early", got, got.UnixMillis-now)
	}
	u.last = id
	return got
}

func (u *user) fails(want error) error {
	u.t.Helper()
	id, err := u.Next(u.t.Context())
	if !errors.Is(err, want) {
		u.t.Fatalf("Next = %d, %v; want %v", id, err, want)
	}
	return err
}

func rising(ids []int64) bool {
	return slices.IsSorted(ids) && len(slices.Compact(slices.Clone(ids))) == len(ids)
}

func TestIDsCarryTheClustersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(Default(), 4)
		u := newUser(t, c, 1, 0)
		for _, pause := range []time.Duration{0, time.Millisecond, time.Second, time.Hour} {
			time.Sleep(pause)
			if got := u.next(); got.UnixMillis != c.nowMillis() {
				t.Errorf("after %s the ID is %d ms old", pause, c.nowMillis()-got.UnixMillis)
			}
		}
	})
}

func TestLowRatesSpreadEvenlyOverShards(t *testing.T) {
	for _, name := range Presets() {
		for _, burst := range []int{1, 3, 4} {
			synctest.Test(t, func(t *testing.T) {
				layout := presets[name]
				u := newUser(t, newCluster(layout, 4), 1, 0)
				var shards [16]int
				for range 160 {
					time.Sleep(30 * time.Millisecond)
					for range burst {
						// Sonyflake's low bits are its worker, so its users shard by the sequence.
						shard := u.next().Sequence % 16
						if !layout.WorkerLast {
							shard = u.last % 16
						}
						shards[shard]++
					}
				}
				if slices.Min(shards[:]) != slices.Max(shards[:]) {
					t.Errorf("%s in bursts of %d: shards got %v", name, burst, shards)
				}
			})
		}
	}
}

func TestEachWorkerAddsTheLayoutsCeiling(t *testing.T) {
	for _, name := range []string{"default", "sonyflake", "js53"} {
		for _, workers := range []int{1, 5} {
			synctest.Test(t, func(t *testing.T) {
				const ticks = 20
				layout := presets[name]
				c := newCluster(layout, 8)
				u := newUser(t, c, workers, 0)
				u.next()
				time.Sleep(time.Second)
				began := time.Now()
				ids, err := u.Append(t.Context(), nil, ticks*workers<<layout.SequenceBits)
				if err != nil || !rising(ids) {
					t.Fatalf("%s with %d workers: the IDs do not rise, or %v", name, workers, err)
				}
				// Part of the first tick goes to the carried sequence. Any sooner would borrow time.
				if took := time.Since(began) / layout.tick(); took < ticks-1 || took > ticks {
					t.Errorf("%s with %d workers: %d full ticks took %d", name, workers, ticks, took)
				}
			})
		}
	}
}

func TestLateWakeUpAtTheCeilingSkipsNoTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(presets["js53"], 1)
		u := newUser(t, c, 1, 0)
		fill := func() (last Decoded) {
			for last.Sequence < 63 {
				last = u.next()
			}
			return last
		}
		full := fill()
		time.Sleep(2500 * time.Microsecond)
		if got := fill(); got.UnixMillis != full.UnixMillis+1 {
			t.Errorf("tick %d follows the full tick %d", got.UnixMillis, full.UnixMillis)
		}
		time.Sleep(catchUp)
		if got := u.next(); got.UnixMillis != c.nowMillis() {
			t.Errorf("after a real pause the ID is %d ms old", c.nowMillis()-got.UnixMillis)
		}
	})
}

func TestLargeBatchDoesNotStarveOtherCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := newUser(t, newCluster(presets["js53"], 1), 1, 0)
		var batch sync.WaitGroup
		defer batch.Wait()
		batch.Go(func() { _, _ = u.Append(t.Context(), nil, 64_000) })
		synctest.Wait()
		began := time.Now()
		if u.next(); time.Since(began) > 100*time.Millisecond {
			t.Errorf("one ID waited %s for a batch that takes a second", time.Since(began))
		}
	})
}

func TestFailedAppendAddsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := newUser(t, newCluster(presets["js53"], 1), 1, 0)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		for count, want := range map[int]error{-1: api.Invalid, 0: nil, 10_000: context.DeadlineExceeded, 1_000_000: api.Invalid} {
			if ids, err := u.Append(ctx, []int64{7}, count); !errors.Is(err, want) || !slices.Equal(ids, []int64{7}) {
				t.Errorf("a count of %d gives %d IDs and %v, want %v", count, len(ids), err, want)
			}
		}
	})
}

func TestWrongConfigIsRefused(t *testing.T) {
	c := newCluster(Default(), 1)
	for _, config := range []Config{
		{Leaser: c},
		{Layout: Default()},
		{Layout: Default(), Leaser: c, Workers: -1},
		{Layout: Default(), Leaser: c, Workers: MaxWorkers + 1},
		{Layout: presets["js53"], Leaser: c, Workers: 65},
	} {
		g := NewGenerator(config)
		_, nextErr := g.Next(t.Context())
		_, appendErr := g.Append(t.Context(), nil, 1)
		if !errors.Is(nextErr, api.Invalid) || !errors.Is(appendErr, api.Invalid) {
			t.Errorf("%+v: %v and %v", config, nextErr, appendErr)
		}
	}
}

func TestNextAllocatesNothing(t *testing.T) {
	u := newUser(t, newCluster(Default(), 1), 1, 0)
	u.next()
	ctx := t.Context()
	for _, pause := range []time.Duration{0, time.Millisecond} {
		if allocations := testing.AllocsPerRun(50, func() {
			time.Sleep(pause)
			_, _ = u.Next(ctx)
		}); allocations != 0 {
			t.Errorf("%v allocations with %s between calls", allocations, pause)
		}
	}
}

// This one runs on the real clock, so that Close and Abandon race with claims.
func TestConcurrentCallersGetDistinctIDsInsideTheReleasedWindows(t *testing.T) {
	c := newCluster(presets["js53"], 64)
	g := c.generator(3, 0)
	drawn := make([][]int64, 8)
	var callers, busy sync.WaitGroup
	busy.Add(len(drawn))
	for i := range drawn {
		callers.Go(func() {
			warm := sync.OnceFunc(busy.Done)
			defer warm()
			var err error
			for round := 0; err == nil; round++ {
				if round == 300 {
					warm()
				}
				if i == 0 && round%100 == 50 && round < 300 {
					g.Abandon()
				}
				drawn[i], err = g.Append(t.Context(), drawn[i], 1+i%3)
			}
			if !errors.Is(err, ErrClosed) || !rising(drawn[i]) {
				t.Errorf("caller %d: its IDs do not rise, or %v", i, err)
			}
		})
	}
	busy.Wait()
	if err := g.Close(t.Context()); err != nil {
		t.Error(err)
	}
	callers.Wait()
	all := slices.Concat(drawn...)
	if slices.Sort(all); !rising(all) {
		t.Error("an ID was minted twice")
	}
	if i := slices.IndexFunc(all, func(id int64) bool { return c.windowOf(id) < 0 }); i >= 0 {
		t.Errorf("%d lies in no window", all[i])
	}
}

// Three generators compete for two worker IDs through outages, slow replies,
// restarts and jumps of the cluster's time.
func TestNoFaultMakesAnIDRepeatFallOrLeaveItsWindow(t *testing.T) {
	total := 0
	rapid.Check(t, func(t *rapid.T) {
		layout := anyDefinition(t).Layout
		rapid.SyncTest(t, func(t *rapid.T) {
			ctx, c := context.Background(), newCluster(layout, 2)
			type holder struct {
				*Generator
				ids []int64
			}
			var all []*holder
			fresh := func() *holder {
				all = append(all, &holder{Generator: c.generator(rapid.IntRange(1, 2).Draw(t, "workers"), 3*time.Second)})
				return all[len(all)-1]
			}
			defer func() {
				for _, h := range all {
					_ = h.Close(ctx)
				}
			}()
			live := []*holder{fresh(), fresh(), fresh()}
			span := rapid.SampledFrom([]time.Duration{0, time.Millisecond, 700 * time.Millisecond, 2999 * time.Millisecond, 20 * time.Second})
			for range 60 {
				i, d := rapid.IntRange(0, 2).Draw(t, "holder"), span.Draw(t, "span")
				switch rapid.SampledFrom([]string{"mint", "mint", "mint", "mint", "pause", "heal", "outage", "lag", "jump", "abandon", "restart"}).Draw(t, "step") {
				case "mint":
					live[i].ids, _ = live[i].Append(ctx, live[i].ids, rapid.IntRange(1, 8).Draw(t, "count"))
				case "pause":
					time.Sleep(d)
				case "heal":
					c.with(func() { c.refusal, c.lag = nil, 0 })
				case "outage":
					c.with(func() { c.refusal = errNoLeader })
				case "lag":
					c.with(func() { c.lag = d })
				case "jump":
					c.with(func() { c.ahead += d })
				case "abandon":
					live[i].Abandon()
				case "restart":
					_ = live[i].Close(ctx)
					live[i] = fresh()
				}
				synctest.Wait()
			}
			owners := map[int]*holder{}
			for _, h := range all {
				if _ = h.Close(ctx); !rising(h.ids) {
					t.Fatalf("IDs do not rise: %v", h.ids)
				}
				for _, id := range h.ids {
					window := c.windowOf(id)
					if owner := owners[window]; window < 0 || owner != nil && owner != h {
						t.Fatalf("%d lies in window %d, which is not its holder's", id, window)
					}
					owners[window] = h
					total++
				}
			}
		})
	})
	if total < 1000 {
		t.Errorf("only %d IDs were minted, which proves little", total)
	}
}

func BenchmarkNext(b *testing.B) {
	for _, workers := range []int{1, 16} {
		b.Run(fmt.Sprint(workers, "workers"), func(b *testing.B) {
			ctx, g := b.Context(), newCluster(Default(), 1024).generator(workers, 0)
			defer func() { _ = g.Close(ctx) }()
			for b.Loop() {
				if _, err := g.Next(ctx); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
