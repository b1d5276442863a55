package buffer

import (
	"math"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// Policy says how much a Buffer fetches ahead.
type Policy struct {
	// Horizon is the span of recent demand to hold.
	Horizon time.Duration
	// Floor is how many numbers to hold however low demand is.
	Floor int64
	// Sole is set when nobody else reserves from the sequence, so that each
	// reservation continues the one before.
	Sole bool
}

// The policies of the two modes that are buffered.
var (
	// Ordered holds little, since a crash of the leader skips what it holds.
	Ordered = &Policy{Horizon: time.Second, Sole: true}
	// Cached holds enough to ride out the loss of a quorum.
	Cached = &Policy{Horizon: time.Minute, Floor: 1000}
)

// slowBelow is the estimate under which nothing is fetched ahead. One take a
// horizon, evenly spaced, stays just under it.
const slowBelow = 0.6

// demand estimates how many numbers were taken over the last horizon, as a
// count that decays exponentially.
type demand struct {
	recent float64
	at     time.Time
	// ahead is the count to fetch ahead. It leaves out the take under way, so a
	// sequence that is used now and then reserves only what is asked for.
	ahead int64
}

// age brings the estimate up to now. used numbers were taken since the last
// call, at times that nobody noted, and count as evenly spread. A buffer that
// is stocked stays so through a lull; its owner closes one that has gone idle.
func (d *demand) age(policy *Policy, used int64, stocked bool) {
	now := time.Now()
	horizons := float64(now.Sub(d.at)) / float64(policy.Horizon)
	d.at = now
	if horizons > 0 {
		lost := -math.Expm1(-horizons)
		d.recent = d.recent*(1-lost) + float64(used)*lost/horizons
	} else {
		d.recent += float64(used)
	}
	ahead := 0.0
	if recent := max(d.recent, slowBelow); stocked || d.recent >= slowBelow {
		// Takes come at random, so a small count needs two deviations to spare.
		ahead = min(recent+2*math.Sqrt(recent), api.MaxRangeCount)
	}
	d.ahead = max(policy.Floor, int64(ahead))
}

// add notes a take. A huge range says little about the next second's demand,
// so it counts for no more than the largest batch.
func (d *demand) add(count int64) {
	d.recent += float64(min(count, api.MaxCount))
}
