package cluster

import (
	"testing"
	"testing/synctest"
	"time"
)

const tenYears = 10 * 365 * 24 * time.Hour

var three = []member{{ID: "self"}, {ID: "b"}, {ID: "c"}}

// steppedClock is a clock whose own wall time is off by step.
type steppedClock struct {
	*clock
	step time.Duration
}

func newSteppedClock() *steppedClock {
	c := new(steppedClock)
	c.clock = newClock(func() time.Time { return time.Now().Add(c.step) })
	return c
}

// hear takes in the peers' clocks, by their errors, and returns the error of the cluster's time.
func (c *steppedClock) hear(peers map[string]time.Duration) time.Duration {
	time.Sleep(sampleLifetime + time.Second)
	for id, step := range peers {
		c.sample(&greeting{ID: id, WallNanos: time.Now().Add(step).UnixNano()}, time.Now())
	}
	c.agree("self", three)
	return time.Duration(c.now() - time.Now().UnixNano())
}

func TestOneWrongClockDoesNotMoveTheTime(t *testing.T) {
	for _, step := range []time.Duration{16 * time.Millisecond, -16 * time.Millisecond, time.Hour, -time.Hour, tenYears, -tenYears} {
		synctest.Test(t, func(t *testing.T) {
			c := newSteppedClock()
			check := func(what string, peers map[string]time.Duration) {
				if off := c.hear(peers); off != 0 {
					t.Errorf("%s off by %s: the time is off by %s", what, step, off)
				}
			}
			check("a peer", map[string]time.Duration{"b": step, "c": 0})
			check("the only peer that answers", map[string]time.Duration{"b": step})
			c.step = step
			check("its own", map[string]time.Duration{"b": 0, "c": 0})
			check("its own, with one peer", map[string]time.Duration{"b": 0})
			check("its own, alone", nil)
			if skew := c.skew("self", "self"); skew != step {
				t.Errorf("skew %s, want %s", skew, step)
			}
		})
	}
}

func TestTheTimeFollowsAMajorityThatIsCorrected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newSteppedClock()
		c.hear(map[string]time.Duration{"b": 0, "c": 0})
		if off := c.hear(map[string]time.Duration{"b": -time.Hour, "c": -time.Hour}); off != -time.Hour {
			t.Errorf("the time moved by %s", off)
		}
	})
}

func TestWithoutAgreementThereIsNoTimeUnlessAPeerHasOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newSteppedClock()
		c.step = tenYears
		if c.hear(map[string]time.Duration{"b": 0}); c.now() != 0 {
			t.Fatal("two clocks that differ gave a time")
		}
		now := time.Now()
		c.sample(&greeting{ID: "b", WallNanos: now.UnixNano(), AgreedNanos: now.UnixNano()}, now)
		if c.agree("self", three); c.now() != now.UnixNano() {
			t.Errorf("the time is off by %s", time.Duration(c.now()-now.UnixNano()))
		}
	})
}

func TestTheServingLeaseCountsSuspendedTime(t *testing.T) {
	for name, test := range map[string]struct{ monotonic, wall time.Duration }{
		"suspended":                   {time.Millisecond, time.Hour},
		"wall clock stepped back":     {time.Second, 0},
		"suspended, and stepped back": {time.Millisecond, -time.Hour},
	} {
		if age := longer(test.monotonic, test.wall); age < servingLease {
			t.Errorf("%s: the lease is only %s old", name, age)
		}
	}
}
