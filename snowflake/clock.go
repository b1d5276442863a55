package snowflake

import (
	"sync/atomic"
	"time"
)

// clock tells the cluster's time, as the span since a layout's epoch.
type clock struct {
	started time.Time
	// offset is the cluster's time at started.
	offset atomic.Int64
	known  bool
}

// uptime reads only the monotonic clock, which costs half of what time.Now does.
func (c *clock) uptime() time.Duration { return time.Since(c.started) }

func (c *clock) now() time.Duration { return c.at(c.uptime()) }

func (c *clock) at(uptime time.Duration) time.Duration {
	return uptime + time.Duration(c.offset.Load())
}

// observe takes in a grant's time, which the cluster read, and rounded down to
// a millisecond, between the uptimes sent and received. The clock moves only
// as far as that proves it wrong: a slow reply does not set it back, and drift
// does not add up. The first reading errs on the early side.
func (c *clock) observe(stamp, sent, received time.Duration) {
	switch offset := time.Duration(c.offset.Load()); {
	case !c.known || offset < stamp-received:
		c.offset.Store(int64(stamp - received))
	case offset >= stamp+time.Millisecond-sent:
		c.offset.Store(int64(stamp - sent))
	}
	c.known = true
}
