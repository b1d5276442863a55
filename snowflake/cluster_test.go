package snowflake

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// cluster is a Leaser that grants windows as a real cluster does. Its time is
// decades from that of a synctest bubble, so a generator that read the wall
// clock would pass no test.
type cluster struct {
	layout Layout

	mu      sync.Mutex
	ahead   time.Duration // of the wall clock
	workers int64
	// windows are all that were granted, oldest first.
	windows []*grantedWindow
	// refusal answers every call, and lag delays every reply.
	refusal error
	lag     time.Duration
	// notBefore holds new windows back.
	notBefore time.Duration
	acquires  int
}

type grantedWindow struct {
	worker, first, last int64
	ttl                 time.Duration
	released            bool
}

func newCluster(layout Layout, workers int64) *cluster {
	return &cluster{layout: layout, workers: workers, ahead: time.Until(today)}
}

func (c *cluster) generator(workers int, ttl time.Duration) *Generator {
	return NewGenerator(Config{Layout: c.layout, Leaser: c, Workers: workers, Request: LeaseRequest{TTL: Duration(ttl)}})
}

func (c *cluster) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *cluster) tickIn(span time.Duration) int64 {
	return c.layout.TickAt(time.Now().Add(c.ahead + span).UnixMilli())
}

func (c *cluster) nowMillis() (millis int64) {
	c.with(func() { millis = time.Now().Add(c.ahead).UnixMilli() })
	return millis
}

// call applies a command and delivers its reply, late or never.
func (c *cluster) call(ctx context.Context, apply func() (index int, err error)) (Lease, error) {
	c.mu.Lock()
	var grant Lease
	err, lag := c.refusal, c.lag
	if err == nil {
		var index int
		if index, err = apply(); err == nil {
			w := c.windows[index]
			grant = Lease{
				Worker: w.worker, Token: strconv.Itoa(index), Now: api.Time(time.Now().Add(c.ahead).UnixMilli()),
				NotBefore: api.Time(c.layout.MillisAt(w.first)), NotAfter: api.Time(c.layout.MillisAt(w.last)),
			}
		}
	}
	c.mu.Unlock()
	select {
	case <-time.After(lag):
		return grant, err
	case <-ctx.Done():
		return Lease{}, ctx.Err()
	}
}

func (c *cluster) Acquire(ctx context.Context, request LeaseRequest) (Lease, error) {
	c.with(func() { c.acquires++ })
	return c.call(ctx, func() (int, error) {
		// From the top down, so that a later worker ID sorts lower.
		for worker := c.workers - 1; worker >= 0; worker-- {
			w := &grantedWindow{worker: worker, first: c.tickIn(c.notBefore), ttl: cmp.Or(time.Duration(request.TTL), api.DefaultLeaseTTL)}
			w.last = c.tickIn(w.ttl)
			free := true
			for _, old := range c.windows {
				if old.worker == worker {
					free, w.first = c.lost(old) && old.last < w.last, max(w.first, old.last+1)
				}
			}
			if free {
				c.windows = append(c.windows, w)
				return len(c.windows) - 1, nil
			}
		}
		return 0, api.Errorf(api.Exhausted, "all worker IDs are leased")
	})
}

func (c *cluster) lost(w *grantedWindow) bool { return w.released || w.last < c.tickIn(0) }

func (c *cluster) change(ctx context.Context, worker int64, token string, edit func(*grantedWindow)) (Lease, error) {
	return c.call(ctx, func() (int, error) {
		index, err := strconv.Atoi(token)
		if err != nil || c.windows[index].worker != worker || c.lost(c.windows[index]) {
			return 0, api.Errorf(api.LeaseLost, "the lease has ended")
		}
		edit(c.windows[index])
		return index, nil
	})
}

func (c *cluster) Renew(ctx context.Context, worker int64, request RenewRequest) (Lease, error) {
	return c.change(ctx, worker, request.Token, func(w *grantedWindow) { w.last = max(w.last, c.tickIn(w.ttl)) })
}

func (c *cluster) Release(ctx context.Context, worker int64, request ReleaseRequest) error {
	_, err := c.change(ctx, worker, request.Token, func(w *grantedWindow) {
		w.released = true
		if !request.LastUsed.IsZero() {
			w.last = min(w.last, max(w.first, c.layout.TickAt(request.LastUsed.UnixMilli())))
		}
	})
	return err
}

// windowOf returns the index of the window that holds an ID, or -1.
func (c *cluster) windowOf(id int64) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	got, err := c.layout.Decode(id)
	tick := c.layout.TickAt(got.UnixMillis)
	for i, w := range c.windows {
		datacenter, worker := c.layout.Fields(w.worker)
		if err == nil && datacenter == got.Datacenter && worker == got.Worker && w.first <= tick && tick <= w.last {
			return i
		}
	}
	return -1
}

// held counts the leases that have not ended.
func (c *cluster) held() (count int) {
	c.with(func() {
		for _, w := range c.windows {
			if !c.lost(w) {
				count++
			}
		}
	})
	return count
}
