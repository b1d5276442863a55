package buffer

import (
	"context"
	"errors"
	"flag"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

func TestMain(m *testing.M) {
	// -rapid.seed on the command line overrides this.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

var errDown = api.Errorf(api.Unavailable, "there is no leader")

// source is a sequence that a Buffer reserves from.
type source struct {
	mu               sync.Mutex
	next, step, left int64
	// gap is how many numbers other holders reserve between two calls.
	gap     int64
	latency time.Duration
	failure error
	calls   int
	granted []sequence.Range
}

func newSource() *source { return &source{next: 1, step: 1, left: math.MaxInt32} }

func (s *source) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *source) reserve(demand sequence.Demand) (got sequence.Range, err error) {
	var latency time.Duration
	s.with(func() {
		s.calls++
		got = sequence.Range{First: s.next, Step: s.step, Count: demand.Share(s.left)}
		if latency, err = s.latency, s.failure; err == nil && got.Count == 0 {
			err = api.Exhausted
		}
		if err == nil {
			s.next, s.left = got.At(got.Count+s.gap), s.left-got.Count
			s.granted = append(s.granted, got)
		}
	})
	time.Sleep(latency)
	return got, err
}

// owns reports whether every number of r was reserved.
func (s *source) owns(r sequence.Range) (owned bool) {
	s.with(func() {
		for _, g := range s.granted {
			if r.Count > 0 && r.Step == g.Step && g.First <= r.First && r.First <= g.Last() {
				_, r = r.Split((g.Last()-r.First)/g.Step + 1)
			}
		}
	})
	return r.Count == 0
}

// draw takes numbers as callers do: by the fastest way that works.
func draw(ctx context.Context, b *Buffer, step, count int64) (sequence.Range, error) {
	if count == 1 {
		if n, ok := b.One(); ok {
			return sequence.Range{First: n, Step: step, Count: 1}, nil
		}
	} else if got, ok := b.TryTake(count); ok {
		return got, nil
	}
	return b.Take(ctx, count)
}

func mustDraw(t *testing.T, b *Buffer, count int64) sequence.Range {
	t.Helper()
	got, err := draw(t.Context(), b, 1, count)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// drawing is the outcome of one caller, with the moments at which it began and ended.
type drawing struct {
	sequence.Range
	began, ended int
}

// history records concurrent draws.
type history struct {
	mu       sync.Mutex
	moment   int
	drawings []drawing
}

func (h *history) record(take func() (sequence.Range, error)) error {
	h.mu.Lock()
	h.moment++
	began := h.moment
	h.mu.Unlock()
	got, err := take()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.moment++; err == nil {
		h.drawings = append(h.drawings, drawing{got, began, h.moment})
	}
	return err
}

// check holds a closed buffer to its promises.
func (h *history) check(t rapid.TB, b *Buffer, s *source, lossless bool) {
	tail := b.Tail()
	slices.SortFunc(h.drawings, func(a, b drawing) int { return int(a.First - b.First) })
	var taken, reserved, highest int64
	latestStart := 0
	for _, d := range h.drawings {
		switch {
		case d.First <= highest:
			t.Fatalf("%d was handed out twice", d.First)
		case d.ended < latestStart:
			t.Fatalf("a draw that began after %+v had ended got a lower number", d)
		case !s.owns(d.Range):
			t.Fatalf("%+v was never reserved", d.Range)
		}
		highest, latestStart, taken = d.Last(), max(latestStart, d.began), taken+d.Count
	}
	for _, g := range s.granted {
		reserved += g.Count
	}
	if tail.Count > 0 && (tail.First <= highest || tail.Last() != s.granted[len(s.granted)-1].Last() || !s.owns(tail)) {
		t.Fatalf("the tail %+v is not the unused end; %d was handed out", tail, highest)
	}
	if lossless && taken+tail.Count != reserved {
		t.Fatalf("%d numbers were reserved, %d taken and %d left", reserved, taken, tail.Count)
	}
	if p := b.Progress(); p.Taken != taken || taken > 0 && p.Last.Last() != highest {
		t.Fatalf("progress is %+v after %d numbers up to %d", p, taken, highest)
	}
}

func TestNumbersAreReservedUniqueRisingAndNotLost(t *testing.T) {
	drawings := 0
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s, policy := newSource(), Ordered
			s.step = rapid.SampledFrom([]int64{1, 7}).Draw(t, "step")
			s.left = rapid.SampledFrom([]int64{50, 20_000, math.MaxInt32}).Draw(t, "size")
			if rapid.Bool().Draw(t, "cached") {
				policy, s.gap = Cached, rapid.Int64Range(0, 1).Draw(t, "gap")
			}
			b := New(policy, s.reserve)
			var h history
			var callers sync.WaitGroup
			defer callers.Wait()
			span := rapid.SampledFrom([]time.Duration{0, time.Millisecond, 30 * time.Millisecond, 2 * time.Second})
			for range 100 {
				switch d := span.Draw(t, "span"); rapid.SampledFrom([]string{"draw", "draw", "draw", "pause", "source"}).Draw(t, "action") {
				case "draw":
					count := rapid.SampledFrom([]int64{1, 1, 1, 2, 30, 1500}).Draw(t, "count")
					callers.Go(func() {
						ctx, cancel := context.WithTimeout(context.Background(), d)
						defer cancel()
						_ = h.record(func() (sequence.Range, error) {
							got, err := draw(ctx, b, s.step, count)
							if err == nil && got.Count != count {
								t.Errorf("asked for %d and got %+v", count, got)
							}
							return got, err
						})
					})
				case "pause":
					time.Sleep(d)
				case "source":
					failure := rapid.SampledFrom([]error{nil, nil, errDown}).Draw(t, "failure")
					s.with(func() { s.latency, s.failure = d, failure })
				}
				synctest.Wait()
			}
			b.Close()
			callers.Wait()
			h.check(t, b, s, s.gap == 0)
			drawings += len(h.drawings)
		})
	})
	if drawings < 1000 {
		t.Errorf("only %d draws succeeded, which proves little", drawings)
	}
}

