package client_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
)

var bufferedModes = []api.Mode{api.Ordered, api.Cached}

func mockSequence(t testing.TB, mode api.Mode) (*mockCounter, *client.Client, *client.Sequence) {
	counter := newMockCounter(mode)
	c := connectTo(t, serveMock(t, counter))
	return counter, c, c.Sequence("s")
}

// drawAll has each goroutine draw until it has each numbers or none is left,
// checks that its numbers rise, and returns all of them sorted.
func drawAll(t *testing.T, s *client.Sequence, goroutines, each int) []int64 {
	drawn := make([][]int64, goroutines)
	var group sync.WaitGroup
	for g := range drawn {
		group.Go(func() {
			for range each {
				id, err := s.Next(t.Context())
				if err != nil {
					if !errors.Is(err, client.ErrExhausted) {
						t.Error(err)
					}
					break
				}
				drawn[g] = append(drawn[g], id)
			}
			if !slices.IsSorted(drawn[g]) {
				t.Errorf("the numbers of goroutine %d do not rise", g)
			}
		})
	}
	group.Wait()
	return slices.Sorted(slices.Values(slices.Concat(drawn...)))
}

func wantOneTo(t *testing.T, last int, ids []int64) {
	t.Helper()
	if len(ids) != last {
		t.Fatalf("got %d numbers, want %d", len(ids), last)
	}
	for i, id := range ids {
		if id != int64(i+1) {
			t.Fatalf("number %d is %d", i+1, id)
		}
	}
}

func TestConcurrentCallersShareRequestsAndSkipNothing(t *testing.T) {
	for _, mode := range bufferedModes {
		t.Run(string(mode), func(t *testing.T) {
			counter, _, s := mockSequence(t, mode)
			wantOneTo(t, 20_000, drawAll(t, s, 500, 40))
			if draws := counter.drawCount(); draws > 5000 {
				t.Errorf("20,000 numbers took %d requests", draws)
			}
		})
	}
}

func TestOrderedNumbersAreNeverFetchedAhead(t *testing.T) {
	counter := newMockCounter(api.Ordered)
	server := serveMock(t, counter)
	clients := []*client.Client{connectTo(t, server), connectTo(t, server)}
	var ids []int64
	for i := range 50 {
		id, err := clients[i%2].Sequence("s").Next(t.Context())
		noError(t, err)
		ids = append(ids, id)
	}
	wantOneTo(t, 50, ids)
}

func TestEveryLastNumberIsIssuedBeforeExhaustion(t *testing.T) {
	for _, mode := range bufferedModes {
		for _, last := range []int{1, 7, 999, 1003, 2500} {
			t.Run(fmt.Sprint(mode, last), func(t *testing.T) {
				counter, _, s := mockSequence(t, mode)
				counter.locked(func() { counter.max = int64(last) })
				wantOneTo(t, last, drawAll(t, s, 100, last+1))
			})
			t.Run(fmt.Sprint(mode, last, "iterator"), func(t *testing.T) {
				counter, _, s := mockSequence(t, mode)
				counter.locked(func() { counter.max = int64(last) })
				var ids []int64
				var end error
				for id, err := range s.All(t.Context()) {
					if end = err; err == nil {
						ids = append(ids, id)
					}
				}
				wantOneTo(t, last, ids)
				if !errors.Is(end, client.ErrExhausted) {
					t.Errorf("the loop ended with %v", end)
				}
			})
		}
	}
}

func TestBatchThatDoesNotFitConsumesNothing(t *testing.T) {
	for _, mode := range bufferedModes {
		counter, _, s := mockSequence(t, mode)
		counter.locked(func() { counter.max = 10 })
		if _, err := s.Batch(t.Context(), 11); !errors.Is(err, client.ErrExhausted) {
			t.Fatalf("%s: %v", mode, err)
		}
		ids, err := s.Batch(t.Context(), 10)
		noError(t, err)
		wantOneTo(t, 10, ids)
	}
}

func TestConcurrentTextsGetTheirOwnIDs(t *testing.T) {
	_, _, s := mockSequence(t, api.Cached)
	texts := make([][]string, 100)
	var group sync.WaitGroup
	for i := range texts {
		group.Go(func() {
			ids, err := s.Texts(t.Context(), i+1)
			if err != nil || len(ids) != i+1 {
				t.Errorf("asked for %d, got %d and %v", i+1, len(ids), err)
			}
			// This would overwrite a neighbour's first ID if the slices overlapped.
			texts[i] = append(ids, "extra")[:len(ids)]
		})
	}
	group.Wait()
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(texts...))))); distinct != 5050 {
		t.Errorf("%d distinct IDs, want 5050", distinct)
	}
}

