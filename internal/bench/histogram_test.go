package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestQuantilesAreNeverLowAndUnderOnePercentHigh(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, 100, 5000} {
		var h Histogram
		values := make([]time.Duration, size)
		for i := range values {
			values[i] = time.Duration(random.Int64() >> random.IntN(63))
			h.Record(values[i])
		}
		slices.Sort(values)
		for _, q := range []float64{0.01, 0.5, 0.99, 0.999, 1} {
			exact := values[int(math.Ceil(q*float64(size)))-1]
			if got := h.Quantile(q); got < exact || got-exact > exact/100 {
				t.Errorf("quantile %v of %d values is %d, and exactly %d", q, size, got, exact)
			}
		}
	}
}

func TestHistogramHoldsAnyDuration(t *testing.T) {
	var h Histogram
	if got := h.Latency(); got != (Latency{}) {
		t.Errorf("an empty histogram has %+v", got)
	}
	h.Record(-1)
	h.Record(math.MaxInt64)
	if got := h.Latency(); got.P50 != 0 || got.Max != math.MaxInt64 {
		t.Errorf("the extremes came back as %+v", got)
	}
}
