package snowflake

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/raftid/raftid/internal/api"
)

var errNoLeader = api.Errorf(api.Unavailable, "there is no leader")

// inBubble runs a test on a fake clock, with a cluster of the default layout.
func inBubble(t *testing.T, workers int64, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, newCluster(Default(), workers)) })
}

func TestFirstCallersShareOneRequestAndItsRefusal(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		c.refusal, c.lag = errNoLeader, api.MaxWait
		u := newUser(t, c, 1, 0)
		time.Sleep(time.Hour)
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				if _, err := u.Next(t.Context()); !errors.Is(err, errNoLeader) {
					t.Errorf("got %v instead of the server's error", err)
				}
			})
		}
		callers.Wait()
		time.Sleep(time.Hour)
		if c.acquires != 1 {
			t.Errorf("%d requests, want 1", c.acquires)
		}
		c.with(func() { c.refusal, c.lag = nil, 0 })
		u.next()
	})
}

func TestSilentClusterIsUnavailableWithinFiveSeconds(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		c.lag = time.Minute
		began := time.Now()
		if _ = newUser(t, c, 1, 0).fails(api.Unavailable); time.Since(began) > 5*time.Second {
			t.Errorf("the refusal took %s", time.Since(began))
		}
	})
}

func TestImpatientCallerDoesNotEndTheRequestForOthers(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		c.lag = time.Second
		u := newUser(t, c, 1, 0)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := u.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		if u.next(); c.acquires != 1 {
			t.Errorf("%d requests, want 1", c.acquires)
		}
	})
}

func TestMintingWaitsForTheWindowToBegin(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		c.notBefore = 2 * time.Second
		if got := newUser(t, c, 1, 2*time.Second).next(); !got.Time.Equal(today.Add(2 * time.Second)) {
			t.Errorf("the first ID is of %s", got.Time)
		}
	})
}

func TestRenewalsKeepOneLease(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		u := newUser(t, c, 1, 2*time.Second)
		for range 100 {
			u.next()
			time.Sleep(330 * time.Millisecond)
		}
		if c.acquires != 1 {
			t.Errorf("%d leases were taken", c.acquires)
		}
	})
}

func TestFailedRenewalsLeaveTheWholeWindowAndNoMore(t *testing.T) {
	for name, outage := range map[string]func(*cluster){
		"refused": func(c *cluster) { c.refusal = errNoLeader },
		"silent":  func(c *cluster) { c.refusal, c.lag = errNoLeader, time.Hour },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, 4, func(t *testing.T, c *cluster) {
				u := newUser(t, c, 1, time.Minute)
				first := u.next()
				c.with(func() { outage(c) })
				time.Sleep(time.Minute)
				if got := u.next(); got.Time.Sub(first.Time) != time.Minute {
					t.Errorf("the window's last ID is of %s", got.Time)
				}
				time.Sleep(time.Millisecond)
				_ = u.fails(api.Unavailable)
				c.with(func() { c.refusal, c.lag = nil, 0 })
				u.next()
			})
		})
	}
}

func TestRenewalIsRepeatedAfterAnOutage(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		u := newUser(t, c, 1, time.Minute)
		u.next()
		c.with(func() { c.refusal = errNoLeader })
		time.Sleep(59 * time.Second)
		c.with(func() { c.refusal = nil })
		time.Sleep(time.Minute)
		if u.next(); c.acquires != 1 {
			t.Errorf("%d leases were taken", c.acquires)
		}
	})
}

// A suspended machine's monotonic clock stands still while the cluster's runs on.
func TestFrozenHolderStaysInsideItsWindow(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, c *cluster) {
		frozen, successor := newUser(t, c, 1, time.Minute), newUser(t, c, 1, time.Minute)
		frozen.next()
		c.with(func() { c.ahead += day })
		successor.next()
		if frozen.next(); c.windowOf(frozen.last) != 0 || c.windowOf(successor.last) != 1 {
			t.Error("the holders share a window")
		}
		time.Sleep(21 * time.Second)
		_ = frozen.fails(api.Exhausted)

		if err := successor.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		if frozen.next(); frozen.last <= successor.last {
			t.Error("the new lease does not carry the cluster's time")
		}
	})
}