func TestCachedSequenceOutlastsAnOutageAndRecovers(t *testing.T) {
	counter, _, s := mockSequence(t, api.Cached)
	_, err := s.Batch(t.Context(), 1)
	noError(t, err)
	waitUntil(t, "numbers are fetched ahead", func() (fetched bool) {
		counter.locked(func() {
			if fetched = counter.next > 1000; fetched {
				counter.refuse = api.Internal
			}
		})
		return fetched
	})

	var last int64
	for err == nil {
		var id int64
		id, err = s.Next(t.Context())
		last = max(last, id)
	}
	if last < 1000 || !errors.Is(err, client.ErrInternal) {
		t.Fatalf("stopped after %d with %v", last, err)
	}

	counter.locked(func() { counter.refuse = "" })
	if id, err := s.Next(t.Context()); id != last+1 || err != nil {
		t.Errorf("after the outage: %d, %v; want %d", id, err, last+1)
	}
}

// Each node grants ranges from its own buffer, so the next node's may be lower.
func TestCachedNumbersFallOnlyOnAMoveToAnotherNode(t *testing.T) {
	const high = 1 << 40
	first, second := newMockCounter(api.Cached), newMockCounter(api.Cached)
	first.next = high
	s := connectTo(t, serveMock(t, first), serveMock(t, second)).Sequence("s")
	var ids []int64
	for round := range 3000 {
		batch, err := s.Batch(t.Context(), 1+round%7)
		noError(t, err)
		if ids = append(ids, batch...); round == 10 {
			first.locked(func() { first.refuse = api.Unavailable })
		}
	}

	moved := slices.IndexFunc(ids, func(id int64) bool { return id < high })
	if moved < 1 {
		t.Fatalf("the second node's numbers begin at index %d", moved)
	}
	for counter, part := range map[*mockCounter][]int64{first: ids[:moved], second: ids[moved:]} {
		counter.locked(func() {
			if !slices.IsSorted(part) || len(slices.Compact(part)) != len(part) || part[len(part)-1] >= counter.next {
				t.Errorf("the numbers below %d fall, repeat or were not granted", counter.next)
			}
		})
	}
}

func TestNewClusterVoidsWhatIsHeld(t *testing.T) {
	counter, c, s := mockSequence(t, api.Cached)
	const restoredAt = 1 << 40
	for id, err := range s.All(t.Context()) {
		noError(t, err)
		if id == 100 {
			counter.locked(func() { counter.clusterID, counter.next = "two", restoredAt })
			noError(t, c.Ready(t.Context()))
		} else if id > 100 {
			if id < restoredAt {
				t.Fatalf("issued %d, which the old cluster granted", id)
			}
			break
		}
	}
}

func TestAdvanceDropsTheClientsOwnNumbers(t *testing.T) {
	counter, c, s := mockSequence(t, api.Cached)
	handles := []*client.Sequence{s, c.SequenceFrom("s", 1)}
	for _, handle := range handles {
		_, err := handle.Batch(t.Context(), 1)
		noError(t, err)
		_, err = handle.Next(t.Context())
		noError(t, err)
	}
	counter.locked(func() { counter.next = 1_000_001 })
	_, err := s.Advance(t.Context(), 1_000_000)
	noError(t, err)
	for _, handle := range handles {
		if id, err := handle.Next(t.Context()); id <= 1_000_000 || err != nil {
			t.Errorf("got %d, %v", id, err)
		}
	}
}

func TestAdvanceVoidsAFirstRangeThatIsOnItsWay(t *testing.T) {
	counter := newMockCounter(api.Cached)
	granted, advanced := make(chan struct{}), make(chan struct{})
	var held atomic.Bool
	c := connectTo(t, serveMock(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		counter.ServeHTTP(w, r) // a short reply leaves only when the handler returns
		if r.URL.Query().Has("count") && held.CompareAndSwap(false, true) {
			close(granted)
			<-advanced
		}
	})))
	s := c.SequenceFrom("s", 1)
	// The caller leaves, so its range would be the next caller's.
	ctx, leave := context.WithCancel(t.Context())
	go func() { <-granted; leave() }()
	if _, err := s.Batch(ctx, 10); !errors.Is(err, context.Canceled) {
		t.Errorf("the first call ended with %v", err)
	}
	counter.locked(func() { counter.next = 1_000_001 })
	_, err := c.Sequence("s").Advance(t.Context(), 1_000_000)
	close(advanced)
	noError(t, err)
	if id, err := s.Next(t.Context()); id <= 1_000_000 || err != nil {
		t.Errorf("got %d, %v", id, err)
	}
}

func TestALoopThatAdvancesSkipsNoOrderedNumber(t *testing.T) {
	_, _, s := mockSequence(t, api.Ordered)
	var ids []int64
	for id, err := range s.All(t.Context()) {
		noError(t, err)
		_, err = s.Advance(t.Context(), id)
		noError(t, err)
		if ids = append(ids, id); len(ids) == 10 {
			break
		}
	}
	wantOneTo(t, 10, ids)
}

