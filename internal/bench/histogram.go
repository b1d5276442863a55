package bench

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// Each power of two is split into 2^precisionBits buckets, so a quantile is
// less than 1% too high.
const (
	precisionBits = 7
	bucketCount   = (64 - precisionBits) << precisionBits
)

// Histogram counts durations in constant memory. It is safe for concurrent use.
type Histogram struct {
	buckets [bucketCount]atomic.Int64
}

// Record counts one duration.
func (h *Histogram) Record(d time.Duration) {
	nanos := uint64(max(d, 0))
	shift := max(bits.Len64(nanos)-precisionBits-1, 0)
	h.buckets[shift<<precisionBits+int(nanos>>shift)].Add(1)
}

// Quantile returns a duration that the share q of those recorded do not
// exceed, or 0 if there are none.
func (h *Histogram) Quantile(q float64) time.Duration {
	var total int64
	for i := range h.buckets {
		total += h.buckets[i].Load()
	}
	rank := max(int64(math.Ceil(q*float64(total))), 1)
	for i := range h.buckets {
		if rank -= h.buckets[i].Load(); rank <= 0 {
			shift := max(i>>precisionBits-1, 0)
			return time.Duration(uint64(i-shift<<precisionBits+1)<<shift - 1)
		}
	}
	return 0
}
