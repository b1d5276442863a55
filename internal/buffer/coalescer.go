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

	mu      sync.Mutex
	queue   []*batch[Request, Reply]
	sending bool
}

type batch[Request, Reply any] struct {
	requests []Request
	weight   int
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
		close(b.done)
	}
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