func TestClockFollowsTheClusterWithoutGoingBack(t *testing.T) {
	for _, drift := range []time.Duration{-time.Millisecond, time.Millisecond} {
		inBubble(t, 4, func(t *testing.T, c *cluster) {
			g := c.generator(1, 3*time.Second)
			defer func() { _ = g.Close(t.Context()) }()
			var ids []int64
			for range 2000 {
				time.Sleep(100 * time.Millisecond)
				c.with(func() { c.ahead += drift })
				ids, _ = g.Append(t.Context(), ids, 1)
			}
			last, _ := c.layout.Decode(ids[len(ids)-1])
			if off := last.UnixMillis - c.nowMillis(); len(ids) != 2000 || !rising(ids) || off < -15 || off > 15 {
				t.Errorf("drifting by %s: %d IDs, the last %d ms off, rising %t", drift, len(ids), off, rising(ids))
			}
		})
	}
}

func TestIDsWaitForANewClusterWhoseTimeIsBehind(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		u := newUser(t, c, 1, 0)
		u.next()
		c.with(func() { c.ahead -= time.Minute })
		u.Abandon()
		if err := u.fails(api.Unavailable); !strings.Contains(err.Error(), "gone back 1m0s") {
			t.Error(err)
		}
		time.Sleep(time.Minute)
		u.next()
	})
}

func TestAbandonedLeaseMintsNothingMore(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		u := newUser(t, c, 1, 0)
		old := u.next()
		u.Abandon()
		if got := u.next(); got.Worker >= old.Worker {
			t.Errorf("worker %d follows %d; a lower one would show that IDs rise across leases", got.Worker, old.Worker)
		}
	})
}

func TestGrantThatCrossesAbandonIsGivenBackUnused(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, c *cluster) {
		c.lag = 100 * time.Millisecond
		u := newUser(t, c, 1, 0)
		time.AfterFunc(50*time.Millisecond, u.Abandon)
		if u.next(); c.windowOf(u.last) != 1 {
			t.Errorf("minted in window %d", c.windowOf(u.last))
		}
	})
}

func TestMissingWorkersAreAddedWhenTheyComeFree(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, c *cluster) {
		other, u := newUser(t, c, 1, 0), newUser(t, c, 3, 0)
		other.next()
		u.next()
		if synctest.Wait(); !slices.Equal(u.Workers(), []int64{0, 1}) {
			t.Errorf("holds %v", u.Workers())
		}
		_ = other.Close(t.Context())
		time.Sleep(2 * longestPause)
		if u.next(); !slices.Equal(u.Workers(), []int64{0, 1, 2}) {
			t.Errorf("holds %v", u.Workers())
		}
	})
}

func TestCloseFreesTheWorkerRightAfterItsLastID(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, c *cluster) {
		u := newUser(t, c, 1, 0)
		u.next()
		time.Sleep(time.Second)
		last := u.next()
		time.Sleep(time.Second)
		if err := errors.Join(u.Close(t.Context()), u.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		if w := c.windows[0]; !w.released || c.layout.MillisAt(w.last) != last.UnixMillis {
			t.Errorf("the window is %+v after %+v", w, last)
		}
		_ = u.fails(ErrClosed)
	})
}

func TestCloseWakesCallersAndReleasesAGrantUnderWay(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		c.lag = time.Second
		u := newUser(t, c, 1, 0)
		closed := make(chan error)
		time.AfterFunc(time.Millisecond, func() { closed <- u.Close(t.Context()) })
		_ = u.fails(ErrClosed)
		if err := <-closed; err != nil || len(c.windows) != 1 || c.held() != 0 {
			t.Errorf("%d of %d leases are still held, %v", c.held(), len(c.windows), err)
		}
	})
}

func TestCloseEndsWithItsContext(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster) {
		c.lag = time.Second
		u := newUser(t, c, 4, 0)
		u.next()
		c.with(func() { c.lag = time.Hour })
		time.Sleep(time.Second + time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		if err := u.Close(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("Close took %s: %v", time.Since(began), err)
		}
	})
}

func TestLeaseOfAnotherLayoutIsRefused(t *testing.T) {
	inBubble(t, 1024, func(t *testing.T, c *cluster) {
		g := NewGenerator(Config{Layout: presets["js53"], Leaser: c})
		if id, err := g.Next(t.Context()); !errors.Is(err, api.Internal) {
			t.Errorf("worker 1023 in six bits gave %d, %v", id, err)
		}
	})
}
