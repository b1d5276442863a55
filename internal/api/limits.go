package api

import "time"

// Limits on what one call may ask for.
const (
	MaxNameLength     = 128
	MaxRedisKeyBytes  = 512
	MaxCount          = 100_000
	MaxRangeCount     = 1_000_000_000
	MaxRecordBytes    = 64 << 10
	MaxRecordKeyBytes = 256
	MaxRecordsPerCall = 1000
	MaxFloorsPerCall  = 5000
	MaxLabelBytes     = 256
	MaxBodyBytes      = 4 << 20
	DefaultPageSize   = 100
	MaxPageSize       = 1000

	MinLeaseTTL     = 2 * time.Second
	DefaultLeaseTTL = 10 * time.Minute
	DefaultMaxTTL   = 2 * time.Hour

	// MaxWait is how long a request waits for a leader. It is a little under
	// the documented five seconds, so that the refusal arrives within them.
	MaxWait = 4750 * time.Millisecond
)

// Headers that replies carry.
const (
	// ClusterHeader holds the cluster's ID. A client that sees it change
	// must drop the ranges and leases that it holds.
	ClusterHeader = "Raftid-Cluster"
	// ModeHeader, on a reply to ranges, holds the sequence's mode.
	ModeHeader = "Raftid-Mode"
)

// Page selects part of a list: at most Limit items that sort after After.
// A zero Limit means DefaultPageSize.
type Page struct {
	After string
	Limit int
}

// Size returns the number of items that the page asks for.
func (p Page) Size() (int, error) {
	switch {
	case p.Limit == 0:
		return DefaultPageSize, nil
	case p.Limit < 0 || p.Limit > MaxPageSize:
		return 0, Errorf(Invalid, "limit must be from 1 to %d, not %d", MaxPageSize, p.Limit)
	}
	return p.Limit, nil
}

// CheckCount refuses a count outside 1 to limit.
func CheckCount(count, limit int64) error {
	if count < 1 || count > limit {
		return Errorf(Invalid, "count must be from 1 to %d, not %d", limit, count)
	}
	return nil
}
