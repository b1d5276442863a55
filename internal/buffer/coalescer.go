package buffer

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// batchLifetime is how long a queued batch accepts more requests. A batch has
// one deadline, and this bounds how much of it a late request has lost.
const batchLifetime = 250 * time.Millisecond

// crowd is the fewest callers that are worth waiting for.
const crowd = 8

// Coalescer makes concurrent requests share one call, with one call under way
// at a time. A request only ever rides in a call that is sent after it
// arrived, which is what keeps ordered numbers in order.
type Coalescer[Request, Reply any] struct {
	// Send answers each request, in order, or fails them all. Its context ends
	// Timeout after the first of them arrived.
	Send    func(ctx context.Context, requests []Request) ([]Reply, error)
	Timeout time.Duration
	// Limit bounds the total weight of a call, unless one request exceeds it.
	Limit int
	// Linger, if set, is how long a call may wait for a crowd of callers to come
	// back. Callers that each wait for their last reply otherwise fall into two
	// groups that take turns, so that each waits for two calls.
	Linger time.Duration

	mu      sync.Mutex
	queue   []*batch[Request, Reply]
	sending bool
	// awaited counts the callers that a lingering call still waits for, and the last of them closes gathered.
	awaited  int
	gathered chan struct{}
}

type batch[Request, Reply any] struct {
	requests []Request
	weight   int
	callers  int
	opened   time.Time

	replies []Reply
	err     error
	done    chan struct{}
}

// Ticket is the claim to the replies of requests that were queued together.
type Ticket[Request, Reply any] struct {
	batch    *batch[Request, Reply]
	from, to int
}

// Do sends one request and waits for its reply.
func (c *Coalescer[Request, Reply]) Do(ctx context.Context, weight int, request Request) (reply Reply, err error) {
	replies, err := c.Queue(weight, request).Wait(ctx)
	if err != nil {
		return reply, err
	}
	return replies[0], nil
}

// Queue adds requests of the given total weight to one call.
func (c *Coalescer[Request, Reply]) Queue(weight int, requests ...Request) Ticket[Request, Reply] {
	c.mu.Lock()
	defer c.mu.Unlock()
	var b *batch[Request, Reply]
	if len(c.queue) > 0 {
		b = c.queue[len(c.queue)-1]
	}
	if b == nil || b.weight+weight > c.Limit || time.Since(b.opened) > batchLifetime {
		b = &batch[Request, Reply]{opened: time.Now(), done: make(chan struct{})}
		c.queue = append(c.queue, b)
	}
	from := len(b.requests)
	b.requests = append(b.requests, requests...)
	b.weight += weight
	b.callers++
	if c.awaited--; c.gathered != nil && (c.awaited == 0 || len(c.queue) > 1) {
		close(c.gathered)
		c.gathered = nil
	}
	if !c.sending {
		c.sending = true
		go c.drain()
	}
	return Ticket[Request, Reply]{batch: b, from: from, to: len(b.requests)}
}

// Wait returns the replies. If ctx ends first, the requests may still be sent.
func (t Ticket[Request, Reply]) Wait(ctx context.Context) ([]Reply, error) {
	select {
	case <-t.batch.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if t.batch.err != nil {
		return nil, t.batch.err
	}
	return t.batch.replies[t.from:t.to], nil
}

func (c *Coalescer[Request, Reply]) drain() {
	for {
		// Callers that are ready to run get into this call instead of the next.
		runtime.Gosched()
		b := c.next()
		if b == nil {
			return
		}
		ctx, cancel := context.WithDeadline(context.Background(), b.opened.Add(c.Timeout))
		b.replies, b.err = c.Send(ctx, b.requests)
		cancel()
		gathered := c.await(b.callers)
		close(b.done)
		if gathered != nil {
			select {
			case <-gathered:
			case <-time.After(c.Linger):
			}
		}
	}
}

// await returns what is closed when as many callers have come as are about to
// be answered, or nil if the next call is not to wait for them.
func (c *Coalescer[Request, Reply]) await(callers int) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gathered = nil; c.Linger == 0 || callers < crowd || len(c.queue) > 1 {
		return nil
	}
	c.awaited, c.gathered = callers, make(chan struct{})
	return c.gathered
}

func (c *Coalescer[Request, Reply]) next() *batch[Request, Reply] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		c.sending = false
		return nil
	}
	b := c.queue[0]
	c.queue[0] = nil
	c.queue = c.queue[1:]
	return b
}
