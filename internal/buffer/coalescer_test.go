package buffer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// echo is a Coalescer whose calls take a second and answer each request with itself.
type echo struct {
	Coalescer[int, int]
	calls [][]int
	fail  func(call int) error
}

func newEcho(limit int, timeout time.Duration) *echo {
	e := &echo{fail: func(int) error { return nil }}
	e.Limit, e.Timeout = limit, timeout
	e.Send = func(ctx context.Context, requests []int) ([]int, error) {
		e.calls = append(e.calls, slices.Clone(requests))
		select {
		case <-time.After(time.Second):
			return requests, e.fail(len(e.calls))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return e
}

// occupy starts a call, so that what is queued next has to wait.
func (e *echo) occupy() Ticket[int, int] {
	defer synctest.Wait()
	return e.Queue(1, 0)
}

func TestRequestRidesOnlyInACallSentAfterItArrived(t *testing.T) {
	type reply struct{ request, sentAt int64 }
	var moment, underWay atomic.Int64
	c := Coalescer[int64, reply]{Limit: 8, Timeout: time.Minute, Send: func(_ context.Context, requests []int64) (replies []reply, _ error) {
		sentAt := moment.Add(1)
		if underWay.Add(1) > 1 {
			t.Error("two calls are under way")
		}
		defer underWay.Add(-1)
		time.Sleep(time.Microsecond)
		for _, request := range requests {
			replies = append(replies, reply{request, sentAt})
		}
		return replies, nil
	}}
	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() {
			for range 50 {
				arrivedAt := moment.Add(1)
				if got, err := c.Do(t.Context(), 1, arrivedAt); err != nil || got.request != arrivedAt || got.sentAt < arrivedAt {
					t.Errorf("request %d got %+v, %v", arrivedAt, got, err)
				}
			}
		})
	}
	callers.Wait()
}

func TestWaitingRequestsShareCallsUpToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEcho(4, time.Minute)
		e.occupy()
		groups := [][]int{{1}, {2, 3}, {4}, {5, 6}, {7, 8, 9, 10, 11}, {12}}
		var tickets []Ticket[int, int]
		for _, group := range groups {
			tickets = append(tickets, e.Queue(len(group), group...))
		}
		for i, ticket := range tickets {
			if got, err := ticket.Wait(t.Context()); err != nil || !slices.Equal(got, groups[i]) {
				t.Errorf("%v got %v, %v", groups[i], got, err)
			}
		}
		if want := [][]int{{0}, {1, 2, 3, 4}, {5, 6}, {7, 8, 9, 10, 11}, {12}}; !slices.EqualFunc(e.calls, want, slices.Equal) {
			t.Errorf("the calls were %v, want %v", e.calls, want)
		}
	})
}

func TestFailedCallFailsOnlyItsOwnRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEcho(4, time.Minute)
		e.fail = func(call int) error {
			if call == 1 {
				return errDown
			}
			return nil
		}
		first := e.occupy()
		if got, err := e.Do(t.Context(), 1, 7); got != 7 || err != nil {
			t.Errorf("the later request got %d, %v", got, err)
		}
		if _, err := first.Wait(t.Context()); !errors.Is(err, errDown) {
			t.Errorf("the first request got %v", err)
		}
	})
}

func TestCallerWhoLeavesDoesNotEndTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEcho(4, time.Minute)
		e.occupy()
		patient := e.Queue(1, 7)
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		if _, err := e.Do(ctx, 1, 8); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the caller who left got %v", err)
		}
		if got, err := patient.Wait(t.Context()); err != nil || !slices.Equal(got, []int{7}) {
			t.Errorf("the caller who stayed got %v, %v", got, err)
		}
	})
}

func TestTimeoutCountsFromArrivalHoweverLongTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout = 900 * time.Millisecond
		e := newEcho(1000, timeout)
		var callers sync.WaitGroup
		for i := range 100 {
			time.Sleep(20 * time.Millisecond)
			callers.Go(func() {
				began := time.Now()
				_, err := e.Do(t.Context(), 1, i)
				if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took > timeout || took < timeout-batchLifetime {
					t.Errorf("request %d got %v after %s", i, err, took)
				}
			})
		}
		callers.Wait()
	})
}
