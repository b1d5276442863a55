package workerrun

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/snowflake"
)

// window is the span, from start up to end, in which the program may run.
type window struct {
	start, end time.Time
	// length is what was left of it when it was granted, and endsBy the
	// earliest moment, on the monotonic clock, at which the cluster may end it.
	length time.Duration
	endsBy time.Time
}

// left returns what remains by the host's clock or the cluster's, whichever is less.
func (w window) left(now time.Time) time.Duration { return min(w.end.Sub(now), time.Until(w.endsBy)) }

// margin is how long before the end the program is killed. It covers the poll,
// and a kill that is slow to land.
func (w window) margin() time.Duration { return min(w.length/8, time.Second) }

// run is a lease and what its renewals have made of it.
type run struct {
	Config
	lease api.Lease

	mu     sync.Mutex
	window window
	// failure is set if the last renewal failed.
	failure error
}

func (r *run) windowOf(grant api.Lease, sent time.Time) window {
	end := api.Time(r.Layout.MillisAt(r.Layout.TickAt(grant.NotAfter.UnixMilli()) + 1))
	length := end.Sub(grant.Now)
	return window{start: r.lease.NotBefore, end: end, length: length, endsBy: sent.Add(length)}
}

func (r *run) state() (window, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.window, r.failure
}

// startRenewing renews the lease in the background until stop is called.
func (r *run) startRenewing(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			window, failure := r.state()
			left := window.left(r.Wall())
			if left <= 0 || errors.Is(failure, api.LeaseLost) {
				return
			}
			pause := left / 3
			if failure != nil {
				pause = snowflake.RetryPause(left)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
				r.renew(ctx)
			}
		}
	})
	return func() {
		cancel()
		renewer.Wait()
	}
}

func (r *run) renew(ctx context.Context) {
	sent := time.Now()
	grant, err := r.Leaser.Renew(ctx, r.lease.Worker, api.RenewRequest{Token: r.lease.Token})
	r.mu.Lock()
	firstFailure := err != nil && r.failure == nil
	if r.failure = err; err == nil {
		r.window = r.windowOf(grant, sent)
	}
	r.mu.Unlock()
	if firstFailure && ctx.Err() == nil {
		r.Warn(err)
	}
}