func TestCloseEndsWaitingAndLaterCalls(t *testing.T) {
	for _, mode := range bufferedModes {
		counter, c, s := mockSequence(t, mode)
		_, err := s.Next(t.Context())
		noError(t, err)
		var before int
		counter.locked(func() { counter.gate, before = make(chan struct{}), counter.draws })
		waiting := make(chan error)
		go func() {
			_, err := s.Batch(t.Context(), 50_000)
			waiting <- err
		}()
		waitUntil(t, "a draw is held up", func() bool { return counter.drawCount() > before })

		noError(t, c.Close())
		_, later := s.Next(t.Context())
		if err := <-waiting; !errors.Is(err, client.ErrClosed) || !errors.Is(later, client.ErrClosed) {
			t.Errorf("%s: the waiting call got %v and a later one %v", mode, err, later)
		}
	}
}

func TestCallerThatGivesUpDoesNotFailTheOthers(t *testing.T) {
	counter, _, s := mockSequence(t, api.Ordered)
	gate := make(chan struct{})
	counter.locked(func() { counter.gate = gate })
	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for _, ctx := range []context.Context{ctx, t.Context()} {
		go func() {
			_, err := s.Next(ctx)
			results <- err
		}()
	}
	waitUntil(t, "a draw is held up", func() bool { return counter.drawCount() > 0 })
	cancel()
	if err := <-results; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	close(gate)
	noError(t, <-results)
}

func TestBadCallsSendNothing(t *testing.T) {
	var calls atomic.Int64
	c := connectTo(t, serveMock(t, counted(&calls, newMockCounter(api.Ordered))))
	ctx, s := t.Context(), c.Sequence("s")
	second := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"no count":        second(s.Batch(ctx, 0)),
		"large count":     second(s.Texts(ctx, client.MaxCount+1)),
		"negative range":  second(s.Range(ctx, -1)),
		"no name":         second(c.Sequence("").Info(ctx)),
		"binary key":      second(s.AddRecord(ctx, "\xff", nil)),
		"malformed data":  second(s.AddRecord(ctx, "k", []byte("{"))),
		"no key to find":  second(s.RecordByKey(ctx, "")),
		"many snowflakes": second(c.Snowflakes(ctx, "default", math.MaxInt32)),
	} {
		if !errors.Is(err, client.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if calls.Load() != 0 {
		t.Errorf("%d requests were sent", calls.Load())
	}
}

func TestRangeOtherThanTheOneAskedForIsRefused(t *testing.T) {
	for _, body := range []string{`{}`, `{"first":"1","last":"4","increment":"1"}`, `{"first":"9","last":"5","increment":"1"}`, `<html>`} {
		c := connectTo(t, serveMock(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) })))
		if ids, err := c.Sequence("s").Batch(t.Context(), 5); !errors.Is(err, client.ErrInternal) {
			t.Errorf("%s gave %v, %v", body, ids, err)
		}
	}
}

func TestRangeEndsAtTheLargestNumber(t *testing.T) {
	r := client.Range{First: math.MaxInt64 - 6, Last: math.MaxInt64, Increment: 3}
	if got := slices.Collect(r.All()); !slices.Equal(got, []int64{math.MaxInt64 - 6, math.MaxInt64 - 3, math.MaxInt64}) {
		t.Error(got)
	}
	if got := slices.Collect(client.Range{}.All()); got != nil {
		t.Error(got)
	}
}

func TestCachedNextAllocatesNothing(t *testing.T) {
	_, c, _ := mockSequence(t, api.Cached)
	ctx := t.Context()
	if allocations := testing.AllocsPerRun(200_000, func() {
		if _, err := c.Sequence("s").Next(ctx); err != nil {
			t.Fatal(err)
		}
	}); allocations != 0 {
		t.Errorf("%v allocations a call", allocations)
	}
}

func BenchmarkAtomicAdd(b *testing.B) {
	var counter atomic.Int64
	for range b.N {
		counter.Add(1)
	}
}

func BenchmarkCachedNext(b *testing.B) {
	_, _, s := mockSequence(b, api.Cached)
	ctx := b.Context()
	for range b.N {
		if _, err := s.Next(ctx); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCachedAll(b *testing.B) {
	_, _, s := mockSequence(b, api.Cached)
	left := b.N
	for _, err := range s.All(b.Context()) {
		if err != nil {
			b.Fatal(err)
		}
		if left--; left == 0 {
			break
		}
	}
}

func BenchmarkOrderedNextFromManyGoroutines(b *testing.B) {
	_, _, s := mockSequence(b, api.Ordered)
	b.SetParallelism(500)
	ctx := b.Context()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := s.Next(ctx); err != nil {
				b.Error(err)
			}
		}
	})
}