// This one runs on the real clock, so that takes race with refills and Close.
func TestCloseAmidConcurrentTakesLosesNothing(t *testing.T) {
	for _, policy := range []*Policy{Ordered, Cached} {
		s := newSource()
		b := New(policy, s.reserve)
		var h history
		var callers sync.WaitGroup
		for caller := range int64(8) {
			callers.Go(func() {
				for round := 0; ; round++ {
					if round == 3000 {
						b.Close()
					}
					err := h.record(func() (sequence.Range, error) { return draw(t.Context(), b, 1, 1+caller%2*caller) })
					if err != nil {
						if !errors.Is(err, ErrClosed) {
							t.Error(err)
						}
						return
					}
				}
			})
		}
		callers.Wait()
		h.check(t, b, s, true)
	}
}

func TestSlowSequenceHoldsNothing(t *testing.T) {
	for _, count := range []int64{1, 100} {
		synctest.Test(t, func(t *testing.T) {
			s := newSource()
			s.latency = time.Millisecond
			b := New(Ordered, s.reserve)
			for i := range int64(20) {
				got := mustDraw(t, b, count)
				time.Sleep(10 * time.Second)
				if held := b.Progress().Held; got.First != 1+i*count || held != 0 {
					t.Fatalf("draw %d of %d numbers began at %d and left %d held", i, count, got.First, held)
				}
			}
		})
	}
}

func TestBusySequenceHoldsAboutItsHorizonAndRarelyWaits(t *testing.T) {
	for _, policy := range []*Policy{Ordered, Cached} {
		synctest.Test(t, func(t *testing.T) {
			const perHorizon = 2000
			s := newSource()
			s.latency = 2 * time.Millisecond
			b := New(policy, s.reserve)
			for i := range 8 * perHorizon {
				began := time.Now()
				mustDraw(t, b, 1)
				held := b.Progress().Held
				if warm := i > 4*perHorizon; warm && (time.Since(began) > 0 || held < perHorizon/4 || held > 2*perHorizon) {
					t.Fatalf("draw %d waited %s and left %d held", i, time.Since(began), held)
				}
				time.Sleep(policy.Horizon / perHorizon)
			}
			b.Close()
			if b.Tail(); s.calls > 50 {
				t.Errorf("%d reservations in 8 horizons", s.calls)
			}
		})
	}
}

func TestFailedRefillNeverStopsLaterOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		b := New(Cached, s.reserve)
		for range 3 {
			mustDraw(t, b, 1)
			synctest.Wait()
			s.with(func() { s.failure = errDown })
			for range b.Progress().Held {
				mustDraw(t, b, 1)
			}
			if _, err := draw(t.Context(), b, 1, 1); !errors.Is(err, errDown) {
				t.Fatalf("an empty buffer answers %v", err)
			}
			synctest.Wait()
			s.with(func() { s.failure = nil })
		}
	})
}

func TestPrefetchIsRepeatedBeforeTheBufferIsEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.latency = time.Millisecond
		b := New(Cached, s.reserve)
		mustDraw(t, b, 1)
		for i := range 2000 {
			time.Sleep(100 * time.Millisecond)
			s.with(func() {
				if s.failure = nil; i < 800 {
					s.failure = errDown
				}
			})
			began := time.Now()
			if mustDraw(t, b, 1); time.Since(began) > 0 {
				t.Fatalf("draw %d found the buffer empty", i)
			}
		}
		b.Close()
		b.Tail()
	})
}

func TestLaterCallerIsNotFailedByAnEarlierRefill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.latency, s.failure = time.Second, errDown
		b := New(Ordered, s.reserve)
		early := make(chan error, 1)
		go func() {
			_, err := b.Take(t.Context(), 1)
			early <- err
		}()
		synctest.Wait()
		s.with(func() { s.failure = nil })
		if got, err := mustDraw(t, b, 1), <-early; got.First != 1 || !errors.Is(err, errDown) {
			t.Errorf("the later caller got %+v, and the earlier %v", got, err)
		}
	})
}

func TestTooLargeARequestLeavesTheLastNumbersToOthers(t *testing.T) {
	// Only a sole holder can count on a batch that spans two reservations.
	for policy, count := range map[*Policy]int64{Ordered: 4, Cached: 1} {
		synctest.Test(t, func(t *testing.T) {
			s := newSource()
			s.left = 100
			b := New(policy, s.reserve)
			for want := int64(1); want <= 100; want += count {
				if _, err := b.Take(t.Context(), 102-want); !errors.Is(err, api.Exhausted) {
					t.Fatalf("one more than remain: %v", err)
				}
				if got := mustDraw(t, b, count); got.First != want {
					t.Fatalf("got %+v, want %d", got, want)
				}
			}
		})
	}
}

func TestCloseFailsWaitersAndTailHasTheirNumbers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.latency = time.Second
		b := New(Ordered, s.reserve)
		time.AfterFunc(time.Millisecond, func() { b.Close() })
		if _, err := b.Take(t.Context(), 5); !errors.Is(err, ErrClosed) {
			t.Errorf("the waiter got %v", err)
		}
		if tail := b.Tail(); tail != (sequence.Range{First: 1, Step: 1, Count: 5}) {
			t.Errorf("the tail is %+v", tail)
		}
		if got, err := draw(t.Context(), b, 1, 1); !errors.Is(err, ErrClosed) || b.Close() {
			t.Errorf("a closed buffer gave %+v, %v", got, err)
		}
	})
}
