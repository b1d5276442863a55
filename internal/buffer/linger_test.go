package buffer_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/raftid/raftid/internal/buffer"
)

// closedLoop runs callers that each ask again soon after their reply, and
// returns the sizes of the calls that were sent and how long it all took.
func closedLoop(t *testing.T, callers, rounds int) (sizes []int, took time.Duration) {
	t.Helper()
	c := buffer.Coalescer[int, int]{Timeout: time.Minute, Limit: 1000, Linger: 2 * time.Millisecond}
	c.Send = func(_ context.Context, requests []int) ([]int, error) {
		time.Sleep(time.Millisecond)
		sizes = append(sizes, len(requests))
		return requests, nil
	}
	began := time.Now()
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			for range rounds {
				time.Sleep(time.Duration(i) * 10 * time.Microsecond)
				if _, err := c.Do(t.Context(), 1, i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	took = time.Since(began)
	time.Sleep(c.Linger)
	return sizes, took
}

func TestACrowdSharesOneCallAndALoneCallerIsNotKeptWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if sizes, _ := closedLoop(t, 50, 20); sizes[10] != 50 {
			t.Errorf("50 callers were sent in calls of %v", sizes)
		}
		if _, took := closedLoop(t, 1, 20); took != 20*time.Millisecond {
			t.Errorf("20 calls of 1 ms took %s", took)
		}
	})
}
