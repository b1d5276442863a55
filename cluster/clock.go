package cluster

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// clockTolerance is how far apart two clocks may be and still agree.
	clockTolerance = 2 * time.Second
	sampleLifetime = 2*surveyEvery + greetingTimeout
)

// clock keeps the cluster's time. A clock is held as its offset: what it would
// have read, in Unix nanoseconds, at origin, going by this process's monotonic
// clock. So nothing that happens to the local wall clock moves another's.
type clock struct {
	wall   func() time.Time
	origin time.Time
	agreed atomic.Int64 // zero until there has been agreement

	mu      sync.Mutex
	own     int64 // as of the last agree
	samples map[string]sample
}

// sample is a peer's clocks as offsets, each good to within the margin.
type sample struct {
	wall, agreed int64
	margin       time.Duration
	at           time.Time
}

func newClock(wall func() time.Time) *clock {
	if wall == nil {
		wall = time.Now
	}
	return &clock{wall: wall, origin: time.Now(), samples: map[string]sample{}}
}

// now returns the cluster's time in Unix nanoseconds, or zero.
func (c *clock) now() int64 {
	offset := c.agreed.Load()
	if offset == 0 {
		return 0
	}
	return offset + int64(time.Since(c.origin))
}

func (c *clock) ownOffset() int64 { return c.wall().UnixNano() - int64(time.Since(c.origin)) }

func distance(a, b int64) time.Duration { return time.Duration(a - b).Abs() }

// stepped reports whether the wall clock has jumped since the last agree, as it does after a suspend.
func (c *clock) stepped() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return distance(c.ownOffset(), c.own) > clockTolerance
}

// sample notes the clocks in a greeting that was asked for at sent.
func (c *clock) sample(g *greeting, sent time.Time) {
	now := time.Now()
	s := sample{margin: now.Sub(sent) / 2, at: now}
	if s.margin > greetingTimeout/2 {
		return
	}
	midway := int64(now.Sub(c.origin) - s.margin)
	if s.wall = g.WallNanos - midway; g.AgreedNanos != 0 {
		s.agreed = g.AgreedNanos - midway
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.samples[g.ID] = s
}

func (c *clock) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.samples, id)
}

// agree sets the cluster's time from the voters' clocks, if a majority agree.
// If not it runs on as it was, or from a peer's if this node never had one.
func (c *clock) agree(self string, voters []member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.own = c.ownOffset()
	var offsets []int64
	var inherited int64
	for _, voter := range voters {
		s, sampled := c.samples[voter.ID]
		switch {
		case voter.ID == self:
			offsets = append(offsets, c.own)
		case !sampled || time.Since(s.at) > sampleLifetime:
		case distance(s.wall, c.own) <= s.margin:
			// The two cannot be told apart, and the local one is read without delay.
			offsets = append(offsets, c.own)
		default:
			offsets = append(offsets, s.wall)
		}
		if sampled && s.agreed != 0 {
			inherited = s.agreed
		}
	}
	c.agreed.CompareAndSwap(0, inherited)
	if offset, found := consensus(offsets, majorityOf(voters), c.agreed.Load()); found {
		c.agreed.Store(offset)
	}
}

// consensus returns the median of the clocks that a majority agrees with. Of
// two middle ones it takes that nearer to the time so far, so that a clock
// that has just been stepped a little is not followed.
func consensus(offsets []int64, majority int, previous int64) (int64, bool) {
	var backed []int64
	for _, offset := range offsets {
		backers := 0
		for _, other := range offsets {
			if distance(offset, other) <= clockTolerance {
				backers++
			}
		}
		if backers >= majority {
			backed = append(backed, offset)
		}
	}
	if len(backed) == 0 {
		return 0, false
	}
	slices.Sort(backed)
	low, high := backed[(len(backed)-1)/2], backed[len(backed)/2]
	if distance(high, previous) < distance(low, previous) {
		return high, true
	}
	return low, true
}

// skew returns how far a node's wall clock is ahead of the cluster's time, as last sampled.
func (c *clock) skew(self, id string) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	agreed := c.agreed.Load()
	s, sampled := c.samples[id]
	if id == self {
		s, sampled = sample{wall: c.ownOffset()}, true
	}
	if agreed == 0 || !sampled || distance(s.wall, agreed) <= s.margin {
		return 0
	}
	return time.Duration(s.wall - agreed)
}
