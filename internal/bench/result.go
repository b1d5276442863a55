package bench

import (
	"cmp"
	"fmt"
	"time"
)

// Result is what one run measured. Failed calls add nothing to the counts of
// calls and IDs, the rate or the latencies.
type Result struct {
	Seconds float64 `json:"seconds"`
	Calls   int64   `json:"calls"`
	IDs     int64   `json:"ids"`
	// Rate is IDs a second, or calls a second if the calls return no IDs.
	Rate float64 `json:"rate"`
	Latency
	Failures   int64  `json:"failures"`
	Duplicates int64  `json:"duplicates"`
	FirstError string `json:"first_error,omitempty"`
}

// Latency is the time from sending a call to having read its whole reply.
type Latency struct {
	P50  time.Duration `json:"p50_ns"`
	P99  time.Duration `json:"p99_ns"`
	P999 time.Duration `json:"p999_ns"`
	Max  time.Duration `json:"max_ns"`
}

// Latency summarises the histogram.
func (h *Histogram) Latency() Latency {
	return Latency{P50: h.Quantile(0.5), P99: h.Quantile(0.99), P999: h.Quantile(0.999), Max: h.Quantile(1)}
}

// AddFaults makes the failures and duplicates of another run count against r.
func (r *Result) AddFaults(other Result) {
	r.Failures += other.Failures
	r.Duplicates += other.Duplicates
	r.FirstError = cmp.Or(r.FirstError, other.FirstError)
}

// Err returns nil if every call succeeded and no ID came twice.
func (r Result) Err() error {
	switch {
	case r.Duplicates > 0:
		return fmt.Errorf("%d IDs were duplicates", r.Duplicates)
	case r.Failures > 0:
		return fmt.Errorf("%d calls failed; the first: %s", r.Failures, r.FirstError)
	}
	return nil
}
