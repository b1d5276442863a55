package buffer_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/raftid/raftid/internal/buffer"
	"github.com/raftid/raftid/internal/sequence"
)

func TestManyModestBuffersRefillTogetherAndAheadOfTheirCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const buffers, perSecond, warmUp, measured = 200, 8, 3 * time.Second, 5 * time.Second
		began := time.Now()
		var mu sync.Mutex
		moments, waits := map[time.Duration]bool{}, 0
		var callers sync.WaitGroup
		for i := range buffers {
			next := int64(1)
			b := buffer.New(buffer.Ordered, func(demand sequence.Demand) (sequence.Range, error) {
				got := sequence.Range{First: next, Step: 1, Count: demand.Need + demand.Ahead}
				next += got.Count
				mu.Lock()
				defer mu.Unlock()
				if age := time.Since(began); age > warmUp {
					moments[age], waits = true, waits+int(demand.Need)
				}
				return got, nil
			})
			callers.Go(func() {
				defer b.Close()
				for time.Sleep(time.Duration(i) * 613 * time.Microsecond); time.Since(began) < warmUp+measured; time.Sleep(time.Second / perSecond) {
					if _, err := b.Take(t.Context(), 1); err != nil {
						t.Error(err)
					}
				}
			})
		}
		callers.Wait()
		if len(moments) == 0 || len(moments) > 20*int(measured.Seconds())+1 || waits > 0 {
			t.Errorf("refills came at %d different moments, and %d callers waited", len(moments), waits)
		}
	})
}

func TestRefillsGrowWhileCallersKeepWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commit, callers = time.Millisecond, 1000
		var reserved, refills int64
		b := buffer.New(buffer.Ordered, func(demand sequence.Demand) (sequence.Range, error) {
			time.Sleep(commit)
			got := sequence.Range{First: reserved + 1, Step: 1, Count: demand.Need + demand.Ahead}
			reserved, refills = reserved+got.Count, refills+1
			return got, nil
		})
		// Some caller arrives during every refill, so each follows the last at once.
		var taking sync.WaitGroup
		for range callers {
			taking.Go(func() {
				if _, err := b.Take(t.Context(), 1); err != nil {
					t.Error(err)
				}
			})
			time.Sleep(commit / 7)
		}
		taking.Wait()
		b.Close()
		b.Tail()
		if refills > 20 {
			t.Fatalf("%d takes needed %d refills", callers, refills)
		}
	})
}
